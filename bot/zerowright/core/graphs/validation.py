"""Checks that a graph can run. Each problem names its node and its fix."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter

from zerowright.core.config.yamlfile import did_you_mean
from zerowright.core.graphs import nodes
from zerowright.core.graphs.expressions import ExpressionError, compiled
from zerowright.core.graphs.nodes import Graph, Node, Workflow, members, successors, writes, writes_tests
from zerowright.core.graphs.unverified_paths import unverified_deliveries

MAX_DEPTH = 5


@dataclass(frozen=True)
class GraphProblem:
    graph: str
    node: str
    message: str


def problems(workflow: Workflow, known_graphs: Sequence[str]) -> list[GraphProblem]:
    """The problems of the first pass that finds any: each pass assumes that the earlier ones found none."""

    def in_each_graph(*checks: Callable[[Graph], Iterator[tuple[str, str]]]) -> list[GraphProblem]:
        graphs = workflow.graphs.items()
        return [GraphProblem(name, *it) for name, graph in graphs for check in checks for it in check(graph)]

    return (
        in_each_graph(_unknown_targets)
        or in_each_graph(_test_authors)
        or in_each_graph(_outcomes, _unreachable, _unbounded_cycles, _groups, _expressions)
        or list(_nesting(workflow, known_graphs, [workflow.name], {}))[:1]
        or list(_writers_in_groups(workflow))
        or [GraphProblem(*found) for found in unverified_deliveries(workflow)]
    )


def _unknown_targets(graph: Graph) -> Iterator[tuple[str, str]]:
    if graph.start not in graph.nodes:
        yield graph.start, f"`start` names no node. {did_you_mean(graph.start, list(graph.nodes))}"
    for name, node in graph.nodes.items():
        for target in successors(node):
            if target not in graph.nodes:
                yield name, f"there is no node `{target}`. {did_you_mean(target, list(graph.nodes))}"


def _test_authors(graph: Graph) -> Iterator[tuple[str, str]]:
    beside = set()
    for name, node in graph.nodes.items():
        for member in [] if isinstance(node, nodes.GroupNode) else members(node):
            beside.add(member)
            if not writes(node):
                yield name, "only a worker that edits the code can have `beside`. Remove it."
            elif not writes_tests(graph.nodes[member]):
                yield (
                    name,
                    f"`beside` names `{member}`, which is no test author. Give it `role: test_author`.",
                )
    grouped = {each for node in graph.nodes.values() if not writes(node) for each in members(node)}
    for name, node in graph.nodes.items():
        if writes_tests(node) and (name not in beside or name in grouped):
            yield name, f"a test author runs only beside a worker. Give a worker `beside: {name}`."


def _outcomes(graph: Graph) -> Iterator[tuple[str, str]]:
    branches = {member for node in graph.nodes.values() for member in members(node)}
    for name, node in graph.nodes.items():
        if not isinstance(node, nodes.RoutedNode) or name in branches:
            continue
        known = [*node.outcomes, *node.optional_outcomes, *(["exhausted"] if node.max_visits else [])]
        for outcome in node.next:
            if outcome not in known:
                yield name, f"it has no outcome `{outcome}`. {did_you_mean(outcome, known)}"
        for outcome in node.outcomes:
            if outcome not in node.next:
                yield name, f"the outcome `{outcome}` is unhandled. Add `{outcome}: NODE` to its `next`."


def _unreachable(graph: Graph) -> Iterator[tuple[str, str]]:
    reached, frontier = {graph.start}, [graph.start]
    while frontier:
        frontier += (new := set(successors(graph.nodes[frontier.pop()])) - reached)
        reached |= new
    for name in graph.nodes:
        if name not in reached:
            yield name, "it is unreachable. Lead an edge to it, or delete it."


def _unbounded_cycles(graph: Graph) -> Iterator[tuple[str, str]]:
    """Once every bound is used up, the edges that can still be taken must hold no cycle."""

    def unbounded(node: Node) -> list[str]:
        if isinstance(node, nodes.WaitNode) or writes(node) or getattr(node, "max_visits", None):
            return [*members(node), *(to for outcome, to in node.edges.items() if outcome == "exhausted")]
        return successors(node)

    try:
        TopologicalSorter({name: unbounded(node) for name, node in graph.nodes.items()}).prepare()
    except CycleError as error:
        cycle = error.args[1][::-1]
        fix = "Give one of its nodes `max_visits`, and lead `exhausted` out of it."
        yield cycle[0], f"the cycle {' → '.join(cycle)} has no bound. {fix}"


def _groups(graph: Graph) -> Iterator[tuple[str, str]]:
    targets = {graph.start, *(target for node in graph.nodes.values() for target in node.edges.values())}
    for name, node in graph.nodes.items():
        if len(set(members(node))) < len(members(node)):
            yield name, "a branch is listed twice. Give the second one a node of its own."
        if isinstance(node, nodes.ParallelNode) and node.quorum(len(node.branches)) > len(node.branches):
            yield name, f"it needs {node.need} of {len(node.branches)} branches. Lower `need`."
        for member in members(node):
            branch = graph.nodes[member]
            if not isinstance(branch, nodes.RoutedNode):
                fix = "Put it in a sub-graph."
                yield name, f"`{member}` is a {branch.kind} node, which cannot be a branch. {fix}"
            elif branch.next or branch.max_visits or member in targets:
                fix = "Remove its `next` and `max_visits`, and any edge to it."
                yield member, f"it is a branch of `{name}`, which decides what follows. {fix}"


def _expressions(graph: Graph) -> Iterator[tuple[str, str]]:
    for name, node in graph.nodes.items():
        sources = [case.when for case in node.cases] if isinstance(node, nodes.ChoiceNode) else []
        for source in [node.over] if isinstance(node, nodes.MapNode) else sources:
            try:
                compiled(source)
            except ExpressionError as error:
                yield name, f"{error}."


def _nesting(
    workflow: Workflow, known: Sequence[str], callers: list[str], deepest: dict[str, int]
) -> Iterator[GraphProblem]:
    here = callers[-1]
    for name, node in workflow.graphs[here].nodes.items():
        if not isinstance(node, nodes.SubgraphNode):
            continue
        if node.graph not in known:
            hint = did_you_mean(node.graph, known)
            yield GraphProblem(here, name, f"there is no graph `{node.graph}`. {hint}")
        elif len(callers) > MAX_DEPTH:
            path = " → ".join([*callers, node.graph])
            yield GraphProblem(here, name, f"sub-graphs nest more than {MAX_DEPTH} deep: {path}. Inline one.")
        elif deepest.get(node.graph, 0) < len(callers):
            deepest[node.graph] = len(callers)
            yield from _nesting(workflow, known, [*callers, node.graph], deepest)


def _writers_in_groups(workflow: Workflow) -> Iterator[GraphProblem]:
    for graph_name, graph in workflow.graphs.items():
        for name, node in graph.nodes.items():
            inside = [(graph_name, member) for member in members(node)]
            for owner, member in inside:
                branch = workflow.graphs[owner].nodes[member]
                if writes(branch) or isinstance(branch, nodes.DeliverNode | nodes.MergeNode | nodes.WaitNode):
                    does = "is a writer" if writes(branch) else f"is a {branch.kind} node"
                    message = f"`{member}` {does}, and cannot run in parallel. Run it before or after."
                    yield GraphProblem(graph_name, name, message)
                elif isinstance(branch, nodes.SubgraphNode):
                    more = [(branch.graph, each) for each in workflow.graphs[branch.graph].nodes]
                    inside += [each for each in more if each not in inside]
