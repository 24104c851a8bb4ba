"""Notices when a claim on a run has ended, because the run was stopped or another worker took it over."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Lock, Thread

import structlog

from zerowright.core.runs.run import Run
from zerowright.ledger import runs
from zerowright.ledger.database import Ledger

POLL_SECONDS = 0.2

log = structlog.get_logger()


class ClaimWatcher:
    """Checks all of a process's claims with one query, in a thread that runs only while there are any."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._lock = Lock()
        self._claims: dict[Event, Run] = {}
        self._is_polling = False

    @contextmanager
    def watching(self, run: Run, cancel: Event) -> Iterator[None]:
        """Sets `cancel` if, within the block, the claim under which `run` was loaded ends."""
        with self._lock:
            if not self._is_polling:
                Thread(target=self._poll, daemon=True).start()
                self._is_polling = True
            self._claims[cancel] = run
        try:
            yield
        finally:
            with self._lock:
                del self._claims[cancel]

    def _poll(self) -> None:
        while True:
            time.sleep(POLL_SECONDS)
            with self._lock:
                if not (claims := self._claims.copy()):
                    self._is_polling = False
                    return
            epochs = self._epochs([run.id for run in claims.values()])
            for cancel, run in claims.items():
                if epochs.get(run.id) != run.epoch:
                    cancel.set()

    def _epochs(self, run_ids: list[str]) -> dict[str, int]:
        try:
            with self._ledger.transaction() as tx:
                return runs.epochs(tx, run_ids)
        except Exception as error:  # A run may be stopped meanwhile, so no agent may go on.
            log.warning("steps cancelled: the database is unavailable", runs=run_ids, reason=str(error))
            return {}
