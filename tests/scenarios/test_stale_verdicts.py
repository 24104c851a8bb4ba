"""Ways in which an old or missing verdict might pass for a good one."""

from dataclasses import replace

import pytest
from running_bot import last_word, wait_until

from zerowright.demo import shop
from zerowright.demo.github.forms import NewReview
from zerowright.demo.github.users import MAINTAINER, STRANGER
from zerowright.demo.model import ModelTurn, approve, change
from zerowright.demo.shop import correct
from zerowright.ledger import tables


def label(repo, bot):
    repo.open_issue(shop.TITLE).label("zero")
    bot.settle()
    return repo.only_pull()


def say(pull, bot, *commands):
    for words in commands:
        pull.comment(words)
        bot.settle()


@pytest.mark.slow
def test_evidence_alone_does_not_fake_for_a_review_that_never_finished(repo, model, bot):
    model.script(worker=[correct], reviewer=[ModelTurn(status=401), approve])
    draft = label(repo, bot)
    say(draft, bot, "/zero verify")
    assert (draft.draft, draft.check().conclusion) == (True, "action_required")

    say(draft, bot, "/zero review")
    assert (draft.draft, draft.check().conclusion) == (False, "success")


@pytest.mark.slow
def test_resuming_a_run_does_not_erase_the_rejection_that_it_published(repo, model, bot):
    model.script(
        worker=[shop.too_narrow, change({}), replace(correct, status=401)], reviewer=[shop.objection]
    )
    draft = label(repo, bot)
    say(draft, bot, "/zero resume", "/zero verify")

    assert (draft.draft, draft.check().conclusion) == (True, "failure")


def test_a_command_in_a_review_is_for_the_commit_that_the_review_was_begun_on(github, repo, bot):
    fork = github.fork(repo, STRANGER)
    read = fork.commit({"a.txt": "harmless"}, branch="theirs", by=STRANGER)
    pull = repo.open_pull("theirs", by=STRANGER, source=fork)
    fork.commit({"a.txt": "not so"}, branch="theirs", by=STRANGER)
    pull.submit_review(NewReview(body="/zero verify", event="COMMENT", commit_id=read), MAINTAINER)
    bot.settle()

    assert f"moved from `{read[:12]}`" in last_word(pull)


@pytest.mark.slow
def test_a_pull_request_that_is_retargeted_is_not_shipped_on_its_old_evidence(repo, pull, bot, github):
    repo.commit({".github/zero.yml": shop.POLICY + "ci: {grace_seconds: 0}\n"})
    repo.commit({"version": "1"}, branch="release")
    github.advance_clock(2)
    say(pull, bot, "/zero verify")
    pull.base = "release"
    pull.comment("/zero ship")

    wait_until(lambda: "base branch has changed" in last_word(pull))
    assert not pull.merged


def test_an_order_that_was_put_off_does_not_outlive_a_later_stop(pull, bot, github):
    github.fail_next("GET", "/permission$", 403, headers={"Retry-After": "600"})
    pull.comment("/zero verify")
    wait_until(lambda: any(row.attempts for row in bot.rows(tables.deliveries)))
    say(pull, bot, "/zero stop")

    assert bot.runs == []


@pytest.mark.slow
def test_a_conflict_that_is_resolved_our_way_is_still_a_merge(repo, pull, model, bot):
    tip = repo.commit({"cart.py": shop.FILES["cart.py"].replace("> 10", "> 11")})
    model.script(worker=[shop.too_narrow], reviewer=[approve])
    say(pull, bot, "/zero update")

    assert repo.git("rev-parse", f"{pull.head}^2").strip() == tip
