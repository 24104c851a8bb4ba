"""Pushes to GitHub, and has GitHub sign a commit. A refusal that is temporary raises `RetryLater`."""

from http import HTTPStatus

import structlog

from zerowright.core.errors import RetryLater
from zerowright.github.api import ignoring
from zerowright.github.registration import WORKFLOWS
from zerowright.github.repo import Repo
from zerowright.workspace import past
from zerowright.workspace.git import AccessDenied, BranchMoved, GitError, PushRefused
from zerowright.workspace.mirror import Mirror

WORKFLOWS_FOLDER = ".github/workflows/"

_WORKFLOW_REFUSED = "to create or update workflow"
_WORKFLOW_CHECK_TIMED_OUT = "Unable to determine if workflow can be created"

log = structlog.get_logger()


class OutdatedWorkflows(PushRefused):
    """The base branch has changed a workflow. GitHub takes our old copy for a forbidden edit."""


def push(
    repo: Repo,
    mirror: Mirror,
    commit: str,
    name: str,
    base: str,
    namespace: str = "heads",
    expected: str | None = None,
) -> None:
    """Creates or fast-forwards a ref. Only with a `base` branch can it raise `OutdatedWorkflows`.

    It raises `BranchMoved` unless the ref is at `expected`, or with an empty one, does not exist.
    """
    # With `expected`, git pushes with --force-with-lease, which does not require a fast-forward.
    if expected and not mirror.is_ancestor(expected, commit):
        raise BranchMoved(f"{name} has commits that {commit[:12]} lacks.")
    try:
        mirror.push(repo.remote, commit, name, expected, namespace)
    except BranchMoved:
        raise
    except AccessDenied as error:
        raise RetryLater(str(error)) if repo.api.is_token_new() else error from None
    except PushRefused as error:
        raise _explained(error, repo, mirror, commit, base) from None
    except GitError as error:
        raise RetryLater(str(error)) from None


def signed_copy(repo: Repo, mirror: Mirror, commit: str, base: str) -> str | None:
    """Has GitHub make a signed commit with the same tree, parents and message. None if it will not sign."""
    (original,) = past.mainline(mirror, commit, limit=1)
    # Git uploads the tree exactly, whatever it holds. The ref is no branch, so it starts no CI.
    name = f"unsigned-{commit}"  # GitHub refuses some names that look like a commit's id.
    push(repo, mirror, commit, name, base, namespace="zerowright")
    # GitHub signs only if the request names no author and no committer.
    fields = {"tree": mirror.tree(commit), "parents": original.parents, "message": original.message}
    created = repo.api.send("POST", f"{repo.path}/git/commits", **fields)
    with ignoring(HTTPStatus.UNPROCESSABLE_ENTITY):
        repo.api.send("DELETE", f"{repo.path}/git/refs/zerowright/{name}")
    if not created["verification"]["verified"]:
        log.warning("GitHub did not sign the commit", reason=created["verification"]["reason"])
        return None
    return str(created["sha"])


def _explained(refusal: PushRefused, repo: Repo, mirror: Mirror, commit: str, base: str) -> Exception:
    timed_out = _WORKFLOW_CHECK_TIMED_OUT in str(refusal)
    if not (timed_out or _WORKFLOW_REFUSED in str(refusal)):
        return refusal
    if base and _has_outdated_workflows(repo, mirror, commit, base):
        return OutdatedWorkflows(str(refusal))
    if timed_out:
        return RetryLater(str(refusal))
    if fix := repo.how_to_grant(WORKFLOWS):
        return PushRefused(f"{fix}\n\n{refusal}")
    # An App that has the permission was using a token from before it was granted.
    return RetryLater(str(refusal)) if repo.is_app else refusal


def _has_outdated_workflows(repo: Repo, mirror: Mirror, commit: str, base: str) -> bool:
    """Whether the base branch has changed a workflow since `commit` left it, and `commit` has not."""
    try:
        tip = mirror.fetch(repo.remote, f"refs/heads/{base}")
    except GitError as error:
        raise RetryLater(str(error)) from None
    fork = mirror.merge_base(tip, commit)
    theirs, ours = (
        {each.path for each in mirror.changes(fork, end) if each.path.startswith(WORKFLOWS_FOLDER)}
        for end in (tip, commit)
    )
    return bool(theirs) and not ours
