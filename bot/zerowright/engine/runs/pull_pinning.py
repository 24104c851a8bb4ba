"""What a run on a pull request fixes when it starts: which commit, and what was said of earlier ones."""

from zerowright.core.errors import ConfigError
from zerowright.core.order import Pull
from zerowright.core.runs.earlier_findings import EarlierFindings
from zerowright.core.runs.run import Pins, Run, as_published
from zerowright.core.runs.steps import Delivered
from zerowright.engine.commits import fetch
from zerowright.engine.runs.claim import RunClaim
from zerowright.github.repo import Repo
from zerowright.ledger import runs


def existing_pull(claim: RunClaim, repo: Repo) -> Pull | None:
    """The one that an earlier run of this issue or schedule opened, so that a later run adds to it."""
    with claim.services.ledger.transaction() as tx:
        earlier = runs.concerning(tx, claim.run.lane)
    links = (delivery.pull for run in earlier for delivery in run.results(Delivered) if delivery.pull)
    pull = repo.pull(link.number) if (link := next(links, None)) else None
    return pull.target(repo.login) if pull and pull.state == "open" else None


def pin_to_pull(claim: RunClaim, repo: Repo, pull: Pull, pins: Pins) -> Pins:
    mirror = claim.services.mirror(claim.run.order.home)
    # A fork's branch is not in this repository, but its pull request's ref is.
    head = fetch(
        mirror, repo.remote, f"refs/pull/{pull.number}/head" if pull.fork else f"refs/heads/{pull.branch}"
    )
    if pull.fork and head != pull.head:
        raise ConfigError(
            f"The fork's head moved from {pull.head[:12]} to {head[:12]} after the order, "
            "so nothing was run. Read the new commit, then give the order again."
        )
    lane = claim.run.order.github.lane(pull.number)
    is_default = pull.base == pins.default_branch
    base = pins.trusted if is_default else fetch(mirror, repo.remote, f"refs/heads/{pull.base}")
    with claim.services.ledger.transaction() as tx:
        # From now on, what is said or done on the pull request reaches this run too.
        runs.link_pull(tx, claim.run.id, lane)
        earlier = as_published(runs.concerning(tx, lane))
    changes = {
        "base_branch": pull.base,
        "base": mirror.merge_base(base, head),
        "start": head,
        "branch": pull.branch,
        "precedent": _earlier_findings(repo, pull, earlier),
        "accepted_by": next(
            (run.accepted_by for run in earlier if run.head == head and run.accepted_by), None
        ),
    }
    return pins.model_copy(update=changes)


def _earlier_findings(repo: Repo, pull: Pull, earlier: list[Run]) -> EarlierFindings:
    reviewed = [run for run in earlier if run.reviews]
    decisive = next((run for run in earlier if run.rounds or run.reviews), None)
    owed = decisive is not None and (decisive.unjudged or not decisive.reviews)
    if not reviewed:
        return EarlierFindings(review_owed=owed)
    ours = {thread.finding: thread for thread in repo.threads(pull.number) if thread.finding}
    # The author of a pull request may resolve its threads too, but cannot wave a finding through.
    dismissed = {
        key
        for key, thread in ours.items()
        if thread.resolved and thread.resolved_by and repo.can_write(thread.resolved_by)
    }
    ever = {finding.key: finding for run in reviewed for finding in run.findings}
    return EarlierFindings(
        review_owed=owed,
        commit=reviewed[0].head,
        open=[finding for finding in reviewed[0].findings if finding.key not in dismissed],
        dismissed=[finding for key, finding in ever.items() if key in dismissed],
    )
