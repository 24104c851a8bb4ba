import time
from dataclasses import replace

import pytest
from running_bot import wait_until

from zerowright.demo import shop
from zerowright.demo.model import change
from zerowright.engine.triggers.schedules import run_schedules
from zerowright.ledger import tables
from zerowright.ledger.database import Transaction

DAY = 24 * 3600
POLICY = """
schedules:
  - {name: Broken, cron: '0 3 * * *', prompt_file: broken.md}
  - {name: Upgrade, cron: '0 3 * * *', prompt: Raise the pins.}
"""


class RecordingQueue(list):
    def put(self, tx, job):
        self.append(job)


@pytest.fixture
def lane(repo, bot):
    """The lane of a repository whose two schedules the bot has read."""
    repo.commit({".github/zero.yml": shop.POLICY + POLICY})
    wait_until(lambda: "Upgrade" in str(bot.rows(tables.repositories)))
    bot.wait_until_idle()
    return f"github:{repo.id}"


@pytest.mark.parametrize("status", [404, 422])
def test_a_schedule_with_an_unreadable_prompt_is_skipped_and_the_others_run(lane, model, bot, github, status):
    model.script(worker=[change({})])
    github.fail_next("GET", "/broken.md$", status)
    run_schedules(bot.services, lane, now=time.time() + DAY)
    bot.wait_until_idle()
    assert bot.run.order.schedule == "Upgrade"

    queue = RecordingQueue()
    run_schedules(replace(bot.services, queue=queue), lane, now=time.time() + 2 * DAY)
    (next_firing,) = [job for job in queue if job.kind == "schedules"]
    assert 0 < next_firing.delay <= DAY + 1


def test_an_outage_postpones_all_schedules_and_skips_none(lane, bot, github):
    queue, before = RecordingQueue(), bot.rows(tables.repositories)
    github.fail_next("GET", "/broken.md$", 503, times=10)
    run_schedules(replace(bot.services, queue=queue), lane, now=time.time() + DAY)

    assert [job.kind for job in queue] == ["schedules"]
    assert (bot.runs, bot.rows(tables.repositories)) == ([], before)


def test_a_schedule_fires_on_a_machine_whose_clock_is_behind_the_databases(lane, bot, monkeypatch):
    bot.restart(worker=False)
    monkeypatch.setattr(Transaction, "now", lambda _tx: time.time() + DAY)
    queue = RecordingQueue()
    run_schedules(replace(bot.services, queue=queue), lane)

    assert bot.run.order.schedule == "Upgrade"
    assert "schedules" in [job.kind for job in queue]


def test_the_schedules_of_a_removed_owner_stop(lane, bot):
    queue = RecordingQueue()
    services = replace(bot.services, queue=queue, owners=frozenset({"someone-else"}))

    assert run_schedules(services, lane, now=time.time() + DAY) is False
    assert (queue, bot.runs) == ([], [])
