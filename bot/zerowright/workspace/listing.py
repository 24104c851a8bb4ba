"""The entries of a commit's tree. What is derived from them is kept, since there may be a million."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from zerowright.workspace.folder import folders_of

FILE, EXECUTABLE, SYMLINK, SUBMODULE = "100644", "100755", "120000", "160000"


class TreeEntry(NamedTuple):
    mode: str
    id: str


REMOVED = TreeEntry("000000", "0" * 40)


@dataclass(frozen=True)
class TreeListing:
    entries: Mapping[str, TreeEntry]
    """The files and submodules, by path, in the order of the paths."""

    @classmethod
    def parse(cls, records: Sequence[str]) -> "TreeListing":
        """Reads the fields of `git ls-tree -r -z`."""
        split = (record.partition("\t") for record in records)
        return cls({path: TreeEntry(metadata[:6], metadata[-40:]) for metadata, _, path in split})

    def after(self, changes: Sequence[str]) -> "TreeListing":
        """The listing of another tree, from the fields of `git diff-tree -r -z --raw --no-renames`."""
        entries = dict(self.entries)
        for metadata, path in zip(changes[::2], changes[1::2], strict=True):
            _, mode, _, object_id, _ = metadata.split()
            entries[path] = TreeEntry(mode, object_id)
            if entries[path] == REMOVED:
                del entries[path]
        return TreeListing({path: entries[path] for path in sorted(entries)})

    @cached_property
    def files(self) -> Mapping[str, str]:
        """Each file's blob id."""
        return {path: blob for path, (mode, blob) in self.entries.items() if mode != SUBMODULE}

    @cached_property
    def submodules(self) -> Mapping[str, str]:
        """Each submodule's commit."""
        return {path: commit for path, (mode, commit) in self.entries.items() if mode == SUBMODULE}

    @cached_property
    def folders(self) -> Set[str]:
        return folders_of(self.entries)
