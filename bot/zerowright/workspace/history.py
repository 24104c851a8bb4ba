"""The read-only half of a mirror: its commits, files and diffs."""

import posixpath
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from io import BytesIO
from pathlib import Path
from sys import getsizeof

from zerowright.core.diff import ChangeStatus, FileChange
from zerowright.core.errors import ConfigError
from zerowright.workspace.git import GitError, nul_terminated
from zerowright.workspace.lfs import MAX_POINTER_BYTES, Pointer, parse_pointer
from zerowright.workspace.listing import EXECUTABLE, FILE, SUBMODULE, SYMLINK, TreeEntry
from zerowright.workspace.store import ObjectStore
from zerowright.workspace.upkeep import is_complete

_STATUSES: dict[str, ChangeStatus] = {"A": "added", "D": "deleted"}
_DIFF = ("diff-tree", "-r", "--no-ext-diff", "--no-textconv")
_MAX_ATTRIBUTES_BYTES = 100 << 20  # Git ignores a larger file.


class History:
    def __init__(self, path: Path) -> None:
        self._store = ObjectStore(path)
        self.path = self._store.path

    def has(self, commit: str) -> bool:
        found = self._store.peel(commit, "commit")
        return found is not None and is_complete(self._store, found)

    def look_up(self, commits: Iterable[str]) -> None:
        """Saves a process for each later call of `has` or `tree` about these commits."""
        self._store.look_up(commits)

    def tree(self, commit: str) -> str:
        return self._require(commit, "tree")

    def merge_base(self, a: str, b: str) -> str:
        found = self._store.git("merge-base", "--end-of-options", a, b, ok=(0, 1))
        if found.code:
            raise GitError(
                f"{a[:12]} and {b[:12]} share no history. In a shallow clone, run `git fetch --unshallow`."
            )
        return found.line

    def is_ancestor(self, a: str, b: str) -> bool:
        return self._store.git("merge-base", "--is-ancestor", "--end-of-options", a, b, ok=(0, 1)).code == 0

    def subjects(self, commit: str, limit: int = 30) -> list[str]:
        """The subjects of the latest commits up to `commit`, newest first and without merges."""
        options = ("-z", "--no-merges", f"--max-count={limit}", "--format=%s", "--end-of-options")
        return self._store.git("log", *options, commit, "--").fields

    def read(self, commit: str, path: str, limit: int = 1_000_000) -> bytes | None:
        """A file's content, following symlinks that stay in the tree. None if absent or a folder."""
        tree, path = self.tree(commit), posixpath.normpath(path)
        if path.split("/")[0] in ("", ".", "..") or "\0" in path:
            return None

        def locate() -> str:
            query = nul_terminated([f"{tree}:{path}"])
            line = self._store.git("cat-file", "--batch-check", "--follow-symlinks", "-z", stdin=query).line
            # Git says the same of a path that the tree lacks, and of an object that the mirror has lost.
            entry = self._store.entries(commit).get(path) if line == f"{tree}:{path} missing" else None
            if entry and entry.mode in (FILE, EXECUTABLE):
                raise GitError(f"git cat-file failed: missing blob object {entry.id}")
            return line

        match self._store.recall([tree], ("locate", path), locate, len).split(" "):
            case [blob, "blob", size] if size.isdecimal():
                if int(size) > limit:
                    raise ConfigError(f"{path} has {int(size):,} bytes. Shorten it to at most {limit:,}.")
                return self._store.ask([blob], "cat-file", "blob", blob).data
        return None

    def read_all(self, commit: str, paths: Iterable[str], limit: int = 1_000_000) -> dict[str, bytes]:
        """As `read`, with two git processes for all. A file that is absent or too large is left out."""
        entries = self._store.entries(commit)
        modes = {path: entries[path].mode for path in paths if path in entries}
        files = {path: entries[path].id for path, mode in modes.items() if mode not in (SUBMODULE, SYMLINK)}
        contents = self._read_blobs(files, limit)
        for link in (path for path, mode in modes.items() if mode == SYMLINK):
            with suppress(ConfigError):
                if (content := self.read(commit, link, limit)) is not None:
                    contents[link] = content
        return contents

    def entries(self, commit: str) -> Mapping[str, TreeEntry]:
        """The mode and id of each file and submodule, by path."""
        return self._store.entries(commit)

    def files(self, commit: str) -> Mapping[str, str]:
        """Each file's blob id, by path."""
        return self._store.listing(commit).files

    def submodule_commits(self, commit: str) -> dict[str, str]:
        """The commit of each submodule, by path."""
        return dict(self._store.listing(commit).submodules)

    def lfs_pointers(self, commit: str) -> dict[str, Pointer]:
        """The files that are kept in Git LFS, by path."""
        if not self._mentions_attribute(commit, "lfs"):
            return {}
        files = self.files(commit)
        find = partial(self._with_attribute, commit, files, "filter", "lfs")
        marked = self._store.recall([commit], "lfs", find, lambda paths: sum(map(getsizeof, paths)))
        # A marked file may still hold its real content, so only small ones are read.
        small = self._read_blobs({path: files[path] for path in marked}, MAX_POINTER_BYTES)
        return {path: pointer for path, content in small.items() if (pointer := parse_pointer(content))}

    def export(self, commit: str, folder: Path) -> None:
        """Writes the commit's files into an empty folder."""
        with self._store.scratch() as git:
            git.with_env(GIT_WORK_TREE=folder)("read-tree", "--reset", "-u", "--end-of-options", commit)

    def generated(self, commit: str, paths: Iterable[str]) -> set[str]:
        """Those of `paths` that .gitattributes marks as `linguist-generated`."""
        if not self._mentions_attribute(commit, "linguist-generated"):
            return set()
        return set(self._with_attribute(commit, paths, "linguist-generated", "set", "true"))

    def changed_paths(self, base: str, head: str) -> list[str]:
        """The paths of `changes`, without reading any file."""
        options = ("-z", "--no-renames", "--name-only", "--end-of-options")
        return self._store.ask([base, head], *_DIFF, *options, base, head).fields if base != head else []

    def changes(self, base: str, head: str) -> list[FileChange]:
        """The changed files. A rename appears as a deletion and an addition, so path rules see both names."""
        options = ("-z", "--no-renames", "--raw", "--numstat", "--end-of-options")
        fields = self._store.ask([base, head], *_DIFF, *options, base, head).fields
        counts_start = len(fields) // 3 * 2  # Two raw fields a file, then one of counts a file.
        changes = []
        for raw, counts in zip(fields[:counts_start:2], fields[counts_start:], strict=True):
            added, removed, path = counts.split("\t", 2)
            lines = (0, 0) if added == "-" else (int(added), int(removed))
            changes.append(FileChange(path, _STATUSES.get(raw[-1], "modified"), added == "-", *lines))
        return changes

    def diff(self, base: str, head: str, paths: Sequence[str] | None = None, *, context: int = 3) -> str:
        """The diff as GitHub shows it. A bare repository reads no .gitattributes, so none hides text."""
        if paths is not None and not paths:
            return ""
        names = self._with_other_names(base, head, paths) if paths else []
        options = ("--patch", "--find-renames", f"--unified={context}", "--end-of-options")
        output = self._store.ask([base, head], *_DIFF, *options, base, head, "--", *names)
        return output.data.decode(errors="replace")

    def patch(self, base: str, head: str) -> str:
        """The diff in a form that `git apply` accepts, binary files included."""
        command = (*_DIFF, "--patch", "--binary", "--end-of-options", base, head)
        try:
            return self._store.git(*command).data.decode()
        except UnicodeDecodeError:
            # Text in another encoding survives a trip through `str` only in git's binary form.
            with self._store.scratch("* binary\n") as git:
                return git(*command).data.decode()

    def _read_blobs(self, blobs: Mapping[str, str], limit: int) -> dict[str, bytes]:
        """The content of each blob of at most `limit` bytes. `blobs` holds their ids, by path."""

        def cat_file(option: str, paths: Collection[str]) -> bytes:
            ids = "".join(f"{blobs[path]}\n" for path in paths)
            return self._store.git("cat-file", option, stdin=ids.encode()).data if ids else b""

        listing = cat_file("--batch-check=%(objectsize)", blobs)
        if missing := re.search(rb"(\w+) missing", listing):
            raise GitError(f"git cat-file failed: missing blob object {missing[1].decode()}")
        sizes = map(int, listing.split())
        small = {path: size for path, size in zip(blobs, sizes, strict=True) if size <= limit}
        output, contents = BytesIO(cat_file("--batch", small)), {}
        for path, size in small.items():
            output.readline()
            contents[path] = output.read(size)
            output.readline()
        return contents

    def _with_other_names(self, base: str, head: str, paths: Sequence[str]) -> list[str]:
        """Adds the other name of each renamed file: git detects a rename only when given both."""
        options = ("-z", "--find-renames", "--diff-filter=R", "--name-status", "--end-of-options")
        fields = self._store.ask([base, head], *_DIFF, *options, base, head).fields
        names = set(paths)
        for rename in zip(fields[1::3], fields[2::3], strict=True):
            if names.intersection(rename):
                names.update(rename)
        return sorted(names)

    def _mentions_attribute(self, commit: str, word: str) -> bool:
        """Whether any `.gitattributes` holds `word`. Asking git about each path takes far longer."""

        def read() -> bytes:
            files = self.files(commit)
            blobs = {path: files[path] for path in files if path.endswith(".gitattributes")}
            return b"\n".join(self._read_blobs(blobs, _MAX_ATTRIBUTES_BYTES).values())

        return word.encode() in self._store.recall([commit], "attributes", read, len)

    def _with_attribute(self, commit: str, paths: Iterable[str], attribute: str, *values: str) -> list[str]:
        with self._store.scratch() as git:
            git("read-tree", "--end-of-options", commit)
            fields = git(
                "check-attr", "--cached", "-z", "--stdin", attribute, stdin=nul_terminated(paths)
            ).fields
        return [path for path, value in zip(fields[::3], fields[2::3], strict=True) if value in values]

    def _require(self, name: str, kind: str = "commit") -> str:
        if found := self._store.peel(name, kind):
            return found
        raise GitError(f"The mirror has no commit {name}. Fetch it first.")
