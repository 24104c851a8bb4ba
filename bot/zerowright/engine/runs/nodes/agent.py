"""An agent classifies, plans, answers or edits. Only a worker's edits are kept, and the host commits them."""

from zerowright.core.answers import ConductorAnswer, PlannerAnswer, WorkerAnswer
from zerowright.core.errors import AgentFault
from zerowright.core.graphs.nodes import AgentNode
from zerowright.core.runs.decide import NodeRef
from zerowright.core.runs.steps import Answered, Classified, Graded, Planned, Step, Worked
from zerowright.engine.runs.claim import RunClaim
from zerowright.engine.runs.prompting.ask_agent import AgentCall
from zerowright.environment.environments import Environment

FILES_SHOWN = 300


def run(claim: RunClaim, ref: NodeRef, node: AgentNode) -> Step:
    call = AgentCall(claim, ref, node)
    act = _edit if node.writes else {"conductor": _classify, "planner": _plan, "worker": _answer}[node.role]
    try:
        return act(call)
    except AgentFault as fault:
        return call.faulted(fault)


def _classify(call: AgentCall) -> Step:
    claim, head = call.claim, call.claim.run.head
    files = sorted(claim.mirror.files(head), key=lambda path: (path.count("/"), path))[:FILES_SHOWN]
    with claim.environments.environment(head, set_up=False) as environment:
        answer = call.ask(environment, "conductor", ConductorAnswer, lambda: head, files=sorted(files))
    outcome = "uncertain" if answer.complexity == "UNCERTAIN" else "classified"
    return call.step(outcome, Classified(complexity=answer.complexity, type=answer.type))


def _plan(call: AgentCall) -> Step:
    head = call.claim.run.head
    with call.claim.environments.environment(head) as environment:
        answer = call.ask(environment, "planner", PlannerAnswer, lambda: head)
    return call.step("planned", Planned(plan=answer.plan, criteria=answer.criteria))


def _answer(call: AgentCall) -> Step:
    head = call.claim.run.head
    with call.claim.environments.environment(head) as environment:
        answer = call.ask(environment, "answer", WorkerAnswer, lambda: head)
    return call.step("answered" if answer.status == "done" else "blocked", Answered(summary=answer.summary))


def _edit(call: AgentCall) -> Step:
    claim, run = call.claim, call.claim.run
    template = "repair" if run.setbacks else "worker"
    with claim.environments.environment(run.head, online=True) as environment:
        try:
            answer = call.ask(
                environment, template, WorkerAnswer, lambda: _commit(claim, environment, "Trial", "")
            )
        except AgentFault as fault:
            return call.faulted(fault, _commit(claim, environment, f"Unfinished: {run.title}", ""))
        commit = _commit(claim, environment, answer.title or run.title, answer.summary)
    outcome = (
        "blocked" if answer.status == "blocked" else "unchanged" if commit in _judged(claim) else "changed"
    )
    return call.step(outcome, Worked(summary=answer.summary, title=answer.title), commit)


def _judged(claim: RunClaim) -> list[str]:
    """The commits to which it is no progress to return."""
    # Resolving every conflict our way gives the starting tree, but as a merge it is progress.
    start = [] if claim.run.conflicts else [claim.run.pins.start]
    return [*start, *(examined.evidence.head for examined in claim.run.results(Graded))]


def _commit(claim: RunClaim, environment: Environment, title: str, summary: str) -> str:
    """A tree that the run has had before keeps its commit, and with that its verdicts."""
    tree = environment.worktree.snapshot()
    for earlier in _judged(claim):
        if claim.mirror.tree(earlier) == tree:
            return earlier
    return claim.mirror.commit(
        tree, claim.run.parents, claim.commit_message(title, summary), claim.run.pins.author
    )
