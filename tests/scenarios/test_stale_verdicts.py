"""An old or missing verdict must never count as an approval of the present commit."""

from dataclasses import replace

import pytest
from running_bot import last_bot_comment, wait_until

from zerowright.demo import shop
from zerowright.demo.github.forms import NewReview
from zerowright.demo.github.users import MAINTAINER, STRANGER
from zerowright.demo.model import AgentScript, approve, change
from zerowright.demo.shop import correct
from zerowright.ledger import tables


def label(repo, bot):
    repo.open_issue(shop.TITLE).label("zero")
    bot.wait_until_idle()
    return repo.only_pull()


def comment_and_wait(pull, bot, *commands):
    for words in commands:
        pull.comment(words)
        bot.wait_until_idle()


@pytest.mark.slow
def test_verify_does_not_replace_a_review_that_never_finished(repo, model, bot):
    model.script(worker=[correct], reviewer=[AgentScript(status=401), approve])
    draft = label(repo, bot)
    comment_and_wait(draft, bot, "/zero verify")
    assert (draft.draft, draft.check().conclusion) == (True, "action_required")

    comment_and_wait(draft, bot, "/zero review")
    assert (draft.draft, draft.check().conclusion) == (False, "success")


@pytest.mark.slow
def test_resuming_a_run_does_not_erase_the_rejection_that_it_published(repo, model, bot):
    model.script(
        worker=[shop.too_narrow, change({}), replace(correct, status=401)], reviewer=[shop.objection]
    )
    draft = label(repo, bot)
    comment_and_wait(draft, bot, "/zero resume", "/zero verify")

    assert (draft.draft, draft.check().conclusion) == (True, "failure")


@pytest.mark.slow
def test_a_command_in_a_review_of_an_older_commit_starts_no_run(github, repo, bot):
    fork = github.fork(repo, STRANGER)
    read = fork.commit({"a.txt": "harmless"}, branch="theirs", by=STRANGER)
    pull = repo.open_pull("theirs", by=STRANGER, source=fork)
    fork.commit({"a.txt": "not so"}, branch="theirs", by=STRANGER)
    pull.submit_review(NewReview(body="/zero verify", event="COMMENT", commit_id=read), MAINTAINER)
    bot.wait_until_idle()

    assert f"moved from `{read[:12]}`" in last_bot_comment(pull)
    assert bot.runs == []


@pytest.mark.slow
def test_a_pull_request_that_is_retargeted_is_not_shipped_on_its_old_evidence(repo, pull, bot, github):
    repo.commit({".github/zero.yml": shop.POLICY + "ci: {grace_seconds: 0}\n"})
    repo.commit({"version": "1"}, branch="release")
    github.advance_clock(2)
    comment_and_wait(pull, bot, "/zero verify")
    pull.base = "release"
    pull.comment("/zero ship")

    wait_until(lambda: "base branch has changed" in last_bot_comment(pull))
    assert not pull.merged


def test_a_postponed_command_is_cancelled_by_a_later_stop(pull, bot, github):
    github.fail_next("GET", "/permission$", 403, headers={"Retry-After": "600"})
    pull.comment("/zero verify")
    wait_until(lambda: any(row.attempts for row in bot.rows(tables.deliveries)))
    comment_and_wait(pull, bot, "/zero stop")

    assert bot.runs == []


@pytest.mark.slow
def test_update_makes_a_merge_commit_even_if_the_resolution_keeps_the_pulls_files(repo, pull, model, bot):
    tip = repo.commit({"cart.py": shop.FILES["cart.py"].replace("> 10", "> 11")})
    model.script(worker=[shop.too_narrow], reviewer=[approve])
    comment_and_wait(pull, bot, "/zero update")

    assert repo.git("rev-parse", f"{pull.head}^2").strip() == tip
