"""An agent classifies, plans, answers or edits. Only a worker's edits are kept, and the host commits them."""

from zerowright.core.answers import ConductorAnswer, PlannerAnswer, WorkerAnswer
from zerowright.core.decide import Spot
from zerowright.core.errors import AgentFault
from zerowright.core.graph import AgentNode
from zerowright.core.steps import Answered, Classified, Examined, Planned, Step, Worked
from zerowright.engine.consult import Consultation
from zerowright.engine.turn import Turn
from zerowright.evidence.workshop import Bench

FILES_SHOWN = 300


def run(turn: Turn, spot: Spot, node: AgentNode) -> Step:
    consultation = Consultation(turn, spot, node)
    act = _edit if node.writes else {"conductor": _classify, "planner": _plan, "worker": _answer}[node.role]
    try:
        return act(consultation)
    except AgentFault as fault:
        return consultation.faulted(fault)


def _classify(consultation: Consultation) -> Step:
    turn, head = consultation.turn, consultation.turn.run.head
    files = sorted(turn.mirror.files(head), key=lambda path: (path.count("/"), path))[:FILES_SHOWN]
    with turn.workshop.bench(head, set_up=False) as bench:
        answer = consultation.ask(bench, "conductor", ConductorAnswer, lambda: head, files=sorted(files))
    outcome = "uncertain" if answer.complexity == "UNCERTAIN" else "classified"
    return consultation.step(outcome, Classified(complexity=answer.complexity, type=answer.type))


def _plan(consultation: Consultation) -> Step:
    head = consultation.turn.run.head
    with consultation.turn.workshop.bench(head) as bench:
        answer = consultation.ask(bench, "planner", PlannerAnswer, lambda: head)
    return consultation.step("planned", Planned(plan=answer.plan, criteria=answer.criteria))


def _answer(consultation: Consultation) -> Step:
    head = consultation.turn.run.head
    with consultation.turn.workshop.bench(head) as bench:
        answer = consultation.ask(bench, "answer", WorkerAnswer, lambda: head)
    return consultation.step(
        "answered" if answer.status == "done" else "blocked", Answered(summary=answer.summary)
    )


def _edit(consultation: Consultation) -> Step:
    turn, run = consultation.turn, consultation.turn.run
    template = "repair" if run.setbacks else "worker"
    with turn.workshop.bench(run.head, online=True) as bench:
        try:
            answer = consultation.ask(
                bench, template, WorkerAnswer, lambda: _commit(turn, bench, "Trial", "")
            )
        except AgentFault as fault:
            return consultation.faulted(fault, _commit(turn, bench, f"Unfinished: {run.title}", ""))
        commit = _commit(turn, bench, answer.title or run.title, answer.summary)
    outcome = (
        "blocked" if answer.status == "blocked" else "unchanged" if commit in _judged(turn) else "changed"
    )
    return consultation.step(outcome, Worked(summary=answer.summary, title=answer.title), commit)


def _judged(turn: Turn) -> list[str]:
    """The commits to which it is no progress to return."""
    # Resolving every conflict our way gives the starting tree, but as a merge it is progress.
    start = [] if turn.run.conflicts else [turn.run.pins.start]
    return [*start, *(examined.evidence.head for examined in turn.run.results(Examined))]


def _commit(turn: Turn, bench: Bench, title: str, summary: str) -> str:
    """A tree that the run has had before keeps its commit, and with that its verdicts."""
    tree = bench.worktree.snapshot()
    for earlier in _judged(turn):
        if turn.mirror.tree(earlier) == tree:
            return earlier
    return turn.mirror.commit(
        tree, turn.run.parents, turn.commit_message(title, summary), turn.run.pins.author
    )
