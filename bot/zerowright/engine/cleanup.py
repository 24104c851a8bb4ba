"""Keeps the database and this machine's disk bounded."""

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
    # Listed before the ledger is read, so that a turn which starts meanwhile is not among them.
    scratch, folders = list(services.scratch("").glob("*")), list(services.folder("").parent.glob("*"))
    with services.ledger.transaction() as tx:
        turns = runs.turns(tx)
        in_use = {services.folder(home) for home in runs.homes_in_use(tx, since=before)}
    # What `verify` makes belongs to no run, so only its age can tell that it was left behind.
    left_behind = [each for each in scratch if each.name not in turns and not each.name.startswith("verify-")]
    unused = _older(time.time() - DAY, (each for each in scratch if each.name.startswith("verify-")))
    unused += _older(before, (each for each in folders if each not in in_use))
    for path in left_behind + unused:
        remove(path)


def _older(moment: float, paths: Iterable[Path]) -> list[Path]:
    return [path for path in paths if path.exists() and path.stat().st_mtime < moment]
