"""Runs the backup and restore commands of docs/deployment.md, exactly as they are written there."""

import os
import shutil
import subprocess
from dataclasses import replace
from threading import Event

import psycopg
import pytest
from manual import commands
from running_bot import wait_until

from zerowright.cli.settings import Settings
from zerowright.demo import shop
from zerowright.demo.model import approve

APP = ("app_id", "private_key", "webhook_secret", "github_api_url")
INSIDE = 'inside() { (cd "$ZERO_HOME" && "$@"); }\n'


def follow_the_manual(verb, fakes, folder):
    script = commands("deployment.md", f"{verb} {'PostgreSQL' if fakes.database_url else 'SQLite'}")
    subprocess.run(["sh", "-ec", INSIDE + script], cwd=folder, check=True)


def lose_everything(fakes):
    shutil.rmtree(fakes.home)
    fakes.home.mkdir()
    if fakes.database_url:
        with psycopg.connect(fakes.database_url) as connection:
            connection.execute("DROP SCHEMA public, dbos CASCADE; CREATE SCHEMA public")


@pytest.mark.slow
def test_a_restored_run_goes_on_to_its_pull_request(fakes, repo, model, bot, tmp_path, monkeypatch):
    Settings.load().store_app({name: os.environ[f"ZERO_{name.upper()}"] for name in APP})
    for name in APP:
        monkeypatch.delenv(f"ZERO_{name.upper()}")
    review = replace(approve, gate=Event())
    model.script(worker=[shop.correct], reviewer=[review, approve])
    issue = repo.open_issue(shop.TITLE).label("zero")
    assert review.reached.wait(60)
    issue.comment("/zero stop")
    bot.wait_until_idle()
    stopped = bot.run
    assert (stopped.state, stopped.changed, repo.branches) == ("stopped", True, ["trunk"])

    follow_the_manual("Back up", fakes, tmp_path)
    bot.stop()
    lose_everything(fakes)
    issue.comment("/zero resume")
    fakes.github.wait_for_deliveries()
    follow_the_manual("Restore", fakes, tmp_path)
    bot.start()

    wait_until(lambda: bot.run.state == "done")
    bot.wait_until_idle()
    assert bot.run.steps[: len(stopped.steps)] == stopped.steps
    assert repo.only_pull().file("cart.py") == shop.correct.files["cart.py"]
    assert repo.only_pull().check().conclusion == "success"
    assert (fakes.home / "app.env").stat().st_mode & 0o777 == 0o600
