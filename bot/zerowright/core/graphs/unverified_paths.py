"""Finds any path on which a change reaches a pull request without evidence and review after its last edit.

An edit incurs two debts, `checks` and `review`. This follows every path, through groups and sub-graphs,
with the debts that are open on it.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field

from zerowright.core.graphs import nodes
from zerowright.core.graphs.nodes import Workflow

Debts = frozenset[str]
_DEBTS: Debts = frozenset({"checks", "review"})


def unverified_deliveries(workflow: Workflow) -> list[tuple[str, str, str]]:
    """The graph, the node and the fix, for each."""
    audit = _Audit(workflow)
    audit.exits(workflow.name, frozenset())
    return audit.found


@dataclass
class _Audit:
    workflow: Workflow
    found: list[tuple[str, str, str]] = field(default_factory=list)
    _exits: dict[tuple[str, Debts], set[tuple[str, Debts]]] = field(default_factory=dict)

    def exits(self, name: str, debts: Debts) -> set[tuple[str, Debts]]:
        """Each state in which the graph can end, with the debts that are open then."""
        if (name, debts) in self._exits:
            return self._exits[name, debts]
        graph, ends = self.workflow.graphs[name], self._exits.setdefault((name, debts), set())
        paths = {(graph.start, graph.start, debts): [graph.start]}
        frontier = deque(paths)
        while frontier:
            here, previous, owed = state = frontier.popleft()
            node = graph.nodes[here]
            if isinstance(node, nodes.DeliverNode) and owed:
                self.found.append((name, here, _fix(paths[state], owed)))
            if isinstance(node, nodes.EndNode):
                ends.add((node.state, owed))
            # Resuming from an end goes back to the node that led to it.
            moves = [(previous, owed)] if isinstance(node, nodes.EndNode) else self._moves(name, here, owed)
            for target, after in moves:
                following = (target, here if isinstance(node, nodes.RoutedNode) else previous, after)
                if following not in paths:
                    paths[following] = [*paths[state], target]
                    frontier.append(following)
        return ends

    def _moves(self, graph: str, name: str, owed: Debts) -> Iterator[tuple[str, Debts]]:
        node = self.workflow.graphs[graph].nodes[name]
        if isinstance(node, nodes.ChoiceNode):
            yield from ((target, owed) for target in [*(case.next for case in node.cases), node.otherwise])
        elif isinstance(node, nodes.RoutedNode):
            # Only a node with an edge for it merges what someone else pushed.
            unrouted = [outcome for outcome in node.optional_outcomes if outcome != "moved"]
            for outcome in dict.fromkeys([*node.next, *node.outcomes, *unrouted]):
                for after in self._after(graph, name, outcome, owed):
                    # With no edge the run rests, and a resume brings it back to this node.
                    yield node.next.get(outcome, name), after

    def _after(self, graph: str, name: str, outcome: str, owed: Debts) -> set[Debts]:
        node = self.workflow.graphs[graph].nodes[name]
        if outcome == "exhausted":
            return {owed}
        if isinstance(node, nodes.MergeNode):
            # Both sides of a clean merge have been reviewed, but nothing has run on the two together.
            return {{"current": owed, "clean": owed | {"checks"}}.get(outcome, _DEBTS)}
        if nodes.writes(node) or outcome == "moved":
            return {_DEBTS}
        if isinstance(node, nodes.SubgraphNode):
            return {after for state, after in self.exits(node.graph, owed) if state == outcome}
        if isinstance(node, nodes.GroupNode):
            return {owed - {debt for debt in owed if self._group_pays(graph, node, outcome, debt)}}
        if isinstance(node, nodes.ChecksNode):
            return {owed - {"checks"}}
        judged = isinstance(node, nodes.ReviewerNode) and outcome in node.outcomes and not node.disproves
        return {owed - {"review"} if judged else owed}

    def _group_pays(self, graph: str, group: nodes.GroupNode, outcome: str, debt: str) -> bool:
        """Only if the outcome cannot come about without a branch that pays."""
        names = nodes.members(group)
        idle = sum(not self._branch_pays(graph, name, debt) for name in names)
        if outcome == "passed" and isinstance(group, nodes.ParallelNode):
            return idle < group.quorum(len(names))
        return outcome in ("passed", "failed") and not idle

    def _branch_pays(self, graph: str, name: str, debt: str) -> bool:
        node = self.workflow.graphs[graph].nodes[name]
        assert isinstance(node, nodes.RoutedNode)
        outcomes = ("done", "failed") if isinstance(node, nodes.SubgraphNode) else node.outcomes
        return not any(
            after for outcome in outcomes for after in self._after(graph, name, outcome, frozenset({debt}))
        )


def _fix(path: list[str], owed: Debts) -> str:
    missing = " and ".join({"checks": "evidence", "review": "review"}[debt] for debt in sorted(owed))
    kinds = " and ".join({"checks": "a checks node", "review": "a reviewer"}[debt] for debt in sorted(owed))
    return (
        f"on the path {' → '.join(path)}, a change is delivered without {missing} after its last edit. "
        f"Put {kinds} between them."
    )
