import os
import time
from dataclasses import replace
from threading import Event

import psycopg
import pytest
import requests
import sqlalchemy as sa
from prometheus_client.parser import text_string_to_metric_families
from running_bot import last_bot_comment, wait_until
from structlog.testing import capture_logs

from zerowright.demo import shop
from zerowright.demo.model import approve, blocked
from zerowright.engine.cleanup import DAY, clean_up
from zerowright.engine.runs.advance import MAX_CRASHES
from zerowright.engine.triggers.missed_webhooks import recover_missed_webhooks
from zerowright.engine.triggers.webhooks import handle_next_delivery
from zerowright.github import writes
from zerowright.ledger import runs, tables
from zerowright.ledger.repo_cache import RepoCache


def metrics(bot):
    return {
        (sample.name.removeprefix("zerowright_"), *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(requests.get(f"{bot.url}/metrics").text)
        for sample in family.samples
    }


def test_a_failed_delivery_is_listed_blocks_no_other_and_can_be_replayed(repo, bot, github, terminal):
    issue = repo.open_issue(shop.TITLE)
    github.fail_next("GET", "/permission$", 422)
    issue.comment("/zero stop")
    failing = github.deliveries[-1]
    issue.comment("/zero resume")
    bot.wait_until_idle()

    assert len(issue.bot_comments) == 1
    assert "nothing to resume" in last_bot_comment(issue)
    (listed,) = terminal("deliveries", "--json").json
    assert (listed["id"], listed["state"]) == (failing.guid, "failed")
    assert "422" in listed["error"]

    assert terminal("deliveries", "--replay", failing.guid).code == 0
    bot.wait_until_idle()
    assert terminal("deliveries", "--replay", failing.guid, "--json").json == {
        "id": failing.guid,
        "queued": True,
    }
    bot.wait_until_idle()
    assert len(issue.bot_comments) == 2
    assert "Nothing is running" in last_bot_comment(issue)
    assert terminal("deliveries", "--json").json == []
    assert "zerowright deliveries" in terminal("deliveries", "--replay", "unknown").err


def test_a_step_that_keeps_killing_its_worker_ends_the_run(repo, bot, github):
    bot.restart(worker=False)
    issue = repo.open_issue(shop.TITLE).label("zero")
    github.wait_for_deliveries()
    handle_next_delivery(bot.services, bot.rows(tables.deliveries)[-1].lane)
    run = bot.run
    with bot.ledger.transaction() as tx:
        for _ in range(MAX_CRASHES):
            runs.claim(tx, run.id)

    bot.restart()
    bot.wait_until_idle()
    assert "died or was restarted 10 times in a row" in last_bot_comment(issue)
    wait_until(
        lambda: [(row.state, row.unreleased_claims) for row in bot.rows(tables.runs)] == [("failed", 0)]
    )


@pytest.mark.slow
def test_missed_webhooks_are_recovered_once_but_not_those_from_before_the_first_start(repo, github, request):
    old, missed, failing = (repo.open_issue(shop.TITLE) for _ in range(3))
    old.comment("/zero stop")
    bot = request.getfixturevalue("bot")
    wait_until(lambda: RepoCache(bot.ledger, "app").get("deliveries"))
    bot.stop()
    failing.comment("/zero stop")
    github.fail_next("GET", "/permission$", 422)
    bot.start()
    wait_until(lambda: [row.state for row in bot.rows(tables.deliveries)] == ["failed"])
    github.webhook_url = None
    missed.comment("/zero stop")

    for _ in range(2):
        recover_missed_webhooks(bot.services)
        bot.wait_until_idle()
    assert [len(issue.bot_comments) for issue in (old, missed, failing)] == [0, 1, 0]


@pytest.mark.parametrize("cause", ["Retry-After", "pacing"])
def test_rate_limited_writes_occupy_no_worker_and_delay_no_other_installation(repo, bot, github, cause):
    other = github.create_repository("other", shop.FILES)
    other.transfer("elsewhere")
    if cause == "pacing":
        with bot.ledger.transaction() as tx:
            made = {"installation": github.installation_id, "at": time.time()}
            tx.execute(tables.paces.insert().values([made] * 70))
    else:
        github.fail_next("POST", "/reactions$", 403, headers={"Retry-After": "60"})
    first, second, free = (each.open_issue(shop.TITLE) for each in (repo, repo, other))

    def waiting():
        return [row for row in bot.rows(tables.outbox) if row.not_before > time.time() + 30]

    def jobs_under_way():
        jobs = "dbos.workflow_status" if bot.fakes.database_url else "workflow_status"
        with bot.ledger.transaction() as tx:
            return tx.execute(sa.text(f"SELECT 1 FROM {jobs} WHERE status = 'PENDING'")).all()

    first.comment("/zero stop")
    wait_until(waiting)
    second.comment("/zero stop")
    free.comment("/zero stop")
    wait_until(lambda: free.bot_comments and len(waiting()) == 2 and not jobs_under_way(), seconds=20)

    assert len([write for write in github.writes if "/shop/" in write.path]) == (cause == "Retry-After")


@pytest.mark.slow
def test_a_free_slot_in_an_installation_goes_to_the_repository_with_fewer_runs(repo, model, bot, github):
    bot.restart(installation_concurrency=2)
    quiet = github.create_repository("quiet", shop.FILES)
    first, second, third = (replace(blocked("Stuck."), gate=Event()) for _ in range(3))
    model.script(worker=[first, second, third, blocked("Stuck.")])
    for number, (where, script) in enumerate([(repo, first), (repo, second), (repo, None), (quiet, None)], 1):
        where.open_issue(shop.TITLE).label("zero")
        wait_until(script.reached.is_set if script else lambda number=number: len(bot.runs) == number)
    assert metrics(bot)["queue_depth", "runs"] == 2

    first.gate.set()
    assert third.reached.wait(30)
    assert [run.state for run in bot.runs[1:]] == ["running", "queued", "running"]
    second.gate.set()
    third.gate.set()
    bot.wait_until_idle()
    assert len(model.conversations) == 4


@pytest.mark.slow
def test_metrics_count_a_run_and_cleanup_deletes_its_data_only_once_it_has_finished(repo, model, bot, github):
    review = replace(approve, gate=Event())
    model.script(worker=[replace(shop.correct, tokens=(100, 10))], reviewer=[review])
    repo.open_issue(shop.TITLE).label("zero")
    assert review.reached.wait(30)
    home = bot.services.home

    def left_after_a_year():
        long_ago = time.time() - 365 * DAY
        with bot.ledger.transaction() as tx:
            tx.execute(tables.runs.update().values(updated=long_ago))
            tx.execute(tables.deliveries.update().values(created=long_ago))
        for folder in home.glob("repositories/*"):
            os.utime(folder, (long_ago, long_ago))
        clean_up(bot.services)
        kept = {table.name for table in tables.metadata.tables.values() if bot.rows(table)}
        return kept, [name for name in ("repositories", "worktrees") for _ in (home / name).iterdir()]

    (home / "worktrees" / "left-by-a-crash").mkdir()
    kept, folders = left_after_a_year()
    assert kept >= {"steps", "logs", "bundles", "outbox"}
    assert folders == ["repositories", "worktrees"]

    review.gate.set()
    bot.wait_until_idle()
    found = metrics(bot)
    assert (found["runs", "verified"], found["workers",], found["queue_depth", "outbox"]) == (1, 1, 0)
    assert found["deliveries", "done"] == len(bot.rows(tables.deliveries))
    assert found["spend_tokens_total",] == bot.run.spend.tokens >= 110

    kept, folders = left_after_a_year()
    assert kept.isdisjoint({"deliveries", "logs", "bundles"})
    assert [row for row in bot.rows(tables.outbox) if row.run] == folders == []
    assert bot.run.verified


def test_a_full_or_lost_database_gives_503_and_the_webhook_is_recovered_later(repo, bot, github):
    issue, engine = repo.open_issue(shop.TITLE), bot.ledger.engine
    wait_until(lambda: RepoCache(bot.ledger, "app").get("deliveries"))

    def allow_connections(allowed):
        with psycopg.connect(os.environ["ZERO_TEST_POSTGRES"], autocommit=True) as server:
            server.execute(f"ALTER DATABASE {engine.url.database} ALLOW_CONNECTIONS {allowed}")
            sessions = "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = %s"
            server.execute(sessions, [engine.url.database])

    if bot.fakes.database_url:
        allow_connections(False)
        assert requests.get(f"{bot.url}/readyz").status_code == 503
    else:
        sa.event.listen(
            engine, "checkout", lambda connection, *_: connection.execute("PRAGMA max_page_count=1")
        )
    # Left to its defaults, structlog can take longer to draw a traceback than GitHub waits.
    with capture_logs():
        issue.comment("/zero stop\n" + "padding " * 8_000)
    assert github.deliveries[-1].status == 503

    if bot.fakes.database_url:
        allow_connections(True)
    else:
        bot.restart()
    recover_missed_webhooks(bot.services)
    bot.wait_until_idle()
    assert len(issue.bot_comments) == 1


def test_a_check_run_whose_reply_was_lost_is_not_repeated_after_a_newer_one(repo, pull, bot):
    services = bot.services
    where, words = services.github.locate(repo.full_name), services.redact("Verified.")
    verdict = {"conclusion": "success", "title": words, "summary": words, "annotations": []}
    check = writes.PostCheckRun(
        repository=where, commit=pull.head, number=pull.number, rerun="verify", **verdict
    )

    first, newer, retried = (
        check.perform(writes.WriteAttempt(services.repo(where), None, key, None, is_retry=True))
        for key in "aba"
    )
    assert (len(repo.check_runs), retried, retried != newer) == (2, first, True)
