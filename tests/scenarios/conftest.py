import logging

import pytest
import rest_description
import structlog
from running_bot import Bot
from shell import Terminal

from zerowright.demo import shop
from zerowright.demo.fakes import serving_fakes


@pytest.fixture
def stage(tmp_path, database_url):
    with serving_fakes(tmp_path, database_url) as stage:
        yield stage
    assert stage.model.unscripted == []
    if rest_description.available():
        assert rest_description.violations(stage.github.exchanges) == []


@pytest.fixture
def github(stage):
    return stage.github


@pytest.fixture
def model(stage):
    return stage.model


@pytest.fixture
def slack(stage):
    return stage.slack


@pytest.fixture
def repo(github):
    return github.create_repository("shop", shop.FILES, default_branch="trunk")


@pytest.fixture
def bot(stage, monkeypatch):
    for name, value in stage.environ.items():
        monkeypatch.setenv(name, value)
    bot = Bot(stage)
    bot.start()
    yield bot
    bot.stop()


@pytest.fixture
def terminal(stage, repo, tmp_path, monkeypatch, capsys):
    """A shell in a clone of `repo`, with no GitHub App."""
    for name, value in stage.environ.items():
        if not name.startswith("ZERO_") or name in ("ZERO_HOME", "ZERO_DATABASE_URL"):
            monkeypatch.setenv(name, value)
    terminal = Terminal(tmp_path / "clone", monkeypatch, capsys)
    repo.git("clone", "-q", repo.git("rev-parse", "--absolute-git-dir").strip(), str(terminal.folder))
    monkeypatch.chdir(terminal.folder)
    yield terminal
    logging.basicConfig(handlers=[logging.NullHandler()], force=True)
    logging.getLogger("dbos").handlers = []
    structlog.reset_defaults()


@pytest.fixture
def pull(repo):
    """A person's pull request, with a flaw that its own tests miss."""
    repo.commit(shop.too_narrow.files, branch="fix/ünï#1+a@b")
    return repo.open_pull("fix/ünï#1+a@b", title=shop.TITLE)
