"""What a person can ask of runs, at a terminal or through the API."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal, Protocol

from zerowright.core.agent_events import is_readable
from zerowright.core.errors import ConfigError
from zerowright.core.redaction.redactor import Redacted, Redactor
from zerowright.core.runs.run import ACTIVE, Run
from zerowright.engine.actions import watches
from zerowright.engine.actions.stop_resume import awaits_approval, resume_run, stop_run
from zerowright.engine.commits import restored_mirror
from zerowright.engine.services import Services
from zerowright.ledger import logs, runs
from zerowright.ledger.database import Ledger
from zerowright.ledger.logs import LogChunk

Verb = Literal["stop", "kill", "resume", "approve"]


class RunClient(Protocol):
    def find(self, prefix: str) -> Run: ...

    def newest(self, limit: int) -> list[Run]: ...

    def log(self, run: Run, after: int) -> list[LogChunk]:
        """The next page. It is empty when there is no more for now."""

    def patch(self, run: Run) -> Redacted: ...

    def tell(self, run: Run, verb: Verb, by: str, hint: str = "") -> Run: ...


@dataclass(frozen=True)
class LocalRuns:
    ledger: Ledger
    services_for: Callable[[Run], Services]
    """Asked only for what needs more than the ledger."""

    def find(self, prefix: str) -> Run:
        with self.ledger.transaction() as tx:
            return runs.find(tx, prefix)

    def newest(self, limit: int) -> list[Run]:
        with self.ledger.transaction() as tx:
            return runs.newest(tx, limit)

    def log(self, run: Run, after: int) -> list[LogChunk]:
        with self.ledger.transaction() as tx:
            return logs.page(tx, run.id, after)

    def patch(self, run: Run) -> Redacted:
        services = self.services_for(run)
        if not run.changed:
            return services.redact("")
        return services.redact(restored_mirror(services, run).patch(run.pins.start, run.head))

    def tell(self, run: Run, verb: Verb, by: str, hint: str = "") -> Run:
        services = self.services_for(run)
        with self.ledger.transaction() as tx:
            if verb == "stop" and runs.ask_to_stop(tx, run.id, by):
                obeyed = True
            elif verb in ("stop", "kill"):
                why, headline = f"{by} stopped it", f"Stopped by {by}."
                obeyed = stop_run(services, tx, run, headline)
                if run.pull_lane and watches.cancel_with_repairs(services, tx, run.pull_lane, why, headline):
                    obeyed = True
            elif verb == "approve":
                obeyed = awaits_approval(run) and resume_run(services, tx, run, by, "", "approved")
            else:
                obeyed = resume_run(services, tx, run, by, hint)
            if not obeyed:
                follow = f" `zerowright logs -f {run.id}` follows it." if run.state in ACTIVE else ""
                raise ConfigError(f"Run {run.id} is {run.state}, so there is nothing to {verb}.{follow}")
            return runs.load(tx, run.id)


def whole_log(client: RunClient, run: Run, after: int = 0) -> Iterator[LogChunk]:
    while pieces := client.log(run, after):
        yield from pieces
        after = pieces[-1].seq


@dataclass
class LogReader:
    """A run's log as a person reads it, each node's part under its address."""

    client: RunClient
    redact: Redactor
    _seen: int = 0
    _address: str = ""

    def unread(self, run: Run) -> Iterator[Redacted]:
        for piece in whole_log(self.client, run, self._seen):
            self._seen = piece.seq
            if is_readable(piece.address):
                if piece.address != self._address:
                    self._address = piece.address
                    yield self.redact(f"── {piece.address}\n")
                yield piece.text
