"""A worker edits a worktree. The host, not the worker, makes the commit."""

from zerowright.core.answers import WorkerAnswer
from zerowright.core.decide import Visit
from zerowright.core.errors import AgentFault
from zerowright.core.graph import AgentNode
from zerowright.core.steps import Examined, Step, Worked
from zerowright.engine.consult import Consultation
from zerowright.engine.turn import Turn
from zerowright.evidence.workshop import Bench


def run(turn: Turn, visit: Visit, node: AgentNode) -> Step:
    run = turn.run
    consultation = Consultation(turn, visit, "worker")
    turn.say(f"{visit.name} is working{_on_what(turn)}.", run.rounds + 1)
    with turn.workshop.bench(run.head, online=True) as bench:
        try:
            answer = consultation.ask(
                bench, node.prompt, WorkerAnswer, lambda: _commit(turn, bench, "Trial", "")
            )
        except AgentFault as fault:
            return consultation.faulted(fault, _commit(turn, bench, f"Unfinished: {run.title}", ""))
        commit = _commit(turn, bench, answer.title or run.title, answer.summary)

    if answer.status == "blocked":
        outcome = "blocked"
    else:
        outcome = "unchanged" if commit in _judged(turn) else "changed"
    return consultation.step(outcome, Worked(summary=answer.summary, title=answer.title), commit)


def _on_what(turn: Turn) -> str:
    if turn.run.rejected:
        return " on what the review rejected"
    failed = turn.run.violations or (turn.run.evidence and turn.run.evidence.broken)
    return " on what the checks found" if failed else ""


def _judged(turn: Turn) -> list[str]:
    """The commits to which it is no progress to return."""
    return [turn.run.pins.start, *(examined.evidence.head for examined in turn.run.results(Examined))]


def _commit(turn: Turn, bench: Bench, title: str, summary: str) -> str:
    """A tree that the run has had before keeps its commit, and with that its verdicts."""
    run, mirror = turn.run, turn.mirror
    tree = bench.worktree.snapshot()
    for earlier in _judged(turn):
        if mirror.tree(earlier) == tree:
            return earlier
    return mirror.commit(tree, run.parents, turn.commit_message(title, summary), run.pins.author)
