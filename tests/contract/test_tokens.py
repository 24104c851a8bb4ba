"""Installation tokens: when they are made, and what happens while GitHub does not know them yet."""

from contextlib import suppress

import pytest

from zerowright.core.errors import RetryLater
from zerowright.core.order import Repository
from zerowright.core.redaction.redactor import Redactor
from zerowright.demo.github.server import FakeGitHub
from zerowright.github import api, app, merging
from zerowright.github.api import GitHubError
from zerowright.github.app import App, AppObserver
from zerowright.github.manifest import manifest
from zerowright.github.proposals import ProposeFile
from zerowright.github.repo import Repo
from zerowright.github.writes import PushBranch, WriteAttempt
from zerowright.workspace.git import PushRefused, Remote
from zerowright.workspace.mirror import Mirror


@pytest.fixture
def github(tmp_path, monkeypatch):
    monkeypatch.setattr(api, "NEW_TOKEN_WAITS", (0, 0, 0))
    monkeypatch.setattr(app, "NEW_TOKEN_SECONDS", 600)
    with FakeGitHub(tmp_path / "github", manifest().default_permissions, []) as github:
        yield github


@pytest.fixture
def shop(github):
    return github.create_repository("shop", {"a.txt": "a"})


@pytest.fixture
def repo(github, shop):
    observer = AppObserver(lambda _: None, lambda: None, lambda *_: None)
    account = App(github.api_url, str(github.app_id), github.private_key, observer)
    return Repo(account, Repository(id=shop.id, name=shop.full_name, installation=github.installation_id))


@pytest.fixture
def push(repo, shop, tmp_path):
    """Makes one attempt, as the outbox would, to push a commit to the branch `topic`."""
    mirror = Mirror(tmp_path / "mirror.git")
    mirror.fetch(Remote(str(shop.storage.path)), shop.tip())
    repository = Repository(id=shop.id, name=shop.full_name, installation=shop.installation.id)

    def push(commit=None, **fields):
        write = PushBranch(repository=repository, commit=commit or shop.tip(), branch="topic", **fields)
        return write.perform(WriteAttempt(repo, lambda: mirror, "key", None, is_retry=False))

    push.mirror = mirror
    return push


@pytest.fixture
def propose(repo, shop, push):
    """Makes one attempt to propose a rule, as `/zero remember` does."""
    repository = Repository(id=shop.id, name=shop.full_name, installation=shop.installation.id)
    texts = dict.fromkeys(("message", "title", "description"), Redactor([])("Add a rule"))

    def propose(rule, key="key", is_retry=False):
        write = ProposeFile(
            repository=repository, branch="rules", path="R.md", text=rule, is_rule=True, **texts
        )
        return write.perform(WriteAttempt(repo, lambda: push.mirror, key, None, is_retry))

    return propose


def test_a_retry_does_not_replace_its_closed_proposal_but_a_new_command_does(github, shop, propose):
    github.fail_next("POST", "/pulls$", 502, after_effect=True)
    with pytest.raises(RetryLater):
        propose("Shout.")
    closed = shop.only_pull().close()

    assert (propose("Shout.", is_retry=True).id, shop.pulls) == (closed.number, [closed])
    assert propose("Shout.", key="another", is_retry=True).id != closed.number


def test_git_and_the_api_share_one_token(github, repo, push):
    push.mirror.fetch(repo.remote, "refs/heads/main")
    push()

    assert len(github.tokens) == 1


@pytest.mark.parametrize("status", [401, 403, 404])
def test_a_new_token_that_is_refused_at_first_is_tried_again(github, shop, push, status):
    github.new_token_refusals = [status, status]
    for _ in range(3):
        with suppress(RetryLater):
            push()

    assert (shop.branches, len(github.tokens)) == (["main", "topic"], 1)


def test_a_new_tokens_404_does_not_count_as_a_missing_file(github, repo):
    assert repo.remote.is_token_new()
    github.tokens[0].refusals = {"api": [404, 404]}

    assert (repo.file("a.txt"), repo.file("b.txt")) == (b"a", None)


def test_a_refusal_is_final_once_the_token_is_not_new(github, repo, push, monkeypatch):
    monkeypatch.setattr(app, "NEW_TOKEN_SECONDS", 0)
    assert repo.details
    github.tokens[0].refusals = {"api": [403], "git": [403]}

    with pytest.raises(GitHubError):
        repo.api.get(repo.path)
    with pytest.raises(PushRefused):
        push()


def test_a_push_moves_a_branch_only_from_the_expected_commit_and_only_forward(shop, push):
    first, second, third = (shop.commit({"a.txt": text}, branch="work") for text in "123")
    push.mirror.fetch(Remote(str(shop.storage.path)), third)

    assert push(third, expected=second).declined  # The branch was deleted.
    assert not push(first, expected="").declined
    assert push(third, expected=second).declined  # A force-push dropped the second commit.
    assert push(third, expected="").declined
    assert [push(second, expected=first).declined for _ in range(2)] == [False, False]
    assert push(first, expected=second).declined
    assert shop.tip("topic") == second


def test_a_push_is_tried_again_if_the_search_for_changed_workflows_times_out(shop, push):
    shop.workflow_check_timeouts = 1

    with pytest.raises(RetryLater, match="Unable to determine"):
        push()
    push()
    assert "topic" in shop.branches


def test_a_refused_workflow_links_to_the_permission_which_works_as_soon_as_it_is_granted(github, shop, push):
    shop.commit({".github/workflows/ci.yml": "on: push"}, branch="gone")
    commit = push.mirror.fetch(Remote(str(shop.storage.path)), "refs/heads/gone")
    shop.git("branch", "-D", "gone")

    with pytest.raises(PushRefused, match=r"`workflows: write`.*/settings/apps/zerowright/permissions"):
        push(commit)
    github.permissions["workflows"] = "write"
    with pytest.raises(RetryLater):
        push(commit)
    push(commit)
    assert shop.tip("topic") == commit


def test_a_proposal_is_tried_again_if_a_new_token_cannot_push_yet(github, shop, push, propose):
    def refused_once(*arguments, **options):
        del push.mirror.push
        github.tokens[0].refusals = {"git": [403]}
        push.mirror.push(*arguments, **options)

    push.mirror.push = refused_once
    with pytest.raises(RetryLater):
        propose("Use tabs.")
    assert propose("Use tabs.").id == shop.only_pull().number


def test_a_proposal_is_signed_where_signatures_are_required(github, shop, propose):
    shop.required_signatures = True
    github.fail_next("POST", "/pulls$", 502, after_effect=True)
    with pytest.raises(RetryLater):
        propose("Use tabs.")
    propose("Use tabs.")
    propose("Use metres.")

    pull = shop.only_pull()
    assert pull.unmet_rule() is None
    assert shop.git("rev-list", "--count", f"main..{pull.head}") == "2"
    assert "Use metres." in pull.file("R.md")


@pytest.mark.parametrize(
    ("rule", "preferred", "used"),
    [
        ("required_signatures", "rebase", "merge"),
        ("classic_signatures", "rebase", "merge"),
        ("required_linear_history", None, "rebase"),
        ("classic_linear_history", "merge", "rebase"),
    ],
)
def test_a_merge_avoids_a_method_that_the_branchs_rules_refuse(shop, repo, propose, rule, preferred, used):
    shop.merge_methods = ["merge", "rebase"]
    setattr(shop, rule, True)
    pull = repo.pull(propose("Use tabs.").id)
    with suppress(GitHubError):
        merging.merge(repo, pull, merging.rules(repo, "main"), preferred)

    assert shop.only_pull().merged_with == used
