"""Reads, copies and removes a folder that untrusted code wrote to.

Git never scans it: git opens nested repositories, and waits for ever on a FIFO named
.gitignore. Every step here goes from an open folder to its child, so no symlink can lead outside.
"""

import os
import shutil
import stat
import subprocess
import sys
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from tempfile import mkdtemp
from typing import BinaryIO

from zerowright.workspace.overlay import is_opaque

MAX_DEPTH = 200

_CLONE = ["--reflink=auto"] if sys.platform == "linux" else []
_NAMES_PER_COPY = 200


@dataclass
class FolderListing:
    files: dict[str, os.stat_result] = field(default_factory=dict)
    """Regular files and symlinks."""
    unread: set[str] = field(default_factory=set)
    """Folders that were not read: `enter` declined, permission was denied, too deep, or a nested `.git`."""
    covers: set[str] = field(default_factory=set)
    """In an overlay's upper folder, the other paths that hide what is beneath: whiteouts, opaque folders."""


def walk(
    root: Path, enter: Callable[[str, Collection[str]], bool], *, is_upper: bool = False
) -> FolderListing:
    """Lists `root`. `enter` gets each folder's path and the names in it, and may skip it."""
    listing = FolderListing()

    def visit(parent: int | None, name: str, path: str) -> None:
        with _opened(name, parent) as folder:
            if is_upper and is_opaque(folder):
                listing.covers.add(path)
            children = {child.name: child for child in os.scandir(folder)}
            if path and not (path.count("/") < MAX_DEPTH and enter(path, children)):
                listing.unread.add(path)
                return
            if children.pop(".git", None) and path:
                listing.unread.add(f"{path}/.git")
            for child in children.values():
                add(folder, child, f"{path}/{child.name}" if path else child.name)

    def add(folder: int, child: os.DirEntry[str], path: str) -> None:
        with suppress(FileNotFoundError):
            status = child.stat(follow_symlinks=False)
            if stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode):
                listing.files[path] = status
            elif stat.S_ISDIR(status.st_mode):
                try:
                    visit(folder, child.name, path)
                except OSError:
                    listing.unread.add(path)
            else:
                listing.covers.add(path)

    make_writable(root)
    visit(None, str(root), "")
    return listing


def copy(root: Path, path: str, status: os.stat_result, target: Path) -> bool:
    """Writes a file's content, or a symlink's text, to `target`. False if it cannot be read."""
    try:
        if stat.S_ISLNK(status.st_mode):
            with _parent(root, path) as (parent, name):
                content = os.fsencode(os.readlink(name, dir_fd=parent))
        else:
            with opened(root, path) as file:
                content = file.read(status.st_size) or b""
    except OSError:
        return False
    target.write_bytes(content)
    return True


def opened(root: Path, path: str) -> BinaryIO:
    with _parent(root, path) as (parent, name):
        return os.fdopen(os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=parent), "rb")


def make_writable(path: Path) -> None:
    """If `path` is a folder, lets its owner list, change and move it."""
    if stat.S_ISDIR(mode := path.lstat().st_mode):
        path.chmod(stat.S_IMODE(mode) | stat.S_IRWXU)


def copy_missing(source: Path, target: Path, *, link: bool = False) -> None:
    """Copies what the folder `target` lacks from `source`, with modes and times. `link` makes hard links."""
    missing = []
    for entry in list(os.scandir(source)):
        there = target / entry.name
        if not os.path.lexists(there):
            missing.append(entry.path)
        elif entry.is_dir(follow_symlinks=False) and there.is_dir() and not there.is_symlink():
            copy_missing(Path(entry), there, link=link)
    for start in range(0, len(missing), _NAMES_PER_COPY):
        command = ["cp", "-a", *(["-l"] if link else _CLONE), *missing[start : start + _NAMES_PER_COPY]]
        done = subprocess.run([*command, str(target)], capture_output=True, errors="replace", check=False)
        if done.returncode != 0:
            raise OSError(done.stderr.partition("\n")[0])


@contextmanager
def temporary(parent: Path, prefix: str = "") -> Iterator[Path]:
    """A new folder. Before Python 3.11.8, `TemporaryDirectory` follows a link that a command left in it."""
    parent.mkdir(parents=True, exist_ok=True)
    folder = Path(mkdtemp(prefix=prefix, dir=parent)).resolve()
    try:
        yield folder
    finally:
        remove(folder)


def remove(root: Path) -> None:
    """Removes whatever is at `root`, if anything is."""
    try:
        shutil.rmtree(root)
    except (OSError, RecursionError):
        if root.is_symlink():  # `chmod` would follow it.
            root.unlink()
        elif root.exists():
            # Read-only or very deep folders. Neither program follows a symlink that it meets.
            subprocess.run(["chmod", "-R", "u+rwX", root], capture_output=True, check=False)
            subprocess.run(["rm", "-rf", root], capture_output=True, check=False)


def ancestors(path: str) -> Iterator[str]:
    """The folders that hold `path`, nearest first."""
    while path := path.rpartition("/")[0]:
        yield path


def folders_of(paths: Iterable[str]) -> set[str]:
    """All the folders that hold any of `paths`."""
    parents = {path.rpartition("/")[0] for path in paths} - {""}
    return parents.union(*map(ancestors, parents))


@contextmanager
def _opened(name: str, parent: int | None) -> Iterator[int]:
    descriptor = os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=parent)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


@contextmanager
def _parent(root: Path, path: str) -> Iterator[tuple[int, str]]:
    *folders, name = PurePosixPath(path).parts
    with ExitStack() as stack:
        descriptor = stack.enter_context(_opened(str(root), None))
        for folder in folders:
            descriptor = stack.enter_context(_opened(folder, descriptor))
        yield descriptor, name
