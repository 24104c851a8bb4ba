"""Sessions, tokens, and what a viewer is told when GitHub fails. `browser/` has what needs a real browser."""

import time
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest
import requests
from running_bot import API_TOKEN, wait_until
from web_client import WebClient, page_text

from zerowright.demo import shop
from zerowright.demo.github.users import STRANGER
from zerowright.ledger import tables


@pytest.fixture
def site(receiver, repo):
    """The address of a server that has one queued run."""
    receiver.api("runs", json={"repository": repo.full_name, "task": {"title": shop.TITLE}})
    return receiver.url


def signed_in(site):
    visitor = WebClient(site)
    assert visitor.get("/login/github").url == f"{site}/runs"
    return visitor


def copy_of(visitor):
    thief = WebClient(visitor.site)
    thief.cookies.update(visitor.cookies)
    return thief


def is_signed_in(visitor):
    return "/login" not in visitor.get("/runs").url


def test_a_copied_cookie_ends_with_its_session(site, receiver, github):
    visitor, other = signed_in(site), signed_in(site)
    first = copy_of(visitor)
    assert is_signed_in(first)
    visitor.get("/login/github")
    second = copy_of(visitor)
    assert not any(token.value in cookie.value for token in github.tokens for cookie in visitor.cookies)
    visitor.submit(visitor.get("/runs"), "/logout")
    assert [is_signed_in(each) for each in (visitor, first, second, other)] == [False, False, False, True]

    with receiver.ledger.transaction() as tx:
        tx.execute(tables.sessions.update().values(expires=time.time() - 1))
    assert not is_signed_in(other)
    signed_in(site)
    assert len(receiver.rows(tables.sessions)) == 1


def test_sign_in_checks_the_state_and_leads_only_to_our_own_pages(site, receiver, github):
    visitor, other = WebClient(site), WebClient(site)
    github.one_time_codes["planted"] = STRANGER
    theirs = other.get("/login/github", allow_redirects=False).headers["Location"].partition("state=")[2]
    visitor.get("/login")
    for state in ("", "é", theirs):
        assert visitor.get(f"/login/callback?code=planted&state={state}").status_code == 403

    def destination(wanted):
        reply = visitor.get("/login/github", params={"next": wanted}, allow_redirects=False)
        for _ in ("GitHub", "the callback"):
            reply = visitor.get(reply.headers["Location"], allow_redirects=False)
        return reply.headers["Location"]

    foreign = ("//a.test", "https://a.test/runs", "/runs/../..//a.test", "/\\a.test", "/runs\n", "/login")
    assert {destination(wanted) for wanted in foreign} == {"/runs"}
    log = "/runs/1/log?visit=lint+(fast)%231!1/salvage"
    for wanted in ("/runs?repository=a/b&page=2", log, "/runs/repositories/a/.b", "/runs/1#log"):
        assert destination(wanted) == wanted

    page = visitor.get("/runs")
    visitor.headers["Sec-Fetch-Site"] = "same-site"
    assert visitor.submit(page, "/logout").status_code == 403


def test_the_operator_is_told_when_plain_http_loses_the_cookie(receiver, monkeypatch):
    monkeypatch.setenv("ZERO_PUBLIC_URL", "https://127.0.0.1")
    receiver.restart(worker=False)
    operator = WebClient(receiver.url)
    operator.headers["Origin"] = receiver.url
    page = operator.submit(operator.get("/setup/address"), "/login", token=API_TOKEN)
    assert "only over HTTPS" in page_text(page)

    for cookie in operator.cookies:  # As browsers do for 127.0.0.1.
        cookie.secure = False
    assert operator.get(page.url).url == f"{receiver.url}/setup/address"


def test_each_failure_of_github_is_told_in_words_that_name_no_repository(site, receiver, github, repo):
    run = f"/runs/{receiver.run.id}"
    for path, status, headers, answer, words in [
        (run, 502, {}, 503, "GitHub is not answering"),
        ("/runs", 200, {}, 503, "GitHub is not answering"),
        (run, 403, {"Retry-After": "90"}, 503, "Try again in 2 minutes"),
        (run, 403, {}, 403, "GitHub refused to say"),
        ("/runs", 403, {}, 200, "GitHub refused to say"),
    ]:
        visitor = WebClient(site)
        github.fail_next("GET", "^/repositories/", status, headers=headers)
        page = visitor.get("/login/github", params={"next": path})
        assert (page.status_code, words in page_text(page)) == (answer, True), page_text(page)
        assert not any(secret in page.text for secret in (str(repo.id), repo.name, shop.TITLE))
        assert shop.TITLE in page_text(visitor.get(path))

    for method, path, status, words in [
        ("POST", "access_token", 502, "GitHub is not answering"),
        ("POST", "access_token", 200, "GitHub is not answering"),
        ("GET", "^/user$", 502, "GitHub is not answering"),
        ("GET", "^/user$", 403, "GitHub refused to say who you are"),
    ]:
        github.fail_next(method, path, status)
        page = WebClient(site).get("/login/github", params={"next": run})
        assert (words in page_text(page), f"/login/github?next={run}" in page.text) == (True, True)

    revoked = WebClient(site)
    revoked.get("/login/github", params={"next": "/healthz"})
    github.expire_tokens()
    assert revoked.get(run).url == f"{site}/login?next={run}"
    github.client_secret = "rotated"
    assert "check ZERO_CLIENT_ID and ZERO_CLIENT_SECRET" in page_text(revoked.get("/login/github"))


@pytest.mark.slow
def test_while_github_hangs_the_operator_is_served_and_viewers_are_told(site, github, monkeypatch):
    visitor, recovered = WebClient(site), Event()
    visitor.get("/login/github", params={"next": "/healthz"})
    github.before_next("GET", "^/repositories/", recovered.wait)
    with ThreadPoolExecutor(9) as pool:
        try:
            loads = [pool.submit(copy_of(visitor).get, "/runs") for _ in range(9)]
            (turned_away,) = wait_until(lambda: [load for load in loads if load.done()])
            assert requests.get(f"{site}/runs", headers=bearer(API_TOKEN)).status_code == 200
            pages = [page_text(load.result()) for load in loads if load is not turned_away]
        finally:
            recovered.set()
    assert turned_away.result().status_code == 503
    assert all("GitHub is not answering" in page for page in pages)


def bearer(token, client=None):
    return {"Authorization": f"Bearer {token}"} | ({"X-Forwarded-For": client} if client else {})


def test_wrong_guesses_of_the_api_token_are_slowed_wherever_it_is_asked_for(site):
    guesser, operator = WebClient(site), WebClient(site)
    form = guesser.get("/login")
    operator.submit(operator.get("/login"), "/login", token=API_TOKEN)
    for number in range(4):
        assert guesser.get("/api/runs", headers=bearer(f"a{number}")).status_code == 401
        assert guesser.submit(form, "/login", token=f"b{number}").status_code == 403
    for number in range(2):
        assert "/login" in guesser.get("/runs", headers=bearer(f"c{number}"), allow_redirects=False).text

    refused = [
        guesser.get("/api/runs", headers=bearer(API_TOKEN)),
        guesser.get("/runs", headers=bearer(API_TOKEN)),
        guesser.submit(form, "/login", token=API_TOKEN),
    ]
    assert [reply.status_code for reply in refused] == [429] * 3
    assert all("Too many wrong tokens" in page_text(reply) for reply in refused)
    assert 0 < int(refused[0].headers["Retry-After"]) <= 60
    assert is_signed_in(operator)
    assert guesser.get("/api/runs", headers=bearer(API_TOKEN, client="192.0.2.1")).status_code == 200


def test_metrics_need_their_own_token_once_one_is_set(receiver, monkeypatch):
    token = "-".join(["metrics", "1" * 16])
    assert requests.get(f"{receiver.url}/metrics").status_code == 200
    monkeypatch.setenv("ZERO_METRICS_TOKEN", token)
    receiver.restart(worker=False)

    replies = [
        requests.get(f"{receiver.url}/metrics", headers=each)
        for each in ({}, bearer(API_TOKEN), bearer(token))
    ]
    assert [reply.status_code for reply in replies] == [401, 401, 200]
    assert "ZERO_METRICS_TOKEN" in replies[0].text
    assert requests.get(f"{receiver.url}/api/runs", headers=bearer(token)).status_code == 401
    assert token not in receiver.services.redact(token)
