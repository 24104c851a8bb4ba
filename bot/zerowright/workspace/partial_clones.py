"""Downloads the objects that a user's partial clone lacks, so that a mirror can be fetched from it."""

import os
import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import structlog

from zerowright.core.errors import ConfigError
from zerowright.core.text import count
from zerowright.workspace import folder
from zerowright.workspace.git import Git, GitError, Remote, as_alternate
from zerowright.workspace.store import ObjectStore

_OBJECTS_PER_FETCH = 20_000

log = structlog.get_logger()


def is_partial_clone(remote: Remote) -> bool:
    return remote.local and any(Path(remote.address).glob("objects/pack/*.promisor"))


@contextmanager
def missing_objects(remote: Remote, ref: str, store: ObjectStore) -> Iterator[str]:
    """Downloads what both the clone and `store` lack of `ref` and the tags, into a temporary folder.

    Yields the shell assignment that lets git read that folder. The clone is not changed, and its origin is
    asked with the user's own settings and credentials.
    """
    git_dir, known = Path(remote.address), store.git("show-ref", "--hash", ok=(0, 1)).line.split()
    with folder.temporary(store.path.parent, "download-") as objects:
        (objects / "pack").mkdir()
        git = Git(git_dir, _users_environment(), reads_user_config=True).with_env(
            GIT_DIR=git_dir,
            GIT_OBJECT_DIRECTORY=objects,
            GIT_ALTERNATE_OBJECT_DIRECTORIES=as_alternate(git_dir / "objects"),
        )
        asked: set[str] = set()
        while missing := sorted(_missing(git, ref, known) - asked):  # A tree brings more to light.
            log.info(f"This is a partial clone. Downloading {count(len(missing), 'object')} of its history.")
            _download(git, remote, missing)
            asked.update(missing)
        yield f"GIT_ALTERNATE_OBJECT_DIRECTORIES={shlex.quote(as_alternate(objects))}"


def _missing(git: Git, ref: str, known: Sequence[str]) -> set[str]:
    revisions = "".join(f"{line}\n" for line in (ref, *(f"^{each}" for each in known))).encode()
    options = ("--quiet", "--objects", "--missing=print", "--ignore-missing", "--tags", "--stdin")
    return {line.removeprefix("?") for line in git("rev-list", *options, stdin=revisions).line.split()}


def _download(git: Git, clone: Remote, objects: Sequence[str]) -> None:
    promisors = git("config", "--get-regexp", r"^remote\..*\.promisor$", "^true$", ok=(0, 1)).line
    origin = promisors.removeprefix("remote.").partition(".promisor")[0] or "origin"
    # The options with which git itself fetches a missing object.
    git = git.with_env(GIT_CONFIG_PARAMETERS="'fetch.negotiationAlgorithm=noop'")
    options = (
        "--quiet",
        "--no-tags",
        "--no-write-fetch-head",
        "--no-recurse-submodules",
        "--filter=blob:none",
    )
    try:
        for start in range(0, len(objects), _OBJECTS_PER_FETCH):
            wanted = "".join(f"{each}\n" for each in objects[start : start + _OBJECTS_PER_FETCH]).encode()
            git("fetch", *options, "--stdin", "--", origin, stdin=wanted, remote=clone)
    except GitError as error:
        raise ConfigError(
            f"This is a partial clone, and `{origin}` did not send the rest of its history. "
            f"Run `git fetch --refetch --no-filter --tags {origin}`, or use a full clone.\n{error}"
        ) from None


def _users_environment() -> dict[str, str]:
    """All of it, for SSH and credential helpers, but for the variables that select a repository."""
    kept = (
        "GIT_SSH",
        "GIT_SSL",
        "GIT_ASKPASS",
        "GIT_CONFIG_GLOBAL",
        "GIT_CONFIG_SYSTEM",
        "GIT_CONFIG_NOSYSTEM",
    )
    names = (name for name in os.environ if name.startswith(kept) or not name.startswith(("GIT_", "LC_ALL")))
    return {name: os.environ[name] for name in names} | {"GIT_ALLOW_PROTOCOL": "https:http:ssh:git:file"}
