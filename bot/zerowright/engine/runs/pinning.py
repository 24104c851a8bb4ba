"""The first step of a run: fixes its commits, and reads its policy and graph from the default branch."""

from collections.abc import Mapping
from dataclasses import replace

from zerowright.agents.runtimes import harness_for
from zerowright.core.config.operator import Config, RunLimits
from zerowright.core.config.policy import POLICY_PATH, Policy
from zerowright.core.errors import ConfigError
from zerowright.core.graphs import loading
from zerowright.core.graphs.configuring import configured
from zerowright.core.graphs.loading import GraphSource
from zerowright.core.graphs.nodes import (
    AgentNode,
    AttemptsNode,
    ChecksNode,
    EndNode,
    Graph,
    MergeNode,
    ModelNode,
    ReviewerNode,
    Workflow,
)
from zerowright.core.order import Order, Pull
from zerowright.core.runs.earlier_findings import EarlierFindings
from zerowright.core.runs.exchanges import MAX_EXCHANGES, exchanges
from zerowright.core.runs.requests import posted_answers
from zerowright.core.runs.run import Pins, Run, as_published
from zerowright.core.runs.steps import Delivered
from zerowright.core.runs.verdict import left_open
from zerowright.engine.commits import fetch
from zerowright.engine.runs import graph_sources
from zerowright.engine.runs.branch_prefix import with_usable_prefix
from zerowright.engine.runs.claim import RunClaim
from zerowright.engine.runs.delivery_rules import with_delivery_rules
from zerowright.engine.runs.disk_cache import DiskCache
from zerowright.engine.runs.unpushed_commits import require_pushable
from zerowright.environment.detection import detect
from zerowright.evidence.collect import missing_tools
from zerowright.github.repo import Repo
from zerowright.ledger import runs
from zerowright.workspace.git import MissingRef, Remote
from zerowright.workspace.mirror import Mirror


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
    if repo and (pull := order.pull or _existing_pull(claim, repo)):
        pins = _pin_to_pull(claim, repo, pull, pins)
        if order.automatic and not pull.ours and _changes_only_ignored_files(mirror, pins):
            checks_only = order.model_copy(update={"graph": "verify"})
            workflow, _ = _workflow(graphs, checks_only, policy, limits)
            pins = pins.model_copy(update={"workflow": workflow})
    elif repo and (base := policy.pull_request.base):
        tip = fetch(mirror, repo.remote, f"refs/heads/{base}")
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
    # A merge is usually clean, and then needs no model.
    if pins.workflow.has(ModelNode) and not pins.workflow.has(MergeNode):
        _require_runtimes(claim.config, services.environ, pins)
        if pins.workflow.has(ChecksNode):
            _require_tools(replace(claim, run=replace(claim.run, pinned=pins)))
    with claim.fenced() as tx:
        runs.pin(tx, claim.run.id, pins.model_copy(update={"preparations": claim.take_preparations()}))


def _changes_only_ignored_files(mirror: Mirror, pins: Pins) -> bool:
    paths = {change.path for change in mirror.changes(pins.base, pins.start)}
    return bool(paths) and pins.policy.review.ignores(paths) == paths


def _require_tools(claim: RunClaim) -> None:
    """Fails before any model is paid if the checks lack a tool."""
    if sentences := claim.environments.provided.missing:
        raise ConfigError(" ".join([*sentences, "No model was used."]))
    if missing := missing_tools(claim.environments, claim.run.pins.trusted):
        raise ConfigError(
            f"The checks need {', '.join(f'`{name}`' for name in missing)}, which the sandbox lacks. "
            f"Install that on Zerowright's machine, or with `setup` in {POLICY_PATH}. No model was used."
        )


def _workflow(
    graphs: Mapping[str, GraphSource], order: Order, policy: Policy, limits: RunLimits
) -> tuple[Workflow, list[str]]:
    """The order's workflow, and notes on any attempts that it will not make."""
    if order.proposal:
        empty = Graph(start="done", nodes={"done": EndNode(kind="end")})
        return Workflow(name=order.proposal, graphs={order.proposal: empty}), []
    name, sources = order.graph or policy.graph, dict(graphs)
    if (text := order.graph_file) is not None:
        sources[name] = GraphSource(f"{name}.yml", text.encode)
    return configured(loading.load_workflow(name, sources), policy, order.choices.attempts, limits.attempts)


def _require_runtimes(config: Config, environ: Mapping[str, str], pins: Pins) -> None:
    """Fails now if any node's runtime is unusable, rather than after the worker has cost money."""
    for graph in pins.workflow.graphs.values():
        for name, node in graph.nodes.items():
            # The run goes on without a test author that cannot work.
            if isinstance(node, AgentNode | AttemptsNode | ReviewerNode) and node.role != "test_author":
                for listed in node.runtimes if isinstance(node, AttemptsNode) else [""]:
                    runtime = config.runtime_for(name, node.role, pins.policy.roles, listed)
                    harness_for(runtime, config, environ)


def _with_earlier_runs(claim: RunClaim, pins: Pins) -> Pins:
    """Read now and not when the order was given, since the run before this one may have answered since."""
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


def _existing_pull(claim: RunClaim, repo: Repo) -> Pull | None:
    """The open pull request from an earlier run of this issue or schedule. A later run adds to it."""
    with claim.services.ledger.transaction() as tx:
        earlier = runs.for_thread(tx, claim.run.lane)
    links = (delivery.pull for run in earlier for delivery in run.results(Delivered) if delivery.pull)
    pull = repo.pull(link.number) if (link := next(links, None)) else None
    return pull.target(repo.login) if pull and pull.state == "open" else None


def _pin_to_pull(claim: RunClaim, repo: Repo, pull: Pull, pins: Pins) -> Pins:
    mirror = claim.services.mirror(claim.run.order.home)
    # A fork's branch is not in this repository, but its pull request's ref is.
    ref = f"refs/pull/{pull.number}/head" if pull.fork else f"refs/heads/{pull.branch}"
    head = fetch(mirror, repo.remote, ref)
    if pull.fork and head != pull.head:
        raise ConfigError(
            f"The fork's head moved from {pull.head[:12]} to {head[:12]} after the order, "
            "so nothing was run. Read the new commit, then give the order again."
        )
    lane = claim.run.order.github.lane(pull.number)
    is_default = pull.base == pins.default_branch
    base = pins.trusted if is_default else fetch(mirror, repo.remote, f"refs/heads/{pull.base}")
    with claim.services.ledger.transaction() as tx:
        # From now on, commands and events on the pull request apply to this run too.
        runs.link_pull(tx, claim.run.id, lane)
        earlier = as_published(runs.for_thread(tx, lane))
    changes = {
        "base_branch": pull.base,
        "base": mirror.merge_base(base, head),
        "start": head,
        "branch": pull.branch,
        "earlier_findings": _earlier_findings(repo, pull, earlier),
        "accepted_by": next(filter(None, (run.accepted_by for run in earlier if run.head == head)), None),
        **left_open(earlier, head),
    }
    return pins.model_copy(update=changes)


def _earlier_findings(repo: Repo, pull: Pull, earlier: list[Run]) -> EarlierFindings:
    reviewed = [run for run in earlier if run.reviews]
    latest = next((run for run in earlier if run.rounds or run.reviews), None)
    owed = latest is not None and (latest.review_missing or bool(latest.passed_over) or not latest.reviews)
    if not reviewed:
        return EarlierFindings(review_owed=owed)
    ours = {thread.finding: thread for thread in repo.threads(pull.number) if thread.finding}
    # The author of a pull request may resolve its threads too, but only a maintainer can dismiss a finding.
    resolvers = {key: thread.resolved_by for key, thread in ours.items() if thread.resolved}
    dismissed = {key for key, login in resolvers.items() if login and repo.can_write(login)}
    all_findings = {finding.key: finding for run in reviewed for finding in run.findings}
    return EarlierFindings(
        review_owed=owed,
        commit=reviewed[0].head,
        open=[finding for finding in reviewed[0].findings if finding.key not in dismissed],
        dismissed=[finding for key, finding in all_findings.items() if key in dismissed],
    )
