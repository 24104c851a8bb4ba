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
    with serving_fakes(tmp_path, database_url) as stage:
        # An installation each, or the pacing of writes would set the test's length.
        for number in range(4):
            stage.github.create_repository(f"shop-{number}", shop.FILES).transfer(f"owner-{number}")
        fleet = Fleet(stage)
        try:
            fleet.start()
            yield fleet
        finally:
            fleet.stop()


def hold_an_agent(fleet):
    """Gives the machine on which it is stuck, half-way through its edit."""
    fleet.hold.touch()
    fleet.order(fleet.stage.github.repositories[0])
    wait_until(fleet.starts)
    assert fleet.agents()
    return next(machine for machine in fleet.machines if machine.is_working)


@pytest.mark.timeout(180 + 20 * KILLS)
def test_random_kills_and_lost_replies_lose_nothing_and_double_nothing(fleet):
    chance, github, tally = random.Random(SEED), fleet.stage.github, Counter()
    for number in range(KILLS):
        machine = chance.choice(fleet.machines)
        assert machine.worker
        if number % 2 == 0:
            github.fail_next("POST", chance.choice(CREATIONS), 502, after_effect=True)
            fleet.order(chance.choice(github.repositories))
        time.sleep(chance.uniform(0, 2))
        tally["kills with work unfinished"] += fleet.is_busy()
        if number % 5 == 1:
            tally["machines killed"] += 1
            machine = fleet.machines[number // 5 % len(fleet.machines)]
            machine.kill()
            fleet.order(chance.choice(github.repositories))
            machine.start()
        else:
            tally["workers killed"] += 1
            machine.kill_worker()
    fleet.finish(90 + 5 * KILLS)

    fleet.assert_nothing_lost_or_doubled()
    tally["runs"] = len(fleet.issues)
    tally["agents started again"] = len(fleet.starts()) - 2 * len(fleet.issues)
    tally["API replies lost"] = sum(exchange.injected for exchange in github.exchanges)
    tally["webhooks recovered"] = sum(
        len(each.events("missed delivery recovered")) for each in fleet.machines
    )
    print(dict(tally))
    assert tally["webhooks recovered"]


def test_no_agent_outlives_a_killed_or_terminated_worker_and_the_run_goes_on(fleet):
    machine = hold_an_agent(fleet)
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
    fleet.assert_nothing_lost_or_doubled()


@pytest.mark.skipif("ZERO_TEST_POSTGRES" not in os.environ, reason="Needs scripts/with-postgres.")
def test_a_frozen_worker_is_taken_over_and_writes_nothing_when_it_wakes(fleet):
    machine, github = hold_an_agent(fleet), fleet.stage.github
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
    fleet.assert_nothing_lost_or_doubled()
