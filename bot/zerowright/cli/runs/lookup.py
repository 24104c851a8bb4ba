"""Finds where a run lives: in the ledger here, or on the server to which it was submitted."""

import re
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock, Timeout

from zerowright.cli.redactors import redactor
from zerowright.cli.settings import Settings
from zerowright.core.errors import ConfigError, ZerowrightError
from zerowright.core.runs.run import ACTIVE, Run
from zerowright.ledger.database import Ledger
from zerowright.ledger.run_reader import RunReader, StoredRuns

if TYPE_CHECKING:
    from zerowright.cli.runs.remote import RemoteRuns


def reader_for(target: str | None, run_id: str = "") -> "StoredRuns | RemoteRuns":
    """The runs of `target`, else of the server to which the run was submitted, else of the ledger here."""
    if target:
        return remote(target)
    submitted = list(_submitted().glob(f"{run_id.lower()}*")) if re.fullmatch("[0-9a-fA-F]+", run_id) else []
    if submitted and len(matching := run_ids(run_id.lower())) > 1:
        raise ConfigError(f"Several runs start with `{run_id}`: {', '.join(matching)}. Give more of the id.")
    return remote(submitted[0].read_text()) if submitted else StoredRuns(open_ledger())


def open_ledger() -> Ledger:
    settings = Settings.load()
    return Ledger(settings.home, settings.database_url)


def run_lock(run: Run, seconds: float) -> FileLock:
    """The lock that a process holds while it runs a terminal run's jobs."""
    # The folder keeps its released name, so that a process of an earlier release is still seen.
    return FileLock(Settings.load().home / "attended" / run.id, timeout=seconds)


def background_errors(run: Run) -> Path:
    """The file that takes the standard error of the process that `--detach` starts."""
    return Settings.load().home / "detached" / run.id


def is_abandoned(reader: RunReader, run: Run) -> bool:
    """Whether a terminal run is active in the ledger, though its process has died."""
    if isinstance(reader, StoredRuns) and run.order.local and run.state in ACTIVE:
        with suppress(Timeout), run_lock(run, seconds=0):
            return True
    return False


def remote(url: str) -> "RemoteRuns":
    from zerowright.cli.runs.remote import RemoteRuns

    if not url.lower().startswith(("https://", "http://")):
        raise ConfigError("Give --target an address that starts with https:// or http://.")
    if not (token := Settings.load().api_token):
        raise ConfigError(f"Set ZERO_API_TOKEN to the token of the server at {url}.")
    return RemoteRuns(url, token, redactor())


def remember_server(run: Run, url: str) -> None:
    """Records the server to which a run was submitted, so that later commands need no `--target`."""
    _submitted().mkdir(parents=True, exist_ok=True)
    (_submitted() / run.id).write_text(url)


def run_ids(start: str) -> list[str]:
    """The known ids that begin with `start`. It raises nothing: shell completion cannot show an error."""
    with suppress(ZerowrightError):
        known = [run.id for run in reader_for(None).newest(200)]
        known += [file.name for file in _submitted().glob("*")]
        return [each for each in dict.fromkeys(known) if each.startswith(start)]
    return []


def _submitted() -> Path:
    return Settings.load().home / "submitted"
