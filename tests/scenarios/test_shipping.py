from dataclasses import replace
from threading import Event

import pytest
from running_bot import last_word, wait_until

from zerowright.demo import shop
from zerowright.demo.github.users import FakeUser
from zerowright.demo.model import approve, change
from zerowright.demo.shop import correct

COLLEAGUE = FakeUser("colleague", "write")
QUICK = shop.POLICY + "ci: {grace_seconds: 0}\n"


@pytest.fixture
def repo(github):
    repo = github.create_repository("shop", shop.FILES | {".github/zero.yml": QUICK}, default_branch="trunk")
    repo.set_check(repo.tip(), "build", "success")
    return repo


def hears(pull, words):
    return wait_until(lambda: next((each.body for each in pull.bot_comments if words in each.body), None))


def ship(pull, bot):
    pull.site.advance_clock(2)
    pull.comment("/zero verify")
    pull.comment("/zero ship")
    bot.settle()


def ours(repo, model, bot):
    model.script(worker=[correct], reviewer=[approve])
    issue = repo.open_issue(shop.TITLE)
    issue.label("zero")
    bot.settle()
    return issue, repo.only_pull()


def test_the_policy_ships_a_labelled_issue_once_its_required_checks_pass(repo, model, bot, slack, terminal):
    repo.commit({".github/zero.yml": QUICK + "deliver: ship\n"})
    repo.required_checks, repo.classic_checks, repo.merge_methods = (
        ["build", "zero"],
        ["lint"],
        ["rebase", "merge"],
    )
    _, pull = ours(repo, model, bot)
    repo.set_check(pull.head, "build", "success")
    hears(pull, "Waiting for `lint`.")
    assert not pull.merged

    repo.set_status(pull.head, "lint", "success")
    hears(pull, "Merged")
    bot.settle()
    assert (pull.merged_with, repo.file("cart.py")) == ("merge", correct.files["cart.py"])
    assert [message["type"] for message in slack.messages] == ["completion", "merged"]
    assert "1 merged unchanged" in terminal("list").out


def test_ship_fails_closed_until_nothing_stands_in_the_way(repo, pull, bot, github):
    repo.set_check(pull.head, "build", "success")
    pull.set_draft(True)
    pull.review("Not yet.", by=COLLEAGUE, event="REQUEST_CHANGES")
    github.advance_clock(2)
    pull.comment("/zero ship")
    hears(pull, "no evidence")
    pull.comment("/zero verify")
    hears(pull, "is a draft")
    pull.set_draft(False)
    hears(pull, "requested changes")
    assert not pull.merged

    pull.review("Fine now.", by=COLLEAGUE, event="APPROVE")
    hears(pull, "Merged")
    assert pull.merged_with == "squash"


@pytest.mark.slow
def test_an_unaccepted_grade_waits_for_a_person(repo, pull, bot):
    repo.commit({".github/zero.yml": "checks: []\nci: {grace_seconds: 0}\n"})
    repo.set_check(pull.head, "build", "success")
    ship(pull, bot)
    hears(pull, "is not verified")
    assert not pull.merged

    pull.comment("/zero approve")
    hears(pull, "Merged")


@pytest.mark.slow
def test_where_base_has_ci_silence_never_merges(repo, pull, bot):
    repo.commit({".github/zero.yml": shop.POLICY + "ci: {grace_seconds: 0, deadline_minutes: 0.02}\n"})
    ship(pull, bot)

    assert "Not merged" in hears(pull, "Gave up waiting for CI to report")
    assert not pull.merged


@pytest.mark.slow
def test_a_repository_with_no_ci_merges_after_the_grace_period(github, bot):
    repo = github.create_repository(
        "quiet", shop.FILES | {".github/zero.yml": shop.POLICY + "ci: {grace_seconds: 2}"}
    )
    repo.commit(correct.files, branch="work")
    pull = repo.open_pull("work")
    ship(pull, bot)

    hears(pull, "Merged")
    assert pull.merged


@pytest.mark.slow
def test_a_head_that_moves_between_green_and_merge_is_not_merged(repo, pull, bot, github):
    github.before_next("PUT", "/merge$", lambda: repo.commit({"cart.py": "surprise"}, branch=pull.branch))
    repo.set_check(pull.head, "build", "success")
    ship(pull, bot)

    hears(pull, "Not merged: someone else pushed")
    assert not pull.merged


@pytest.mark.slow
def test_a_lost_or_stale_webhook_changes_nothing(repo, pull, bot, github):
    bot.restart(poll_seconds=1)
    github.webhook_url, url = None, github.webhook_url
    repo.set_check(pull.head, "build", "success")
    stale = github.deliveries[-1]
    repo.set_check(pull.head, "build", None)
    github.webhook_url = url
    ship(pull, bot)
    github.redeliver(stale)
    bot.settle()
    hears(pull, "Waiting for `build`")
    assert not pull.merged

    github.webhook_url = None
    repo.set_check(pull.head, "build", "success")
    hears(pull, "Merged")


def test_protection_is_never_bypassed_and_a_push_turns_auto_merge_off(repo, pull, bot):
    repo.required_approvals, repo.app_may_bypass, repo.allow_auto_merge = 1, True, True
    repo.set_check(pull.head, "build", "success")
    ship(pull, bot)
    hears(pull, "GitHub will merge this once")
    assert (bool(pull.auto_merge), pull.merged) == (True, False)

    repo.commit({"cart.py": "surprise"}, branch=pull.branch)
    hears(pull, "Not merged: someone else pushed")
    assert (bool(pull.auto_merge), pull.merged) == (False, False)


@pytest.mark.slow
def test_enqueued_is_not_merged_and_stop_takes_it_out_again(repo, pull, bot, slack):
    repo.merge_queue = True
    repo.set_check(pull.head, "build", "success")
    ship(pull, bot)
    hears(pull, "GitHub will merge this once")
    pull.comment("/zero stop")
    hears(pull, "maintainer stopped it")
    assert not pull.queued

    pull.comment("/zero ship")
    hears(pull, "GitHub will merge this once")
    assert "merged" not in [message["type"] for message in slack.messages]
    repo.drain_queue()
    hears(pull, "Merged")


def test_the_operator_can_forbid_merging(pull, bot):
    bot.restart(ship=False)
    ship(pull, bot)

    hears(pull, "turned merging off")


@pytest.mark.slow
def test_ci_is_repaired_twice_then_handed_over_and_the_issue_can_stop_a_repair(repo, model, bot):
    secret = "ghp_" + "a1B2c" * 8
    issue, pull = ours(repo, model, bot)
    model.script(
        delivery_repair=[change({"n.txt": n}, summary=f"Tried {n}.") for n in "12"], reviewer=[approve] * 2
    )
    log = "noise\n" * 999 + f"2026-01-01T00:00:00.0Z token {secret}\n##[error]lint: bad name\nCleaning up\n"
    for attempt in (2, 3):
        repo.set_check(pull.head, "build", "failure", summary="1 problem", log=log)
        wait_until(lambda: len(bot.runs) == attempt)  # noqa: B023
        bot.settle()
    repo.set_check(pull.head, "build", "failure")

    assert "- Tried 1.\n> - Tried 2." in hears(pull, "CI still fails after 2 repairs")
    prompt = model.prompts("delivery_repair")[0]
    assert "From CI (untrusted):\n```\nbuild failed." in prompt
    assert "1 problem" in prompt
    assert "\ntoken [REDACTED]\n##[error]lint: bad name\n```" in prompt
    assert prompt.count("noise") < 150
    assert (pull.file("n.txt"), pull.check().conclusion) == ("2", "success")

    slow = replace(change({"n.txt": "3"}), gate=Event())
    model.script(delivery_repair=[slow])
    pull.comment("/zero ship")
    assert slow.reached.wait(60)
    issue.comment("/zero stop")
    hears(issue, "Called off the order to ship and the repair of CI.")
    slow.gate.set()
    bot.settle()
    assert (bot.runs[-1].state, pull.file("n.txt")) == ("stopped", "2")


@pytest.mark.slow
def test_a_failed_job_is_rerun_once_and_a_repair_carries_the_order_to_ship(repo, pull, model, bot, github):
    github.permissions["actions"] = "write"
    model.script(delivery_repair=[correct], reviewer=[approve])
    first = pull.head
    repo.set_check(first, "build", "failure", log="boom")
    ship(pull, bot)
    hears(pull, "Rerunning")
    repo.set_check(first, "build", "failure", log="boom")
    wait_until(lambda: pull.head != first)
    repo.set_check(pull.head, "build", "success", log="fine")

    hears(pull, "Merged")
    assert (repo.ci.workflow_runs[first].attempt, repo.file("cart.py")) == (2, correct.files["cart.py"])


@pytest.mark.slow
def test_a_failure_that_base_has_too_is_neither_repaired_nor_merged(repo, pull, bot):
    for commit in (repo.tip(), pull.head):
        repo.set_check(commit, "build", "failure")
    ship(pull, bot)

    hears(pull, "on the base too")
    assert (len(bot.runs), pull.merged) == (1, False)


@pytest.mark.slow
def test_update_merges_the_base_in_and_pays_a_model_only_for_a_conflict(repo, pull, model, bot):
    before, tip = pull.head, repo.commit({".github/CODEOWNERS": "* @example/all\n"})
    for _ in range(2):
        pull.comment("/zero update")
        bot.settle()
    assert repo.git("rev-parse", f"{pull.head}^1", f"{pull.head}^2").split() == [before, tip]
    assert pull.check().conclusion == "success"
    assert "holds its base already" in last_word(pull)
    assert model.conversations == []

    tip = repo.commit({"cart.py": shop.FILES["cart.py"].replace("> 10", "> 11")})
    model.script(worker=[change({"notes.txt": "Forgot the markers."}), correct], reviewer=[approve])
    pull.comment("/zero update")
    bot.settle()
    assert "these files conflict" in model.prompts("delivery_repair")[0]
    assert "still holds conflict markers" in model.prompts("review_repair")[0]
    assert repo.git("rev-parse", f"{pull.head}^2").strip() == tip
    assert (pull.file("cart.py"), pull.check().conclusion) == (correct.files["cart.py"], "success")
