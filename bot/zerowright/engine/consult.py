"""Puts a prompt to the agent that the operator chose for a node."""

from dataclasses import dataclass, field

from zerowright.agents.base import A, Assignment
from zerowright.agents.runtimes import harness_for
from zerowright.core.answers import Role
from zerowright.core.decide import Visit
from zerowright.core.errors import AgentFault
from zerowright.core.spend import Spend
from zerowright.core.steps import Fault, Result, Step
from zerowright.engine.nodelog import NodeLog
from zerowright.engine.turn import Turn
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

    def ask(self, bench: Bench, prompt: str, answer: type[A]) -> A:
        with NodeLog(self.turn, self.visit.address).open() as log:
            assignment = Assignment(
                role=self.role,
                node=self.visit.name,
                prompt=prompt,
                answer=answer,
                sandbox=bench.sandbox,
                room=bench.room,
                seconds=self.turn.run.pins.limits.node_minutes * 60,
                log=log.write,
                spend=self._charge,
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
        message = self.turn.services.redact(str(fault))
        return self.step(fault.kind, Fault(cause=fault.kind, message=message), commit)

    def _charge(self, spend: Spend) -> None:
        self.spend += spend
