"""Says what a run is doing."""

from collections.abc import Sequence

from zerowright.core.decide import Visit
from zerowright.core.graph import AgentNode, ChecksNode, DeliverNode, MergeNode
from zerowright.core.run import Notice, Run


def doing(run: Run, visits: Sequence[Visit]) -> Notice:
    node, names = visits[0].node, list(dict.fromkeys(visit.spot.name for visit in visits))
    who = f"{names[0]} is" if len(names) == 1 else f"{', '.join(names[:-1])} and {names[-1]} are"
    rounds = run.rounds
    if isinstance(node, DeliverNode):
        rounds, words = 0, "Publishing the result"
    elif isinstance(node, MergeNode):
        rounds, words = 0, "Merging the base in"
    elif isinstance(node, ChecksNode):
        words = "running the checks" if rounds else "Running the checks"
    elif not isinstance(node, AgentNode):
        words = f"{who} reviewing"
    elif node.writes:
        rounds, words = rounds + 1, f"{who} working{_on_what(run)}"
    else:
        words = (
            f"{who} "
            + {"conductor": "sizing the task", "planner": "planning", "worker": "reading the code"}[node.role]
        )
    return Notice(
        headline=f"Round {rounds}: {words}." if rounds else f"{words}.",
        advice=f"`{run.command('stop')}` stops it.",
    )


def _on_what(run: Run) -> str:
    if run.rejected:
        return " on what the review rejected"
    return " on what the checks found" if run.violations or (run.evidence and run.evidence.broken) else ""
