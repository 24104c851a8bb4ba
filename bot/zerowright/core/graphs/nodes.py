"""A workflow graph: named nodes, and for each outcome of a node, the node that follows."""

from collections.abc import Iterator
from typing import Annotated, ClassVar, Literal

from pydantic import Field

from zerowright.core.config.operator import Level
from zerowright.core.records import AnyCase, ConfigSection

FAULTS = ("timeout", "crash", "malformed", "refusal")
"""Ways for an agent to give no answer. Without an edge, each brings the run to rest, resumably."""

MAX_NODES = 100
MAX_BRANCHES = 16

Name = Annotated[str, Field(min_length=1, max_length=60, pattern=r"^[^\x00-\x1f#/!<>`]+$")]
Expression = Annotated[str, Field(min_length=1, max_length=1_000)]


class RoutedNode(ConfigSection):
    next: dict[AnyCase[str], Name] = {}
    """The node that follows each outcome."""
    max_visits: Annotated[int, Field(ge=1, le=20)] | None = None
    """After so many visits the node does not run, and its outcome is `exhausted`."""

    @property
    def outcomes(self) -> tuple[str, ...]:
        """Those that need an edge. The first is the one that counts as passing in a group."""
        return ("passed", "failed")

    @property
    def optional_outcomes(self) -> tuple[str, ...]:
        return ()

    @property
    def edges(self) -> dict[str, str]:
        return self.next


class ModelNode(RoutedNode):
    instructions: Annotated[str, Field(max_length=20_000)] = ""
    """Added to the prompt."""
    level: AnyCase[Level] = "standard"

    @property
    def optional_outcomes(self) -> tuple[str, ...]:
        return FAULTS


class AgentNode(ModelNode):
    kind: Literal["agent"]
    role: AnyCase[Literal["conductor", "planner", "worker"]] = "worker"
    read_only: bool = False
    """A worker that answers a question, and whose edits go nowhere."""

    @property
    def writes(self) -> bool:
        return self.role == "worker" and not self.read_only

    @property
    def outcomes(self) -> tuple[str, ...]:
        if self.role == "conductor":
            return ("classified", "uncertain")
        if self.role == "planner":
            return ("planned",)
        return ("changed", "unchanged") if self.writes else ("answered",)

    @property
    def optional_outcomes(self) -> tuple[str, ...]:
        return (*FAULTS, *(["blocked"] * (self.role == "worker")), *(["exhausted"] * self.writes))


class ReviewerNode(ModelNode):
    role: ClassVar[Literal["reviewer"]] = "reviewer"

    kind: Literal["reviewer"]
    disproves: bool = False
    """It tries to disprove the other reviewers' findings, and its verdict replaces theirs."""

    @property
    def outcomes(self) -> tuple[str, ...]:
        return ("approved", "rejected")


class ChecksNode(RoutedNode):
    kind: Literal["checks"]


class MergeNode(RoutedNode):
    kind: Literal["merge"]

    @property
    def outcomes(self) -> tuple[str, ...]:
        return ("clean", "conflicted", "current")


class GroupNode(RoutedNode):
    need: AnyCase[Literal["all", "any"]] | Annotated[int, Field(ge=1)] = "all"
    """How many branches must pass."""

    @property
    def optional_outcomes(self) -> tuple[str, ...]:
        return FAULTS

    def quorum(self, size: int) -> int:
        return size if self.need == "all" else 1 if self.need == "any" else self.need


class ParallelNode(GroupNode):
    kind: Literal["parallel"]
    branches: Annotated[list[Name], Field(min_length=1, max_length=MAX_BRANCHES)]
    """Nodes that run at once. They have no `next` of their own."""


class MapNode(GroupNode):
    kind: Literal["map"]
    over: Expression
    """A CEL expression that gives a list."""
    each: Name
    """The node that runs once an item, which it finds in its prompt."""
    max_items: Annotated[int, Field(ge=1, le=MAX_BRANCHES)] = 8

    @property
    def outcomes(self) -> tuple[str, ...]:
        return ("passed", "failed", "empty")


class ChoiceCase(ConfigSection):
    when: Expression
    """A CEL predicate."""
    next: Name


class ChoiceNode(ConfigSection):
    kind: Literal["choice"]
    cases: Annotated[list[ChoiceCase], Field(min_length=1, max_length=30)]
    otherwise: Name

    @property
    def edges(self) -> dict[str, str]:
        return {case.when: case.next for case in self.cases} | {"otherwise": self.otherwise}


class WaitNode(RoutedNode):
    kind: Literal["wait"]

    @property
    def outcomes(self) -> tuple[str, ...]:
        return ("approved", "resumed")


class SubgraphNode(RoutedNode):
    kind: Literal["subgraph"]
    graph: Name

    @property
    def outcomes(self) -> tuple[str, ...]:
        return ("done",)

    @property
    def optional_outcomes(self) -> tuple[str, ...]:
        return ("failed",)


class DeliverNode(RoutedNode):
    kind: Literal["deliver"]

    @property
    def outcomes(self) -> tuple[str, ...]:
        return ("delivered",)

    @property
    def optional_outcomes(self) -> tuple[str, ...]:
        return ("moved", "conflict")


class EndNode(ConfigSection):
    kind: Literal["end"]
    state: AnyCase[Literal["done", "failed"]] = "done"

    @property
    def edges(self) -> dict[str, str]:
        return {}


ActionNode = AgentNode | ReviewerNode | ChecksNode | MergeNode | DeliverNode
"""The nodes that do something. The rest only decide what runs."""
Node = ActionNode | ParallelNode | MapNode | ChoiceNode | WaitNode | SubgraphNode | EndNode


class Graph(ConfigSection):
    description: str = ""
    start: Name
    nodes: Annotated[dict[Name, Annotated[Node, Field(discriminator="kind")]], Field(max_length=MAX_NODES)]

    @property
    def subgraphs(self) -> Iterator[str]:
        return (node.graph for node in self.nodes.values() if isinstance(node, SubgraphNode))


def members(node: ConfigSection) -> list[str]:
    """The nodes that a group runs."""
    if isinstance(node, ParallelNode):
        return node.branches
    return [node.each] if isinstance(node, MapNode) else []


def labelled_edges(node: Node) -> dict[str, str]:
    """Each node that can follow, with the outcomes that lead to it."""
    outcomes: dict[str, list[str]] = {}
    for outcome, target in node.edges.items():
        outcomes.setdefault(target, []).append(outcome)
    return {target: ", ".join(each) for target, each in outcomes.items()}


def writes(node: ConfigSection) -> bool:
    return isinstance(node, AgentNode) and node.writes


class Workflow(ConfigSection):
    """A graph, with all the sub-graphs that it reaches."""

    name: str
    graphs: dict[str, Graph]

    @property
    def root(self) -> Graph:
        return self.graphs[self.name]

    def has(self, kind: type) -> bool:
        return any(isinstance(node, kind) for graph in self.graphs.values() for node in graph.nodes.values())
