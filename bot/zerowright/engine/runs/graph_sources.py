"""Finds graph files by name. A repository's own graph replaces the built-in one of the same name."""

import json
from functools import cache, partial
from pathlib import Path, PurePosixPath

import jinja2

from zerowright.core.config import yamlfile
from zerowright.core.graphs.loading import GRAPHS_FOLDER, GraphSource
from zerowright.engine.runs.disk_cache import DiskCache
from zerowright.workspace.mirror import Mirror

_FOLDER = Path(__file__).with_name("graphs")
_BUILT_IN = jinja2.Environment(
    loader=jinja2.FileSystemLoader(_FOLDER),
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)


def built_in() -> dict[str, GraphSource]:
    """The graphs in `graphs/`, each read as plain YAML with the nodes from `graphs/parts/` filled in."""

    def read(file: str) -> bytes:
        return _BUILT_IN.get_template(file).render().encode()

    files = sorted(path.name for path in _FOLDER.glob("*.yml"))
    return {file.removesuffix(".yml"): GraphSource(f"built-in {file}", partial(read, file)) for file in files}


def at_commit(mirror: Mirror, commit: str, disk: DiskCache) -> dict[str, GraphSource]:
    def read(path: str) -> bytes:
        return mirror.read(commit, path, yamlfile.MAX_BYTES) or b""

    paths = [path for path in mirror.files(commit) if path.startswith(GRAPHS_FOLDER)]
    own = {name: GraphSource(path, partial(read, path)) for path in paths if (name := name_of(path))}
    parsed = {
        name: GraphSource(source.file, partial(_as_json, source, disk), is_json=True)
        for name, source in built_in().items()
    }
    return parsed | own


def name_of(path: str) -> str | None:
    """The graph that a repository's file defines, or None if the path is not a graph's."""
    file = PurePosixPath(path)
    is_graph = str(file.parent) == GRAPHS_FOLDER and file.suffix.lower() in (".yml", ".yaml")
    return file.stem.lower() if is_graph else None


def _as_json(built_in: GraphSource, disk: DiskCache) -> bytes:
    key = f"{built_in.file}\n{_all_templates()}"
    if kept := disk.get(key):
        return kept
    made = json.dumps(yamlfile.parse(built_in.read(), built_in.file)).encode()
    disk.set(key, made)
    return made


@cache
def _all_templates() -> str:
    """Changes when an upgrade changes any built-in graph, or a part that one includes."""
    return repr(
        {str(file.relative_to(_FOLDER)): file.read_bytes() for file in sorted(_FOLDER.rglob("*.yml"))}
    )
