"""What a release stored opens in every later one. If this fails, write a migration and leave the dump."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from shapes import lost

from zerowright.core.errors import ConfigError
from zerowright.core.notice import Notice
from zerowright.core.order import Order
from zerowright.core.runs.run import Pins
from zerowright.core.runs.steps import Step
from zerowright.core.runs.watch import Watch
from zerowright.engine.outbox.post import OutboxPayload
from zerowright.engine.queue.jobs import DurableQueue, Job
from zerowright.engine.run_client import chunk_from_json, chunk_to_json
from zerowright.github.writes import WriteResult
from zerowright.ledger import jobs, listing, logs, runs, tables, watches
from zerowright.ledger.database import Ledger

DUMP = Path(__file__).parent / "stored" / "0001.sql"
DUMPS = ["0001.sql", "c5abd67/ledger.sql"]
RUN = "0e31fb239663"
HEAD = "0e9b7803dc3dd85cca924936beb8d11453075135"
MODELS = {
    "runs.order": Order,
    "runs.pins": Pins,
    "runs.notice": Notice,
    "steps.step": Step,
    "outbox.effect": OutboxPayload,
    "outbox.result": WriteResult,
    "watches.watch": Watch,
}


@pytest.fixture
def ledger(tmp_path):
    with closing(sqlite3.connect(tmp_path / "ledger.db")) as connection:
        connection.executescript(DUMP.read_text(encoding="utf-8"))
    ledger = Ledger(tmp_path)
    yield ledger
    ledger.engine.dispose()


def test_a_finished_run_reads_as_it_ended(ledger):
    with ledger.transaction() as tx:
        run = runs.load(tx, RUN)
        watch = watches.find(tx, "github:3000000001#2").watch

    assert (run.state, run.verified, run.spend.tokens) == ("done", True, 9900)
    assert run.order.task.title == "Orders of exactly 10 items miss the bulk discount"
    assert [(step.address, step.outcome) for step in run.steps] == [
        ("conductor#1", "classified"),
        ("simple#1/worker#1", "changed"),
        ("simple#1/checks#1", "passed"),
        ("simple#1/reviewer#1", "rejected"),
        ("simple#1/review_repair#1", "changed"),
        ("simple#1/checks#2", "passed"),
        ("simple#1/reviewer#2", "approved"),
        ("simple#1/deliver#1", "delivered"),
    ]
    assert (run.evidence.grade, run.evidence.head) == ("proven", HEAD)
    assert [test.name for test in run.evidence.fixed] == ["test_cart::test_ten_items_get_the_discount"]
    assert (run.delivery.pull.number, watch.commit) == (2, HEAD)


def test_it_is_listed_under_the_verdict_that_its_words_meant(ledger):
    with ledger.transaction() as tx:
        (listed,) = listing.page(tx, ["github:3000000001"], "ready", 0, 10)

    assert (listed.run.id, listed.run.notice.readiness) == (RUN, None)


def test_its_log_is_still_there(ledger):
    with ledger.transaction() as tx:
        log = {(chunk.address, chunk.stream): chunk.text for chunk in logs.page(tx, RUN)}

    assert log["conductor#1", "prompt"].startswith("You size a task")
    assert "Orders of 11 or more items lose their discount" in log["simple#1/reviewer#1", "log"]
    assert "if len(prices) >= 10:" in log["simple#1/review_repair#1", "log"]


@pytest.mark.parametrize("dump", DUMPS)
def test_each_log_chunk_gets_its_stream_and_the_api_still_gives_it_as_it_was_stored(dump, tmp_path):
    with closing(sqlite3.connect(tmp_path / "ledger.db")) as connection:
        connection.executescript((DUMP.parent / dump).read_text(encoding="utf-8"))
        connection.row_factory = sqlite3.Row
        stored = [dict(row) for row in connection.execute("SELECT seq, address, text FROM logs ORDER BY seq")]
    ledger = Ledger(tmp_path)
    with ledger.transaction() as tx:
        chunks = [chunk for run in runs.newest(tx, 100) for chunk in logs.page(tx, run.id)]
    ledger.engine.dispose()
    chunks.sort(key=lambda chunk: chunk.seq)

    assert {chunk.stream for chunk in chunks} == {"log", "events", "prompt"}
    assert not any(" " in chunk.address for chunk in chunks)
    # Exactly these keys: a released client fails on any other.
    assert [chunk_to_json(chunk) for chunk in chunks] == stored
    assert [chunk_from_json(row) for row in stored] == chunks


def test_it_ends_up_with_todays_tables(ledger):
    def is_ours(name, kind, _parents):
        return kind != "table" or name in tables.metadata.tables

    with ledger.transaction() as tx:
        context = MigrationContext.configure(tx.connection, opts={"include_name": is_ours})
        assert compare_metadata(context, tables.metadata) == []


def test_its_queue_takes_new_jobs(ledger):
    queue = DurableQueue(ledger)
    with ledger.transaction() as tx:
        queue.put(tx, Job("runs", "github:3000000001#1"))
        assert jobs.take_due(tx) == [("runs", "github:3000000001#1")]


def test_a_later_releases_ledger_is_refused(ledger, tmp_path):
    with ledger.transaction() as tx:
        tx.connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")

    with pytest.raises(ConfigError, match="A newer Zerowright wrote this ledger"):
        Ledger(tmp_path)


@pytest.mark.parametrize("dump", DUMPS)
@pytest.mark.parametrize("location", MODELS)
def test_stored_json_loses_no_field_when_it_is_read_and_written_again(dump, location):
    table, column = location.split(".")
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.executescript((DUMP.parent / dump).read_text(encoding="utf-8"))
        stored = [text for (text,) in connection.execute(f'SELECT "{column}" FROM {table}') if text]

    assert stored
    for text in stored:
        written = MODELS[location].model_validate_json(text).model_dump_json()
        assert lost(json.loads(text), json.loads(written)) == []
