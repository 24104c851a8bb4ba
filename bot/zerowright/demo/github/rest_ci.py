"""The REST routes for check runs, commit statuses and Actions."""

from flask import Blueprint, Response, g, request
from flask.typing import ResponseReturnValue as Reply

from zerowright.demo.github import ci, forms
from zerowright.demo.github.checks import FakeCheckRun
from zerowright.demo.github.forms import Refusal, not_found
from zerowright.demo.github.repository import FakeRepository
from zerowright.demo.github.routing import actor, one, paged, parse, route
from zerowright.demo.github.world import World

downloads = Blueprint("downloads", __name__)


def _check(repo: FakeRepository, key: int) -> FakeCheckRun:
    return one(run for run in (*repo.check_runs, *repo.reports) if run.id == key)


def _run(repo: FakeRepository, key: int) -> ci.FakeWorkflowRun:
    return one(run for run in repo.workflow_runs.values() if run.id == key)


@route("POST", "/check-runs", "checks")
def create_check(repo: FakeRepository) -> Reply:
    run = FakeCheckRun(repo, parse(forms.NewCheck))
    repo.check_runs.append(run)
    repo.merge_what_is_ready()
    return run.json(), 201


@route("GET", "/check-runs/<int:key>", "checks")
def get_check(repo: FakeRepository, key: int) -> Reply:
    return _check(repo, key).json()


@route("PATCH", "/check-runs/<int:key>", "checks")
def edit_check(repo: FakeRepository, key: int) -> Reply:
    run = _check(repo, key)
    if run.author != actor():
        raise Refusal(403, "Invalid app_id: a check run can only be modified by the App that created it.")
    run.update(parse(forms.CheckEdit))
    repo.merge_what_is_ready()
    return run.json()


@route("GET", "/commits/<path:ref>/check-runs", "checks")
def list_checks(repo: FakeRepository, ref: str) -> Reply:
    asked = request.args.get
    runs = ci.checks_on(repo, repo.sha_of(ref), latest=asked("filter", "latest") == "latest")
    shown = [
        run.json()
        for run in reversed(runs)
        if asked("check_name") in (None, run.name)
        and asked("status") in (None, run.status)
        and asked("app_id") in (None, str(run.app_json()["id"]))
    ]
    return paged(shown, "check_runs")


@route("GET", "/commits/<path:ref>/status", "statuses")
def get_combined_status(repo: FakeRepository, ref: str) -> Reply:
    sha = repo.storage.resolve(ref)
    if sha is None:
        raise not_found()
    statuses = ci.statuses_on(repo, sha)
    states = {status.state for status in statuses}
    unless_failed = "success" if states == {"success"} else "pending"
    return paged(
        [status.json() for status in statuses],
        "statuses",
        state="failure" if states & {"error", "failure"} else unless_failed,
        sha=sha,
        repository=repo.json(),
        commit_url=f"{repo.url}/commits/{sha}",
        url=f"{repo.url}/commits/{sha}/status",
    )


@route("POST", "/statuses/<sha>", "statuses")
def create_status(repo: FakeRepository, sha: str) -> Reply:
    status = ci.FakeStatus(repo, repo.sha_of(sha), parse(forms.NewStatus), actor())
    status.publish(repo.statuses)
    return status.json(), 201


@route("GET", "/actions/runs", "actions")
def list_runs(repo: FakeRepository) -> Reply:
    runs = [run for sha, run in repo.workflow_runs.items() if request.args.get("head_sha") in (None, sha)]
    return paged([run.json() for run in reversed(runs)], "workflow_runs")


@route("GET", "/actions/runs/<int:key>/jobs", "actions")
def list_jobs(repo: FakeRepository, key: int) -> Reply:
    run = _run(repo, key)
    return paged([run.job_json(job) for job in run.jobs], "jobs")


@route("POST", "/actions/runs/<int:key>/rerun-failed-jobs", "actions")
def rerun_failed_jobs(repo: FakeRepository, key: int) -> Reply:
    _run(repo, key).rerun_failed_jobs()
    return {}, 201


@route("GET", "/actions/jobs/<int:key>/logs", "actions")
def link_to_log(repo: FakeRepository, key: int) -> Reply:
    job = one(job for job in repo.reports if job.id == key and job.log is not None and job.conclusion)
    expiry = int(repo.world.now().timestamp()) + 60
    return "", 302, {"Location": f"{repo.world.url}/_logs/{job.id}?expiry={expiry}"}


@downloads.get("/_logs/<int:key>")
def download_log(key: int) -> Reply:
    world: World = g.world
    if "Authorization" in request.headers:
        raise Refusal(403, "This link takes no Authorization header")
    if request.args.get("expiry", 0, int) < world.now().timestamp():
        raise Refusal(403, "This link has expired")
    log = one(job.log for repo in world.repositories for job in repo.reports if job.id == key)
    return Response(log, content_type="text/plain")
