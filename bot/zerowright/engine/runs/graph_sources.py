"""Finds graph files by name. A repository's own graph replaces the built-in one of the same name."""

from functools import partial
from pathlib import PurePosixPath

import jinja2

from zerowright.core.config import yamlfile
from zerowright.core.graphs.loading import GRAPHS_FOLDER, GraphSource
from zerowright.workspace.mirror import Mirror

_BUILT_IN = jinja2.Environment(
    loader=jinja2.PackageLoader("zerowright.engine.runs", "graphs"),
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)


def built_in() -> dict[str, GraphSource]:
    """The graphs in `graphs/`, each read as plain YAML with the nodes from `graphs/parts/` filled in."""

    def read(file: str) -> bytes:
        return _BUILT_IN.get_template(file).render().encode()

    files = _BUILT_IN.list_templates(filter_func=lambda file: "/" not in file)
    return {file.removesuffix(".yml"): GraphSource(f"built-in {file}", partial(read, file)) for file in files}


def at_commit(mirror: Mirror, commit: str) -> dict[str, GraphSource]:
    def read(path: str) -> bytes:
        return mirror.read(commit, path, yamlfile.MAX_BYTES) or b""

    paths = [path for path in mirror.files(commit) if path.startswith(GRAPHS_FOLDER)]
    return built_in() | {
        name: GraphSource(path, partial(read, path)) for path in paths if (name := name_of(path))
    }


def name_of(path: str) -> str | None:
    """The graph that a repository's file defines, or None if the path is not a graph's."""
    file = PurePosixPath(path)
    is_graph = str(file.parent) == GRAPHS_FOLDER and file.suffix.lower() in (".yml", ".yaml")
    return file.stem.lower() if is_graph else None
