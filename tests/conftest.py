import os

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def no_ambient_settings(monkeypatch):
    """No test may reach a real service through a key, address or proxy that it did not set."""
    for name in list(os.environ):
        ours = name.startswith("ZERO_") and not name.startswith("ZERO_TEST_")
        if ours or name.upper().endswith(("_API_KEY", "_BASE_URL", "_TOKEN", "_PROXY")):
            monkeypatch.delenv(name)
