"""GitHub's webhook payloads and API replies, reduced to the fields that we use."""

import re
from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, ClassVar

from pydantic import AliasPath, Field

from zerowright.core.order import Identity, Pull, Repository
from zerowright.core.records import Record

CHECK_NAME = "zero"


class User(Record):
    login: str
    id: int = 0
    type: str = "User"

    @property
    def is_bot(self) -> bool:
        return self.type == "Bot"

    @property
    def identity(self) -> Identity:
        return Identity(self.login, f"{self.id}+{self.login}@users.noreply.github.com")


class Label(Record):
    name: str


class Issue(Record):
    number: int
    title: str
    body: str | None = None
    user: User | None = None
    labels: list[Label] = []
    state: str = "open"
    html_url: str = ""
    created_at: datetime
    updated_at: datetime
    pull_request: dict[str, object] | None = None
    """Present when the issue is a pull request."""

    def has_label(self, name: str) -> bool:
        return any(label.name.casefold() == name.casefold() for label in self.labels)


class Comment(Record):
    id: int
    body: str = ""
    user: User | None = None
    html_url: str = ""
    created_at: datetime
    updated_at: datetime


class ReviewComment(Comment):
    pull_request_review_id: int | None = None
    in_reply_to_id: int | None = None
    path: str
    line: int | None = None
    start_line: int | None = None
    original_line: int | None = None
    """The line when the comment was written. `line` is None once a push has changed it."""
    diff_hunk: str = ""

    @property
    def thread(self) -> int:
        """The id of the thread's first comment, the only one that takes replies."""
        return self.in_reply_to_id or self.id


class Review(Record):
    id: int
    body: str | None = None
    state: str = ""
    commit_id: str | None = None
    """The head when the review was begun."""
    user: User | None = None
    html_url: str = ""
    submitted_at: datetime | None = None


class ThreadComment(Record):
    login: str | None
    body: str


class ReviewThread(Record):
    id: str
    path: str
    line: int | None
    resolved: bool
    resolved_by: str | None
    """A login, or None when the App itself resolved it."""
    finding: str | None
    """The key of the finding, if the App started this thread with one."""
    comments: list[ThreadComment]
    first_comment: int | None = None
    """The id of its first `ReviewComment`."""


class RepositoryPayload(Record):
    id: int
    full_name: str
    default_branch: str = ""
    pushed_at: datetime | None = None


class Branch(Record):
    ref: str
    sha: str
    repo: RepositoryPayload | None = None
    """None once a fork has been deleted."""


class PullRequest(Issue):
    node_id: str = ""
    draft: bool = False
    head: Branch
    base: Branch
    merged: bool | None = None
    mergeable: bool | None = None
    """None while GitHub is still computing it."""
    mergeable_state: str = "unknown"
    auto_merge_by: Annotated[
        str | None, Field(validation_alias=AliasPath("auto_merge", "enabled_by", "login"))
    ] = None

    def target(self, our_login: str) -> Pull:
        """This pull request in the form that an order stores."""
        ours = self.user is not None and self.user.login == our_login
        head, base = self.head, self.base
        return Pull(
            number=self.number, head=head.sha, branch=head.ref, base=base.ref, fork=self.is_fork, ours=ours
        )

    @property
    def is_fork(self) -> bool:
        return not (self.head.repo and self.base.repo and self.head.repo.id == self.base.repo.id)


class Installation(Record):
    id: int
    owner: Annotated[str, Field(validation_alias=AliasPath("account", "login"))] = ""
    """Only an installation's own events name it."""


class Event(Record):
    """The fields that every webhook has. Each subclass is one GitHub event."""

    name: ClassVar[str]
    """As in the X-GitHub-Event header."""

    action: str | None = None
    installation: Installation
    sender: User

    @property
    def lane(self) -> str:
        """Events of one lane are handled one at a time, in the order of their arrival."""
        return f"installation:{self.installation.id}"

    @property
    def owner(self) -> str:
        return self.installation.owner


class RepositoryEvent(Event):
    repository: RepositoryPayload

    @property
    def where(self) -> Repository:
        """The repository in the form that orders and intents take."""
        return Repository(
            id=self.repository.id, name=self.repository.full_name, installation=self.installation.id
        )

    @property
    def lane(self) -> str:
        return self.where.lane()

    @property
    def owner(self) -> str:
        return self.where.owner


class IssuesEvent(RepositoryEvent):
    name = "issues"

    issue: Issue
    label: Label | None = None

    @property
    def lane(self) -> str:
        return self.where.lane(self.issue.number)


class IssueCommentEvent(RepositoryEvent):
    name = "issue_comment"

    issue: Issue
    comment: Comment

    @property
    def lane(self) -> str:
        return self.where.lane(self.issue.number)


class AboutPull(RepositoryEvent):
    """Any event whose payload has a pull request."""

    pull_request: PullRequest

    @property
    def lane(self) -> str:
        return self.where.lane(self.pull_request.number)


class PullRequestEvent(AboutPull):
    name = "pull_request"

    reason: str | None = None
    """Why it was `dequeued`."""
    before: str | None = None
    """The head before a `synchronize`."""


class ReviewEvent(AboutPull):
    name = "pull_request_review"

    review: Review


class ReviewCommentEvent(AboutPull):
    name = "pull_request_review_comment"

    comment: ReviewComment


class CheckRun(Record):
    id: int
    name: str
    head_sha: str
    external_id: str | None = None

    @property
    def origin(self) -> tuple[int, str] | None:
        """For our own check run: the pull request's number (GitHub omits it for forks) and its graph."""
        found = re.fullmatch(r"(\d{1,9}) (verify|review) .+", self.external_id or "")
        return (int(found[1]), found[2]) if found and self.name == CHECK_NAME else None


class Button(Record):
    identifier: str


class CheckRunEvent(RepositoryEvent):
    name = "check_run"

    check_run: CheckRun
    requested_action: Button | None = None

    @property
    def lane(self) -> str:
        return self.where.lane(self.check_run.origin[0] if self.check_run.origin else None)


class StatusEvent(RepositoryEvent):
    name = "status"

    sha: str
    state: str


class WorkflowRunEvent(RepositoryEvent):
    name = "workflow_run"

    sha: Annotated[str, Field(validation_alias=AliasPath("workflow_run", "head_sha"))]


class QueuedPull(Record):
    """A pull request in a merge queue."""

    number: int
    head: str


class MergeGroup(Record):
    """A merge queue's trial merge of one pull request, and of all those ahead of it, into their base."""

    head_sha: str
    head_ref: str
    base_ref: str

    @property
    def branch(self) -> str:
        return self.base_ref.removeprefix("refs/heads/")

    def members(self, queue: Sequence[QueuedPull]) -> Sequence[QueuedPull]:
        """The pull requests that it would merge. Empty if its own has left the queue."""
        # Only the ref names that one, as in `refs/heads/gh-readonly-queue/main/pr-12-SHA`.
        name = self.head_ref.rpartition("/")[2]
        ends = (end for end, pull in enumerate(queue, 1) if name.startswith(f"pr-{pull.number}-"))
        return queue[: next(ends, 0)]


class MergeGroupEvent(RepositoryEvent):
    name = "merge_group"

    merge_group: MergeGroup


class PushEvent(RepositoryEvent):
    name = "push"

    ref: str


class RepositoryChangedEvent(RepositoryEvent):
    name = "repository"


class InstallationEvent(Event):
    name = "installation"

    repositories: list[RepositoryPayload] | None = None

    def located(self, repositories: list[RepositoryPayload] | None) -> list[Repository]:
        """The repositories in the form that intents take."""
        return [
            Repository(id=each.id, name=each.full_name, installation=self.installation.id)
            for each in repositories or []
        ]


class InstallationRepositoriesEvent(InstallationEvent):
    name = "installation_repositories"

    repositories_added: list[RepositoryPayload] = []
    repositories_removed: list[RepositoryPayload] = []
