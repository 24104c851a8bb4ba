"""One bare copy of a repository, shared by every thread and process that works on it."""

import hashlib
import os
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from zerowright.core.order import ANONYMOUS, Identity
from zerowright.workspace.git import (
    SETTINGS,
    BranchMoved,
    Git,
    GitError,
    MergeConflict,
    MissingRef,
    PushRefused,
    Remote,
)
from zerowright.workspace.history import History
from zerowright.workspace.worktree import Worktree, open_worktree

_GRAFT_DATE = "2000-01-01T00:00:00Z"
_MISSING = re.compile(r"couldn't find remote ref|not our ref|unadvertised object")
_OVERTAKEN = re.compile(r"\t\[rejected\]|is at \w+ but expected|reference already exists")
_FORBIDDEN = re.compile(r"returned error: 40[34]|Authentication failed|could not read Username|' not found")

# The far end of a local transfer drops our environment, so it is told on its command line.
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
        """Fetch a full ref name or a commit id, and the remote's tags. Returns the commit."""
        git = self._store.git
        if not self._is_ref_name(ref):
            raise MissingRef(f"{ref!r} is neither a ref's name nor a commit id.")
        # Flat names, because a branch `a` may give way to `a/b`. They keep later fetches incremental.
        kept = f"refs/fetched/{hashlib.sha256(os.fsencode(ref)).hexdigest()}"
        options = ["--quiet", "--prune", "--no-write-fetch-head", "--no-recurse-submodules"]
        if remote.local:
            options.append(f"--upload-pack={_LOCAL_GIT} upload-pack")
        refspecs = (f"+{ref}:{kept}", "+refs/tags/*:refs/tags/*")
        with self._store.lock():
            # Only a fetch locks refs, so any lock found now was left by a killed one.
            for stale in (*self.path.glob("*.lock"), *self.path.glob("refs/**/*.lock")):
                stale.unlink()
            options.append("--unshallow" if (self.path / "shallow").exists() else "--update-shallow")
            done = git("fetch", *options, "--", remote.address, *refspecs, ok=(0, 1, 128), remote=remote)
            if done.code == 0:
                return self._require(kept)
        if _MISSING.search(done.complaint):
            raise MissingRef(f"{remote.url} has no {ref}.")
        raise GitError(f"Could not fetch {ref} from {remote.url}: {done.complaint}")

    def push(self, remote: Remote, commit: str, branch: str) -> None:
        """Create or fast-forward a branch. Pushing the same commit again does nothing."""
        ref = f"refs/heads/{branch}"
        if not self._is_ref_name(ref):
            raise GitError(f"{branch!r} is not a name that git allows for a branch.")
        options = [f"--receive-pack={_LOCAL_GIT} receive-pack"] if remote.local else []
        target = (remote.address, f"{self._require(commit)}:{ref}")
        done = self._store.git("push", "--porcelain", *options, "--", *target, ok=(0, 1, 128), remote=remote)
        if done.code == 0:
            return
        if _OVERTAKEN.search(done.line + done.complaint):
            raise BranchMoved(f"{branch} has commits that {commit[:12]} lacks. Merge them, then push again.")
        reasons = re.findall(r"\t\[remote rejected\] \((.*)\)", done.line)
        if reasons or _FORBIDDEN.search(done.complaint):
            words = "\n".join([*reasons, done.complaint])
            raise PushRefused(f"The remote refused the push to {branch}: {words}")
        raise GitError(f"Could not push to {branch}: {done.complaint}")

    def commit(self, tree: str, parents: Sequence[str], message: str, author: Identity) -> str:
        return _commit(self._store.git, tree, parents, message, author)

    def graft(self, onto: str, source: str, paths: Sequence[str]) -> str:
        """A child of `onto` with `paths` as they are in `source`. The same inputs give the same id."""
        wanted = set(paths)
        ours, theirs = self._store.entries(onto), self._store.entries(source)
        edits = {
            path: theirs.get(path)
            for path in {**ours, **theirs}
            if ours.get(path) != theirs.get(path)
            and (path in wanted or not wanted.isdisjoint(map(str, PurePosixPath(path).parents)))
        }
        git = self._store.git.having(GIT_AUTHOR_DATE=_GRAFT_DATE, GIT_COMMITTER_DATE=_GRAFT_DATE)
        return _commit(git, self._store.edit(onto, edits), [onto], "Graft", ANONYMOUS)

    def merge(self, ours: str, theirs: str, message: str, author: Identity) -> str:
        """A commit that holds both: one of the two, if it already holds the other."""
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
        """What a mirror that holds `known` needs to hold `commit`. Empty if that is nothing."""
        commit = self._require(commit)
        held = [found for name in set(known) if (found := self._store.peel(name, "commit"))]
        if any(self.is_ancestor(commit, other) for other in held):
            return b""
        with self._store.scratch() as git:
            (git.folder / ".git/HEAD").write_text(f"{commit}\n")
            return git("bundle", "create", "--quiet", "-", "HEAD", *(f"^{other}" for other in held)).data

    def unbundle(self, data: bytes) -> None:
        if data:
            with self._store.scratch() as git:
                (git.folder / "bundle").write_bytes(data)
                git("bundle", "unbundle", "bundle")

    @contextmanager
    def worktree(self, commit: str, path: Path) -> Iterator[Worktree]:
        """Check `commit` out at `path`, and remove it afterwards."""
        with open_worktree(self._store, self._require(commit), path.absolute()) as worktree:
            yield worktree

    def _is_ref_name(self, ref: str) -> bool:
        if ref.startswith("-") or "\0" in ref:
            return False
        return self._store.git("check-ref-format", "--allow-onelevel", ref, ok=(0, 1)).code == 0


def _commit(git: Git, tree: str, parents: Sequence[str], message: str, author: Identity) -> str:
    signed = git.having(
        GIT_AUTHOR_NAME=author.name,
        GIT_AUTHOR_EMAIL=author.email,
        GIT_COMMITTER_NAME=author.name,
        GIT_COMMITTER_EMAIL=author.email,
    )
    options = [word for parent in parents for word in ("-p", parent)]
    text = message.replace("\0", "").rstrip() + "\n"
    return signed("commit-tree", *options, "--end-of-options", tree, stdin=text.encode(errors="replace")).line
