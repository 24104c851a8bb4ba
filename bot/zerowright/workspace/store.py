"""A bare repository's objects, and private git directories that share them."""

import re
import shutil
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

from filelock import FileLock

from zerowright.workspace.answers import Answers
from zerowright.workspace.git import Git, GitOutput, nul_terminated
from zerowright.workspace.listing import REMOVED, TreeEntry, TreeListing

_BORROW = "../fetched\n"
_OBJECT_ID = re.compile("[0-9a-f]{40}")
_ANSWERS = Answers(max_bytes=64 << 20)
_ENTRY_BYTES = 360
_MANY_ENTRIES = 1_000

_Value = TypeVar("_Value")


class ObjectStore:
    """Objects are only ever added, so readers need no lock and a commit needs no ref to survive.

    An id always names the same object, so the process remembers what objects hold. That they are present is
    remembered only by this instance, since a mirror may be deleted. Make a store for each job.

    There are two object directories. `fetched` holds what came from a remote, and sandboxes may read it.
    `objects` borrows from it, and holds what was made here, such as the unpushed work of all runs.
    """

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self.objects = self.path / "objects"
        self.fetched = self.path / "fetched"
        self._peeled: dict[tuple[str, str], str] = {}
        self._listings: dict[str, TreeListing] = {}

    @cached_property
    def git(self) -> Git:
        git = Git(self.path).with_env(GIT_DIR=self.path)
        if not self._is_ready():
            self.path.mkdir(parents=True, exist_ok=True)
            with self.lock():
                if not self._is_ready():
                    self._create(git)
        return git

    @property
    def fetched_git(self) -> Git:
        """Sees and writes only the fetched objects, so they never depend on the others."""
        return self.git.with_env(GIT_OBJECT_DIRECTORY=self.fetched)

    def lock(self) -> FileLock:
        return FileLock(self.path / "turn")  # Not `*.lock`, which a fetch deletes as stale.

    def ask(self, about: Collection[str], *args: str, stdin: bytes = b"") -> GitOutput:
        """Runs a command whose output depends only on the objects named in `about`, unless it is known."""
        ask = partial(self.git, *args, stdin=stdin)
        return self.recall(about, (args, stdin), ask, lambda output: len(output.data))

    def recall(
        self,
        about: Collection[str],
        question: Hashable,
        ask: Callable[[], _Value],
        size: Callable[[_Value], int],
    ) -> _Value:
        """The result of `ask`, which is remembered if `about` holds only ids: a ref can move."""
        if not all(map(_OBJECT_ID.fullmatch, about)):
            return ask()
        return _ANSWERS.get((self.path, *about, question), ask, size)

    def peel(self, name: str, kind: str) -> str | None:
        """The id of the commit or the tree that `name` leads to."""
        if (name, kind) in self._peeled:
            return self._peeled[name, kind]
        query = ("rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{{kind}}}")
        found = self.git(*query, ok=(0, 1)).line
        if found and _OBJECT_ID.fullmatch(name):
            self._peeled[name, kind] = found
        return found or None

    def look_up(self, commits: Iterable[str]) -> None:
        """Peels several commits with one process, ahead of the calls of `peel` for them."""
        wanted = [
            (name, kind) for name in filter(_OBJECT_ID.fullmatch, commits) for kind in ("commit", "tree")
        ]
        query = "".join(f"{name}^{{{kind}}}\n" for name, kind in wanted).encode()
        found = self.git("cat-file", "--batch-check=%(objectname)", stdin=query).line.splitlines()
        self._peeled |= {key: line for key, line in zip(wanted, found, strict=True) if " " not in line}

    def note_commit(self, commit: str, tree: str) -> None:
        """Saves looking up a commit that has just been made."""
        if _OBJECT_ID.fullmatch(tree):
            self._peeled |= {(commit, "commit"): commit, (commit, "tree"): tree}

    def entries(self, commit: str) -> Mapping[str, TreeEntry]:
        return self.listing(commit).entries

    def listing(self, commit: str) -> TreeListing:
        if commit in self._listings:
            return self._listings[commit]
        listed = partial(self._list, commit)
        listing = self.recall([commit], "listing", listed, lambda found: len(found.entries) * _ENTRY_BYTES)
        if _OBJECT_ID.fullmatch(commit):
            self._listings[commit] = listing
        return listing

    def edit(self, commit: str, edits: Mapping[str, TreeEntry | None]) -> str:
        """The tree of `commit` with entries set or removed. A new entry replaces whatever is in its way."""
        records = ((edits[path] or REMOVED, path) for path in edits)
        listing = nul_terminated(f"{entry.mode} {entry.id}\t{path}" for entry, path in records)
        with self.scratch() as git:
            git("read-tree", "--end-of-options", commit)
            git("update-index", "-z", "--index-info", stdin=listing)
            return git("write-tree").line

    def git_dir_at(self, folder: Path, attributes: str = "") -> Git:
        """Makes `folder` a git directory with these objects, and its own refs, index and config."""
        git = Git(folder, self.git.env).with_env(GIT_DIR=folder, GIT_OBJECT_DIRECTORY=self.objects)
        for name in ("objects", "refs", "info"):
            (folder / name).mkdir(parents=True)
        (folder / "HEAD").write_text("ref: refs/heads/unborn\n")
        (folder / "info/attributes").write_text(attributes)
        with suppress(FileNotFoundError):  # Where history ends, if it came from a shallow clone.
            shutil.copyfile(self.path / "shallow", folder / "shallow")
        return git

    @contextmanager
    def scratch(self, attributes: str = "") -> Iterator[Git]:
        """A temporary repository with an empty work tree, which is the returned `Git`'s folder."""
        with TemporaryDirectory(prefix="zerowright-") as name:
            folder = Path(name)
            git = self.git_dir_at(folder / ".git", attributes)
            yield Git(folder, git.env).with_env(GIT_WORK_TREE=folder)

    def _list(self, commit: str) -> TreeListing:
        # A job's commits are much alike, so in a large repository the differences are far quicker to read.
        for other, listing in self._listings.copy().items():
            if len(listing.entries) >= _MANY_ENTRIES:
                options = ("-r", "-z", "--raw", "--no-renames", "--end-of-options")
                return listing.after(self.git("diff-tree", *options, other, commit, "--").fields)
        return TreeListing.parse(self.git("ls-tree", "-r", "-z", "--end-of-options", commit).fields)

    def _create(self, git: Git) -> None:
        git("init", "--bare", "--quiet", "--template=")
        (self.fetched / "pack").mkdir(parents=True, exist_ok=True)
        if (self.path / "ready").exists():  # Version 0.1.0 had one directory. Only a fetch made refs.
            git("pack-objects", "--all", "--non-empty", "-q", f"{self.fetched}/pack/pack")
        (self.objects / "info/alternates").write_text(_BORROW)

    def _is_ready(self) -> bool:
        with suppress(FileNotFoundError):
            return (self.objects / "info/alternates").read_text() == _BORROW
        return False
