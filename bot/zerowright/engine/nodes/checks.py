"""The host runs the checks. No model has a say."""

from zerowright.core.decide import Visit
from zerowright.core.evidence import Grade
from zerowright.core.steps import Examined, Step
from zerowright.engine.turn import Turn
from zerowright.evidence.examine import examine


def run(turn: Turn, visit: Visit) -> Step:
    run = turn.run
    turn.say("running the checks.", run.rounds)
    evidence = examine(turn.workshop, run.base, run.head).noting(run.pins.notes)
    result = Examined(evidence=evidence, violations=turn.violations())
    outcome = "failed" if evidence.grade is Grade.FAILED or result.violations else "passed"
    return Step(address=visit.address, node=visit.name, outcome=outcome, result=result, commit=run.head)
