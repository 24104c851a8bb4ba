import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from zerowright.core.config.policy import Policy
from zerowright.environment.detection.detect import complete_from
from zerowright.environment.detection.project import Project
from zerowright.evidence.reports.read import UnreadableReport, read_report

PYTEST = 'python3 -m pytest --junitxml="$ZERO_JUNIT"'
JEST = 'jest --ci --json --outputFile="$ZERO_JUNIT"'
VENV = "python3 -m venv .venv"
TESTS = {"tests/test_cart.py": ""}
NAMED = '[project]\nname = "cart"\n'
BUILT = NAMED + "[build-system]\n"
POETRY = '[tool.poetry]\nname = "cart"\n'


def completed(files, **policy):
    return complete_from(Policy(**policy), Project(files, lambda path: files[path].encode()))


def detect(files, **policy):
    policy, _ = completed(files, **policy)
    return policy.setup, {check.name: check.run for check in policy.checks}


def package(test="jest", scripts=(), **fields):
    return {"package.json": json.dumps({"scripts": {"test": test, **dict(scripts)}, **fields})}


@pytest.mark.parametrize(
    "files",
    [
        TESTS,
        TESTS | {"pyproject.toml": "[tool.pytest]\n", "requirements.txt": "# none yet\n"},
        TESTS | {"pyproject.toml": NAMED, "cart.py": ""},
        package("node --test", dependencies={}) | {"package-lock.json": "{}"},
        {"go.mod": "module cart\n"},
        {"go.mod": "require example.org/a v1.0.0\n", "vendor/modules.txt": ""},
        {"Cargo.toml": '[dependencies]\ninner = {path = "inner"}\n'},
        {"Makefile": "all test: cart\n\t./cart\n"},
    ],
)
def test_a_project_with_nothing_to_install_gets_a_check_and_no_setup(files):
    setup, checks = detect(files)
    assert (setup, len(checks)) == ([], 1)


@pytest.mark.parametrize(
    ("files", "installs"),
    [
        ({"pyproject.toml": BUILT}, ["-e . pytest"]),
        (
            {"pyproject.toml": BUILT + "[project.optional-dependencies]\ndev=[]\ntest=[]"},
            ["-e '.[test]' pytest"],
        ),
        (
            {"pyproject.toml": BUILT + "[dependency-groups]\ndev=[]"},
            ["'pip>=25.1'", "-e . --group dev pytest"],
        ),
        ({"setup.py": "setup(extras_require={'docs': [], 'tests': []})"}, ["-e '.[tests]' pytest"]),
        ({"setup.py": "", "setup.cfg": "[options.extras_require]\ntesting = a"}, ["-e '.[testing]' pytest"]),
        (
            dict.fromkeys(["requirements.txt", "requirements-dev.txt", "docs/requirements.txt"], "six"),
            ["-r requirements-dev.txt -r requirements.txt pytest"],
        ),
        ({"setup.py": "", "requirements.txt": "six --hash=x"}, ["-r requirements.txt", "-e . pytest"]),
        (
            {
                "tox.ini": "[testenv]\ndeps =\n  six>=1 # why\n  py27: mock\n  -r{toxinidir}/a.txt",
                "a.txt": "",
            },
            ["'six>=1' -r a.txt pytest"],
        ),
    ],
)
def test_pip_installs_the_project_and_what_its_tests_need(files, installs):
    assert detect(TESTS | files) == (
        [VENV, *(f"pip install {words}" for words in installs)],
        {"pytest": PYTEST},
    )


@pytest.mark.parametrize(
    ("manifest", "beside", "commands"),
    [
        (
            BUILT + "[dependency-groups]\ntest=[]",
            "uv.lock",
            ["uv sync --group test", "uv pip install pytest"],
        ),
        (NAMED + 'dependencies = ["six"]', "app.py", ["uv sync", "uv pip install pytest"]),
        (NAMED + "[tool.uv]\nmanaged = true", "src/cart.py", ["uv sync", "uv pip install -e . pytest"]),
        (POETRY + "group.test = {}", "cart.py", [VENV, "poetry install --with test", "pip install pytest"]),
        (POETRY, "app.py", [VENV, "poetry install --no-root", "pip install pytest"]),
    ],
)
def test_uv_and_poetry_are_installed_when_the_host_lacks_them(manifest, beside, commands):
    (install_tool, *rest), _ = detect(TESTS | {"pyproject.toml": manifest, beside: ""})
    assert install_tool.startswith(f"command -v {'poetry' if VENV in commands else 'uv'} || ")
    assert rest == commands


def test_pytest_is_given_a_src_folder_or_a_lone_test_file():
    assert detect(TESTS | {"src/cart.py": ""})[1] == {"pytest": f"PYTHONPATH=src {PYTEST}"}
    assert detect({"tests.py": ""})[1] == {"pytest": f"{PYTEST} tests.py"}


@pytest.mark.parametrize(
    ("files", "pinned", "words"),
    [
        ({}, "", "npm install"),
        ({"package-lock.json": ""}, "", "npm ci"),
        ({"pnpm-lock.yaml": "lockfileVersion: '6.0'"}, "", "pnpm@8"),
        ({"yarn.lock": ""}, "pnpm@9.1.0+sha512.abc", "pnpm@9.1.0"),
        ({"yarn.lock": ""}, "", " yarn@1"),
        ({"yarn.lock": "__metadata:"}, "", "@yarnpkg/cli-dist@4"),
    ],
)
def test_the_package_manager_is_the_pinned_one_or_the_lockfiles(files, pinned, words):
    setup, _ = detect(files | package(devDependencies={"jest": "*"}, packageManager=pinned))
    assert setup[0].endswith(words)


def test_modern_yarn_may_write_the_lockfile_that_a_project_lacks():
    setup, _ = detect(package(devDependencies={"jest": "*"}, packageManager="yarn@4.5.0"))
    assert setup[1].endswith("yarn install --no-immutable")


@pytest.mark.parametrize(
    ("script", "name", "start", "end"),
    [
        (
            "node --test --test-reporter=tap test/",
            "node tests",
            "node --test --test-reporter=spec",
            '" test/',
        ),
        ("c8 node --import tsx --test", "node tests", "npx c8 node --import tsx --test ", '"$ZERO_JUNIT"'),
        ("vitest run", "vitest", "npx vitest run --run", '.junit="$ZERO_JUNIT"'),
        ("cross-env TZ=UTC jest --watch", "jest", "TZ=UTC npx jest --ci", JEST),
        ("node --no-warnings node_modules/jest/bin/jest.js", "jest", "node --no-warnings", '"$ZERO_JUNIT"'),
        ("nyc mocha --bail -R dot test/", "mocha", "npx nyc mocha test/ --reporter=xunit", '"$ZERO_JUNIT"'),
        ("tsc && jest", "jest", "npx -c tsc && npx jest", JEST),
        *((other, "npm test", "npm test", "npm test") for other in ("ava", "jest | cat", "jest && mocha")),
    ],
)
def test_a_known_runner_is_made_to_report_and_any_other_goes_by_exit_status(script, name, start, end):
    [(found, command)] = detect(package(script))[1].items()
    assert (found, command[: len(start)], command[-len(end) :]) == (name, start, end)


def test_a_chained_linter_becomes_its_own_check_and_a_build_stays_before_the_tests():
    scripts = {"lint": "eslint .", "unit": "jest", "pretest": "npm run build", "build": "tsc"}
    _, checks = detect(package("npm run lint && yarn unit", scripts))
    assert checks == {"jest": f"npm run build && npx {JEST}", "lint": "npm run lint"}


def test_a_script_that_calls_itself_goes_by_exit_status():
    assert detect(package(" && ".join(["npm test"] * 80)))[1] == {"npm test": "npm test"}


def test_two_ecosystems_get_both_and_make_is_the_last_resort():
    files = {"go.mod": "require (\n)", "Cargo.toml": '[dependencies]\nlog = "1"', "Makefile": "test:\n"}
    setup, checks = detect(files)
    assert (setup, list(checks)) == (["go mod download", "cargo fetch"], ["go test", "cargo test"])


def test_a_project_in_a_usual_subfolder_is_run_there():
    files = {"frontend/package.json": package(dependencies={"jest": "*"})["package.json"]}
    assert detect(TESTS | files) == (
        ["cd frontend && npm install"],
        {"pytest": PYTEST, "jest in frontend": f"cd frontend && npx {JEST}"},
    )


@pytest.mark.parametrize(
    ("policy", "setup"),
    [
        ({"checks": []}, []),
        ({"setup": []}, []),
        ({"checks": [{"name": "a", "run": "grep -q total cart.py"}]}, []),
        ({"checks": [{"name": "a", "run": "npm test"}]}, ["npm install"]),
        ({"checks": [{"name": "a", "run": "./ci.sh"}]}, [VENV, "pip install -e . pytest", "npm install"]),
    ],
)
def test_configured_values_are_kept_and_only_what_a_check_needs_is_set_up(policy, setup):
    found, checks = detect(TESTS | {"setup.py": ""} | package(dependencies={"a": "1"}), **policy)
    assert (found, len(checks)) == (setup, len(policy.get("checks", ["pytest", "jest"])))


def test_nothing_detected_shows_a_configuration_that_parses():
    files = package('echo "Error: no test specified" && exit 1') | {"Makefile": "test := 1", "setup.py": ""}
    policy, [note] = completed(files)
    assert (policy.setup, policy.checks) == ([], [])
    assert Policy.parse(note.split("`")[-2].encode()).checks


def test_a_byte_order_mark_and_crlf_change_nothing():
    files = TESTS | package(dependencies={"a": "1"}) | {"pyproject.toml": BUILT, "Makefile": "test:\n"}
    assert detect({path: "\ufeff" + text.replace("\n", "\r\n") for path, text in files.items()}) == detect(
        files
    )


KEYS = st.sampled_from(["scripts", "test", "dependencies", "packageManager", "workspaces"])
MANIFESTS = st.sampled_from(
    ["package.json", "pyproject.toml", "tox.ini", "setup.cfg", "Cargo.toml", "go.mod"]
)
JSON = st.recursive(st.text() | st.none(), lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner))
ODD = st.sampled_from(["project = 1", "tool.poetry = [1]", "target = {a = 1}", "[testenv]\n x", "[" * 5000])


@given(st.dictionaries(MANIFESTS, st.text() | ODD | JSON.map(json.dumps)))
def test_a_malformed_manifest_does_not_stop_detection(files):
    assert detect(TESTS | files)[1]["pytest"] == PYTEST


def statuses(tmp_path, text):
    (tmp_path / "report").write_text(text)
    return {test: case.status for test, case in read_report(tmp_path / "report").items()}


def test_jests_json_is_read(tmp_path):
    tests = [
        {"ancestorTitles": ["cart"], "title": word, "status": word}
        for word in ("passed", "failed", "pending")
    ]
    files = [
        {"name": "a.test.js", "status": "failed", "assertionResults": tests},
        {"name": "b.test.js", "status": "failed", "assertionResults": []},
    ]
    assert statuses(tmp_path, json.dumps({"numFailedTestSuites": 2, "testResults": files})) == {
        "a.test.js::cart > passed": "passed",
        "a.test.js::cart > failed": "failed",
        "a.test.js::cart > pending": "skipped",
        "b.test.js": "unloadable",
    }
    with pytest.raises(UnreadableReport, match="jest"):
        statuses(tmp_path, '{"testResults": 1}')


def test_gos_events_are_read_even_when_a_test_kills_the_process(tmp_path):
    actions = [("pass", "TestA"), ("fail", "TestB"), ("skip", "TestC"), ("run", "TestD"), ("fail", "")]
    events = [json.dumps({"Action": action, "Package": "cart", "Test": test}) for action, test in actions]
    assert statuses(tmp_path, "\n".join(["FAIL\tshop [build failed]", *events])) == {
        "shop": "unloadable",
        "cart::TestA": "passed",
        "cart::TestB": "failed",
        "cart::TestC": "skipped",
        "cart::TestD": "failed",
    }


def test_cargos_text_is_read_without_line_numbers(tmp_path):
    results = ["a::b - should panic ... ok", "c ... ignored, slow", "src/lib.rs - total (line 3) ... FAILED"]
    assert statuses(tmp_path, "\ntest ".join(["\nrunning 3 tests", *results])) == {
        "a::b": "passed",
        "c": "skipped",
        "src/lib.rs - total": "failed",
    }
