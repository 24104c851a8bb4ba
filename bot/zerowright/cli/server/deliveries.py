"""`deliveries`: lists the webhooks that could not be handled, or replays one."""

import os

from zerowright.cli import terminal
from zerowright.cli.redactors import redactor
from zerowright.cli.runs.lookup import open_ledger
from zerowright.cli.settings import Settings
from zerowright.cli.wiring import wire
from zerowright.core.errors import ConfigError
from zerowright.engine.queue.jobs import DurableQueue, Job
from zerowright.ledger import deliveries


def list_failed(as_json: bool) -> None:
    ledger, redact = open_ledger(), redactor()
    with ledger.transaction() as tx:
        rows = deliveries.with_errors(tx)
    terminal.show_rows(redact, rows, as_json)
    if not rows and not as_json:
        terminal.show(redact("Every delivery has been handled."))


def replay(guid: str, as_json: bool = False) -> None:
    services = wire(Settings.load(), os.environ, DurableQueue)
    with services.ledger.transaction() as tx:
        lane = deliveries.reopen(tx, guid)
        if lane is None:
            fix = "`zerowright deliveries` lists those that failed."
            raise ConfigError(f"No stored delivery has the id {guid}. {fix}")
        services.queue.put(tx, Job("deliveries", lane))
    if as_json:
        terminal.show_json(services.redact, {"id": guid, "queued": True})
    else:
        terminal.show(services.redact("Queued. Anything that it did the first time is not done again."))
