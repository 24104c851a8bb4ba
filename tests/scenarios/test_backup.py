"""The commands in docs/deployment.md, as they stand there."""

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


def follow_the_manual(verb, stage, folder):
    script = commands("deployment.md", f"{verb} {'PostgreSQL' if stage.database_url else 'SQLite'}")
    subprocess.run(["sh", "-ec", INSIDE + script], cwd=folder, check=True)


def lose_everything(stage):
    shutil.rmtree(stage.home)
    stage.home.mkdir()
    if stage.database_url:
        with psycopg.connect(stage.database_url) as connection:
            connection.execute("DROP SCHEMA public, dbos CASCADE; CREATE SCHEMA public")


@pytest.mark.slow
def test_a_restored_run_goes_on_to_its_pull_request(stage, repo, model, bot, tmp_path, monkeypatch):
    Settings.load().store_app({name: os.environ[f"ZERO_{name.upper()}"] for name in APP})
    for name in APP:
        monkeypatch.delenv(f"ZERO_{name.upper()}")
    review = replace(approve, gate=Event())
    model.script(worker=[shop.correct], reviewer=[review, approve])
    issue = repo.open_issue(shop.TITLE).label("zero")
    assert review.reached.wait(60)
    issue.comment("/zero stop")
    bot.settle()
    stopped = bot.run
    assert (stopped.state, stopped.changed, repo.branches) == ("stopped", True, ["trunk"])

    follow_the_manual("Back up", stage, tmp_path)
    bot.stop()
    lose_everything(stage)
    issue.comment("/zero resume")
    stage.github.wait_for_deliveries()
    follow_the_manual("Restore", stage, tmp_path)
    bot.start()

    wait_until(lambda: bot.run.state == "done")
    bot.settle()
    assert bot.run.steps[: len(stopped.steps)] == stopped.steps
    assert repo.only_pull().file("cart.py") == shop.correct.files["cart.py"]
    assert repo.only_pull().check().conclusion == "success"
    assert (stage.home / "app.env").stat().st_mode & 0o777 == 0o600
