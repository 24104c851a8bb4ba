"""The git directory that a sandbox sees: what was fetched, and of unpushed work only the commits it needs."""

import re
import shutil
from pathlib import Path

from zerowright.core.order import ANONYMOUS
from zerowright.workspace.git import Git, GitError, GitOutput, as_alternate
from zerowright.workspace.store import ObjectStore

FETCHED_OBJECTS = Path("/run/zero/objects")
"""Where a sandbox has the mirror's fetched objects."""

# So that git in a sandbox still trusts the index after the files have been copied.
_CONFIG = "[core]\ncheckStat = minimal\ntrustctime = false\n"
# Git on the host always says that `FETCHED_OBJECTS` is missing. That is never why it failed.
_NOT_ON_THE_HOST = re.compile(rf"error: .*{FETCHED_OBJECTS}.*\n?")


class GitView:
    """Completes the git directory of `git`, once the host has checked `commit` out with it."""

    def __init__(self, store: ObjectStore, git: Git, commit: str) -> None:
        self.folder, self._store, self._git = git.folder, store, git
        refs = store.git("show-ref", ok=(0, 1)).data.splitlines(keepends=True)
        self._tips = {line.split()[0].decode() for line in refs if b" refs/tags/" not in line}
        (self.folder / "packed-refs").write_bytes(b"".join(line for line in refs if b" refs/tags/" in line))
        (self.folder / "HEAD").write_text(f"{commit}\n")
        (self.folder / "config").write_text(_CONFIG)
        for name in ("info", "pack"):
            (self.folder / "objects" / name).mkdir()
        (self.folder / "objects/info/alternates").write_text(f"{FETCHED_OBJECTS}\n")
        self.add_commit(commit)

    def add_commit(self, commit: str) -> None:
        """Copies in the objects that `commit` reaches and no fetched ref does."""
        if commit in self._tips:
            return
        revisions = "".join(f"{line}\n" for line in (commit, "--not", *self._tips)).encode()
        pack = f"{self.folder}/objects/pack/pack"
        self._write("pack-objects", "--revs", "--non-empty", "--window=0", "-q", pack, stdin=revisions)

    def squash_onto(self, base: str, message: str) -> None:
        """Makes HEAD one new commit on `base` with the same files, so that `git log` shows no other since."""
        author = ("-c", f"user.name={ANONYMOUS.name}", "-c", f"user.email={ANONYMOUS.email}")
        commit = self._write(*author, "commit-tree", "-p", base, "-m", message, "HEAD^{tree}").line
        (self.folder / "HEAD").write_text(f"{commit}\n")

    def switch_to(self, commit: str) -> None:
        """Makes HEAD and the index those of `commit`. The caller changes the files."""
        self.add_commit(commit)
        self._git("read-tree", "--reset", commit)
        (self.folder / "HEAD").write_text(f"{commit}\n")

    def mounts(self, at: Path) -> list[tuple[Path, Path]]:
        """What to mount read-only, for git to work with the worktree at `at`."""
        return [(self.folder, at / ".git"), (self._store.fetched, FETCHED_OBJECTS)]

    def copy_to(self, folder: Path) -> None:
        """Makes a copy for a command to write to. The host never runs git in it."""
        shutil.copytree(self.folder, folder, dirs_exist_ok=True)
        (folder / "hooks").mkdir()

    def _write(self, *args: str, stdin: bytes = b"") -> GitOutput:
        """Runs a command that reads the mirror's objects, and writes new ones to this directory alone."""
        git = self._git.with_env(
            GIT_OBJECT_DIRECTORY=self.folder / "objects",
            GIT_ALTERNATE_OBJECT_DIRECTORIES=as_alternate(self._store.objects),
        )
        try:
            return git(*args, stdin=stdin)
        except GitError as error:
            raise GitError(_NOT_ON_THE_HOST.sub("", str(error))) from None
