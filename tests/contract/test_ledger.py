import os
import time
from contextlib import contextmanager
from threading import Event
from unittest.mock import patch

import pytest
import sqlalchemy as sa
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.migration import MigrationContext

from zerowright.core.errors import Cancelled, ConfigError
from zerowright.core.order import Order, Repository, Thread
from zerowright.core.task import Task
from zerowright.engine.run_client import chunk_from_json, chunk_to_json
from zerowright.ledger import jobs, logs, outbox, retention, runs, tables, triggers, workers
from zerowright.ledger.claim_watcher import ClaimWatcher
from zerowright.ledger.database import REVISION, Ledger, Transaction
from zerowright.ledger.repo_cache import RepoCache
from zerowright.ledger.wakeups import wakeups_for

ORDER = Order(
    task=Task(title="Wrong total"),
    by="maintainer",
    repository=Repository(id=1, name="example/shop", installation=2),
    thread=Thread(number=3, url=""),
)


@pytest.fixture
def ledger(tmp_path, database_url):
    ledger = Ledger(tmp_path, database_url)
    yield ledger
    ledger.engine.dispose()


@contextmanager
def migrated_to(revision, tmp_path, database_url):
    url = database_url.replace("postgresql:", "postgresql+psycopg:") or f"sqlite:///{tmp_path}/ledger.db"
    with sa.create_engine(url, poolclass=sa.NullPool).begin() as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", "zerowright.ledger:migrations")
        command.upgrade(config, revision)
        yield connection


def test_the_migrations_build_exactly_the_schema(tmp_path, database_url):
    with migrated_to("head", tmp_path, database_url) as connection:
        context = MigrationContext.configure(connection, opts={"compare_server_default": True})
        assert compare_metadata(context, tables.metadata) == []
        assert context.get_current_revision() == REVISION


def test_alembic_finds_nothing_to_migrate_in_a_new_ledger(ledger, tmp_path, database_url):
    with migrated_to("head", tmp_path, database_url) as connection:
        assert MigrationContext.configure(connection).get_current_revision() == REVISION


def test_the_second_migration_moves_a_logs_stream_out_of_its_address(tmp_path, database_url):
    expected = {
        "worker#1": ("worker#1", "log"),
        "worker#1 raw": ("worker#1", "raw"),
        "prüfen#1/each[2] events": ("prüfen#1/each[2]", "events"),
        "a raw#1/prompt#2 prompt": ("a raw#1/prompt#2", "prompt"),
        "a raw#1/events#1": ("a raw#1/events#1", "log"),
    }
    with migrated_to("0001", tmp_path, database_url) as connection:
        # Today's code reads the run back, from columns that this schema lacks.
        with patch.object(runs, "load", lambda _tx, run_id: run_id):
            run_id = runs.create(Transaction(connection), ORDER)
        insert = sa.text("INSERT INTO logs (run, address, text) VALUES (:run, :address, :address)")
        connection.execute(insert, [{"run": run_id, "address": address} for address in expected])

    ledger = Ledger(tmp_path, database_url)
    with ledger.transaction() as tx:
        chunks, readable = logs.page(tx, run_id), logs.visits(tx, run_id, after=0)
    ledger.engine.dispose()

    assert {chunk.text: (chunk.address, chunk.stream) for chunk in chunks} == expected
    assert list(readable) == ["worker#1", "a raw#1/events#1"]
    assert [chunk_to_json(chunk)["address"] for chunk in chunks] == list(expected)
    assert [chunk_from_json(chunk_to_json(chunk)) for chunk in chunks] == chunks


def test_a_ledger_from_a_later_release_is_left_alone(ledger, tmp_path, database_url):
    with ledger.transaction() as tx:
        tx.execute(sa.text("UPDATE alembic_version SET version_num = '9999'"))

    with pytest.raises(ConfigError, match="Upgrade"):
        Ledger(tmp_path, database_url)


def test_a_worker_that_lost_its_run_writes_nothing(ledger):
    with ledger.transaction() as tx:
        run = runs.create(tx, ORDER)
        earlier, later = runs.claim(tx, run.id), runs.claim(tx, run.id)
        runs.fence(tx, later)
        with pytest.raises(Cancelled):
            runs.fence(tx, earlier)


def test_only_the_claims_that_have_ended_are_cancelled(ledger):
    watcher, kept, lost = ClaimWatcher(ledger), Event(), Event()
    with ledger.transaction() as tx:
        first, second = (runs.claim(tx, runs.create(tx, ORDER).id) for _ in range(2))

    with watcher.watching(first, kept), watcher.watching(second, lost):
        with ledger.transaction() as tx:
            runs.revoke_claim(tx, second.id, ["running"])
        assert lost.wait(20)
        assert not kept.is_set()
        with ledger.transaction() as tx:
            tx.execute(sa.text("ALTER TABLE runs RENAME TO mislaid"))
        assert kept.wait(20)


def test_claims_are_counted_until_the_latest_is_released(ledger):
    with ledger.transaction() as tx:
        run = runs.create(tx, ORDER)
        earlier, later = runs.claim(tx, run.id), runs.claim(tx, run.id)
        runs.release(tx, earlier)
        assert runs.unreleased_claims(tx, run.id) == 2
        runs.release(tx, later)
        assert runs.unreleased_claims(tx, run.id) == 0


def test_a_job_falls_due_by_the_databases_clock(ledger):
    with ledger.transaction() as tx:
        with patch.object(tx, "now", lambda: 1000):
            jobs.add(tx, "watches", "lane", delay=60)
            assert (jobs.seconds_until_due(tx), jobs.take_due(tx)) == (60, [])
        with patch.object(tx, "now", lambda: 1060):
            assert (jobs.seconds_until_due(tx), jobs.take_due(tx)) == (0, [("watches", "lane")])


def test_an_outbox_entry_revised_while_it_is_being_sent_is_sent_again(ledger):
    with ledger.transaction() as tx:
        outbox.add(tx, "status", None, "lane", "first")
        in_flight = outbox.first_pending(tx, "lane")
        outbox.revise(tx, "status", "second")
        outbox.mark_sent(tx, in_flight, "comment 7")

        again = outbox.first_pending(tx, "lane")
    assert (again.effect, again.result) == ("second", "comment 7")


def test_text_with_a_nul_can_be_stored(ledger):
    with ledger.transaction() as tx:
        outbox.add(tx, "status", None, "lane", "effect")
        outbox.mark_failed(tx, outbox.find(tx, "status"), "before\0after")

        assert outbox.find(tx, "status").error.endswith("after")


def test_a_worker_that_was_removed_as_dead_cannot_send_a_heartbeat(ledger):
    with ledger.transaction() as tx:
        for name in ("dead", "alive"):
            workers.register(tx, name)
        workers.remove_dead(tx, silent_for=60, gone=["dead"])

        assert (workers.heartbeat(tx, "dead"), workers.heartbeat(tx, "alive")) == (False, True)


def test_old_results_are_pruned_but_not_the_hosts_that_setup_uses(ledger):
    repo_cache, keys = RepoCache(ledger, "shop"), ("check:a", "setup:a", "setup-hosts")
    for key in keys:
        repo_cache.put(key, "kept")
    retention.prune(ledger, before=0)
    assert [repo_cache.get(key) for key in keys] == ["kept"] * 3

    retention.prune(ledger, before=1e12)
    assert [repo_cache.get(key) for key in keys] == [None, None, "kept"]


def test_old_triggers_are_pruned_but_none_whose_webhook_could_come_again(ledger):
    ages = {"old": 40, "recent": 4}
    with ledger.transaction() as tx:
        rows = [{"key": key, "created": time.time() - days * 24 * 3600} for key, days in ages.items()]
        tx.execute(tables.triggers.insert().values(rows))
    retention.prune(ledger, before=time.time() - 24 * 3600)

    with ledger.transaction() as tx:
        assert [triggers.record_once(tx, key) for key in ages] == [True, False]


def test_a_wakeup_reaches_every_listener_once_it_is_committed(tmp_path, database_url):
    ledger = Ledger(tmp_path, database_url)
    wakeups = wakeups_for(ledger)

    def is_woken(wait, seconds):
        started = time.monotonic()
        wait(seconds)
        return time.monotonic() - started < seconds

    with wakeups.listening() as first, wakeups.listening() as second:
        if not database_url:
            os.mkfifo(tmp_path / "wakeups/of-a-killed-worker.pipe")
        with ledger.transaction() as tx:
            wakeups.send(tx)
            assert not is_woken(first, 0.05)
        assert is_woken(first, 60)
        assert is_woken(second, 60)
        assert not is_woken(first, 0.05)
    assert not list(tmp_path.glob("wakeups/*"))
