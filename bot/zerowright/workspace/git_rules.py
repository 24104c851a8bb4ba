"""Asks git what a worktree's `.gitignore` and `.gitattributes` files mean.

Git never scans the worktree itself, so it works on copies of the files that matter.
"""

import os
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from zerowright.workspace.folder import ancestors
from zerowright.workspace.git import Git, nul_terminated
from zerowright.workspace.listing import TreeEntry
from zerowright.workspace.store import ObjectStore

ONLY_LINE_ENDINGS = "* -ident -filter -working-tree-encoding\n"
"""Attributes that turn off every other conversion between a blob and its file."""


class GitRules:
    def __init__(
        self, store: ObjectStore, has_file: Callable[[str], bool], copy: Callable[[str, Path], bool]
    ) -> None:
        """`copy` copies one of the worktree's files, if it can."""
        self._store, self._has_file, self._copy = store, has_file, copy

    def ignored(self, paths: Collection[str]) -> set[str]:
        """Those of `paths` that are ignored. A folder's path ends in a slash."""
        if not (rules := self._rule_files(".gitignore", paths)):
            return set()
        with self._copies(rules) as git:
            # With its slash, `tmp/` would match `tmp/*`. Without it, git looks whether it is a folder.
            asked = {f"./{path.removesuffix('/')}": path for path in paths}
            for path in paths:
                if path.endswith("/"):
                    with suppress(OSError):  # Its path may be too long.
                        (git.folder / path).mkdir(parents=True, exist_ok=True)
            # This command refuses literal pathspecs, and takes whatever follows `./` literally.
            check = git.with_env(GIT_LITERAL_PATHSPECS="0")
            names = nul_terminated(asked)
            found = check("check-ignore", "--no-index", "-z", "--stdin", stdin=names, ok=(0, 1)).fields
        return {asked[name] for name in found}

    def attributes(self, paths: Collection[str]) -> tuple[set[str], set[str]]:
        """Those of `paths` that are kept in Git LFS, and those whose line endings git may convert."""
        if not (rules := self._rule_files(".gitattributes", paths)):
            return set(), set()
        with self._copies(rules) as git:
            query = ("check-attr", "-z", "--stdin", "filter", "text", "eol", "crlf")
            fields = git(*query, stdin=nul_terminated(paths)).fields
        found = list(zip(fields[::3], fields[1::3], fields[2::3], strict=True))
        in_lfs = {path for path, name, value in found if (name, value) == ("filter", "lfs")}
        text = {path for path, name, value in found if name != "filter" and not value.startswith("uns")}
        return in_lfs, text

    def with_line_endings(self, paths: Collection[str], tracked: Mapping[str, TreeEntry]) -> dict[str, str]:
        """Stores the files as `git add` would, and returns their blobs."""
        if not paths:
            return {}
        with self._copies({*self._rule_files(".gitattributes", paths), *paths}, ONLY_LINE_ENDINGS) as git:
            # Under `text=auto`, a file that was committed with CRLF keeps it. Git reads that from the index.
            before = (f"{tracked[path].mode} {tracked[path].id}\t{path}" for path in paths if path in tracked)
            git("update-index", "-z", "--index-info", stdin=nul_terminated(before))
            copied = (path for path in paths if os.path.lexists(git.folder / path))
            git("update-index", "--add", "-z", "--stdin", stdin=nul_terminated(copied))
            records = (record.split("\t", 1) for record in git("ls-files", "--stage", "-z").fields)
            return {path: metadata.split()[1] for metadata, path in records}

    def _rule_files(self, name: str, paths: Collection[str]) -> list[str]:
        folders = {parent for path in paths for parent in ancestors(path)}
        places = [name, *(f"{parent}/{name}" for parent in folders)] if paths else []
        return list(filter(self._has_file, places))

    @contextmanager
    def _copies(self, paths: Collection[str], attributes: str = "") -> Iterator[Git]:
        with self._store.scratch(attributes) as git:
            for path in paths:
                (git.folder / path).parent.mkdir(parents=True, exist_ok=True)
                self._copy(path, git.folder / path)
            yield git
