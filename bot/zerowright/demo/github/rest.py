"""The REST routes for accounts, repositories and issues. Each names the permission that it needs."""

import base64

from flask import g, jsonify, request
from flask.typing import ResponseReturnValue as Reply

from zerowright.demo.github import forms
from zerowright.demo.github.forms import Refusal, invalid, not_found
from zerowright.demo.github.issues import FakeComment, FakeIssue, Post
from zerowright.demo.github.repository import FakeRepository
from zerowright.demo.github.routing import actor, api, credential, one, paged, parse, route
from zerowright.demo.github.users import FakeUser
from zerowright.demo.github.world import World

THREADS = ("issues", "pull_requests")


def _user(world: World, login: str) -> FakeUser:
    return one(user for user in world.users.values() if user.login.lower() == login.lower())


def _issue(repo: FakeRepository, number: int) -> FakeIssue:
    return one(thread for thread in repo.threads if thread.number == number)


def _comment(repo: FakeRepository, key: int) -> FakeComment:
    return one(comment for thread in repo.threads for comment in thread.comments if comment.id == key)


def react(post: Post) -> Reply:
    content = parse(forms.Reaction).content
    status = 200 if content in post.reactions else 201
    return post.react(content, actor()), status


def _profile(world: World, user: FakeUser) -> Reply:
    return {
        **user.json(world.url),
        **dict.fromkeys(("bio", "blog", "company", "email", "hireable", "location", "name")),
        **dict.fromkeys(("followers", "following", "public_gists", "public_repos"), 0),
        **dict.fromkeys(("created_at", "updated_at"), world.timestamp()),
    }


@api.get("/user")
def get_own_user() -> Reply:
    token = g.world.token(credential())
    if token.installation:
        raise Refusal(403, "Resource not accessible by integration")
    return _profile(g.world, token.user)


@api.get("/users/<login>")
def get_user(login: str) -> Reply:
    g.world.token(credential())
    return _profile(g.world, _user(g.world, login))


@route("GET", "", "metadata")
def get_repository(repo: FakeRepository) -> Reply:
    return repo.json() | {"permissions": {"admin": False, "push": actor().may_push, "pull": True}}


@route("GET", "/collaborators/<login>/permission", "metadata")
def get_permission(repo: FakeRepository, login: str) -> Reply:
    user = _user(repo.world, login)
    role = {"role_name": user.role}
    return {"permission": user.permission, "user": user.json(repo.world.url) | role, **role}


@route("GET", "/contents/<path:path>", "contents")
def get_content(repo: FakeRepository, path: str) -> Reply:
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
def get_issue(repo: FakeRepository, number: int) -> Reply:
    return _issue(repo, number).issue_json()


@route("GET", "/issues/<int:number>/comments", *THREADS)
def list_comments(repo: FakeRepository, number: int) -> Reply:
    since = request.args.get("since", "")
    return paged([each.json() for each in _issue(repo, number).comments if each.updated_at >= since])


@route("POST", "/issues/<int:number>/comments", *THREADS)
def create_comment(repo: FakeRepository, number: int) -> Reply:
    return _issue(repo, number).comment(parse(forms.Text).body, actor()).json(), 201


@route("GET", "/issues/comments/<int:key>", *THREADS)
def get_comment(repo: FakeRepository, key: int) -> Reply:
    return _comment(repo, key).json()


@route("PATCH", "/issues/comments/<int:key>", *THREADS)
def edit_comment(repo: FakeRepository, key: int) -> Reply:
    return _comment(repo, key).edit(parse(forms.Text).body, actor()).json()


@route("POST", "/issues/<int:number>/reactions", *THREADS)
def react_to_issue(repo: FakeRepository, number: int) -> Reply:
    return react(_issue(repo, number))


@route("POST", "/issues/comments/<int:key>/reactions", *THREADS)
def react_to_comment(repo: FakeRepository, key: int) -> Reply:
    return react(_comment(repo, key))


@route("GET", "/labels", *THREADS)
def list_labels(repo: FakeRepository) -> Reply:
    return paged([repo.label_json(name) for name in repo.labels])


@route("POST", "/labels", *THREADS)
def create_label(repo: FakeRepository) -> Reply:
    form = parse(forms.NewLabel)
    if form.name.lower() in map(str.lower, repo.labels):
        refusal = invalid()
        refusal.reply["errors"] = [{"resource": "Label", "code": "already_exists", "field": "name"}]
        raise refusal
    return repo.label_json(repo.ensure_label(form)), 201


@route("POST", "/issues/<int:number>/labels", *THREADS)
def add_labels(repo: FakeRepository, number: int) -> Reply:
    issue = _issue(repo, number)
    for name in parse(forms.Labels).labels:
        issue.label(repo.ensure_label(forms.NewLabel(name=name)), actor())
    return jsonify([repo.label_json(name) for name in issue.labels])
