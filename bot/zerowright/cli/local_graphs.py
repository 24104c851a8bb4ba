"""Reads graphs and the policy from the working tree, so that they can be checked before a commit."""

from functools import partial
from pathlib import Path

from zerowright.cli.files import read_file
from zerowright.core.config import yamlfile
from zerowright.core.config.policy import POLICY_PATH, Policy
from zerowright.core.errors import ConfigError
from zerowright.core.graphs import loading
from zerowright.core.graphs.loading import GRAPHS_FOLDER, GraphSource
from zerowright.engine.runs.graph_sources import built_in, name_of
from zerowright.workspace.checkout import Checkout


def names() -> list[str]:
    return sorted(sources())


def problem(graph: str) -> ConfigError | None:
    """The error that loading a graph raises, if any."""
    try:
        loading.load_workflow(*resolve(graph))
    except ConfigError as error:
        return error
    return None


def policy() -> Policy:
    file = _root() / POLICY_PATH
    return Policy.parse(_read(file) if file.exists() else None)


def is_file(graph: str) -> bool:
    return "/" in graph or graph.lower().endswith((".yml", ".yaml"))


def resolve(graph: str) -> tuple[str, dict[str, GraphSource]]:
    """Turns a name or a file into the graph's name, and the sources of the graphs that it may use."""
    if not is_file(graph):
        return graph.lower(), sources()
    name = Path(graph).stem.lower()
    return name, sources() | {name: GraphSource(graph, partial(_read, Path(graph)))}


def sources() -> dict[str, GraphSource]:
    """The built-in graphs and the repository's own, by name."""
    files = {f"{GRAPHS_FOLDER}/{file.name}": file for file in (_root() / GRAPHS_FOLDER).glob("*")}
    return built_in() | {
        name: GraphSource(path, partial(_read, file))
        for path, file in files.items()
        if (name := name_of(path))
    }


def _root() -> Path:
    try:
        return Checkout.find(Path.cwd()).root
    except ConfigError:
        return Path.cwd()


def _read(path: Path) -> bytes:
    return read_file(path, "the file's name", yamlfile.MAX_BYTES + 1)
