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
from zerowright.core.surrogates import well_formed

MAX_MOVES = 20_000
_NO_ANSWER = ("limit", *FAULTS)
_PAUSING_OUTCOMES = ("blocked", "limit", "timeout")


@dataclass(frozen=True)
class NodeRef:
    """Identifies one visit to a node."""

    graph: str
    name: str
    address: str
    """Which visit this is, as in `work#1/reviewer#2`."""
    item: str = ""
    """Under a map, this branch's item."""
    suffix: str = ""
    attempt: int = 0
    """Under an `attempts` node, this worker's number, from 1."""
    runtime: str = ""
    """The runtime that an `attempts` node names for this worker."""

    @property
    def label(self) -> str:
        """The name, with the item's number under a map, as in `reviewer[2]`."""
        return self.name + self.suffix


@dataclass(frozen=True)
class Visit:
    ref: NodeRef
    node: ActionNode


@dataclass(frozen=True)
class Halt:
    """The run ends or pauses here. Recording a step at `address`, as a resume does, lets it go on."""

    address: str
    state: Literal["waiting", "done", "failed"]
    cause: str
    """The outcome that led here, or `approval` at a wait node."""
    problem: str = ""
    """What is wrong with the graph, when that is the cause."""


@dataclass(frozen=True)
class Decision:
    """The visits to make next or the halt, and what the walk found on its way there."""

    next: list[Visit] | Halt
    last: NodeRef | None
    """The latest node that ran."""
    outvoted: frozenset[str]
    """The reviewers whose rejection a quorum overruled."""
    review_missing: bool
    """A reviewer that ran earlier has given no verdict since the last edit."""
    visited: Mapping[NodeRef, str]
    """Each visit so far, in order, with its outcome. The outcome is empty for a visit in progress."""


def decide(
    workflow: Workflow, max_rounds: int, history: Sequence[Step], run_variables: Mapping[str, object]
) -> Decision:
    """`run_variables` are added to `run` in the graph's expressions."""
    walk = _Walk(workflow, max_rounds, {step.address: step for step in history}, run_variables)
    try:
        walk.graph(workflow.name, NodeRef(workflow.name, "", ""), exits=())
    except _Pause as pause:
        review_missing = not all(walk.has_verdict.values())
        return Decision(pause.next, walk.last, frozenset(walk.outvoted), review_missing, walk.visited)
    raise AssertionError("the root graph has no exits, so its walk always pauses")


def review_follows(workflow: Workflow, decision: Decision) -> bool:
    """Whether a reviewer can come after the visits in progress, in their graph or in one that called it."""
    return any(
        workflow.reaches(
            ref.graph, workflow.graphs[ref.graph].nodes[ref.name].edges.values(), nodes.ReviewerNode
        )
        for ref, outcome in decision.visited.items()
        if not outcome
    )


def as_item(value: object) -> str:
    """An item of a map's list, as text."""
    if isinstance(value, str):
        return value
    return well_formed(json.dumps(value, ensure_ascii=False, sort_keys=True, default=str))


def _attempts(ref: NodeRef, node: nodes.AttemptsNode) -> list[Visit]:
    """The visit of each competing worker."""
    refs = (
        replace(ref, address=f"{ref.address}/attempt[{n}]", suffix=f"[{n}]", attempt=n, runtime=runtime)
        for n, runtime in enumerate(node.runtimes, 1)
    )
    return [Visit(each, node.worker) for each in refs]


@dataclass
class _Pause(Exception):
    """Unwinds the walk at the first visit that has no recorded step."""

    next: list[Visit] | Halt


@dataclass
class _Walk:
    """Replays the recorded steps through the graph."""

    workflow: Workflow
    max_rounds: int
    recorded: Mapping[str, Step]
    run_variables: Mapping[str, object]

    def __post_init__(self) -> None:
        self.replayed: list[Step] = []
        self.visited: dict[NodeRef, str] = {}
        self.last: NodeRef | None = None
        self.cause = ""
        self.outvoted: set[str] = set()
        self.has_verdict: dict[str, bool] = {}
        self.head: str | None = None
        self.has_tests = False
        self.changed_by: set[tuple[str, str]] = set()
        self.rounds = self.moves = self.resumes = 0

    def graph(self, name: str, caller: NodeRef, exits: Sequence[str]) -> str:
        """Walks one graph, and returns the state of its end node. A state that is not in `exits` halts."""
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
                self.visited[ref] = node.state
                if node.state in exits:
                    return node.state
                self._halt(Halt(ref.address, node.state, self.cause))
                here = previous
            elif isinstance(node, nodes.ChoiceNode):
                matching = (case for case in node.cases if self._evaluate(case.when, bool, ref))
                here = self.visited[ref] = next((case.next for case in matching), node.otherwise)
            else:
                bounded[here, self.resumes] += 1
                outcome = self.visited[ref] = self._bounded(ref, node, bounded[here, self.resumes])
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
            self.cause = self._action(ref, cast(ActionNode, node))
        return self.cause

    def _action(self, ref: NodeRef, node: ActionNode) -> str:
        test_author = self._test_author(ref, node)
        attempts: list[Visit] = []
        if isinstance(node, nodes.AttemptsNode):
            if (ref.graph, ref.name) in self.changed_by:  # One worker repairs the change that won.
                node = node.worker
            elif len(node.runtimes) == 1:
                ref, node = replace(ref, runtime=node.runtimes[0]), node.worker
            else:
                attempts = _attempts(ref, node)
        if due := self._replay_beside([*attempts, *test_author]):
            # The visit to an `attempts` node itself ranks the attempts, so it comes after them.
            is_due = not attempts and ref.address not in self.recorded
            raise _Pause([Visit(ref, node), *due] if is_due else due)
        return self._replay(ref, node)

    def _test_author(self, ref: NodeRef, node: ActionNode) -> list[Visit]:
        """The visit beside this worker's, unless a test author has answered already."""
        graph = self.workflow.graphs[ref.graph]
        return [
            Visit(
                replace(ref, name=name, address=f"{ref.address}/{name}"), cast(ActionNode, graph.nodes[name])
            )
            for name in ([] if self.has_tests else nodes.members(node))
        ]

    def _replay_beside(self, visits: Sequence[Visit]) -> list[Visit]:
        """Replays visits that leave the head alone and decide no edge. Returns those still to make."""
        for visit in visits:
            step = self.recorded.get(visit.ref.address)
            self.visited[visit.ref] = step.outcome if step else ""
            if step:
                self.has_tests |= nodes.writes_tests(visit.node) and step.outcome != "unanswered"
                self.replayed.append(step)
        return [visit for visit in visits if visit.ref.address not in self.recorded]

    def _replay(self, ref: NodeRef, node: ActionNode) -> str:
        step = self.recorded.get(ref.address)
        if step is None:
            raise _Pause([Visit(ref, node)])
        if self.head not in (None, step.commit):
            self.has_verdict = dict.fromkeys(self.has_verdict, False)
        self.head = step.commit
        if isinstance(node, nodes.ReviewerNode):
            self.has_verdict[ref.name] = step.outcome in node.outcomes
            self.outvoted.discard(ref.label)
        self.rounds += nodes.writes(node)
        if step.outcome == "changed":
            self.changed_by.add((ref.graph, ref.name))
        self.replayed.append(step)
        self.last = ref
        return step.outcome

    def _group(self, ref: NodeRef, node: nodes.GroupNode, handled: Sequence[str]) -> str:
        branches = self._branches(ref, node)
        if not branches:
            return "empty"
        first, need = len(self.replayed), node.quorum(len(branches))
        outcomes: dict[NodeRef, str] = {}
        for attempt in range(1, MAX_MOVES):
            # After a resume, only the branches that gave no answer run again.
            unanswered = [each for each in branches if outcomes.get(each, "limit") in _NO_ANSWER]
            outcomes |= self._branch_outcomes(unanswered, attempt)
            passed = sum(outcome == "passed" for outcome in outcomes.values())
            faults = sorted((each for each in outcomes.values() if each in _NO_ANSWER), key=_NO_ANSWER.index)
            if passed >= need:
                self.outvoted |= {step.node for step in self.replayed[first:] if step.outcome == "rejected"}
                self.has_verdict |= {each.name: True for each in branches if each.name in self.has_verdict}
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
            problem = f"`{node.over}` gave {len(items)} items. Raise `max_items` from {node.max_items}"
            raise self._graph_error(ref, problem)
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

    def _branch_outcomes(self, branches: Sequence[NodeRef], attempt: int) -> dict[NodeRef, str]:
        """Each branch's outcome, as `passed`, `failed` or its fault."""
        outcomes, pauses = {}, []
        for branch in branches:
            node = cast(nodes.RoutedNode, self.workflow.graphs[branch.graph].nodes[branch.name])
            self._enter(branch)
            try:
                ref = replace(branch, address=f"{branch.address}#{attempt}")
                outcome = self.visited[branch] = self._outcome(ref, node, ("done", "failed", *FAULTS))
            except _Pause as pause:
                pauses.append(pause.next)
            else:
                passed = outcome in (node.outcomes[0], "empty")
                outcomes[branch] = outcome if outcome in _NO_ANSWER else "passed" if passed else "failed"
        if pauses:
            raise _Pause([visit for each in pauses if isinstance(each, list) for visit in each] or pauses[0])
        return outcomes

    def _halt_on(self, outcome: str, address: str) -> None:
        self._halt(Halt(address, "waiting" if outcome in _PAUSING_OUTCOMES else "failed", outcome))

    def _halt(self, halt: Halt) -> None:
        """Pauses, unless the run was resumed here. A resume resets the counts of rounds and visits."""
        if halt.address not in self.recorded:
            raise _Pause(halt)
        self.rounds, self.resumes = 0, self.resumes + 1

    def _evaluate(self, source: str, expected: type, ref: NodeRef) -> object:
        try:
            return evaluate(source, variables(self.workflow, self.replayed, self.run_variables), expected)
        except ExpressionError as error:
            raise self._graph_error(ref, str(error)) from None

    def _enter(self, ref: NodeRef) -> None:
        self.visited[ref] = ""
        self.moves += 1
        if self.moves > MAX_MOVES:
            raise self._graph_error(ref, f"the run has passed {MAX_MOVES:,} nodes. Lower some `max_visits`")

    def _graph_error(self, ref: NodeRef, problem: str) -> _Pause:
        problem = f"Graph `{ref.graph}`, node `{ref.name}`: {problem}."
        return _Pause(Halt(f"{ref.address}!", "failed", "broken", problem))
