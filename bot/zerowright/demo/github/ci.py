"""What others say about a commit: their check runs, Actions workflow runs and commit statuses."""

from typing import TYPE_CHECKING
from zlib import crc32

from zerowright.demo.github.checks import FakeCheckRun
from zerowright.demo.github.forms import CheckEdit, NewCheck, NewStatus, Refusal
from zerowright.demo.github.users import FakeUser, Json, bot_user, links

if TYPE_CHECKING:
    from zerowright.demo.github.repository import FakeRepository

ACTIONS = bot_user("github-actions")
OTHER_CI = bot_user("other-ci")
PASSING = ("success", "neutral", "skipped")


class FakeCiCheck(FakeCheckRun):
    """Another app's check run. With a log, it is also a job of GitHub Actions."""

    def __init__(self, repo: "FakeRepository", form: NewCheck, log: str | None) -> None:
        self.log = log
        super().__init__(repo, form)

    @property
    def author(self) -> FakeUser:
        return OTHER_CI if self.log is None else ACTIONS

    def app_json(self) -> Json:
        slug, number = self.author.login.removesuffix("[bot]"), self.author.id
        return super().app_json() | {
            "id": number,
            "node_id": f"A_{number}",
            "slug": slug,
            "name": slug,
            "html_url": f"{self.world.url}/apps/{slug}",
        }


class FakeWorkflowRun:
    """The one run of the workflow "CI" on a commit. Its state follows from its jobs."""

    def __init__(self, repo: "FakeRepository", head_sha: str) -> None:
        self.repo = repo
        self.id = next(repo.world.ids)
        self.number = len(repo.workflow_runs) + 1
        self.head_sha = head_sha
        self.head_branch = next((name for name, sha in repo.heads.items() if sha == head_sha), None)
        self.attempt = 1
        self.created_at = repo.world.timestamp()

    @property
    def url(self) -> str:
        return f"{self.repo.url}/actions/runs/{self.id}"

    @property
    def jobs(self) -> list[FakeCiCheck]:
        return [run for run in self.repo.reports if run.head_sha == self.head_sha and run.log is not None]

    @property
    def conclusion(self) -> str | None:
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
            raise Refusal(403, "This workflow is already running")
        if self.conclusion == "success":
            raise Refusal(403, "This workflow run cannot be retried")
        self.attempt += 1
        for job in self.jobs:
            if job.conclusion not in PASSING:
                job.update(CheckEdit(status="in_progress"), created=True)
        self.announce()

    def announce(self) -> None:
        self.repo.emit("workflow_run", {"action": self.status, "workflow_run": self.json()}, ACTIONS)

    def json(self) -> Json:
        repo, pulls = self.repo, self.jobs[0].json()["pull_requests"]
        return {
            **links(self.url, "artifacts cancel check_suite jobs logs rerun workflow"),
            **dict.fromkeys(("name", "display_title"), "CI"),
            **dict.fromkeys(("created_at", "updated_at"), self.created_at),
            **dict.fromkeys(("repository", "head_repository"), repo.json()),
            "id": self.id,
            "node_id": f"WorkflowRun_{self.id}",
            "url": self.url,
            "html_url": f"{repo.html_url}/actions/runs/{self.id}",
            "path": ".github/workflows/ci.yml",
            "workflow_id": crc32(b"CI"),
            "check_suite_id": self.jobs[0].suite_id,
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

    def job_json(self, job: FakeCiCheck) -> Json:
        check = job.json()
        shared = "id node_id name head_sha status conclusion started_at completed_at html_url"
        return {
            **{key: check[key] for key in shared.split()},
            **dict.fromkeys(("runner_id", "runner_name", "runner_group_id", "runner_group_name")),
            "url": f"{self.repo.url}/actions/jobs/{job.id}",
            "check_run_url": check["url"],
            "run_id": self.id,
            "run_url": self.url,
            "run_attempt": self.attempt,
            "workflow_name": "CI",
            "head_branch": self.head_branch,
            "created_at": job.started_at,
            "labels": [],
            "steps": [],
        }


class FakeStatus:
    def __init__(self, repo: "FakeRepository", sha: str, form: NewStatus, by: FakeUser) -> None:
        self.repo = repo
        self.id = next(repo.world.ids)
        self.sha = sha
        self.context = form.context
        self.state = form.state
        self.description = form.description
        self.target_url = form.target_url
        self.author = by
        self.created_at = repo.world.timestamp()

    def __repr__(self) -> str:
        return f"<status {self.context}: {self.state}, {self.description!r}>"

    def publish(self, among: list["FakeStatus"]) -> None:
        among.append(self)
        branches = [
            {"name": name, "commit": {"sha": sha}} for name, sha in self.repo.heads.items() if sha == self.sha
        ]
        about = {"sha": self.sha, "commit": {"sha": self.sha}, "name": self.repo.full_name}
        self.repo.emit("status", self.json() | about | {"branches": branches}, self.author)
        self.repo.merge_what_is_ready()

    def json(self) -> Json:
        return {
            **{key: getattr(self, key) for key in ("id", "context", "state", "description", "target_url")},
            **dict.fromkeys(("created_at", "updated_at"), self.created_at),
            "node_id": f"Status_{self.id}",
            "url": f"{self.repo.url}/statuses/{self.sha}",
            "avatar_url": None,
            "creator": self.author.json(self.repo.world.url),
        }


def report(repo: "FakeRepository", form: NewCheck, log: str | None) -> FakeCiCheck:
    sha = form.head_sha
    run = repo.workflow_runs.get(sha)
    before = (run.conclusion or run.status) if run else None
    check = next((each for each in repo.reports if (each.head_sha, each.name) == (sha, form.name)), None)
    if check is None:
        check = FakeCiCheck(repo, form, log)
        repo.reports.append(check)
    else:
        check.log = check.log if log is None else log
        check.update(form, created=form.conclusion is None)
    if check.log is not None:
        run = repo.workflow_runs[sha] = run or FakeWorkflowRun(repo, sha)
        if (run.conclusion or run.status) != before:
            run.announce()
    repo.merge_what_is_ready()
    return check


def checks_on(repo: "FakeRepository", sha: str, *, latest: bool = True) -> list[FakeCheckRun]:
    """Every app's check runs, oldest first."""
    runs = sorted(
        (run for run in (*repo.check_runs, *repo.reports) if run.head_sha == sha), key=lambda run: run.id
    )
    return list({(run.author, run.name): run for run in runs}.values()) if latest else runs


def statuses_on(repo: "FakeRepository", sha: str) -> list[FakeStatus]:
    """The latest of each context."""
    statuses = sorted((*repo.statuses, *repo.other_statuses), key=lambda status: status.id)
    return list({status.context.lower(): status for status in statuses if status.sha == sha}.values())


def has_passed(repo: "FakeRepository", sha: str, name: str) -> bool:
    """Where a check run and a status share a required name, both must pass."""
    results = [run.conclusion in PASSING for run in checks_on(repo, sha) if run.name == name]
    results += [status.state == "success" for status in statuses_on(repo, sha) if status.context == name]
    return bool(results) and all(results)
