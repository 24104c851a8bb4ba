"""Stops a run whose order a person has withdrawn on GitHub, as by closing its issue or by a force-push.

A webhook may be late or lost, so a run asks GitHub before each write that it waits for, and when it resumes.
"""

from zerowright.core import intents
from zerowright.core.runs.run import Run
from zerowright.core.runs.steps import Resumed
from zerowright.engine.actions.stop_resume import stop_because
from zerowright.engine.commits import fetch, restored_mirror
from zerowright.engine.services import Services
from zerowright.github.repo import Repo
from zerowright.ledger import runs
from zerowright.workspace.git import MissingRef
from zerowright.workspace.mirror import Mirror
from zerowright.workspace.upkeep import repairing


def stop_if_withdrawn(services: Services, run: Run, will_push: bool) -> bool:
    """Returns whether the order was withdrawn. With `will_push`, it also looks for a force-push."""
    # A proposal is about the repository, so it outlives the thread on which it was asked for.
    if run.order.repository is None or run.order.proposal:
        return False
    repo = services.repo(run.order.repository)
    if because := _why_pull_ended(services, repo, run) or _why_issue_ended(repo, run):
        with services.ledger.transaction() as tx:
            stop_because(services, tx, run, because)
    elif will_push and (because := _why_push_would_undo(services, repo, run)):
        again = "`/zero fix`" if run.order.thread else "A new run"
        advice = (
            f"The change was not pushed, since that would undo this. {again} starts from what is there now."
        )
        with services.ledger.transaction() as tx:
            stop_because(services, tx, run, because, advice)
    return bool(because)


def _why_pull_ended(services: Services, repo: Repo, run: Run) -> str | None:
    with services.ledger.transaction() as tx:
        number = run.order.pull.number if run.order.pull else runs.linked_pull(tx, run.id)
    if number is None or (pull := repo.pull(number)).state == "open":
        return None
    return intents.PULL_MERGED if pull.merged else intents.PULL_CLOSED


def _why_issue_ended(repo: Repo, run: Run) -> str | None:
    order = run.order
    if order.pull or not order.thread:
        return None
    issue = repo.find_issue(order.thread.number)
    # GitHub redirects to an issue that was transferred.
    if issue is None or not issue.html_url.startswith(f"{repo.details.html_url}/"):
        return intents.ISSUE_GONE
    if order.on_open_issue and issue.state != "open":
        return intents.ISSUE_CLOSED
    # A resume gives the order again, with or without the label.
    if order.label and not issue.has_label(order.label) and not run.results(Resumed):
        return intents.LABEL_REMOVED
    return None


def _why_push_would_undo(services: Services, repo: Repo, run: Run) -> str | None:
    """Pushing the run's commit pushes its ancestors too, even those that someone has removed on purpose."""
    if run.pinned is None or (run.order.pull and run.order.pull.fork):
        return None
    with repairing(services.folder(run.order.home), [run.head]):
        mirror, tip = restored_mirror(services, run), run.branch_tip
        branch = services.render.branch(run)
        if tip and (loss := _how_commit_was_lost(repo, mirror, branch, tip, "the pull request's branch")):
            return loss
        if tip and mirror.is_ancestor(run.base, tip):
            return None
        return _how_commit_was_lost(repo, mirror, run.pins.base_branch, run.base, "the base branch")


def _how_commit_was_lost(repo: Repo, mirror: Mirror, branch: str, commit: str, called: str) -> str | None:
    """None if the branch still has the commit. `called` is how to name the branch to a person."""
    try:
        now = fetch(mirror, repo.remote, f"refs/heads/{branch}")
    except MissingRef:
        return f"{called} was deleted"
    return None if mirror.is_ancestor(commit, now) else f"a force-push removed {commit[:12]} from {called}"
