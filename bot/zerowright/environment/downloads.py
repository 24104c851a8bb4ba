"""The package managers' download caches, saved from one HOME and copied into others."""

import os
import re
import shutil
import stat
import time
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

from zerowright.workspace.folder import remove

KEPT_SECONDS = 7 * 24 * 3600

_CACHES = (
    *(".cache/pip", ".cache/uv", ".cache/pypoetry/cache", ".cache/pypoetry/artifacts"),
    *(".npm/_cacache", ".local/share/pnpm/store", ".cache/pnpm", ".cache/yarn", ".yarn/berry/cache"),
    *(".cache/node/corepack", ".cargo/registry", ".cargo/git", "go/pkg/mod"),
)
# uv keeps its builds of the project itself among the downloads, and each tree must build its own.
_OWN_BUILD = re.compile(r"/uv/sdists-v\d+/(path|editable)$")


def save(home: Path, saved: Path) -> None:
    """Copies the caches in `home` to `saved`, atomically. If several processes try, the first one wins."""
    home = home.resolve()
    caches = [name for name in _CACHES if os.path.realpath(home / name) == str(home / name)]
    caches = [name for name in caches if os.access(home / name, os.R_OK) and (home / name).is_dir()]
    if saved.exists() or not caches:
        return
    draft = saved.with_name(uuid4().hex)
    # If another process was first or the disk is full, the only cost is a later download.
    with suppress(OSError):
        for name in caches:
            _copy(home / name, draft / name)
        draft.rename(saved)
    remove(draft)
    _prune(saved.parent)


def restore(saved: Path, home: Path) -> None:
    """Copies the saved caches into an empty HOME."""
    if not saved.exists():
        return
    try:
        os.utime(saved)
        _copy(saved, home)
    except OSError:
        # Remove a partial copy, since a package manager would trust it.
        remove(home)
        home.mkdir()


def _copy(source: Path, target: Path) -> None:
    shutil.copytree(source, target, symlinks=True, ignore=_not_to_copy, dirs_exist_ok=True)


def _not_to_copy(folder: str, names: list[str]) -> list[str]:
    def is_wanted(path: Path) -> bool:
        mode = path.lstat().st_mode
        is_plain = stat.S_IFMT(mode) in (stat.S_IFREG, stat.S_IFDIR, stat.S_IFLNK)
        privileged = stat.S_ISREG(mode) and mode & (stat.S_ISUID | stat.S_ISGID)
        return is_plain and not privileged and not _OWN_BUILD.search(str(path))

    return [name for name in names if not is_wanted(Path(folder, name))]


def _prune(folder: Path) -> None:
    with suppress(OSError):
        for saved in list(folder.iterdir()):
            if saved.stat().st_mtime < time.time() - KEPT_SECONDS:
                remove(saved.rename(saved.with_name(uuid4().hex)))
