"""Finds where a run lives: in the ledger here, or on the server to which it was submitted."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock, Timeout

from zerowright.cli.settings import Settings
from zerowright.cli.wiring import open_ledger, redactor, wire, wire_for_terminal
from zerowright.core.errors import ConfigError, ZerowrightError
from zerowright.core.runs.run import ACTIVE, Run
from zerowright.engine.run_client import LocalRuns, RunClient
from zerowright.engine.services import Services

if TYPE_CHECKING:
    from zerowright.cli.runs.remote import RemoteRuns


def client_for(target: str | None, run_id: str = "") -> RunClient:
    submitted = list(_submitted().glob(f"{run_id.lower()}*")) if re.fullmatch("[0-9a-fA-F]+", run_id) else []
    if target:
        return remote(target)
    wired: dict[str, Services] = {}

    def services_for(run: Run) -> Services:
        """Once a run, so that what is queued is queued where it will be drained."""
        return wired.get(run.id) or wired.setdefault(run.id, _services_for(run))

    if submitted and len(matching := run_ids(run_id.lower())) > 1:
        raise ConfigError(f"Several runs start with `{run_id}`: {', '.join(matching)}. Give more of the id.")
    return remote(submitted[0].read_text()) if submitted else LocalRuns(open_ledger()[0], services_for)


def attendance(run: Run, seconds: float) -> FileLock:
    """Held by the process that moves a run which started at a terminal."""
    return FileLock(Settings.load().home / "attended" / run.id, timeout=seconds)


def is_abandoned(client: RunClient, run: Run) -> bool:
    """Active by the ledger, though the process that attended it has died."""
    if isinstance(client, LocalRuns) and run.order.local and run.state in ACTIVE:
        with suppress(Timeout), attendance(run, seconds=0):
            return True
    return False


def remote(url: str) -> "RemoteRuns":
    from zerowright.cli.runs.remote import RemoteRuns

    if not (token := Settings.load().api_token):
        raise ConfigError(f"Set ZERO_API_TOKEN to the token of the server at {url}.")
    return RemoteRuns(url, token, redactor())


def remember(run: Run, url: str) -> None:
    _submitted().mkdir(parents=True, exist_ok=True)
    (_submitted() / run.id).write_text(url)


def run_ids(start: str) -> list[str]:
    """For the shell's completion, which has no way to show an error."""
    with suppress(ZerowrightError):
        known = [
            *(run.id for run in client_for(None).newest(200)),
            *(file.name for file in _submitted().glob("*")),
        ]
        return [each for each in dict.fromkeys(known) if each.startswith(start)]
    return []


def _submitted() -> Path:
    return Settings.load().home / "submitted"


def _services_for(run: Run) -> Services:
    if run.order.is_inline:
        return wire_for_terminal(run.order.choices, on_github=run.order.repository is not None)
    # A worker must hear of it.
    from zerowright.engine.queue.durable import DurableQueue

    return wire(Settings.load(), os.environ, DurableQueue)
