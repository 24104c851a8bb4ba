"""Checks that an optional dependency is installed, without importing it."""

import shlex
import sys
from contextlib import suppress
from importlib.util import find_spec

from zerowright.core.errors import ConfigError


def require_extra(extra: str, module: str, setting: str) -> None:
    """Raises `ConfigError` unless `module` is installed. `extra` provides it, and `setting` needs it."""
    with suppress(ModuleNotFoundError):  # Raised when its parent package is missing.
        if find_spec(module):
            return
    # With our own interpreter, since the `pip` on PATH may belong to another environment.
    install = f"{shlex.quote(sys.executable)} -m pip install '.[{extra}]'"
    raise ConfigError(f"`{setting}` needs the extra `{extra}`. In Zerowright's clone, run `{install}`.")
