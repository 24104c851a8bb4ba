import base64
import os
import shutil
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from zerowright.core.diff import FileChange, parse
from zerowright.core.errors import ConfigError
from zerowright.core.order import Identity
from zerowright.workspace.checkout import Checkout
from zerowright.workspace.folder import remove
from zerowright.workspace.git import (
    BranchMoved,
    Git,
    GitError,
    MergeConflict,
    MissingRef,
    PushRefused,
    Remote,
)
from zerowright.workspace.mirror import Mirror

AUTHOR = Identity("maintainer", "maintainer@example.com")
ODD_NAMES = ["-rf", "a b", ":(top)x", "*", "naïve", "new\nline", 'q"\\', os.fsdecode(b"\xff")]


def write(root, files):
    for name, content in files.items():
        path = root / name
        if content is None:
            path.unlink()
            continue
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, Path):
            path.symlink_to(content)
        else:
            path.write_bytes(os.fsencode(content))


class Repository:
    def __init__(self, path):
        self.path, self.remote = path, Remote(str(path))

    def git(self, *args):
        identity = ["-c", f"user.name={AUTHOR.name}", "-c", f"user.email={AUTHOR.email}"]
        env = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
        return subprocess.check_output(["git", *identity, *args], cwd=self.path, env=env, text=True).strip()

    def commit(self, files):
        write(self.path, files)
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", "Change")
        return self.git("rev-parse", "HEAD")


def new_repository(path):
    repository = Repository(path)
    repository.path.mkdir()
    repository.git("init", "-q", "-b", "trunk")
    return repository


@pytest.fixture
def origin(tmp_path):
    return new_repository(tmp_path / "the: origin")


@pytest.fixture
def mirror(tmp_path):
    return Mirror(tmp_path / "mirrors/one")


@pytest.fixture
def commit(origin, mirror):
    return lambda files: mirror.fetch(origin.remote, origin.commit(files))


@pytest.fixture
def forbidden(tmp_path):
    """A program that must never run."""
    script = tmp_path / "forbidden"
    script.write_text(f"#!/bin/sh\ntouch {tmp_path}/it-ran\n")
    script.chmod(0o755)
    yield script
    assert not (tmp_path / "it-ran").exists()


def changed(mirror, worktree):
    return {change.path: change.status for change in mirror.changes(worktree.commit, worktree.snapshot())}


def test_odd_branches_are_fetched_even_when_one_is_replaced_by_a_folder(origin, mirror):
    for name in ("a", "a/b", "fix/#1-ü$(x)'", "+x"):
        head = origin.commit({})
        origin.git("branch", name)
        origin.git("tag", name)
        assert mirror.fetch(origin.remote, f"refs/heads/{name}") == head
        origin.git("branch", "-D", name)
        origin.git("tag", "-d", name)
    for missing in ("refs/heads/a", "1" * 40, "refs/heads/*", "--all"):
        with pytest.raises(MissingRef):
            mirror.fetch(origin.remote, missing)


def test_a_new_mirror_serves_many_at_once(origin, mirror):
    head = origin.commit({"a": "1"})
    with ThreadPoolExecutor(6) as pool:
        assert set(pool.map(lambda _: Mirror(mirror.path).fetch(origin.remote, "HEAD"), range(6))) == {head}


def test_a_shallow_clone_is_fetched_and_later_deepened(origin, mirror, tmp_path):
    first, second = origin.commit({"a": "1"}), origin.commit({"a": "2"})
    clone = Repository(tmp_path / "clone")
    origin.git("clone", "-q", "--depth=1", origin.path.as_uri(), clone.path)
    assert mirror.fetch(clone.remote, second) == mirror.fetch(clone.remote, "HEAD") == second
    assert not mirror.has(first)
    mirror.push(clone.remote, mirror.commit(mirror.tree(second), [second], "More", AUTHOR), "more")
    clone.git("fetch", "-q", "--unshallow")
    mirror.fetch(clone.remote, second)
    assert mirror.merge_base(first, second) == first


def test_a_commit_that_no_ref_names_is_fetched_through_a_linked_worktree(origin, mirror, tmp_path):
    head = origin.commit({"a": "1"})
    stray = origin.git("commit-tree", "-m", "Stray", "HEAD^{tree}")
    origin.git("worktree", "add", "-q", "--detach", tmp_path / "linked")
    assert mirror.fetch(Remote(str(tmp_path / "linked")), stray) == stray
    with pytest.raises(GitError, match="share no history"):
        mirror.merge_base(stray, mirror.fetch(origin.remote, head))


def test_reading_follows_symlinks_only_within_the_tree(mirror, commit):
    head = commit({"d/f": "text", "in": Path("d/f"), "out": Path("/etc/passwd"), "loop": Path("loop")})
    assert mirror.read(head, "in") == mirror.read(head, "./d/f") == b"text"
    assert {mirror.read(head, path) for path in ("out", "loop", "d", "none", "../x", "", "x blob")} == {None}
    with pytest.raises(ConfigError, match="d/f"):
        mirror.read(head, "d/f", limit=3)


def test_a_submodule_is_listed_and_kept(origin, mirror, commit, tmp_path):
    base = commit({".gitattributes": "*.bin filter=lfs\ngen/* linguist-generated\n", "a.bin": "pointer"})
    (origin.path / "sub").mkdir()
    origin.git("update-index", "--add", "--cacheinfo", f"160000,{base},sub")
    head = commit({})
    assert (mirror.submodule_commits(head), mirror.lfs_pointers(head)) == ({"sub": base}, {})
    assert mirror.generated(head, ["gen/x", "a.bin"]) == {"gen/x"}
    with mirror.worktree(head, tmp_path / "w") as worktree:
        write(worktree.path, {"sub/x": "x"})
        assert worktree.snapshot() == mirror.tree(head)


def test_a_change_cannot_hide_text_and_its_patch_applies(origin, mirror, commit, tmp_path):
    base = commit({"old": "same\n" * 9})
    head = commit(
        {"old": None, "new": "same\n" * 9, ".gitattributes": "* binary\n", "bin": b"\0", "latin": b"\xe9\n"}
        | dict.fromkeys(ODD_NAMES, "x\n")
    )
    assert {FileChange("old", "deleted", False, 0, 9), FileChange("bin", "added", True)} < {
        *mirror.changes(base, head)
    }
    assert all(parse(mirror.diff(base, head))[name].added == [(1, "x")] for name in ODD_NAMES)
    assert set(parse(mirror.diff(base, head, ["*"]))) == {"*"}
    assert "rename from old" in mirror.diff(base, head, ["new"])
    (tmp_path / "patch").write_text(mirror.patch(base, head))
    origin.git("checkout", "-q", base)
    origin.git("apply", "--index", tmp_path / "patch")
    assert origin.git("write-tree") == mirror.tree(head)


def test_a_graft_is_repeatable_and_swaps_files_with_folders(origin, mirror, commit):
    base = commit({"a": "1", "b/c": "1", "gone": "1", "kept": "1"})
    shutil.rmtree(origin.path / "b")
    head = commit({"a": None, "a/x": "2", "b": "2", "gone": None, "kept": "2"})
    copy_paths = mirror.copy_paths(base, head, ["a/x", "b", "gone"])
    assert {path: mirror.read(copy_paths, path) for path in mirror.files(copy_paths)} == {
        "a/x": b"2",
        "b": b"2",
        "kept": b"1",
    }
    assert copy_paths == mirror.copy_paths(base, head, ["gone", "b", "a/x"])


def test_a_merge_joins_both_sides_or_names_the_conflicts(origin, mirror, commit):
    base, ours = commit({"a b": "0"}), commit({"a b": "1"})
    origin.git("checkout", "-q", base)
    merged = mirror.merge(ours, commit({"c": "1"}), "Merge", AUTHOR)
    assert (mirror.read(merged, "a b"), mirror.read(merged, "c")) == (b"1", b"1")
    with pytest.raises(MergeConflict) as conflict:
        mirror.merge(ours, commit({"a b": "2"}), "Merge", AUTHOR)
    assert conflict.value.paths == ["a b"]


def test_a_chain_of_bundles_restores_commits_in_another_mirror(origin, mirror, commit, tmp_path):
    base, first, second = (commit({"a": text}) for text in "123")
    other = Mirror(tmp_path / "other")
    other.fetch(origin.remote, base)
    for head, known in ((base, base), (first, base), (second, first)):
        other.unbundle(mirror.bundle(head, [known]))
    assert other.read(second, "a") == b"3"


def test_a_push_never_forces_runs_no_hook_and_leaves_the_checkout(origin, mirror, commit, forbidden):
    base = commit({"a": "1"})
    one, two = (mirror.commit(mirror.tree(base), [base], message, AUTHOR) for message in "12")
    for hook in ("pre-receive", "update", "post-receive", "reference-transaction"):
        write(origin.path, {f".git/hooks/{hook}": forbidden})
    origin.git("config", "receive.denyCurrentBranch", "updateInstead")
    for _ in range(2):
        mirror.push(origin.remote, one, "zero/ü#1")
    with pytest.raises(BranchMoved):
        mirror.push(origin.remote, two, "zero/ü#1")
    with pytest.raises(PushRefused, match="checked out"):
        mirror.push(origin.remote, one, "trunk")
    assert origin.git("rev-parse", "zero/ü#1", "trunk").split() == [one, base]


def test_each_operation_sends_a_fresh_token_and_a_refusal_keeps_its_message(mirror, commit):
    seen = []

    class Forbid(BaseHTTPRequestHandler):
        def do_GET(self):
            seen.append(base64.b64decode(self.headers["Authorization"].split()[1]))
            self.wfile.write(b"HTTP/1.0 403 No\r\nContent-Type: text/plain\r\n\r\nWrite access is off.\n")

    head = commit({})
    with HTTPServer(("127.0.0.1", 0), Forbid) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        remote = Remote(f"http://127.0.0.1:{server.server_port}/r.git", iter(["one", "two"]).__next__)
        with pytest.raises(GitError, match="403"):
            mirror.fetch(remote, "HEAD")
        with pytest.raises(PushRefused, match="Write access is off"):
            mirror.push(remote, head, "b")
        server.shutdown()
    assert seen == [b"x-access-token:one", b"x-access-token:two"]


def test_a_snapshot_holds_the_work_and_no_build_artifacts(origin, mirror, commit, tmp_path):
    commit({"crlf": "a\r\n", "edit": "1", "gone": "1", ".gitignore": "out/\n*.log\n!keep.log\n"})
    head = commit({".gitattributes": "* text\n"})
    with mirror.worktree(head, tmp_path / "w") as worktree:
        assert worktree.snapshot() == mirror.tree(head)
        write(
            worktree.path, dict.fromkeys([*ODD_NAMES, "keep.log", "a.log", "out/x", "d/__pycache__/x"], "x")
        )
        write(worktree.path, {"edit": "2", "gone": None})
        (worktree.path / "crlf").touch()
        expected = dict.fromkeys([*ODD_NAMES, "keep.log"], "added") | {"edit": "modified", "gone": "deleted"}
        assert changed(mirror, worktree) == expected
        (worktree.path / "d").chmod(0)
    assert not list(tmp_path.glob("w*"))


def test_what_setup_wrote_is_never_committed(mirror, commit, tmp_path):
    base = commit({"lock": "1", "again": "1", "gone": "1"})
    with mirror.worktree(base, tmp_path / "w") as worktree:
        write(worktree.path, {"lock": "2", "again": "2", "gone": None, "deps/a": "1", "stamp": "1"})
        worktree.exclude_current_changes()
        write(worktree.path, {"again": "3", "deps/b": "1", "stamp": "2", "work": "1"})
        assert changed(mirror, worktree) == {"again": "modified", "work": "added"}


def test_nothing_planted_runs_hangs_or_leads_outside(mirror, commit, tmp_path, forbidden, monkeypatch):
    base = commit({"d/f": "1", "d/g": "1", "e/f": "1"})
    config = f'[core]\nfsmonitor={forbidden}\n[filter "x"]\nclean={forbidden}\nsmudge={forbidden}\n'
    write(tmp_path, {"outside/f": "private", "outside/g": "private", "home/.gitconfig": config})
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    with mirror.worktree(base, tmp_path / "w") as worktree:
        for root in (worktree.path, worktree.path / "nested"):
            root.mkdir(exist_ok=True)
            Repository(root).git("init", "-q")
            write(
                root,
                {
                    ".git/config": config,
                    ".git/hooks/post-checkout": forbidden,
                    ".gitattributes": "* filter=x",
                },
            )
        shutil.rmtree(worktree.path / "d")
        write(worktree.path, {"d": tmp_path / "outside"})
        for name in (".gitignore", "e/.gitattributes", "pipe"):
            os.mkfifo(worktree.path / name)
        expected = {".gitattributes": "added", "d": "added", "d/f": "deleted", "d/g": "deleted"}
        expected["nested/.gitattributes"] = "added"
        assert changed(mirror, worktree) == expected
    assert [path.read_text() for path in (tmp_path / "outside").iterdir()] == ["private"] * 2


@pytest.mark.skipif(not shutil.which("bwrap"), reason="needs bubblewrap")
def test_git_reads_but_cannot_write_through_the_mounts(origin, mirror, tmp_path):
    origin.commit({"a": "1"})
    origin.git("tag", "-a", "-m", "One", "v1")
    at = Path("/tmp/tree")
    with mirror.worktree(mirror.fetch(origin.remote, "HEAD"), tmp_path / "w") as worktree:
        write(worktree.path, {"a": "2"})
        argv = ["bwrap", "--unshare-all", "--ro-bind", "/", "/", "--dev", "/dev", "--tmpfs", "/tmp"]
        argv += ["--tmpfs", "/run", "--bind", worktree.path, at, "--chdir", at]
        argv += [word for pair in worktree.git_view.mounts(at) for word in ("--ro-bind", *pair)]
        script = "git status -s && git describe && git log --format=%s && git diff --name-only && ! git add a"
        output = subprocess.check_output([*argv, "sh", "-c", script], env={"PATH": os.environ["PATH"]})
    assert output.split() == [b"M", b"a", b"v1", b"Change", b"a"]


def test_the_users_checkout_is_read_with_the_users_config(origin, tmp_path, monkeypatch):
    write(tmp_path, {"config": f"[user]\nname={AUTHOR.name}\nemail={AUTHOR.email}\n"})
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "config"))
    with pytest.raises(ConfigError, match="git init"):
        Checkout.find(tmp_path)
    with pytest.raises(ConfigError, match="no commits"):
        Checkout.find(origin.path).resolve("HEAD")
    head = origin.commit({"d/f": "1"})
    checkout = Checkout.find(origin.path / "d")
    assert checkout == Checkout(origin.path, origin.path / ".git")
    assert (checkout.resolve("trunk"), checkout.branch, checkout.identity) == (head, "trunk", AUTHOR)
    assert not checkout.dirty
    write(origin.path, {"new": "1"})
    assert checkout.dirty
    for revision in ("--all", "none", "^HEAD", "HEAD:d", "1" * 40):
        with pytest.raises(ConfigError, match="is no commit"):
            checkout.resolve(revision)


@pytest.mark.parametrize("message", ["unable to write file cart.py", "pack write error. Out of diskspace"])
def test_a_failure_to_write_points_at_the_disk(tmp_path, message):
    says = f"alias.fail=!echo 'error: {message}' >&2; false"
    with pytest.raises(GitError, match="whether the disk is full"):
        Git(tmp_path)("-c", says, "fail")


def test_a_listing_made_from_anothers_differences_equals_gits_own(origin, mirror, monkeypatch):
    monkeypatch.setattr("zerowright.workspace.store._MANY_ENTRIES", 1)
    base = origin.commit(dict.fromkeys(["a", "b/c", "link", "run", "same", "z", *ODD_NAMES], "old"))
    write(origin.path, dict.fromkeys(["a", "b/c", "link", "z"]))
    (origin.path / "b").rmdir()
    (origin.path / "run").chmod(0o755)
    (origin.path / "module").mkdir()
    origin.git("update-index", "--add", "--cacheinfo", f"160000,{base},module")
    head = origin.commit(dict.fromkeys(["a/b", "a.b", "b", *ODD_NAMES], "new") | {"link": Path("same")})
    mirror.fetch(origin.remote, head)
    mirror.entries(base)
    derived = mirror.entries(head)
    assert list(derived.items()) == list(Mirror(mirror.path).entries(f"{head}^0").items())
    assert mirror.submodule_commits(head) == {"module": base}


def test_removing_a_link_leaves_its_target_as_it_was(tmp_path):
    write(tmp_path, {"kept/file": "", "link": Path("kept"), "dangling": Path("gone")})
    (tmp_path / "kept/file").chmod(0o400)
    for name in ("link", "dangling"):
        remove(tmp_path / name)
    assert list(tmp_path.iterdir()) == [tmp_path / "kept"]
    assert (tmp_path / "kept/file").stat().st_mode & 0o777 == 0o400


def test_a_failure_to_show_a_commit_names_only_its_cause(mirror, commit, tmp_path):
    with (
        mirror.worktree(commit({"a": ""}), tmp_path / "tree") as worktree,
        pytest.raises(GitError) as failure,
    ):
        worktree.git_view.add_commit("1" * 40)
    assert str(failure.value) == f"git pack-objects failed: fatal: bad object {'1' * 40}"
