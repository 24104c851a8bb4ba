"""The format of a graph: named nodes, and for each outcome of a node, the node that follows.

The docstrings of classes and keys are published, in the JSON Schema and the manual's reference.
"""

from collections.abc import Iterable, Iterator
from typing import Annotated, ClassVar, Literal

from pydantic import Field

from zerowright.core.config.operator import Level
from zerowright.core.config.policy import Attempts
from zerowright.core.records import AnyCase, ConfigSection, on_mismatch

FAULTS = ("timeout", "crash", "malformed", "refusal")
"""The outcomes of an agent that gave no answer. Without an edge, each halts the run until it is resumed."""

MAX_NODES = 100
MAX_BRANCHES = 16

Name = Annotated[
    str,
    Field(min_length=1, max_length=60, pattern=r"^[^\x00-\x1f#/!<>`]+$"),
    on_mismatch("must be a name without `#`, `/`, `!`, `<`, `>` or a backtick"),
]
Expression = Annotated[str, Field(min_length=1, max_length=1_000)]


class RoutedNode(ConfigSection):
    """A node that ends in one of several outcomes."""

    next: dict[AnyCase[str], Name] = {}
    """The node that follows each outcome. An optional outcome with no edge halts the run."""
    max_visits: Annotated[int, Field(ge=1, le=20)] | None = None
    """After this many visits the node does not run, and its outcome is `exhausted`."""

    @property
    def outcomes(self) -> tuple[str, ...]:
        """The outcomes that need an edge. In a group, the first counts as passing."""
        return ("passed", "failed")

    @property
    def optional_outcomes(self) -> tuple[str, ...]:
        return ()

    @property
    def edges(self) -> dict[str, str]:
        return self.next


class ModelNode(RoutedNode):
    """A node that calls a model."""

    instructions: Annotated[str, Field(max_length=20_000)] = ""
    """Text that is added to the agent's prompt."""
    level: AnyCase[Level] = "standard"
    """Which of the runtime's `models` to use."""


class AgentNode(ModelNode):
    """Runs an agent that classifies the task, plans it, answers a question or edits the code."""

    kind: Literal["agent"]
    role: AnyCase[Literal["conductor", "planner", "worker", "test_author"]] = "worker"
    """A `conductor` sizes the task, a `planner` plans, a `worker` edits and a `test_author` writes tests."""
    read_only: bool = False
    """The worker answers a question, and its edits are discarded."""
    beside: Name | None = None
    """A `test_author` node that works at the same time as this worker, and never sees its change."""

    @property
    def writes(self) -> bool:
        return self.role == "worker" and not self.read_only

    @property
    def outcomes(self) -> tuple[str, ...]:
        if self.role == "conductor":
            return ("classified", "uncertain")
        if self.role == "planner":
            return ("planned",)
        if self.role == "test_author":
            return ("wrote", "empty", "unanswered")
        return ("changed", "unchanged") if self.writes else ("answered",)

    @property
    def optional_outcomes(self) -> tuple[str, ...]:
        return (*FAULTS, *(["blocked"] * (self.role == "worker")), *(["exhausted"] * self.writes))


class AttemptsNode(ModelNode):
    """Runs several workers at the same time, and keeps the change that has the best evidence."""

    role: ClassVar[Literal["worker"]] = "worker"
    outcomes: ClassVar = ("changed", "unchanged")
    optional_outcomes: ClassVar = (*FAULTS, "blocked", "exhausted")
    kind: Literal["attempts"]
    attempts: Attempts | None = None
    """How many workers, or the runtime of each. Default: the policy's `attempts`."""
    beside: Name | None = None
    """A `test_author` node that works at the same time as this worker, and never sees its change."""

    @property
    def runtimes(self) -> list[str]:
        """The name of each attempt's runtime. An empty one stands for the runtime that `roles` gives."""
        return self.attempts if isinstance(self.attempts, list) else [""] * (self.attempts or 1)

    @property
    def worker(self) -> AgentNode:
        """The node that each attempt runs."""
        return AgentNode(kind="agent", instructions=self.instructions, level=self.level)


class ReviewerNode(ModelNode):
    """Runs an agent that reviews the change. Any blocker rejects it."""

    role: ClassVar[Literal["reviewer"]] = "reviewer"
    outcomes: ClassVar = ("approved", "rejected")
    optional_outcomes: ClassVar = FAULTS
    kind: Literal["reviewer"]
    disproves: bool = False
    """The reviewer tries to disprove the other reviewers' findings, and its verdict replaces theirs."""


class ChecksNode(RoutedNode):
    """Runs the checks. It fails on the grade `failed`, and on a change that may not be pushed."""

    kind: Literal["checks"]


class MergeNode(RoutedNode):
    """Merges the base branch in. A conflict is committed with its markers, for a worker to resolve."""

    outcomes: ClassVar = ("clean", "conflicted", "current")
    kind: Literal["merge"]


class GroupNode(RoutedNode):
    """A node that runs other nodes, its branches, at the same time."""

    optional_outcomes: ClassVar = FAULTS
    need: AnyCase[Literal["all", "any"]] | Annotated[int, Field(ge=1)] = "all"
    """How many branches must pass for the group to pass."""

    def quorum(self, size: int) -> int:
        return size if self.need == "all" else 1 if self.need == "any" else self.need


class ParallelNode(GroupNode):
    """Runs several nodes at the same time."""

    kind: Literal["parallel"]
    branches: Annotated[list[Name], Field(min_length=1, max_length=MAX_BRANCHES)]
    """The nodes to run. They have no `next` of their own, and may not edit the code."""


class MapNode(GroupNode):
    """Runs one node for each item of a list, at the same time."""

    outcomes: ClassVar = ("passed", "failed", "empty")
    kind: Literal["map"]
    over: Expression
    """A CEL expression that gives the list."""
    each: Name
    """The node to run. It finds its item in its prompt."""
    max_items: Annotated[int, Field(ge=1, le=MAX_BRANCHES)] = 8
    """A longer list fails the run."""


class ChoiceCase(ConfigSection):
    when: Expression
    """A CEL expression that gives true or false."""
    next: Name
    """The node that follows when it is true."""


class ChoiceNode(ConfigSection):
    """Picks the next node by a condition."""

    kind: Literal["choice"]
    cases: Annotated[list[ChoiceCase], Field(min_length=1, max_length=30)]
    """Tried in order. The first whose `when` is true is taken."""
    otherwise: Name
    """The node that follows when no case is true."""

    @property
    def edges(self) -> dict[str, str]:
        return {case.when: case.next for case in self.cases} | {"otherwise": self.otherwise}


class WaitNode(RoutedNode):
    """Pauses the run until a maintainer approves or resumes it."""

    outcomes: ClassVar = ("approved", "resumed")
    kind: Literal["wait"]


class SubgraphNode(RoutedNode):
    """Runs another graph. The outcome is the `state` of the `end` node that it reaches."""

    outcomes: ClassVar = ("done",)
    optional_outcomes: ClassVar = ("failed",)
    kind: Literal["subgraph"]
    graph: Name
    """The name of a built-in graph, or of one in `.github/zero/`."""


class DeliverNode(RoutedNode):
    """Pushes the change and posts the verdict. `moved` and `conflict` mean that others pushed meanwhile."""

    outcomes: ClassVar = ("delivered",)
    optional_outcomes: ClassVar = ("moved", "conflict")
    kind: Literal["deliver"]


class EndNode(ConfigSection):
    """Ends the graph."""

    edges: ClassVar[dict[str, str]] = {}
    kind: Literal["end"]
    state: AnyCase[Literal["done", "failed"]] = "done"
    """The state in which the run ends. In a sub-graph, the outcome of the node that called it."""


ActionNode = AgentNode | AttemptsNode | ReviewerNode | ChecksNode | MergeNode | DeliverNode
"""The nodes that the engine executes. The rest only decide which of these runs next."""
Node = ActionNode | ParallelNode | MapNode | ChoiceNode | WaitNode | SubgraphNode | EndNode


class Graph(ConfigSection):
    description: str = ""
    """One line for `zerowright graphs list`."""
    start: Name
    """The node that runs first."""
    nodes: Annotated[dict[Name, Annotated[Node, Field(discriminator="kind")]], Field(max_length=MAX_NODES)]
    """The nodes, by name. Each has a `kind`, which decides its other keys."""

    @property
    def subgraphs(self) -> Iterator[str]:
        return (node.graph for node in self.nodes.values() if isinstance(node, SubgraphNode))


def members(node: ConfigSection) -> list[str]:
    """The nodes that a group runs, or the test author that runs beside a worker."""
    if isinstance(node, AgentNode | AttemptsNode):
        return [node.beside] if node.beside else []
    if isinstance(node, ParallelNode):
        return node.branches
    return [node.each] if isinstance(node, MapNode) else []


def successors(node: Node) -> list[str]:
    """Every node that this one can lead to or run."""
    cases = [case.next for case in node.cases] if isinstance(node, ChoiceNode) else []
    return [*cases, *node.edges.values(), *members(node)]


def labelled_edges(node: Node) -> dict[str, str]:
    """Each node that can follow, with the outcomes that lead to it."""
    outcomes: dict[str, list[str]] = {}
    for outcome, target in node.edges.items():
        outcomes.setdefault(target, []).append(outcome)
    return {target: ", ".join(each) for target, each in outcomes.items()}


def writes(node: ConfigSection) -> bool:
    """Whether the node is a worker whose edits are kept."""
    return isinstance(node, AttemptsNode) or (isinstance(node, AgentNode) and node.writes)


def writes_tests(node: ConfigSection) -> bool:
    """Whether the node is a test author."""
    return isinstance(node, AgentNode) and node.role == "test_author"


class Workflow(ConfigSection):
    """A graph, with all the sub-graphs that it reaches."""

    name: str
    graphs: dict[str, Graph]

    @property
    def root(self) -> Graph:
        return self.graphs[self.name]

    def has(self, kind: type) -> bool:
        return any(isinstance(node, kind) for graph in self.graphs.values() for node in graph.nodes.values())

    def reaches(self, graph: str, names: Iterable[str], kind: type) -> bool:
        """Whether a node of this kind is one of the graph's nodes `names`, or can follow one."""
        frontier = [(graph, name) for name in names]
        for owner, name in frontier:
            node = self.graphs[owner].nodes[name]
            following = [(owner, each) for each in successors(node)]
            if isinstance(node, SubgraphNode):
                following.append((node.graph, self.graphs[node.graph].start))
            frontier += [each for each in following if each not in frontier]
        return any(isinstance(self.graphs[owner].nodes[name], kind) for owner, name in frontier)
