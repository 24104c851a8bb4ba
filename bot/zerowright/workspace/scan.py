"""Turns a worktree's files into a tree, and lists what a worker wrote that the tree leaves out."""

import os
import posixpath
import stat
from collections.abc import Collection
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from zerowright.core.left_out import LeftOut, Reason
from zerowright.workspace import folder, lfs, tool_files
from zerowright.workspace.baseline import Baseline, Edits
from zerowright.workspace.folder import ancestors
from zerowright.workspace.git_rules import GitRules
from zerowright.workspace.hashing import MAX_FILE_BYTES, OVERSIZE, UNREADABLE
from zerowright.workspace.history import History
from zerowright.workspace.listing import SYMLINK, TreeEntry

_NOT_STORED: dict[str, Reason] = {OVERSIZE: "oversize", UNREADABLE: "unreadable"}


class Scan(NamedTuple):
    tree: str
    left_out: list[LeftOut]


def scan(baseline: Baseline, start: str | None = None) -> Scan:
    """Stores the current files in the mirror. `start` is the commit on which the first round began."""
    return _Scanner(baseline, start or baseline.commit).scan()


class _Scanner:
    def __init__(self, baseline: Baseline, start: str) -> None:
        self._base, self._start, self._store = baseline, start, baseline.store
        self._left_out: dict[str, Reason] = {}
        self._skipped: dict[str, Reason | None] = {}
        self._listing = baseline.walk(self._enter)
        self._files = self._listing.files
        self._rules = GitRules(self._store, self._is_small_file, self._copy)

    def scan(self) -> Scan:
        base = self._base
        edits = base.differences(self._listing, self._new_files())
        like_setup = {path for path, _ in edits.items() & base.changed_by_setup.items()}
        lock_files = {path for path in like_setup if self._is_workers_lock_file(path, edits)}
        untouched = {path for path in like_setup - lock_files if not base.is_newer(self._files.get(path))}
        edits = self._as_git_stores({path: edits[path] for path in edits.keys() - untouched})
        self._left_out |= dict.fromkeys(edits.keys() & (like_setup - lock_files), "setup")
        tree = self._tree({path: edits[path] for path in edits.keys() - self._left_out.keys()})
        return Scan(tree, [LeftOut(path=path, reason=why) for path, why in sorted(self._left_out.items())])

    def _enter(self, path: str, names: Collection[str]) -> bool:
        if path in self._base.folders:
            return True
        is_installed = path.endswith("node_modules") and path in self._base.made_by_setup
        if is_installed or tool_files.is_cache(path) or tool_files.holds_installed_packages(path, names):
            self._skipped[path] = None
        elif ".git" in names and os.path.lexists(self._base.root / path / ".git/packed-refs"):
            self._skipped[path] = "clone"  # `git init` writes no such file.
        return path not in self._skipped

    def _new_files(self) -> list[str]:
        """The untracked files to commit. The others are named, unless they are a tool's output."""
        base = self._base
        found: dict[str, tuple[str, Reason] | None] = {}
        for path in self._files.keys() - base.tracked.keys():
            owner = self._made_by_setup(path)
            if tool_files.is_cache(path) or (owner and not base.is_newer(self._files[path])):
                continue
            if owner and owner in base.submodules:
                found[path] = (owner, "submodule")
            elif owner and not (owner == path and tool_files.is_lock_file(path)):
                found[path] = (owner, "setup")
            else:
                found[path] = None
        for path in self._listing.unread:
            reason = self._skipped.get(path, "name" if posixpath.basename(path) == ".git" else "unreadable")
            if reason and not self._made_by_setup(path):
                found[f"{path}/"] = (path, reason)

        neighbours = self._tracked_neighbours([path for path, named in found.items() if named is None])
        ignored = self._rules.ignored({*found, *(each for some in neighbours.values() for each in some)})
        for path, named in found.items():
            if named and path not in ignored:
                self._left_out[named[0]] = named[1]
            elif path in ignored and not ignored.isdisjoint(neighbours.get(path, ())):
                self._left_out[self._highest_untracked(path)] = "ignored"
        return [path for path, named in found.items() if named is None and path not in ignored]

    def _made_by_setup(self, path: str) -> str | None:
        """The submodule, or the file or folder of `setup`, that is or holds `path`."""
        base = self._base
        places = (path, *ancestors(path))
        return next((each for each in places if each in base.submodules or each in base.made_by_setup), None)

    def _tracked_neighbours(self, paths: Collection[str]) -> dict[str, list[str]]:
        """For each new file, its tracked folder and a tracked file of its kind there.

        If one of them is ignored too, the repository commits such files by force. Otherwise an ignored file
        is taken for a build's output.
        """
        examples = {_kind(path): path for path in self._base.tracked} if paths else {}
        neighbours = {}
        for path in paths:
            parent = posixpath.dirname(self._highest_untracked(path))
            neighbours[path] = list(filter(None, [parent and f"{parent}/", examples.get(_kind(path))]))
        return neighbours

    def _highest_untracked(self, path: str) -> str:
        return [path, *(each for each in ancestors(path) if each not in self._base.folders)][-1]

    def _is_workers_lock_file(self, path: str, edits: Edits) -> bool:
        """Whether a lock file that is as `setup` left it belongs to the change all the same."""
        if not (tool_files.is_lock_file(path) and edits[path]):
            return False
        tracked, at_start = self._base.tracked, self._store.entries(self._start)
        by_worker = dict(edits.items() - self._base.changed_by_setup.items())
        changed = {*by_worker, *(name for name, _ in tracked.items() - at_start.items())}
        return self._base.is_newer(self._files[path]) or bool(tool_files.manifests_of(path, changed))

    def _as_git_stores(self, edits: Edits) -> Edits:
        """The edits with `.gitattributes` applied, less those that change nothing or cannot be stored."""
        tracked = self._base.tracked
        files = {path: entry for path, entry in edits.items() if entry and entry.mode != SYMLINK}
        in_lfs, text = self._rules.attributes(files)
        convertible = [path for path in text - in_lfs if files[path].id not in _NOT_STORED]
        blobs: dict[str, str | None] = {**self._rules.with_line_endings(convertible, tracked)}
        blobs |= {path: self._lfs_blob(path, files[path].id) for path in in_lfs}
        stored: Edits = {path: entry for path, entry in edits.items() if path not in files}
        for path, entry in files.items():
            if (blob := blobs.get(path, entry.id)) is None:
                self._left_out[path] = "lfs"
            elif blob not in _NOT_STORED:
                stored[path] = TreeEntry(entry.mode, blob)
            elif path not in tracked or self._base.is_newer(self._files[path]):
                self._left_out[path] = _NOT_STORED[blob]
        return dict(stored.items() - tracked.items())

    def _lfs_blob(self, path: str, blob: str) -> str | None:
        """What to commit for a file that is marked for Git LFS. None if its content would need uploading."""
        tracked, size = self._base.tracked, self._files[path].st_size
        if blob == UNREADABLE or size == 0 or (path in tracked and path not in self._lfs_pointers):
            return blob
        with folder.opened(self._base.root, path) as file:
            pointer = lfs.pointer_to(file)
        return self._lfs_blobs.get(pointer) if pointer else blob

    @cached_property
    def _lfs_pointers(self) -> dict[str, lfs.Pointer]:
        return History(self._store.path).lfs_pointers(self._base.commit)

    @cached_property
    def _lfs_blobs(self) -> dict[lfs.Pointer, str]:
        return {pointer: self._base.tracked[path].id for path, pointer in self._lfs_pointers.items()}

    def _tree(self, edits: Edits) -> str:
        if not edits:
            return self._store.git("rev-parse", f"{self._base.commit}^{{tree}}").line
        tree = self._store.edit(self._base.commit, edits)
        # Git drops a path that some file system would take for `.git`, such as `.GIT` or `git~1`.
        if doubtful := {path for path, entry in edits.items() if entry and "git" in path.lower()}:
            self._left_out |= dict.fromkeys(doubtful - self._store.entries(tree).keys(), "name")
        return tree

    def _is_small_file(self, path: str) -> bool:
        _, status = self._locate(path)
        return status is not None and stat.S_ISREG(status.st_mode) and status.st_size <= MAX_FILE_BYTES

    def _copy(self, path: str, target: Path) -> bool:
        root, status = self._locate(path)
        return status is not None and folder.copy(root, path, status, target)

    def _locate(self, path: str) -> tuple[Path, os.stat_result | None]:
        """The folder in which a file is, and its status."""
        base = self._base
        if base.lower and path not in self._files and base.is_in_lower(path):
            return base.lower, (base.lower / path).lstat()
        return base.root, self._files.get(path)


def _kind(path: str) -> tuple[str, str]:
    parent, _, name = path.rpartition("/")
    return parent, posixpath.splitext(name)[1] or name
