import pytest
import rest_description
from running_bot import Bot

from zerowright.testing import shop
from zerowright.testing.stage import staged


@pytest.fixture
def stage(tmp_path):
    with staged(tmp_path) as stage:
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
