from dataclasses import replace
from pathlib import Path
from threading import Event

import pytest
from running_bot import last_bot_comment, status_comment, wait_until

from zerowright.demo import shop
from zerowright.demo.github.users import GHOST, STRANGER, TRIAGER, FakeUser, bot_user
from zerowright.demo.model import approve, blocked, change
from zerowright.demo.shop import correct
from zerowright_handlers.commands import COMMANDS


def test_quoted_edited_mistyped_and_informational_commands_start_no_run(repo, bot):
    issue = repo.open_issue(shop.TITLE)
    issue.comment("> /zero fix\n\nI agree.")
    issue.comment("Let me think.").edit("/zero fix")
    issue.comment("/zero fix", by=bot_user("helper"))
    said = [
        issue.comment(words)
        for words in ("/zero fixx", "/zero review", "/zero status", "/zero stop", "/zero help")
    ]
    bot.wait_until_idle()

    typo, misplaced, status, stop, table = (comment.body for comment in issue.bot_comments)
    assert "Did you mean `/zero fix`?" in typo
    assert "works on a pull request" in misplaced
    assert "No run has been started here" in status
    assert "Nothing is running here" in stop
    assert all(f"`/zero {verb}" in table for verb in COMMANDS)
    assert table.split("\n", 1)[1] in (Path(__file__).parents[2] / "docs" / "commands.md").read_text()
    assert [comment.reactions for comment in said] == [[], [], ["eyes"], ["eyes"], ["eyes"]]
    assert bot.runs == []


def test_users_without_write_permission_start_no_run_and_get_one_reply_per_issue(repo, bot):
    issue = repo.open_issue(shop.TITLE)
    for user in (STRANGER, TRIAGER, GHOST):
        issue.comment("/zero fix", by=user)
    bot.wait_until_idle()

    assert "write permission" in status_comment(issue)
    assert bot.runs == []


@pytest.mark.slow
def test_a_command_runs_once_also_from_a_private_member_or_a_listed_bot(repo, pull, bot, github):
    repo.commit({".github/zero.yml": shop.POLICY + "bots: ['Helper[bot]']\n"})
    quiet_member = FakeUser("member", "write", private_member=True)
    comment = pull.comment("/zero verify\r\n\r\nthanks", by=quiet_member)
    github.redeliver(github.deliveries[-1], guid="another-id")
    comment.edit("/zero verify please")
    pull.comment("/zero verify", by=bot_user("helper"))
    bot.wait_until_idle()

    assert [run.order.by for run in bot.runs] == ["member", "helper[bot]"]
    assert comment.reactions == ["eyes"]
    assert "The grade is proven" in last_bot_comment(pull)
    assert (pull.check().conclusion, pull.reviews) == ("success", [])


@pytest.mark.slow
def test_a_command_given_during_a_run_is_queued_and_sees_that_runs_work(pull, model, bot):
    slow = replace(correct, gate=Event())
    model.script(worker=[slow], reviewer=[approve])
    pull.comment("/zero fix keep the discount above ten")
    assert slow.reached.wait(60)
    pull.comment("/zero verify")
    wait_until(lambda: "Queued behind 1 run" in last_bot_comment(pull))
    slow.gate.set()
    bot.wait_until_idle()

    assert "keep the discount above ten" in model.prompts("worker")[0]
    assert [(run.verified, run.head) for run in bot.runs] == [(True, pull.head)] * 2
    assert len(pull.bot_comments) == 2


def sleepers(marker):
    return [path for path in Path("/proc").glob("[0-9]*/cmdline") if marker.encode() in _read(path)]


def _read(path):
    try:
        return path.read_bytes()
    except OSError:
        return b""


@pytest.mark.parametrize(
    "interrupt",
    [
        lambda issue: issue.comment("/zero stop"),
        lambda issue: issue.unlabel("zero"),
        lambda issue: issue.close(),
    ],
    ids=["stop", "unlabel", "close"],
)
@pytest.mark.slow
def test_stopping_kills_the_sandbox_and_resuming_continues(repo, model, bot, tmp_path, interrupt):
    marker = f"sleeper-{abs(hash(tmp_path))}"
    model.script(
        worker=[correct], reviewer=[replace(approve, commands=[f"sh -c 'sleep 300; echo {marker}'"]), approve]
    )
    issue = repo.open_issue(shop.TITLE).label("zero")
    wait_until(lambda: sleepers(marker))
    interrupt(issue)
    wait_until(lambda: not sleepers(marker))
    bot.wait_until_idle()

    assert (bot.run.state, repo.branches) == ("stopped", ["trunk"])
    assert "/zero resume" in issue.bot_comments[0].body

    issue.reopen().comment("/zero resume")
    bot.wait_until_idle()
    assert bot.run.verified
    assert len(model.prompts("worker")) == 1


@pytest.mark.slow
def test_a_push_that_waits_in_the_outbox_is_not_made_after_a_stop(repo, model, bot, github):
    review = replace(approve, gate=Event())
    model.script(worker=[correct], reviewer=[review])
    issue = repo.open_issue(shop.TITLE).label("zero")
    assert review.reached.wait(60)
    wait_until(lambda: "reviewing" in last_bot_comment(issue))
    github.fail_next("PATCH", "/issues/comments/", 403, headers={"Retry-After": "2"})
    review.gate.set()
    wait_until(lambda: "Publishing" in bot.run.notice.headline)
    issue.comment("/zero stop")
    bot.wait_until_idle()
    assert repo.branches == ["trunk"]

    issue.comment("/zero resume")
    bot.wait_until_idle()
    assert repo.only_pull().check().conclusion == "success"


@pytest.mark.slow
def test_resume_answers_a_blocked_worker(repo, model, bot):
    model.script(worker=[blocked("Before or after tax?"), correct], reviewer=[approve])
    issue = repo.open_issue(shop.TITLE)
    issue.comment("/zero fix")
    bot.wait_until_idle()
    issue.comment("/zero resume before tax", by=STRANGER)
    issue.comment("/zero resume after tax")
    bot.wait_until_idle()

    prompt = model.prompts("worker")[1]
    assert "Before or after tax?" in prompt
    assert "after tax\n" in prompt
    assert "before tax" not in prompt
    assert bot.run.verified


@pytest.mark.slow
def test_resume_on_the_bots_draft_continues_the_run_that_opened_it(repo, model, bot):
    model.script(worker=[shop.too_narrow, change({}), correct], reviewer=[shop.objection, approve])
    repo.open_issue(shop.TITLE).label("zero")
    bot.wait_until_idle()
    draft = repo.only_pull()
    first = draft.head
    draft.comment("/zero resume use >=")
    bot.wait_until_idle()

    assert (draft.draft, draft.check().conclusion) == (False, "success")
    assert repo.git("rev-parse", f"{draft.head}^").strip() == first
    assert draft.body.count("### Evidence") == 1
    assert "Not ready" not in draft.body
    assert draft.body.endswith("Closes #1")
    assert draft.reviews[0].comments[0].resolved


@pytest.mark.slow
def test_approve_accepts_an_unchecked_grade_for_the_present_commit_only(github, model, bot):
    repo = github.create_repository("notes", {"notes.txt": "teh end\n", ".github/zero.yml": "graph: simple"})
    model.script(worker=[change({"notes.txt": "the end\n"})], reviewer=[approve])
    repo.open_issue("Typo").label("zero")
    bot.wait_until_idle()
    ours = repo.only_pull()
    github.advance_clock(5)
    ours.comment("/zero approve")
    bot.wait_until_idle()

    assert (ours.draft, ours.check().conclusion) == (False, "success")
    assert "which maintainer accepted" in ours.body
    assert bot.run.verified

    repo.commit({"notes.txt": "The end\n"}, branch=ours.branch)
    assert ours.check() is None
    ours.comment("/zero verify")
    bot.wait_until_idle()
    assert (ours.draft, ours.check().conclusion) == (True, "action_required")


@pytest.mark.slow
def test_approve_needs_evidence_and_does_not_clear_a_blocker(github, repo, pull, model, bot):
    repo.commit({".github/zero.yml": "checks: []\n"})
    model.script(reviewer=[shop.objection])
    github.advance_clock(5)
    for words in ("/zero approve", "/zero review", "/zero approve"):
        pull.comment(words)
        bot.wait_until_idle()

    assert "no evidence" in pull.bot_comments[0].body
    assert "blocker is still open" in last_bot_comment(pull)
    assert pull.check().conclusion == "failure"


@pytest.mark.slow
def test_approve_does_not_accept_a_failed_grade(github, repo, pull, bot):
    repo.commit({"cart.py": "def total(prices):\n    return 0\n"}, branch=pull.branch)
    github.advance_clock(5)
    for words in ("/zero verify", "/zero approve"):
        pull.comment(words)
        bot.wait_until_idle()

    assert "fails the checks, which nobody can accept" in last_bot_comment(pull)
    assert (bot.run.evidence.grade, bot.run.verified, pull.check().conclusion) == ("failed", False, "failure")
