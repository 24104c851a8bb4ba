"""Reviews, their inline comments and the threads that those start."""

import re
from typing import Self

from zerowright.demo.github.forms import ErrorReply, NewReviewComment
from zerowright.demo.github.issues import FakeComment, FakeIssue, Reactable
from zerowright.demo.github.storage import DiffHunk
from zerowright.demo.github.users import MAINTAINER, FakeUser
from zerowright.demo.json_values import Json


def unprocessable(detail: str) -> ErrorReply:
    """The error for a review. Unlike other routes, that one lists its errors as plain strings."""
    error = ErrorReply(422, "Unprocessable Entity", detail)
    error.reply["errors"] = [detail]
    return error


def find_hunk(hunks: list[DiffHunk], line: int) -> str:
    """Returns a comment's hunk, up to its line. Like GitHub, refuses lines outside the diff."""
    for hunk in hunks:
        if line in hunk.new_lines:
            header, *rows = hunk.text.split("\n")
            new_rows = [index for index, row in enumerate(rows) if row.startswith(("+", " "))]
            return "\n".join([header, *rows[: new_rows[line - hunk.new_lines.start] + 1]])
    raise unprocessable("Line could not be resolved")


class FakeReview(Reactable):
    def __init__(self, pull: FakeIssue, body: str | None, by: FakeUser, state: str, commit_id: str) -> None:
        super().__init__(pull.repo, by)
        self.pull = pull
        self.body = body or None
        self.state = state
        self.commit_id = commit_id
        self.comments: list[FakeReviewComment] = []

    def emit_submitted(self) -> None:
        # Webhooks spell the state in lower case, and an empty body as null.
        review = self.json() | {"state": self.state.lower(), "body": self.body}
        payload = {"action": "submitted", "review": review, "pull_request": self.pull.summary_json()}
        self.repo.emit("pull_request_review", payload, self.author)
        for comment in self.comments:
            comment.emit("created", self.author)

    def json(self) -> Json:
        html_url = f"{self.pull.html_url}#pullrequestreview-{self.id}"
        return {
            **self.site.author_json(self.author),
            "submitted_at": self.created_at,
            "id": self.id,
            "node_id": self.node_id,
            "body": self.body or "",
            "state": self.state,
            "commit_id": self.commit_id,
            "html_url": html_url,
            "pull_request_url": self.pull.url,
            "_links": {"html": {"href": html_url}, "pull_request": {"href": self.pull.url}},
        }


class FakeReviewComment(FakeComment):
    """A comment on a line of the diff. It starts a thread, unless it is a reply to `parent`."""

    def __init__(
        self, review: FakeReview, form: NewReviewComment, hunk: str, parent: Self | None = None
    ) -> None:
        super().__init__(review.pull, form.body, review.author)
        self.review = review
        self.pull = review.pull
        self.form = form
        self.path = form.path
        self.line = form.line
        self.hunk = hunk
        self.parent = parent
        self.thread_id = f"Thread_{(parent or self).id}"
        self.replies: list[FakeReviewComment] = []
        self.resolved_by: FakeUser | None = None

    @property
    def resolved(self) -> bool:
        return (self.parent or self).resolved_by is not None

    @property
    def current_line(self) -> int | None:
        """As on GitHub, None once the comment is outdated: a later push has changed its line."""
        written_on, head = self.review.commit_id, self.pull.summary_json()["head"]["sha"]
        if head == written_on:
            return self.line
        changes = self.repo.storage.text("diff", "--unified=0", written_on, head, "--", self.path)
        shift = 0
        for start, removed, added in re.findall(r"^@@ -(\d+)(?:,(\d+))? \+\d+(?:,(\d+))? @@", changes, re.M):
            if int(start) <= self.line < int(start) + int(removed or 1):
                return None
            if int(start) < self.line:
                shift += int(added or 1) - int(removed or 1)
        return self.line + shift

    def resolve(self, by: FakeUser = MAINTAINER) -> None:
        """Resolves its thread. No webhook is sent, since the App does not subscribe to that event."""
        with self.site.locked():
            if not self.resolved:
                (self.parent or self).resolved_by = by

    def emit(self, action: str, by: FakeUser, **extra: object) -> None:
        payload = {"action": action, "comment": self.json(), "pull_request": self.pull.summary_json()}
        self.repo.emit("pull_request_review_comment", payload | extra, by)

    def json(self) -> Json:
        url = f"{self.repo.url}/pulls/comments/{self.id}"
        html_url = f"{self.pull.html_url}#discussion_r{self.id}"
        relations = {"self": url, "html": html_url, "pull_request": self.pull.url}
        return {
            **Reactable.json(self),
            **self.form.model_dump(),
            **({"in_reply_to_id": self.parent.id} if self.parent else {}),
            "body": self.body,
            "url": url,
            "html_url": html_url,
            "pull_request_url": self.pull.url,
            "pull_request_review_id": self.review.id,
            "diff_hunk": self.hunk,
            "commit_id": self.review.commit_id,
            "original_commit_id": self.review.commit_id,
            "line": self.current_line,
            "original_line": self.line,
            **dict.fromkeys(("start_line", "original_start_line", "start_side")),
            "position": 1,  # Deprecated, and not modelled.
            "original_position": 1,
            "_links": {name: {"href": href} for name, href in relations.items()},
        }
