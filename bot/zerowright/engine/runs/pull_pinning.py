"""Pins a run to a pull request: its head and base, and the findings of its earlier reviews."""

from zerowright.core.errors import ConfigError
from zerowright.core.order import Pull
from zerowright.core.runs.earlier_findings import EarlierFindings
from zerowright.core.runs.run import Pins, Run, as_published
from zerowright.core.runs.steps import Delivered
from zerowright.core.runs.verdict import left_open
from zerowright.engine.commits import fetch
from zerowright.engine.runs.claim import RunClaim
from zerowright.github.repo import Repo
from zerowright.ledger import runs


def existing_pull(claim: RunClaim, repo: Repo) -> Pull | None:
    """The open pull request from an earlier run of this issue or schedule. A later run adds to it."""
    with claim.services.ledger.transaction() as tx:
        earlier = runs.for_thread(tx, claim.run.lane)
    links = (delivery.pull for run in earlier for delivery in run.results(Delivered) if delivery.pull)
    pull = repo.pull(link.number) if (link := next(links, None)) else None
    return pull.target(repo.login) if pull and pull.state == "open" else None


def pin_to_pull(claim: RunClaim, repo: Repo, pull: Pull, pins: Pins) -> Pins:
    """Starts the run from the pull request's head, with what earlier runs there left open."""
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
        too_large=reviewed[0].too_large_to_review,
        open=[finding for finding in reviewed[0].findings if finding.key not in dismissed],
        dismissed=[finding for key, finding in all_findings.items() if key in dismissed],
    )
