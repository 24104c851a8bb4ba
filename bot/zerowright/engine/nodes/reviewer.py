"""A reviewer judges the head commit afresh, in a worktree that is thrown away."""

from zerowright.core.answers import ReviewerAnswer
from zerowright.core.decide import Visit
from zerowright.core.errors import AgentFault
from zerowright.core.graph import ReviewerNode
from zerowright.core.steps import Reviewed, Step
from zerowright.engine.consult import Consultation
from zerowright.engine.prompting import prompt
from zerowright.engine.turn import Turn

MAX_DIFF = 150_000


def run(turn: Turn, visit: Visit, node: ReviewerNode) -> Step:
    run = turn.run
    consultation = Consultation(turn, visit, "reviewer")
    turn.say(f"Round {run.rounds}: {visit.name} is reviewing.")
    diff = turn.mirror.diff(run.pins.base, run.head)
    with turn.workshop.bench(run.head) as bench:
        try:
            text = prompt(node.prompt, run=run, diff=diff[:MAX_DIFF], cut=len(diff) > MAX_DIFF)
            answer = consultation.ask(bench, text, ReviewerAnswer)
        except AgentFault as fault:
            return consultation.faulted(fault, run.head)
    review = Reviewed(summary=answer.summary, findings=answer.findings, criteria=answer.criteria)
    return consultation.step("rejected" if review.blockers else "approved", review, run.head)
