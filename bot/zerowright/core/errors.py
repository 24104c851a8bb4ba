"""The errors that reach a person. Each message says what is wrong and what to do about it."""

import errno
import re
from typing import Literal

DISK_FULL = re.compile(
    r"No space left on device|\bENOSPC\b|Disk quota exceeded|disk is full|Out of diskspace", re.IGNORECASE
)
"""How the C library, Node, SQLite and git say it."""


class ZerowrightError(Exception):
    """Shown as its message, never as a traceback."""

    exit_code = 1


class ConfigError(ZerowrightError):
    """A setting, a file, an argument or the machine itself must be changed."""

    exit_code = 2


def is_disk_full(error: OSError) -> bool:
    # `tempfile` and `cp` report it in words alone.
    says_so = bool(DISK_FULL.search(str(error))) or "No usable temporary directory" in str(error)
    return says_so or error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def from_os_error(error: OSError) -> ConfigError:
    fix = " Free some space on the disks that hold ZERO_HOME and temporary files."
    return ConfigError(f"{error}.{fix if is_disk_full(error) else ''}")


class RetryLater(ZerowrightError):
    """Another service failed temporarily. `seconds` is how long it asked us to wait."""

    def __init__(self, message: str, seconds: float | None = None) -> None:
        super().__init__(message)
        self.seconds = seconds


class Cancelled(Exception):
    """The run was stopped, or another worker took it over: unwind, and record nothing."""


FaultKind = Literal["timeout", "crash", "malformed", "refusal", "provider", "limit"]


class AgentFault(ZerowrightError):
    """An agent gave no answer.

    `provider` is a rejected key, an unknown model or an outage; `limit` is a rate or usage limit.
    """

    exit_code = 3

    def __init__(self, kind: FaultKind, message: str) -> None:
        super().__init__(message)
        self.kind: FaultKind = kind
