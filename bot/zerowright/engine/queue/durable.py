"""The server's queue. It is built on DBOS, which keeps jobs across crashes and machines."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from threading import Event
from typing import Any, get_args

import structlog
from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer, EnqueueOptions, run_dbos_database_migrations

from zerowright.engine.queue.jobs import Job, JobKind
from zerowright.engine.queue.periodic import run_periodically
from zerowright.ledger.database import Ledger, Transaction

APPLICATION = "zerowright"
# Stored jobs name these two, so changing either would orphan them at an upgrade.
WORKFLOW = "work"
VERSION = "1"

WAKE_SECONDS = 0.05
POLL_SECONDS = 3
SHORT_JOBS_AT_ONCE = 16
KEEP_FINISHED = timedelta(hours=1)

log = structlog.get_logger()


class DurableQueue:
    def __init__(self, ledger: Ledger) -> None:
        self._engine = ledger.engine
        self._table = "workflow_status" if self._engine.dialect.name == "sqlite" else "dbos.workflow_status"
        self._url = ledger.engine.url.render_as_string(hide_password=False)
        run_dbos_database_migrations(self._url)
        self._client = DBOSClient(
            system_database_engine=ledger.engine,
            serializer=DBOSPortableJSONSerializer(),
            application_name=APPLICATION,
            retry_connection_errors=False,
        )
        self._seen: set[tuple[Any, ...]] = set()

    def put(self, tx: Transaction, job: Job) -> None:
        options = EnqueueOptions(
            workflow_name=WORKFLOW, queue_name=job.kind, queue_partition_key=job.lane, app_version=VERSION
        )
        if job.delay:
            options["delay_seconds"] = job.delay
        self._client.enqueue_in_transaction(tx.connection, options, job.kind, job.lane)

    @contextmanager
    def consuming(self, worker: str, work: Callable[[Job], bool], concurrency: int) -> Iterator[None]:
        """Takes jobs until the block ends. `work` is called again for as long as it returns true."""
        DBOS(
            config={
                "name": APPLICATION,
                "application_version": VERSION,
                "executor_id": worker,
                "system_database_url": self._url,
                "system_database_engine": self._engine,
                "serializer": DBOSPortableJSONSerializer(),
                "use_listen_notify": False,
                "log_level": "WARNING",
            }
        )
        ended = Event()

        @DBOS.step(name="step")
        def step(kind: JobKind, lane: str) -> bool:
            try:
                return work(Job(kind, lane))
            except Exception:
                # Jobs handle their own errors, so the database is probably down. Retry until it is back.
                log.exception("job failed; trying again", kind=kind, lane=lane)
                time.sleep(POLL_SECONDS)
                return not ended.is_set()

        @DBOS.workflow(name=WORKFLOW, max_recovery_attempts=None)
        def workflow(kind: JobKind, lane: str) -> None:
            while step(kind, lane):
                pass

        try:
            DBOS.launch()
            for kind in get_args(JobKind):
                limit = concurrency if kind == "runs" else SHORT_JOBS_AT_ONCE
                DBOS.register_queue(
                    kind, partition_concurrency=1, worker_concurrency=limit, polling_interval_sec=POLL_SECONDS
                )
            self._seen = set()
            run_periodically(self._wake_changed_queues, WAKE_SECONDS, ended)
            yield
        finally:
            ended.set()
            DBOS.destroy(destroy_registry=True)

    def take_over(self) -> None:
        """Requeues the unfinished jobs of every worker that is no longer in the `workers` table."""
        with self._engine.connect() as connection:
            rows = connection.exec_driver_sql(
                f"SELECT DISTINCT executor_id FROM {self._table} "
                "WHERE status = 'PENDING' AND executor_id NOT IN (SELECT id FROM workers)"
            )
            dead = list(rows.scalars())
        if dead:
            log.warning("taking over", workers=dead)
            DBOS.recover_workflows(dead)

    def prune(self) -> None:
        before = (datetime.now(UTC) - KEEP_FINISHED).isoformat()
        while old := self._client.list_workflows(
            status=["SUCCESS", "ERROR"], end_time=before, limit=500, load_input=False, load_output=False
        ):
            self._client.delete_workflows([each.workflow_id for each in old])

    def _wake_changed_queues(self) -> None:
        """Wakes each queue whose jobs have changed. This query is much cheaper than DBOS's own poll."""
        with closing(self._engine.raw_connection()) as connection, closing(connection.cursor()) as cursor:
            cursor.execute(
                f"SELECT queue_name, status, count(*), max(created_at) FROM {self._table} "
                "WHERE status IN ('ENQUEUED', 'PENDING') GROUP BY queue_name, status"
            )
            now = {tuple(row) for row in cursor.fetchall()}
        changed = {row[0] for row in now ^ self._seen}
        self._seen = now
        for queue in changed & {row[0] for row in now if row[1] == "ENQUEUED"}:
            DBOS.wake_queue(queue)
