"""A repository with its issues, pull requests and CI, and what people do to it."""

from collections.abc import Sequence
from typing import Self

from zerowright.demo.github.checks import FakeCheckRun
from zerowright.demo.github.ci import OTHER_CI, FakeCi, FakeStatus
from zerowright.demo.github.forms import NewCheck, NewStatus, invalid
from zerowright.demo.github.issues import FakeIssue
from zerowright.demo.github.pulls import FakePull
from zerowright.demo.github.repository_base import RepositoryBase
from zerowright.demo.github.site import FakeSite
from zerowright.demo.github.storage import FileEdits
from zerowright.demo.github.users import MAINTAINER, FakeUser
from zerowright.demo.json_values import Json

_NO_COMMIT = "0" * 40


class FakeRepository(RepositoryBase):
    """Each method that changes it sends the webhooks that GitHub would, and returns once they are posted."""

    def __init__(
        self, site: FakeSite, owner: FakeUser, name: str, default_branch: str, parent: Self | None = None
    ) -> None:
        super().__init__(site, owner, name, default_branch, is_fork=parent is not None)
        self._upstream: FakeRepository = parent or self  # Where pull requests from its branches are opened.
        self.threads: list[FakeIssue] = []  # Issues and pull requests, which share their numbers.
        self.ci = FakeCi(self)

    @property
    def pulls(self) -> list[FakePull]:
        return [thread for thread in self.threads if isinstance(thread, FakePull)]

    @property
    def check_runs(self) -> list[FakeCheckRun]:
        """The check runs that the App made."""
        return [run for run in self.ci.check_runs if run.author == self.site.bot]

    @property
    def statuses(self) -> list[FakeStatus]:
        """The commit statuses that were made through the API."""
        return [status for status in self.ci.statuses if status.author != OTHER_CI]

    def only_pull(self) -> FakePull:
        if len(self.pulls) != 1:
            raise AssertionError(f"Expected one pull request, found {[pull.title for pull in self.pulls]}")
        return self.pulls[0]

    def git(self, *args: str) -> str:
        """Runs git in the bare repository. Moving a branch this way counts as a maintainer's push."""
        with self.site.locked():
            output = self.storage.text(*args)
            self.sync_branches(MAINTAINER)
        return output

    def commit(self, files: FileEdits, branch: str | None = None, by: FakeUser = MAINTAINER) -> str:
        """Pushes one commit and returns its id. A new branch starts from the default branch."""
        branch = branch or self.default_branch
        with self.site.locked():
            parent = self.heads.get(branch, self.tip())
            self.storage.commit(files, branch, parent, "Change files", by.login, self.site.now())
            self.sync_branches(by)
            return self.heads[branch]

    def sync_branches(self, by: FakeUser) -> None:
        before, self.heads = self.heads, self.storage.heads()
        for branch in sorted(before | self.heads):
            old, new = before.get(branch, _NO_COMMIT), self.heads.get(branch, _NO_COMMIT)
            if old == new:
                continue
            self.pushed_at = self.site.timestamp()
            push = {"ref": f"refs/heads/{branch}", "before": old, "after": new, "head_commit": None}
            flags = {"created": old == _NO_COMMIT, "deleted": new == _NO_COMMIT}
            # Only in this webhook is `pushed_at` a number.
            repository = self.json() | {"pushed_at": int(self.site.now().timestamp())}
            self.emit("push", push | flags | {"repository": repository}, by)
            for pull in self._upstream.pulls:
                if (pull.source, pull.branch, pull.state) == (self, branch, "open"):
                    pull.follow_branch(by)
        self._upstream.run_auto_merges()

    def set_check(
        self, commit: str, name: str, conclusion: str | None, *, summary: str = "", log: str | None = None
    ) -> FakeCheckRun:
        """Creates or updates another app's check run. With a `log`, it is a job of GitHub Actions."""
        state = {"conclusion": conclusion} if conclusion else {"status": "in_progress"}
        form = {"name": name, "head_sha": self.sha_of(commit), "output": {"title": name, "summary": summary}}
        with self.site.locked():
            check = self.ci.set_other_check(NewCheck.model_validate(form | state), log)
            self.run_auto_merges()
        return check

    def await_approval(self, commit: str) -> None:
        """Holds the commit's workflow for approval. Starting a job stands for giving it."""
        with self.site.locked():
            self.ci.workflow_run_on(commit).emit()

    def set_status(self, commit: str, context: str, state: str) -> None:
        """Adds another app's commit status."""
        form = NewStatus.model_validate({"context": context, "state": state, "description": ""})
        with self.site.locked():
            self.ci.add_status(self.sha_of(commit), form, OTHER_CI)
            self.run_auto_merges()

    def run_auto_merges(self) -> None:
        for pull in self.pulls:
            pull.auto_merge_if_ready()

    def drain_queue(self) -> None:
        """Merges the queued pull requests, in order. One that can no longer merge leaves the queue.

        It stops at the first whose merge group has not passed the required checks.
        """
        required = (*self.required_checks, *self.classic_checks)
        with self.site.locked():
            pulls = {pull.number: pull for pull in self.pulls}
            for number, by in list(self.queue.items()):
                group = self.merge_groups.get(number)
                if group and not all(self.ci.has_passed(group, name) for name in required):
                    return
                if (pull := pulls[number]).mergeable_state == "clean":
                    pull.merge(by)
                else:
                    pull.dequeue(by, "CI_FAILURE" if pull.mergeable else "MERGE_CONFLICT")

    def transfer(self, owner_login: str) -> None:
        """Moves the repository to another organization, which has its own installation of the App."""
        with self.site.locked():
            changes = {"owner": {"from": {"organization": self.owner.json(self.site.url)}}}
            organization = FakeUser(owner_login, "none", "Organization")
            self.owner = self.site.users.setdefault(owner_login, organization)
            self.installation = self.site.installation_on(self.owner)
            self.all_names.add(self.full_name.lower())
            self.emit("repository", {"action": "transferred", "changes": changes}, MAINTAINER)

    def rename(self, name: str) -> None:
        with self.site.locked():
            changes = {"repository": {"name": {"from": self.name}}}
            self.name = name
            self.all_names.add(self.full_name.lower())
            self.emit("repository", {"action": "renamed", "changes": changes}, MAINTAINER)

    def open_issue(
        self, title: str, body: str | None = None, by: FakeUser = MAINTAINER, labels: Sequence[str] = ()
    ) -> FakeIssue:
        with self.site.locked():
            issue = FakeIssue(self, len(self.threads) + 1, title, body, by)
            issue.labels += labels
            self.threads.append(issue)
            issue.emit("opened", by)
            for name in labels:
                issue.emit("labeled", by, label=self.label_json(name))
        return issue

    def open_pull(
        self,
        branch: str,
        title: str = "Propose a change",
        body: str | None = None,
        by: FakeUser = MAINTAINER,
        source: RepositoryBase | None = None,
        base: str | None = None,
        draft: bool = False,
    ) -> FakePull:
        """Opens a pull request from `branch`, which is in the fork `source` if one is given."""
        source, base = source or self, base or self.default_branch
        with self.site.locked():
            if branch not in source.heads or base not in self.heads:
                raise invalid("head is invalid" if base in self.heads else "base is invalid")
            existing = [(pull.source, pull.branch, pull.base) for pull in self.pulls if pull.state == "open"]
            if (source, branch, base) in existing:
                raise invalid(f"A pull request already exists for {source.owner.login}:{branch}.")
            if source is not self:
                self.storage.run("fetch", str(source.storage.path), source.tip(branch))
            if not self.storage.commits(self.tip(base), source.tip(branch)):
                raise invalid(f"No commits between {base} and {branch}")
            if draft and not self.supports_drafts:
                raise invalid("Draft pull requests are not supported in this repository.")
            pull = FakePull(self.ci, len(self.threads) + 1, title, body, by, source, branch, base, draft)
            self.threads.append(pull)
            pull.emit("opened", by)
        return pull

    def pulls_json_at(self, sha: str) -> list[Json]:
        repo = {"id": self.id, "url": self.url, "name": self.name}
        return [
            {
                "id": pull.id,
                "number": pull.number,
                "url": pull.url,
                "head": {"ref": pull.branch, "sha": pull.head, "repo": repo},
                "base": {"ref": pull.base, "sha": pull.base_sha, "repo": repo},
            }
            for pull in self.pulls
            if (pull.source, pull.head, pull.state) == (self, sha, "open")
        ]
