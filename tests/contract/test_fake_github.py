"""The fakes, driven by real PyGithub and real git."""

import hmac
import os
import subprocess
import time
from dataclasses import replace
from functools import cache, partial

import jwt
import pytest
import requests
import rest_description
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from github import Auth, Github, GithubException
from werkzeug import Request, Response

from zerowright.demo.github.server import API_VERSION, FakeGitHub
from zerowright.demo.github.users import GHOST, STRANGER, TRIAGER
from zerowright.demo.server import serving
from zerowright.demo.slack import FakeSlack

PERMISSIONS = dict.fromkeys(["contents", "issues", "pull_requests", "checks"], "write")
EVENTS = [
    "issues",
    "issue_comment",
    "pull_request",
    "pull_request_review",
    "pull_request_review_comment",
    "check_run",
]
LINES = "".join(f"{number}\n" for number in range(1, 41))
THREADS = """query($id: ID!, $cursor: String) { node(id: $id) { ... on PullRequest {
  reviewThreads(first: 1, after: $cursor) { pageInfo { hasNextPage endCursor }
    nodes { id isResolved comments(first: 5) { nodes { body author { __typename login } } } } } } } }"""


@pytest.fixture
def github(tmp_path):
    with FakeGitHub(tmp_path / "github", PERMISSIONS, EVENTS) as github:
        yield github
    if rest_description.available():
        assert rest_description.violations(github.exchanges) == []


@pytest.fixture
def repo(github):
    return github.create_repository("shop", {"a b.txt": LINES}, default_branch="trunk")


@pytest.fixture
def pull(repo):
    """Its diff has two hunks: lines 1 to 4, and 38 to 41."""
    repo.commit({"a b.txt": "one" + LINES[1:] + "41\n"}, branch="topic/é")
    return repo.open_pull("topic/é")


@pytest.fixture
def remote(github, repo):
    return client(github, mint_token(github).json()["token"]).get_repo(repo.id)


@pytest.fixture
def git(tmp_path):
    def run(*args):
        env = {"PATH": os.environ["PATH"], "GIT_TERMINAL_PROMPT": "0", "GIT_CONFIG_NOSYSTEM": "1"}
        command = ["git", "-c", "user.name=bot", "-c", "user.email=bot@example.com", *args]
        return subprocess.run(command, cwd=tmp_path / "clone", env=env, capture_output=True, text=True)

    (tmp_path / "clone").mkdir()
    return run


def call(github, token, method, path, body=None):
    headers = {"Authorization": f"Bearer {token}", "X-GitHub-Api-Version": API_VERSION}
    return requests.request(method, github.api_url + path, json=body, headers=headers, allow_redirects=False)


def app_jwt(github, **claims):
    now = int(time.time())
    return jwt.encode(
        {"iat": now - 60, "exp": now + 540, "iss": str(github.app_id)} | claims,
        signing_key(github.private_key),
        "RS256",
    )


@cache
def signing_key(pem):
    return load_pem_private_key(pem.encode(), None)


def mint_token(github, **narrowing):
    return call(
        github,
        app_jwt(github),
        "POST",
        f"/app/installations/{github.installation_id}/access_tokens",
        narrowing,
    )


def client(github, token):
    pace = {"seconds_between_requests": None, "seconds_between_writes": None}
    return Github(
        auth=Auth.Token(token), base_url=github.api_url, retry=None, api_version=API_VERSION, **pace
    )


def clone_url(github, repo, **narrowing):
    return repo.clone_url.replace(
        "://", f"://x-access-token:{mint_token(github, **narrowing).json()['token']}@"
    )


def error_status(action, *args, **kwargs):
    with pytest.raises(GithubException) as caught:
        action(*args, **kwargs)
    return caught.value.status


def actions(github):
    return [f"{delivery.event}.{delivery.payload['action']}" for delivery in github.deliveries]


def test_only_a_current_jwt_of_this_app_is_accepted(github):
    assert call(github, app_jwt(github), "GET", "/app").json()["slug"] == github.slug
    now = int(time.time())
    for claims in ({"iss": "1"}, {"exp": now - 5}, {"exp": now + 700}, {"iat": now + 100}):
        assert call(github, app_jwt(github, **claims), "GET", "/app").status_code == 401
    assert requests.get(f"{github.api_url}/app").status_code == 400


def test_a_token_works_only_within_its_repositories_permissions_and_lifetime(github, repo):
    other = github.create_repository("other", {"a": ""})
    repo.open_issue("Total is wrong")
    api = client(
        github, mint_token(github, repository_ids=[repo.id], permissions={"issues": "read"}).json()["token"]
    )
    assert api.get_user(github.bot.login).id == github.bot.id
    assert error_status(lambda: api.get_repo(other.id).name) == 404
    assert error_status(api.get_repo(repo.id).get_issue(1).create_comment, "Hello") == 403
    assert mint_token(github, permissions={"workflows": "write"}).status_code == 422
    github.expire_tokens()
    assert error_status(lambda: api.get_repo(repo.id).name) == 401


def test_roles_are_reported_as_permissions(remote):
    logins = ["maintainer", TRIAGER.login, STRANGER.login]
    assert [remote.get_collaborator_permission(login) for login in logins] == ["write", "read", "read"]
    assert error_status(remote.get_collaborator_permission, "nobody") == 404


def test_webhooks_are_signed_and_their_receiver_may_call_back(github, repo, remote):
    received = []

    @Request.application
    def receiver(request):
        digest = hmac.new(github.webhook_secret.encode(), request.get_data(), "sha256").hexdigest()
        received.append(
            (request.headers["X-Hub-Signature-256"] == f"sha256={digest}", remote.get_issue(1).title)
        )
        return Response(status=202)

    with serving(receiver) as github.webhook_url:
        repo.commit({"b": "pushes are not subscribed to"})
        repo.open_issue("Café", labels=["zero"])
        assert received == [(True, "Café")] * 2
        call(
            github,
            github.tokens[0].value,
            "POST",
            f"/repositories/{repo.id}/issues/1/comments",
            {"body": "Hi"},
        )
        github.wait_for_deliveries()
        assert github.redeliver(github.deliveries[0]).guid == github.deliveries[0].guid
    assert actions(github) == ["issues.opened", "issues.labeled", "issue_comment.created", "issues.opened"]
    assert {delivery.status for delivery in github.deliveries} == {202}


def test_comments_are_paged_edited_and_limited(github, repo, remote):
    issue = repo.open_issue("Total is wrong", by=GHOST).label("zero")
    for number in range(31):
        issue.comment(str(number))
    theirs = remote.get_issue(1)
    theirs.create_reaction("eyes")
    comment = theirs.create_comment("Working")
    comment.edit("Done")
    comment.create_reaction("rocket")
    assert theirs.user is None
    assert len(list(theirs.get_comments())) == 32
    assert (issue.reactions, issue.bot_comments[0].history) == (["eyes"], ["Working", "Done"])
    assert len(github.writes) == 4
    assert error_status(theirs.create_comment, "x" * 65_537) == 422
    assert (
        error_status(
            remote.requester.requestJsonAndCheck, "PATCH", comment.url, input={"body": "a", "bdy": "b"}
        )
        == 422
    )


def test_a_push_moves_the_pull_request_unless_github_would_refuse_it(github, repo, pull, git, tmp_path):
    address = clone_url(github, repo)
    assert git("clone", "--branch", pull.branch, address, ".").returncode == 0
    git("commit", "--allow-empty", "-m", "Fix the total")
    assert "403" in git("push", clone_url(github, repo, permissions={"contents": "read"}), "HEAD").stderr
    elsewhere = clone_url(github, repo, repository_ids=[github.create_repository("other", {"a": ""}).id])
    assert "not found" in git("push", elsewhere, "HEAD").stderr
    assert "hidden ref" in git("push", address, "HEAD:refs/pull/1/head").stderr
    assert git("push", address, "HEAD").returncode == 0
    assert pull.head == git("rev-parse", "HEAD").stdout.strip() == repo.git("rev-parse", "refs/pull/1/head")
    assert actions(github)[-1] == "pull_request.synchronize"
    assert "Fix the total" in github.received_text()

    (tmp_path / "clone/.github/workflows").mkdir(parents=True)
    (tmp_path / "clone/.github/workflows/ci.yml").write_text("on: push")
    git("add", ".")
    git("commit", "-m", "Add a workflow")
    assert "`workflows` permission" in git("push", address, "HEAD").stderr
    github.permissions["workflows"] = "write"
    assert git("push", clone_url(github, repo), "HEAD").returncode == 0
    github.expire_tokens()
    assert "Authentication failed" in git("fetch", address).stderr


def test_a_forks_head_is_fetched_from_the_base_repository(github, repo, remote, git):
    fork = github.fork(repo, STRANGER)
    fork.commit({"new": "1"}, branch="patch")
    pull = repo.open_pull("patch", by=STRANGER, source=fork)
    sha = fork.commit({"new": "2", "a b.txt": None}, branch="patch", by=STRANGER)
    assert git("ls-remote", clone_url(github, repo), "refs/pull/1/head").stdout.split()[0] == sha
    assert (pull.file("new"), repo.branches) == ("2", ["trunk"])
    assert remote.get_pull(1).head.repo.full_name == "stranger/shop"
    assert remote.create_check_run("zero", sha).pull_requests == []


def test_a_branch_with_commits_gets_one_pull_request_which_its_author_cannot_approve(repo, remote):
    repo.git("branch", "empty")
    repo.commit({"b": ""}, branch="fix")
    assert error_status(remote.create_pull, "trunk", "empty", title="Nothing") == 422
    repo.supports_drafts = False
    assert error_status(remote.create_pull, "trunk", "fix", title="Fix", draft=True) == 422
    repo.supports_drafts = True
    made = remote.create_pull("trunk", "fix", title="Fix", draft=True)
    assert error_status(remote.create_pull, "trunk", "fix", title="Again") == 422
    assert error_status(made.create_review, body="Good", event="APPROVE") == 422
    made.edit(body="Closes #1")
    made.mark_ready_for_review()
    assert (repo.only_pull().draft, repo.only_pull().body) == (False, "Closes #1")
    made.convert_to_draft()
    assert repo.only_pull().draft
    assert [len(list(remote.get_pulls(head=f"example:{name}"))) for name in ("fix", "empty")] == [1, 0]
    assert remote.get_issue(1).pull_request.html_url == made.html_url


def test_one_comment_outside_the_diff_refuses_the_whole_review(pull, remote):
    good = {"path": "a b.txt", "body": "Here", "line": 41}
    create = remote.get_pull(1).create_review
    for bad in ({"line": 20}, {"line": 42}, {"path": "other"}):
        assert error_status(create, body="Findings", event="COMMENT", comments=[good, good | bad]) == 422
    assert pull.reviews == []
    create(body="Findings", event="COMMENT", comments=[good])
    assert [each.body for each in remote.get_pull(1).get_review_comments()] == ["Here"]


def test_review_threads_take_replies_and_are_resolved(github, pull, remote):
    first = pull.comment_on("a b.txt", 1, "Why?")
    pull.review("More", [("a b.txt", 41, "And this?")])
    assert actions(github)[1:3] == ["pull_request_review.submitted", "pull_request_review_comment.created"]
    assert github.deliveries[1].payload["review"]["body"] is None
    theirs = remote.get_pull(1)
    reply = theirs.create_review_comment_reply(first.id, "Because")
    assert error_status(theirs.create_review_comment_reply, reply.id, "Deeper") == 422
    theirs.get_review_comments()[0].create_reaction("eyes")
    assert first.reactions == ["eyes"]
    assert (len(list(theirs.get_reviews())), len(list(theirs.get_review_comments()))) == (3, 3)

    def page(cursor):
        return remote.requester.graphql_query(THREADS, {"id": theirs.node_id, "cursor": cursor})[1]["data"][
            "node"
        ]["reviewThreads"]

    [thread] = page(None)["nodes"]
    assert thread["comments"]["nodes"][1]["author"] == {"__typename": "Bot", "login": github.slug}
    assert not page(page(None)["pageInfo"]["endCursor"])["pageInfo"]["hasNextPage"]
    mutation = "mutation($id: ID!) { resolveReviewThread(input: {threadId: $id}) { thread { id } } }"
    remote.requester.graphql_query(mutation, {"id": thread["id"]})
    assert first.resolved


def test_check_runs_keep_to_their_limits_and_offer_buttons(github, pull, remote):
    note = {"path": "a b.txt", "start_line": 1, "end_line": 1, "annotation_level": "notice", "message": "Hm"}
    output = {"title": "Verified", "summary": "All passed", "annotations": [note]}
    button = {"label": "Fix", "identifier": "fix", "description": "Fix it"}
    create = partial(remote.create_check_run, "zero", pull.head, external_id="r1")
    for bad in (
        {"status": "completed"},
        {"actions": [button] * 4},
        {"output": output | {"annotations": [note] * 51}},
    ):
        assert error_status(create, **bad) == 422
    create(conclusion="success", output=output, actions=[button])
    [listed] = remote.requester.requestJsonAndCheck("GET", f"{remote.url}/commits/{pull.head}/check-runs")[1][
        "check_runs"
    ]
    assert (listed["external_id"], listed["status"], listed["output"]["annotations_count"]) == (
        "r1",
        "completed",
        1,
    )
    pull.check().press("fix")
    assert github.deliveries[-1].payload["requested_action"] == {"identifier": "fix"}


def test_an_old_name_redirects_and_an_injected_fault_can_come_after_the_write(github, repo):
    issue, token = repo.open_issue("Total is wrong"), mint_token(github).json()["token"]
    repo.rename("store")
    assert call(github, token, "GET", "/repos/example/shop/issues/1").status_code == 301
    assert (
        call(github, token, "POST", "/repos/example/shop/issues/1/comments", {"body": "a"}).status_code == 307
    )
    github.fail_next("POST", "/comments$", 503)
    github.fail_next("POST", "/comments$", 502, after_effect=True)
    path = f"/repositories/{repo.id}/issues/1/comments"
    assert [call(github, token, "POST", path, {"body": body}).status_code for body in "bcd"] == [
        503,
        502,
        201,
    ]
    assert [comment.body for comment in issue.comments] == ["c", "d"]


@pytest.mark.skipif(not rest_description.available(), reason=rest_description.MISSING)
def test_mismatches_with_the_rest_description_are_found(github, repo, remote):
    repo.open_issue("Total is wrong")
    remote.get_issue(1).create_comment("Hello")
    good = github.exchanges[-1]
    for change in (
        {"request": {}},
        {"reply": good.reply | {"id": "1"}},
        {"status": 200},
        {"path": "/nowhere"},
    ):
        assert len(rest_description.violations([replace(good, **change)])) == 1


def test_slack_keeps_only_the_messages_that_it_accepts():
    block = {"type": "section", "text": {"type": "plain_text", "text": "x" * 3000}}
    long_block = {"type": "section", "text": {"type": "plain_text", "text": "x" * 3001}}
    good = {"text": "Verified", "blocks": [block]}
    with FakeSlack() as slack:
        slack.fail_next(429, "rate_limited")
        sent = [good, {}, good | {"blocks": [long_block]}, good | {"blocks": [block] * 51}, good]
        replies = [requests.post(slack.url, json=message).text for message in sent]
    assert replies == ["rate_limited", "no_text", "invalid_blocks", "invalid_blocks", "ok"]
    assert slack.messages == [good]
