"""Everything that we write to GitHub. Each write takes only redacted text, and is safe to repeat.

The outbox stores writes and their results as JSON, so fields and `kind` tags must keep their names.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any, Literal, Self
from urllib.parse import quote

from zerowright.core.events import CHECK_NAME
from zerowright.core.order import Repository, Thread
from zerowright.core.records import Record
from zerowright.core.redaction.redactor import Redacted
from zerowright.github import pushing, threads
from zerowright.github.api import GitHubError, ignoring
from zerowright.github.description import first_body, updated_body
from zerowright.github.repo import Repo
from zerowright.workspace.git import BranchMoved
from zerowright.workspace.mirror import Mirror

_FIX_BUTTON = {"identifier": "fix", "label": "Fix", "description": "Have an agent fix the findings"}
_RERUN_BUTTON = {"identifier": "rerun", "label": "Rerun", "description": "Judge the pull request again"}


class WriteResult(Record):
    """What a write created: a comment's id or a pull request's number, and its URL."""

    id: int = 0
    url: str = ""
    declined: bool = False
    """Nothing was written, for a reason that the caller expects and handles."""
    outdated_workflows: bool = False
    """That reason is that the base branch has changed a workflow, and must be merged in."""
    commit: str = ""
    ends_progress: bool = False
    """The status comment says that it is not updated again until its run ends."""

    @classmethod
    def of(cls, reply: Any) -> "WriteResult":
        return cls(id=reply.get("number") or reply["id"], url=reply.get("html_url") or "")


@dataclass(frozen=True)
class WriteAttempt:
    """What the outbox gives a write when it sends it."""

    repo: Repo
    mirror: Callable[[], Mirror]
    """Returns a mirror that holds the run's commits."""
    key: str
    """The outbox entry's key. It goes into a hidden marker, by which a retry finds what was posted."""
    earlier: WriteResult | None
    """The result of the previous revision of this write, if there was one."""
    is_retry: bool
    """An earlier attempt may have reached GitHub, although no reply arrived."""

    def with_marker(self, body: str) -> str:
        return f"{self._marker}\n{body}"

    def find_earlier(self, candidates: Iterable[Any]) -> WriteResult | None:
        """Finds what an earlier attempt posted. Anyone can type the marker, so the author must be us."""
        for item in candidates if self.is_retry else ():
            ours = (item["user"] or {}).get("login") == self.repo.login
            if ours and (item["body"] or "").startswith(self._marker):
                return WriteResult.of(item)
        return None

    @property
    def _marker(self) -> str:
        return f"<!-- zerowright {self.key} -->"


class Write(Record):
    """The base of all writes. Each has a `perform` method, which the outbox calls until it succeeds."""

    repository: Repository


class AddReaction(Write):
    kind: Literal["react"] = "react"
    subject: str
    """The API path of what to react to, as in `issues/12` or `issues/comments/345`."""

    def perform(self, attempt: WriteAttempt) -> WriteResult:
        repo = attempt.repo
        return WriteResult.of(repo.api.send("POST", f"{repo.path}/{self.subject}/reactions", content="eyes"))


class CreateLabel(Write):
    kind: Literal["label"] = "label"
    name: str

    def perform(self, attempt: WriteAttempt) -> WriteResult:
        api, labels = attempt.repo.api, f"{attempt.repo.path}/labels"
        if any(label["name"].casefold() == self.name.casefold() for label in api.pages(labels)):
            return WriteResult(declined=True)
        purpose = "Have Zerowright open a pull request for this issue"
        return WriteResult.of(api.send("POST", labels, name=self.name, color="0b7a5c", description=purpose))


class PostComment(Write):
    """Posts a comment, or edits it in place if it was posted before."""

    kind: Literal["comment"] = "comment"
    number: int
    reply_to: int | None = None
    body: Redacted

    @classmethod
    def on(cls, repository: Repository, thread: Thread, body: Redacted) -> Self:
        return cls(repository=repository, number=thread.number, reply_to=thread.reply_to, body=body)

    def perform(self, attempt: WriteAttempt) -> WriteResult:
        api, body = attempt.repo.api, attempt.with_marker(self.body)
        prefix = f"{attempt.repo.path}/{'pulls' if self.reply_to else 'issues'}"
        thread = f"{prefix}/{self.number}/comments"

        def edit(comment: WriteResult | None) -> WriteResult | None:
            if comment:
                with ignoring(HTTPStatus.NOT_FOUND):
                    return WriteResult.of(api.send("PATCH", f"{prefix}/comments/{comment.id}", body=body))
            return None

        # If someone has deleted the comment, it is posted again, unless an earlier attempt has done that.
        if edited := edit(attempt.earlier) or edit(attempt.find_earlier(api.pages(thread))):
            return edited
        path = f"{thread}/{self.reply_to}/replies" if self.reply_to else thread
        return WriteResult.of(api.send("POST", path, body=body))


class ResolveThreads(Write):
    kind: Literal["resolve"] = "resolve"
    number: int
    findings: list[str]

    def perform(self, attempt: WriteAttempt) -> WriteResult:
        for thread in attempt.repo.threads(self.number):
            if thread.finding in self.findings and not thread.resolved:
                threads.resolve(attempt.repo.api, thread.id)
        return WriteResult()


class PushBranch(Write):
    """Pushes a commit, never with force. Declined if someone has moved or deleted the branch."""

    kind: Literal["push"] = "push"
    commit: str
    branch: str
    base: str = ""
    """The branch whose changes to workflows the caller can merge in, if any."""
    expected: str | None = None
    """The commit that the branch must be at. Empty for a new branch, and None from earlier releases."""

    def perform(self, attempt: WriteAttempt) -> WriteResult:
        try:
            repo, mirror = attempt.repo, attempt.mirror()
            pushing.push(repo, mirror, self.commit, self.branch, self.base, expected=self.expected)
        except BranchMoved:
            return WriteResult(declined=True)
        except pushing.OutdatedWorkflows:
            return WriteResult(declined=True, outdated_workflows=True)
        return WriteResult(url=f"{attempt.repo.details.html_url}/tree/{quote(self.branch)}")


class SignCommit(Write):
    """Has GitHub make a signed copy of a commit, on no branch. Declined if GitHub does not sign it."""

    kind: Literal["sign"] = "sign"
    commit: str
    base: str = ""
    """As for `PushBranch`."""

    def perform(self, attempt: WriteAttempt) -> WriteResult:
        try:
            signed = pushing.signed_copy(attempt.repo, attempt.mirror(), self.commit, self.base)
        except pushing.OutdatedWorkflows:
            return WriteResult(declined=True, outdated_workflows=True)
        return WriteResult(commit=signed) if signed else WriteResult(declined=True)


class OpenPull(Write):
    """Opens the branch's pull request, or updates the receipt and draft state of the open one."""

    kind: Literal["pull"] = "pull"
    branch: str
    base: str
    title: Redacted
    receipt: Redacted
    description: Redacted | None
    """The text after the receipt in a new pull request. If None, no pull request is opened."""
    draft: bool

    def perform(self, attempt: WriteAttempt) -> WriteResult:
        api, pulls = attempt.repo.api, f"{attempt.repo.path}/pulls"
        owner = attempt.repo.details.full_name.partition("/")[0]
        found = api.get(pulls, head=f"{owner}:{self.branch}", state="all" if attempt.is_retry else "open")
        if pull := next((each for each in found if each["state"] == "open"), None):
            body = updated_body(pull["body"] or "", self.receipt)
            pull = api.send("PATCH", f"{pulls}/{pull['number']}", body=body)
            _set_draft(attempt.repo, pull, self.draft)
            return WriteResult.of(pull)
        if found:  # An earlier attempt opened it, and someone has closed it since.
            return WriteResult.of(found[0])
        if self.description is None:
            return WriteResult(declined=True)
        body = first_body(self.receipt, self.description)
        fields = {"head": self.branch, "base": self.base, "title": self.title, "body": body}
        try:
            return WriteResult.of(api.send("POST", pulls, **fields, draft=self.draft))
        except GitHubError as error:
            if not (self.draft and _drafts_unsupported(error)):
                raise
        return WriteResult.of(api.send("POST", pulls, **fields))


class AddLabelsAndReviewers(Write):
    kind: Literal["decorate"] = "decorate"
    number: int
    labels: list[str]
    reviewers: list[str]

    def perform(self, attempt: WriteAttempt) -> WriteResult:
        api, path = attempt.repo.api, attempt.repo.path
        if self.labels:
            api.send("POST", f"{path}/issues/{self.number}/labels", labels=self.labels)
        names = [name.removeprefix("@") for name in self.reviewers]
        requested = f"{path}/pulls/{self.number}/requested_reviewers"
        if people := [name for name in names if "/" not in name]:
            api.send("POST", requested, reviewers=people)
        # In a request of their own, which GitHub refuses whole if we lack `members: read`.
        if teams := [name.partition("/")[2] for name in names if "/" in name]:
            api.send("POST", requested, team_reviewers=teams)
        return WriteResult()


class InlineComment(Record):
    finding: str
    path: str
    line: int
    body: Redacted

    def json_body(self) -> dict[str, object]:
        body = f"{threads.finding_marker(self.finding)}\n{self.body}"
        return {"path": self.path, "line": self.line, "side": "RIGHT", "body": body}


class PostReview(Write):
    """Posts a review with inline comments. Declined if GitHub rejects where one of them is placed."""

    kind: Literal["review"] = "review"
    number: int
    commit: str
    body: Redacted
    comments: list[InlineComment]

    def perform(self, attempt: WriteAttempt) -> WriteResult:
        api, reviews = attempt.repo.api, f"{attempt.repo.path}/pulls/{self.number}/reviews"
        if earlier := attempt.find_earlier(api.pages(reviews)):
            return earlier
        comments = [comment.json_body() for comment in self.comments]
        # GitHub lets nobody approve their own pull request, so the check run gives the verdict.
        fields = {"event": "COMMENT", "commit_id": self.commit, "body": attempt.with_marker(self.body)}
        try:
            return WriteResult.of(api.send("POST", reviews, **fields, comments=comments))
        except GitHubError as error:
            # GitHub rejects the whole review if one comment is on a line that its diff lacks.
            if error.status == HTTPStatus.UNPROCESSABLE_ENTITY and comments:
                return WriteResult(declined=True)
            raise


Conclusion = Literal["success", "failure", "action_required"]


class Annotation(Record):
    """A finding that a check run shows on a line of a file."""

    path: Redacted
    line: int
    level: Literal["failure", "notice"]
    message: Redacted

    def json_body(self) -> dict[str, object]:
        lines = {"start_line": self.line, "end_line": self.line}
        return {"path": self.path, **lines, "annotation_level": self.level, "message": self.message}


class PostCheckRun(Write):
    """Posts the `zero` check run, already completed, so that a crash cannot leave it in progress."""

    kind: Literal["check"] = "check"
    commit: str
    number: int
    rerun: Literal["verify", "review"] | None
    """The graph that its "Rerun" button starts. None for a check with no buttons."""
    conclusion: Conclusion
    title: Redacted
    summary: Redacted
    annotations: list[Annotation]
    page: str = ""
    """The URL of the run's web page, if the server has a public URL."""

    def perform(self, attempt: WriteAttempt) -> WriteResult:
        try:
            return self._create_check_run(attempt)
        except GitHubError as error:
            # Only an App may create check runs. With a personal token, a commit status is posted instead.
            if error.status != HTTPStatus.FORBIDDEN or self.repository.installation:
                raise
        state = {"success": "success", "failure": "failure", "action_required": "pending"}[self.conclusion]
        path = f"{attempt.repo.path}/statuses/{self.commit}"
        status = {"state": state, "context": CHECK_NAME, "description": self.title[:140]}
        return WriteResult.of(attempt.repo.api.send("POST", path, **status))

    def _create_check_run(self, attempt: WriteAttempt) -> WriteResult:
        api, path = attempt.repo.api, attempt.repo.path
        # GitHub sends this back when a button is pressed, and `CheckRun.origin` parses it.
        external_id = f"{self.number} {self.rerun or 'none'} {attempt.key}"
        annotations = [annotation.json_body() for annotation in self.annotations]
        # By default GitHub lists only the latest, which may be another run's on the same commit.
        listing = f"{path}/commits/{self.commit}/check-runs"
        earlier = api.pages(listing, "check_runs", check_name=CHECK_NAME, filter="all")
        for check in earlier if attempt.is_retry else ():
            if check["external_id"] == external_id:
                return WriteResult.of(check)
        buttons = [_RERUN_BUTTON] if self.conclusion == "success" else [_FIX_BUTTON, _RERUN_BUTTON]
        check = api.send(
            "POST",
            f"{path}/check-runs",
            name=CHECK_NAME,
            head_sha=self.commit,
            external_id=external_id,
            status="completed",
            conclusion=self.conclusion,
            details_url=self.page or f"{attempt.repo.details.html_url}/pull/{self.number}",
            actions=buttons if self.rerun else [],
            output={"title": self.title, "summary": self.summary, "annotations": annotations},
        )
        return WriteResult.of(check)


AnyWrite = (
    AddReaction
    | CreateLabel
    | PostComment
    | ResolveThreads
    | PushBranch
    | SignCommit
    | OpenPull
    | AddLabelsAndReviewers
    | PostReview
    | PostCheckRun
)


def _set_draft(repo: Repo, pull: Any, draft: bool) -> None:
    if bool(pull.get("draft")) == draft:
        return
    mutation = "convertPullRequestToDraft" if draft else "markPullRequestReadyForReview"
    query = f"mutation($id: ID!) {{ {mutation}(input: {{pullRequestId: $id}}) {{ clientMutationId }} }}"
    try:
        repo.api.graphql(query, id=pull["node_id"])
    except GitHubError as error:
        if not (draft and _drafts_unsupported(error)):
            raise


def _drafts_unsupported(error: GitHubError) -> bool:
    """Some GitHub plans have no drafts. There, the check run alone marks the change as not verified."""
    return error.status == HTTPStatus.UNPROCESSABLE_ENTITY and "draft" in str(error).lower()
