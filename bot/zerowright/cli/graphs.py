"""`graphs` and `agents`: what would run, and on what."""

from functools import partial
from pathlib import Path

from zerowright.agents.runtimes import describe
from zerowright.cli import terminal
from zerowright.cli.settings import Settings, read
from zerowright.cli.wiring import redactor
from zerowright.core import library, mermaid, yamlfile
from zerowright.core.errors import ConfigError
from zerowright.core.graph import AgentNode, ReviewerNode, Workflow
from zerowright.core.library import GRAPHS_FOLDER, Source
from zerowright.core.policy import POLICY_PATH, Policy
from zerowright.engine.graph_sources import built_in, name_of
from zerowright.workspace.checkout import Checkout


def list_graphs(as_json: bool) -> None:
    sources = _sources()
    rows = [
        {"name": name, "file": source.file, "description": _description(name, sources)}
        for name, source in sorted(sources.items())
    ]
    terminal.show_rows(redactor(), rows, as_json)


def show(graph: str, as_json: bool) -> None:
    name, sources = resolve(graph)
    root, redact = library.load(name, sources).root, redactor()
    if as_json:
        document = root.model_dump(mode="json", exclude_defaults=True)
        terminal.show_json(redact, {"name": name, **document, "mermaid": mermaid.draw(root)})
    else:
        text = sources[name].read().decode("utf-8-sig", "replace").strip()
        terminal.show(redact(f"# {sources[name].file}\n{text}\n\n```mermaid\n{mermaid.draw(root)}\n```"))


def validate(graphs: list[str], as_json: bool) -> int:
    rows = []
    for graph in graphs or names():
        if error := problem(graph):
            terminal.complain(error)
        rows.append({"graph": graph, "valid": not error, "problems": str(error or "").splitlines()})
    if as_json:
        terminal.show_json(redactor(), rows)
    elif valid := [str(row["graph"]) for row in rows if row["valid"]]:
        terminal.show(redactor()(f"Valid: {', '.join(valid)}"))
    return 0 if all(row["valid"] for row in rows) else ConfigError.exit_code


def agents(graph: str | None, as_json: bool) -> None:
    config, sources, policy = Settings.load().read_config(), _sources(), policy_here()
    workflows: list[Workflow] = (
        [library.load(*resolve(graph))] if graph else [library.load(name, sources) for name in sources]
    )
    found = {
        (node.role, name, node.level)
        for workflow in workflows
        for each in workflow.graphs.values()
        for name, node in each.nodes.items()
        if isinstance(node, AgentNode | ReviewerNode)
    }
    rows = [
        {"node": name, "role": role, **describe(config.runtime_for(name, role, policy.roles), config, level)}
        for role, name, level in sorted(found)
    ]
    terminal.show_rows(redactor(), rows, as_json)


def names() -> list[str]:
    return sorted(_sources())


def problem(graph: str) -> ConfigError | None:
    try:
        library.load(*resolve(graph))
    except ConfigError as error:
        return error
    return None


def policy_here() -> Policy:
    """From the file as it is, committed or not."""
    file = _root() / POLICY_PATH
    return Policy.parse(_read(file) if file.exists() else None)


def is_file(graph: str) -> bool:
    return "/" in graph or graph.lower().endswith((".yml", ".yaml"))


def resolve(graph: str) -> tuple[str, dict[str, Source]]:
    """A graph's name and the graphs that it may use, from a name or a file."""
    if not is_file(graph):
        return graph.lower(), _sources()
    name = Path(graph).stem.lower()
    return name, _sources() | {name: Source(graph, partial(_read, Path(graph)))}


def _sources() -> dict[str, Source]:
    """From the files as they are, so that a graph can be checked before it is committed."""
    files = {f"{GRAPHS_FOLDER}/{file.name}": file for file in (_root() / GRAPHS_FOLDER).glob("*")}
    return built_in() | {
        name: Source(path, partial(_read, file)) for path, file in files.items() if (name := name_of(path))
    }


def _root() -> Path:
    try:
        return Checkout.find(Path.cwd()).root
    except ConfigError:
        return Path.cwd()


def _read(path: Path) -> bytes:
    return read(path, "the file's name", yamlfile.MAX_BYTES + 1)


def _description(name: str, sources: dict[str, Source]) -> str:
    try:
        return library.load(name, sources).root.description
    except ConfigError:
        return "Not valid: see `zerowright graphs validate`."
