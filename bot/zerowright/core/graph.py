"""A workflow graph: named nodes, and for each outcome of a node, the node that follows."""

from typing import Annotated, Literal

from pydantic import Field

from zerowright.core.model import Section


class Routed(Section):
    next: dict[str, str] = {}
    max_visits: Annotated[int, Field(ge=1, le=100)] | None = None
    """After so many visits the node does not run, and its outcome is `exhausted`."""


class AgentNode(Routed):
    kind: Literal["agent"]
    prompt: str = "worker"


class ReviewerNode(Routed):
    kind: Literal["reviewer"]
    prompt: str = "reviewer"


class ChecksNode(Routed):
    kind: Literal["checks"]


class WaitNode(Routed):
    kind: Literal["wait"]


class DeliverNode(Routed):
    kind: Literal["deliver"]


class EndNode(Section):
    kind: Literal["end"]
    state: Literal["done", "failed"] = "done"


Action = AgentNode | ReviewerNode | ChecksNode | DeliverNode
Node = Annotated[Action | WaitNode | EndNode, Field(discriminator="kind")]


class Graph(Section):
    description: str = ""
    start: str
    nodes: dict[str, Node]

    @property
    def reviews(self) -> bool:
        return any(isinstance(node, ReviewerNode) for node in self.nodes.values())

    @property
    def uses_a_model(self) -> bool:
        return any(isinstance(node, AgentNode | ReviewerNode) for node in self.nodes.values())
