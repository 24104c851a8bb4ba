"""Pull requests: their head commit, their reviews, and the ways in which they merge."""

from collections.abc import Sequence
from typing import Self

from zerowright.demo.github.checks import FakeCheckRun
from zerowright.demo.github.ci import FakeCi
from zerowright.demo.github.forms import ErrorReply, MergeOptions, NewReview, NewReviewRequest, invalid
from zerowright.demo.github.issues import FakeIssue
from zerowright.demo.github.repository_base import RepositoryBase
from zerowright.demo.github.reviews import FakeReview, FakeReviewComment, find_hunk, unprocessable
from zerowright.demo.github.users import MAINTAINER, FakeUser, team_json
from zerowright.demo.json_values import Json, url_fields

_REVIEW_STATES = {"APPROVE": "APPROVED", "REQUEST_CHANGES": "CHANGES_REQUESTED", "COMMENT": "COMMENTED"}
_LINK_RELATIONS = "comments commits statuses html issue review_comments review_comment self"


class FakePull(FakeIssue):
    """A pull request from `branch` of the repository `source` into `base` of the one that `ci` belongs to."""

    def __init__(
        self,
        ci: FakeCi,
        number: int,
        title: str,
        body: str | None,
        by: FakeUser,
        source: RepositoryBase,
        branch: str,
        base: str,
        draft: bool,
    ) -> None:
        super().__init__(ci.repo, number, title, body, by)
        self._ci = ci
        self.source = source
        self.branch = branch
        self.base = base
        self.draft = draft
        self.reviews: list[FakeReview] = []
        self.requested_reviewers: list[str] = []
        self.requested_teams: list[str] = []
        self.auto_merge: str | None = None  # The method, while auto-merge is on.
        self.auto_merge_by = by
        self.merged_with: str | None = None  # The method.
        self.merged_by: FakeUser | None = None
        self.merge_commit_sha: str | None = None
        self._read_head()

    @property
    def url(self) -> str:
        return f"{self.repo.url}/pulls/{self.number}"

    @property
    def html_url(self) -> str:
        return f"{self.repo.html_url}/pull/{self.number}"

    def file(self, path: str) -> str:
        """The text of a file at the head commit."""
        return self.repo.file(path, self.head)

    def check(self) -> FakeCheckRun | None:
        """The App's newest check run on the head commit."""
        runs = self._ci.checks_on(self.head, latest=False)
        return next((run for run in reversed(runs) if run.author == self.site.bot), None)

    def close(self, by: FakeUser = MAINTAINER) -> Self:
        with self.site.locked():
            self.auto_merge = None
            self.dequeue(by, "MERGE" if self.merged else "MANUAL")
            return super().close(by)

    def set_draft(self, draft: bool, by: FakeUser = MAINTAINER) -> None:
        with self.site.locked():
            if draft != self.draft:
                self.draft = draft
                self.emit("converted_to_draft" if draft else "ready_for_review", by)
                self.set_auto_merge(None, by)
                self.dequeue(by, "MANUAL")

    def follow_branch(self, by: FakeUser) -> None:
        """Moves the head to the branch's new tip, or closes the pull request if the branch was deleted."""
        if self.branch not in self.source.heads:
            self.close(by)
            return
        before, earlier = self.head, self._commits
        self._read_head()
        self._commits |= earlier
        self.emit("synchronize", by, before=before, after=self.head)
        self.dequeue(by, "MANUAL")

    def _read_head(self) -> None:
        storage = self.repo.storage
        self.head: str = self.source.tip(self.branch)
        self.base_sha = self.repo.tip(self.base)  # As on GitHub, this lags when only the base moves.
        if self.source is not self.repo:
            storage.run("fetch", str(self.source.storage.path), self.head)
        storage.run("update-ref", f"refs/pull/{self.number}/head", self.head)
        self._commits: set[str] = set(storage.commits(self.base_sha, self.head))
        stat = storage.text("diff", "--numstat", f"{self.base_sha}...{self.head}")
        rows = [row.split("\t") for row in stat.splitlines()]
        self._size = {
            "commits": len(self._commits),
            "changed_files": len(rows),
            "additions": sum(int(row[0]) for row in rows if row[0] != "-"),
            "deletions": sum(int(row[1]) for row in rows if row[1] != "-"),
        }

    # Reviews

    @property
    def review_comments(self) -> list[FakeReviewComment]:
        return [comment for review in self.reviews for comment in review.comments]

    def request_reviews(self, form: NewReviewRequest, by: FakeUser) -> None:
        known = {login.lower(): user for login, user in self.site.users.items() if user.role != "none"}
        logins = [login.lower() for login in form.reviewers]
        if self.author.login.lower() in logins:
            raise ErrorReply(422, "Review cannot be requested from pull request author.")
        if not all(login in known and known[login].role != "read" for login in logins):
            raise ErrorReply(422, "Reviews may only be requested from collaborators.")
        for user in (known[login] for login in logins):
            if user.login not in self.requested_reviewers:
                self.requested_reviewers.append(user.login)
                self.emit("review_requested", by, requested_reviewer=user.json(self.site.url))
        for slug in form.team_reviewers:
            if slug not in self.requested_teams:
                self.requested_teams.append(slug)
                self.emit("review_requested", by, requested_team=team_json(self.site.url, slug))

    def review(
        self,
        body: str | None,
        comments: Sequence[tuple[str, int, str]] = (),
        by: FakeUser = MAINTAINER,
        event: str = "COMMENT",
    ) -> FakeReview:
        """Submits a review of the head commit. Each of `comments` is a path, a line and a text."""
        inline = [{"path": path, "line": line, "body": text} for path, line, text in comments]
        form = NewReview.model_validate({"body": body, "event": event, "comments": inline})
        return self.submit_review(form, by)

    def comment_on(self, path: str, line: int, body: str, by: FakeUser = MAINTAINER) -> FakeReviewComment:
        return self.review(None, [(path, line, body)], by).comments[0]

    def submit_review(self, form: NewReview, by: FakeUser) -> FakeReview:
        """Adds a review. As on GitHub, one comment outside the diff refuses all of it."""
        with self.site.locked():
            if by == self.author and form.event != "COMMENT":
                verb = "approve" if form.event == "APPROVE" else "request changes on"
                raise unprocessable(f"Can not {verb} your own pull request")
            if form.event != "APPROVE" and not (form.body or form.comments):
                raise unprocessable("Body is required")
            commit = form.commit_id or self.head
            if commit not in self._commits:
                raise unprocessable("The commitOID is not part of the pull request")
            review = FakeReview(self, form.body, by, _REVIEW_STATES[form.event], commit)
            for comment in form.comments:
                hunk = find_hunk(self.repo.storage.hunks(self.base_sha, commit, comment.path), comment.line)
                review.comments.append(FakeReviewComment(review, comment, hunk))
            self.reviews.append(review)
            if by.login in self.requested_reviewers:  # As on GitHub, a review fulfils the request for one.
                self.requested_reviewers.remove(by.login)
            review.emit_submitted()
            self.auto_merge_if_ready()
        return review

    def reply(self, to: FakeReviewComment, body: str, by: FakeUser = MAINTAINER) -> FakeReviewComment:
        """Replies in a review thread. As on GitHub, the reply comes in a review of its own."""
        if to.parent:
            raise invalid("Replies to replies are not supported")
        with self.site.locked():
            review = FakeReview(self, None, by, "COMMENTED", to.review.commit_id)
            reply = FakeReviewComment(review, to.form.model_copy(update={"body": body}), to.hunk, to)
            review.comments.append(reply)
            to.replies.append(reply)
            self.reviews.append(review)
            review.emit_submitted()
        return reply

    # Merging

    @property
    def merged(self) -> bool:
        return self.merged_with is not None

    @property
    def queued(self) -> bool:
        return self.number in self.repo.queue

    @property
    def needs_queue(self) -> bool:
        return (self.repo.merge_queue or self.repo.classic_queue) and self.base == self.repo.default_branch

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
        return "blocked" if self.unmet_rule() else "clean"

    def unmet_rule(self) -> str | None:
        """GitHub's message for the first rule of branch protection that is not met."""
        repo, needed = self.repo, self.repo.required_approvals
        if self.base != repo.default_branch:
            return None
        for name in (*repo.required_checks, *repo.classic_checks):
            if not self._ci.has_passed(self.head, name):
                return f'Required status check "{name}" is expected.'
        if (repo.required_signatures or repo.classic_signatures) and not all(
            map(repo.storage.is_signed, repo.storage.commits(repo.tip(), self.head))
        ):
            return "Commits must have verified signatures."
        counted = [each for each in self.reviews if each.author.may_push or each.author == self.site.bot]
        states = list({each.author: each.state for each in counted if each.state != "COMMENTED"}.values())
        if needed and "CHANGES_REQUESTED" in states:
            return "Changes were requested by reviewers with write access."
        if states.count("APPROVED") < needed:
            return f"At least {needed} approving review is required by reviewers with write access."
        return None

    def merge(self, by: FakeUser = MAINTAINER) -> str:
        """Merges as a person who may bypass protection, and returns the new tip of the base."""
        form = MergeOptions.model_validate({"merge_method": self.repo.merge_methods[0]})
        with self.site.locked():
            return self.try_merge(form, by, bypass=True)

    def try_merge(self, form: MergeOptions, by: FakeUser, *, bypass: bool) -> str:
        """Merges as the API does, or raises its error. Returns the new tip of the base."""
        method = form.merge_method
        if self.state != "open":
            raise ErrorReply(405, "Pull Request is not mergeable")
        if form.sha not in (None, self.head):
            raise ErrorReply(409, "Head branch was modified. Review and try the merge again.")
        if self.draft:
            raise ErrorReply(405, "Pull Request is still a draft")
        if method not in self.repo.merge_methods:
            raise ErrorReply(405, f"{method.title()} merges are not allowed on this repository.")
        if refusal := self._why_method_is_refused(method):
            raise ErrorReply(405, refusal)
        if not self.mergeable:
            raise ErrorReply(405, "Pull Request is not mergeable")
        rule = "Changes must be made through the merge queue" if self.needs_queue else self.unmet_rule()
        if rule and not bypass:
            raise ErrorReply(405, f"Repository rule violations found\n\n{rule}\n\n")
        commit = self._merge_commit(method, by)
        if commit is None:
            raise ErrorReply(405, "This branch can't be rebased")
        self.repo.storage.run("update-ref", f"refs/heads/{self.base}", commit)
        self.merged_with, self.merged_by, self.merge_commit_sha = method, by, commit
        self.close(by)
        self.repo.sync_branches(by)
        return commit

    def _why_method_is_refused(self, method: str) -> str | None:
        repo = self.repo
        if self.base != repo.default_branch:
            return None
        if method == "rebase" and (repo.required_signatures or repo.classic_signatures):
            return "Base branch requires signed commits. Rebase merges cannot be automatically signed"
        if method == "merge" and (repo.required_linear_history or repo.classic_linear_history):
            return "This branch must not contain merge commits."
        return None

    def _merge_commit(self, method: str, by: FakeUser) -> str | None:
        storage, base = self.repo.storage, self.repo.tip(self.base)
        if method == "rebase":
            return storage.rebase(base, self.head, by.login)
        if method == "squash":
            title, parents = f"{self.title} (#{self.number})", [base]
        else:
            title = f"Merge pull request #{self.number} from {self.source.owner.login}/{self.branch}"
            parents = [base, self.head]
        tree = storage.merged_tree(base, self.head)
        return tree and storage.commit_tree(tree, parents, title, by.login)

    def enqueue(self, by: FakeUser) -> None:
        self.auto_merge = None
        self.repo.queue[self.number] = by
        self.emit("enqueued", by)
        self._start_merge_group(by)

    def _start_merge_group(self, by: FakeUser) -> None:
        """Unlike on GitHub, the group gets no branch, and is not rebuilt when one ahead of it leaves."""
        repo = self.repo
        parent = next(reversed(repo.merge_groups.values()), repo.tip(self.base))
        if tree := repo.storage.merged_tree(parent, self.head):
            commit = repo.storage.commit_tree(tree, [parent, self.head], self.title, by.login)
            repo.merge_groups[self.number] = commit
            head = {
                "head_sha": commit,
                "head_ref": f"refs/heads/gh-readonly-queue/{self.base}/pr-{self.number}-{parent}",
            }
            base = {"base_sha": parent, "base_ref": f"refs/heads/{self.base}"}
            repo.emit("merge_group", {"action": "checks_requested", "merge_group": head | base}, by)

    def dequeue(self, by: FakeUser, reason: str) -> None:
        self.repo.merge_groups.pop(self.number, None)
        if self.repo.queue.pop(self.number, None):
            self.emit("dequeued", by, reason=reason)

    def set_auto_merge(self, method: str | None, by: FakeUser) -> None:
        if method != self.auto_merge:
            self.auto_merge, self.auto_merge_by = method, by
            self.emit("auto_merge_enabled" if method else "auto_merge_disabled", by)

    def auto_merge_if_ready(self) -> None:
        if not self.auto_merge or self.mergeable_state != "clean":
            return
        if self.needs_queue:
            self.enqueue(self.auto_merge_by)
            return
        form = MergeOptions.model_validate({"merge_method": self.auto_merge})
        try:
            self.try_merge(form, self.auto_merge_by, bypass=False)
        except ErrorReply:
            self.set_auto_merge(None, self.auto_merge_by)

    # Webhooks and JSON

    def emit(self, action: str, by: FakeUser, **extra: object) -> None:
        self.updated_at = self.site.timestamp()
        payload = {"action": action, "number": self.number, "pull_request": self.json(), **extra}
        self.repo.emit("pull_request", payload, by)

    def issue_json(self) -> Json:
        pull = url_fields(self.html_url, "diff patch") | {"url": self.url, "html_url": self.html_url}
        return super().issue_json() | {"pull_request": pull, "draft": self.draft}

    def summary_json(self) -> Json:
        site_url, users = self.site.url, self.site.users
        issue_only = ("comments", "events_url", "labels_url", "repository_url")
        return {
            **{key: value for key, value in super().issue_json().items() if key not in issue_only},
            **url_fields(self.url, "commits diff patch review_comment review_comments statuses"),
            "auto_merge": self.auto_merge and self._auto_merge_json(),
            "merge_commit_sha": self.merge_commit_sha,
            "merged_at": self.closed_at if self.merged else None,
            "requested_reviewers": [users[login].json(site_url) for login in self.requested_reviewers],
            "requested_teams": [team_json(site_url, slug) for slug in self.requested_teams],
            "url": self.url,
            "issue_url": self.issue_url,
            "draft": self.draft,
            "head": _branch_json(self.source, self.branch, self.head),
            "base": _branch_json(self.repo, self.base, self.base_sha),
            "_links": {name: {"href": self.url} for name in _LINK_RELATIONS.split()},
        }

    def _auto_merge_json(self) -> Json:
        chosen = {"enabled_by": self.auto_merge_by.json(self.site.url), "merge_method": self.auto_merge}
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
            "merged_by": self.merged_by and self.merged_by.json(self.site.url),
            "maintainer_can_modify": False,
        }


def _branch_json(repo: RepositoryBase, branch: str, sha: str) -> Json:
    label = f"{repo.owner.login}:{branch}"
    owner = repo.owner.json(repo.site.url)
    return {"label": label, "ref": branch, "sha": sha, "repo": repo.json(), "user": owner}
