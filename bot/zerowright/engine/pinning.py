"""The start of a run: it fixes its commits, policy and graph, all from the default branch."""

from dataclasses import replace

from zerowright.agents.runtimes import harness_for
from zerowright.core import library, yamlfile
from zerowright.core.config import Config
from zerowright.core.errors import ConfigError
from zerowright.core.graph import AgentNode, ChecksNode, Consulting, MergeNode, ReviewerNode, Workflow
from zerowright.core.library import Source
from zerowright.core.order import Order
from zerowright.core.pins import Pins
from zerowright.core.policy import POLICY_PATH, Policy
from zerowright.core.text import clip
from zerowright.engine import graph_sources
from zerowright.engine.commits import fetch
from zerowright.engine.pull_pinning import onto_pull, open_pull
from zerowright.engine.services import Services
from zerowright.engine.turn import Turn
from zerowright.evidence.detection import detect
from zerowright.evidence.examine import missing_tools
from zerowright.ledger import runs
from zerowright.workspace.git import MissingRef, Remote
from zerowright.workspace.mirror import Mirror

INSTRUCTION_FILES = ("AGENTS.md", "CLAUDE.md")
MAX_INSTRUCTIONS = 40_000


def pin(turn: Turn) -> None:
    services, order = turn.services, turn.run.order
    mirror = services.mirror(order.home)
    repo = services.repo(order.repository) if order.repository else None
    if local := order.local:
        branch, author = repo.details.default_branch if repo else local.branch or "", local.author
        trusted = fetch(mirror, Remote(local.git_dir), local.commit)
    else:
        assert repo
        branch, author = repo.details.default_branch, repo.author
        try:
            trusted = fetch(mirror, repo.remote, f"refs/heads/{branch}")
        except MissingRef:
            raise ConfigError(f"The repository is empty. Push a first commit to `{branch}`.") from None
    policy, detected = policy_at(mirror, trusted)
    policy = order.choices.amend(policy)
    pins = Pins(
        default_branch=branch,
        trusted=trusted,
        base_branch=branch,
        base=trusted,
        start=trusted,
        policy=policy,
        workflow=_workflow(mirror, trusted, order, policy),
        limits=services.config.limits.lowered_by(policy.limits),
        author=author,
        instructions=_instructions(mirror, trusted),
        notes=detected,
    )
    if repo and (pull := order.pull or open_pull(turn, repo)):
        pins = onto_pull(turn, repo, pull, pins)
    elif repo and (base := policy.pull_request.base):
        tip = fetch(mirror, repo.remote, f"refs/heads/{base}")
        pins = pins.model_copy(update={"base_branch": base, "base": tip, "start": tip})
    elif repo and order.local:
        # Commits that were never pushed will be in the pull request, so they are judged with it.
        tip = fetch(mirror, repo.remote, f"refs/heads/{branch}")
        pins = pins.model_copy(update={"base": mirror.merge_base(tip, trusted)})
    # A merge is usually clean, and then needs no model.
    if pins.workflow.has(Consulting) and not pins.workflow.has(MergeNode):
        _require_runtimes(services, turn.config, pins)
        if pins.workflow.has(ChecksNode):
            _require_tools(replace(turn, run=replace(turn.run, pinned=pins)))
    with turn.fenced() as tx:
        runs.pin(tx, turn.run.id, pins)


def policy_at(mirror: Mirror, commit: str) -> tuple[Policy, list[str]]:
    """The policy, completed by detection, and what was detected."""
    return detect.complete(Policy.parse(mirror.read(commit, POLICY_PATH, yamlfile.MAX_BYTES)), mirror, commit)


def _require_tools(turn: Turn) -> None:
    """The run on base is needed anyway. Making it first keeps a doomed run from costing money."""
    if missing := missing_tools(turn.workshop, turn.run.pins.trusted):
        raise ConfigError(
            f"The checks need {', '.join(f'`{name}`' for name in missing)}, which the sandbox lacks. "
            f"Install that on Zerowright's machine, or with `setup` in {POLICY_PATH}. No model was used."
        )


def _workflow(mirror: Mirror, trusted: str, order: Order, policy: Policy) -> Workflow:
    name, sources = order.graph or policy.graph, graph_sources.at_commit(mirror, trusted)
    if (text := order.graph_file) is not None:
        sources[name] = Source(f"{name}.yml", text.encode)
    return library.load(name, sources)


def _require_runtimes(services: Services, config: Config, pins: Pins) -> None:
    """A reviewer's missing key should not come to light after the worker has been paid."""
    for graph in pins.workflow.graphs.values():
        for name, node in graph.nodes.items():
            if isinstance(node, AgentNode | ReviewerNode):
                harness_for(
                    config.runtime_for(name, node.role, pins.policy.roles),
                    services.config,
                    services.environ,
                )


def _instructions(mirror: Mirror, commit: str) -> str:
    content = next(filter(None, (mirror.read(commit, name) for name in INSTRUCTION_FILES)), b"")
    return clip(content.decode("utf-8-sig", errors="replace").replace("\r\n", "\n"), MAX_INSTRUCTIONS)
