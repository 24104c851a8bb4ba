"""Picks the package managers' and compilers' caches out of what the default branch's commands left."""

import os
from collections.abc import Iterator
from pathlib import Path

from zerowright.environment.snapshots import Snapshot
from zerowright.workspace.folder import copy_missing, remove

# Each of these is addressed by content or by a published version, so it holds for any tree.
_IN_HOME = (
    *(".cache/pip", ".cache/uv", ".cache/pypoetry/cache", ".cache/pypoetry/artifacts"),
    *(".npm/_cacache", ".local/share/pnpm/store", ".cache/pnpm", ".cache/yarn", ".yarn/berry/cache"),
    *(".cache/node/corepack", ".cargo/registry", ".cargo/git", "go/pkg/mod", ".cache/go-build"),
    *(".m2/repository", ".m2/wrapper", ".gradle/wrapper", ".gradle/caches/modules-2"),
    *(".gradle/caches/build-cache-1", ".cache/ccache"),
)
# Not the finished programs beside these. Cargo rebuilds the repository's own crates, because a tree's
# files are always checked out after the cache was made, and so are newer than anything in it.
_IN_CARGO_PROFILE = (".fingerprint", "build", "deps", "incremental")
_CARGO_DEPTH = 4


def collect(source: Snapshot, target: Snapshot) -> None:
    """Links the caches of `source` into `target`, apart from builds of the project itself."""
    found = [(source.home, target.home, Path(name)) for name in _IN_HOME]
    found += [(source.built, target.built, path) for path in _cargo_caches(source.built)]
    for root, target_root, path in found:
        if _is_real_folder(root / path):
            (target_root / path).mkdir(parents=True, exist_ok=True)
            copy_missing(root / path, target_root / path, link=True)
    for own in list(_own_builds(target.home)):
        if _is_real_folder(own):
            remove(own)


def _cargo_caches(built: Path) -> Iterator[Path]:
    for depth in range(_CARGO_DEPTH):
        for marker in built.glob("*/" * depth + "target/*/.fingerprint"):
            yield from (marker.parent.relative_to(built) / name for name in _IN_CARGO_PROFILE)


def _own_builds(home: Path) -> Iterator[Path]:
    """What uv built from a local folder, and what `mvn install` added to the downloads."""
    for kind in ("path", "editable"):
        yield from home.glob(f".cache/uv/sdists-v*/{kind}")
    yield from (file.parent for file in home.glob(".m2/repository/**/maven-metadata-local.xml"))


def _is_real_folder(path: Path) -> bool:
    """False if a symlink is on the way, since a command may have pointed it anywhere on the host."""
    return os.path.realpath(path) == str(path) and os.access(path, os.R_OK) and path.is_dir()
