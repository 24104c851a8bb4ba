"""What a worktree held before the worker began, and how its files differ from that."""

import os
from collections.abc import Callable, Collection, Iterable, Set
from pathlib import Path

from zerowright.workspace import folder
from zerowright.workspace.folder import FolderListing, ancestors
from zerowright.workspace.hashing import Hashes
from zerowright.workspace.listing import TreeEntry
from zerowright.workspace.overlay import shows_through
from zerowright.workspace.store import ObjectStore

Edits = dict[str, TreeEntry | None]
"""None stands for a deletion."""


class Baseline:
    """The commit's files, and the output of `setup`."""

    def __init__(
        self,
        store: ObjectStore,
        commit: str,
        root: Path,
        now: Callable[[], int],
        changed: Collection[str],
        lower: Path | None,
    ) -> None:
        """`root` holds the commit's files, of which `changed` differ. `now` is the file system's clock.

        With `lower`, `root` is an overlay's upper folder, and the files that it lacks are unchanged there.
        """
        self.store, self.commit, self.root, self.lower, self._now = store, commit, root, lower, now
        listing = store.listing(commit)
        self.tracked, self.folders, self.submodules = (
            listing.entries,
            listing.folders,
            set(listing.submodules),
        )
        self.made_by_setup: set[str] = set()
        self.changed_by_setup: Edits = {}
        self._time = now()
        self._hashes = Hashes(store, root, now)
        files = self._walk(root).files
        unchanged = {path: self.tracked[path] for path in files.keys() - changed if path in self.tracked}
        self._hashes.remember(self._time, files, unchanged)
        self._not_in_lower = {*files, *changed}

    def walk(self, enter: Callable[[str, Collection[str]], bool]) -> FolderListing:
        return folder.walk(self.root, enter, is_upper=self.lower is not None)

    def is_in_lower(self, path: str) -> bool:
        """Whether `path` is a tracked file that still shows through from the lower folder."""
        was_there = self.lower is not None and path in self.tracked and path not in self._not_in_lower
        return was_there and shows_through(self.root, path)

    def add_current_changes(self, layers: Iterable[Path]) -> None:
        """Counts what is untracked or modified now, here or in overlay `layers`, as the output of `setup`."""
        listings = [self._walk(root) for root in (self.root, *layers) if root != self.lower]
        for listing in listings:
            self.made_by_setup |= listing.files.keys() - self.tracked.keys()
            self.made_by_setup |= listing.unread - self.folders
        self.changed_by_setup = self.differences(listings[0])
        self._time = self._now()

    def changed_files(self) -> list[str]:
        """The tracked files whose bytes differ from their blobs."""
        return sorted(self.differences(self._walk(self.root)))

    def differences(self, listing: FolderListing, new: Iterable[str] = ()) -> Edits:
        """How the tracked and the `new` files differ from the commit, byte for byte."""
        paths = ((listing.files.keys() & self.tracked.keys()) - self.submodules).union(new)
        present = self._hashes.entries({path: listing.files[path] for path in paths})
        unread = listing.unread & self.folders
        absent = self._expected(listing) - listing.files.keys() - self.submodules
        deleted = (path for path in absent if unread.isdisjoint(ancestors(path)))
        edits: Edits = {path: entry for path, entry in present.items() if entry != self.tracked.get(path)}
        return edits | dict.fromkeys(deleted)

    def is_newer(self, status: os.stat_result | None) -> bool:
        """Whether a file with this status was written since, and so by the worker."""
        return status is not None and status.st_ctime_ns > self._time

    def _expected(self, listing: FolderListing) -> Set[str]:
        """The tracked files that are deleted unless the listing has them."""
        if self.lower is None:
            return self.tracked.keys()
        expected = (self._not_in_lower | listing.covers | listing.unread) & self.tracked.keys()
        if hidden := (listing.covers | listing.files.keys()) & self.folders:
            expected |= {path for path in self.tracked if not hidden.isdisjoint(ancestors(path))}
        return expected

    def _walk(self, root: Path) -> FolderListing:
        return folder.walk(root, lambda path, _: path in self.folders, is_upper=self.lower is not None)
