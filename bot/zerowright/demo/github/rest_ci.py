"""The REST routes for check runs, commit statuses and Actions."""

from flask import Blueprint, Response, g, request
from flask.typing import ResponseReturnValue as Reply

from zerowright.demo.github import forms
from zerowright.demo.github.forms import ErrorReply, not_found
from zerowright.demo.github.repository import FakeRepository
from zerowright.demo.github.routing import actor, first_or_404, paged, parse, route
from zerowright.demo.github.state import GitHubState

downloads = Blueprint("downloads", __name__)


@route("POST", "/check-runs", "checks")
def create_check(repo: FakeRepository) -> Reply:
    run = repo.ci.add_check(parse(forms.NewCheck), actor())
    repo.run_auto_merges()
    return run.json(), 201


@route("GET", "/commits/<path:ref>/check-runs", "checks")
def list_checks(repo: FakeRepository, ref: str) -> Reply:
    runs = repo.ci.checks_on(repo.sha_of(ref), latest=request.args.get("filter", "latest") == "latest")
    shown = [run.json() for run in reversed(runs) if request.args.get("check_name") in (None, run.name)]
    return paged(shown, "check_runs")


@route("GET", "/commits/<path:ref>/status", "statuses")
def get_combined_status(repo: FakeRepository, ref: str) -> Reply:
    sha = repo.storage.resolve(ref)
    if sha is None:
        raise not_found()
    statuses = repo.ci.statuses_on(sha)
    states = {status.state for status in statuses}
    unless_failed = "success" if states == {"success"} else "pending"
    state = "failure" if states & {"error", "failure"} else unless_failed
    url = f"{repo.url}/commits/{sha}"
    about = {"sha": sha, "repository": repo.json(), "commit_url": url, "url": f"{url}/status"}
    return paged([status.json() for status in statuses], "statuses", state=state, **about)


@route("POST", "/statuses/<sha>", "statuses")
def create_status(repo: FakeRepository, sha: str) -> Reply:
    status = repo.ci.add_status(repo.sha_of(sha), parse(forms.NewStatus), actor())
    repo.run_auto_merges()
    return status.json(), 201


@route("GET", "/actions/runs", "actions")
def list_runs(repo: FakeRepository) -> Reply:
    runs = [run for sha, run in repo.ci.workflow_runs.items() if request.args.get("head_sha") in (None, sha)]
    return paged([run.json() for run in reversed(runs)], "workflow_runs")


@route("GET", "/actions/runs/<int:key>/jobs", "actions")
def list_jobs(repo: FakeRepository, key: int) -> Reply:
    run = first_or_404(run for run in repo.ci.workflow_runs.values() if run.id == key)
    copied = "id node_id name head_sha status conclusion started_at completed_at url html_url"
    common: dict[str, object] = {
        **dict.fromkeys(("runner_id", "runner_name", "runner_group_id", "runner_group_name")),
        "run_id": run.id,
        "run_url": run.url,
        "workflow_name": "CI",
        "head_branch": run.head_branch,
        "created_at": run.created_at,
        "labels": [],
    }
    checks = (job.json() for job in run.jobs)
    jobs = [{key: each[key] for key in copied.split()} | {"check_run_url": each["url"]} for each in checks]
    return paged([job | common for job in jobs], "jobs")


@route("POST", "/actions/runs/<int:key>/rerun-failed-jobs", "actions")
def rerun_failed_jobs(repo: FakeRepository, key: int) -> Reply:
    first_or_404(run for run in repo.ci.workflow_runs.values() if run.id == key).rerun_failed_jobs()
    return {}, 201


@route("GET", "/actions/jobs/<int:key>/logs", "actions")
def redirect_to_log(repo: FakeRepository, key: int) -> Reply:
    jobs = (run for run in repo.ci.check_runs if run.log is not None)
    job = first_or_404(job for job in jobs if job.id == key and job.conclusion)
    expiry = int(repo.site.now().timestamp()) + 60
    return "", 302, {"Location": f"{repo.site.url}/_logs/{job.id}?expiry={expiry}"}


@downloads.get("/_logs/<int:key>")
def download_log(key: int) -> Reply:
    github: GitHubState = g.github
    if "Authorization" in request.headers:
        raise ErrorReply(403, "This link takes no Authorization header")
    if request.args.get("expiry", 0, int) < github.now().timestamp():
        raise ErrorReply(403, "This link has expired")
    log = first_or_404(job.log for repo in github.repositories for job in repo.ci.check_runs if job.id == key)
    return Response(log, content_type="text/plain")
