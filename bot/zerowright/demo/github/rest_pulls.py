"""The REST routes for pull requests and their reviews."""

from flask import request
from flask.typing import ResponseReturnValue as Reply

from zerowright.demo.github import forms
from zerowright.demo.github.ci import PASSING
from zerowright.demo.github.pulls import FakePull
from zerowright.demo.github.repository import FakeRepository
from zerowright.demo.github.rest import react
from zerowright.demo.github.reviews import FakeReviewComment
from zerowright.demo.github.routing import actor, credential, first_or_404, paged, parse, route


def _pull(repo: FakeRepository, number: int) -> FakePull:
    return first_or_404(pull for pull in repo.pulls if pull.number == number)


def _review_comment(repo: FakeRepository, key: int) -> FakeReviewComment:
    return first_or_404(each for pull in repo.pulls for each in pull.review_comments if each.id == key)


@route("POST", "/pulls/comments/<int:key>/reactions", "pull_requests")
def react_to_review_comment(repo: FakeRepository, key: int) -> Reply:
    return react(_review_comment(repo, key))


@route("GET", "/pulls", "pull_requests")
def list_pulls(repo: FakeRepository) -> Reply:
    state, head = request.args.get("state", "open"), request.args.get("head", "")
    pulls = [pull.summary_json() for pull in reversed(repo.pulls) if state in ("all", pull.state)]
    if ":" in head:  # GitHub ignores a head that lacks its owner.
        pulls = [pull for pull in pulls if pull["head"]["label"] == head]
    return paged(pulls)


@route("POST", "/pulls", "pull_requests")
def create_pull(repo: FakeRepository) -> Reply:
    form = parse(forms.NewPull)
    branch = form.head.removeprefix(f"{repo.owner.login}:")
    pull = repo.open_pull(branch, form.title, form.body, actor(), base=form.base, draft=form.draft)
    return pull.json(), 201


@route("GET", "/pulls/<int:number>", "pull_requests", "contents")
def get_pull(repo: FakeRepository, number: int) -> Reply:
    pull = _pull(repo, number)
    # GitHub calls it unstable if it can merge although a check that is not required has not passed.
    state, checks = pull.mergeable_state, repo.ci.checks_on(pull.head)
    is_unstable = state == "clean" and any(check.conclusion not in PASSING for check in checks)
    return pull.json() | {
        "mergeable": pull.mergeable,
        "mergeable_state": "unstable" if is_unstable else state,
    }


@route("PATCH", "/pulls/<int:number>", "pull_requests")
def edit_pull(repo: FakeRepository, number: int) -> Reply:
    form = parse(forms.PullEdit)
    pull = _pull(repo, number).edit(body=form.body, by=actor())
    return (pull.close(actor()) if form.state else pull).json()


@route("GET", "/pulls/<int:number>/reviews", "pull_requests")
def list_reviews(repo: FakeRepository, number: int) -> Reply:
    return paged([review.json() for review in _pull(repo, number).reviews])


@route("POST", "/pulls/<int:number>/reviews", "pull_requests")
def create_review(repo: FakeRepository, number: int) -> Reply:
    return _pull(repo, number).submit_review(parse(forms.NewReview), actor()).json()


@route("GET", "/pulls/<int:number>/comments", "pull_requests")
def list_review_comments(repo: FakeRepository, number: int) -> Reply:
    return paged([comment.json() for comment in _pull(repo, number).review_comments])


@route("PATCH", "/pulls/comments/<int:key>", "pull_requests")
def edit_review_comment(repo: FakeRepository, key: int) -> Reply:
    return _review_comment(repo, key).edit(parse(forms.CommentText).body, actor()).json()


@route("POST", "/pulls/<int:number>/comments/<int:key>/replies", "pull_requests")
def create_reply(repo: FakeRepository, number: int, key: int) -> Reply:
    pull = _pull(repo, number)
    comment = first_or_404(comment for comment in pull.review_comments if comment.id == key)
    return pull.reply(comment, parse(forms.CommentText).body, actor()).json(), 201


@route("POST", "/pulls/<int:number>/requested_reviewers", "pull_requests")
def request_reviewers(repo: FakeRepository, number: int) -> Reply:
    pull = _pull(repo, number)
    form = parse(forms.NewReviewRequest)
    if form.team_reviewers and "members" not in repo.site.authenticate(credential()).permissions:
        raise forms.invalid("Could not resolve to a node with the global id of 'T_1'.")
    pull.request_reviews(form, actor())
    return pull.summary_json(), 201


@route("PUT", "/pulls/<int:number>/merge", "contents")
def merge_pull(repo: FakeRepository, number: int) -> Reply:
    bypass = repo.app_may_bypass and actor() == repo.site.bot
    sha = _pull(repo, number).try_merge(parse(forms.MergeOptions), actor(), bypass=bypass)
    return {"sha": sha, "merged": True, "message": "Pull Request successfully merged"}
