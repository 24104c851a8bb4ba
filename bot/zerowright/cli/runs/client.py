"""Makes the client that stops, resumes or exports a run, wherever that run lives."""

import os

from zerowright.cli.runs.lookup import reader_for
from zerowright.cli.settings import Settings
from zerowright.cli.wiring import wire, wire_for_terminal
from zerowright.core.runs.run import Run
from zerowright.engine.queue.jobs import DurableQueue
from zerowright.engine.run_client import LocalRuns, RunClient
from zerowright.engine.services import Services
from zerowright.ledger.run_reader import StoredRuns


def client_for(target: str | None, run_id: str) -> RunClient:
    wired: dict[str, Services] = {}

    def services_for(run: Run) -> Services:
        """Cached by run, so that jobs are queued in the same in-memory queue that is drained."""
        return wired.get(run.id) or wired.setdefault(run.id, _services_for(run))

    found = reader_for(target, run_id)
    return LocalRuns(found.ledger, services_for) if isinstance(found, StoredRuns) else found


def _services_for(run: Run) -> Services:
    if run.order.is_inline:
        return wire_for_terminal(run.order.choices, on_github=run.order.repository is not None)
    # The App's workers run it, so its jobs go to their queue.
    return wire(Settings.load(), os.environ, DurableQueue)
