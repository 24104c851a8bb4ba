"""Reads, when a run starts, what GitHub and git will demand of its commit and its branch."""

from zerowright.core.graphs.nodes import AgentNode, AttemptsNode, MergeNode
from zerowright.core.order import Order
from zerowright.core.runs.run import Pins
from zerowright.engine.commits import has_branch
from zerowright.github import merging
from zerowright.github.registration import TEAM_REVIEWS
from zerowright.github.repo import Repo
from zerowright.workspace.folder import ancestors
from zerowright.workspace.git import Remote
from zerowright.workspace.mirror import Mirror


def with_delivery_rules(pins: Pins, repo: Repo) -> Pins:
    """Decides whether the commit is signed, and notes for the receipt what this account cannot do."""
    notes, sign = list(pins.notes), merging.requires_signatures(repo, pins.base_branch)
    if sign and not repo.login.endswith("[bot]"):
        sign = False
        notes.append(
            f"`{pins.base_branch}` requires signed commits, and GitHub signs none for a personal token. "
            "Sign this one with `git commit --amend --no-edit -S` before you merge."
        )
    asks_team = not pins.branch and any("/" in name for name in pins.policy.pull_request.reviewers)
    if asks_team and (fix := repo.how_to_grant(TEAM_REVIEWS)):
        notes.append(f"No team can be asked for a review. {fix}")
    return pins.model_copy(update={"sign": sign, "notes": notes})


def with_usable_prefix(pins: Pins, order: Order, mirror: Mirror, repo: Repo | None) -> Pins:
    """Git cannot hold both a branch `zero` and a branch `zero/x`. Beside the first, a run uses `zero-x`."""
    settings = pins.policy.pull_request
    may_push = order.proposal or any(map(pins.workflow.has, (AgentNode, AttemptsNode, MergeNode)))
    remotes = [*([Remote(order.local.git_dir)] if order.local else []), *([repo.remote] if repo else [])]
    folders = list(ancestors(settings.branch_prefix))
    if not (may_push and folders and any(has_branch(mirror, remote, folders) for remote in remotes)):
        return pins
    settings = settings.model_copy(update={"branch_prefix": settings.branch_prefix.replace("/", "-")})
    return pins.model_copy(update={"policy": pins.policy.model_copy(update={"pull_request": settings})})
