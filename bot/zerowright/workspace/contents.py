"""Searches and rewrites the text of a commit's files, without checking it out."""

from collections.abc import Iterator, Mapping

from zerowright.core.order import ANONYMOUS
from zerowright.workspace.listing import EXECUTABLE, FILE, TreeEntry
from zerowright.workspace.mirror import Mirror
from zerowright.workspace.store import ObjectStore


def matching_lines(mirror: Mirror, commit: str, pattern: str) -> Iterator[tuple[str, str]]:
    """The path and text of each line that matches an extended regular expression, in any letter case."""
    tree = mirror.tree(commit)
    found = ObjectStore(mirror.path).git("grep", "-zIiE", "-e", pattern, tree, ok=(0, 1))
    for record in found.data.decode(errors="replace").split("\n"):
        path, _, line = record.removeprefix(f"{tree}:").partition("\0")
        if line:
            yield path, line


def with_texts(mirror: Mirror, commit: str, texts: Mapping[str, str]) -> str:
    """A new commit on `commit` in which these files have these texts. A symlink stays as it is."""
    store = ObjectStore(mirror.path)
    entries = store.entries(commit)
    paths = [path for path in texts if path in entries and entries[path].mode in (FILE, EXECUTABLE)]
    if not paths:
        return commit
    with store.scratch() as git:
        for number, path in enumerate(paths):
            (git.folder / str(number)).write_bytes(texts[path].encode())
        names = "".join(f"{number}\n" for number in range(len(paths)))
        blobs = git("hash-object", "-w", "--stdin-paths", stdin=names.encode()).line.split()
    edits = {path: TreeEntry(entries[path].mode, blob) for path, blob in zip(paths, blobs, strict=True)}
    return mirror.commit(store.edit(commit, edits), [commit], "Graft", ANONYMOUS)
