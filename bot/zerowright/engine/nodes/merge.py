"""Merges the base branch in. A conflict is committed with its markers, for a worker to resolve."""

from zerowright.core.decide import Spot
from zerowright.core.steps import Merged, Step
from zerowright.engine.commits import fetch, origin
from zerowright.engine.turn import Turn
from zerowright.workspace.git import Conflict


def run(turn: Turn, spot: Spot) -> Step:
    run, mirror = turn.run, turn.mirror
    tip = fetch(mirror, origin(turn.services, run.order), f"refs/heads/{run.pins.base_branch}")
    if mirror.is_ancestor(tip, run.head):
        return turn.step(spot, "current", Merged(theirs=tip))
    conflicts: list[str] = []
    try:
        tree = mirror.tree(mirror.merge(run.head, tip, "Merge", run.pins.author))
    except Conflict as conflict:
        tree, conflicts = conflict.tree, conflict.paths
    parents = [*run.parents, tip]
    commit = mirror.commit(
        tree, parents, turn.commit_message(f"Merge {run.pins.base_branch}", ""), run.pins.author
    )
    step = turn.step(
        spot,
        "conflicted" if conflicts else "clean",
        Merged(theirs=tip, base=tip, conflicts=conflicts),
        commit,
    )
    return step.model_copy(update={"parents": parents})
