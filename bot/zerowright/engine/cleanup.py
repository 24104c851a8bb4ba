"""Deletes old ledger rows and detached runs' errors, leftover worktrees, and unused mirrors and snapshots."""

import time
from collections.abc import Iterable
from pathlib import Path

from zerowright.engine.services import Services
from zerowright.ledger import retention, runs
from zerowright.workspace.folder import remove

DAY = 24 * 3600


def clean_up(services: Services) -> None:
    before = time.time() - services.config.retention_days * DAY
    retention.prune(services.ledger, before)
    # Listed before the ledger is read, so that the worktrees of a run that starts meanwhile are kept.
    scratch, folders = list(services.scratch("").glob("*")), list(services.folder("").parent.glob("*"))
    with services.ledger.transaction() as tx:
        claims = runs.claim_names(tx)
        in_use = {services.folder(home) for home in runs.homes_in_use(tx, since=before)}
    # `verify`'s worktrees belong to no run, so they are deleted by age.
    of_verify = [each for each in scratch if each.name.startswith("verify-")]
    left_behind = [each for each in scratch if each.name not in claims and each not in of_verify]
    unused = _older(time.time() - DAY, of_verify) + _older(before, set(folders) - in_use)
    unused += _older(before, (services.home / "detached").glob("*"))
    # Version 0.1.0 kept a `downloads` folder for each repository.
    for path in left_behind + unused + [each / "downloads" for each in folders]:
        remove(path)
    services.evict_snapshots()


def _older(moment: float, paths: Iterable[Path]) -> list[Path]:
    return [path for path in paths if path.exists() and path.stat().st_mtime < moment]
