"""Submodules and Git LFS files: fetched on the host, and written into each fresh worktree.

Only the default branch's `.gitmodules` can name a host other than the repository's own GitHub, or a
repository there that gets our token. So a change can neither read a private repository nor send data out.
"""

import re
import socket
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from threading import RLock
from urllib.parse import urlsplit

from zerowright.core.errors import RetryLater
from zerowright.core.text import quoted_names
from zerowright.sandbox.network_policy import is_private, split_authority
from zerowright.workspace import submodules
from zerowright.workspace.git import GitError, MissingRef, Remote
from zerowright.workspace.lfs import LfsStore, Pointer
from zerowright.workspace.mirror import Mirror
from zerowright.workspace.retries import retried

MAX_SUBMODULES = 500
MAX_LFS_GB = 2

_OUTAGE = re.compile(r"(?:returned error:|HTTP) (?:429|50[0234])|is this a git repository")
"""The last is what git says of a proxy's web page."""
_REFUSAL = re.compile(
    r"returned error: (?:30\d|4[01]\d)|Authentication failed|could not read Username|' not found"
)


@dataclass(frozen=True)
class Origin:
    """Where a repository's submodules and LFS files can be had."""

    git_dirs: tuple[Path, ...] = ()
    """The git directories of a local checkout."""
    remote: Remote | None = None
    """The repository on its server."""
    may_postpone: bool = False
    """Whether a server's outage is raised as `RetryLater`. Otherwise its files count as missing."""


@dataclass
class _Contents:
    """What belongs in one commit's worktree, by path."""

    submodules: dict[str, str] = field(default_factory=dict)
    lfs_files: dict[str, Pointer] = field(default_factory=dict)
    missing_submodules: list[str] = field(default_factory=list)
    missing_lfs_files: list[str] = field(default_factory=list)
    lfs_problem: str = ""
    """Why an LFS server stopped giving files, and the fix."""


class ExternalFiles:
    """The submodules and LFS files of one repository. Several threads may use it at once."""

    def __init__(self, mirror: Mirror, trusted: str, cache: Path, origin: Callable[[], Origin]) -> None:
        self._mirror, self._trusted, self._find_origin = mirror, trusted, origin
        self._submodules = Mirror(cache / "submodules.git")
        self._lfs = LfsStore(cache / "lfs")
        self._by_tree: dict[str, _Contents] = {}
        self._trusted_urls: set[str] = set()
        self._failed: set[tuple[object, ...]] = set()
        self._lock = RLock()

    def fill(self, commit: str, worktree: Path) -> bool:
        """Writes the files into a worktree in which nothing has run yet. True if there were any."""
        contents, root = self._contents(commit), worktree.resolve()
        for path, submodule_commit in contents.submodules.items():
            if (root / path).resolve() == root / path and (root / path).is_dir():
                self._submodules.export(submodule_commit, root / path)
        for path, pointer in contents.lfs_files.items():
            if (root / path).resolve() == root / path and (root / path).is_file():
                self._lfs.copy_to(pointer, root / path)
        return bool(contents.lfs_files or contents.submodules)

    def missing(self, commit: str) -> list[str]:
        """The paths that `fill` cannot fill. Along with the tree, they determine what a worktree holds."""
        contents = self._contents(commit)
        return [*contents.missing_submodules, *contents.missing_lfs_files]

    def notes(self, commit: str) -> list[str]:
        """Sentences on what is missing, with the fix."""
        contents, notes = self._contents(commit), []
        if contents.missing_submodules:
            fix = (
                "Run `git submodule update --init --recursive` in the checkout."
                if self._origin.git_dirs
                else "Each must be readable on this GitHub, or on a public HTTPS host that the default "
                "branch's `.gitmodules` names."
            )
            names = quoted_names(contents.missing_submodules)
            notes.append(f"These submodules could not be fetched, so their folders are empty: {names}. {fix}")
        if contents.missing_lfs_files:
            on_server = contents.lfs_problem or "Push them with `git lfs push`"
            fix = "Run `git lfs fetch --all`" if self._origin.git_dirs else on_server
            notes.append(
                f"These Git LFS files could not be fetched, so they are only pointers: "
                f"{quoted_names(contents.missing_lfs_files)}. {fix}. At most {MAX_LFS_GB} GB are fetched."
            )
        return notes

    @cached_property
    def _origin(self) -> Origin:
        return self._find_origin()

    def _contents(self, commit: str) -> _Contents:
        tree = self._mirror.tree(commit)
        with self._lock:
            if tree not in self._by_tree:
                contents = _Contents()
                is_trusted = tree == self._mirror.tree(self._trusted)
                if not is_trusted and self._mirror.submodule_commits(commit):
                    self._contents(self._trusted)  # Learns the URLs that may be fetched.
                self._collect(contents, self._mirror, commit, "", lambda: self._origin, is_trusted)
                self._by_tree[tree] = contents
            return self._by_tree[tree]

    def _collect(
        self,
        contents: _Contents,
        mirror: Mirror,
        commit: str,
        folder: str,
        origin: Callable[[], Origin],
        is_trusted: bool,
    ) -> None:
        """Adds the files of a repository or submodule at `folder`. `origin` may cost a request to GitHub."""
        if pointers := mirror.lfs_pointers(commit):
            self._collect_lfs(contents, {folder + path: each for path, each in pointers.items()}, origin())
        linked = mirror.submodule_commits(commit)
        declared = submodules.declared(mirror, commit) if linked else {}
        for path, linked_commit in linked.items():
            inner = self._origin_of(declared[path], origin(), is_trusted) if path in declared else Origin()
            if len(contents.submodules) < MAX_SUBMODULES and self._fetch(linked_commit, inner):
                contents.submodules[folder + path] = linked_commit
                below = f"{folder}{path}/"
                self._collect(contents, self._submodules, linked_commit, below, _constant(inner), is_trusted)
            else:
                contents.missing_submodules.append(folder + path)

    def _collect_lfs(self, contents: _Contents, pointers: dict[str, Pointer], origin: Origin) -> None:
        room, fitting = MAX_LFS_GB * 10**9 - sum(each.size for each in contents.lfs_files.values()), {}
        for path, pointer in sorted(pointers.items(), key=lambda item: item[1].size):
            if (room := room - pointer.size) >= 0:
                fitting[path] = pointer

        def lacking() -> list[Pointer]:
            return [each for each in set(fitting.values()) if not self._lfs.has(each)]

        for git_dir in origin.git_dirs:
            for pointer in lacking():
                self._lfs.take(pointer, git_dir)
        if origin.remote and (wanted := lacking()) and self._may_reach(origin.remote.url):
            from zerowright.workspace.lfs_download import download  # Slow to import, and seldom needed.

            try:
                problem = download(self._lfs, wanted, origin.remote, self._may_reach)
            except RetryLater as outage:
                if self._origin.may_postpone:
                    raise
                problem = str(outage)
            contents.lfs_problem = contents.lfs_problem or problem
        for path, pointer in pointers.items():
            if path in fitting and self._lfs.has(pointer):
                contents.lfs_files[path] = pointer
            else:
                contents.missing_lfs_files.append(path)

    def _origin_of(self, submodule: submodules.Submodule, parent: Origin, is_trusted: bool) -> Origin:
        origin = Origin(tuple(place for each in parent.git_dirs for place in submodule.git_dirs(each)))
        if not (parent.remote and (url := submodules.web_url(submodule.url, parent.remote.url))):
            return origin
        if is_trusted:
            self._trusted_urls.add(url)
        if self._is_own_github(url):
            with_token = Remote(url, parent.remote.token, is_token_new=parent.remote.is_token_new)
            return replace(origin, remote=with_token if url in self._trusted_urls else Remote(url))
        return replace(
            origin, remote=Remote(url, follow_redirects=False) if url in self._trusted_urls else None
        )

    def _fetch(self, commit: str, origin: Origin) -> bool:
        if self._submodules.has(commit):
            return True
        for remote in self._remotes(origin):
            if (attempt := (remote.url, bool(remote.token), commit)) not in self._failed:
                try:
                    retried(
                        partial(self._submodules.fetch, remote, commit), partial(_is_worth_retrying, remote)
                    )
                    return True
                except GitError as error:
                    if _is_unanswered(remote, error) and self._origin.may_postpone:
                        raise RetryLater(str(error)) from None
                self._failed.add(attempt)
        return False

    def _remotes(self, origin: Origin) -> Iterator[Remote]:
        yield from (Remote(str(git_dir)) for git_dir in origin.git_dirs)
        if (remote := origin.remote) and self._may_reach(remote.url):
            yield remote
            if remote.token:
                yield Remote(remote.url)  # Only without a token is a renamed repository's redirect followed.
            elif not remote.url.endswith(".git"):
                yield replace(remote, url=f"{remote.url}.git")  # Where GitLab would redirect.

    def _is_own_github(self, url: str) -> bool:
        own = self._origin.remote
        return own is not None and urlsplit(url)[:2] == urlsplit(own.url)[:2]

    def _is_own_media_host(self, url: str) -> bool:
        """An Enterprise Server with subdomain isolation serves LFS files there. It may be private."""
        own = self._origin.remote
        return own is not None and urlsplit(url)[:2] == ("https", f"media.{urlsplit(own.url).netloc}")

    def _may_reach(self, url: str) -> bool:
        return self._is_own_github(url) or self._is_own_media_host(url) or is_public_https(url, _addresses)


def _is_worth_retrying(remote: Remote, error: Exception) -> bool:
    return isinstance(error, GitError) and bool(remote.is_token_new() or _OUTAGE.search(str(error)))


def _is_unanswered(remote: Remote, error: GitError) -> bool:
    """Whether the server has said neither that it lacks the commit, nor that we may not have it."""
    return not (remote.local or isinstance(error, MissingRef) or _REFUSAL.search(str(error)))


def is_public_https(url: str, resolve: Callable[[str], list[str]]) -> bool:
    try:
        parts = urlsplit(url)
        host, _ = split_authority(parts.netloc)
        return parts.scheme == "https" and not any(map(is_private, resolve(host)))
    except (ValueError, OSError):
        return False


def _addresses(host: str) -> list[str]:
    return [str(found[4][0]) for found in socket.getaddrinfo(host, None)]


def _constant(origin: Origin) -> Callable[[], Origin]:
    return lambda: origin
