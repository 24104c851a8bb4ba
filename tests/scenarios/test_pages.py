import re
import shutil
from dataclasses import replace
from threading import Event

import pytest
from running_bot import API_TOKEN
from stored_runs import StoredRun
from web_client import WebClient, page_text

from zerowright.core.order import Thread
from zerowright.core.runs.verdict import verdict
from zerowright.demo import shop
from zerowright.demo.github.users import MAINTAINER, STRANGER
from zerowright.demo.model import approve, blocked, blocker, change, planned
from zerowright.ledger import tables
from zerowright.web import list_pages

HOSTILE = (
    "<script>alert(1)</script><img src=x onerror=alert(1)> ![a](https://example.com/a.png) [b](javascript:c)"
)


@pytest.fixture
def sign_in(bot, github):
    def sign_in(user):
        github.browser_user, visitor = user, WebClient(bot.url)
        visitor.get("/login/github")
        return visitor

    return sign_in


@pytest.fixture
def order(bot, github):
    """A function that queues a run and returns its id. No worker takes it."""
    bot.restart(worker=False)

    def order(repo, title):
        return bot.api("runs", json={"repository": repo.full_name, "task": {"title": title}})["run"]["id"]

    return order


def listed(page):
    return re.findall(r'<a href="/runs/\w+">(.*?)</a>', page.text)


@pytest.mark.slow
def test_a_runs_page_shows_all_of_it_with_html_escaped_and_secrets_redacted(
    repo, model, bot, sign_in, monkeypatch
):
    secret = "gh" + "p_" + "a1B2" * 9
    nasty = f"{HOSTILE} {secret} \x1b[31m"
    first = change(shop.too_narrow.files, nasty, commands=[f"echo '{nasty}'"])
    second = replace(shop.correct, files={**shop.correct.files, "<b>notes.txt": f"{HOSTILE}\n"})
    objection = blocker(f"Eleven items. {nasty}", path="cart.py", line=3, suggestion=nasty)
    model.script(worker=[first, second], reviewer=[objection, shop.remark])
    repo.open_issue(f"Discount {nasty}").label("zero")
    bot.wait_until_idle()
    repo.only_pull().merge()
    bot.wait_until_idle()

    reader = sign_in(STRANGER)
    index, page = reader.get("/runs"), reader.get(f"/runs/{bot.run.id}")
    for part in (
        "The grade is proven",
        "test_cart::test_ten_items_get_the_discount",
        "zerowright verify",
        "Minor in cart.py:3 , from a reviewer agent in round 2: The threshold of 10",
        "cart.py +1 \N{MINUS SIGN}1",
        "+ if len(prices) >= 10:",
        "Round 1",
        "Eleven items. <script>",
        "Round 2",
        "Pull request #2 , merged unchanged",
    ):
        assert part in page_text(page)
    assert dict(re.findall(r'data-node="(\w+)" data-word="(\w+)"', page.text)).items() >= {
        ("worker", "changed"),
        ("reviewer", "approved"),
    }
    assert "100% 1 of 1 verified pull request" in page_text(index)
    assert f"{bot.run.spend.tokens:,} tokens" in page_text(index)
    assert listed(reader.get("/runs?state=verified")) == listed(index) != []
    news = reader.get(f"/runs/{bot.run.id}/news")
    for text in (index.text, page.text, news.json()["log"]):
        assert "&lt;script&gt;" in text
        assert not re.search(
            r'<script(?! src="/static/run.js")|<img src=x|<b>notes|(href|src)="(javascript|https://example)|\x1b',
            text,
        )
        assert secret not in text
    assert "default-src 'none'" in page.headers["Content-Security-Policy"]
    assert "unsafe" not in page.headers["Content-Security-Policy"]
    log = reader.get(f"/runs/{bot.run.id}/log.txt")
    assert (log.headers["Content-Type"], log.headers["X-Content-Type-Options"]) == (
        "text/plain; charset=utf-8",
        "nosniff",
    )
    assert ("<script>" in log.text, secret in log.text) == (True, False)

    assert "Ready to merge 1 1 0 0" in page_text(reader.get(f"/runs/repositories/{repo.full_name}"))

    bot.restart(worker=False)
    shutil.rmtree(mirrors := bot.services.home / "repositories")
    with bot.ledger.transaction() as tx:
        tx.execute(tables.bundles.delete())
    assert "no longer kept here" in page_text(sign_in(STRANGER).get(f"/runs/{bot.run.id}"))
    assert {path.parent.name for path in mirrors.rglob("objects/*/*")} <= {"info"}


def test_people_see_only_the_repositories_that_they_can_read(github, repo, bot, order, sign_in):
    private = github.create_repository("private", shop.FILES)
    private.hidden_from.add(STRANGER)
    order(repo, "Open")
    hidden = order(private, "Hidden")
    paths = [f"/runs/{hidden}{rest}" for rest in ("", "/news", "/log.txt", "/log", "/diff/a")]
    paths.append("/runs/repositories/example/private")

    nobody, stranger, operator = WebClient(bot.url), sign_in(STRANGER), WebClient(bot.url)
    assert all("/login?next=" in nobody.get(path).url for path in ("/", "/runs", *paths))
    assert [stranger.get(path).status_code for path in paths] == [404] * len(paths)
    assert stranger.get(paths[0]).text == stranger.get("/runs/unknown").text
    assert (listed(index := stranger.get("/runs")), "private" in index.text) == (["Open"], False)
    assert "Runs 0 " in page_text(stranger.get("/runs?repository=example/private"))
    assert stranger.get("/api/runs").status_code == 401
    assert listed(sign_in(MAINTAINER).get("/runs")) == ["Hidden", "Open"]

    form = operator.get(paths[0])
    assert operator.submit(form, "/login", token="guessed").status_code == 403
    assert operator.submit(form, "/login", token=API_TOKEN).url == bot.url + paths[0]
    assert len(listed(nobody.get("/runs", headers={"Authorization": f"Bearer {API_TOKEN}"}))) == 2
    assert operator.submit(operator.get("/runs"), "/logout").url.endswith("/login")
    assert "/login" in operator.get("/runs").url


def test_runs_from_before_a_rename_link_to_their_repositorys_page(repo, order, sign_in):
    earlier = order(repo, "Earlier")
    repo.rename("store")
    order(repo, "Later")
    visitor = sign_in(STRANGER)
    for path in ("/runs", f"/runs/{earlier}"):
        (link,) = set(re.findall(r'href="(/runs/repositories/[^"]*)"', visitor.get(path).text))
        assert "Runs 2 " in page_text(visitor.get(link))


def test_links_work_when_a_secret_is_a_word_in_them(github, bot, order, sign_in):
    run = order(github.create_repository("workshop-tools", shop.FILES), "Open")
    bot.services.redact.add_secret("workshop-tools")
    visitor = sign_in(STRANGER)
    for page in map(visitor.get, ("/runs", f"/runs/{run}")):
        assert "workshop-tools" not in page_text(page)
        (link,) = re.findall(r'href="([^"]*/repositories/[^"]*)"', page.text)
        assert "Track record" in page_text(visitor.get(link))


def test_the_list_is_filtered_and_paged(github, repo, bot, order, sign_in, monkeypatch):
    monkeypatch.setattr(list_pages, "PAGE_SIZE", 2)
    ids = [order(repo, title) for title in "ABC"]
    order(github.create_repository("other", shop.FILES), "D")
    bot.api(f"runs/{ids[0]}/kill")
    visitor = sign_in(STRANGER)

    for query, titles in {
        "": "DC",
        "page=2": "BA",
        "page=-1&state=": "DC",
        f"page={10**30}": "BA",
        "state=needs-person": "",
        "state=stopped": "A",
        "state=verified": "",
        "repository=Example/Shop&state=queued": "CB",
        "repository=' OR 1=1 %00": "",
    }.items():
        assert listed(visitor.get(f"/runs?{query}")) == list(titles), query
    assert (
        'href="/runs?page=2&amp;repository=example/shop"' in visitor.get("/runs?repository=example/shop").text
    )
    assert "must be one of queued" in page_text(visitor.get("/runs?state=odd"))
    assert visitor.get("/runs/a%00b").status_code == 404


@pytest.mark.slow
def test_stopping_and_resuming_need_write_permission_and_a_csrf_token(repo, model, bot, sign_in):
    work = replace(shop.correct, gate=Event())
    model.script(worker=[work, shop.correct], reviewer=[approve])
    repo.open_issue(shop.TITLE).label("zero")
    assert work.reached.wait(60)
    path, reader, writer = f"/runs/{bot.run.id}", sign_in(STRANGER), sign_in(MAINTAINER)

    seen = reader.get(path)
    assert "/stop" not in seen.text
    own_token = re.search(r'name="csrf" value="(\w+)"', seen.text)[1]
    assert "you need write permission" in page_text(reader.post(f"{path}/stop", data={"csrf": own_token}))
    for form in ({}, {"csrf": own_token}):
        assert writer.post(f"{path}/stop", data=form).status_code == 403
    assert bot.run.state == "running"

    stopped = writer.submit(writer.get(path), "/stop")
    assert "Stopped by maintainer" in page_text(stopped)
    bot.wait_until_idle()
    writer.submit(stopped, "/resume", hint="Mind eleven items.")
    bot.wait_until_idle()
    assert bot.run.verified
    assert "Mind eleven items." in model.prompts("worker")[-1]


def test_a_plan_is_approved_from_its_page(repo, model, bot, sign_in):
    work = blocked("Which discount?")
    model.script(planner=[planned("Compare with `>=`.")], worker=[work])
    repo.open_issue(shop.TITLE).comment("/zero plan")
    bot.wait_until_idle()
    writer = sign_in(MAINTAINER)
    page = writer.get(f"/runs/{bot.run.id}")
    assert "Compare with >=" in page_text(page)
    writer.submit(page, "/approve")
    bot.wait_until_idle()
    page = writer.get(page.url)
    assert "Which discount?" in page_text(page)
    assert "/approve" not in re.findall(r'action="[^"]*(/\w+)"', page.text)


def test_a_run_needs_a_person_until_a_later_verdict_on_its_thread_or_until_that_is_closed(repo, bot, sign_in):
    issue, failure = repo.open_issue(shop.TITLE), verdict("Not ready", "it fails 1 test", "")
    thread = Thread(number=issue.number, url=issue.html_url)
    visitor = sign_in(STRANGER)
    for title in ("First", "Second"):
        StoredRun(bot, repo, title, thread=thread).end(failure)
    StoredRun(bot, repo, "Long ago").end(failure, updated=0)
    StoredRun(bot, repo, "Still waits").end(failure, "waiting", updated=0)
    assert listed(visitor.get("/runs?state=needs-person")) == ["Still waits", "Second"]

    issue.close()
    bot.wait_until_idle()
    assert listed(visitor.get("/runs?state=needs-person")) == ["Still waits"]
    assert len(listed(visitor.get("/runs?state=not-ready"))) == 4
