"""Run by hand with ZERO_TEST_KILLS and ZERO_TEST_SEED, and under `scripts/with-postgres` for two machines."""

import os
import random
import signal
import time
from collections import Counter

import pytest
from fleet import Fleet
from running_bot import wait_until

from zerowright.demo import shop
from zerowright.demo.fakes import serving_fakes
from zerowright.ledger import tables

KILLS = int(os.environ.get("ZERO_TEST_KILLS", "6"))
SEED = int(os.environ.get("ZERO_TEST_SEED", "1"))
CREATIONS = ["/comments$", "/pulls$", "/reviews$", "/check-runs$", "/git-receive-pack$"]


@pytest.fixture
def fleet(tmp_path, database_url):
    with serving_fakes(tmp_path, database_url) as fakes:
        # An installation each, or the pacing of writes would set the test's length.
        for number in range(4):
            fakes.github.create_repository(f"shop-{number}", shop.FILES).transfer(f"owner-{number}")
        fleet = Fleet(fakes)
        try:
            fleet.start()
            yield fleet
        finally:
            fleet.stop()


def start_a_stuck_agent(fleet):
    """Starts a run whose agent stops half-way through its edit, and returns that agent's machine."""
    fleet.hold.touch()
    fleet.order(fleet.fakes.github.repositories[0])
    wait_until(fleet.starts)
    assert fleet.agents()
    return next(machine for machine in fleet.machines if machine.is_working)


@pytest.mark.timeout(180 + 20 * KILLS)
def test_each_issue_is_done_exactly_once_despite_random_kills_and_lost_replies(fleet):
    rng, github, counts = random.Random(SEED), fleet.fakes.github, Counter()
    for number in range(KILLS):
        machine = rng.choice(fleet.machines)
        assert machine.worker
        if number % 2 == 0:
            github.fail_next("POST", rng.choice(CREATIONS), 502, after_effect=True)
            fleet.order(rng.choice(github.repositories))
        time.sleep(rng.uniform(0, 2))
        counts["kills with work unfinished"] += fleet.is_busy()
        if number % 5 == 1:
            counts["machines killed"] += 1
            machine = fleet.machines[number // 5 % len(fleet.machines)]
            machine.kill()
            fleet.order(rng.choice(github.repositories))
            machine.start()
        else:
            counts["workers killed"] += 1
            machine.kill_worker()
    fleet.finish(90 + 5 * KILLS)

    fleet.assert_each_issue_was_done_exactly_once()
    counts["runs"] = len(fleet.issues)
    counts["agents started again"] = len(fleet.starts()) - 2 * len(fleet.issues)
    counts["API replies lost"] = sum(exchange.injected for exchange in github.exchanges)
    counts["webhooks recovered"] = sum(
        len(each.events("missed delivery recovered")) for each in fleet.machines
    )
    print(dict(counts))
    assert counts["webhooks recovered"]


def test_no_agent_outlives_a_killed_or_terminated_worker_and_the_run_goes_on(fleet):
    machine = start_a_stuck_agent(fleet)
    agents = fleet.agents()
    machine.kill_worker()
    wait_until(lambda: not agents & fleet.agents(), seconds=5)
    wait_until(lambda: len(fleet.starts()) == 2, seconds=15)
    assert all(machine.worker for machine in fleet.machines)

    for machine in fleet.machines:
        machine.process.terminate()
    assert [machine.process.wait(10) for machine in fleet.machines] == [0] * len(fleet.machines)
    wait_until(lambda: not fleet.agents(), seconds=5)
    assert fleet.rows(tables.workers) == []

    fleet.hold.unlink()
    fleet.machines[-1].start()
    fleet.finish()
    fleet.assert_each_issue_was_done_exactly_once()


@pytest.mark.skipif("ZERO_TEST_POSTGRES" not in os.environ, reason="Needs scripts/with-postgres.")
def test_a_frozen_worker_is_taken_over_and_writes_nothing_when_it_wakes(fleet):
    machine, github = start_a_stuck_agent(fleet), fleet.fakes.github
    frozen, since = machine.worker, time.time()
    os.kill(frozen, signal.SIGSTOP)
    # Its agent finishes meanwhile, so it wakes with a result to record.
    fleet.hold.unlink()
    fleet.finish()
    taken_over = sorted(at for _, _, at in fleet.starts() if at > since)[0] - since
    print(f"taken over in {taken_over:.1f} s")
    assert taken_over < 30

    def written():
        return len(github.writes), [
            fleet.rows(each) for each in (tables.runs, tables.steps, tables.outbox, tables.logs)
        ]

    before = written()
    os.kill(frozen, signal.SIGCONT)
    wait_until(lambda: machine.worker != frozen)
    assert written() == before
    fleet.assert_each_issue_was_done_exactly_once()
