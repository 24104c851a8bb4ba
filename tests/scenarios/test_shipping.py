from dataclasses import replace
from threading import Event

import pytest
from running_bot import last_bot_comment, wait_until

from zerowright.demo import shop
from zerowright.demo.github.users import FakeUser
from zerowright.demo.model import approve, change
from zerowright.demo.shop import correct
from zerowright.ledger import tables

COLLEAGUE = FakeUser("colleague", "write")
NO_GRACE = shop.POLICY + "ci: {grace_seconds: 0}\n"


@pytest.fixture
def repo(github):
    repo = github.create_repository(
        "shop", shop.FILES | {".github/zero.yml": NO_GRACE}, default_branch="trunk"
    )
    repo.set_check(repo.tip(), "build", "success")
    return repo


def wait_for_comment(pull, words):
    return wait_until(lambda: next((each.body for each in pull.bot_comments if words in each.body), None))


def verify_and_ship(pull, bot):
    pull.site.advance_clock(2)
    pull.comment("/zero verify")
    pull.comment("/zero ship")
    bot.wait_until_idle()


def open_bot_pull(repo, model, bot):
    model.script(worker=[correct], reviewer=[approve])
    issue = repo.open_issue(shop.TITLE)
    issue.label("zero")
    bot.wait_until_idle()
    return issue, repo.only_pull()


@pytest.mark.slow
def test_the_policy_leaves_a_change_in_doubt_to_a_person_whose_order_then_merges_it(repo, model, bot):
    repo.commit({".github/zero.yml": NO_GRACE + "deliver: ship\n"})
    test = shop.FILES["test_cart.py"] + "\n\ndef test_bulk():\n    import cart\n    assert cart.BULK == 10\n"
    lazy = change({"cart.py": shop.FILES["cart.py"] + "\nBULK = 10\n", "test_cart.py": test})
    model.script(worker=[lazy], reviewer=[approve])
    repo.open_issue(shop.TITLE).label("zero")
    bot.wait_until_idle()
    pull = repo.only_pull()
    assert "Needs your decision: its tests only run new code" in pull.body
    repo.set_check(pull.head, "build", "success")
    assert "Not merged: it needs your decision: its tests only run" in wait_for_comment(pull, "erged")
    assert not pull.merged

    pull.comment("/zero ship")
    wait_until(lambda: pull.merged)


@pytest.mark.slow
def test_the_policy_ships_a_labelled_issue_once_its_required_checks_pass(repo, model, bot, slack, terminal):
    repo.commit({".github/zero.yml": NO_GRACE + "deliver: ship\n"})
    repo.required_checks, repo.classic_checks, repo.merge_methods = (
        ["build", "zero"],
        ["lint"],
        ["rebase", "merge"],
    )
    _, pull = open_bot_pull(repo, model, bot)
    repo.set_check(pull.head, "build", "success")
    wait_for_comment(pull, "Waiting for `lint`.")
    assert not pull.merged

    repo.set_status(pull.head, "lint", "success")
    wait_for_comment(pull, "Merged")
    bot.wait_until_idle()
    assert (pull.merged_with, repo.file("cart.py")) == ("merge", correct.files["cart.py"])
    assert [message["type"] for message in slack.messages] == ["completion", "merged"]
    assert "1 merged unchanged" in terminal("list").out


@pytest.mark.slow
def test_ship_waits_for_evidence_for_the_draft_to_be_ready_and_for_requested_changes(repo, pull, bot, github):
    repo.set_check(pull.head, "build", "success")
    pull.set_draft(True)
    pull.review("Not yet.", by=COLLEAGUE, event="REQUEST_CHANGES")
    github.advance_clock(2)
    pull.comment("/zero ship")
    wait_for_comment(pull, "no evidence")
    pull.comment("/zero verify")
    wait_for_comment(pull, "is a draft")
    pull.set_draft(False)
    wait_for_comment(pull, "requested changes")
    assert not pull.merged

    pull.review("Fine now.", by=COLLEAGUE, event="APPROVE")
    wait_for_comment(pull, "Merged")
    assert pull.merged_with == "squash"


@pytest.mark.slow
def test_ship_waits_until_a_person_approves_a_grade_that_is_not_accepted(repo, pull, bot):
    repo.commit({".github/zero.yml": "checks: []\nci: {grace_seconds: 0}\n"})
    repo.set_check(pull.head, "build", "success")
    verify_and_ship(pull, bot)
    wait_for_comment(pull, "is not verified")
    assert not pull.merged

    pull.comment("/zero approve")
    wait_for_comment(pull, "Merged")


@pytest.mark.slow
def test_a_head_without_ci_results_is_not_merged_if_the_base_has_ci(repo, pull, bot):
    repo.commit({".github/zero.yml": shop.POLICY + "ci: {grace_seconds: 0, deadline_minutes: 0.02}\n"})
    verify_and_ship(pull, bot)

    assert "Not merged" in wait_for_comment(pull, "Gave up waiting for CI to report")
    assert not pull.merged


@pytest.mark.slow
def test_a_repository_with_no_ci_merges_only_after_the_grace_period(github, bot):
    bot.restart(poll_seconds=1)
    repo = github.create_repository("quiet", shop.FILES)
    repo.commit({".github/zero.yml": shop.POLICY + "ci: {grace_seconds: 600}"})
    repo.commit(correct.files, branch="work")
    pull = repo.open_pull("work")
    verify_and_ship(pull, bot)
    wait_for_comment(pull, "Waiting for CI to report")
    assert not pull.merged

    repo.commit({".github/zero.yml": shop.POLICY + "ci: {grace_seconds: 2}"})
    wait_for_comment(pull, "Merged")
    assert pull.merged


@pytest.mark.slow
def test_a_head_that_moves_between_green_and_merge_is_not_merged(repo, pull, bot, github):
    github.before_next("PUT", "/merge$", lambda: repo.commit({"cart.py": "surprise"}, branch=pull.branch))
    repo.set_check(pull.head, "build", "success")
    verify_and_ship(pull, bot)

    wait_for_comment(pull, "Not merged: someone else pushed")
    assert not pull.merged


@pytest.mark.slow
def test_a_stale_ci_webhook_does_not_merge_and_a_lost_one_does_not_prevent_it(repo, pull, bot, github):
    bot.restart(poll_seconds=1)
    github.webhook_url, url = None, github.webhook_url
    repo.set_check(pull.head, "build", "success")
    stale = github.deliveries[-1]
    repo.set_check(pull.head, "build", None)
    github.webhook_url = url
    verify_and_ship(pull, bot)
    github.redeliver(stale)
    bot.wait_until_idle()
    wait_for_comment(pull, "Waiting for `build`")
    assert not pull.merged

    github.webhook_url = None
    repo.set_check(pull.head, "build", "success")
    wait_for_comment(pull, "Merged")


@pytest.mark.slow
def test_protection_is_never_bypassed_and_a_push_turns_auto_merge_off(repo, pull, bot):
    repo.required_approvals, repo.app_may_bypass, repo.allow_auto_merge = 1, True, True
    repo.set_check(pull.head, "build", "success")
    verify_and_ship(pull, bot)
    wait_for_comment(pull, "GitHub will merge this once")
    assert (bool(pull.auto_merge), pull.merged) == (True, False)

    repo.commit({"cart.py": "surprise"}, branch=pull.branch)
    wait_for_comment(pull, "Not merged: someone else pushed")
    assert (bool(pull.auto_merge), pull.merged) == (False, False)


@pytest.mark.slow
def test_a_queued_pull_is_not_reported_as_merged_and_stop_takes_it_out_of_the_queue(repo, pull, bot, slack):
    repo.merge_queue = True
    repo.set_check(pull.head, "build", "success")
    verify_and_ship(pull, bot)
    wait_for_comment(pull, "GitHub will merge this once")
    pull.comment("/zero stop")
    wait_for_comment(pull, "maintainer stopped it")
    assert not pull.queued

    pull.comment("/zero ship")
    wait_for_comment(pull, "GitHub will merge this once")
    assert (pull.queued, pull.merged) == (True, False)
    assert "merged" not in [message["type"] for message in slack.messages]
    repo.drain_queue()
    wait_for_comment(pull, "Merged")


@pytest.mark.slow
def test_the_operator_can_forbid_merging(repo, pull, bot):
    bot.restart(ship=False)
    repo.set_check(pull.head, "build", "success")
    verify_and_ship(pull, bot)
    wait_for_comment(pull, "turned merging off")
    wait_until(lambda: not bot.rows(tables.watches))
    assert not pull.merged

    # Nothing but that setting kept it from merging.
    bot.restart()
    pull.comment("/zero ship")
    wait_until(lambda: pull.merged)


@pytest.mark.slow
def test_a_policy_cannot_ship_where_the_operator_forbids_merging(repo, model, bot):
    bot.restart(ship=False)
    repo.commit({".github/zero.yml": NO_GRACE + "deliver: ship\n"})
    repo.required_checks = ["build"]
    _, pull = open_bot_pull(repo, model, bot)
    assert bot.rows(tables.watches)

    repo.set_check(pull.head, "build", "success")
    wait_until(lambda: not bot.rows(tables.watches))
    assert (bot.run.verified, pull.merged) == (True, False)


@pytest.mark.slow
def test_failing_ci_is_repaired_at_most_twice_and_stop_on_the_issue_ends_a_repair(repo, model, bot):
    secret = "ghp_" + "a1B2c" * 8
    issue, pull = open_bot_pull(repo, model, bot)
    model.script(
        delivery_repair=[change({"n.txt": n}, summary=f"Tried {n}.") for n in "12"], reviewer=[approve] * 2
    )
    log = "noise\n" * 999 + f"2026-01-01T00:00:00.0Z token {secret}\n##[error]lint: bad name\nCleaning up\n"
    for attempt in (2, 3):
        repo.set_check(pull.head, "build", "failure", summary="1 problem", log=log)
        wait_until(lambda: len(bot.runs) == attempt)  # noqa: B023
        bot.wait_until_idle()
    repo.set_check(pull.head, "build", "failure")

    assert "- Tried 1.\n> - Tried 2." in wait_for_comment(pull, "CI still fails after 2 repairs")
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
    wait_for_comment(issue, "Cancelled the order to ship and the repair of CI.")
    slow.gate.set()
    bot.wait_until_idle()
    assert (bot.runs[-1].state, pull.file("n.txt")) == ("stopped", "2")


@pytest.mark.slow
def test_a_failed_job_is_rerun_once_then_repaired_and_the_repair_is_merged(repo, pull, model, bot, github):
    github.permissions["actions"] = "write"
    model.script(delivery_repair=[correct], reviewer=[approve])
    first = pull.head
    repo.set_check(first, "build", "failure", log="boom")
    verify_and_ship(pull, bot)
    wait_for_comment(pull, "Rerunning")
    repo.set_check(first, "build", "failure", log="boom")
    wait_until(lambda: pull.head != first)
    repo.set_check(pull.head, "build", "success", log="fine")

    wait_for_comment(pull, "Merged")
    assert (repo.ci.workflow_runs[first].attempt, repo.file("cart.py")) == (2, correct.files["cart.py"])


@pytest.mark.slow
def test_a_failure_that_base_has_too_is_neither_repaired_nor_merged(repo, pull, bot):
    for commit in (repo.tip(), pull.head):
        repo.set_check(commit, "build", "failure")
    verify_and_ship(pull, bot)

    wait_for_comment(pull, "on the base too")
    assert (len(bot.runs), pull.merged) == (1, False)


@pytest.mark.slow
def test_update_merges_the_base_in_and_calls_a_model_only_for_a_conflict(repo, pull, model, bot):
    before, tip = pull.head, repo.commit({".github/CODEOWNERS": "* @example/all\n"})
    for _ in range(2):
        pull.comment("/zero update")
        bot.wait_until_idle()
    assert repo.git("rev-parse", f"{pull.head}^1", f"{pull.head}^2").split() == [before, tip]
    assert pull.check().conclusion == "success"
    assert "up to date already" in last_bot_comment(pull)
    assert model.conversations == []

    tip = repo.commit({"cart.py": shop.FILES["cart.py"].replace("> 10", "> 11")})
    model.script(worker=[change({"notes.txt": "Forgot the markers."}), correct], reviewer=[approve])
    pull.comment("/zero update")
    bot.wait_until_idle()
    assert "these files conflict" in model.prompts("delivery_repair")[0]
    assert "still holds conflict markers" in model.prompts("review_repair")[0]
    assert repo.git("rev-parse", f"{pull.head}^2").strip() == tip
    assert (pull.file("cart.py"), pull.check().conclusion) == (correct.files["cart.py"], "success")


@pytest.mark.slow
def test_turning_merging_off_cancels_an_order_that_was_already_given(repo, pull, bot):
    verify_and_ship(pull, bot)
    wait_for_comment(pull, "Waiting for")
    bot.restart(ship=False)
    repo.set_check(pull.head, "build", "success")

    wait_for_comment(pull, "Not merged: the operator has turned merging off")
    assert not pull.merged


@pytest.mark.slow
def test_a_merge_group_passes_only_if_every_pull_request_in_it_is_verified(repo, pull, bot, github):
    def enqueue(branch, verified):
        repo.commit({f"{branch}.txt": ""}, branch=branch)
        other = repo.open_pull(branch)
        if verified:
            other.comment("/zero verify")
            bot.wait_until_idle()
        with github.locked():
            other.enqueue(COLLEAGUE)
        bot.wait_until_idle()
        return other

    def group_check(pull):
        return next(iter(repo.ci.checks_on(repo.merge_groups[pull.number])), None)

    repo.classic_queue = True
    optional = enqueue("optional", verified=False)
    assert group_check(optional) is None
    optional.close()

    repo.classic_checks = ["zero"]
    repo.set_check(pull.head, "build", "success")
    verify_and_ship(pull, bot)
    wait_for_comment(pull, "GitHub will merge this once")
    unverified, behind = enqueue("unverified", verified=False), enqueue("behind", verified=True)

    checks = [group_check(each) for each in (pull, unverified, behind)]
    assert [each.conclusion for each in checks] == ["success", "failure", "failure"]
    assert (checks[2].output.title, checks[2].actions) == (f"Not verified: #{unverified.number}", [])
    repo.drain_queue()
    wait_for_comment(pull, "Merged")
    assert not unverified.merged


@pytest.mark.slow
def test_an_app_that_gets_no_merge_group_event_links_to_the_page_that_grants_it(repo, pull, bot, github):
    repo.merge_queue, repo.required_checks = True, ["zero"]
    github.events.remove("merge_group")
    repo.set_check(pull.head, "build", "success")
    verify_and_ship(pull, bot)
    wait_for_comment(pull, f"{github.url}/organizations/example/settings/apps/zerowright/permissions")

    installation = github.installations[0]
    installation.events, github.events = github.events, [*github.events, "merge_group"]
    repo.set_status(pull.head, "wake", "success")
    wait_for_comment(pull, github.installation_json(installation)["html_url"])
    assert not pull.queued

    installation.events = None
    repo.set_status(pull.head, "wake", "success")
    wait_until(lambda: pull.queued)


@pytest.mark.slow
def test_a_workflow_that_awaits_approval_is_reported_and_not_repaired(repo, pull, bot, slack):
    repo.await_approval(pull.head)
    verify_and_ship(pull, bot)
    wait_for_comment(pull, "`workflow CI` waits for a maintainer")
    wait_until(lambda: slack.messages[-1]["type"] == "awaiting_input")

    repo.set_check(pull.head, "build", "success", log="fine")
    wait_for_comment(pull, "Merged")
    assert len(bot.runs) == 1


@pytest.mark.slow
def test_a_conflict_is_reported_though_no_ci_ever_runs(repo, pull, bot):
    repo.commit({"cart.py": shop.FILES["cart.py"].replace("> 10", "> 11")})
    verify_and_ship(pull, bot)

    assert "`/zero update`" in wait_for_comment(pull, "conflicts with its base")


@pytest.mark.slow
def test_an_ignored_check_neither_blocks_a_merge_nor_is_repaired(repo, pull, bot):
    repo.commit({".github/zero.yml": shop.POLICY + "ci: {grace_seconds: 0, ignore: ['codecov/*', docs]}"})
    repo.set_check(pull.head, "build", "success", log="fine")
    repo.set_check(pull.head, "docs", "failure", log="A dead link")
    repo.set_status(pull.head, "codecov/patch", "failure")
    repo.set_status(pull.head, "codecov/project", "pending")
    verify_and_ship(pull, bot)

    wait_for_comment(pull, "Merged")
    assert len(bot.runs) == 1
