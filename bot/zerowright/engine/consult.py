"""Puts a prompt to the agent that the operator chose for a node."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from threading import Event, Thread

from zerowright.agents import runtimes
from zerowright.agents.base import A, Assignment, Memory
from zerowright.agents.transcript import Transcript
from zerowright.core.config import LEVELS, Level
from zerowright.core.decide import Spot
from zerowright.core.errors import AgentFault, Cancelled
from zerowright.core.graph import AgentNode, ReviewerNode, writes
from zerowright.core.steps import Fault, Result, Step
from zerowright.core.text import clip
from zerowright.engine.budget import Meter
from zerowright.engine.nodelog import NodeLog
from zerowright.engine.prompting import prompt
from zerowright.engine.turn import Turn
from zerowright.evidence.examine import run_check
from zerowright.evidence.workshop import Bench
from zerowright.ledger.memos import Memos

WATCH_SECONDS = 0.1


class Consultation:
    def __init__(self, turn: Turn, spot: Spot, node: AgentNode | ReviewerNode) -> None:
        self.turn, self.spot, self.node = turn, spot, node
        self.meter = Meter(turn)
        services = turn.services
        self._runtime = turn.config.runtime_for(spot.name, node.role, turn.run.pins.policy.roles)
        # A key in a file may have been rotated since the process started.
        for secret in runtimes.secrets(services.config, services.environ):
            services.redact.hold(secret)
        self._harness = runtimes.harness_for(self._runtime, services.config, services.environ, self._level())

    def ask(
        self, bench: Bench, template: str, answer: type[A], commit: Callable[[], str], **values: object
    ) -> A:
        """`commit` gives the commit that the agent means when it asks for a check."""
        run, workshop = self.turn.run, self.turn.workshop
        # Once there is evidence, its notes say what is absent.
        absent = [] if run.evidence else workshop.mirror.absent(run.head)
        values |= {"node": self.node, "item": self.spot.item, "absent": absent}
        self.meter.admit()
        with NodeLog(self.turn, self.spot.address).open() as log, self._while_it_speaks(log) as cancel:
            assignment = Assignment(
                role=self.node.role,
                node=self.spot.name,
                prompt=prompt(template, run=run, setup_failure=bench.setup_failure, **values),
                answer=answer,
                sandbox=bench.sandbox,
                room=replace(bench.room, cancel=cancel),
                seconds=run.pins.limits.node_minutes * 60,
                log=Transcript(self.turn.services.redact, log.write, log.keep),
                spend=self.meter.charge,
                admit=self.meter.admit,
                run_check=lambda name: run_check(workshop, commit(), name),
                memory=self._memory(),
            )
            try:
                return self._harness.run(assignment)
            finally:
                if bench.refused:
                    log.write(f"\nThe sandbox refused these hosts: {', '.join(bench.refused)}\n")

    def step(self, outcome: str, result: Result, commit: str | None = None) -> Step:
        step = self.turn.step(self.spot, outcome, result, commit)
        return step.model_copy(update={"spend": self.meter.spent})

    def faulted(self, fault: AgentFault, commit: str | None = None) -> Step:
        message = clip(self.turn.services.redact(str(fault)), 1_000)
        outcome = "crash" if fault.kind == "provider" else fault.kind
        return self.step(outcome, Fault(cause=fault.kind, message=message), commit)

    def _level(self) -> Level:
        level = self._runtime.level or self.node.level
        if self._runtime.escalate and writes(self.node):
            return LEVELS[min(LEVELS.index(level) + self.turn.run.setbacks, len(LEVELS) - 1)]
        return level

    def _memory(self) -> Memory | None:
        if not (self._runtime.keep_conversation and writes(self.node)):
            return None
        memos = Memos(self.turn.services.ledger, self.turn.run.order.home)
        key = f"conversation:{self.turn.run.id}"
        return Memory(memos.get(key), lambda conversation: memos.put(key, conversation))

    @contextmanager
    def _while_it_speaks(self, log: NodeLog) -> Iterator[Event]:
        """Gives an event that is set when the run is cancelled, or the agent has long been silent."""
        cancel, minutes = Event(), self.turn.run.pins.limits.silence_minutes

        def watch() -> None:
            while not cancel.wait(WATCH_SECONDS):
                if self.turn.cancel.is_set() or time.monotonic() - log.last_heard > minutes * 60:
                    cancel.set()

        Thread(target=watch, daemon=True).start()
        try:
            yield cancel
        except Cancelled:
            if self.turn.cancel.is_set():
                raise
            message = f"The agent was silent for {minutes:g} minutes, the limit `limits.silence_minutes`."
            raise AgentFault("timeout", message) from None
        finally:
            cancel.set()
