"""Puts a prompt to the agent that the operator chose for a node."""

from collections.abc import Callable
from dataclasses import dataclass, field

from zerowright.agents.base import A, Assignment
from zerowright.agents.runtimes import harness_for
from zerowright.core.answers import Role
from zerowright.core.decide import Visit
from zerowright.core.errors import AgentFault
from zerowright.core.spend import Spend
from zerowright.core.steps import Fault, Result, Step
from zerowright.core.text import clip
from zerowright.engine.nodelog import NodeLog
from zerowright.engine.prompting import prompt
from zerowright.engine.turn import Turn
from zerowright.evidence.examine import run_check
from zerowright.evidence.workshop import Bench


@dataclass
class Consultation:
    turn: Turn
    visit: Visit
    role: Role
    spend: Spend = field(default_factory=Spend)

    def __post_init__(self) -> None:
        services = self.turn.services
        runtime = services.config.runtime_for(self.visit.name, self.role)
        self._harness = harness_for(runtime, services.config, services.environ)

    def ask(
        self, bench: Bench, template: str, answer: type[A], commit: Callable[[], str], **values: object
    ) -> A:
        """`commit` gives the commit that the agent means when it asks for a check."""
        run, workshop = self.turn.run, self.turn.workshop
        absent = workshop.mirror.absent(run.head)
        text = prompt(template, run=run, absent=absent, setup_failure=bench.setup_failure, **values)
        with NodeLog(self.turn, self.visit.address).open() as log:
            assignment = Assignment(
                role=self.role,
                node=self.visit.name,
                prompt=text,
                answer=answer,
                sandbox=bench.sandbox,
                room=bench.room,
                seconds=run.pins.limits.node_minutes * 60,
                log=log.write,
                spend=self._charge,
                run_check=lambda name: run_check(workshop, commit(), name),
            )
            return self._harness.run(assignment)

    def step(self, outcome: str, result: Result, commit: str) -> Step:
        visit = self.visit
        return Step(
            address=visit.address,
            node=visit.name,
            outcome=outcome,
            result=result,
            commit=commit,
            spend=self.spend,
        )

    def faulted(self, fault: AgentFault, commit: str) -> Step:
        message = clip(self.turn.services.redact(str(fault)), 1_000)
        return self.step(fault.kind, Fault(cause=fault.kind, message=message), commit)

    def _charge(self, spend: Spend) -> None:
        self.spend += spend
