"""Pull requests."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

from zerowright.demo.github import merging
from zerowright.demo.github.checks import FakeCheckRun
from zerowright.demo.github.forms import Inline, Merge, NewReview, Refusal, Reviewers, invalid
from zerowright.demo.github.issues import FakeIssue
from zerowright.demo.github.reviews import FakeReview, FakeReviewComment
from zerowright.demo.github.users import MAINTAINER, FakeUser, Json, links, team_json

if TYPE_CHECKING:
    from zerowright.demo.github.repository import FakeRepository

_STATES = {
    "APPROVE": "APPROVED",
    "REQUEST_CHANGES": "CHANGES_REQUESTED",
    "COMMENT": "COMMENTED",
    None: "PENDING",
}
_RELATIONS = "comments commits statuses html issue review_comments review_comment self"


def _unprocessable(detail: str) -> Refusal:
    """Unlike other routes, the one for reviews lists its errors as plain strings."""
    refusal = Refusal(422, "Unprocessable Entity")
    refusal.reply["errors"] = [detail]
    refusal.add_note(detail)
    return refusal


class FakePull(FakeIssue):
    def __init__(
        self,
        repo: "FakeRepository",
        title: str,
        body: str | None,
        by: FakeUser,
        *,
        source: "FakeRepository",
        branch: str,
        base: str,
        draft: bool,
    ) -> None:
        super().__init__(repo, title, body, by)
        self.source = source
        self.branch = branch
        self.base = base
        self.draft = draft
        self.reviews: list[FakeReview] = []
        self.requested_reviewers: list[str] = []
        self.requested_teams: list[str] = []
        self.auto_merge: str | None = None  # The method, while auto-merge is on.
        self.auto_merge_by = by
        self.merged_with: str | None = None
        self.merged_by: FakeUser | None = None
        self.merge_commit_sha: str | None = None
        self._take_head()

    @property
    def url(self) -> str:
        return f"{self.repo.url}/pulls/{self.number}"

    @property
    def html_url(self) -> str:
        return f"{self.repo.html_url}/pull/{self.number}"

    @property
    def review_comments(self) -> list[FakeReviewComment]:
        return [
            comment for review in self.reviews if review.state != "PENDING" for comment in review.comments
        ]

    @property
    def merged(self) -> bool:
        return self.merged_with is not None

    @property
    def merged_at(self) -> str | None:
        return self.closed_at if self.merged else None

    @property
    def queued(self) -> bool:
        return self in self.repo.queue

    @property
    def mergeable(self) -> bool | None:
        if self.state != "open" or self.base not in self.repo.heads:
            return None
        return self.repo.storage.merged_tree(self.repo.tip(self.base), self.head) is not None

    @property
    def mergeable_state(self) -> str:
        if not self.mergeable:
            return "unknown" if self.mergeable is None else "dirty"
        if self.draft:
            return "draft"
        return "blocked" if merging.unmet_rule(self) else "clean"

    def merge(self, by: FakeUser = MAINTAINER, method: str | None = None) -> str:
        """Merge as a person who may bypass protection, and return the new tip of the base."""
        form = Merge.model_validate({"merge_method": method or self.repo.merge_methods[0]})
        with self.world.acting():
            return merging.merge(self, form, by, bypass=True)

    def close(self, by: FakeUser = MAINTAINER) -> Self:
        with self.world.acting():
            self.auto_merge = None
            merging.dequeue(self, by, "MERGE" if self.merged else "MANUAL")
            return super().close(by)

    def reopen(self, by: FakeUser = MAINTAINER) -> Self:
        if self.merged:
            raise invalid("state cannot be changed. The pull request has been merged.")
        return super().reopen(by)

    def request_reviews(self, form: Reviewers, by: FakeUser) -> None:
        known = {login.lower(): user for login, user in self.world.users.items() if user.role != "none"}
        logins = [login.lower() for login in form.reviewers]
        if self.author.login.lower() in logins:
            raise Refusal(422, "Review cannot be requested from pull request author.")
        if not all(login in known and known[login].role != "read" for login in logins):
            raise Refusal(422, "Reviews may only be requested from collaborators.")
        for user in (known[login] for login in logins):
            if user.login not in self.requested_reviewers:
                self.requested_reviewers.append(user.login)
                self.emit("review_requested", by, requested_reviewer=user.json(self.world.url))
        for slug in form.team_reviewers:
            if slug not in self.requested_teams:
                self.requested_teams.append(slug)
                self.emit("review_requested", by, requested_team=team_json(self.world.url, slug))

    def file(self, path: str) -> str:
        return self.repo.file(path, self.head)

    def check(self) -> FakeCheckRun | None:
        return next((run for run in reversed(self.repo.check_runs) if run.head_sha == self.head), None)

    def review(
        self,
        body: str | None,
        comments: Sequence[tuple[str, int, str]] = (),
        by: FakeUser = MAINTAINER,
        event: str = "COMMENT",
    ) -> FakeReview:
        inline = [{"path": path, "line": line, "body": text} for path, line, text in comments]
        return self.submit(NewReview.model_validate({"body": body, "event": event, "comments": inline}), by)

    def comment_on(self, path: str, line: int, body: str, by: FakeUser = MAINTAINER) -> FakeReviewComment:
        return self.review(None, [(path, line, body)], by).comments[0]

    def submit(self, form: NewReview, by: FakeUser) -> FakeReview:
        """All or nothing: one bad anchor refuses the whole review."""
        with self.world.acting():
            if by == self.author and form.event in ("APPROVE", "REQUEST_CHANGES"):
                verb = "approve" if form.event == "APPROVE" else "request changes on"
                raise _unprocessable(f"Can not {verb} your own pull request")
            if form.event in ("COMMENT", "REQUEST_CHANGES") and not (form.body or form.comments):
                raise _unprocessable("Body is required")
            commit = form.commit_id or self.head
            if commit not in self._commits:
                raise _unprocessable("The commitOID is not part of the pull request")
            review = FakeReview(self, form.body, by, _STATES[form.event], commit)
            for inline in form.comments:
                review.comments.append(FakeReviewComment(review, inline, self._hunk(inline, commit)))
            review.publish()
            self.repo.merge_what_is_ready()
        return review

    def _hunk(self, inline: Inline, commit: str) -> str:
        for hunk in self.repo.storage.hunks(self.base_sha, commit, inline.path):
            if inline.line not in hunk.lines[inline.side]:
                continue
            if inline.start_line is not None:
                start_side = inline.start_side or inline.side
                backwards = start_side == inline.side and inline.start_line >= inline.line
                if backwards or inline.start_line not in hunk.lines[start_side]:
                    raise _unprocessable("Start line must precede the line and be part of the same hunk")
            return hunk.text
        raise _unprocessable("Line could not be resolved")

    def set_draft(self, draft: bool, by: FakeUser = MAINTAINER) -> None:
        with self.world.acting():
            if draft != self.draft:
                self.draft = draft
                self.emit("converted_to_draft" if draft else "ready_for_review", by)
                merging.set_auto_merge(self, None, by)
                merging.dequeue(self, by, "MANUAL")

    def follow_branch(self, by: FakeUser) -> None:
        if self.branch not in self.source.heads:
            self.close(by)
            return
        before, earlier = self.head, self._commits
        self._take_head()
        self._commits |= earlier
        self.emit("synchronize", by, before=before, after=self.head)
        merging.dequeue(self, by, "MANUAL")

    def _take_head(self) -> None:
        storage = self.repo.storage
        self.head: str = self.source.tip(self.branch)
        self.base_sha = self.repo.tip(self.base)  # As on GitHub, this lags when only the base moves.
        if self.source is not self.repo:
            storage.run("fetch", str(self.source.storage.path), self.head)
        storage.run("update-ref", f"refs/pull/{self.number}/head", self.head)
        self._commits: set[str] = set(storage.text("rev-list", f"{self.base_sha}..{self.head}").split())
        stat = storage.text("diff", "--numstat", f"{self.base_sha}...{self.head}")
        rows = [row.split("\t") for row in stat.splitlines()]
        self._size = {
            "commits": len(self._commits),
            "changed_files": len(rows),
            "additions": sum(int(row[0]) for row in rows if row[0] != "-"),
            "deletions": sum(int(row[1]) for row in rows if row[1] != "-"),
        }

    def emit(self, action: str, by: FakeUser, **extra: object) -> None:
        self.updated_at = self.world.timestamp()
        payload = {"action": action, "number": self.number, "pull_request": self.json(), **extra}
        self.repo.emit("pull_request", payload, by)

    def issue_json(self) -> Json:
        pull = links(self.html_url, "diff patch") | {"url": self.url, "html_url": self.html_url}
        return super().issue_json() | {"pull_request": pull, "draft": self.draft}

    def summary_json(self) -> Json:
        """The shorter form in lists and in the webhooks for reviews."""
        site = self.world.url
        issue_only = ("comments", "events_url", "labels_url", "repository_url")
        return {
            **{key: value for key, value in super().issue_json().items() if key not in issue_only},
            **links(self.url, "commits diff patch review_comment review_comments statuses"),
            "auto_merge": self.auto_merge and self._auto_merge_json(),
            "merge_commit_sha": self.merge_commit_sha,
            "merged_at": self.merged_at,
            "requested_reviewers": [self.world.users[login].json(site) for login in self.requested_reviewers],
            "requested_teams": [team_json(site, slug) for slug in self.requested_teams],
            "url": self.url,
            "issue_url": self.issue_url,
            "draft": self.draft,
            "head": _end_json(self.source, self.branch, self.head),
            "base": _end_json(self.repo, self.base, self.base_sha),
            "_links": {name: {"href": self.url} for name in _RELATIONS.split()},
        }

    def _auto_merge_json(self) -> Json:
        chosen = {"enabled_by": self.auto_merge_by.json(self.world.url), "merge_method": self.auto_merge}
        return chosen | {"commit_title": self.title, "commit_message": ""}

    def json(self) -> Json:
        """As on GitHub, mergeability is unknown until the pull request is fetched by itself."""
        return {
            **self.summary_json(),
            **self._size,
            "comments": len(self.comments),
            "review_comments": len(self.review_comments),
            "mergeable": None,
            "mergeable_state": "unknown",
            "merged": self.merged,
            "merged_by": self.merged_by and self.merged_by.json(self.world.url),
            "maintainer_can_modify": False,
        }


def _end_json(repo: "FakeRepository", branch: str, sha: str) -> Json:
    label = f"{repo.owner.login}:{branch}"
    return {
        "label": label,
        "ref": branch,
        "sha": sha,
        "repo": repo.json(),
        "user": repo.owner.json(repo.world.url),
    }
