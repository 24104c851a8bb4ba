"""What a run does next: a pure function of its pinned graph and its history.

It walks the graph from the start, following the outcome recorded for each visit, until it meets a
visit that has none. Resuming after a crash is calling it again.
"""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, cast

from zerowright.core import graph as nodes
from zerowright.core.expressions import ExpressionError, evaluate
from zerowright.core.graph import FAULTS, Action, Workflow
from zerowright.core.steps import Step
from zerowright.core.vantage import vantage

MAX_MOVES = 20_000
_NO_ANSWER = ("limit", *FAULTS)
_WAITS = ("blocked", "limit", "timeout")


@dataclass(frozen=True)
class Spot:
    graph: str
    name: str
    address: str
    """Which visit this is, as in `work#1/reviewer#2`."""
    item: str = ""
    """Under a map, this branch's item."""
    suffix: str = ""

    @property
    def label(self) -> str:
        """The name, told apart from its siblings under a map."""
        return self.name + self.suffix


@dataclass(frozen=True)
class Visit:
    spot: Spot
    node: Action


@dataclass(frozen=True)
class Halt:
    """The run rests here, until a person's answer is recorded as the step at `address`."""

    address: str
    state: Literal["waiting", "done", "failed"]
    cause: str
    """The outcome that led here, or `approval` at a wait node."""
    problem: str = ""


@dataclass(frozen=True)
class Decision:
    next: list[Visit] | Halt
    last: Spot | None
    """The latest node that ran."""
    outvoted: frozenset[str]
    """The reviewers whose rejection a quorum overruled."""
    unjudged: bool
    """Some reviewer that has had a turn has given no verdict since the last edit."""
    trail: Mapping[Spot, str]
    """Each visit so far, in order, with its outcome. That is empty where the run has yet to leave."""


def decide(
    workflow: Workflow, max_rounds: int, history: Sequence[Step], about: Mapping[str, object]
) -> Decision:
    walk = _Walk(workflow, max_rounds, {step.address: step for step in history}, about)
    try:
        walk.graph(workflow.name, Spot(workflow.name, "", ""), exits=())
    except _Rest as rest:
        unjudged = not all(walk.judged.values())
        return Decision(rest.next, walk.last, frozenset(walk.outvoted), unjudged, walk.trail)
    raise AssertionError("a graph with no exit can only come to rest")


def as_item(value: object) -> str:
    return (
        value
        if isinstance(value, str)
        else json.dumps(value, ensure_ascii=False, sort_keys=True, default=str)
    )


@dataclass
class _Rest(Exception):
    next: list[Visit] | Halt


class _Walk:
    def __init__(
        self, workflow: Workflow, max_rounds: int, recorded: Mapping[str, Step], about: Mapping[str, object]
    ) -> None:
        self.workflow, self.max_rounds, self.recorded, self.about = workflow, max_rounds, recorded, about
        self.seen: list[Step] = []
        self.trail: dict[Spot, str] = {}
        self.last: Spot | None = None
        self.cause = ""
        self.outvoted: set[str] = set()
        self.judged: dict[str, bool] = {}
        self.rounds = self.moves = self.resumes = 0

    def graph(self, name: str, caller: Spot, exits: Sequence[str]) -> str:
        """Returns the state of the end node reached, if it is one of `exits`. Any other is a halt."""
        graph, prefix = self.workflow.graphs[name], f"{caller.address}/" if caller.address else ""
        visits: Counter[str] = Counter()
        bounded: Counter[tuple[str, int]] = Counter()
        here = previous = graph.start
        while True:
            node = graph.nodes[here]
            visits[here] += 1
            spot = replace(caller, graph=name, name=here, address=f"{prefix}{here}#{visits[here]}")
            self._enter(spot)
            if isinstance(node, nodes.EndNode):
                self.trail[spot] = node.state
                if node.state in exits:
                    return node.state
                self._halt(Halt(spot.address, node.state, self.cause))
                here = previous
            elif isinstance(node, nodes.ChoiceNode):
                holding = (case for case in node.cases if self._evaluate(case.when, bool, spot))
                here = self.trail[spot] = next((case.next for case in holding), node.otherwise)
            else:
                bounded[here, self.resumes] += 1
                outcome = self.trail[spot] = self._bounded(spot, node, bounded[here, self.resumes])
                previous = here
                if outcome in node.next:
                    here = node.next[outcome]
                else:
                    self._halt_on(outcome, f"{spot.address}!")

    def _bounded(self, spot: Spot, node: nodes.Routed, visit: int) -> str:
        out_of_rounds = nodes.writes(node) and self.rounds >= self.max_rounds
        if out_of_rounds or visit > (node.max_visits or visit):
            self.cause = "exhausted"
            return self.cause
        return self._outcome(spot, node, list(node.next))

    def _outcome(self, spot: Spot, node: object, handled: Sequence[str]) -> str:
        if isinstance(node, nodes.SubgraphNode):
            return self.graph(node.graph, spot, exits=handled)
        if isinstance(node, nodes.Group):
            self.cause = self._group(spot, node, handled)
        elif isinstance(node, nodes.WaitNode):
            self._halt(Halt(spot.address, "waiting", "approval"))
            self.cause = self.recorded[spot.address].outcome
        else:
            self.cause = self._act(spot, cast(Action, node))
        return self.cause

    def _act(self, spot: Spot, node: Action) -> str:
        step = self.recorded.get(spot.address)
        if step is None:
            raise _Rest([Visit(spot, node)])
        if self.seen and step.commit != self.seen[-1].commit:
            self.judged = dict.fromkeys(self.judged, False)
        if isinstance(node, nodes.ReviewerNode):
            self.judged[spot.name] = step.outcome in node.outcomes
            self.outvoted.discard(spot.label)
        self.rounds += nodes.writes(node)
        self.seen.append(step)
        self.last = spot
        return step.outcome

    def _group(self, spot: Spot, node: nodes.Group, handled: Sequence[str]) -> str:
        branches = self._branches(spot, node)
        if not branches:
            return "empty"
        first, need = len(self.seen), node.quorum(len(branches))
        outcomes: dict[Spot, str] = {}
        for attempt in range(1, MAX_MOVES):
            # After a resume, only the branches that gave no answer run again.
            outcomes |= self._together(
                [each for each in branches if outcomes.get(each, "limit") in _NO_ANSWER], attempt
            )
            passed = sum(outcome == "passed" for outcome in outcomes.values())
            faults = sorted((each for each in outcomes.values() if each in _NO_ANSWER), key=_NO_ANSWER.index)
            if passed >= need:
                self.outvoted |= {step.node for step in self.seen[first:] if step.outcome == "rejected"}
                self.judged |= {each.name: True for each in branches if each.name in self.judged}
                return "passed"
            if passed + len(faults) < need and "limit" not in faults:
                return "failed"
            if faults[0] in handled:
                return faults[0]
            self._halt_on(faults[0], f"{spot.address}!{attempt}")
        raise AssertionError("each attempt takes a recorded step")

    def _branches(self, spot: Spot, node: nodes.Group) -> list[Spot]:
        if isinstance(node, nodes.ParallelNode):
            return [replace(spot, name=name, address=f"{spot.address}/{name}") for name in node.branches]
        assert isinstance(node, nodes.MapNode)
        items = cast(list[object], self._evaluate(node.over, list, spot))
        if len(items) > node.max_items:
            raise self._broken(
                spot, f"`{node.over}` gave {len(items)} items. Raise `max_items` from {node.max_items}"
            )
        return [
            replace(
                spot,
                name=node.each,
                address=f"{spot.address}/{node.each}[{number}]",
                item=as_item(item),
                suffix=f"{spot.suffix}[{number}]",
            )
            for number, item in enumerate(items, 1)
        ]

    def _together(self, branches: Sequence[Spot], attempt: int) -> dict[Spot, str]:
        """Each branch's outcome, as `passed`, `failed` or its fault."""
        outcomes, rests = {}, []
        for branch in branches:
            node = cast(nodes.Routed, self.workflow.graphs[branch.graph].nodes[branch.name])
            self._enter(branch)
            try:
                outcome = self.trail[branch] = self._outcome(
                    replace(branch, address=f"{branch.address}#{attempt}"), node, ("done", "failed", *FAULTS)
                )
            except _Rest as rest:
                rests.append(rest.next)
            else:
                passed = outcome in (node.outcomes[0], "empty")
                outcomes[branch] = outcome if outcome in _NO_ANSWER else "passed" if passed else "failed"
        if rests:
            raise _Rest([visit for rest in rests if isinstance(rest, list) for visit in rest] or rests[0])
        return outcomes

    def _halt_on(self, outcome: str, address: str) -> None:
        self._halt(Halt(address, "waiting" if outcome in _WAITS else "failed", outcome))

    def _halt(self, halt: Halt) -> None:
        """Returns only where a person has answered, which also renews the rounds and visits."""
        if halt.address not in self.recorded:
            raise _Rest(halt)
        self.rounds, self.resumes = 0, self.resumes + 1

    def _evaluate(self, source: str, expected: type, spot: Spot) -> object:
        try:
            return evaluate(source, vantage(self.workflow, self.seen, self.about), expected)
        except ExpressionError as error:
            raise self._broken(spot, str(error)) from None

    def _enter(self, spot: Spot) -> None:
        self.trail[spot] = ""
        self.moves += 1
        if self.moves > MAX_MOVES:
            raise self._broken(spot, f"the run has passed {MAX_MOVES:,} nodes. Lower some `max_visits`")

    def _broken(self, spot: Spot, problem: str) -> _Rest:
        return _Rest(
            Halt(
                f"{spot.address}!",
                "failed",
                "broken",
                f"Graph `{spot.graph}`, node `{spot.name}`: {problem}.",
            )
        )
