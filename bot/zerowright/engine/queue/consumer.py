"""Runs the jobs of a `DurableQueue` on DBOS, which shares them among workers and keeps them across crashes.

DBOS is slow to import, so this module is imported only where a worker runs.
"""

import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime, timedelta
from threading import Event
from typing import NamedTuple, get_args

import sqlalchemy as sa
import structlog
from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer, EnqueueOptions

from zerowright.core.errors import ConfigError
from zerowright.engine.queue.jobs import DurableQueue, Job, JobKind
from zerowright.engine.queue.periodic import run_periodically
from zerowright.ledger import jobs
from zerowright.ledger.database import UNAVAILABLE, Ledger, Transaction
from zerowright.ledger.wakeups import Wait, wakeups_for

APPLICATION = "zerowright"
# Stored jobs name these two, so changing either would orphan them at an upgrade.
WORKFLOW = "work"
VERSION = "1"

BUSY_SECONDS = 0.05
"""How often a worker looks at the jobs while one waits for its turn."""
POLL_SECONDS = 3
"""How often it looks when none does, in case a wake-up was lost."""
_PAUSE_SECONDS = 0.01
"""The least time between two looks, however many wake-ups arrive."""
DBOS_POLL_SECONDS = 30
SHORT_JOBS_AT_ONCE = 16
TAKE_OVER_SECONDS = 1
ABANDONED_SECONDS = 5
"""How long a worker may hold a job without running it, before the job is queued again."""
KEEP_FINISHED = timedelta(hours=1)

# In DBOS's table, a job that waits for its turn is ENQUEUED, and one that a worker has taken is PENDING.
# SQLite uses DBOS's indexes only if a query repeats this condition word for word.
_UNFINISHED = "status IN ('ENQUEUED', 'PENDING')"
# For each queue: its lanes that have a running job, and those whose next job could start.
_COUNT_JOBS = f"""
SELECT queue_name, is_running, count(*), sum(waiting), max(newest) FROM (
    SELECT queue_name, max(workflow_uuid) AS newest,
        max(CASE status WHEN 'PENDING' THEN 1 ELSE 0 END) AS is_running,
        count(CASE status WHEN 'ENQUEUED' THEN 1 END) AS waiting
    FROM {{table}} WHERE {_UNFINISHED} GROUP BY queue_name, queue_partition_key
) AS lanes GROUP BY queue_name, is_running
"""
_WAITING_IN_LANE = f"""
SELECT 1 FROM {{table}}
WHERE {_UNFINISHED} AND status = 'ENQUEUED' AND queue_name = :kind AND queue_partition_key = :lane LIMIT 1
"""
_DEAD_WORKERS = """
SELECT DISTINCT executor_id FROM {table}
WHERE status = 'PENDING' AND executor_id NOT IN (SELECT id FROM workers)
"""
_TAKEN_BY = "SELECT workflow_uuid FROM {table} WHERE status = 'PENDING' AND executor_id = :worker"
_DISOWN = """
UPDATE {table} SET executor_id = 'nobody'
WHERE status = 'PENDING' AND executor_id = :worker AND workflow_uuid = :id
"""

log = structlog.get_logger()


class _JobCount(NamedTuple):
    queue: str
    is_running: int
    lanes: int
    waiting: int
    newest: str
    """The id of the latest job. It tells a new job from one that has just ended."""


def migrate(ledger: Ledger) -> None:
    """Creates or upgrades DBOS's tables, which are in the ledger's database."""
    try:
        DBOS.migrate(_url(ledger))
    except Exception as error:
        raise ConfigError(
            f"Cannot create the job queue's tables: {str(getattr(error, 'orig', error)).strip()}. Check the "
            "database's disk space and, on PostgreSQL, that its user may create the schema `dbos`."
        ) from None


def _url(ledger: Ledger) -> str:
    return ledger.engine.url.render_as_string(hide_password=False)


class Consumer:
    def __init__(self, ledger: Ledger, worker: str, work: Callable[[Job], bool]) -> None:
        """`work` is called for each job, and again for as long as it returns true."""
        self._ledger, self._worker, self._work = ledger, worker, work
        self._wakeups, self._ended = wakeups_for(ledger), Event()
        self._running: set[str] = set()
        self._idle: set[str] = set()
        """The ids of the jobs that this worker had taken but was not running, at the last look."""
        self._table = "workflow_status" if ledger.engine.dialect.name == "sqlite" else "dbos.workflow_status"
        migrate(ledger)
        self._client = DBOSClient(
            system_database_engine=ledger.engine,
            serializer=DBOSPortableJSONSerializer(),
            application_name=APPLICATION,
            retry_connection_errors=False,
        )

    @contextmanager
    def consuming(self, runs_at_once: int) -> Iterator[None]:
        """Takes jobs until the block ends."""
        DBOS(
            config={
                "name": APPLICATION,
                "application_version": VERSION,
                "executor_id": self._worker,
                "system_database_url": _url(self._ledger),
                "system_database_engine": self._ledger.engine,
                "serializer": DBOSPortableJSONSerializer(),
                "use_listen_notify": False,
                "log_level": "WARNING",
            }
        )

        # It has no steps for DBOS to record: what is done is in the ledger, so a recovered job starts afresh.
        @DBOS.workflow(name=WORKFLOW, max_recovery_attempts=None)
        def workflow(kind: JobKind, lane: str) -> None:
            self._running.add(job_id := str(DBOS.workflow_id))
            self._idle.discard(job_id)
            try:
                self._run(Job(kind, lane))
            finally:
                self._running.discard(job_id)

        # Before the launch, since DBOS looks for new queues only once a second.
        for kind in get_args(JobKind):
            self._client.register_queue(
                kind,
                partition_concurrency=1,
                worker_concurrency=runs_at_once if kind == "runs" else SHORT_JOBS_AT_ONCE,
                polling_interval_sec=DBOS_POLL_SECONDS,
            )
        try:
            DBOS.launch()
            run_periodically(self._watch_jobs, 0, self._ended)
            run_periodically(self._take_over, TAKE_OVER_SECONDS, self._ended)
            run_periodically(self._give_up_abandoned, ABANDONED_SECONDS, self._ended)
            run_periodically(self._prune, KEEP_FINISHED.total_seconds(), self._ended)
            yield
        finally:
            self._ended.set()
            self._wake_workers()
            DBOS.destroy(destroy_registry=True)

    def _run(self, job: Job) -> None:
        while not self._ended.is_set():
            try:
                if not self._work(job):
                    return
            except Exception:
                # Jobs handle their own errors, so the database is probably down. Retry until it is back.
                log.exception("job failed; trying again", kind=job.kind, lane=job.lane)
                self._ended.wait(POLL_SECONDS)
        # This worker is stopping, so the rest of the job is for the next.
        with self._ledger.transaction() as tx:
            DurableQueue(self._ledger).put(tx, job)

    def _watch_jobs(self) -> None:
        """Hands due jobs to DBOS, and wakes each changed queue in which one could start.

        This is much cheaper than DBOS's own poll.
        """
        seen: set[_JobCount] = set()
        retry_at = 0.0
        wait: Wait
        with ExitStack() as stack:
            try:
                wait = stack.enter_context(self._wakeups.listening())
            except OSError as error:  # Some file systems have no named pipes.
                log.warning("cannot listen for wake-ups; polling for jobs", reason=str(error))
                wait = self._wait_briefly
            while not self._ended.is_set():
                with self._ledger.transaction() as tx:
                    if (until_due := jobs.seconds_until_due(tx)) == 0:
                        self._enqueue_due(tx)
                    counts = set(map(_JobCount._make, tx.execute(self._sql(_COUNT_JOBS))))
                can_start = {each.queue for each in counts if not each.is_running}
                if time.monotonic() > retry_at:  # A queue that was woken may have met another worker's lock.
                    seen, retry_at = set(), time.monotonic() + POLL_SECONDS
                for queue in can_start & {each.queue for each in counts ^ seen}:
                    DBOS.wake_queue(queue)
                seen = counts
                self._ended.wait(_PAUSE_SECONDS)
                until_needed = 0 if any(each.waiting for each in counts) else until_due
                wait(max(BUSY_SECONDS, min(POLL_SECONDS, until_needed)))

    def _wait_briefly(self, _seconds: float) -> None:
        self._ended.wait(BUSY_SECONDS)

    def _enqueue_due(self, tx: Transaction) -> None:
        """A job that already waits in the same lane will find the work too, so none is queued behind it."""
        for kind, lane in jobs.take_due(tx):
            if not tx.execute(self._sql(_WAITING_IN_LANE), kind=kind, lane=lane).first():
                options = EnqueueOptions(
                    workflow_name=WORKFLOW,
                    # Sorts by time, which DBOS itself may record only in whole seconds.
                    workflow_id=f"{time.time_ns()}-{secrets.token_hex(4)}",
                    queue_name=kind,
                    queue_partition_key=lane,
                    app_version=VERSION,
                )
                self._client.enqueue_in_transaction(tx.connection, options, kind, lane)
        # For the other workers, since this one may have no room for them.
        self._wakeups.send(tx)

    def _take_over(self) -> None:
        """Requeues the unfinished jobs of every worker that is no longer in the `workers` table."""
        with self._ledger.transaction() as tx:
            dead = list(tx.execute(self._sql(_DEAD_WORKERS)).scalars())
        if dead:
            log.warning("taking over", workers=dead)
            DBOS.recover_workflows(dead)
            self._wake_workers()

    def _give_up_abandoned(self) -> None:
        """Leaves to `_take_over` each job that DBOS dropped because it could not write, as on a full disk.

        Such a job still counts as running, so it would block its lane until the worker was restarted.
        """
        with self._ledger.transaction() as tx:
            idle = set(tx.execute(self._sql(_TAKEN_BY), worker=self._worker).scalars()) - self._running
            for job_id in idle & self._idle:
                tx.execute(self._sql(_DISOWN), worker=self._worker, id=job_id)
        self._idle = idle

    def _prune(self) -> None:
        before = (datetime.now(UTC) - KEEP_FINISHED).isoformat()
        while old := self._client.list_workflows(
            status=["SUCCESS", "ERROR"], end_time=before, limit=500, load_input=False, load_output=False
        ):
            self._client.delete_workflows([each.workflow_id for each in old])

    def _wake_workers(self) -> None:
        with suppress(*UNAVAILABLE), self._ledger.transaction() as tx:
            self._wakeups.send(tx)

    def _sql(self, query: str) -> sa.TextClause:
        return sa.text(query.format(table=self._table))
