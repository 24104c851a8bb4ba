"""What goes wrong around the runs. Each function causes one fault, and ends it before it returns."""

import os
import shutil
import time
from contextlib import suppress
from pathlib import Path

DISK = os.environ.get("ZERO_TEST_DISK")
CREATIONS = ["/comments$", "/pulls$", "/reviews$", "/check-runs$", "/git-receive-pack$"]


def kill_worker(fleet, rng, seconds):
    time.sleep(rng.uniform(0, 2))
    fleet.machines[0].kill_worker()


def kill_machine(fleet, rng, seconds):
    """The receiver dies too, so the webhooks that are sent meanwhile are lost."""
    machine = fleet.machines[0]
    assert machine.worker
    machine.kill()
    fleet.order(rng.choice(fleet.fakes.github.repositories))
    machine.start()


def lose_reply(fleet, rng, seconds):
    fleet.fakes.github.fail_next("POST", rng.choice(CREATIONS), 502, after_effect=True)


def answer_html(fleet, rng, seconds):
    github, slack = fleet.fakes.github, fleet.fakes.slack
    github.answers_html = slack.answers_html = True
    time.sleep(seconds)
    github.answers_html = slack.answers_html = False


def limit_writes(fleet, rng, seconds):
    fleet.fakes.github.limit_writes(1, seconds)
    time.sleep(seconds)
    fleet.fakes.github.limit_writes(1, 0)


def damage_mirror(fleet, rng, seconds):
    """Empties every object of one mirror, as a power cut does to those that were not yet on the disk."""
    mirrors = sorted(rng.choice(fleet.machines).home.glob("*/*/mirror.git"))
    for mirror in rng.sample(mirrors, min(1, len(mirrors))):
        with suppress(FileNotFoundError):  # It is being rebuilt.
            for file in [*mirror.glob("*/[0-9a-f][0-9a-f]/*"), *mirror.glob("*/pack/*")]:
                file.unlink()
                file.touch()


def fill_disk(fleet, rng, seconds):
    """It stays full for less than a worker's lease, which a worker cannot renew on a full disk."""
    ballast, until = Path(DISK, "ballast"), time.monotonic() + min(seconds, 4)
    with ballast.open("wb") as file:
        while time.monotonic() < until:
            with suppress(OSError):
                os.posix_fallocate(file.fileno(), ballast.stat().st_size, shutil.disk_usage(DISK).free)
            time.sleep(0.02)
    ballast.unlink()


FAULTS = [kill_worker, kill_worker, kill_machine]
if not os.environ.get("ZERO_TEST_ONLY_KILLS"):
    FAULTS += [lose_reply, answer_html, limit_writes, damage_mirror, *([fill_disk] if DISK else [])]
