import logging
import math
import time
from contextlib import contextmanager
from queue import SimpleQueue
from threading import Event

import pytest
from running_bot import wait_until

from zerowright.core.errors import ConfigError
from zerowright.engine.queue import consumer
from zerowright.engine.queue.consumer import Consumer
from zerowright.engine.queue.jobs import DurableQueue, Job
from zerowright.ledger import jobs, workers
from zerowright.ledger.database import Ledger

JOB = Job("outbox", "lane")
REFUSE_ENDINGS = """
CREATE TRIGGER full BEFORE UPDATE OF status ON workflow_status WHEN NEW.status IN ('SUCCESS', 'ERROR')
BEGIN SELECT RAISE(ABORT, 'database or disk is full'); END
"""

sqlite_only = pytest.mark.parametrize("database_url", [""], ids=["sqlite"])


@pytest.fixture
def ledger(tmp_path, database_url, monkeypatch, caplog):
    monkeypatch.setattr(logging.getLogger("dbos"), "handlers", [caplog.handler])
    ledger = Ledger(tmp_path, database_url)
    yield ledger
    ledger.engine.dispose()


@contextmanager
def consuming(ledger, work, worker="worker"):
    with ledger.transaction() as tx:
        workers.register(tx, worker)
    with Consumer(ledger, worker, work).consuming(runs_at_once=1):
        yield


def put(ledger, *new):
    with ledger.transaction() as tx:
        for job in new:
            DurableQueue(ledger).put(tx, job)


def is_picked_up(ledger):
    with ledger.transaction() as tx:
        return jobs.seconds_until_due(tx) == math.inf


def test_jobs_that_arrive_while_their_lane_is_busy_become_one_and_a_delayed_one_waits(ledger):
    started, gate = SimpleQueue(), Event()

    def work(job):
        started.put(job)
        return not gate.wait(20)

    put(ledger, JOB, JOB)
    with consuming(ledger, work):
        assert started.get(timeout=20) == JOB
        for _ in range(3):
            put(ledger, JOB)
            wait_until(lambda: is_picked_up(ledger), seconds=20)
        assert started.empty()
        gate.set()
        assert started.get(timeout=20) == JOB

        since = time.time()
        put(ledger, Job("outbox", "later", delay=0.4))
        assert started.get(timeout=20).lane == "later"
        assert time.time() - since >= 0.4


def test_each_of_many_short_jobs_in_a_row_wakes_its_queue(ledger, monkeypatch):
    # Only a wake-up can start a job now, and a job is over before the worker looks again.
    for name in ("POLL_SECONDS", "DBOS_POLL_SECONDS"):
        monkeypatch.setattr(consumer, name, 3600)
    monkeypatch.setattr(consumer, "_PAUSE_SECONDS", 0.15)
    calls = SimpleQueue()
    with consuming(ledger, lambda job: bool(calls.put(job))):
        for _ in range(5):
            put(ledger, JOB)
            assert calls.get(timeout=20) == JOB


def test_a_worker_that_stops_leaves_the_rest_of_a_job_to_the_next(ledger):
    calls, gate = SimpleQueue(), Event()
    put(ledger, JOB)
    with consuming(ledger, lambda job: calls.put(job) or gate.wait(20)):
        assert calls.get(timeout=20) == JOB
    gate.set()

    wait_until(lambda: not is_picked_up(ledger), seconds=20)
    with ledger.transaction() as tx:
        assert (jobs.take_due(tx), calls.empty()) == ([("outbox", "lane")], True)


@sqlite_only
def test_jobs_run_where_no_named_pipe_can_be_made(ledger, tmp_path):
    (tmp_path / "wakeups").write_text("Not a folder.")
    calls = SimpleQueue()
    with consuming(ledger, lambda job: bool(calls.put(job))):
        put(ledger, JOB)
        assert calls.get(timeout=20) == JOB


@sqlite_only
def test_a_database_that_refuses_the_queues_tables_gives_an_error_that_says_so(ledger):
    with ledger.transaction() as tx:
        tx.connection.exec_driver_sql("CREATE TABLE dbos_migrations (other TEXT)")

    with pytest.raises(ConfigError, match="Cannot create the job queue's tables: no such column"):
        consumer.migrate(ledger)


@sqlite_only
def test_a_job_whose_end_could_not_be_recorded_does_not_block_its_lane(ledger, monkeypatch, caplog):
    monkeypatch.setattr(consumer, "ABANDONED_SECONDS", 0.3)
    monkeypatch.setattr(consumer, "TAKE_OVER_SECONDS", 0.1)
    done = []
    with consuming(ledger, lambda job: bool(done.append(job))):
        with ledger.transaction() as tx:
            tx.connection.exec_driver_sql(REFUSE_ENDINGS)
        put(ledger, JOB)
        wait_until(lambda: "disk is full" in caplog.text, seconds=20)
        with ledger.transaction() as tx:
            tx.connection.exec_driver_sql("DROP TRIGGER full")
        put(ledger, JOB)
        wait_until(lambda: len(done) >= 2, seconds=20)
