"""What a graph's expressions can see. These names are public: users' graphs rely on them."""

from collections.abc import Mapping, Sequence

from zerowright.core.graphs.nodes import Workflow
from zerowright.core.runs.steps import Classified, Graded, Planned, Reviewed, Step, Worked


def variables(workflow: Workflow, steps: Sequence[Step], run: Mapping[str, object]) -> dict[str, object]:
    """Everything has a value from the start, so that no expression needs to ask whether a node has run."""
    task = {"complexity": "", "type": ""}
    criteria: list[object] = []
    change: dict[str, object] = {"grade": "", "files": [], "parts": []}
    not_run = {"outcome": "", "summary": ""}
    nodes = {name: not_run for graph in workflow.graphs.values() for name in graph.nodes}
    findings: dict[str, int] = {}
    for step in steps:
        match step.result:
            case Classified() as found:
                task = {"complexity": found.complexity, "type": found.type}
            case Planned() as planned:
                criteria = [criterion.model_dump() for criterion in planned.criteria]
            case Graded() as graded:
                files = [path for part in graded.parts for path in part]
                change = {"grade": graded.evidence.grade.value, "files": files, "parts": graded.parts}
                findings = {}
            case Reviewed() as review:
                findings[step.node] = len(review.findings)
        nodes[step.node] = {"outcome": step.outcome, "summary": getattr(step.result, "summary", "")}
    rounds = sum(isinstance(step.result, Worked) for step in steps)
    return {
        "task": task,
        "plan": {"criteria": criteria},
        "change": change | {"findings": sum(findings.values())},
        "run": {**run, "rounds": rounds},
        "nodes": nodes,
    }
