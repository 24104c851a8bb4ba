"""The first step of a run: fixes its commits, and reads its policy and graph from the default branch."""

from collections.abc import Mapping
from dataclasses import replace

from zerowright.core.config.operator import RunLimits
from zerowright.core.config.policy import POLICY_PATH, Policy
from zerowright.core.errors import ConfigError
from zerowright.core.graphs import loading
from zerowright.core.graphs.configuring import configured
from zerowright.core.graphs.loading import GraphSource
from zerowright.core.graphs.nodes import EndNode, Graph, Workflow
from zerowright.core.order import Identity, Order
from zerowright.core.runs.exchanges import MAX_EXCHANGES, exchanges
from zerowright.core.runs.requests import posted_answers
from zerowright.core.runs.run import Pins
from zerowright.engine.commits import fetch
from zerowright.engine.runs import graph_sources
from zerowright.engine.runs.claim import RunClaim
from zerowright.engine.runs.delivery_rules import with_delivery_rules, with_usable_prefix
from zerowright.engine.runs.disk_cache import DiskCache
from zerowright.engine.runs.preflight import require_runtimes_and_tools
from zerowright.engine.runs.pull_pinning import existing_pull, pin_to_pull
from zerowright.engine.runs.unpushed_commits import require_pushable
from zerowright.environment.detection import detect
from zerowright.github.repo import Repo
from zerowright.ledger import runs
from zerowright.workspace.git import MissingRef, Remote
from zerowright.workspace.mirror import Mirror


def pin(claim: RunClaim) -> None:
    services, order = claim.services, claim.run.order
    mirror = services.mirror(order.home)
    repo = services.repo(order.repository) if order.repository else None
    branch, trusted, author = _trusted_commit(order, mirror, repo)
    if order.proposal == "init":  # It starts afresh, even where a policy exists or is not valid.
        policy, detected = detect.complete_policy(Policy(), mirror, trusted)
    else:
        policy, detected = detect.policy_at(mirror, trusted)
    policy = order.choices.apply_to_policy(policy)
    limits = services.config.limits.lowered_by(policy.limits)
    graphs = graph_sources.at_commit(mirror, trusted, DiskCache(services.home))
    workflow, notes = _workflow(graphs, order, policy, limits)
    pins = Pins(
        default_branch=branch,
        trusted=trusted,
        base_branch=branch,
        base=trusted,
        start=trusted,
        policy=policy,
        workflow=workflow,
        limits=limits,
        author=author,
        notes=[*detected, *notes],
    )
    if repo and (pull := order.pull or existing_pull(claim, repo)):
        pins = pin_to_pull(claim, repo, pull, pins)
        if order.automatic and not pull.ours and _changes_only_ignored_files(mirror, pins):
            checks_only = order.model_copy(update={"graph": "verify"})
            workflow, _ = _workflow(graphs, checks_only, policy, limits)
            pins = pins.model_copy(update={"workflow": workflow})
    elif repo and (base := policy.pull_request.base):
        advice = f"Create it, or correct `pull_request.base` in {POLICY_PATH} or --pr-base."
        tip = _tip(mirror, repo, base, if_missing=f"The base branch `{base}` does not exist. {advice}")
        pins = pins.model_copy(update={"base_branch": base, "base": tip, "start": tip})
    elif repo and order.local:
        # Commits that were never pushed will be in the pull request, so they are judged with it.
        tip = fetch(mirror, repo.remote, f"refs/heads/{branch}")
        pins = pins.model_copy(update={"base": mirror.merge_base(tip, trusted)})
        require_pushable(repo, mirror, pins, services.redact)
    if repo:
        pins = with_delivery_rules(pins, repo)
    pins = with_usable_prefix(pins, order, mirror, repo)
    if order.thread:
        pins = _with_earlier_runs(claim, pins)
    require_runtimes_and_tools(replace(claim, run=replace(claim.run, pinned=pins)))
    with claim.fenced() as tx:
        runs.pin(tx, claim.run.id, pins.model_copy(update={"preparations": claim.take_preparations()}))


def _trusted_commit(order: Order, mirror: Mirror, repo: Repo | None) -> tuple[str, str, Identity]:
    """The default branch's name, the commit to read the policy from, and the author of the run's commits."""
    if local := order.local:
        branch = repo.details.default_branch if repo else local.branch or ""
        return branch, fetch(mirror, Remote(local.git_dir), local.commit), local.author
    assert repo
    branch = repo.details.default_branch
    empty = f"The repository is empty. Push a first commit to `{branch}`."
    return branch, _tip(mirror, repo, branch, if_missing=empty), repo.author


def _tip(mirror: Mirror, repo: Repo, branch: str, if_missing: str) -> str:
    try:
        return fetch(mirror, repo.remote, f"refs/heads/{branch}")
    except MissingRef:
        raise ConfigError(if_missing) from None


def _changes_only_ignored_files(mirror: Mirror, pins: Pins) -> bool:
    paths = {change.path for change in mirror.changes(pins.base, pins.start)}
    return bool(paths) and pins.policy.review.ignores(paths) == paths


def _workflow(
    graphs: Mapping[str, GraphSource], order: Order, policy: Policy, limits: RunLimits
) -> tuple[Workflow, list[str]]:
    """The order's workflow, and notes on attempts that it will not make and `roles` that it cannot use."""
    if order.proposal:
        empty = Graph(start="done", nodes={"done": EndNode(kind="end")})
        return Workflow(name=order.proposal, graphs={order.proposal: empty}), []
    name, sources = order.graph or policy.graph, dict(graphs)
    if (text := order.graph_file) is not None:
        sources[name] = GraphSource(f"{name}.yml", text.encode)
    loaded = loading.load_workflow(name, sources)
    workflow, notes = configured(loaded, policy, order.choices.attempts, limits.attempts)
    return workflow, [*notes, *(f"{each.what} {each.fix}" for each in loading.ignored_roles(policy, sources))]


def _with_earlier_runs(claim: RunClaim, pins: Pins) -> Pins:
    """Adds what the thread's earlier runs were asked and answered, even after this order was given."""
    with claim.services.ledger.transaction() as tx:
        earlier = [
            run for run in runs.for_thread(tx, claim.run.lane) if run.pinned and run.id != claim.run.id
        ]
    said = exchanges(earlier)
    changes = {
        "exchanges": said[-MAX_EXCHANGES:],
        "older_exchanges": len(said[:-MAX_EXCHANGES]),
        "answered": [answer.request.id for run in earlier for answer in posted_answers(run)],
    }
    return pins.model_copy(update=changes)
