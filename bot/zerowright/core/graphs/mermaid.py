"""Draws a graph."""

from collections.abc import Collection

from zerowright.core.graphs import nodes
from zerowright.core.graphs.nodes import Graph
from zerowright.core.text import clip

_SHAPES = {
    "choice": "{{}}",
    "end": "([])",
    "subgraph": "[[]]",
    "wait": "[//]",
    "parallel": "(())",
    "map": "(())",
}


def draw(graph: Graph, current: Collection[str] = ()) -> str:
    ids = {name: f"n{index}" for index, name in enumerate(graph.nodes)}
    lines = ["flowchart TD"]
    for name, node in graph.nodes.items():
        shape = _SHAPES.get(node.kind, "[]")
        marked = ":::current" if name in current else ""
        lines.append(
            f"  {ids[name]}{shape[: len(shape) // 2]}{_label(name)}{shape[len(shape) // 2 :]}{marked}"
        )
    for name, node in graph.nodes.items():
        lines += [
            f"  {ids[name]} -->|{_label(outcomes)}| {ids[target]}"
            for target, outcomes in nodes.labelled_edges(node).items()
        ]
        lines += [f"  {ids[name]} -.- {ids[member]}" for member in nodes.members(node)]
    if current:
        lines.append("  classDef current fill:#fde68a,stroke:#b45309,stroke-width:3px,color:#000")
    return "\n".join(lines)


def _label(text: str) -> str:
    """Anything but a plain word goes as an entity, so that a name is never Mermaid's syntax."""
    return (
        '"'
        + "".join(char if char.isalnum() or char in " _-,." else f"#{ord(char)};" for char in clip(text, 70))
        + '"'
    )
