"""One bare copy of a repository, shared by every thread and process that works on it."""

import hashlib
import os
import posixpath
import re
import shlex
import time
from collections.abc import Sequence
from contextlib import AbstractContextManager, ExitStack, suppress
from pathlib import Path, PurePosixPath

from zerowright.core.errors import ConfigError
from zerowright.core.order import ANONYMOUS, Identity
from zerowright.workspace import partial_clones, upkeep
from zerowright.workspace.git import (
    SETTINGS,
    AccessDenied,
    BranchMoved,
    Git,
    GitError,
    MergeConflict,
    MissingRef,
    PushRefused,
    Remote,
)
from zerowright.workspace.history import History
from zerowright.workspace.listing import EXECUTABLE, FILE, SYMLINK, TreeEntry
from zerowright.workspace.worktree import SavedFiles, Worktree, open_worktree, save_files

_GRAFT_DATE = "2000-01-01T00:00:00Z"
_PLAIN_REF = re.compile(r"\w[\w-]*(/[\w-]+)*")
_MISSING = re.compile(r"couldn't find remote ref|not our ref|unadvertised object")
_NOT_FAST_FORWARD = re.compile(
    r"\t\[rejected\]|but expected|reference already exists|unable to resolve reference"
)
_FORBIDDEN = re.compile(r"returned error: 40[134]|Authentication failed|could not read Username|' not found")

# The other side of a local transfer ignores our environment, so its settings go on its command line.
_LOCAL_SETTINGS = SETTINGS | {
    "receive.autogc": "false",
    "receive.denyCurrentBranch": "refuse",
    "uploadpack.allowAnySHA1InWant": "true",
}
_LOCAL_GIT = shlex.join(
    ["git", *(w for key, value in _LOCAL_SETTINGS.items() for w in ("-c", f"{key}={value}"))]
)


class Mirror(History):
    def fetch(self, remote: Remote, ref: str) -> str:
        """Fetches a full ref name or a commit id, and the remote's tags. Returns the commit."""
        started = time.time()
        try:
            return self._fetch(remote, ref)
        except GitError as error:
            if not upkeep.recovers(self._store, error, started):
                raise
        return self._fetch(remote, ref)

    def branches(self, remote: Remote, names: Sequence[str]) -> set[str]:
        """Those of the named branches that the remote has."""
        refs = {f"refs/heads/{name}": name for name in names}
        listed = self._store.git("ls-remote", "--heads", "--", remote.address, *refs, remote=remote)
        return {refs[word] for word in listed.line.split() if word in refs}

    def _fetch(self, remote: Remote, ref: str) -> str:
        git = self._store.fetched_git
        if not self._is_ref_name(ref):
            raise MissingRef(f"{ref!r} is neither a ref's name nor a commit id.")
        # Flat names, because a branch `a` may be replaced by `a/b`. They keep later fetches incremental.
        local_ref = f"refs/fetched/{hashlib.sha256(os.fsencode(ref)).hexdigest()}"
        options = ["--quiet", "--prune", "--no-write-fetch-head", "--no-recurse-submodules"]
        refspecs = (f"+{ref}:{local_ref}", "+refs/tags/*:refs/tags/*")
        with self._store.lock(), ExitStack() as stack:
            if partial_clones.is_partial_clone(remote):
                more = stack.enter_context(partial_clones.missing_objects(remote, ref, self._store))
                options.append(f"--upload-pack={more} {_LOCAL_GIT} upload-pack")
            elif remote.local:
                options.append(f"--upload-pack={_LOCAL_GIT} upload-pack")
            # Only a fetch locks refs, so any lock found now was left by a killed one.
            for stale in (*self.path.glob("*.lock"), *self.path.glob("refs/**/*.lock")):
                stale.unlink()
            options.append("--unshallow" if (self.path / "shallow").exists() else "--update-shallow")
            done = git("fetch", *options, "--", remote.address, *refspecs, ok=(0, 1, 128), remote=remote)
            if done.code == 0:
                with suppress(GitError):  # As on a full disk. The mirror works all the same.
                    upkeep.repack_if_due(self._store)
                return self._require(local_ref)
        if _MISSING.search(done.stderr) and (remote.local or self._is_unlisted(remote, ref)):
            raise MissingRef(f"{remote.url} has no {ref}.")
        raise GitError(f"Could not fetch {ref} from {remote.url}: {done.stderr}")

    def push(
        self, remote: Remote, commit: str, branch: str, replacing: str | None = None, namespace: str = "heads"
    ) -> None:
        """Creates or fast-forwards a branch. Pushing the same commit again does nothing.

        With `replacing`, it moves the branch only from exactly that commit, which need not be an ancestor.
        If that is empty, the branch must not exist yet.
        """
        ref = f"refs/{namespace}/{branch}"
        if not self._is_ref_name(ref):
            raise GitError(f"{branch!r} is not a name that git allows for a branch.")
        options = [f"--receive-pack={_LOCAL_GIT} receive-pack", "--no-thin"] if remote.local else []
        options += [f"--force-with-lease={ref}:{replacing}"] if replacing is not None else []
        target = (remote.address, f"{self._require(commit)}:{ref}")
        done = self._store.git("push", "--porcelain", *options, "--", *target, ok=(0, 1, 128), remote=remote)
        if done.code == 0:
            return
        if _NOT_FAST_FORWARD.search(done.line + done.stderr):
            raise BranchMoved(f"{branch} has commits that {commit[:12]} lacks. Merge them, then push again.")
        reasons = re.findall(r"\t\[remote rejected\] \((.*)\)", done.line)
        if reasons or _FORBIDDEN.search(done.stderr):
            reason = "\n".join([*reasons, done.stderr])
            raise (PushRefused if reasons else AccessDenied)(
                f"The remote refused the push to {branch}: {reason}"
            )
        raise GitError(f"Could not push to {branch}: {done.stderr}")

    def commit(self, tree: str, parents: Sequence[str], message: str, author: Identity) -> str:
        return self._commit(self._store.git, tree, parents, message, author)

    def tree_with_file(self, commit: str, path: str, content: bytes) -> str:
        """The commit's tree with `content` at `path`. If that is a symlink, the file behind it gets it."""
        git, entries, target = self._store.git, self._store.entries(commit), path
        if path in entries and entries[path].mode == SYMLINK:
            link = git("cat-file", "blob", entries[path].id).line
            target = posixpath.normpath(posixpath.join(posixpath.dirname(path), link))
        mode = entries[target].mode if target in entries else FILE if target == path else None
        in_the_way = any(str(folder) in entries for folder in PurePosixPath(target).parents)
        if mode not in (FILE, EXECUTABLE) or in_the_way or any(p.startswith(f"{target}/") for p in entries):
            raise ConfigError(f"{path} is neither a file nor a link to one. Make it a plain file.")
        blob = git("hash-object", "-w", "--stdin", stdin=content).line
        return self._store.edit(commit, {target: TreeEntry(mode, blob)})

    def copy_paths(self, onto: str, source: str, paths: Sequence[str]) -> str:
        """A new commit on `onto` with `paths` as they are in `source`. The same inputs give the same id."""
        wanted = set(paths)
        ours, theirs = self._store.entries(onto), self._store.entries(source)
        edits = {
            path: theirs.get(path)
            for path in {**ours, **theirs}
            if ours.get(path) != theirs.get(path)
            and (path in wanted or not wanted.isdisjoint(map(str, PurePosixPath(path).parents)))
        }
        git = self._store.git.with_env(GIT_AUTHOR_DATE=_GRAFT_DATE, GIT_COMMITTER_DATE=_GRAFT_DATE)
        return self._commit(git, self._store.edit(onto, edits), [onto], "Graft", ANONYMOUS)

    def merge(self, ours: str, theirs: str, message: str, author: Identity) -> str:
        """A merge commit, or one of the two if it already contains the other. Raises `MergeConflict`."""
        ours, theirs = self._require(ours), self._require(theirs)
        base = self.merge_base(ours, theirs)
        if base in (ours, theirs):
            return theirs if base == ours else ours
        options = ("--write-tree", "-z", "--name-only", "--no-messages")
        merged = self._store.git("merge-tree", *options, ours, theirs, ok=(0, 1))
        tree, *conflicts = merged.fields
        if merged.code:
            raise MergeConflict(conflicts, tree)
        return self.commit(tree, [ours, theirs], message, author)

    def bundle(self, commit: str, known: Sequence[str]) -> bytes:
        """A git bundle with what a mirror that has `known` lacks of `commit`. Empty if it lacks nothing."""
        commit = self._require(commit)
        present = [found for name in set(known) if (found := self._store.peel(name, "commit"))]
        if any(self.is_ancestor(commit, other) for other in present):
            return b""
        with self._store.scratch() as git:
            (git.folder / ".git/HEAD").write_text(f"{commit}\n")
            return git("bundle", "create", "--quiet", "-", "HEAD", *(f"^{other}" for other in present)).data

    def unbundle(self, data: bytes) -> None:
        if data:
            with self._store.scratch() as git:
                (git.folder / "bundle").write_bytes(data)
                git("bundle", "unbundle", "bundle")

    def worktree(
        self, commit: str, path: Path, saved: SavedFiles | None = None, *, overlay: bool = False
    ) -> AbstractContextManager[Worktree]:
        """Checks `commit` out at `path` for the length of a `with` block."""
        return open_worktree(self._store, self._require(commit), path.absolute(), saved, overlay)

    def save_files(self, commit: str, folder: Path) -> None:
        save_files(self._store, commit, folder)

    def _is_unlisted(self, remote: Remote, ref: str) -> bool:
        """Whether a git server says that it lacks the ref. Git reads a proxy's page as an empty list too."""
        git = self._store.git.with_env(GIT_TRACE_PACKET="1")
        listed = git("ls-remote", "--", remote.address, ref, ok=(0, 128), remote=remote)
        return listed.code == 0 and "packet:" in listed.stderr and f"\t{ref}\n" not in f"{listed.line}\n"

    def _is_ref_name(self, ref: str) -> bool:
        if _PLAIN_REF.fullmatch(ref):
            return True
        if ref.startswith("-") or "\0" in ref:
            return False
        return self._store.git("check-ref-format", "--allow-onelevel", ref, ok=(0, 1)).code == 0

    def _commit(self, git: Git, tree: str, parents: Sequence[str], message: str, author: Identity) -> str:
        authored = git.with_env(
            GIT_AUTHOR_NAME=author.name,
            GIT_AUTHOR_EMAIL=author.email,
            GIT_COMMITTER_NAME=author.name,
            GIT_COMMITTER_EMAIL=author.email,
        )
        options = [word for parent in parents for word in ("-p", parent)]
        text = (message.replace("\0", "").rstrip() + "\n").encode(errors="replace")
        commit = authored("commit-tree", *options, "--end-of-options", tree, stdin=text).line
        self._store.note_commit(commit, tree)
        return commit
