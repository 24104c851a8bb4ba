"""Protection, which covers the default branch, and the ways in which a pull request lands."""

from typing import TYPE_CHECKING

from zerowright.demo.github import ci
from zerowright.demo.github.forms import Merge, Refusal
from zerowright.demo.github.users import FakeUser

if TYPE_CHECKING:
    from zerowright.demo.github.pulls import FakePull


def needs_queue(pull: "FakePull") -> bool:
    return pull.repo.merge_queue and pull.base == pull.repo.default_branch


def unmet_rule(pull: "FakePull") -> str | None:
    repo = pull.repo
    if pull.base != repo.default_branch:
        return None
    for name in (*repo.required_checks, *repo.classic_checks):
        if not ci.has_passed(repo, pull.head, name):
            return f'Required status check "{name}" is expected.'
    verdicts = {
        review.author: review.state
        for review in pull.reviews
        if review.state in ("APPROVED", "CHANGES_REQUESTED")
        and (review.author.may_push or review.author == pull.world.bot)
    }
    if repo.required_approvals and "CHANGES_REQUESTED" in verdicts.values():
        return "Changes were requested by reviewers with write access."
    if list(verdicts.values()).count("APPROVED") < repo.required_approvals:
        return (
            f"At least {repo.required_approvals} approving review is required by reviewers with write access."
        )
    return None


def merge(pull: "FakePull", form: Merge, by: FakeUser, *, bypass: bool) -> str:
    repo, method = pull.repo, form.merge_method
    if pull.state != "open":
        raise Refusal(405, "Pull Request is not mergeable")
    if form.sha not in (None, pull.head):
        raise Refusal(409, "Head branch was modified. Review and try the merge again.")
    if pull.draft:
        raise Refusal(405, "Pull Request is still a draft")
    if method not in repo.merge_methods:
        raise Refusal(405, f"{method.title()} merges are not allowed on this repository.")
    if not pull.mergeable:
        raise Refusal(405, "Pull Request is not mergeable")
    rule = "Changes must be made through the merge queue" if needs_queue(pull) else unmet_rule(pull)
    if rule and not bypass:
        raise Refusal(405, f"Repository rule violations found\n\n{rule}\n\n")
    commit = _commit(pull, form, by)
    if commit is None:
        raise Refusal(405, "This branch can't be rebased")
    repo.storage.run("update-ref", f"refs/heads/{pull.base}", commit)
    pull.merged_with, pull.merged_by, pull.merge_commit_sha = method, by, commit
    pull.close(by)
    repo.notice_push(by)
    return commit


def _commit(pull: "FakePull", form: Merge, by: FakeUser) -> str | None:
    storage, base = pull.repo.storage, pull.repo.tip(pull.base)
    if form.merge_method == "rebase":
        return storage.rebase(base, pull.head, by.login)
    if form.merge_method == "squash":
        title, parents = f"{pull.title} (#{pull.number})", [base]
    else:
        title = f"Merge pull request #{pull.number} from {pull.source.owner.login}/{pull.branch}"
        parents = [base, pull.head]
    tree = storage.merged_tree(base, pull.head)
    message = f"{form.commit_title or title}\n\n{form.commit_message or ''}".strip()
    return tree and storage.commit_tree(tree, parents, message, by.login)


def enqueue(pull: "FakePull", by: FakeUser) -> None:
    pull.auto_merge = None
    pull.repo.queue[pull] = by
    pull.emit("enqueued", by)


def dequeue(pull: "FakePull", by: FakeUser, reason: str) -> None:
    if pull.repo.queue.pop(pull, None):
        pull.emit("dequeued", by, reason=reason)


def set_auto_merge(pull: "FakePull", method: str | None, by: FakeUser) -> None:
    if method != pull.auto_merge:
        pull.auto_merge, pull.auto_merge_by = method, by
        pull.emit("auto_merge_enabled" if method else "auto_merge_disabled", by)


def fire_auto_merge(pull: "FakePull") -> None:
    if not pull.auto_merge or pull.mergeable_state != "clean":
        return
    if needs_queue(pull):
        enqueue(pull, pull.auto_merge_by)
        return
    try:
        merge(pull, Merge.model_validate({"merge_method": pull.auto_merge}), pull.auto_merge_by, bypass=False)
    except Refusal:
        set_auto_merge(pull, None, pull.auto_merge_by)
