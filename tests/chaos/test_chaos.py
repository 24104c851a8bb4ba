"""Kills, faults and odd orders, on real processes. docs/testing.md says how to run the whole soak."""

import os
import random
import signal
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Semaphore

import pytest
from faults import DISK, FAULTS
from fleet import FILES, Fleet, has_ended
from running_bot import wait_until
from stories import STORIES

from zerowright.demo.fakes import serving_fakes
from zerowright.ledger import tables

RUNS = int(os.environ.get("ZERO_TEST_RUNS", len(STORIES)))
SEED = int(os.environ.get("ZERO_TEST_SEED", "1"))
RUNS_AT_ONCE = 6
LONGEST_FAULT_SECONDS = min(15, RUNS / 5)
# Each limit is below what a leak of one thread, one file or 200 kB a run would add in 100 runs.
MOST_GROWTH = {"MB": 15, "threads": 15, "open files": 25}


@contextmanager
def running_fleet(tmp_path, database_url, workers):
    with TemporaryDirectory(dir=DISK or tmp_path) as disk, serving_fakes(tmp_path, database_url) as fakes:
        # An installation each, or the pacing of writes would set the test's length.
        for number in range(4 + RUNS // 25):
            fakes.github.create_repository(f"shop-{number}", FILES).transfer(f"owner-{number}")
        fleet = Fleet(replace(fakes, home=Path(disk, "home")), workers)
        try:
            fleet.start()
            yield fleet
        finally:
            fleet.stop()


@pytest.fixture
def fleet(tmp_path, database_url):
    with running_fleet(tmp_path, database_url, workers=1 if database_url else 0) as fleet:
        yield fleet


def in_random_order(choices, rng):
    """Yields each of the choices once before any comes again."""
    while True:
        yield from rng.sample(choices, len(choices))


def soak(fleet, counts):
    """Starts each story and then causes a fault. Returns the stories, and the last worker's usage in time."""
    rng, repos, free = random.Random(SEED), list(fleet.fakes.github.repositories), Semaphore(RUNS_AT_ONCE)
    faults, started, usage = in_random_order(FAULTS, rng), [], []

    def play(story):
        try:
            thread = next(story)
            fleet.wait_for(thread, has_ended)
            usage.append(fleet.machines[-1].usage())
            return thread, story
        finally:
            free.release()

    with ThreadPoolExecutor(RUNS_AT_ONCE) as pool:
        for story, fault in islice(zip(in_random_order(STORIES, rng), faults, strict=True), RUNS):
            free.acquire()
            started.append(pool.submit(play, story(fleet, rng.choice(repos))))
            fault(fleet, random.Random(rng.random()), rng.uniform(0.5, LONGEST_FAULT_SECONDS))
            counts.update([story.__name__, fault.__name__])
    stories = dict(future.result() for future in started)
    fleet.finish()
    return stories, usage


@pytest.mark.timeout(400 + 30 * RUNS)
def test_soak_every_run_ends_as_it_should_and_nothing_is_doubled_or_leaks(tmp_path, database_url):
    counts, failures = Counter(), []
    with running_fleet(tmp_path, database_url, workers=1) as fleet:
        steady = fleet.machines[-1].worker
        stories, usage = soak(fleet, counts)

        for thread in fleet.threads:
            try:
                fleet.assert_nothing_is_doubled(thread)
                if thread in stories:
                    next(stories[thread], None)
                else:
                    fleet.assert_done_exactly_once(thread)
            except (AssertionError, ValueError) as error:
                error.add_note(f"{thread.title!r}: {[each.body[:400] for each in thread.bot_comments]}")
                failures.append(error)
        counts["runs"], counts["agents started"] = len(fleet.threads), len(fleet.starts())
        counts["resumed after a full disk"] = fleet.resumes.total()
        counts["repeated notices"] = fleet.repeated_notices()
        for event in ("missed delivery recovered", "run crashed", "process crashed"):
            counts[event] = sum(len(machine.events(event)) for machine in fleet.machines)
        print(dict(counts), lowest := lowest_by_quarter(usage))
        if failures:
            raise ExceptionGroup("Some runs did not end as they should.", failures)
        assert [row.error for row in fleet.rows(tables.deliveries) if row.state == "failed"] == []
        assert (counts["run crashed"], counts["process crashed"], fleet.agents()) == (0, 0, set())
        assert counts["repeated notices"] <= counts["kill_worker"] + counts["kill_machine"]
        assert counts["missed delivery recovered"]
        assert fleet.machines[-1].worker == steady
    if RUNS >= 100:  # Before that, its pools and caches are still filling.
        assert [name for name, each in lowest.items() if each[3] - each[1] > MOST_GROWTH[name]] == []


def lowest_by_quarter(usage):
    """Each measure at its lowest in each quarter of the soak, since work under way adds to all."""
    size = max(len(usage) // 4, 1)
    quarters = [usage[size * n : size * (n + 1)] for n in range(4)]
    return {name: [min(each[name] for each in part) for part in quarters if part] for name in MOST_GROWTH}


def start_a_stuck_agent(fleet):
    """Starts a run whose agent stops half-way through its edit. Returns its issue and its machine."""
    issue = fleet.order(fleet.fakes.github.repositories[0], held=True)
    wait_until(fleet.starts)
    assert fleet.agents()
    return issue, next(machine for machine in fleet.machines if machine.is_working)


def test_no_agent_outlives_a_killed_or_terminated_worker_and_the_run_goes_on(fleet):
    issue, machine = start_a_stuck_agent(fleet)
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

    fleet.release(issue)
    fleet.machines[-1].start()
    fleet.finish()
    fleet.assert_done_exactly_once(issue)
    assert fleet.agents() == set()


@pytest.mark.skipif("ZERO_TEST_POSTGRES" not in os.environ, reason="Needs scripts/with-postgres.")
def test_a_frozen_worker_is_taken_over_and_writes_nothing_when_it_wakes(fleet):
    (issue, machine), github = start_a_stuck_agent(fleet), fleet.fakes.github
    frozen, since = machine.worker, time.time()
    os.kill(frozen, signal.SIGSTOP)
    # Its agent finishes meanwhile, so it wakes with a result to record.
    fleet.release(issue)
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
    fleet.assert_done_exactly_once(issue)
