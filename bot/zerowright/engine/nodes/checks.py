"""The host runs the checks. No model has a say."""

from zerowright.core.decide import Spot
from zerowright.core.evidence import Grade
from zerowright.core.steps import Examined, Step
from zerowright.engine.reading import parts
from zerowright.engine.turn import Turn
from zerowright.evidence.examine import examine


def run(turn: Turn, spot: Spot) -> Step:
    run = turn.run
    evidence = examine(turn.workshop, run.base, run.head).noting([*turn.workshop.notes, *run.pins.notes])
    result = Examined(
        evidence=evidence, violations=turn.violations(), parts=parts(turn.mirror.changes(run.base, run.head))
    )
    return turn.step(
        spot, "failed" if evidence.grade is Grade.FAILED or result.violations else "passed", result
    )
