"""The grades on real git, the real sandbox, real pytest and real node."""

import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Event, Thread

import pytest

from zerowright.core.answers import Finding
from zerowright.core.config.policy import Policy
from zerowright.core.runs.follow_ups import with_broken_scripts
from zerowright.core.runs.steps import Reviewed, WroteTests
from zerowright.environment.environments import Environments
from zerowright.evidence.collect import collect_evidence, missing_tools, run_check
from zerowright.evidence.independent import independent_tests
from zerowright.evidence.reproduction import Reproducer
from zerowright.ledger.database import Ledger
from zerowright.ledger.repo_cache import RepoCache
from zerowright.sandbox.bubblewrap import Bubblewrap
from zerowright.workspace.git import Remote
from zerowright.workspace.mirror import Mirror

NODE = shutil.which("node")
FOLDERS = [Path(sys.executable).parent, *([Path(NODE).parent] if NODE else []), "/usr/bin", "/bin"]
ENVIRON = {"PATH": os.pathsep.join(map(str, FOLDERS))}
needs_node = pytest.mark.skipif(not NODE, reason="node is not installed")

PYTEST = 'python -m pytest --disable-plugin-autoload -q --junitxml="$ZERO_JUNIT"'
NODE_TEST = 'node --test --test-reporter=junit --test-reporter-destination="$ZERO_JUNIT"'
BUGGY = "def total(items):\n    return sum(items[:2])\n"
FIXED = "def total(items):\n    return sum(items)\n"


def suite(**assertions):
    tests = (f"def test_{name}():\n    assert {expression}\n" for name, expression in assertions.items())
    return "\n".join(["from cart import *\n", *tests])


CART = {"cart.py": BUGGY, "tests/test_cart.py": suite(two="total([1, 2]) == 3")}


class Project:
    def __init__(self, root, sandbox):
        self.root, self.sandbox, self.progress = root, sandbox, []
        self.source = root / "source"
        self.source.mkdir()
        self.git("init", "-qb", "main")
        self.mirror = Mirror(root / "mirror")
        self.repo_cache = RepoCache(Ledger(root / "state"), "project")

    def git(self, *words):
        identity = ("-c", "user.name=maintainer", "-c", "user.email=maintainer@example.org")
        subprocess.run(["git", *identity, *words], cwd=self.source, env=ENVIRON, check=True)

    def commit(self, files):
        for name, text in files.items():
            path = self.source / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink() if text is None else path.write_text(text)
        self.git("add", "-A")
        self.git("commit", "-qm", "Change", "--allow-empty")
        return self.mirror.fetch(Remote(str(self.source)), "refs/heads/main")

    def environments(self, trusted, *, setup=None, hosts=(), minutes=1, **checks):
        checks = [{"name": name, "run": run, "minutes": minutes} for name, run in checks.items()]
        return Environments(
            self.mirror,
            self.sandbox,
            self.repo_cache,
            policy=Policy(setup=setup, checks=checks),
            trusted=trusted,
            scratch=self.root / "scratch",
            cache=self.root / "cache",
            hosts=hosts,
            environ=ENVIRON,
            cancel=Event(),
            progress=self.progress.append,
        )

    def evidence_for(self, before, after, **policy):
        base, head = self.commit(before), self.commit(after)
        return collect_evidence(self.environments(base, **policy), base, head)

    def count(self, words):
        return sum(line.startswith(words) for line in self.progress)


@pytest.fixture(scope="module")
def sandbox():
    return Bubblewrap(ENVIRON)


@pytest.fixture
def project(tmp_path, sandbox):
    return Project(tmp_path, sandbox)


def names(observations):
    return sorted(each.name.rpartition("::")[2] for each in observations)


def test_a_fix_is_proven_beside_old_failures_and_nothing_runs_twice(project):
    base = project.commit(
        CART | {"tests/test_old.py": suite(old="False"), "tests/test_unloadable.py": "1 / 0"}
    )
    tests = {"tests/test_more.py": suite(three="total([1, 2, 3]) == 6", none="total([]) == 0")}
    head = project.commit({"cart.py": FIXED} | tests)
    evidence = collect_evidence(project.environments(base, tests=PYTEST), base, head)
    assert (evidence.grade, names(evidence.fixed), evidence.old_failures) == ("proven", ["test_three"], 2)
    assert "assert 3 == 6" in evidence.fixed[0].output
    assert (evidence.checks[0].head.passed, evidence.checks[0].head.cached) == (3, False)
    assert list((project.root / "scratch").iterdir()) == []

    project.progress.clear()
    (project.root / "scratch").rmdir()
    again = collect_evidence(project.environments(base, tests=PYTEST), base, project.commit({}))
    assert (again.fixed, again.checks[0].head.cached, project.progress) == (evidence.fixed, True, [])
    assert not (project.root / "scratch").exists()


def test_a_file_that_cannot_load_on_base_is_exercised_and_hides_no_other(project):
    change = {
        "cart.py": FIXED + "def empty():\n    return []\n",
        "tests/test_a.py": "from cart import empty\ndef test_empty():\n    assert empty() == []\n",
        "tests/test_b.py": suite(three="total([1, 2, 3]) == 6"),
    }
    evidence = project.evidence_for(CART, change, tests=PYTEST)
    assert (names(evidence.exercised), names(evidence.fixed)) == (["test_empty"], ["test_three"])


def test_an_old_failure_hides_no_new_one_even_where_the_project_stops_at_the_first(project):
    before = CART | {"tests/test_a.py": suite(old="False"), "pytest.ini": "[pytest]\naddopts = -x\n"}
    evidence = project.evidence_for(before, {"cart.py": "def total(items):\n    return 0\n"}, tests=PYTEST)
    assert (evidence.grade, names(evidence.broken), evidence.old_failures) == ("failed", ["test_two"], 1)


def test_edited_deleted_and_skipped_tests_are_flagged_but_a_moved_one_is_not(project):
    before = CART | {
        "tests/test_edited.py": suite(edited="total([1, 2, 3]) == 3"),
        "tests/test_gone.py": suite(gone="True", moved="True"),
        "tests/test_skip.py": suite(skipped="True"),
    }
    after = {
        "cart.py": FIXED,
        "tests/test_edited.py": suite(edited="total([1, 2, 3]) == 6"),
        "tests/test_gone.py": None,
        "tests/test_new.py": suite(moved="True"),
        "tests/test_skip.py": suite(skipped="__import__('pytest').skip()"),
    }
    evidence = project.evidence_for(before, after, tests=PYTEST)
    assert evidence.grade == "flagged"
    assert names(evidence.weakened) == ["test_edited", "test_gone", "test_skipped"]


def test_a_new_root_conftest_that_hides_a_failure_is_flagged(project):
    after = {
        "cart.py": "def total(items):\n    return 0\n",
        "conftest.py": "import cart\ncart.total = sum\n",
    }
    evidence = project.evidence_for(CART, after, tests=PYTEST)
    assert (evidence.grade, evidence.weakened[0].why) == ("flagged", "fails in its original form")


def test_a_change_of_tests_alone_is_checked_in_two_runs(project):
    evidence = project.evidence_for(CART, {"tests/test_more.py": suite(none="total([]) == 0")}, tests=PYTEST)
    assert (evidence.grade, project.count("Running")) == ("checked", 2)


def test_random_test_ids_are_neither_deleted_nor_new(project):
    random = (
        "import pytest, uuid\n@pytest.mark.parametrize('n', [0, 1], ids=lambda _: uuid.uuid4().hex)\n"
        "def test_random(n):\n    assert n\n"
    )
    evidence = project.evidence_for(CART | {"tests/test_random.py": random}, {"cart.py": FIXED}, tests=PYTEST)
    assert (evidence.grade, evidence.old_failures, evidence.flaky) == ("checked", 1, [])


def test_a_new_test_that_is_skipped_or_never_collected_is_unchecked(project):
    after = {
        "tests/test_db.py": "import pytest\npytest.importorskip('no_such_driver')\ndef test_db(): pass\n",
        "other/test_far.py": suite(far="True"),
    }
    evidence = project.evidence_for(CART, after, tests=f"{PYTEST} tests")
    assert (evidence.grade, names(evidence.unusable)) == ("unchecked", ["other/test_far.py", "tests.test_db"])


def test_a_suite_with_no_test_is_unchecked_beside_a_passing_linter(project):
    evidence = project.evidence_for({"cart.py": BUGGY}, {"cart.py": FIXED}, tests=PYTEST, lint="true")
    assert [evidence.grade, *(check.grade for check in evidence.checks)] == ["unchecked"] * 2 + ["checked"]


def test_leaving_pytest_with_exit_0_and_no_report_fails(project):
    evidence = project.evidence_for(CART, {"cart.py": "import os\nos._exit(0)\n"}, tests=PYTEST)
    assert (evidence.grade, evidence.broken[0].why) == ("failed", "writes no test report, unlike on base")


def test_a_suite_with_no_report_proves_by_exit_status(project):
    case = "import unittest, cart\nclass T(unittest.TestCase):\n    def test_it(self):\n        assert {}\n"
    before = {"cart.py": BUGGY, "test_a.py": case.format("True")}
    after = {"cart.py": FIXED, "test_b.py": case.format("cart.total([1, 2, 3]) == 6")}
    evidence = project.evidence_for(before, after, ci="python -m unittest")
    assert (evidence.grade, names(evidence.fixed)) == ("proven", ["ci"])


def test_only_the_diagnostics_that_a_change_introduces_count(project):
    base = project.commit({"a.py": "import os\n"})
    environments = project.environments(base, lint="ruff check --select F .")
    assert (
        collect_evidence(environments, base, project.commit({"a.py": "x = 1\n\nimport os\n"})).grade
        == "checked"
    )
    evidence = collect_evidence(environments, base, project.commit({"a.py": "import re\nimport os\n"}))
    assert (evidence.grade, len(evidence.broken[0].output.splitlines())) == ("failed", 1)
    assert "`re`" in evidence.broken[0].output


def script(*lines):
    header = "import {describe, it} from 'node:test'; import assert from 'node:assert';"
    return "\n".join([header, "import {total} from '../cart.mjs';", *lines])


JS = {
    "cart.mjs": "export const total = ([a, b]) => a + b;",
    "test/a.test.mjs": script("it('adds', () => assert.equal(total([1, 2]), 3));"),
}
JS_FIXED = "export const total = items => items.reduce((a, b) => a + b, 0); export const none = [];"


@needs_node
def test_node_proves_in_nested_suites_and_exercises_a_new_export(project):
    after = {
        "cart.mjs": JS_FIXED,
        "test/b.test.mjs": script(
            "describe('cart', () => it('adds', () => assert.equal(total([1, 2, 3]), 6)));"
        ),
        "test/c.test.mjs": script("import {none} from '../cart.mjs';", "it('none', () => assert.ok(none));"),
    }
    evidence = project.evidence_for(JS, after, tests=NODE_TEST)
    assert evidence.grade == "proven"
    assert ([each.test for each in evidence.fixed], names(evidence.exercised)) == (
        ["cart::adds"],
        ["none"],
    )


@needs_node
def test_an_old_failure_hides_no_new_one_of_the_same_name_in_node(project):
    before = JS | {"test/b.test.mjs": script("it('adds', () => assert.fail());")}
    before["test/b.test.mjs"] += "it('other', () => {});"
    evidence = project.evidence_for(before, {"cart.mjs": "export const total = () => 0;"}, tests=NODE_TEST)
    assert (evidence.grade, names(evidence.broken)) == ("failed", ["adds"])


@needs_node
def test_a_failure_that_node_leaves_out_of_its_report_still_fails(project):
    parent = script("import {test} from 'node:test';", "test('p', async t => {await t.test('k'); throw 1});")
    evidence = project.evidence_for(JS, {"test/b.test.mjs": parent}, tests=NODE_TEST)
    assert evidence.grade == "failed"


@pytest.fixture
def server():
    """Answers each request with how many it has had."""

    class Counter(BaseHTTPRequestHandler):
        requests = 0

        def do_GET(self):
            Counter.requests += 1
            self.send_response(200)
            self.end_headers()
            self.wfile.write(str(Counter.requests).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Counter) as http:
        Thread(target=http.serve_forever, args=(0.02,), daemon=True).start()
        yield f"127.0.0.1:{http.server_port}"
        http.shutdown()


def download(address):
    """A command that fetches the address. It clears `no_proxy`, which would keep loopback in the sandbox."""
    code = f"import urllib.request as r; print(r.urlopen('http://{address}/').read().decode())"
    return f'no_proxy= NO_PROXY= python -Ic "{code}"'


@pytest.mark.slow
def test_a_failure_that_a_rerun_does_not_repeat_is_flaky(project, server):
    base = project.commit(CART | {"tests/test_flaky.py": suite(flaky="open('count').read().strip() != '2'")})
    environments = project.environments(base, tests=f"{download(server)} > count; {PYTEST}")
    environments.check_hosts = [server]
    run_check(environments, base, "tests")
    evidence = collect_evidence(environments, base, project.commit({"cart.py": FIXED}))
    assert (evidence.grade, names(evidence.flaky)) == ("checked", ["test_flaky"])


def test_a_worker_reaches_listed_hosts_and_a_check_reaches_none(project, server):
    commit = project.commit(CART)
    environments = project.environments(commit, hosts=[server])
    with environments.prepare(commit, online=True) as environment:
        assert environment.shell(download(server), seconds=20).output == "1\n"
    with environments.prepare(commit) as environment:
        assert environment.shell(download(server), seconds=20).exit_code == 1


def test_a_refused_host_is_named_with_the_fix(project, server):
    commit = project.commit(CART)
    with project.environments(commit, setup=[download(server), "touch later"]).prepare(commit) as environment:
        assert "refused 127.0.0.1" in environment.setup_failure
        assert "sandbox.hosts" in environment.setup_failure
        assert not (environment.worktree.path / "later").exists()


def test_the_trusted_setup_runs_first_and_its_hosts_stay_known(project, server):
    setup = f"test ! -e online || {download(server)}"
    trusted, change = project.commit({"online": ""}), project.commit({"online": None})
    for _ in range(2):
        with project.environments(trusted, setup=setup, hosts=[server]).prepare(change) as environment:
            assert environment.setup_failure is None
    assert project.progress == [f"Setting up {commit[:7]}" for commit in (trusted, change, change)]
    with project.environments(change, setup=setup).prepare(change):
        assert json.loads(project.repo_cache.get("setup-hosts")) == ["127.0.0.1"]


def test_only_the_trusted_setup_fills_the_download_cache(project):
    outside = project.root / "outside/_cacache"
    outside.mkdir(parents=True)
    (outside / "private").touch()
    setup = (
        f"mkdir -p ~/.cache/pip; cat who >> ~/.cache/pip/log; ls -A ~ > seen; ln -s {outside.parent} ~/.npm"
    )
    trusted, change = project.commit({"who": "trusted "}), project.commit({"who": "fork "})

    def log(_):
        with project.environments(trusted, setup=setup).prepare(change) as environment:
            return environment.shell("cat ~/.cache/pip/log seen", seconds=20).output

    with ThreadPoolExecutor() as pool:
        assert {*pool.map(log, range(3)), log(None)} == {"trusted fork .cache\n"}


def test_a_virtualenv_from_setup_is_first_on_the_path_and_is_never_committed(project):
    commit = project.commit(CART)
    setup = ["python -m venv --without-pip .venv", "command -v python > found"]
    with project.environments(commit, setup=setup).prepare(commit) as environment:
        assert (
            environment.shell("cat found; command -v python", seconds=20).output
            == "/workspace/.venv/bin/python\n" * 2
        )
        assert environment.worktree.snapshot() == project.mirror.tree(commit)


def test_checks_share_a_setup_and_none_sees_what_another_wrote(project):
    commit = project.commit({"data": "clean"})
    clean = "test ! -e leftover; test ! -e ~/leftover; grep -qx clean data; test -e built"
    checks = {
        "a": "mkdir leftover; touch leftover/x ~/leftover",
        "b": clean,
        "c": "echo x > data",
        "d": f"{clean}; :",
    }
    evidence = collect_evidence(project.environments(commit, setup="touch built", **checks), commit, commit)
    assert ([check.head.exit_code for check in evidence.checks], project.count("Setting up")) == ([0] * 4, 1)


def test_a_setup_that_fails_is_failed_on_head_alone_and_unchecked_on_both(project):
    good, bad = project.commit({"needed": ""}), project.commit({"needed": None})
    environments = project.environments(good, setup="cat needed", a="true", b="true")
    evidence = collect_evidence(environments, good, bad)
    assert (evidence.grade, names(evidence.broken)) == ("failed", ["setup"])
    assert "No such file" in evidence.broken[0].output
    assert collect_evidence(environments, bad, project.commit({"other": ""})).grade == "unchecked"
    assert collect_evidence(environments, bad, good).grade == "checked"


def test_a_time_out_is_never_cached(project):
    commit = project.commit(CART)
    environments = project.environments(commit, minutes=0.003, tests="sleep 30")
    for runs in (1, 2):
        evidence = collect_evidence(environments, commit, commit)
        assert (evidence.grade, project.count("Running")) == ("unchecked", runs)
    assert "`minutes`" in evidence.unusable[0].why


def test_a_repository_with_no_checks_is_unchecked(project):
    evidence = project.evidence_for(CART, {"cart.py": FIXED})
    assert (evidence.grade, project.progress) == ("unchecked", [])
    assert ".github/zero.yml" in evidence.unusable[0].why


def test_missing_programs_and_modules_are_named_but_not_the_repositorys_own_scripts(project):
    commit = project.commit(CART)
    checks = {"a": "no-such-tool --all", "b": "python -m no_such_module", "c": "./later.sh", "d": "false"}
    assert missing_tools(project.environments(commit, **checks), commit) == ["no-such-tool", "no_such_module"]
    assert missing_tools(project.environments(commit, setup="no-installer", a="true"), commit) == [
        "no-installer"
    ]


def test_an_agent_runs_a_named_check_through_the_cache(project):
    commit = project.commit(CART | {"tests/test_old.py": suite(old="False")})
    environments = project.environments(commit, tests=PYTEST)
    text = run_check(environments, commit, "tests")
    assert "1 passed, 1 failed, 0 skipped.\nFailed: tests.test_old::test_old" in text
    assert (run_check(environments, commit, "tests"), project.count("Running")) == (text, 1)
    assert "The checks are: tests" in run_check(environments, commit, "lint")


def test_a_result_is_not_reused_once_the_operators_mounts_change(project):
    shared = project.root / "shared files"
    (shared / "deep").mkdir(parents=True)
    commit = project.commit(CART)

    def seen(*mounts):
        project.sandbox = Bubblewrap(ENVIRON, mounts=mounts)
        environments = project.environments(commit, read=f"cat '{shared}/deep/data' || echo none")
        return run_check(environments, commit, "read").splitlines()[-1]

    (shared / "deep/data").write_text("one")
    assert (seen(), seen(shared), seen(shared), project.count("Running")) == ("none", "one", "one", 2)
    (shared / "deep/data").write_text("two")
    assert seen(shared) == "two"


def test_base_is_rerun_before_a_change_fails_since_its_cached_result_may_be_stale(project, server):
    base = project.commit({"needed": ""})
    setup, gate = f"{download(server)} > day", 'test -e needed; test "$(cat day)" -le 2'
    for needed, grade in ((None, "failed"), ("again", "unchecked")):
        environments = project.environments(base, setup=setup, hosts=[server], gate=gate)
        assert collect_evidence(environments, base, project.commit({"needed": needed})).grade == grade


def test_a_failed_setup_reproduces_no_finding_and_is_not_held_against_its_script(project):
    base, head = project.commit(CART), project.commit({"cart.py": None})
    reproduce = Reproducer(project.environments(base, setup="test -f cart.py", tests=PYTEST), base, head)
    finding = reproduce(Finding(severity="blocker", message="Wrong.", reproduce="true"))

    assert finding.script == "cannot run"
    assert with_broken_scripts(Reviewed(summary="", findings=[finding])) == []


def test_independent_tests_that_could_not_start_are_not_said_to_pass_on_base(project):
    files = {"tests/test_more.py": suite(three="total([1, 2, 3]) == 6")}
    base, tests = project.commit(CART), project.commit(files)
    wrote = WroteTests(summary="", commit=tests, files=list(files))
    found = independent_tests(project.environments(base, setup="false", tests=PYTEST), base, base, wrote)

    assert found.why_none == "the checks did not finish with the test author's files"
