"""The REST routes. Each names the permission that it needs."""

import base64
import time
from datetime import UTC, datetime

from flask import g, jsonify, request
from flask.typing import ResponseReturnValue as Reply

from zerowright.testing.github import auth, forms
from zerowright.testing.github.checks import CheckRun
from zerowright.testing.github.forms import Refusal, invalid, not_found
from zerowright.testing.github.issues import Comment, Issue, Post
from zerowright.testing.github.pulls import Pull
from zerowright.testing.github.repository import Repository
from zerowright.testing.github.reviews import ReviewComment
from zerowright.testing.github.routing import api as api
from zerowright.testing.github.routing import credential, one, paged, parse, route
from zerowright.testing.github.users import User
from zerowright.testing.github.world import World, stamp

THREADS = ("issues", "pull_requests")


def _user(world: World, login: str) -> User:
    return one(user for user in world.users.values() if user.login.lower() == login.lower())


def _issue(repo: Repository, number: int) -> Issue:
    return one(thread for thread in repo.threads if thread.number == number)


def _pull(repo: Repository, number: int) -> Pull:
    return one(pull for pull in repo.pulls if pull.number == number)


def _comment(repo: Repository, key: int) -> Comment:
    return one(comment for thread in repo.threads for comment in thread.comments if comment.id == key)


def _review_comment(repo: Repository, key: int) -> ReviewComment:
    return one(comment for pull in repo.pulls for comment in pull.review_comments if comment.id == key)


def _check(repo: Repository, key: int) -> CheckRun:
    return one(run for run in repo.check_runs if run.id == key)


def _react(post: Post) -> Reply:
    content = parse(forms.Reaction).content
    status = 200 if content in post.reactions else 201
    return post.react(content), status


@api.get("/app")
def get_app() -> Reply:
    auth.verify_jwt(credential())
    return jsonify(g.world.app_json())


@api.post("/app/installations/<int:installation>/access_tokens")
def mint_token(installation: int) -> Reply:
    world: World = g.world
    auth.verify_jwt(credential())
    if installation != world.installation_id:
        raise not_found()
    form = parse(forms.NewToken)
    installed = {repo.name: repo.id for repo in world.repositories if not repo.parent}
    ids = form.repository_ids + [installed.get(name, 0) for name in form.repositories]
    if not set(ids) <= set(installed.values()):
        raise Refusal(422, "There is at least one repository that is not accessible to the installation.")
    if not all(auth.grants(world.permissions, name, level) for name, level in form.permissions.items()):
        raise Refusal(422, "The permissions requested are not granted to this installation.")
    permissions = dict(form.permissions or world.permissions)
    token = auth.Token(auth.new_secret(), time.time() + world.token_lifetime, permissions, ids)
    world.tokens.append(token)
    expires_at = stamp(datetime.fromtimestamp(token.expires_at, UTC))
    return {"token": token.value, "expires_at": expires_at, "permissions": permissions}, 201


@api.get("/users/<login>")
def get_user(login: str) -> Reply:
    world: World = g.world
    world.token(credential())
    return {
        **_user(world, login).json(world.url),
        **dict.fromkeys(("bio", "blog", "company", "email", "hireable", "location", "name")),
        **dict.fromkeys(("followers", "following", "public_gists", "public_repos"), 0),
        **dict.fromkeys(("created_at", "updated_at"), world.timestamp()),
    }


@route("GET", "", "metadata")
def get_repository(repo: Repository) -> Reply:
    return repo.json()


@route("GET", "/collaborators/<login>/permission", "metadata")
def get_permission(repo: Repository, login: str) -> Reply:
    user = _user(repo.world, login)
    role = {"role_name": user.role}
    return {"permission": user.permission, "user": user.json(repo.world.url) | role, **role}


@route("GET", "/contents/<path:path>", "contents")
def get_content(repo: Repository, path: str) -> Reply:
    listed = repo.storage.text("ls-tree", repo.tip(), "--", path).split()
    if not listed:
        raise not_found()
    content = repo.file(path).encode()
    urls = dict.fromkeys(("url", "git_url", "html_url", "download_url"), f"{repo.url}/contents/{path}")
    return urls | {
        "type": "file",
        "name": path.rpartition("/")[2],
        "path": path,
        "sha": listed[2],
        "size": len(content),
        "encoding": "base64",
        "content": base64.encodebytes(content).decode(),
        "_links": dict.fromkeys(("self", "git", "html"), urls["url"]),
    }


@route("GET", "/issues/<int:number>", *THREADS)
def get_issue(repo: Repository, number: int) -> Reply:
    return _issue(repo, number).issue_json()


@route("GET", "/issues/<int:number>/comments", *THREADS)
def list_comments(repo: Repository, number: int) -> Reply:
    since = request.args.get("since", "")
    return paged([each.json() for each in _issue(repo, number).comments if each.updated_at >= since])


@route("POST", "/issues/<int:number>/comments", *THREADS)
def create_comment(repo: Repository, number: int) -> Reply:
    return _issue(repo, number).comment(parse(forms.Text).body, repo.world.bot).json(), 201


@route("GET", "/issues/comments/<int:key>", *THREADS)
def get_comment(repo: Repository, key: int) -> Reply:
    return _comment(repo, key).json()


@route("PATCH", "/issues/comments/<int:key>", *THREADS)
def edit_comment(repo: Repository, key: int) -> Reply:
    return _comment(repo, key).edit(parse(forms.Text).body, repo.world.bot).json()


@route("POST", "/issues/<int:number>/reactions", *THREADS)
def react_to_issue(repo: Repository, number: int) -> Reply:
    return _react(_issue(repo, number))


@route("POST", "/issues/comments/<int:key>/reactions", *THREADS)
def react_to_comment(repo: Repository, key: int) -> Reply:
    return _react(_comment(repo, key))


@route("POST", "/pulls/comments/<int:key>/reactions", "pull_requests")
def react_to_review_comment(repo: Repository, key: int) -> Reply:
    return _react(_review_comment(repo, key))


@route("GET", "/pulls", "pull_requests")
def list_pulls(repo: Repository) -> Reply:
    state, head = request.args.get("state", "open"), request.args.get("head", "")
    pulls = [pull.summary_json() for pull in reversed(repo.pulls) if state in ("all", pull.state)]
    if ":" in head:  # GitHub ignores a head that lacks its owner.
        pulls = [pull for pull in pulls if pull["head"]["label"] == head]
    return paged([pull for pull in pulls if request.args.get("base") in (None, pull["base"]["ref"])])


@route("POST", "/pulls", "pull_requests")
def create_pull(repo: Repository) -> Reply:
    form = parse(forms.NewPull)
    branch = form.head.removeprefix(f"{repo.owner.login}:")
    pull = repo.open_pull(branch, form.title, form.body, repo.world.bot, base=form.base, draft=form.draft)
    return pull.json(), 201


@route("GET", "/pulls/<int:number>", "pull_requests", "contents")
def get_pull(repo: Repository, number: int) -> Reply:
    return _pull(repo, number).json()


@route("PATCH", "/pulls/<int:number>", "pull_requests")
def edit_pull(repo: Repository, number: int) -> Reply:
    form = parse(forms.PullEdit)
    pull = _pull(repo, number).edit(title=form.title, body=form.body, by=repo.world.bot)
    if form.state:
        (pull.close if form.state == "closed" else pull.reopen)(repo.world.bot)
    return pull.json()


@route("GET", "/pulls/<int:number>/reviews", "pull_requests")
def list_reviews(repo: Repository, number: int) -> Reply:
    return paged([review.json() for review in _pull(repo, number).reviews])


@route("POST", "/pulls/<int:number>/reviews", "pull_requests")
def create_review(repo: Repository, number: int) -> Reply:
    return _pull(repo, number).submit(parse(forms.NewReview), repo.world.bot).json()


@route("GET", "/pulls/<int:number>/reviews/<int:key>/comments", "pull_requests")
def list_comments_of_review(repo: Repository, number: int, key: int) -> Reply:
    review = one(review for review in _pull(repo, number).reviews if review.id == key)
    return paged([comment.json() for comment in review.comments])


@route("GET", "/pulls/<int:number>/comments", "pull_requests")
def list_review_comments(repo: Repository, number: int) -> Reply:
    return paged([comment.json() for comment in _pull(repo, number).review_comments])


@route("GET", "/pulls/comments/<int:key>", "pull_requests")
def get_review_comment(repo: Repository, key: int) -> Reply:
    return _review_comment(repo, key).json()


@route("PATCH", "/pulls/comments/<int:key>", "pull_requests")
def edit_review_comment(repo: Repository, key: int) -> Reply:
    return _review_comment(repo, key).edit(parse(forms.Text).body, repo.world.bot).json()


@route("POST", "/pulls/<int:number>/comments/<int:key>/replies", "pull_requests")
def create_reply(repo: Repository, number: int, key: int) -> Reply:
    comment = one(comment for comment in _pull(repo, number).review_comments if comment.id == key)
    return comment.reply(parse(forms.Text).body, repo.world.bot).json(), 201


@route("POST", "/check-runs", "checks")
def create_check(repo: Repository) -> Reply:
    run = CheckRun(repo, parse(forms.NewCheck))
    repo.check_runs.append(run)
    return run.json(), 201


@route("GET", "/check-runs/<int:key>", "checks")
def get_check(repo: Repository, key: int) -> Reply:
    return _check(repo, key).json()


@route("PATCH", "/check-runs/<int:key>", "checks")
def edit_check(repo: Repository, key: int) -> Reply:
    run = _check(repo, key)
    run.update(parse(forms.CheckEdit))
    return run.json()


@route("GET", "/commits/<path:ref>/check-runs", "checks")
def list_checks(repo: Repository, ref: str) -> Reply:
    sha = repo.storage.resolve(ref)
    if sha is None:
        raise invalid(f"No commit found for SHA: {ref}")
    name = request.args.get("check_name")
    runs = [run for run in repo.check_runs if run.head_sha == sha and name in (None, run.name)]
    if request.args.get("filter", "latest") == "latest":
        runs = list({run.name: run for run in runs}.values())
    runs = [run for run in reversed(runs) if request.args.get("status") in (None, run.status)]
    return paged([run.json() for run in runs], "check_runs")
