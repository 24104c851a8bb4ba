"""Finds graphs and the policy in the checkout here, as its files are now."""

from functools import partial
from pathlib import Path

from zerowright.cli.settings import read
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
    try:
        loading.load_workflow(*resolve(graph))
    except ConfigError as error:
        return error
    return None


def policy_here() -> Policy:
    """From the file as it is, committed or not."""
    file = _root() / POLICY_PATH
    return Policy.parse(_read(file) if file.exists() else None)


def is_file(graph: str) -> bool:
    return "/" in graph or graph.lower().endswith((".yml", ".yaml"))


def resolve(graph: str) -> tuple[str, dict[str, GraphSource]]:
    """A graph's name and the graphs that it may use, from a name or a file."""
    if not is_file(graph):
        return graph.lower(), sources()
    name = Path(graph).stem.lower()
    return name, sources() | {name: GraphSource(graph, partial(_read, Path(graph)))}


def sources() -> dict[str, GraphSource]:
    """From the files as they are, so that a graph can be checked before it is committed."""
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
    return read(path, "the file's name", yamlfile.MAX_BYTES + 1)
