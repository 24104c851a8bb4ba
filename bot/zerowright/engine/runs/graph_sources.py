"""Where graphs come from. A repository's own replace built-in ones of the same name."""

from functools import partial
from importlib import resources
from pathlib import PurePosixPath

from zerowright.core.config import yamlfile
from zerowright.core.graphs.loading import GRAPHS_FOLDER, GraphSource
from zerowright.workspace.mirror import Mirror


def built_in() -> dict[str, GraphSource]:
    files = (resources.files("zerowright.engine.runs") / "graphs").iterdir()
    return {
        file.name.removesuffix(".yml"): GraphSource(f"built-in {file.name}", file.read_bytes)
        for file in files
    }


def at_commit(mirror: Mirror, commit: str) -> dict[str, GraphSource]:
    def read(path: str) -> bytes:
        return mirror.read(commit, path, yamlfile.MAX_BYTES) or b""

    paths = [path for path in mirror.files(commit) if path.startswith(GRAPHS_FOLDER)]
    return built_in() | {
        name: GraphSource(path, partial(read, path)) for path in paths if (name := name_of(path))
    }


def name_of(path: str) -> str | None:
    file = PurePosixPath(path)
    is_graph = str(file.parent) == GRAPHS_FOLDER and file.suffix.lower() in (".yml", ".yaml")
    return file.stem.lower() if is_graph else None
