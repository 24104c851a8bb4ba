"""Projects with no configuration, run by their real tools in the real sandbox."""

import json
import os
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from test_evidence import CART, ENVIRON, FIXED, Project, names, needs_node, suite

from zerowright.core.config.policy import Policy
from zerowright.environment.detection.detect import complete_policy
from zerowright.evidence.collect import collect_evidence
from zerowright.sandbox.bubblewrap import Bubblewrap

CARGO = shutil.which("cargo")


def detected_evidence(root, before, after, environ=ENVIRON):
    project = Project(root, Bubblewrap(environ))
    base, head = project.commit(before), project.commit(after)
    policy, _ = complete_policy(Policy(), project.mirror, base)
    assert policy.setup == []
    return collect_evidence(replace(project.environments(base), policy=policy, environ=environ), base, head)


def test_pytest_proves_a_fix_in_loose_files(tmp_path):
    after = {"cart.py": FIXED, "tests/test_more.py": suite(three="total([1, 2, 3]) == 6")}
    evidence = detected_evidence(tmp_path, CART, after)
    assert (evidence.grade, names(evidence.fixed)) == ("proven", ["test_three"])


@needs_node
def test_nodes_runner_proves_a_fix_through_a_script_that_calls_another(tmp_path):
    def test(name, expression):
        return f"require('node:test')('{name}', () => require('assert')(require('../cart').{expression}))"

    before = {
        "package.json": json.dumps({"scripts": {"test": "npm run unit", "unit": "node --test test/*.js"}}),
        "cart.js": "exports.total = items => items[0]",
        "test/one.js": test("one", "total([1]) === 1"),
    }
    after = {
        "cart.js": "exports.total = items => items.reduce((a, b) => a + b)",
        "test/two.js": test("two", "total([1, 2]) === 3"),
    }
    evidence = detected_evidence(tmp_path, before, after)
    assert (evidence.grade, names(evidence.fixed)) == ("proven", ["two"])


@pytest.mark.skipif(not CARGO, reason="cargo is not installed")
def test_cargo_names_the_test_that_a_change_breaks(tmp_path):
    source = "pub fn two() -> u8 { 2 }\n#[test] fn even() { assert_eq!(two(), 2) }\n#[test] fn other() {}\n"
    manifest = '[package]\nname = "cart"\nversion = "0.1.0"\n[lib]\ndoctest = false\n'
    environ = {"PATH": f"{Path(CARGO).parent}{os.pathsep}{ENVIRON['PATH']}"}
    before = {"Cargo.toml": manifest, "src/lib.rs": source}
    evidence = detected_evidence(tmp_path, before, {"src/lib.rs": source.replace("{ 2 }", "{ 3 }")}, environ)
    assert (evidence.grade, names(evidence.broken)) == ("failed", ["even"])
    assert "left: 3" in evidence.broken[0].output


@pytest.mark.skipif(not shutil.which("make"), reason="make is not installed")
def test_make_test_goes_by_exit_status(tmp_path):
    before = {"Makefile": "test:\n\tsh total.sh | grep 3\n", "total.sh": "echo 3"}
    assert detected_evidence(tmp_path, before, {"total.sh": "echo 4"}).grade == "failed"
