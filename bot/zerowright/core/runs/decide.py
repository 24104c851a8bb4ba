"""What a run does next: a pure function of its pinned graph and its history.

It walks the graph from the start, following the outcome recorded for each visit, until it meets a
visit that has none. Resuming after a crash is calling it again.
"""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, cast

from zerowright.core.graphs import nodes
from zerowright.core.graphs.expressions import ExpressionError, evaluate
from zerowright.core.graphs.nodes import FAULTS, ActionNode, Workflow
from zerowright.core.runs.steps import Step
from zerowright.core.runs.variables import variables

MAX_MOVES = 20_000
_NO_ANSWER = ("limit", *FAULTS)
_WAITS = ("blocked", "limit", "timeout")


@dataclass(frozen=True)
class NodeRef:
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
    ref: NodeRef
    node: ActionNode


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
    last: NodeRef | None
    """The latest node that ran."""
    outvoted: frozenset[str]
    """The reviewers whose rejection a quorum overruled."""
    unjudged: bool
    """Some reviewer that has had a turn has given no verdict since the last edit."""
    trail: Mapping[NodeRef, str]
    """Each visit so far, in order, with its outcome. That is empty where the run has yet to leave."""


def decide(
    workflow: Workflow, max_rounds: int, history: Sequence[Step], about: Mapping[str, object]
) -> Decision:
    walk = _Walk(workflow, max_rounds, {step.address: step for step in history}, about)
    try:
        walk.graph(workflow.name, NodeRef(workflow.name, "", ""), exits=())
    except _Pause as rest:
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
class _Pause(Exception):
    next: list[Visit] | Halt


class _Walk:
    def __init__(
        self, workflow: Workflow, max_rounds: int, recorded: Mapping[str, Step], about: Mapping[str, object]
    ) -> None:
        self.workflow, self.max_rounds, self.recorded, self.about = workflow, max_rounds, recorded, about
        self.seen: list[Step] = []
        self.trail: dict[NodeRef, str] = {}
        self.last: NodeRef | None = None
        self.cause = ""
        self.outvoted: set[str] = set()
        self.judged: dict[str, bool] = {}
        self.rounds = self.moves = self.resumes = 0

    def graph(self, name: str, caller: NodeRef, exits: Sequence[str]) -> str:
        """Returns the state of the end node reached, if it is one of `exits`. Any other is a halt."""
        graph, prefix = self.workflow.graphs[name], f"{caller.address}/" if caller.address else ""
        visits: Counter[str] = Counter()
        bounded: Counter[tuple[str, int]] = Counter()
        here = previous = graph.start
        while True:
            node = graph.nodes[here]
            visits[here] += 1
            ref = replace(caller, graph=name, name=here, address=f"{prefix}{here}#{visits[here]}")
            self._enter(ref)
            if isinstance(node, nodes.EndNode):
                self.trail[ref] = node.state
                if node.state in exits:
                    return node.state
                self._halt(Halt(ref.address, node.state, self.cause))
                here = previous
            elif isinstance(node, nodes.ChoiceNode):
                holding = (case for case in node.cases if self._evaluate(case.when, bool, ref))
                here = self.trail[ref] = next((case.next for case in holding), node.otherwise)
            else:
                bounded[here, self.resumes] += 1
                outcome = self.trail[ref] = self._bounded(ref, node, bounded[here, self.resumes])
                previous = here
                if outcome in node.next:
                    here = node.next[outcome]
                else:
                    self._halt_on(outcome, f"{ref.address}!")

    def _bounded(self, ref: NodeRef, node: nodes.RoutedNode, visit: int) -> str:
        out_of_rounds = nodes.writes(node) and self.rounds >= self.max_rounds
        if out_of_rounds or visit > (node.max_visits or visit):
            self.cause = "exhausted"
            return self.cause
        return self._outcome(ref, node, list(node.next))

    def _outcome(self, ref: NodeRef, node: object, handled: Sequence[str]) -> str:
        if isinstance(node, nodes.SubgraphNode):
            return self.graph(node.graph, ref, exits=handled)
        if isinstance(node, nodes.GroupNode):
            self.cause = self._group(ref, node, handled)
        elif isinstance(node, nodes.WaitNode):
            self._halt(Halt(ref.address, "waiting", "approval"))
            self.cause = self.recorded[ref.address].outcome
        else:
            self.cause = self._act(ref, cast(ActionNode, node))
        return self.cause

    def _act(self, ref: NodeRef, node: ActionNode) -> str:
        step = self.recorded.get(ref.address)
        if step is None:
            raise _Pause([Visit(ref, node)])
        if self.seen and step.commit != self.seen[-1].commit:
            self.judged = dict.fromkeys(self.judged, False)
        if isinstance(node, nodes.ReviewerNode):
            self.judged[ref.name] = step.outcome in node.outcomes
            self.outvoted.discard(ref.label)
        self.rounds += nodes.writes(node)
        self.seen.append(step)
        self.last = ref
        return step.outcome

    def _group(self, ref: NodeRef, node: nodes.GroupNode, handled: Sequence[str]) -> str:
        branches = self._branches(ref, node)
        if not branches:
            return "empty"
        first, need = len(self.seen), node.quorum(len(branches))
        outcomes: dict[NodeRef, str] = {}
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
            self._halt_on(faults[0], f"{ref.address}!{attempt}")
        raise AssertionError("each attempt takes a recorded step")

    def _branches(self, ref: NodeRef, node: nodes.GroupNode) -> list[NodeRef]:
        if isinstance(node, nodes.ParallelNode):
            return [replace(ref, name=name, address=f"{ref.address}/{name}") for name in node.branches]
        assert isinstance(node, nodes.MapNode)
        items = cast(list[object], self._evaluate(node.over, list, ref))
        if len(items) > node.max_items:
            raise self._broken(
                ref, f"`{node.over}` gave {len(items)} items. Raise `max_items` from {node.max_items}"
            )
        return [
            replace(
                ref,
                name=node.each,
                address=f"{ref.address}/{node.each}[{number}]",
                item=as_item(item),
                suffix=f"{ref.suffix}[{number}]",
            )
            for number, item in enumerate(items, 1)
        ]

    def _together(self, branches: Sequence[NodeRef], attempt: int) -> dict[NodeRef, str]:
        """Each branch's outcome, as `passed`, `failed` or its fault."""
        outcomes, rests = {}, []
        for branch in branches:
            node = cast(nodes.RoutedNode, self.workflow.graphs[branch.graph].nodes[branch.name])
            self._enter(branch)
            try:
                outcome = self.trail[branch] = self._outcome(
                    replace(branch, address=f"{branch.address}#{attempt}"), node, ("done", "failed", *FAULTS)
                )
            except _Pause as rest:
                rests.append(rest.next)
            else:
                passed = outcome in (node.outcomes[0], "empty")
                outcomes[branch] = outcome if outcome in _NO_ANSWER else "passed" if passed else "failed"
        if rests:
            raise _Pause([visit for rest in rests if isinstance(rest, list) for visit in rest] or rests[0])
        return outcomes

    def _halt_on(self, outcome: str, address: str) -> None:
        self._halt(Halt(address, "waiting" if outcome in _WAITS else "failed", outcome))

    def _halt(self, halt: Halt) -> None:
        """Returns only where a person has answered, which also renews the rounds and visits."""
        if halt.address not in self.recorded:
            raise _Pause(halt)
        self.rounds, self.resumes = 0, self.resumes + 1

    def _evaluate(self, source: str, expected: type, ref: NodeRef) -> object:
        try:
            return evaluate(source, variables(self.workflow, self.seen, self.about), expected)
        except ExpressionError as error:
            raise self._broken(ref, str(error)) from None

    def _enter(self, ref: NodeRef) -> None:
        self.trail[ref] = ""
        self.moves += 1
        if self.moves > MAX_MOVES:
            raise self._broken(ref, f"the run has passed {MAX_MOVES:,} nodes. Lower some `max_visits`")

    def _broken(self, ref: NodeRef, problem: str) -> _Pause:
        return _Pause(
            Halt(
                f"{ref.address}!",
                "failed",
                "broken",
                f"Graph `{ref.graph}`, node `{ref.name}`: {problem}.",
            )
        )
