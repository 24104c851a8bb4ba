"""A repository, and what people do to it."""

from collections.abc import Sequence
from urllib.parse import quote
from zlib import crc32

from zerowright.demo.github import ci, merging
from zerowright.demo.github.checks import FakeCheckRun
from zerowright.demo.github.forms import NewCheck, NewLabel, NewStatus, Refusal, invalid
from zerowright.demo.github.issues import FakeIssue
from zerowright.demo.github.pulls import FakePull
from zerowright.demo.github.storage import Files, Storage
from zerowright.demo.github.users import MAINTAINER, OWNER, FakeUser, Json, links
from zerowright.demo.github.world import World

_LINKS = """archive assignees blobs branches collaborators comments commits compare contents contributors
    deployments downloads events forks git git_commits git_refs git_tags hooks issue_comment issue_events
    issues keys labels languages merges milestones notifications pulls releases ssh stargazers statuses
    subscribers subscription svn tags teams trees"""
_ZEROS = """forks forks_count network_count open_issues open_issues_count size stargazers_count
    subscribers_count watchers watchers_count"""
_OFF = "archived disabled has_discussions has_downloads has_pages has_projects has_wiki"
_NULLS = "description homepage language license mirror_url"
_NO_COMMIT = "0" * 40


class FakeRepository:
    def __init__(
        self,
        world: World,
        name: str,
        default_branch: str,
        parent: "FakeRepository | None" = None,
        owner: FakeUser = OWNER,
    ) -> None:
        self.world = world
        self.id = next(world.ids)
        self.name = name
        self.owner = owner
        self.parent = parent
        self.installation = None if parent else world.installation_on(owner)  # Never on a fork.
        self.default_branch = default_branch
        self.supports_drafts = True
        self.hidden_from: set[FakeUser] = set()
        self.known_as = {self.full_name.lower()}
        self.created_at = self.pushed_at = world.timestamp()
        self.storage = Storage(world.root / f"{self.id}.git", default_branch)
        self.heads: dict[str, str] = {}
        self.threads: list[FakeIssue] = []  # Issues and pull requests share their numbers.
        self.labels: list[str] = []
        self._label_forms: dict[str, NewLabel] = {}
        self.check_runs: list[FakeCheckRun] = []  # These two were made through the API.
        self.statuses: list[ci.FakeStatus] = []
        self.reports: list[ci.FakeCiCheck] = []  # These three are other apps'.
        self.other_statuses: list[ci.FakeStatus] = []
        self.workflow_runs: dict[str, ci.FakeWorkflowRun] = {}  # By commit.
        self.required_checks: list[str] = []
        self.classic_checks: list[str] = []
        self.required_approvals = 0
        self.merge_methods = ["merge", "squash", "rebase"]
        self.merge_queue = self.allow_auto_merge = self.app_may_bypass = False
        self.queue: dict[FakePull, FakeUser] = {}  # With who queued each.
        world.repositories.append(self)

    @property
    def full_name(self) -> str:
        return f"{self.owner.login}/{self.name}"

    @property
    def url(self) -> str:
        return f"{self.world.api_url}/repos/{self.full_name}"

    @property
    def html_url(self) -> str:
        return f"{self.world.url}/{self.full_name}"

    @property
    def clone_url(self) -> str:
        return f"{self.html_url}.git"

    @property
    def branches(self) -> list[str]:
        return list(self.heads)

    @property
    def pulls(self) -> list[FakePull]:
        return [thread for thread in self.threads if isinstance(thread, FakePull)]

    @property
    def reruns(self) -> int:
        return sum(run.attempt - 1 for run in self.workflow_runs.values())

    def only_pull(self) -> FakePull:
        if len(self.pulls) != 1:
            raise AssertionError(f"Expected one pull request, found {[pull.title for pull in self.pulls]}")
        return self.pulls[0]

    def tip(self, branch: str | None = None) -> str:
        return self.heads[branch or self.default_branch]

    def sha_of(self, ref: str) -> str:
        sha = self.storage.resolve(ref)
        if sha is None:
            raise invalid(f"No commit found for SHA: {ref}")
        return sha

    def file(self, path: str, ref: str | None = None) -> str:
        return self.storage.run("cat-file", "blob", f"{ref or self.tip()}:{path}").decode()

    def git(self, *args: str) -> str:
        """Run git in the bare repository. Moving a branch this way counts as a maintainer's push."""
        with self.world.acting():
            output = self.storage.text(*args)
            self.notice_push(MAINTAINER)
        return output

    def commit(
        self,
        files: Files,
        branch: str | None = None,
        message: str = "Change files",
        start: str | None = None,
        by: FakeUser = MAINTAINER,
    ) -> str:
        """Push one commit; None deletes a file. Its parent is `start`, the branch or the default branch."""
        branch = branch or self.default_branch
        with self.world.acting():
            parent = self.heads.get(branch, self.heads.get(self.default_branch))
            if start:
                parent = self.storage.text("rev-parse", "--verify", start)
            self.storage.commit(files, branch, parent, message, by.login, int(self.world.now().timestamp()))
            self.notice_push(by)
            return self.heads[branch]

    def notice_push(self, by: FakeUser) -> None:
        """Catch up with the branches on disk: move pull requests and send the webhooks."""
        before, self.heads = self.heads, self.storage.heads()
        for branch in sorted(before | self.heads):
            old, new = before.get(branch, _NO_COMMIT), self.heads.get(branch, _NO_COMMIT)
            if old == new:
                continue
            self.pushed_at = self.world.timestamp()
            push = {"ref": f"refs/heads/{branch}", "before": old, "after": new, "head_commit": None}
            push_repository = self.json() | {
                "pushed_at": int(self.world.now().timestamp())
            }  # Only here a number.
            flags = {"created": old == _NO_COMMIT, "deleted": new == _NO_COMMIT}
            self.emit("push", push | flags | {"repository": push_repository}, by)
            for pull in (self.parent or self).pulls:
                if (pull.source, pull.branch, pull.state) == (self, branch, "open"):
                    pull.follow_branch(by)
        (self.parent or self).merge_what_is_ready()

    def report(
        self, commit: str, name: str, conclusion: str | None, *, summary: str = "", log: str | None = None
    ) -> ci.FakeCiCheck:
        """Create or update another app's check run. With a `log`, it is a job of GitHub Actions."""
        state = {"conclusion": conclusion} if conclusion else {"status": "in_progress"}
        form = {"name": name, "head_sha": self.sha_of(commit), "output": {"title": name, "summary": summary}}
        with self.world.acting():
            return ci.report(self, NewCheck.model_validate(form | state), log)

    def set_status(self, commit: str, context: str, state: str, description: str = "") -> None:
        form = NewStatus.model_validate({"context": context, "state": state, "description": description})
        with self.world.acting():
            ci.FakeStatus(self, self.sha_of(commit), form, ci.OTHER_CI).publish(self.other_statuses)

    def merge_what_is_ready(self) -> None:
        for pull in self.pulls:
            merging.fire_auto_merge(pull)

    def drain_queue(self) -> None:
        """Merge what is queued, in order. What can no longer merge leaves the queue."""
        with self.world.acting():
            for pull, by in list(self.queue.items()):
                if pull.mergeable_state == "clean":
                    pull.merge(by)
                else:
                    merging.dequeue(pull, by, "CI_FAILURE" if pull.mergeable else "MERGE_CONFLICT")

    def ensure_label(self, form: NewLabel) -> str:
        """Create the label unless it exists in any letter case, and return its spelling."""
        name = next((name for name in self.labels if name.lower() == form.name.lower()), form.name)
        if name not in self.labels:
            self.labels.append(name)
            self._label_forms[name] = form
        return name

    def label_json(self, name: str) -> Json:
        number, form = crc32(name.encode()), self._label_forms.get(name)
        return dict.fromkeys(("archived_at", "archived_by")) | {
            "id": number,
            "node_id": f"Label_{number}",
            "url": f"{self.url}/labels/{quote(name)}",
            "name": name,
            "color": form.color if form else "ededed",
            "description": form.description if form else "",
            "default": False,
        }

    def transfer(self, owner_login: str, by: FakeUser = MAINTAINER) -> None:
        """Move to another organization, which has its own installation of the App."""
        with self.world.acting():
            changes = {"owner": {"from": {"organization": self.owner.json(self.world.url)}}}
            self.owner = self.world.users.setdefault(
                owner_login, FakeUser(owner_login, "none", "Organization")
            )
            self.installation = self.world.installation_on(self.owner)
            self.known_as.add(self.full_name.lower())
            self.emit("repository", {"action": "transferred", "changes": changes}, by)

    def rename(self, name: str, by: FakeUser = MAINTAINER) -> None:
        with self.world.acting():
            changes = {"repository": {"name": {"from": self.name}}}
            self.name = name
            self.known_as.add(self.full_name.lower())
            self.emit("repository", {"action": "renamed", "changes": changes}, by)

    def fork(self, by: FakeUser) -> "FakeRepository":
        with self.world.acting():
            fork = FakeRepository(self.world, self.name, self.default_branch, self, by)
            fork.git("fetch", str(self.storage.path), "refs/heads/*:refs/heads/*")
        return fork

    def open_issue(
        self, title: str, body: str | None = None, by: FakeUser = MAINTAINER, labels: Sequence[str] = ()
    ) -> FakeIssue:
        with self.world.acting():
            issue = FakeIssue(self, title, body, by)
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
        source: "FakeRepository | None" = None,
        base: str | None = None,
        draft: bool = False,
    ) -> FakePull:
        source, base = source or self, base or self.default_branch
        with self.world.acting():
            if branch not in source.heads or base not in self.heads:
                raise invalid("head is invalid" if base in self.heads else "base is invalid")
            if any(
                (p.source, p.branch, p.base, p.state) == (source, branch, base, "open") for p in self.pulls
            ):
                raise invalid(f"A pull request already exists for {source.owner.login}:{branch}.")
            if source is not self:
                self.storage.run("fetch", str(source.storage.path), source.tip(branch))
            if not self.storage.count(self.tip(base), source.tip(branch)):
                raise invalid(f"No commits between {base} and {branch}")
            if draft and not self.supports_drafts:
                raise Refusal(
                    422, "Validation Failed", "Draft pull requests are not supported in this repository."
                )
            pull = FakePull(self, title, body, by, source=source, branch=branch, base=base, draft=draft)
            self.threads.append(pull)
            pull.emit("opened", by)
        return pull

    def emit(self, event: str, payload: Json, by: FakeUser) -> None:
        self.world.users[by.login] = by
        if self.installation:
            self.world.emit(event, {"repository": self.json()} | payload, by, self.installation)

    def json(self) -> Json:
        return {
            **links(self.url, _LINKS),
            **dict.fromkeys(_ZEROS.split(), 0),
            **dict.fromkeys(_OFF.split(), False),
            **dict.fromkeys(_NULLS.split()),
            "id": self.id,
            "node_id": f"R_{self.id}",
            "name": self.name,
            "full_name": self.full_name,
            "owner": self.owner.json(self.world.url),
            "private": True,
            "fork": self.parent is not None,
            "has_issues": True,
            "allow_merge_commit": "merge" in self.merge_methods,
            "allow_squash_merge": "squash" in self.merge_methods,
            "allow_rebase_merge": "rebase" in self.merge_methods,
            "allow_auto_merge": self.allow_auto_merge,
            "url": self.url,
            "html_url": self.html_url,
            "clone_url": self.clone_url,
            "default_branch": self.default_branch,
            "created_at": self.created_at,
            "updated_at": self.created_at,
            "pushed_at": self.pushed_at,
        }
