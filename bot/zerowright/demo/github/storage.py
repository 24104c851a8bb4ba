"""A bare git repository on disk, with GitHub's rules for pushes."""

import os
import re
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from subprocess import PIPE

FileEdits = Mapping[str, str | bytes | None]  # Contents by path. None deletes the file.

# Without the permission, each workflow file must be on some branch already, with the same path and content.
_PRE_RECEIVE = """#!/bin/sh
[ -n "$MAY_CHANGE_WORKFLOWS" ] && exit 0
refuse() { echo "$*" >&2; exit 1; }
workflows() { git ls-tree -r "$1" -- .github/workflows; }
[ -n "$WORKFLOW_CHECK_TIMES_OUT" ] && refuse \\
  'Unable to determine if workflow can be created or updated due to timeout;' \\
  '`workflows` scope may be required.'
while read -r old new ref; do
  case $new in *[!0]*) ;; *) continue ;; esac
  pushed=$(workflows "$new")
  [ -n "$pushed" ] || continue
  known=$(for tip in $(git rev-parse --branches); do workflows "$tip"; done)
  path=$(echo "$pushed" | grep -vxF "$known" | cut -f2 | head -n1)
  [ -z "$path" ] || refuse \\
    "refusing to allow a GitHub App to create or update workflow \\`$path\\`" 'without `workflows` permission'
done
"""
_SIGNATURE = "gpgsig -----BEGIN PGP SIGNATURE-----\n \n (GitHub's)\n -----END PGP SIGNATURE-----"
_CONFIG = "[receive]\nhideRefs = refs/pull\nautogc = false\n[uploadpack]\nallowAnySHA1InWant = true\n"
_HUNK = re.compile(r"^@@ -\S+ \+(\d+)(?:,(\d+))? @@.*(?:\n[-+ \\].*)*", re.MULTILINE)


def git_environment() -> dict[str, str]:
    return {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1", "GIT_LITERAL_PATHSPECS": "1"}


@dataclass(frozen=True)
class DiffHunk:
    new_lines: range
    text: str


class BareRepository:
    def __init__(self, path: Path, default_branch: str) -> None:
        self.path = path
        self._merged_trees: dict[tuple[str, str], str | None] = {}
        (path / "hooks").mkdir(parents=True)
        self.run("init", "--bare", "--template=", f"--initial-branch={default_branch}")
        with (path / "config").open("a") as config:
            config.write(_CONFIG)
        hook = path / "hooks" / "pre-receive"
        hook.write_text(_PRE_RECEIVE)
        hook.chmod(0o755)

    def run(self, *args: str, stdin: bytes = b"") -> bytes:
        command = ["git", f"--git-dir={self.path}", *args]
        try:
            return subprocess.check_output(command, input=stdin, stderr=PIPE, env=git_environment())
        except subprocess.CalledProcessError as error:
            error.add_note(error.stderr.decode(errors="replace"))
            raise

    def text(self, *args: str) -> str:
        """Runs git and returns its output as text."""
        return self.run(*args).decode(errors="replace").rstrip("\n")

    def heads(self) -> dict[str, str]:
        listing = self.text("for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads")
        return dict(line.split(" ") for line in listing.split("\n") if line)

    def resolve(self, ref: str) -> str | None:
        try:
            return self.text("rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}")
        except subprocess.CalledProcessError:
            return None

    def commits(self, base: str, head: str) -> list[str]:
        """The commits that `head` has and `base` lacks."""
        return self.text("rev-list", f"{base}..{head}").split()

    def commit(
        self, files: FileEdits, branch: str, parent: str | None, message: str, login: str, at: datetime
    ) -> None:
        """Commits `files` on top of `parent`. Those that start with `#!` are made executable."""

        def data(content: bytes) -> bytes:
            return b"data %d\n%s\n" % (len(content), content)

        committer = f"{login} <{login}@example.com> {int(at.timestamp())} +0000"
        stream = [f"commit refs/heads/{branch}\ncommitter {committer}\n".encode(), data(message.encode())]
        if parent:
            stream.append(f"from {parent}\n".encode())
        for path, content in files.items():
            quoted = "".join(f"\\{byte:03o}" for byte in os.fsencode(path))
            if content is None:
                stream.append(f'D "{quoted}"\n'.encode())
            else:
                raw = content.encode() if isinstance(content, str) else content
                mode = "100755" if raw.startswith(b"#!") else "100644"
                stream += [f'M {mode} inline "{quoted}"\n'.encode(), data(raw)]
        self.run("fast-import", "--quiet", "--force", stdin=b"".join(stream))

    def merged_tree(self, ours: str, theirs: str) -> str | None:
        """The tree that merging two commits gives, or None if they conflict."""
        if (ours, theirs) not in self._merged_trees:
            try:
                self._merged_trees[ours, theirs] = self.text("merge-tree", "--write-tree", ours, theirs)
            except subprocess.CalledProcessError as error:
                if error.returncode != 1:
                    raise
                self._merged_trees[ours, theirs] = None
        return self._merged_trees[ours, theirs]

    def commit_tree(self, tree: str, parents: Sequence[str], message: str, login: str) -> str:
        identity = ("-c", f"user.name={login}", "-c", f"user.email={login}@example.com")
        ancestry = [word for parent in parents for word in ("-p", parent)]
        return self.run(*identity, "commit-tree", tree, *ancestry, stdin=message.encode()).decode().strip()

    def sign(self, commit: str) -> str:
        """A copy of the commit with a signature, and so with another id."""
        signed = self.run("cat-file", "commit", commit).replace(b"\n\n", f"\n{_SIGNATURE}\n\n".encode(), 1)
        return self.run("hash-object", "-t", "commit", "-w", "--stdin", stdin=signed).decode().strip()

    def is_signed(self, commit: str) -> bool:
        return _SIGNATURE in self.text("cat-file", "commit", commit)

    def rebase(self, tip: str, head: str, login: str) -> str | None:
        """Replays the commits of `head` on `tip` and returns the last, or None if one conflicts."""
        commits = self.text("rev-list", "--reverse", "--topo-order", "--no-merges", f"{tip}..{head}")
        for commit in commits.split():
            # Giving the tip's tree the commit's own parent makes the merge a cherry-pick.
            sibling = self.commit_tree(f"{tip}^{{tree}}", [f"{commit}^"], "Sibling", login)
            tree = self.merged_tree(sibling, commit)
            if tree is None:
                return None
            tip = self.commit_tree(tree, [tip], self.text("log", "-1", "--format=%B", commit), login)
        return tip

    def hunks(self, base: str, head: str, path: str) -> list[DiffHunk]:
        """The hunks of one file as a pull request shows them: from the merge base, following renames."""
        span = f"{base}...{head}"
        renames = self.text("diff", "-M", "-z", "--name-status", "--diff-filter=R", span).split("\0")
        earlier = dict(zip(renames[2::3], renames[1::3], strict=True))
        if path in earlier.values():
            return []
        return [
            DiffHunk(range(int(hunk[1]), int(hunk[1]) + int(hunk[2] or 1)), hunk[0])
            for hunk in _HUNK.finditer(self.text("diff", "-M", span, "--", path, earlier.get(path, path)))
        ]
