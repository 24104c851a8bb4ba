"""A worker's exclusive claim on a run. It lasts for one step, and all the step's writes go through it."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from threading import Event

from zerowright.core import commit_message
from zerowright.core.config.operator import Config
from zerowright.core.errors import ZerowrightError
from zerowright.core.evidence import Observation
from zerowright.core.notice import Notice
from zerowright.core.preparation import Preparation
from zerowright.core.redaction.redactor import Redacted
from zerowright.core.runs.decide import NodeRef
from zerowright.core.runs.run import Run
from zerowright.core.runs.steps import Delivered, Resumed, Step, StepResult
from zerowright.engine.actions import watches
from zerowright.engine.commits import external_origin, restored_mirror
from zerowright.engine.outbox.post import Effect, outbox_key, post_for_run
from zerowright.engine.outbox.status import set_status
from zerowright.engine.services import Services
from zerowright.environment.environments import Environments
from zerowright.evidence import push_guard
from zerowright.github import markdown
from zerowright.github.writes import WriteResult
from zerowright.ledger import outbox, runs
from zerowright.ledger.database import UNAVAILABLE, Transaction
from zerowright.workspace.folder import remove
from zerowright.workspace.mirror import Mirror

MAX_MESSAGE = 4_000


class WaitingForOutbox(Exception):
    """The run needs something sent first. It frees its worker, and the outbox queues it again."""


@dataclass
class RunClaim:
    services: Services
    run: Run
    cancel: Event = field(default_factory=Event)
    _preparations: list[Preparation] = field(default_factory=list)

    @contextmanager
    def held(self) -> Iterator[None]:
        """Sets `cancel` if the run is stopped or taken over, and at the end cleans up and releases it."""
        try:
            with self.services.claim_watcher.watching(self.run, self.cancel):
                yield
        finally:
            self.cancel.set()
            remove(self.services.scratch(self._name))
            with suppress(*UNAVAILABLE), self.services.ledger.transaction() as tx:
                runs.release(tx, self.run)

    @contextmanager
    def fenced(self) -> Iterator[Transaction]:
        """A transaction that raises `Cancelled` if the claim has been lost."""
        with self.services.ledger.transaction() as tx:
            runs.fence(tx, self.run)
            yield tx

    @cached_property
    def config(self) -> Config:
        return self.services.config.with_default_runtime(
            self.run.order.choices.provider, self.run.order.choices.model
        )

    @cached_property
    def environments(self) -> Environments:
        run, services, pins = self.run, self.services, self.run.pins
        base = services.environments(run.order.home, pins.policy, pins.trusted, self._name, self.cancel)
        # A resume often follows a change to the machine, so it starts a new job.
        job = f"{run.id}/{len(run.results(Resumed))}"
        origin = partial(external_origin, services, run)
        return replace(
            base,
            mirror=restored_mirror(services, run),
            job=job,
            origin=origin,
            record=self._preparations.append,
        )

    @property
    def mirror(self) -> Mirror:
        return self.environments.mirror

    def violations(self, commit: str | None = None) -> list[Observation]:
        """Why the commit, or the head, may not be pushed: protected paths, credentials, conflict markers."""
        run, redact, commit = self.run, self.services.redact, commit or self.run.head
        found = push_guard.violations(self.mirror, run.pins.policy, redact, run.parents, commit)
        return found + push_guard.unresolved_conflicts(self.mirror, commit, run.conflicts)

    def commit_message(self, title: str, summary: str) -> Redacted:
        """A message in the repository's style, which credits the person who started the run."""
        run, render, credit = self.run, self.services.render, self.run.order.credit
        # A merge keeps git's own wording, which tools that lint commits know.
        recent = [] if title.startswith("Merge ") else self.mirror.subjects(run.pins.base)
        body = render.plain(summary, MAX_MESSAGE)
        message = commit_message.compose(render.title(title), body, recent, is_fix=run.task_type == "DEBUG")
        trailer = f"\n\nCo-authored-by: {credit.name} <{credit.email}>" if credit else ""
        # Escaped again, since a `fix:` before the title could close an issue.
        return render.redact(markdown.plain(message) + trailer)

    def set_notice(self, notice: Notice) -> None:
        if notice != self.run.notice:
            with self.fenced() as tx:
                set_status(self.services, tx, self.run.id, "running", notice)

    def step(self, ref: NodeRef, outcome: str, result: StepResult, commit: str | None = None) -> Step:
        commit = commit or self.run.head
        return Step(address=ref.address, node=ref.label, outcome=outcome, result=result, commit=commit)

    def take_preparations(self) -> list[Preparation]:
        """What any of the claim's threads has done to prepare environments, since this was last asked."""
        taken = []
        with suppress(IndexError):
            while True:
                taken.append(self._preparations.pop(0))
        return taken

    @contextmanager
    def storing(self, commit: str | None) -> Iterator[Transaction]:
        """A fenced transaction that stores a git bundle of the commit, if that is new to the run."""
        run, pins = self.run, self.run.pins
        known = {pins.start, *(step.commit_to_keep for step in run.steps)}
        bundle = commit and commit not in known and self.mirror.bundle(commit, [pins.start, pins.trusted])
        with self.fenced() as tx:
            if commit and bundle:
                runs.add_bundle(tx, run.id, commit, bundle)
            yield tx

    def record(self, step: Step) -> None:
        """Stores the step, with a git bundle of its commit if that is new."""
        with self.storing(step.commit_to_keep) as tx:
            runs.append(tx, self.run.id, step.model_copy(update={"preparations": self.take_preparations()}))
            if isinstance(step.result, Delivered) and step.result.pull:
                runs.link_pull(tx, self.run.id, self.run.order.github.lane(step.result.pull.number))
                if self.run.changed:
                    watches.follow_push(tx, self.run, step.result.pull, self.services.config.ship)

    def send(self, name: str, effect: Effect) -> WriteResult:
        """Returns the write's result. Until it is sent, raises `WaitingForOutbox`; the node reruns."""
        return self.send_all({name: effect})[0]

    def send_all(self, effects: Mapping[str, Effect]) -> list[WriteResult]:
        """As `send`, for several writes by name. They are sent in order, and the node reruns only once."""
        with self.fenced() as tx:
            entries = {name: outbox.find(tx, outbox_key(self.run, name)) for name in effects}
            for name in (name for name, entry in entries.items() if entry is None):
                post_for_run(self.services.queue, tx, self.run, name, effects[name], awaited=True)
        return [_result_of(entry) for entry in entries.values()]

    @property
    def _name(self) -> str:
        return f"{self.run.id}-{self.run.epoch}"


def _result_of(entry: outbox.OutboxEntry | None) -> WriteResult:
    if entry is None or entry.state == "pending":
        raise WaitingForOutbox
    if entry.state == "failed":
        raise ZerowrightError(entry.error)
    return WriteResult.model_validate_json(entry.result or "{}")
