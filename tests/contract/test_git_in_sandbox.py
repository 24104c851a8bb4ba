"""What git shows to a command in a sandbox, and what the command may change."""

import shutil
import subprocess

import pytest
from test_evidence import ENVIRON, Project

from zerowright.core.order import ANONYMOUS
from zerowright.sandbox.bubblewrap import Bubblewrap
from zerowright.sandbox.unconfined import Unconfined
from zerowright.workspace.mirror import Mirror

EVERY_OBJECT = "git cat-file --batch-all-objects --batch | grep -a '^work of' | sort -u"


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path, Bubblewrap(ENVIRON))


def work(mirror, base, whose):
    tree = mirror.tree_with_file(base, whose, f"work of {whose}\n".encode())
    return mirror.commit(tree, [base], "Work", ANONYMOUS)


def output(environment, script):
    result = environment.shell(script, seconds=120)
    assert result.exit_code == 0, result.output
    return result.output.splitlines()


@pytest.mark.parametrize("kind", [Bubblewrap, Unconfined])
def test_a_sandbox_has_what_was_fetched_and_its_own_commits_and_no_other_work(tmp_path, kind):
    project = Project(tmp_path, kind(ENVIRON))
    base, mirror = project.commit({"a": "work of people\n"}), project.mirror
    own, _, tests = (work(mirror, base, whose) for whose in ("mine", "rival", "tests"))
    elsewhere = Mirror(shutil.copytree(mirror.path, tmp_path / "elsewhere"))
    mirror.unbundle(elsewhere.bundle(work(elsewhere, base, "restored"), [base]))

    with project.environments(base).prepare(work(mirror, own, "more")) as environment:
        assert output(environment, EVERY_OBJECT) == ["work of mine", "work of more", "work of people"]
        assert output(environment, f"git fsck; git diff --name-only {base}") == ["mine", "more"]
        environment.worktree.git_view.add_commit(tests)
        assert output(environment, f"git show {tests[:12]}:tests") == ["work of tests"]


def test_squashed_commits_leave_the_log_and_can_still_be_compared_with(project):
    base, first, head = (project.commit({name: "1"}) for name in "abc")

    with project.environments(base).prepare(head) as environment:
        environment.worktree.git_view.squash_onto(base, "All of it")
        script = f"git status --short; git log --format=%s {base}..; git diff --name-only {first}"
        assert output(environment, script) == ["All of it", "c"]


def test_a_mirror_of_the_last_release_keeps_its_unpushed_work_and_shows_it_to_nobody_else(project, tmp_path):
    base, old = project.commit({"a": "work of people\n"}), tmp_path / "old"
    unpushed = work(project.mirror, base, "mine")
    # One object directory held everything.
    subprocess.run(["git", "init", "-q", "--bare", old], check=True)
    refspecs = [f"{base}:refs/fetched/main", f"{unpushed}:refs/heads/gone"]
    subprocess.run(["git", "-C", project.mirror.path, "push", "-q", old, *refspecs], check=True)
    (old / "refs/heads/gone").unlink()
    (old / "ready").touch()

    project.mirror = Mirror(old)
    for commit, seen in ((base, []), (unpushed, ["work of mine"]), (project.commit({"b": ""}), [])):
        with project.environments(base).prepare(commit) as environment:
            assert output(environment, f"git fsck --no-dangling; {EVERY_OBJECT}") == [*seen, "work of people"]


def test_setup_may_install_hooks_and_nothing_after_it_sees_them_or_can_write_to_git(project):
    base = project.commit({"a": "1"})
    hooks = ["git config core.hooksPath .husky; echo > .git/hooks/pre-commit", "git config core.hooksPath"]
    for setup, failure in ((hooks, ""), ([*hooks, "exit 3"], "`exit 3` exited with 3")):
        with project.environments(base, setup=setup).prepare(base) as environment:
            assert failure in (environment.setup_failure or "")
            assert bool(failure) == bool(environment.setup_failure)
            script = "git config core.hooksPath || ls .git/hooks || git config a.b c || echo read-only"
            assert output(environment, f"({script}) 2>/dev/null") == ["read-only"]
