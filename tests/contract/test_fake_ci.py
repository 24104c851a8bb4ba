"""The fake GitHub's CI, protection, merging and lifecycle, over HTTP and real git."""

import os
import subprocess
from functools import partial

import pytest
import requests
import rest_description
from test_fake_github import app_jwt, call, client, mint_token
from werkzeug import Response

from zerowright.demo.github.server import API_VERSION, FakeGitHub
from zerowright.demo.github.users import MAINTAINER, STRANGER, FakeUser
from zerowright.demo.server import serving

PERMISSIONS = dict.fromkeys(["contents", "issues", "pull_requests", "checks", "statuses", "actions"], "write")
PERMISSIONS["members"] = "read"
EVENTS = ["check_run", "workflow_run", "status", "pull_request", "push", "repository"]
REVIEWER = FakeUser("reviewer", "write")


@pytest.fixture
def github(tmp_path):
    with FakeGitHub(tmp_path / "github", PERMISSIONS, EVENTS) as github:
        yield github
    if rest_description.available():
        assert rest_description.violations(github.exchanges) == []


@pytest.fixture
def repo(github):
    return github.create_repository("shop", {"a.txt": "one\n"})


@pytest.fixture
def pull(github, repo):
    repo.commit({"a.txt": "two\n"}, "topic")
    repo.commit({"b.txt": "new\n"}, "topic")
    pull = repo.open_pull("topic")
    github.deliveries.clear()
    return pull


@pytest.fixture
def token(github):
    return mint_token(github).json()["token"]


@pytest.fixture
def api(github, repo, token):
    return partial(call_repo, github, token)


@pytest.fixture
def mutate(github, token):
    def run(operation, **arguments):
        kind = operation[0].upper() + operation[1:]
        query = f"mutation($input: {kind}Input!) {{ {operation}(input: $input) {{ clientMutationId }} }}"
        body = {"query": query, "variables": {"input": arguments}}
        headers = {"Authorization": f"Bearer {token}"}
        errors = requests.post(f"{github.url}/api/graphql", json=body, headers=headers).json().get("errors")
        return errors[0]["message"] if errors else "done"

    return run


def call_repo(github, token, method, path, body=None):
    return call(github, token, method, f"/repos/example/shop{path}", body)


def webhooks_sent(github):
    return [f"{each.event}.{each.payload.get('action', '')}".rstrip(".") for each in github.deliveries]


def test_other_apps_check_runs_are_listed(github, repo, pull, api):
    repo.set_check(pull.head, "lint", None)
    repo.set_check(pull.head, "lint", "failure", summary="Too long")
    [run] = api("GET", f"/commits/{pull.head}/check-runs").json()["check_runs"]
    assert (run["conclusion"], run["output"]["summary"]) == ("failure", "Too long")
    assert run["app"]["id"] != github.app_id
    assert (repo.check_runs, pull.check()) == ([], None)
    assert webhooks_sent(github) == ["check_run.created", "check_run.completed"]


def test_a_failed_job_has_a_log_behind_a_link_and_can_run_again(github, repo, pull, api):
    repo.set_check(pull.head, "lint", "success", log="fine")
    check = repo.set_check(pull.head, "tests", "failure", log="1 failed ✗")
    [run] = api("GET", f"/actions/runs?head_sha={pull.head}").json()["workflow_runs"]
    assert (run["name"], run["conclusion"], webhooks_sent(github)[-1]) == (
        "CI",
        "failure",
        "workflow_run.completed",
    )
    assert api("GET", f"/actions/runs?head_sha={repo.tip()}").json()["total_count"] == 0

    link = api("GET", f"/actions/jobs/{check.id}/logs").headers["Location"]
    assert requests.get(link).content.decode() == "1 failed ✗"
    assert requests.get(link, headers={"Authorization": "Bearer any"}).status_code == 403
    github.advance_clock(62)
    assert requests.get(link).status_code == 403

    rerun = f"/actions/runs/{run['id']}/rerun-failed-jobs"
    reader = mint_token(github, permissions={"actions": "read"}).json()["token"]
    assert call_repo(github, reader, "POST", rerun).status_code == 403
    assert [api("POST", rerun).status_code for _ in range(2)] == [201, 403]
    [run] = api("GET", f"/actions/runs?head_sha={pull.head}").json()["workflow_runs"]
    assert (run["status"], run["run_attempt"]) == ("in_progress", 2)
    assert [job.status for job in repo.ci.check_runs] == ["completed", "in_progress"]


def test_the_combined_status_follows_the_latest_of_each_context(github, repo, pull, api):
    def combined():
        reply = api("GET", f"/commits/{pull.head}/status").json()
        return reply["state"], reply["total_count"]

    assert combined() == ("pending", 0)
    repo.set_status(pull.head, "build", "error")
    assert combined() == ("failure", 1)
    repo.set_status(pull.head, "build", "success")
    api("POST", f"/statuses/{pull.head}", {"state": "success", "context": "ours"})
    assert combined() == ("success", 2)
    assert [status.context for status in repo.statuses] == ["ours"]
    assert webhooks_sent(github) == ["status"] * 3


def test_protection_is_shown_and_blocks_until_every_rule_is_met(repo, pull, api):
    repo.required_checks, repo.classic_checks, repo.required_approvals = ["tests"], ["build"], 1
    rules = api("GET", "/rules/branches/main").json()
    assert [rule["type"] for rule in rules] == ["required_status_checks", "pull_request"]
    assert api("GET", "/rules/branches/topic").json() == []
    assert api("GET", "/branches/main").json()["protection"]["required_status_checks"]["contexts"] == [
        "build"
    ]
    for step in (
        lambda: repo.set_check(pull.head, "tests", "success"),
        lambda: repo.set_status(pull.head, "build", "success"),
        lambda: pull.review(None, by=STRANGER, event="APPROVE"),
        lambda: pull.review(None, by=REVIEWER, event="APPROVE"),
    ):
        assert api("GET", "/pulls/1").json()["mergeable_state"] == "blocked"
        assert api("PUT", "/pulls/1/merge").status_code == 405
        step()
    assert api("PUT", "/pulls/1/merge").status_code == 200


@pytest.mark.parametrize(("method", "commits"), [("merge", "5"), ("squash", "3"), ("rebase", "4")])
def test_each_merge_method_moves_the_base_branch(github, repo, pull, token, api, method, commits):
    repo.commit({"c.txt": "meanwhile\n"})
    merged = client(github, token).get_repo(repo.id).get_pull(1).merge(merge_method=method, sha=pull.head)
    assert (merged.sha, pull.merged_with) == (repo.tip(), method)
    assert [repo.file(name) for name in ("a.txt", "b.txt", "c.txt")] == ["two\n", "new\n", "meanwhile\n"]
    assert repo.git("rev-list", "--count", "main") == commits
    assert webhooks_sent(github)[-2:] == ["pull_request.closed", "push"]
    assert github.deliveries[-2].payload["pull_request"]["merged"] is True
    assert api("GET", "/pulls/1").json()["merged_at"]
    assert api("PUT", "/pulls/1/merge").status_code == 405


@pytest.mark.parametrize(
    ("obstacle", "state", "bypassed"),
    [
        (lambda pull: pull.set_draft(True), "draft", 405),
        (lambda pull: pull.repo.commit({"a.txt": "other\n"}), "dirty", 405),
        (lambda pull: pull.repo.merge_methods.remove("merge"), "clean", 405),
        (lambda pull: setattr(pull.repo, "merge_queue", True), "clean", 200),
        (lambda pull: pull.repo.required_checks.append("tests"), "blocked", 200),
    ],
)
def test_a_bypass_overrides_branch_protection_but_no_other_obstacle(
    repo, pull, api, obstacle, state, bypassed
):
    obstacle(pull)
    assert api("GET", "/pulls/1").json()["mergeable_state"] == state
    assert api("PUT", "/pulls/1/merge").status_code == 405
    repo.app_may_bypass = True
    assert api("PUT", "/pulls/1/merge").status_code == bypassed


def test_a_push_just_before_the_merge_is_a_conflict(github, repo, pull, api):
    github.before_next("PUT", "/merge$", lambda: repo.commit({"late.txt": ""}, "topic"))
    assert [api("PUT", "/pulls/1/merge", {"sha": pull.head}).status_code for _ in range(2)] == [409, 200]


def test_auto_merge_merges_once_the_required_approval_arrives(repo, pull, api, mutate):
    enable = partial(mutate, "enablePullRequestAutoMerge", pullRequestId=pull.node_id, mergeMethod="SQUASH")
    assert "not allowed" in enable()
    repo.allow_auto_merge = True
    assert "clean status" in enable()
    repo.required_approvals = 1
    assert "modified" in enable(expectedHeadOid=repo.tip())
    assert enable(expectedHeadOid=pull.head) == "done"
    assert api("GET", "/pulls/1").json()["auto_merge"]["merge_method"] == "squash"
    mutate("disablePullRequestAutoMerge", pullRequestId=pull.node_id)
    assert pull.auto_merge is None
    enable()
    pull.review(None, by=REVIEWER, event="APPROVE")
    assert (pull.merged_with, pull.auto_merge) == ("squash", None)


def test_what_is_queued_merges_when_the_queue_drains(repo, pull, api, mutate):
    enqueue = partial(mutate, "enqueuePullRequest", pullRequestId=pull.node_id)
    assert "No merge queue" in enqueue()
    repo.merge_queue = True
    assert [rule["type"] for rule in api("GET", "/rules/branches/main").json()] == ["merge_queue"]
    assert (enqueue(), mutate("dequeuePullRequest", id=pull.node_id), pull.queued) == ("done", "done", False)
    enqueue()
    repo.commit({"late.txt": ""}, "topic")
    assert not pull.queued
    assert (enqueue(), pull.queued, pull.merged) == ("done", True, False)
    repo.drain_queue()
    assert (pull.queued, pull.merged) == (False, True)


def test_labels_and_reviewers_are_kept(repo, pull, api):
    made = [api("POST", "/labels", {"name": name, "color": "00ff00"}).status_code for name in ("bug", "Bug")]
    assert made == [201, 422]
    api("POST", "/issues/1/labels", {"labels": ["BUG", "new"]})
    assert pull.labels == repo.labels == [each["name"] for each in api("GET", "/labels").json()]
    assert pull.labels == ["bug", "new"]
    request = partial(api, "POST", "/pulls/1/requested_reviewers")
    for login in ("maintainer", "stranger", "nobody"):
        assert request({"reviewers": [login]}).status_code == 422
    assert request({"reviewers": ["triager"], "team_reviewers": ["core"]}).status_code == 201
    assert (pull.requested_reviewers, pull.requested_teams) == (["triager"], ["core"])
    assert api("GET", "/pulls/1").json()["requested_teams"][0]["slug"] == "core"


@pytest.mark.parametrize(
    ("leave", "back", "refusals", "webhooks"),
    [
        (FakeGitHub.uninstall, FakeGitHub.install, (401, 404), ["deleted", "created"]),
        (FakeGitHub.suspend, FakeGitHub.unsuspend, (403, 403), ["suspend", "unsuspend"]),
    ],
)
def test_an_uninstalled_or_suspended_app_is_refused_and_gets_no_other_webhook(
    github, repo, api, leave, back, refusals, webhooks
):
    leave(github)
    repo.commit({"unseen.txt": ""})
    assert (api("GET", "").status_code, mint_token(github, repository_ids=[repo.id]).status_code) == refusals
    back(github)
    assert (api("GET", "").status_code, webhooks_sent(github)) == (
        200,
        [f"installation.{each}" for each in webhooks],
    )


def test_a_repository_that_is_removed_from_the_installation_is_hidden_and_sends_no_webhook(github, repo, api):
    github.change_access(repo, "removed")
    repo.commit({"unseen.txt": ""})
    assert (api("GET", "").status_code, mint_token(github, repository_ids=[repo.id]).status_code) == (
        404,
        422,
    )
    github.change_access(repo, "added")
    assert api("GET", "").status_code == 200
    assert webhooks_sent(github) == ["installation_repositories.removed", "installation_repositories.added"]


def test_a_transferred_repository_belongs_to_another_installation(github, repo, api):
    repo.transfer("buyer")
    assert webhooks_sent(github) == ["repository.transferred"]
    installation = github.deliveries[0].payload["installation"]["id"]
    assert (api("GET", "").status_code, mint_token(github, repository_ids=[repo.id]).status_code) == (
        404,
        422,
    )
    minted = call(github, app_jwt(github), "POST", f"/app/installations/{installation}/access_tokens")
    moved = call_repo(github, minted.json()["token"], "GET", "")
    assert (moved.status_code, repo.full_name) == (301, "buyer/shop")


def test_deliveries_are_listed_newest_first_with_their_outcome(github, repo, token):
    missed = [repo.commit({"a.txt": text}) for text in "12"]
    with serving(Response(status=202)) as github.webhook_url:
        repo.commit({"a.txt": "3"})
    first = call(github, app_jwt(github), "GET", "/app/hook/deliveries?per_page=2")
    headers = {"Authorization": f"Bearer {app_jwt(github)}", "X-GitHub-Api-Version": API_VERSION}
    second = requests.get(first.links["next"]["url"], headers=headers)
    assert ([each["status_code"] for each in first.json() + second.json()], second.links) == ([202, 0, 0], {})
    oldest = f"/app/hook/deliveries/{second.json()[0]['id']}"
    assert call(github, app_jwt(github), "GET", oldest).json()["request"]["payload"]["after"] == missed[0]
    assert call(github, token, "GET", oldest).status_code == 401


def test_a_personal_token_acts_as_its_person(github, repo, pull, token, tmp_path):
    mine, theirs = github.personal_token(MAINTAINER), github.personal_token(STRANGER)
    assert call(github, mine, "GET", "/user").json()["login"] == "maintainer"
    assert call(github, token, "GET", "/user").status_code == 403
    assert call(github, mine, "GET", "/app").status_code == 401
    assert (
        call_repo(github, mine, "POST", "/check-runs", {"name": "x", "head_sha": pull.head}).status_code
        == 403
    )
    assert call_repo(github, theirs, "PUT", "/pulls/1/merge").status_code == 403
    call_repo(github, mine, "POST", "/issues/1/comments", {"body": "Hello"})
    assert pull.comments[0].author == MAINTAINER

    git = partial(subprocess.run, cwd=tmp_path, env={"PATH": os.environ["PATH"]}, check=True)
    git(["git", "clone", "-q", repo.clone_url.replace("://", f"://maintainer:{mine}@"), "clone"])
    git(["git", "-C", "clone", "push", "-q", "origin", "HEAD:refs/heads/mine"])
    push = github.deliveries[-1].payload
    assert (push["ref"], push["sender"]["login"]) == ("refs/heads/mine", "maintainer")
