"""What a person can ask of runs, at a terminal or through the API."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal, Protocol

from zerowright.core.agent_events import is_readable
from zerowright.core.errors import ConfigError
from zerowright.core.redaction import Redacted, Redactor
from zerowright.core.run import ACTIVE, Run
from zerowright.engine import control, watches
from zerowright.engine.commits import restored_mirror
from zerowright.engine.services import Services
from zerowright.ledger import logs, runs
from zerowright.ledger.database import Ledger
from zerowright.ledger.logs import Piece

Verb = Literal["stop", "kill", "resume", "approve"]


class Desk(Protocol):
    def find(self, prefix: str) -> Run: ...

    def newest(self, limit: int) -> list[Run]: ...

    def log(self, run: Run, after: int) -> list[Piece]:
        """The next page. It is empty when there is no more for now."""

    def patch(self, run: Run) -> Redacted: ...

    def tell(self, run: Run, verb: Verb, by: str, hint: str = "") -> Run: ...


@dataclass(frozen=True)
class LedgerDesk:
    ledger: Ledger
    services_for: Callable[[Run], Services]
    """Asked only for what needs more than the ledger."""

    def find(self, prefix: str) -> Run:
        with self.ledger.transaction() as tx:
            return runs.find(tx, prefix)

    def newest(self, limit: int) -> list[Run]:
        with self.ledger.transaction() as tx:
            return runs.newest(tx, limit)

    def log(self, run: Run, after: int) -> list[Piece]:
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
                obeyed = control.stop(services, tx, run, headline)
                if run.pull_lane and watches.call_off(services, tx, run.pull_lane, why, headline):
                    obeyed = True
            elif verb == "approve":
                obeyed = control.awaits_approval(run) and control.resume(
                    services, tx, run, by, "", "approved"
                )
            else:
                obeyed = control.resume(services, tx, run, by, hint)
            if not obeyed:
                follow = f" `zerowright logs -f {run.id}` follows it." if run.state in ACTIVE else ""
                raise ConfigError(f"Run {run.id} is {run.state}, so there is nothing to {verb}.{follow}")
            return runs.load(tx, run.id)


def whole_log(desk: Desk, run: Run, after: int = 0) -> Iterator[Piece]:
    while pieces := desk.log(run, after):
        yield from pieces
        after = pieces[-1].seq


@dataclass
class LogReader:
    """A run's log as a person reads it, each node's part under its address."""

    desk: Desk
    redact: Redactor
    _seen: int = 0
    _address: str = ""

    def unread(self, run: Run) -> Iterator[Redacted]:
        for piece in whole_log(self.desk, run, self._seen):
            self._seen = piece.seq
            if is_readable(piece.address):
                if piece.address != self._address:
                    self._address = piece.address
                    yield self.redact(f"── {piece.address}\n")
                yield piece.text
