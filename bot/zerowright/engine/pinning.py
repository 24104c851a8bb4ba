"""The start of a run: it fixes its commits, policy and graph, all from the default branch."""

from importlib import resources

from zerowright.core import yamlfile
from zerowright.core.errors import ConfigError
from zerowright.core.graph import Graph
from zerowright.core.policy import POLICY_PATH, Policy
from zerowright.core.run import Pins
from zerowright.core.text import clip
from zerowright.engine.commits import fetch, mirror_of
from zerowright.engine.turn import Turn
from zerowright.ledger import runs
from zerowright.workspace.git import MissingRef
from zerowright.workspace.mirror import Mirror

INSTRUCTION_FILES = ("AGENTS.md", "CLAUDE.md")
MAX_INSTRUCTIONS = 40_000


def pin(turn: Turn) -> None:
    services, order = turn.services, turn.run.order
    repo, mirror = services.repo(order.repository), mirror_of(services, order)
    branch = repo.details.default_branch
    try:
        trusted = fetch(mirror, repo.remote, f"refs/heads/{branch}")
    except MissingRef:
        raise ConfigError(f"The repository is empty. Push a first commit to `{branch}`.") from None
    pins = Pins(
        trusted=trusted,
        base_branch=branch,
        base=trusted,
        start=trusted,
        policy=Policy.parse(mirror.read(trusted, POLICY_PATH, yamlfile.MAX_BYTES)),
        graph=_graph(order.graph or "simple"),
        limits=services.config.limits,
        author=repo.author,
        instructions=_instructions(mirror, trusted),
        notes=mirror.absent(trusted),
    )
    with turn.fenced() as tx:
        runs.pin(tx, turn.run.id, pins)


def _graph(name: str) -> Graph:
    file = resources.files("zerowright.engine") / "graphs" / f"{name}.yml"
    return yamlfile.load(Graph, file.read_bytes(), file.name)


def _instructions(mirror: Mirror, commit: str) -> str:
    content = next(filter(None, (mirror.read(commit, name) for name in INSTRUCTION_FILES)), b"")
    return clip(content.decode("utf-8-sig", errors="replace").replace("\r\n", "\n"), MAX_INSTRUCTIONS)
