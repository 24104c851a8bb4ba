"""One worker's hold on one run, from raising its epoch until the next step is recorded."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from threading import Event, Thread

from zerowright.core.config import Config
from zerowright.core.decide import Spot
from zerowright.core.errors import ZerowrightError
from zerowright.core.evidence import Remark
from zerowright.core.redaction import Redacted
from zerowright.core.run import Notice, Run
from zerowright.core.steps import Delivered, Result, Resumed, Step
from zerowright.engine import outbox, watches
from zerowright.engine.announce import announce
from zerowright.engine.commits import restored_mirror
from zerowright.engine.services import Services
from zerowright.evidence import guard
from zerowright.evidence.workshop import Workshop
from zerowright.github.writes import Made
from zerowright.ledger import outbox as letters
from zerowright.ledger import runs
from zerowright.ledger.database import Transaction
from zerowright.workspace.folder import remove
from zerowright.workspace.mirror import Mirror

WATCH_SECONDS = 0.2
MAX_MESSAGE = 4_000


class Pending(Exception):
    """The run needs something sent first. The outbox wakes it, so it holds no worker meanwhile."""


@dataclass
class Turn:
    services: Services
    run: Run
    cancel: Event = field(default_factory=Event)

    @contextmanager
    def held(self) -> Iterator[None]:
        """Kills the turn's sandboxes once the run is stopped or taken over, and leaves no worktree."""
        Thread(target=self._watch, daemon=True).start()
        try:
            yield
        finally:
            self.cancel.set()
            remove(self.services.scratch(self._name))

    @contextmanager
    def fenced(self) -> Iterator[Transaction]:
        with self.services.ledger.transaction() as tx:
            runs.fence(tx, self.run)
            yield tx

    @cached_property
    def config(self) -> Config:
        return self.services.config.choosing(self.run.order.choices.provider, self.run.order.choices.model)

    @cached_property
    def workshop(self) -> Workshop:
        run = self.run
        workshop = self.services.workshop(
            run.order.home, run.pins.policy, run.pins.trusted, self._name, self.cancel
        )
        # A resume often follows a change to the machine, so it starts a new job.
        job = f"{run.id}/{len(run.results(Resumed))}"
        return replace(workshop, mirror=restored_mirror(self.services, run), job=job)

    @property
    def mirror(self) -> Mirror:
        return self.workshop.mirror

    def violations(self) -> list[Remark]:
        """What our own commit does that no push may carry."""
        run = self.run
        found = guard.violations(self.mirror, run.pins.policy, self.services.redact, run.parents, run.head)
        return found + guard.unresolved(self.mirror, run.head, run.conflicts)

    def commit_message(self, title: str, summary: str) -> Redacted:
        render, credit = self.services.render, self.run.order.credit
        trailer = f"Co-authored-by: {credit.name} <{credit.email}>" if credit else ""
        return render.redact(
            "\n\n".join(filter(None, [render.title(title), render.plain(summary, MAX_MESSAGE), trailer]))
        )

    def say(self, notice: Notice) -> None:
        if notice != self.run.notice:
            with self.fenced() as tx:
                announce(self.services, tx, self.run.id, "running", notice)

    def step(self, spot: Spot, outcome: str, result: Result, commit: str | None = None) -> Step:
        return Step(
            address=spot.address,
            node=spot.label,
            outcome=outcome,
            result=result,
            commit=commit or self.run.head,
        )

    def record(self, step: Step) -> None:
        is_new = step.commit not in {self.run.pins.start, *(earlier.commit for earlier in self.run.steps)}
        bundle = (
            self.mirror.bundle(step.commit, [self.run.pins.start, self.run.pins.trusted]) if is_new else None
        )
        with self.fenced() as tx:
            if bundle:
                runs.keep_bundle(tx, self.run.id, step.commit, bundle)
            runs.append(tx, self.run.id, step)
            if isinstance(step.result, Delivered) and step.result.pull:
                runs.link_pull(tx, self.run.id, self.run.order.github.lane(step.result.pull.number))
                if self.run.changed:
                    watches.follow_push(self.services, tx, self.run, step.result.pull)

    def send(self, name: str, effect: outbox.Effect) -> Made:
        """Raises `Pending` until it has been sent, so a node that calls this starts over from its top."""
        with self.fenced() as tx:
            letter = letters.find(tx, outbox.key_of(self.run, name))
            if letter is None:
                outbox.post(self.services, tx, self.run, name, effect, awaited=True)
        if letter is None or letter.state == "pending":
            raise Pending
        if letter.state == "failed":
            raise ZerowrightError(letter.error)
        return Made.model_validate_json(letter.result or "{}")

    @property
    def _name(self) -> str:
        return f"{self.run.id}-{self.run.epoch}"

    def _watch(self) -> None:
        try:
            while not self.cancel.wait(WATCH_SECONDS):
                with self.services.ledger.transaction() as tx:
                    if not runs.holds(tx, self.run):
                        return
        finally:
            self.cancel.set()
