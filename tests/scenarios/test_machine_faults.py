"""A damaged mirror, a full disk, and a signal."""

import os
import resource
import signal
import subprocess
import sys
from dataclasses import replace
from threading import Event

import pytest
import requests
from running_bot import wait_until

from zerowright.demo import shop
from zerowright.demo.model import approve
from zerowright.demo.shop import correct

VERIFY = [sys.executable, "-m", "zerowright", "verify", "HEAD^"]


def empty_objects(bot):
    for path in bot.services.home.glob("repositories/*/mirror.git/*/??/*"):
        path.unlink()
        path.touch()


@pytest.mark.slow
def test_a_run_outlives_a_mirror_whose_objects_are_all_emptied(repo, model, bot):
    reviewer = replace(approve, gate=Event())
    model.script(worker=[correct], reviewer=[reviewer])
    repo.commit({}, branch="zero")
    repo.open_issue(shop.TITLE).label("zero")
    assert reviewer.reached.wait(120)
    empty_objects(bot)
    reviewer.gate.set()
    bot.wait_until_idle()

    assert bot.run.verified
    assert repo.only_pull().file("cart.py") == correct.files["cart.py"]
    assert bot.run.delivery.branch.startswith("zero-1-")


@pytest.mark.slow
def test_a_mirror_is_repaired_when_a_run_looks_at_its_branches(repo, model, bot, github):
    first, second = (replace(approve, gate=Event()) for _ in range(2))
    model.script(worker=[correct], reviewer=[first, second])
    issue = repo.open_issue(shop.TITLE).label("zero")
    assert first.reached.wait(120)
    issue.unlabel("zero")
    bot.wait_until_idle()
    first.gate.set()

    empty_objects(bot)
    bot.api(f"runs/{bot.run.id}/resume")
    wait_until(lambda: second.reached.is_set() or bot.run.state == "failed")
    assert bot.run.state == "running", bot.run.notice

    # It looks again before the push, straight after asking for the issue.
    github.before_next("GET", "issues/1$", lambda: empty_objects(bot))
    second.gate.set()
    bot.wait_until_idle()
    assert bot.run.state == "done", bot.run.notice


def test_a_server_that_cannot_write_is_not_ready(bot):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    bot.restart(worker=False)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2**20 - 1, limits[1]))
    try:
        reply = requests.get(f"{bot.url}/readyz")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (reply.status_code, "Cannot write to ZERO_HOME" in reply.text) == (503, True)
    assert requests.get(f"{bot.url}/readyz").status_code == 200


@pytest.mark.slow
def test_verify_explains_a_full_disk(terminal):
    terminal.commit(correct.files)
    done = subprocess.run(
        ["sh", "-c", 'ulimit -f 0; exec "$@"', "-", *VERIFY], capture_output=True, text=True
    )
    assert (done.returncode, "Traceback" in done.stderr) == (2, False)
    assert "space" in done.stderr


@pytest.mark.slow
def test_verify_deletes_its_worktrees_when_it_is_terminated(terminal, fakes):
    terminal.commit({".github/zero.yml": "checks: [{name: tests, run: touch started; sleep 300}]"})
    terminal.commit(correct.files)
    worktrees = fakes.home / "worktrees"
    with subprocess.Popen(VERIFY, stderr=subprocess.PIPE, text=True) as process:
        wait_until(lambda: any("started" in files for _, _, files in os.walk(worktrees)))
        process.terminate()
        assert "Traceback" not in process.stderr.read()
    assert (process.returncode, list(worktrees.iterdir())) == (128 + signal.SIGTERM, [])
