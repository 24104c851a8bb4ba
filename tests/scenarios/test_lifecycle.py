import time
from dataclasses import replace
from threading import Event

import pytest
from running_bot import wait_until

from zerowright.demo import shop
from zerowright.demo.github.users import MAINTAINER
from zerowright.demo.model import approve, change
from zerowright.demo.shop import correct
from zerowright.engine.triggers.schedules import run_schedules
from zerowright.ledger import repositories, tables

DAY = 24 * 3600
OPTIONS = """
pull_request:
  base: develop
  labels: [automated]
  reviewers: ["@maintainer", example/backend]
  branch_prefix: bot/
  body: "About {{ issue_title }} ({{issue_number}}). {{issue_reference}}"
"""
NIGHTLY = "schedules: [{name: Upgrade, cron: '0 3 * * *', prompt_file: upgrade.md}]\n"


@pytest.mark.slow
def test_the_policys_pull_request_options_apply_and_labelling_again_adds_a_commit(repo, model, bot):
    repo.commit({".github/zero.yml": shop.POLICY + OPTIONS})
    model.script(worker=[correct, change({"more.txt": "more"})], reviewer=[approve] * 2)
    issue = repo.open_issue("Ping @all").label("zero")
    bot.wait_until_idle()
    assert "The base branch `develop` does not exist" in issue.bot_comments[0].body

    repo.commit({"next.txt": "unreleased"}, branch="develop")
    issue.comment("/zero resume")
    bot.wait_until_idle()
    pull = repo.only_pull()
    assert (pull.base, pull.labels, pull.file("next.txt")) == ("develop", ["automated"], "unreleased")
    assert pull.branch.startswith("bot/1-ping-all")
    assert (len(pull.requested_reviewers), len(pull.requested_teams)) == (1, 1)
    assert pull.body.startswith("✅ **Ready to merge")
    assert pull.body.endswith("About Ping @\u2060all (1). Closes #1")
    author, *_, trailer = repo.git("log", "-1", "--format=%an%n%B", pull.head).strip().splitlines()
    assert (author, trailer) == (
        "zerowright[bot]",
        f"Co-authored-by: maintainer <{MAINTAINER.id}+maintainer@users.noreply.github.com>",
    )

    issue.unlabel("zero").label("zero")
    bot.wait_until_idle()
    assert repo.only_pull().file("more.txt") == "more"

    repo.commit({"more.txt": "edited"}, branch=pull.branch)
    pull.merge()
    bot.wait_until_idle()
    assert bot.runs[-1].fate == "merged after edits"


def timetables(bot):
    return [row.timetable for row in bot.rows(tables.repositories)]


@pytest.mark.slow
def test_a_schedule_runs_once_when_due_reuses_its_pull_request_and_notifies_only_of_changes(
    repo, model, bot, slack
):
    model.script(
        worker=[change({"pins.txt": "1"}), change({}), change({"pins.txt": "2"})], reviewer=[approve] * 2
    )
    body = "pull_request: {body: '[{{issue_reference}}]'}\n"
    repo.commit({".github/zero.yml": shop.POLICY + NIGHTLY + body, "upgrade.md": "\ufeffRaise the pins.\r\n"})
    wait_until(lambda: "Upgrade" in "".join(timetables(bot)))
    for day in (1, 1, 2, 3):
        run_schedules(bot.services, f"github:{repo.id}", now=time.time() + day * DAY)
        bot.wait_until_idle()

    assert "Upgrade\n\nRaise the pins.\n" in model.prompts("worker")[0]
    assert (len(bot.runs), len(slack.messages)) == (3, 2)
    assert (repo.only_pull().file("pins.txt"), repo.only_pull().body[-2:]) == ("2", "[]")

    repo.commit({".github/zero.yml": shop.POLICY})
    wait_until(lambda: timetables(bot) == ["{}"])


@pytest.mark.slow
def test_the_queue_starts_a_due_schedule_without_any_webhook(repo, model, bot, github):
    model.script(worker=[change({})])
    repo.commit({".github/zero.yml": shop.POLICY + NIGHTLY, "upgrade.md": "Raise the pins."})
    wait_until(lambda: "Upgrade" in "".join(timetables(bot)))
    with bot.services.ledger.transaction() as tx:
        repositories.set_due_times(tx, repo.id, {})
    # Seen from a second before it was last due, the next firing is a second away.
    last_due = (time.time() - 3 * 3600) // DAY * DAY + 3 * 3600
    run_schedules(bot.services, f"github:{repo.id}", now=last_due - 1)

    assert wait_until(lambda: bot.runs)[0].order.schedule == "Upgrade"
    bot.wait_until_idle()


@pytest.mark.slow
def test_a_suspended_app_stops_its_runs_and_schedules_and_drops_its_mirrors(repo, model, bot, github):
    repo.commit({".github/zero.yml": shop.POLICY + NIGHTLY, "upgrade.md": "Raise the pins."})
    review = replace(approve, gate=Event())
    model.script(worker=[correct], reviewer=[review, approve])
    issue = repo.open_issue(shop.TITLE).label("zero")
    assert review.reached.wait(60)
    github.suspend()
    bot.wait_until_idle()
    assert (bot.run.state, timetables(bot)) == ("stopped", ["{}"])
    wait_until(lambda: not list((bot.services.home / "repositories").iterdir()))

    github.unsuspend()
    issue.comment("/zero resume")
    bot.wait_until_idle()
    assert bot.run.verified
    wait_until(lambda: "Upgrade" in timetables(bot)[0])


@pytest.mark.slow
def test_a_run_finishes_when_its_repository_is_transferred_meanwhile(repo, model, bot):
    review = replace(approve, gate=Event())
    model.script(worker=[correct], reviewer=[review])
    repo.open_issue(shop.TITLE).label("zero")
    assert review.reached.wait(60)
    repo.transfer("elsewhere")
    wait_until(lambda: bot.rows(tables.repositories)[0].name.startswith("elsewhere/"))
    review.gate.set()
    bot.wait_until_idle()

    repo.only_pull().close()
    bot.wait_until_idle()
    assert (bot.run.verified, bot.run.fate) == (True, "closed")
