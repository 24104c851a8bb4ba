"""Loads a graph and its sub-graphs by name, and refuses them unless they are valid."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import get_args

from zerowright.core.answers import Role
from zerowright.core.config import yamlfile
from zerowright.core.config.policy import IgnoredSetting, Policy
from zerowright.core.errors import ConfigError
from zerowright.core.graphs.nodes import Graph, ModelNode, Node, Workflow
from zerowright.core.graphs.validation import MAX_DEPTH, problems

GRAPHS_FOLDER = ".github/zero"

_KINDS = {get_args(kind.model_fields["kind"].annotation)[0]: kind for kind in get_args(Node)}


@dataclass(frozen=True)
class GraphSource:
    """A graph's file: its name for error messages, and a function that reads it."""

    file: str
    read: Callable[[], bytes]
    is_json: bool = False
    """Whether `read` gives JSON that Zerowright wrote, which is far quicker to parse than YAML."""


def load_workflow(name: str, sources: Mapping[str, GraphSource]) -> Workflow:
    if name not in sources:
        raise ConfigError(f"There is no graph named `{name}`. {yamlfile.did_you_mean(name, sorted(sources))}")
    graphs: dict[str, Graph] = {}
    wanted = [name]
    for _ in range(1 + MAX_DEPTH):
        new = {each: sources[each] for each in wanted if each in sources and each not in graphs}
        graphs |= {each: _graph(source.read(), source.file, source.is_json) for each, source in new.items()}
        wanted = [inner for graph in graphs.values() for inner in graph.subgraphs]
    workflow = Workflow(name=name, graphs=graphs)
    if found := problems(workflow, sorted(sources)):
        lines = [f"{sources[each.graph].file}, node `{each.node}`: {each.message}" for each in found]
        raise ConfigError("\n".join(list(dict.fromkeys(lines))[: yamlfile.MAX_PROBLEMS_SHOWN]))
    return workflow


def ignored_roles(policy: Policy, sources: Mapping[str, GraphSource]) -> Iterator[IgnoredSetting]:
    """The keys of the policy's `roles` that name neither a role nor an agent's node in any graph."""
    known = set(get_args(Role))
    for source in sources.values():
        if known.issuperset(policy.roles):
            return
        with suppress(ConfigError):  # That is reported when the graph is used.
            nodes = _graph(source.read(), source.file, source.is_json).nodes
            known |= {name.lower() for name, node in nodes.items() if isinstance(node, ModelNode)}
    for key in policy.roles:
        if key not in known:
            what = f"The policy's `roles.{key}` is not used, since no role or agent's node has that name."
            yield IgnoredSetting(what, yamlfile.did_you_mean(key, sorted(known)))


@lru_cache(maxsize=64)
def _graph(content: bytes, file: str, is_json: bool) -> Graph:
    data = json.loads(content) if is_json else yamlfile.parse(content, file)
    if isinstance(data, dict) and isinstance(nodes := data.get("nodes"), dict):
        data["nodes"] = {str(name): _node(node, f"{file}, node `{name}`") for name, node in nodes.items()}
    return yamlfile.validate(Graph, data, file)


def _node(data: object, where: str) -> object:
    """Validates a node as its own kind, so that an error does not list every other kind's keys."""
    kind = str(data.get("kind") or "").lower() if isinstance(data, dict) else ""
    if not isinstance(data, dict) or kind not in _KINDS:
        hint = yamlfile.did_you_mean(kind, list(_KINDS))
        raise ConfigError(f"{where}: `kind` is missing or unknown. {hint}")
    return yamlfile.validate(_KINDS[kind], data | {"kind": kind}, where)
