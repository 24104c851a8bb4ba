"""Groups a run's steps into rounds, for the timeline on its page."""

from dataclasses import dataclass

from zerowright.core.graphs import nodes
from zerowright.core.runs.run import Run
from zerowright.core.runs.steps import Attempted, Resumed, Step, Worked, WroteTests

_INTERRUPTED = ("stopped", "failed")


@dataclass(frozen=True)
class StopOrFailure:
    """An entry of the timeline that is not one of the run's steps."""

    outcome: str
    headline: str


@dataclass(frozen=True)
class Round:
    title: str
    entries: list[Step | StopOrFailure]


def rounds(run: Run) -> list[Round]:
    """A round lasts from a worker's first step on it until the next round's. A question does not end it."""
    found: list[list[Step | StopOrFailure]] = [[]]
    finished, editing = 0, _editing_visits(run)
    for step in run.steps:
        result = step.result
        is_work = isinstance(result, Worked | Attempted | WroteTests) or step.address in editing
        # A test author works beside the first round's worker, and may finish after it.
        is_late = isinstance(result, WroteTests) and finished
        if is_work and not is_late and len(found) == finished + 1:
            found.append([])
        finished += step.ends_round
        if isinstance(result, Resumed) and result.from_state in _INTERRUPTED:
            found[-1].append(StopOrFailure(result.from_state, result.from_headline))
        found[-1].append(step)
    if run.state in _INTERRUPTED:
        found[-1].append(StopOrFailure(run.state, run.notice.headline))
    titles = ["Before the work" if found[1:] else "Steps", *(f"Round {n}" for n in range(1, len(found)))]
    return [Round(title, entries) for title, entries in zip(titles, found, strict=True) if entries]


def _editing_visits(run: Run) -> set[str]:
    """The addresses of visits to workers that edit. If one crashed, its step does not show what it was."""
    if not run.pinned:
        return set()
    graphs = run.pins.workflow.graphs
    return {ref.address for ref in run.decision.visited if nodes.writes(graphs[ref.graph].nodes[ref.name])}
