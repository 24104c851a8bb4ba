"""The write behind `/zero init` and `/zero remember`: a pull request for one file that the host wrote."""

from itertools import count
from typing import Any, Literal

from zerowright.core.errors import RetryLater
from zerowright.core.redaction.redactor import Redacted
from zerowright.core.rules import with_rule
from zerowright.github import merging, pushing
from zerowright.github.repo import Repo
from zerowright.github.writes import Write, WriteAttempt, WriteResult
from zerowright.workspace.git import GitError, MissingRef, PushRefused
from zerowright.workspace.mirror import Mirror


class ProposeFile(Write):
    """Commits a file and opens its pull request, or adds to the open one.

    It commits only if the branch's file would change, so a retry adds nothing. Nor does a retry replace a
    pull request that it opened and someone has closed since. It is declined if the default branch needs no
    change.
    """

    kind: Literal["propose"] = "propose"
    branch: str
    """The branch's name, before the number that `current_proposal` may add."""
    path: str
    text: str
    """It is committed as it is, so the caller refuses one that holds a credential."""
    is_rule: bool
    """Whether `text` is a rule to add to the file, rather than the whole file."""
    message: Redacted
    title: Redacted
    description: Redacted

    def perform(self, attempt: WriteAttempt) -> WriteResult:
        repo = attempt.repo
        branch, pull, closed = current_proposal(repo, self.branch)
        if earlier := attempt.find_earlier(closed):
            return earlier
        try:
            is_needed = self._push(repo, attempt.mirror(), branch)
        except PushRefused:
            raise
        except GitError as error:  # Also when someone has just pushed: the retry builds on their commit.
            raise RetryLater(str(error)) from None
        if not is_needed:
            return WriteResult(declined=True)
        body = attempt.with_marker(self.description)
        fields = {"base": repo.details.default_branch, "title": self.title, "body": body}
        return pull or WriteResult.of(repo.api.send("POST", f"{repo.path}/pulls", head=branch, **fields))

    def _push(self, repo: Repo, mirror: Mirror, branch: str) -> bool:
        default = mirror.fetch(repo.remote, f"refs/heads/{repo.details.default_branch}")
        # A whole file is only ever added: one that was committed meanwhile is not replaced.
        if self._edited(mirror, default) is None or (not self.is_rule and self.path in mirror.files(default)):
            return False
        try:
            tip = expected = mirror.fetch(repo.remote, f"refs/heads/{branch}")
        except MissingRef:
            tip, expected = default, ""
        if (content := self._edited(mirror, tip)) is not None:
            tree = mirror.tree_with_file(tip, self.path, content)
            commit = mirror.commit(tree, [tip], self.message, repo.author)
            must_sign = merging.requires_signatures(repo, repo.details.default_branch)
            if must_sign and (signed := pushing.signed_copy(repo, mirror, commit, base="")):
                commit = mirror.fetch(repo.remote, signed)
            pushing.push(repo, mirror, commit, branch, base="", expected=expected)
        return True

    def _edited(self, mirror: Mirror, commit: str) -> bytes | None:
        """The file's new content. None if the commit has that already."""
        old = mirror.read(commit, self.path) or b""
        new = with_rule(old, self.text) if self.is_rule else self.text.encode()
        return None if new == old else new


def current_proposal(repo: Repo, name: str) -> tuple[str, WriteResult | None, list[Any]]:
    """The first of the branches `name`, `name-2`, … that is open or unused, and its open pull request.

    Also returns the closed pull requests of the branches before it. Those branches are never used again,
    since they may hold what was turned down.
    """
    owner = repo.details.full_name.partition("/")[0]
    closed: list[Any] = []
    for number in count(1):
        branch = name if number == 1 else f"{name}-{number}"
        pulls = repo.api.get(f"{repo.path}/pulls", head=f"{owner}:{branch}", state="all")
        still_open = next((WriteResult.of(pull) for pull in pulls if pull["state"] == "open"), None)
        if still_open or not pulls:
            return branch, still_open, closed
        closed += pulls
    raise AssertionError("a repository has only so many pull requests")
