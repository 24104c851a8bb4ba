"""Which checks and tests run for a change, on real git, the real sandbox and real runners."""

import os
import shutil
from dataclasses import replace

import pytest
from test_evidence import (
    BUGGY,
    CART,
    ENVIRON,
    FIXED,
    JS,
    JS_FIXED,
    NODE_TEST,
    PYTEST,
    Project,
    names,
    needs_node,
    script,
    suite,
)

from zerowright.core.config.policy import Check, Policy
from zerowright.evidence import selection
from zerowright.evidence.collect import collect_evidence, run_check
from zerowright.evidence.outcome import CaseResult, CaseStatus, CheckOutcome
from zerowright.evidence.shared_setup import swapped_files
from zerowright.sandbox.bubblewrap import Bubblewrap
from zerowright.sandbox.unconfined import Unconfined

THREE = suite(three="total([1, 2, 3]) == 6")


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path, Bubblewrap(ENVIRON))


def under(project, base, **policy):
    return replace(project.environments(base), policy=Policy(**policy))


def test_a_check_runs_in_its_dir_and_only_if_its_paths_match(project):
    base = project.commit({f"my api/{path}": text for path, text in CART.items()} | {"web/a.js": ""})
    api = {"name": "api", "dir": "my api", "paths": "my api/**", "run": PYTEST}
    environments = under(project, base, checks=[api, {"name": "web", "paths": "web/", "run": "false"}])

    evidence = collect_evidence(environments, base, project.commit({"tool.py": BUGGY}))
    assert (evidence.grade, project.progress) == ("unchecked", [])
    assert "none covers `tool.py`" in evidence.unusable[0].why

    head = project.commit({"my api/cart.py": FIXED, "my api/tests/test_more.py": THREE})
    evidence = collect_evidence(environments, base, head)
    assert (evidence.grade, names(evidence.fixed), len(evidence.checks)) == ("proven", ["test_three"], 1)
    assert evidence.notes == [
        "Skipped, since no changed file matches the check's `paths`: `web`.",
        "No check covers `tool.py`.",
    ]


def test_a_file_moved_out_of_a_checks_paths_runs_the_check(project):
    base = project.commit({"web/a.js": BUGGY})
    environments = under(project, base, checks=[{"name": "web", "paths": "web/", "run": "cat web/a.js"}])
    assert collect_evidence(environments, base, project.commit({"web/a.js": None, "a.js": BUGGY})).broken


def test_a_virtualenv_in_the_dir_leads_the_path_and_a_missing_dir_is_named(project):
    commit = project.commit({"api/a": ""})
    checks = [{"name": name, "dir": name, "run": "echo ${PATH%%:*}"} for name in ("api", "gone")]
    environments = under(project, commit, setup="mkdir -p api/.venv/bin", checks=checks)
    assert run_check(environments, commit, "api").endswith("/workspace/api/.venv/bin")
    assert "`dir` that does not exist" in collect_evidence(environments, commit, commit).unusable[0].why


def test_a_result_is_not_reused_under_another_dir_or_environment(project):
    commit, check = project.commit({"a/a": ""}), {"name": "c", "run": "true"}
    for policy in ({}, {}, {"env": {"A": "1"}}, {"install": "true"}, {"checks": [check | {"dir": "a"}]}):
        run_check(under(project, commit, **{"checks": [check]} | policy), commit, "c")
    assert project.count("Running") == 4


def test_tests_that_need_an_absent_service_or_program_leave_a_change_unchecked(project):
    before = CART | {"tests/test_db.py": suite(db="__import__('os').environ['DATABASE_URL']")}
    program = "import subprocess\ndef test_it():\n    subprocess.run(['no-such-tool'])\n"
    evidence = project.evidence_for(before, {"cart.py": FIXED, "tests/test_tool.py": program}, tests=PYTEST)
    assert (evidence.grade, evidence.old_failures, evidence.broken) == ("unchecked", 0, [])
    messages = " ".join(each.why for each in evidence.unusable)
    assert "`services: [postgres]`" in messages
    assert "the program `no-such-tool`" in messages


def test_a_test_of_a_new_constant_is_exercised_and_not_fixed(project):
    tests = suite(limit="__import__('cart').LIMIT == 5", star="LIMIT", three="total([1, 2, 3]) == 6")
    after = {"cart.py": f"{FIXED}LIMIT = 5\n", "tests/test_more.py": tests}
    evidence = project.evidence_for(CART, after, tests=PYTEST)
    assert (names(evidence.exercised), names(evidence.fixed)) == (["test_limit", "test_star"], ["test_three"])


def runs(project):
    return sorted(line.removeprefix("Running tests on ") for line in project.progress if "Running" in line)


def test_only_base_and_head_run_the_whole_suite(project):
    after = {"cart.py": FIXED, "tests/test_more.py": THREE}
    evidence = project.evidence_for(CART, after, tests=PYTEST)
    assert (evidence.grade, names(evidence.fixed)) == ("proven", ["test_three"])
    assert runs(project) == [
        "base",
        "head",
        "head's tests on base's code (1 test file left out)",
        "head's tests on base's code, again (1 test file left out)",
        "head, again (1 test file left out)",
    ]


def test_a_rerun_under_pytest_repeats_only_the_tests_that_differ(project):
    project.sandbox, log = Unconfined(ENVIRON), project.root / "log"
    tests = suite(three="total([1, 2, 3]) == 6", same=f"open('{log}', 'a').write('x')")
    evidence = project.evidence_for(CART, {"cart.py": FIXED, "tests/test_more.py": tests}, tests=PYTEST)
    assert (evidence.grade, len(runs(project)), log.read_text()) == ("proven", 5, "xx")


@needs_node
@pytest.mark.parametrize("name", ["sums", "adds"], ids=["a new name", "the name of another file's test"])
def test_files_are_left_out_of_a_report_that_names_none(project, name):
    test = script(f"it('{name}', () => assert.equal(total([1, 2, 3]), 6));")
    evidence = project.evidence_for(JS, {"cart.mjs": JS_FIXED, "test/b.test.mjs": test}, tests=NODE_TEST)
    assert (evidence.grade, names(evidence.fixed)) == ("proven", [name])
    assert sum("left out" not in run for run in runs(project)) == 2


@needs_node
@pytest.mark.slow
def test_an_edited_test_is_flagged_although_another_file_has_a_test_of_its_name(project):
    before, after = (script(f"it('adds', () => assert.equal(total([1, 2, 3]), {sum}));") for sum in (3, 6))
    change = {"cart.mjs": JS_FIXED, "test/b.test.mjs": after}
    evidence = project.evidence_for(JS | {"test/b.test.mjs": before}, change, tests=NODE_TEST)
    assert [each.why for each in evidence.weakened] == ["fails in its original form"]
    assert sum("left out" not in run for run in runs(project)) == 2


@needs_node
@pytest.mark.slow
def test_the_tests_of_a_file_that_cannot_be_left_out_do_not_count_as_removed(project):
    before = JS | {"test/generated.mjs": script("for (const name of ['x']) it(name, () => {});")}
    test = script("it('sums', () => assert.equal(total([1, 2, 3]), 6));")
    evidence = project.evidence_for(before, {"cart.mjs": JS_FIXED, "test/b.test.mjs": test}, tests=NODE_TEST)
    assert (evidence.grade, evidence.weakened) == ("proven", [])


def test_ava_is_left_two_files_since_it_names_tests_otherwise_with_one(project):
    commit = project.commit(dict.fromkeys(["a.test.js", "b.test.js", "c.test.js"], ""))
    found = selection.TestFiles(project.mirror, Check(name="c", run="npx ava --tap"), [commit])
    assert found.others(["c.test.js"], like=CheckOutcome()) == ("b.test.js",)


def test_the_policys_own_options_reach_pytest(project):
    commit = project.commit(CART | {"tests/test_more.py": THREE})
    policy = {"env": {"PYTEST_ADDOPTS": "-k two"}, "checks": [{"name": "c", "run": PYTEST}]}
    assert "1 passed, 0 failed" in run_check(under(project, commit, **policy), commit, "c")


@pytest.mark.parametrize("imported", ["./send", "./send.js", "../test/send", "/send", "./routes/"])
def test_javascript_test_files_are_found_by_what_they_declare_and_kept_for_their_importers(project, imported):
    tests = ["test/send.js", "test/routes/index.js", "a/test/index.js"]
    others = {
        "test/uses.js": f"require('{imported}')\ntest('a', () => {{}})",
        "test/shared.js": "exports.behaves = () => {\n  it('a', () => {})\n}",
        "test/setup.js": "test.beforeEach(() => {})",
        "test/fixtures/a.js": "it('a', () => {})",
        "lib/index.js": "test('a')",
    }
    declaring = "const a = require('../../lib/index.js')\ndescribe('a', () => {})"
    base = project.commit(dict.fromkeys([*tests, "test/now_a_helper.js"], declaring) | others)
    head = project.commit({"test/now_a_helper.js": "exports.a = 1"})
    found = selection.TestFiles(project.mirror, Check(name="c", run="true"), [base, head])
    assert found.paths == {*tests, "test/uses.js"}
    assert found.needed_by(["test/uses.js"]) == {"test/uses.js", tests["routes" in imported]}


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("go"), reason="Go is not installed")
def test_a_rerun_in_go_repeats_only_the_tests_that_differ(project):
    environ = {"PATH": os.environ["PATH"], "HOME": str(project.root)}
    project.sandbox, log = Unconfined(environ), project.root / "log"
    header = 'package cart\nimport ("os/exec"; "testing")\n'
    same = f'func TestSame(t *testing.T) {{ exec.Command("sh", "-c", "printf x >> {log}").Run() }}\n'
    new = 'func TestNew(t *testing.T) { t.Run("a b", func(t *testing.T) { if N != 2 { t.Fail() } }) }\n'
    before = {"go.mod": "module cart\n", "a.go": "package cart\nconst N = 1", "a_test.go": header + same}
    after = {"a.go": "package cart\nconst N = 2", "a_test.go": header + same + new}
    run = f'GOCACHE={project.root}/go go test -json -vet=off -count=1 ./... > "$ZERO_JUNIT"'
    evidence = project.evidence_for(before, after, tests=run)
    assert (evidence.grade, len(runs(project)), log.read_text()) == ("proven", 6, "xxxx")


@pytest.mark.slow
def test_a_test_that_fails_only_without_another_file_proves_nothing(project):
    before = CART | {"tests/test_a.py": "import cart\ndef test_a():\n    cart.ready = True\n"}
    after = {"cart.py": FIXED, "tests/test_z.py": suite(ready="vars(__import__('cart')).get('ready')")}
    assert project.evidence_for(before, after, tests=PYTEST).grade == "checked"


@pytest.mark.slow
def test_a_new_test_file_that_patches_the_code_cannot_hide_a_break(project):
    after = {
        "cart.py": "total = len\n",
        "tests/test_a.py": "import cart\ncart.total = sum\ndef test_a(): pass\n",
    }
    assert names(project.evidence_for(CART, after, tests=PYTEST).weakened) == ["test_two"]


@pytest.mark.slow
def test_a_changed_test_file_that_others_import_runs_them_too(project):
    before = CART | {
        "test_base.py": "WANT = 3\n",
        "test_uses.py": "from test_base import WANT\n" + suite(uses="total([1, 2, 3]) == WANT"),
    }
    evidence = project.evidence_for(before, {"cart.py": FIXED, "test_base.py": "WANT = 6\n"}, tests=PYTEST)
    assert names(evidence.weakened) == ["test_uses"]
    assert "base's tests on head's code (1 test file left out)" in runs(project)


@pytest.mark.parametrize(
    ("setup", "changed", "shares"),
    [
        ("uv pip install -e '.[test]'", "tests/test_more.py", True),
        ("cd api && uv sync --inexact", "tests/test_more.py", True),
        ("uv pip install .", "tests/test_more.py", False),
        ("uv pip install -e . && make", "tests/test_more.py", False),
        ("uv pip install -e .", "tests/helper.pyx", False),
        ("uv pip install -e .", "tests/plugin/setup.py", False),
    ],
)
def test_swapped_python_tests_share_a_setup_that_cannot_have_copied_them(project, setup, changed, shares):
    base, head = project.commit(CART), project.commit({changed: THREE})
    environments = under(project, base, setup=[setup])
    assert swapped_files(environments, base, head) == ({changed: THREE.encode()} if shares else None)
    assert swapped_files(environments, head, base) == ({changed: None} if shares else None)


def test_an_executable_or_a_link_is_not_swapped_as_a_plain_file(project):
    base, helper = project.commit(CART), project.source / "tests/helper.py"
    environments = under(project, base, setup=["uv sync"])
    plain = project.commit({"tests/helper.py": "print(1)"})
    helper.chmod(0o755)
    executable = project.commit({"tests/test_more.py": THREE})
    helper.unlink()
    helper.symlink_to("test_more.py")
    link = project.commit({})
    for pair in ((base, executable), (plain, executable), (base, link), (link, plain)):
        assert swapped_files(environments, *pair) is None


@pytest.mark.slow
def test_swapped_tests_give_the_same_grade_in_a_shared_setup(project):
    # With base's tests, head's new folder must be gone, and not merely empty.
    old = suite(
        wrong="total([1, 2, 3]) != 6",
        folders="not __import__('os').path.exists('tests/new')",
        index="__import__('subprocess').getoutput('git ls-files --deleted; git status --short -uno') == ''",
    )
    base = project.commit(CART | {"tests/test_old.py": old})
    new = {"tests/test_old.py": suite(folders="True", index="True"), "tests/new/test_more.py": THREE}
    head = project.commit({"cart.py": FIXED, **new})
    environments = under(project, base, setup=["uv sync --help"], checks=[Check(name="tests", run=PYTEST)])
    evidence = collect_evidence(environments, base, head)
    assert (names(evidence.fixed), names(evidence.weakened)) == (["test_three"], ["test_wrong"])
    assert sum(line.startswith("Setting up") for line in project.progress) == 2


@pytest.mark.slow
@pytest.mark.parametrize("tests", [PYTEST, f"{PYTEST} | cat"], ids=["exits with 1", "exits with 0"])
def test_a_cached_failure_on_base_excuses_nothing_once_its_cause_is_gone(project, tests):
    # The sandbox's fingerprint does not cover this file, so it stands for a cause such as the date.
    project.sandbox, cause = Unconfined(ENVIRON), project.root / "cause"
    test = suite(one=f"total([1]) == 1 and not __import__('os').path.exists('{cause}')")
    base = project.commit(CART | {"tests/test_one.py": test})
    cause.touch()
    assert "1 failed" in run_check(project.environments(base, tests=tests), base, "tests")
    cause.unlink()
    head = project.commit({"cart.py": "def total(items):\n    return 3\n"})
    evidence = collect_evidence(project.environments(base, tests=tests), base, head)
    assert (names(evidence.broken), evidence.old_failures) == (["test_one"], 0)


def test_a_run_that_lacked_disk_is_not_cached(project):
    commit = project.commit(CART)
    environments = project.environments(commit, tests="echo No space left on device; false")
    assert "disk space" in collect_evidence(environments, commit, commit).unusable[0].why
    run_check(environments, commit, "tests")
    assert project.count("Running") == 2


def test_checks_take_turns_where_they_could_share_a_file(project):
    project.sandbox = Unconfined(ENVIRON)
    run = f"mkdir '{project.root}/lock'; sleep 0.2; rmdir '{project.root}/lock'"
    evidence = project.evidence_for(CART, {"cart.py": FIXED}, a=run, b=f"{run}; :")
    assert [(each.base.exit_code, each.head.exit_code) for each in evidence.checks] == [(0, 0)] * 2


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("cargo"), reason="cargo is not installed")
def test_a_rust_fix_with_an_inline_test_is_proven(project):
    def library(total, *tests):
        body = "".join(
            f"#[test] fn {name}() {{ assert_eq!(super::total(&[{items}]), 3); }}\n" for name, items in tests
        )
        return f"pub fn total(all: &[u8]) -> u8 {{ {total} }}\n#[cfg(test)]\nmod tests {{\n{body}}}\n"

    environ = {name: os.environ[name] for name in ("PATH", "HOME", "RUSTUP_HOME") if name in os.environ}
    project.sandbox = Bubblewrap(environ)
    manifest = '[package]\nname = "cart"\nversion = "0.1.0"\nedition = "2021"\n'
    before = {"Cargo.toml": manifest, "src/lib.rs": library("all[0] + all[1]", ("two", "1, 2"))}
    after = {"src/lib.rs": library("all.iter().sum()", ("two", "1, 2"), ("three", "1, 1, 1"))}
    evidence = project.evidence_for(before, after, tests='cargo test --offline --lib > "$ZERO_JUNIT"')
    assert (evidence.grade, names(evidence.fixed), evidence.notes) == ("proven", ["three"], [])


@pytest.mark.parametrize(
    ("places", "units"),
    [
        (["example.org/m", "example.org/m/a/b"], ["/", "a/b/"]),
        (["tests.test_a.TestClass", "web/a.test.js"], ["tests/test_a.py", "web/a.test.js"]),
        (["example.org/a/b", "example.org/a/b/a/b"], []),
        (["test_a"], []),
        (["tests.test_a", ""], []),
    ],
)
def test_a_reported_test_is_traced_to_its_file_or_package_only_if_that_is_certain(project, places, units):
    files = ["m_test.go", "a/b/b_test.go", "tests/test_a.py", "other/test_a.py", "web/a.test.js"]
    commit = project.commit(dict.fromkeys(files, ""))
    cases = {place: CaseResult(status=CaseStatus.PASSED, name="t", place=place) for place in places}
    found = selection.TestFiles(project.mirror, Check(name="c", run="true"), [commit])
    assert list(found.units_by_test(CheckOutcome(tests=cases)).values()) == units
