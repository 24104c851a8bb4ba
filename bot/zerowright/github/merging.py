"""Reads a base branch's rules, and merges a pull request: directly, by auto-merge, or by the merge queue."""

from contextlib import suppress
from dataclasses import dataclass
from http import HTTPStatus
from typing import Literal
from urllib.parse import quote

from zerowright.core.events import CHECK_NAME, PullRequest
from zerowright.github.api import GitHubError, ignoring
from zerowright.github.repo import Repo

_AUTO_MERGE = """mutation($id: ID!, $head: GitObjectID!, $method: PullRequestMergeMethod!) {
  enablePullRequestAutoMerge(input: {pullRequestId: $id, expectedHeadOid: $head, mergeMethod: $method}) {
    clientMutationId
  }
}"""
_ENQUEUE = """mutation($id: ID!, $head: GitObjectID!) {
  enqueuePullRequest(input: {pullRequestId: $id, expectedHeadOid: $head}) { clientMutationId }
}"""
_CANCEL = (
    "mutation($id: ID!) { disablePullRequestAutoMerge(input: {pullRequestId: $id}) { clientMutationId } }",
    "mutation($id: ID!) { dequeuePullRequest(input: {id: $id}) { clientMutationId } }",
)


@dataclass(frozen=True)
class BranchRules:
    required: frozenset[str]
    """The names of the required checks, except ours."""
    has_queue: bool
    methods: list[str]
    """The allowed merge methods, in our order of preference."""


def rules(repo: Repo, branch: str) -> BranchRules:
    """Reads both rulesets and classic branch protection. Some GitHub plans have neither."""
    details, name = repo.details, quote(branch, safe="")
    allowed = {
        "squash": details.allow_squash_merge,
        "merge": details.allow_merge_commit,
        "rebase": details.allow_rebase_merge,
    }
    methods = [method for method, is_allowed in allowed.items() if is_allowed]
    protection = (repo.api.find(f"{repo.path}/branches/{name}") or {}).get("protection") or {}
    required = set((protection.get("required_status_checks") or {}).get("contexts") or [])
    ruleset_rules = []
    with suppress(GitHubError):
        ruleset_rules = list(repo.api.pages(f"{repo.path}/rules/branches/{name}"))
    for parameters in (rule.get("parameters") or {} for rule in ruleset_rules):
        required |= {check["context"] for check in parameters.get("required_status_checks", [])}
        methods = [method for method in methods if method in parameters.get("allowed_merge_methods", methods)]
    has_queue = any(rule["type"] == "merge_queue" for rule in ruleset_rules)
    return BranchRules(frozenset(required - {CHECK_NAME}), has_queue, methods)


def merge(
    repo: Repo, pull: PullRequest, rules: BranchRules, preferred: str | None
) -> Literal["merge sent", "left to GitHub"]:
    """Merges this head commit, or leaves the merge to auto-merge or the merge queue.

    Raises `GitHubError` with GitHub's reason if it refuses.
    """
    method = preferred if preferred in rules.methods else next(iter(rules.methods), "merge")
    # An App on the bypass list could merge a blocked pull request, so we do not try to.
    if pull.mergeable_state == "blocked":
        repo.api.graphql(_AUTO_MERGE, id=pull.node_id, head=pull.head.sha, method=method.upper())
    elif rules.has_queue:
        repo.api.graphql(_ENQUEUE, id=pull.node_id, head=pull.head.sha)
    else:
        path = f"{repo.path}/pulls/{pull.number}/merge"
        with ignoring(HTTPStatus.CONFLICT):  # The head moved, which the watch's next poll finds.
            repo.api.send("PUT", path, sha=pull.head.sha, merge_method=method)
        return "merge sent"
    return "left to GitHub"


def cancel_merge(repo: Repo, pull: PullRequest) -> None:
    """Turns auto-merge off, and takes the pull request out of the merge queue."""
    for mutation in _CANCEL:
        # At most one of the two is on, so the other fails.
        with suppress(GitHubError):
            repo.api.graphql(mutation, id=pull.node_id)
