"""What a run does next: a pure function of its pinned graph and its history.

It walks the graph from the start, following the outcome recorded for each visit, until it meets a
visit that has none. Resuming after a crash is calling it again.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from zerowright.core.graph import Action, AgentNode, EndNode, WaitNode
from zerowright.core.run import Pins
from zerowright.core.steps import Step


@dataclass(frozen=True)
class Visit:
    address: str
    name: str
    node: Action


@dataclass(frozen=True)
class Halt:
    """The run rests here, until a person's answer is recorded as the step at `address`."""

    address: str
    name: str
    state: Literal["waiting", "done", "failed"]
    cause: str
    """The outcome that led here."""


def decide(pins: Pins, history: Sequence[Step]) -> list[Visit] | Halt:
    outcomes = {step.address: step.outcome for step in history}
    visits: Counter[str] = Counter()
    rounds = 0
    name = previous = pins.graph.start
    outcome = ""
    while True:
        node = pins.graph.nodes[name]
        visits[name] += 1
        address = f"{name}#{visits[name]}"
        if isinstance(node, EndNode):
            if address not in outcomes:
                return Halt(address, name, node.state, outcome)
            name, rounds = previous, 0
            continue

        if isinstance(node, WaitNode):
            if address not in outcomes:
                return Halt(address, name, "waiting", outcome)
            outcome, rounds = outcomes[address], 0
        elif visits[name] > (node.max_visits or visits[name]) or (
            isinstance(node, AgentNode) and rounds >= pins.limits.rounds
        ):
            outcome = "exhausted"
        elif address in outcomes:
            outcome = outcomes[address]
            rounds += isinstance(node, AgentNode)
        else:
            return [Visit(address, name, node)]

        if outcome in node.next:
            previous, name = name, node.next[outcome]
        elif f"{address}!" in outcomes:
            rounds = 0
        else:
            return Halt(f"{address}!", name, "waiting" if outcome == "limit" else "failed", outcome)
