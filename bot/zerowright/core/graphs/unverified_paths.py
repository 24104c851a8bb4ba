"""Finds any path on which a change reaches a pull request without evidence and review after its last edit.

An edit makes two requirements, `checks` and `review`, pending. The search follows every path, through groups
and sub-graphs, and tracks which of them are still pending.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field

from zerowright.core.graphs import nodes
from zerowright.core.graphs.nodes import Workflow

Pending = frozenset[str]
_BOTH: Pending = frozenset({"checks", "review"})


def unverified_deliveries(workflow: Workflow) -> list[tuple[str, str, str]]:
    """The graph's name, the `deliver` node's name and a message, for each such path."""
    search = _PathSearch(workflow)
    search.exits(workflow.name, frozenset())
    return search.found


@dataclass
class _PathSearch:
    workflow: Workflow
    found: list[tuple[str, str, str]] = field(default_factory=list)
    _exits: dict[tuple[str, Pending], set[tuple[str, Pending]]] = field(default_factory=dict)

    def exits(self, name: str, at_start: Pending) -> set[tuple[str, Pending]]:
        """Each state in which the graph can end, with the requirements that are pending then."""
        if (name, at_start) in self._exits:
            return self._exits[name, at_start]
        graph, ends = self.workflow.graphs[name], self._exits.setdefault((name, at_start), set())
        paths = {(graph.start, graph.start, at_start): [graph.start]}
        frontier = deque(paths)
        while frontier:
            here, previous, pending = state = frontier.popleft()
            node = graph.nodes[here]
            if isinstance(node, nodes.DeliverNode) and pending:
                self.found.append((name, here, _fix(paths[state], pending)))
            if isinstance(node, nodes.EndNode):
                ends.add((node.state, pending))
            # Resuming from an end goes back to the node that led to it.
            moves = (
                [(previous, pending)] if isinstance(node, nodes.EndNode) else self._moves(name, here, pending)
            )
            for target, after in moves:
                following = (target, here if isinstance(node, nodes.RoutedNode) else previous, after)
                if following not in paths:
                    paths[following] = [*paths[state], target]
                    frontier.append(following)
        return ends

    def _moves(self, graph: str, name: str, pending: Pending) -> Iterator[tuple[str, Pending]]:
        node = self.workflow.graphs[graph].nodes[name]
        if isinstance(node, nodes.ChoiceNode):
            yield from [*((case.next, pending) for case in node.cases), (node.otherwise, pending)]
        elif isinstance(node, nodes.RoutedNode):
            # Only a node with an edge for it merges what someone else pushed.
            unrouted = [outcome for outcome in node.optional_outcomes if outcome != "moved"]
            for outcome in dict.fromkeys([*node.next, *node.outcomes, *unrouted]):
                for after in self._after(graph, name, outcome, pending):
                    # With no edge the run halts, and a resume brings it back to this node.
                    yield node.next.get(outcome, name), after

    def _after(self, graph: str, name: str, outcome: str, pending: Pending) -> set[Pending]:
        node = self.workflow.graphs[graph].nodes[name]
        if outcome == "exhausted":
            return {pending}
        if isinstance(node, nodes.MergeNode):
            # Both sides of a clean merge have been reviewed, but nothing has run on the two together.
            return {{"current": pending, "clean": pending | {"checks"}}.get(outcome, _BOTH)}
        if nodes.writes(node) or outcome == "moved":
            return {_BOTH}
        if isinstance(node, nodes.SubgraphNode):
            return {after for state, after in self.exits(node.graph, pending) if state == outcome}
        if isinstance(node, nodes.GroupNode):
            return {pending - {each for each in pending if self._group_meets(graph, node, outcome, each)}}
        if isinstance(node, nodes.ChecksNode):
            return {pending - {"checks"}}
        reviewed = isinstance(node, nodes.ReviewerNode) and outcome in node.outcomes and not node.disproves
        return {pending - {"review"} if reviewed else pending}

    def _group_meets(self, graph: str, group: nodes.GroupNode, outcome: str, requirement: str) -> bool:
        """True only if the group cannot have this outcome unless a branch has met the requirement."""
        names = nodes.members(group)
        unmet = sum(not self._branch_meets(graph, name, requirement) for name in names)
        if outcome == "passed" and isinstance(group, nodes.ParallelNode):
            return unmet < group.quorum(len(names))
        return outcome in ("passed", "failed") and not unmet

    def _branch_meets(self, graph: str, name: str, requirement: str) -> bool:
        node = self.workflow.graphs[graph].nodes[name]
        assert isinstance(node, nodes.RoutedNode)
        outcomes = ("done", "failed") if isinstance(node, nodes.SubgraphNode) else node.outcomes
        pending = frozenset({requirement})
        return not any(after for outcome in outcomes for after in self._after(graph, name, outcome, pending))


def _fix(path: list[str], pending: Pending) -> str:
    missing = " and ".join({"checks": "evidence", "review": "review"}[each] for each in sorted(pending))
    kinds = " and ".join(
        {"checks": "a checks node", "review": "a reviewer"}[each] for each in sorted(pending)
    )
    return (
        f"on the path {' → '.join(path)}, a change is delivered without {missing} after its last edit. "
        f"Put {kinds} between them."
    )
