"""A repository's CI results: check runs, GitHub Actions workflow runs and commit statuses."""

from zlib import crc32

from zerowright.demo.github.checks import FakeCheckRun
from zerowright.demo.github.forms import ErrorReply, NewCheck, NewStatus
from zerowright.demo.github.repository_base import RepositoryBase
from zerowright.demo.github.users import FakeUser, bot_user
from zerowright.demo.json_values import Json, url_fields

ACTIONS = bot_user("github-actions")
OTHER_CI = bot_user("other-ci")
PASSING = ("success", "neutral", "skipped")


class FakeWorkflowRun:
    """The one run of the workflow "CI" on a commit. Its state follows from its jobs."""

    def __init__(self, repo: RepositoryBase, head_sha: str, number: int) -> None:
        self.repo = repo
        self.id = next(repo.site.ids)
        self.number = number
        self.head_sha = head_sha
        self.head_branch = next((name for name, sha in repo.heads.items() if sha == head_sha), None)
        self.jobs: list[FakeCheckRun] = []
        self.attempt = 1
        self.created_at = repo.site.timestamp()

    @property
    def url(self) -> str:
        return f"{self.repo.url}/actions/runs/{self.id}"

    @property
    def conclusion(self) -> str | None:
        if not self.jobs:
            return "action_required"  # A run that awaits approval is `completed`, and has no job.
        conclusions = {job.conclusion for job in self.jobs}
        if None in conclusions:
            return None
        if failed := conclusions.difference(PASSING):
            return "cancelled" if failed == {"cancelled"} else "failure"
        return "success"

    @property
    def status(self) -> str:
        return "completed" if self.conclusion else "in_progress"

    def rerun_failed_jobs(self) -> None:
        if self.conclusion is None:
            raise ErrorReply(403, "This workflow is already running")
        if self.conclusion in ("success", "action_required"):
            raise ErrorReply(403, "This workflow run cannot be retried")
        self.attempt += 1
        for job in self.jobs:
            if job.conclusion not in PASSING:
                job.update(NewCheck(name=job.name, head_sha=job.head_sha, status="in_progress"), created=True)
        self.emit()

    def emit(self) -> None:
        self.repo.emit("workflow_run", {"action": self.status, "workflow_run": self.json()}, ACTIONS)

    def json(self) -> Json:
        repo, pulls = self.repo, self.repo.pulls_json_at(self.head_sha)
        return {
            **url_fields(self.url, "artifacts cancel check_suite jobs logs rerun workflow"),
            **dict.fromkeys(("name", "display_title"), "CI"),
            **dict.fromkeys(("created_at", "updated_at"), self.created_at),
            **dict.fromkeys(("repository", "head_repository"), repo.json()),
            "id": self.id,
            "node_id": f"WorkflowRun_{self.id}",
            "url": self.url,
            "html_url": f"{repo.html_url}/actions/runs/{self.id}",
            "path": ".github/workflows/ci.yml",
            "workflow_id": crc32(b"CI"),
            "check_suite_id": self.jobs[0].suite_id if self.jobs else self.id,
            "run_number": self.number,
            "run_attempt": self.attempt,
            "event": "pull_request" if pulls else "push",
            "status": self.status,
            "conclusion": self.conclusion,
            "head_sha": self.head_sha,
            "head_branch": self.head_branch,
            "head_commit": None,
            "pull_requests": pulls,
        }


class FakeStatus:
    """A commit status, the older way for CI to report."""

    def __init__(self, repo: RepositoryBase, sha: str, form: NewStatus, by: FakeUser) -> None:
        self.repo = repo
        self.id = next(repo.site.ids)
        self.sha = sha
        self.context = form.context
        self.state = form.state
        self.description = form.description
        self.author = by
        self.created_at = repo.site.timestamp()

    def __repr__(self) -> str:
        return f"<status {self.context}: {self.state}, {self.description!r}>"

    def json(self) -> Json:
        return {
            **{key: getattr(self, key) for key in ("id", "context", "state", "description")},
            **dict.fromkeys(("created_at", "updated_at"), self.created_at),
            "node_id": f"Status_{self.id}",
            "url": f"{self.repo.url}/statuses/{self.sha}",
            "avatar_url": None,
            "target_url": None,
            "creator": self.author.json(self.repo.site.url),
        }


class FakeCi:
    """One repository's check runs, commit statuses and workflow runs, from every app, oldest first."""

    def __init__(self, repo: RepositoryBase) -> None:
        self.repo = repo
        self.check_runs: list[FakeCheckRun] = []
        self.statuses: list[FakeStatus] = []
        self.workflow_runs: dict[str, FakeWorkflowRun] = {}  # By commit.

    def add_check(self, form: NewCheck, by: FakeUser) -> FakeCheckRun:
        self.check_runs.append(check := FakeCheckRun(self.repo, form, by))
        return check

    def set_other_check(self, form: NewCheck, log: str | None) -> FakeCheckRun:
        """Creates or updates a check run that is not the App's. With a `log`, it is a job of Actions."""
        sha, run = form.head_sha, self.workflow_runs.get(form.head_sha)
        before = (run.conclusion or run.status) if run else None
        others = (each for each in self.checks_on(sha) if each.author != self.repo.site.bot)
        if check := next((each for each in others if each.name == form.name), None):
            check.update(form, created=form.conclusion is None)
        else:
            check = self.add_check(form, OTHER_CI if log is None else ACTIONS)
        if log is not None and check.log is None:
            run = self.workflow_run_on(sha)
            run.jobs.append(check)
            check.author = ACTIONS
        check.log = check.log if log is None else log
        if run and (run.conclusion or run.status) != before:
            run.emit()
        return check

    def workflow_run_on(self, sha: str) -> FakeWorkflowRun:
        if sha not in self.workflow_runs:
            self.workflow_runs[sha] = FakeWorkflowRun(self.repo, sha, len(self.workflow_runs) + 1)
        return self.workflow_runs[sha]

    def add_status(self, sha: str, form: NewStatus, by: FakeUser) -> FakeStatus:
        self.statuses.append(status := FakeStatus(self.repo, sha, form, by))
        commit = {"sha": sha}
        branches = [{"name": name, "commit": commit} for name, tip in self.repo.heads.items() if tip == sha]
        about = {"sha": sha, "commit": commit, "name": self.repo.full_name, "branches": branches}
        self.repo.emit("status", status.json() | about, by)
        return status

    def checks_on(self, sha: str, *, latest: bool = True) -> list[FakeCheckRun]:
        """A commit's check runs. With `latest`, only the newest of each app and name."""
        runs = [run for run in self.check_runs if run.head_sha == sha]
        return list({(run.author, run.name): run for run in runs}.values()) if latest else runs

    def statuses_on(self, sha: str) -> list[FakeStatus]:
        """A commit's newest status in each context."""
        return list({each.context.lower(): each for each in self.statuses if each.sha == sha}.values())

    def has_passed(self, sha: str, name: str) -> bool:
        """Whether a required check has passed. If a check run and a status share its name, both must."""
        results = [run.conclusion in PASSING for run in self.checks_on(sha) if run.name == name]
        results += [status.state == "success" for status in self.statuses_on(sha) if status.context == name]
        return bool(results) and all(results)
