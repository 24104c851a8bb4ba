"""The start of a run: it fixes its commits, policy and graph, all from the default branch."""

from dataclasses import replace

from zerowright.agents.runtimes import harness_for
from zerowright.core.config import yamlfile
from zerowright.core.config.operator import Config
from zerowright.core.config.policy import POLICY_PATH, Policy
from zerowright.core.errors import ConfigError
from zerowright.core.graphs import loading
from zerowright.core.graphs.loading import GraphSource
from zerowright.core.graphs.nodes import AgentNode, ChecksNode, MergeNode, ModelNode, ReviewerNode, Workflow
from zerowright.core.order import Order
from zerowright.core.runs.run import Pins
from zerowright.core.text import clip
from zerowright.engine.commits import fetch
from zerowright.engine.runs import graph_sources
from zerowright.engine.runs.claim import RunClaim
from zerowright.engine.runs.pull_pinning import existing_pull, pin_to_pull
from zerowright.engine.services import Services
from zerowright.environment.detection import detect
from zerowright.evidence.collect import missing_tools
from zerowright.ledger import runs
from zerowright.workspace.git import MissingRef, Remote
from zerowright.workspace.mirror import Mirror

INSTRUCTION_FILES = ("AGENTS.md", "CLAUDE.md")
MAX_INSTRUCTIONS = 40_000


def pin(claim: RunClaim) -> None:
    services, order = claim.services, claim.run.order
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
    if repo and (pull := order.pull or existing_pull(claim, repo)):
        pins = pin_to_pull(claim, repo, pull, pins)
    elif repo and (base := policy.pull_request.base):
        tip = fetch(mirror, repo.remote, f"refs/heads/{base}")
        pins = pins.model_copy(update={"base_branch": base, "base": tip, "start": tip})
    elif repo and order.local:
        # Commits that were never pushed will be in the pull request, so they are judged with it.
        tip = fetch(mirror, repo.remote, f"refs/heads/{branch}")
        pins = pins.model_copy(update={"base": mirror.merge_base(tip, trusted)})
    # A merge is usually clean, and then needs no model.
    if pins.workflow.has(ModelNode) and not pins.workflow.has(MergeNode):
        _require_runtimes(services, claim.config, pins)
        if pins.workflow.has(ChecksNode):
            _require_tools(replace(claim, run=replace(claim.run, pinned=pins)))
    with claim.fenced() as tx:
        runs.pin(tx, claim.run.id, pins)


def policy_at(mirror: Mirror, commit: str) -> tuple[Policy, list[str]]:
    """The policy, completed by detection, and what was detected."""
    return detect.complete(Policy.parse(mirror.read(commit, POLICY_PATH, yamlfile.MAX_BYTES)), mirror, commit)


def _require_tools(claim: RunClaim) -> None:
    """The run on base is needed anyway. Making it first keeps a doomed run from costing money."""
    if missing := missing_tools(claim.environments, claim.run.pins.trusted):
        raise ConfigError(
            f"The checks need {', '.join(f'`{name}`' for name in missing)}, which the sandbox lacks. "
            f"Install that on Zerowright's machine, or with `setup` in {POLICY_PATH}. No model was used."
        )


def _workflow(mirror: Mirror, trusted: str, order: Order, policy: Policy) -> Workflow:
    name, sources = order.graph or policy.graph, graph_sources.at_commit(mirror, trusted)
    if (text := order.graph_file) is not None:
        sources[name] = GraphSource(f"{name}.yml", text.encode)
    return loading.load_workflow(name, sources)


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
