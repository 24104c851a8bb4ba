"""The queue on DBOS, which keeps jobs across crashes. It knows lanes, and nothing of runs."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer, EnqueueOptions, run_dbos_database_migrations

from zerowright.engine.jobs import Job, JobKind
from zerowright.ledger.database import Ledger, Transaction

APPLICATION = "zerowright"
# Stored jobs name these two, so changing either would strand them at an upgrade.
WORKFLOW = "work"
VERSION = "1"

# The receiver is another process and cannot wake us, so deliveries are polled for more often.
POLL_SECONDS: dict[JobKind, float] = {
    "deliveries": 0.1,
    "runs": 0.5,
    "outbox": 0.5,
    "watches": 1,
    "schedules": 5,
}


class DurableQueue:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._working = False
        run_dbos_database_migrations(ledger.engine.url.render_as_string(hide_password=False))
        self._client = DBOSClient(
            system_database_engine=ledger.engine,
            serializer=DBOSPortableJSONSerializer(),
            application_name=APPLICATION,
            retry_connection_errors=False,
        )

    def put(self, tx: Transaction, job: Job) -> None:
        options = EnqueueOptions(
            workflow_name=WORKFLOW, queue_name=job.kind, queue_partition_key=job.lane, app_version=VERSION
        )
        if job.delay:
            options["delay_seconds"] = job.delay
        self._client.enqueue_in_transaction(tx.connection, options, job.kind, job.lane)
        tx.after_commit.append(lambda: self._wake(job.kind))

    @contextmanager
    def working(self, work: Callable[[Job], bool], concurrency: int) -> Iterator[None]:
        """Takes jobs until the block ends. `work` is called again for as long as it returns true."""
        DBOS(
            config={
                "name": APPLICATION,
                "application_version": VERSION,
                "system_database_url": self._ledger.engine.url.render_as_string(),
                "system_database_engine": self._ledger.engine,
                "serializer": DBOSPortableJSONSerializer(),
                "log_level": "WARNING",
            }
        )

        @DBOS.step(name="step")
        def step(kind: JobKind, lane: str) -> bool:
            return work(Job(kind, lane))

        @DBOS.workflow(name=WORKFLOW)
        def workflow(kind: JobKind, lane: str) -> None:
            while step(kind, lane):
                pass

        try:
            DBOS.launch()
            for kind, seconds in POLL_SECONDS.items():
                DBOS.register_queue(
                    kind,
                    partition_concurrency=1,
                    worker_concurrency=concurrency if kind == "runs" else None,
                    polling_interval_sec=seconds,
                )
            self._working = True
            yield
        finally:
            self._working = False
            DBOS.destroy(destroy_registry=True)

    def _wake(self, kind: JobKind) -> None:
        if self._working:
            DBOS.wake_queue(kind)
