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


def save(home: Path, store: Path) -> None:
    """The store appears whole or not at all. Of several processes, the first to finish makes it."""
    home = home.resolve()
    caches = [name for name in _CACHES if os.path.realpath(home / name) == str(home / name)]
    caches = [name for name in caches if os.access(home / name, os.R_OK) and (home / name).is_dir()]
    if store.exists() or not caches:
        return
    draft = store.with_name(uuid4().hex)
    # Losing the race, or a full disk, costs only a download.
    with suppress(OSError):
        for name in caches:
            _copy(home / name, draft / name)
        draft.rename(store)
    remove(draft)
    _prune(store.parent)


def restore(store: Path, home: Path) -> None:
    """Fill an empty HOME."""
    if not store.exists():
        return
    try:
        os.utime(store)
        _copy(store, home)
    except OSError:
        # A package manager would trust half a cache.
        remove(home)
        home.mkdir()


def _copy(source: Path, target: Path) -> None:
    shutil.copytree(source, target, symlinks=True, ignore=_unwanted, dirs_exist_ok=True)


def _unwanted(folder: str, names: list[str]) -> list[str]:
    def is_wanted(path: Path) -> bool:
        mode = path.lstat().st_mode
        is_plain = stat.S_IFMT(mode) in (stat.S_IFREG, stat.S_IFDIR, stat.S_IFLNK)
        privileged = stat.S_ISREG(mode) and mode & (stat.S_ISUID | stat.S_ISGID)
        return is_plain and not privileged and not _OWN_BUILD.search(str(path))

    return [name for name in names if not is_wanted(Path(folder, name))]


def _prune(stores: Path) -> None:
    with suppress(OSError):
        for store in list(stores.iterdir()):
            if store.stat().st_mtime < time.time() - KEPT_SECONDS:
                remove(store.rename(store.with_name(uuid4().hex)))
