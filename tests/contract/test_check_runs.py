"""Which checks and tests run for a change, on real git, the real sandbox and real runners."""

from dataclasses import replace

import pytest
from test_evidence import BUGGY, CART, ENVIRON, FIXED, PYTEST, Project, names, suite

from zerowright.core.config.policy import Policy
from zerowright.evidence.collect import collect_evidence, run_check
from zerowright.sandbox.bubblewrap import Bubblewrap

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
