"""Reviews, their inline comments and the threads that those start."""

from typing import TYPE_CHECKING

from zerowright.demo.github.forms import Inline, invalid
from zerowright.demo.github.issues import FakeComment, Post
from zerowright.demo.github.users import MAINTAINER, FakeUser, Json

if TYPE_CHECKING:
    from zerowright.demo.github.pulls import FakePull


class FakeReview(Post):
    def __init__(self, pull: "FakePull", body: str | None, by: FakeUser, state: str, commit_id: str) -> None:
        super().__init__(pull.repo, by)
        self.pull = pull
        self.body = body or None
        self.state = state
        self.commit_id = commit_id
        self.comments: list[FakeReviewComment] = []

    def publish(self) -> None:
        self.pull.reviews.append(self)
        if self.state == "PENDING":
            return
        # Webhooks spell the state in lower case, and an empty body as null.
        review = self.json() | {"state": self.state.lower(), "body": self.body}
        payload = {"action": "submitted", "review": review, "pull_request": self.pull.summary_json()}
        self.repo.emit("pull_request_review", payload, self.author)
        for comment in self.comments:
            comment.emit("created", self.author)

    def json(self) -> Json:
        html_url = f"{self.pull.html_url}#pullrequestreview-{self.id}"
        return {
            **self.world.author(self.author),
            **({} if self.state == "PENDING" else {"submitted_at": self.created_at}),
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
    def __init__(
        self, review: FakeReview, anchor: Inline, hunk: str, parent: "FakeReviewComment | None" = None
    ) -> None:
        super().__init__(review.pull, anchor.body, review.author)
        self.review = review
        self.pull = review.pull
        self.anchor = anchor
        self.path = anchor.path
        self.line = anchor.line
        self.hunk = hunk
        self.parent = parent
        self.thread_id = f"Thread_{(parent or self).id}"
        self.replies: list[FakeReviewComment] = []
        self.resolved_by: FakeUser | None = None

    @property
    def resolved(self) -> bool:
        return (self.parent or self).resolved_by is not None

    def reply(self, body: str, by: FakeUser = MAINTAINER) -> "FakeReviewComment":
        if self.parent:
            raise invalid("Replies to replies are not supported")
        with self.world.acting():
            review = FakeReview(self.pull, None, by, "COMMENTED", self.review.commit_id)
            reply = FakeReviewComment(review, self.anchor.model_copy(update={"body": body}), self.hunk, self)
            review.comments.append(reply)
            self.replies.append(reply)
            review.publish()
        return reply

    def resolve(self, by: FakeUser = MAINTAINER) -> None:
        first = self.parent or self
        with self.world.acting():
            if self.resolved:
                return
            first.resolved_by = by
            thread = {
                "node_id": self.thread_id,
                "comments": [each.json() for each in (first, *first.replies)],
            }
            payload = {"action": "resolved", "thread": thread, "pull_request": self.pull.summary_json()}
            self.repo.emit("pull_request_review_thread", payload, by)

    def emit(self, action: str, by: FakeUser, **extra: object) -> None:
        payload = {
            "action": action,
            "comment": self.json(),
            "pull_request": self.pull.summary_json(),
            **extra,
        }
        self.repo.emit("pull_request_review_comment", payload, by)

    def json(self) -> Json:
        url = f"{self.repo.url}/pulls/comments/{self.id}"
        html_url = f"{self.pull.html_url}#discussion_r{self.id}"
        relations = {"self": url, "html": html_url, "pull_request": self.pull.url}
        return {
            **Post.json(self),
            **self.anchor.model_dump(),
            **({"in_reply_to_id": self.parent.id} if self.parent else {}),
            "body": self.body,
            "url": url,
            "html_url": html_url,
            "pull_request_url": self.pull.url,
            "pull_request_review_id": self.review.id,
            "diff_hunk": self.hunk,
            "commit_id": self.review.commit_id,
            "original_commit_id": self.review.commit_id,
            "original_line": self.line,
            "original_start_line": self.anchor.start_line,
            "position": 1,  # Deprecated, and not modelled.
            "original_position": 1,
            "_links": {name: {"href": href} for name, href in relations.items()},
        }
