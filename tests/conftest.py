import gc
import os
import secrets
import socket
import sys
from contextlib import contextmanager, nullcontext
from functools import partialmethod
from types import SimpleNamespace

import jinja2
import psycopg
import pytest
import sqlalchemy as sa
from hypothesis import settings

from zerowright.ledger.database import Ledger

# The model SDKs make a heap so large that collecting it at the usual pace takes much of the suite's time.
gc.set_threshold(100_000)

# Many CI images set this. Each process that a test starts would then compile our whole source again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False

# Each scenario has renderers and an app of its own, which would compile every template again.
_compiled = {}
jinja2.Environment.__init__ = partialmethod(
    jinja2.Environment.__init__,
    bytecode_cache=jinja2.MemcachedBytecodeCache(
        SimpleNamespace(get=_compiled.get, set=_compiled.__setitem__)
    ),
)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def no_ambient_settings(monkeypatch):
    """No test may reach a real service through a key, address or proxy that it did not set."""
    for name in list(os.environ):
        ours = name.startswith("ZERO_") and not name.startswith("ZERO_TEST_")
        if ours or name.upper().endswith(("_API_KEY", "_BASE_URL", "_TOKEN", "_PROXY")):
            monkeypatch.delenv(name)


@contextmanager
def _new_database(template="template1"):
    server, name = os.environ["ZERO_TEST_POSTGRES"], f"test_{secrets.token_hex(6)}"
    with psycopg.connect(server, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        yield sa.make_url(server).set(database=name).render_as_string(hide_password=False)
        connection.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture(scope="session")
def migrated_ledger(tmp_path_factory):
    """Names an empty, migrated SQLite file or database. Copying it is quicker than migrating another."""
    from zerowright.engine.queue.consumer import migrate  # Slow to import, and only scenarios need it.

    with _new_database() if os.environ.get("ZERO_TEST_POSTGRES") else nullcontext("") as url:
        ledger = Ledger(tmp_path_factory.mktemp("ledger"), url)
        migrate(ledger)
        ledger.engine.dispose()
        yield ledger.engine.url.database


@pytest.fixture
def database_url(request):
    """A fresh database under `scripts/with-postgres`. Otherwise it is empty, which means SQLite."""
    if not os.environ.get("ZERO_TEST_POSTGRES"):
        yield ""
        return
    is_copy = "migrated_ledger" in request.fixturenames
    with _new_database(request.getfixturevalue("migrated_ledger") if is_copy else "template1") as url:
        yield url


@pytest.fixture
def closed_url():
    """A loopback address at which nothing listens."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{reserved.getsockname()[1]}"
