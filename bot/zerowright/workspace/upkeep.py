"""Keeps a mirror usable: packs its objects, and removes what a power cut or a failing disk has damaged."""

import hashlib
import re
import time
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import structlog

from zerowright.core.errors import DISK_FULL, RetryLater
from zerowright.workspace import folder
from zerowright.workspace.git import DISK_HINT, Git, GitError
from zerowright.workspace.store import ObjectStore

MAX_LOOSE_OBJECTS = 2_500
MAX_PACKS = 30

_CHUNK = 1 << 20
_CHECKSUM_BYTES = 20
_REPAIRED = "repaired"
_OTHER_CAUSE = re.compile(
    r"unable to access|Authentication failed|could not read Username|RPC failed|' not found|"
    r"is this a git repository|share no history|took over \d+ seconds"
)
_WALK = ("rev-list", "--quiet", "--objects")
_REPACK = ("repack", "-d", "-q", "-n", "--no-write-bitmap-index")

log = structlog.get_logger()


class MirrorRepaired(RetryLater):
    """The operation met a damaged mirror. Whoever repeats it fetches or unbundles what is now missing."""


def repack_if_due(store: ObjectStore) -> None:
    """Drops no object, since a run's commits have no ref. The caller holds the store's lock."""
    if _is_scattered(store.fetched):
        store.fetched_git(*_REPACK, "--geometric=2")  # Rewrites only the smaller packs.
        store.git("pack-refs", "--all")
    if _is_scattered(store.objects):
        with store.scratch() as git:  # It has no refs, so git walks no history.
            # `repack` alone would leave unreachable objects loose until there is a pack.
            git("pack-objects", "--pack-loose-unreachable", "--local", "-q", f"{store.objects}/pack/pack")
            git(*_REPACK, "-a", "-l", "--keep-unreachable")


def _is_scattered(objects: Path) -> bool:
    loose = len(list(objects.glob("17/*"))) * 256  # Git's own estimate, from one of the 256 folders.
    return loose > MAX_LOOSE_OBJECTS or len(list(objects.glob("pack/*.pack"))) > MAX_PACKS


@contextmanager
def repairing(mirrors: Path, needed: Collection[str] = ()) -> Iterator[None]:
    """If git fails in the block, repairs any damaged mirror in a folder, and raises `MirrorRepaired`."""
    started = time.time()
    try:
        yield
    except GitError as error:
        if [path for path in mirrors.glob("*.git") if recovers(ObjectStore(path), error, started, needed)]:
            message = "Zerowright's copy of the repository was damaged, and is now repaired."
            raise MirrorRepaired(message) from None
        raise


def recovers(store: ObjectStore, error: GitError, since: float, needed: Collection[str] = ()) -> bool:
    """Repairs the store if `error` may come from damage. True if anyone has repaired it `since` that time."""
    # Git has too many messages for damage to list, so any failure without a known cause may be.
    said = str(error).removesuffix(DISK_HINT)
    if type(error) is not GitError or _OTHER_CAUSE.search(said) or DISK_FULL.search(said):
        return False
    with store.lock(), suppress(FileNotFoundError, ValueError):
        if _repair(store, needed):
            log.warning("mirror damaged", mirror=str(store.path), reason=str(error).splitlines()[0])
            (store.path / _REPAIRED).write_text(str(time.time()))
        return float((store.path / _REPAIRED).read_text()) > since
    return False


def is_complete(store: ObjectStore, commit: str) -> bool:
    """Whether a commit that is here has all its objects. Only after a repair can it lack any."""
    return not (store.path / _REPAIRED).exists() or _succeeds(store.git, *_WALK, commit, "--not", "--all")


def _repair(store: ObjectStore, needed: Collection[str]) -> bool:
    """Removes whatever is damaged. True if anything was, or if a `needed` commit lacks objects.

    Sound objects stay where they are, since an agent may be at work on a commit that exists only here.
    """
    git = Git(store.path).with_env(GIT_DIR=store.path)
    damaged = [path for objects in (store.objects, store.fetched) for path in _damaged_files(objects)]
    for path in damaged:
        path.unlink(missing_ok=True)
    if is_unopenable := not _succeeds(git, "rev-parse", "--git-dir"):
        for name in ("HEAD", "config"):
            (store.path / name).unlink(missing_ok=True)
        git("init", "--bare", "--quiet", "--template=")
    fetched = git.with_env(GIT_OBJECT_DIRECTORY=store.fetched) if store.fetched.exists() else git
    if has_bad_refs := not _succeeds(fetched, *_WALK, "--all"):  # A fetch leaves out all that a ref reaches.
        (store.path / "packed-refs").unlink(missing_ok=True)
        for refs in list((store.path / "refs").iterdir()):
            folder.remove(refs)
    lacks_objects = not _succeeds(git, *_WALK, "--ignore-missing", *needed, "--not", "--all")
    return bool(damaged) or is_unopenable or has_bad_refs or lacks_objects


def _succeeds(git: Git, *args: str) -> bool:
    with suppress(GitError):
        return git(*args).code == 0
    return False


def _damaged_files(objects: Path) -> Iterator[Path]:
    for path in objects.glob("[0-9a-f][0-9a-f]/*"):
        if re.fullmatch("[0-9a-f]{38}", path.name) and _id_of(path) != path.parent.name + path.name:
            yield path
    for index in objects.glob("pack/pack-*.idx"):
        parts = list(index.parent.glob(f"{index.stem}.*"))
        if not all(
            _ends_with_its_checksum(part) for part in parts if part.suffix in (".idx", ".pack", ".rev")
        ):
            yield from parts


def _id_of(loose: Path) -> str | None:
    with suppress(zlib.error):
        return hashlib.sha1(zlib.decompress(loose.read_bytes()), usedforsecurity=False).hexdigest()
    return None


def _ends_with_its_checksum(path: Path) -> bool:
    checksum, left = hashlib.sha1(usedforsecurity=False), path.stat().st_size - _CHECKSUM_BYTES
    with path.open("rb") as file:
        while left > 0 and (chunk := file.read(min(left, _CHUNK))):
            checksum.update(chunk)
            left -= len(chunk)
        return file.read() == checksum.digest()
