import pytest
from running_bot import status_comment

from zerowright.demo import shop
from zerowright.demo.github.users import GHOST, MAINTAINER, STRANGER, TRIAGER, bot_user
from zerowright.demo.model import change

nothing = change({}, summary="Nothing to do.")


def test_a_label_starts_no_run_unless_its_sender_has_write_permission(repo, bot, github):
    repo.open_issue("From a template", by=STRANGER, labels=["zero"])
    repo.open_issue("Triaged").label("zero", by=TRIAGER)
    repo.open_issue("Another label").label("zero-day")
    bot.wait_until_idle()

    assert bot.runs == []
    assert github.writes == []


def test_one_label_starts_one_run_however_often_its_webhook_is_delivered(repo, model, bot, github):
    model.script(worker=[nothing])
    issue = repo.open_issue(shop.TITLE, by=MAINTAINER, labels=["ZERO"])
    bot.wait_until_idle()
    github.redeliver(github.deliveries[1])
    github.redeliver(github.deliveries[1], guid="another-id")
    bot.wait_until_idle()

    assert {delivery.status for delivery in github.deliveries} == {202}
    assert len(bot.runs) == 1
    assert "the agent changed nothing" in status_comment(issue)


@pytest.mark.slow
def test_the_task_leaves_out_hidden_text_later_edits_and_outsiders_comments(repo, model, bot, github):
    bot.restart(worker=False)
    model.script(worker=[nothing])
    issue = repo.open_issue("Wrong\u200b total", "Shown.<!-- hidden order -->", by=STRANGER)
    issue.comment("The author's early note.", by=STRANGER)
    rewritten = issue.comment("Harmless.", by=STRANGER)
    issue.comment("A maintainer's advice.", by=MAINTAINER)
    for outsider in (TRIAGER, GHOST, bot_user("helper")):
        issue.comment("An outsider's remark.", by=outsider)
    issue.label("zero")
    github.advance_clock(10)
    issue.edit(body="Swapped body.")
    rewritten.edit("Swapped comment.")
    issue.comment("The author's late note.", by=STRANGER)
    bot.restart()
    bot.wait_until_idle()

    (prompt,) = model.prompts("worker")
    assert "Wrong total\n\nShown.\n" in prompt
    assert "(untrusted):\n```\nThe author's early note." in prompt
    assert "(trusted):\n```\nA maintainer's advice." in prompt
    assert not [words for words in ("hidden order", "Swapped", "late note", "outsider") if words in prompt]


def test_a_404_just_after_the_webhook_is_retried(repo, model, bot, github, monkeypatch):
    monkeypatch.setattr("zerowright.github.app.NEW_TOKEN_SECONDS", 0)  # A new token has a retry of its own.
    github.fail_next("GET", r"/issues/1$", 404)
    model.script(worker=[nothing])
    repo.open_issue(shop.TITLE).label("zero")
    bot.wait_until_idle()

    assert bot.run.state == "done"
