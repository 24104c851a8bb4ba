"""Issues, their comments and reactions."""

from typing import Self

from zerowright.demo.github.repository_base import RepositoryBase
from zerowright.demo.github.users import MAINTAINER, FakeUser
from zerowright.demo.json_values import Json, url_fields


class Reactable:
    """An issue, pull request, review or comment: it has an author and can get reactions."""

    def __init__(self, repo: RepositoryBase, by: FakeUser) -> None:
        self.repo = repo
        self.site = repo.site
        self.id = next(self.site.ids)
        self.node_id = f"{type(self).__name__}_{self.id}"
        self.author = by
        self.created_at = self.updated_at = self.site.timestamp()
        self._reactions: dict[str, Json] = {}

    @property
    def reactions(self) -> list[str]:
        """Reactions made through the API, such as `eyes`."""
        return list(self._reactions)

    def react(self, content: str, by: FakeUser) -> Json:
        number = next(self.site.ids)
        reaction = {"id": number, "node_id": f"Reaction_{number}", "content": content}
        made = {"user": by.json(self.site.url), "created_at": self.site.timestamp()}
        return self._reactions.setdefault(content, reaction | made)

    def json(self) -> Json:
        return self.site.author_json(self.author) | {
            "id": self.id,
            "node_id": self.node_id,
            "created_at": self.created_at,
            "updated_at": self.updated_at,
        }


class FakeComment(Reactable):
    def __init__(self, thread: "FakeIssue", body: str, by: FakeUser) -> None:
        super().__init__(thread.repo, by)
        self.thread = thread
        self.history = [body]  # Each body that it has had, oldest first.

    def __repr__(self) -> str:
        return f"<{self.author.login}: {self.body!r}>"

    @property
    def body(self) -> str:
        return self.history[-1]

    def edit(self, body: str, by: FakeUser | None = None) -> Self:
        with self.site.locked():
            changes = {"body": {"from": self.body}}
            self.history.append(body)
            self.updated_at = self.site.timestamp()
            self.emit("edited", by or self.author, changes=changes)
        return self

    def emit(self, action: str, by: FakeUser, **extra: object) -> None:
        payload = {"action": action, "issue": self.thread.issue_json(), "comment": self.json(), **extra}
        self.repo.emit("issue_comment", payload, by)

    def json(self) -> Json:
        return super().json() | {
            "body": self.body,
            "url": f"{self.repo.url}/issues/comments/{self.id}",
            "html_url": f"{self.thread.html_url}#issuecomment-{self.id}",
            "issue_url": self.thread.issue_url,
        }


class FakeIssue(Reactable):
    """An issue. As on GitHub, a pull request is one too."""

    def __init__(self, repo: RepositoryBase, number: int, title: str, body: str | None, by: FakeUser) -> None:
        super().__init__(repo, by)
        self.number = number
        self.title = title
        self.body = body
        self.state = "open"
        self.closed_at: str | None = None
        self.is_deleted = False
        self.moved_to: FakeIssue | None = None
        self.labels: list[str] = []
        self.comments: list[FakeComment] = []

    @property
    def issue_url(self) -> str:
        return f"{self.repo.url}/issues/{self.number}"

    @property
    def url(self) -> str:
        return self.issue_url

    @property
    def html_url(self) -> str:
        return f"{self.repo.html_url}/issues/{self.number}"

    @property
    def bot_comments(self) -> list[FakeComment]:
        return [comment for comment in self.comments if comment.author == self.site.bot]

    def label(self, name: str, by: FakeUser = MAINTAINER) -> Self:
        with self.site.locked():
            if name not in self.labels:
                self.labels.append(name)
                self.emit("labeled", by, label=self.repo.label_json(name))
        return self

    def unlabel(self, name: str) -> Self:
        with self.site.locked():
            self.labels.remove(name)
            self.emit("unlabeled", MAINTAINER, label=self.repo.label_json(name))
        return self

    def close(self, by: FakeUser = MAINTAINER) -> Self:
        with self.site.locked():
            if self.state == "open":
                self.state, self.closed_at = "closed", self.site.timestamp()
                self.emit("closed", by)
        return self

    def reopen(self) -> Self:
        with self.site.locked():
            if self.state == "closed":
                self.state, self.closed_at = "open", None
                self.emit("reopened", MAINTAINER)
        return self

    def delete(self) -> Self:
        with self.site.locked():
            self.is_deleted = True
            self.emit("deleted", MAINTAINER)
        return self

    def transfer(self, new_issue: "FakeIssue") -> Self:
        """From now on, this issue redirects to one in another repository."""
        with self.site.locked():
            self.moved_to = new_issue
            changes = {"new_issue": new_issue.json(), "new_repository": new_issue.repo.json()}
            self.emit("transferred", MAINTAINER, changes=changes)
        return self

    def edit(self, *, title: str | None = None, body: str | None = None, by: FakeUser | None = None) -> Self:
        with self.site.locked():
            changes: Json = {}
            if title not in (None, self.title):
                changes["title"], self.title = {"from": self.title}, title or ""
            if body not in (None, self.body):
                changes["body"], self.body = {"from": self.body}, body
            if changes:
                self.emit("edited", by or self.author, changes=changes)
        return self

    def comment(self, body: str, by: FakeUser = MAINTAINER) -> FakeComment:
        with self.site.locked():
            comment = FakeComment(self, body, by)
            self.comments.append(comment)
            self.updated_at = comment.created_at
            comment.emit("created", by)
        return comment

    def emit(self, action: str, by: FakeUser, **extra: object) -> None:
        self.updated_at = self.site.timestamp()
        self.repo.emit("issues", {"action": action, "issue": self.json(), **extra}, by)

    def issue_json(self) -> Json:
        """The form that the routes and webhooks for issues give, also for a pull request."""
        return {
            **super().json(),
            **url_fields(self.issue_url, "comments events labels"),
            "url": self.issue_url,
            "html_url": self.html_url,
            "repository_url": self.repo.url,
            "number": self.number,
            "title": self.title,
            "body": self.body,
            "state": self.state,
            "closed_at": self.closed_at,
            "labels": [self.repo.label_json(name) for name in self.labels],
            "comments": len(self.comments),
            "locked": False,
            "assignee": None,
            "milestone": None,
        }

    def summary_json(self) -> Json:
        """The form in lists and in the webhooks for reviews. A pull request's is shorter than its `json`."""
        return self.issue_json()

    def json(self) -> Json:
        return self.issue_json()
