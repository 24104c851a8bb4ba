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


def needs(program):
    return pytest.mark.skipif(not shutil.which(program, path=ENVIRON["PATH"]), reason=f"needs {program}")


def inside(folder, files):
    return {f"{folder}/{path}": text for path, text in files.items()}


def workflow(command):
    return {".github/workflows/ci.yml": f"on: push\njobs: {{test: {{steps: [{{run: {command}}}]}}}}"}


def node_package(value, *expected):
    test = "require('node:test')('is {0}', () => require('assert')(require('../cart') >= {0}))"
    return {
        "package.json": json.dumps({"scripts": {"test": "node --test test/*.js"}}),
        "cart.js": f"module.exports = {value}",
        **{f"test/{number}.js": test.format(number) for number in expected},
    }


@needs_node
def test_a_fix_in_one_folder_is_proven_without_running_another_languages_tests(tmp_path):
    before = inside("services/api", CART | {"requirements.txt": ""}) | inside("shop", node_package(1, 1))
    after = {"cart.py": FIXED, "tests/test_more.py": suite(three="total([1, 2, 3]) == 6")}
    evidence = detected_evidence(tmp_path, before, inside("services/api", after))
    assert (evidence.grade, names(evidence.fixed)) == ("proven", ["test_three"])
    assert [check.name for check in evidence.checks] == ["pytest in services/api"]


@pytest.mark.slow
@needs_node
def test_a_workspaces_package_is_proven_through_the_package_that_it_imports(tmp_path):
    root = {"workspaces": ["packages/*"], "scripts": {"test": "npm test --workspaces"}}
    before = {
        "package.json": json.dumps(root),
        ".npmrc": "offline=true\naudit=false",
        "packages/price/package.json": '{"name": "price", "version": "1.0.0"}',
        "packages/price/index.js": "module.exports = 1",
        **inside("packages/cart", node_package("require('price')", 1)),
    }
    after = inside("packages/cart", node_package("require('price')", 2))
    evidence = detected_evidence(tmp_path, before, after | {"packages/price/index.js": "module.exports = 2"})
    assert (evidence.grade, names(evidence.fixed)) == ("proven", ["is 2"])


def unittest_project(value, expected):
    test = f"class Cart(unittest.TestCase):\n  def test_{expected}(self): assert cart.TOTAL >= {expected}"
    files = {"cart.py": f"TOTAL = {value}", f"tests/test_{expected}.py": f"import cart, unittest\n{test}"}
    return files | workflow("python -m unittest discover -s tests")


def rspec_project(value, expected):
    spec = f"describe('cart') {{ it('test_{expected}') {{ expect(TOTAL).to be >= {expected} }} }}"
    return {"lib/cart.rb": f"TOTAL = {value}", f"spec/cart{expected}_spec.rb": f"require 'cart'\n{spec}"}


def minitest_project(value, expected):
    test = f"class CartTest < Minitest::Test\n  def test_{expected}() assert TOTAL >= {expected} end\nend"
    requires = "require 'minitest/autorun'\nrequire 'cart'\n"
    return {"lib/cart.rb": f"TOTAL = {value}", f"test/cart{expected}_test.rb": requires + test}


def cmake_project(value, expected):
    lists = """cmake_minimum_required(VERSION 3.16)
        project(cart C)
        enable_testing()
        file(GLOB tests tests/*.c)
        foreach(test ${tests})
          get_filename_component(name ${test} NAME_WE)
          add_executable(${name} ${test} cart.c)
          add_test(${name} ${name})
        endforeach()"""
    test = f"extern int total; int main(void) {{ return total < {expected}; }}"
    return {"CMakeLists.txt": lists, "cart.c": f"int total = {value};", f"tests/test_{expected}.c": test}


@pytest.mark.slow
@pytest.mark.parametrize(
    "project",
    [
        unittest_project,
        pytest.param(rspec_project, marks=needs("rspec")),
        pytest.param(minitest_project, marks=needs("rspec")),
        pytest.param(cmake_project, marks=needs("ctest")),
    ],
)
def test_each_runner_names_the_test_that_proves_a_fix(tmp_path, project):
    evidence = detected_evidence(tmp_path, project(1, expected=1), project(2, expected=2))
    assert evidence.grade == "proven", evidence
    [fixed] = evidence.fixed
    assert fixed.name.endswith("test_2")
