"""A base branch's rules, and the three ways to merge under them."""

from contextlib import suppress
from dataclasses import dataclass
from http import HTTPStatus
from typing import Literal
from urllib.parse import quote

from zerowright.core.events import CHECK_NAME, PullRequest
from zerowright.github.api import GitHubError
from zerowright.github.repo import Repo

_AUTO_MERGE = """mutation($id: ID!, $head: GitObjectID!, $method: PullRequestMergeMethod!) {
  enablePullRequestAutoMerge(input: {pullRequestId: $id, expectedHeadOid: $head, mergeMethod: $method}) {
    clientMutationId
  }
}"""
_ENQUEUE = """mutation($id: ID!, $head: GitObjectID!) {
  enqueuePullRequest(input: {pullRequestId: $id, expectedHeadOid: $head}) { clientMutationId }
}"""
_CALL_OFF = (
    "mutation($id: ID!) { disablePullRequestAutoMerge(input: {pullRequestId: $id}) { clientMutationId } }",
    "mutation($id: ID!) { dequeuePullRequest(input: {id: $id}) { clientMutationId } }",
)


@dataclass(frozen=True)
class BranchRules:
    required: frozenset[str]
    queue: bool
    methods: list[str]
    """Those that are allowed, in our order of preference."""


def rules(repo: Repo, branch: str) -> BranchRules:
    """From rulesets and from classic protection. Some plans have neither."""
    details, name = repo.details, quote(branch, safe="")
    allowed = {
        "squash": details.allow_squash_merge,
        "merge": details.allow_merge_commit,
        "rebase": details.allow_rebase_merge,
    }
    methods = [method for method, is_allowed in allowed.items() if is_allowed]
    protection = (repo.api.find(f"{repo.path}/branches/{name}") or {}).get("protection") or {}
    required = set((protection.get("required_status_checks") or {}).get("contexts") or [])
    listed = []
    with suppress(GitHubError):
        listed = list(repo.api.pages(f"{repo.path}/rules/branches/{name}"))
    for parameters in (rule.get("parameters") or {} for rule in listed):
        required |= {check["context"] for check in parameters.get("required_status_checks", [])}
        methods = [method for method in methods if method in parameters.get("allowed_merge_methods", methods)]
    return BranchRules(
        frozenset(required - {CHECK_NAME}), any(rule["type"] == "merge_queue" for rule in listed), methods
    )


def merge(
    repo: Repo, pull: PullRequest, rules: BranchRules, preferred: str | None
) -> Literal["asked", "handed over"]:
    """Always for this head alone. Raises `GitHubError` with GitHub's reason when it will not."""
    method = preferred if preferred in rules.methods else next(iter(rules.methods), "merge")
    # An App on the bypass list could merge a blocked pull request, so we do not try to.
    if pull.mergeable_state == "blocked":
        repo.api.graphql(_AUTO_MERGE, id=pull.node_id, head=pull.head.sha, method=method.upper())
    elif rules.queue:
        repo.api.graphql(_ENQUEUE, id=pull.node_id, head=pull.head.sha)
    else:
        try:
            repo.api.send(
                "PUT", f"{repo.path}/pulls/{pull.number}/merge", sha=pull.head.sha, merge_method=method
            )
        except GitHubError as error:
            # The head moved. The next look sees that.
            if error.status != HTTPStatus.CONFLICT:
                raise
        return "asked"
    return "handed over"


def call_off(repo: Repo, pull: PullRequest) -> None:
    for mutation in _CALL_OFF:
        # At most one of the two is on.
        with suppress(GitHubError):
            repo.api.graphql(mutation, id=pull.node_id)
