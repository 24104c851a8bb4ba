"""Facts about what is detected. tests/contract/test_detected_projects.py runs the commands."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pathspec import GitIgnoreSpec

from zerowright.core.config.policy import Policy
from zerowright.environment.detection.ci import commands_of
from zerowright.environment.detection.detect import complete_from
from zerowright.environment.detection.project import Project
from zerowright.environment.node_installs import install_reads_source
from zerowright.environment.versions import VersionRange, parse_version
from zerowright.evidence.commands import runs_tests

TESTS = {"tests/test_cart.py": ""}
BUILT = '[project]\nname = "cart"\ndependencies = ["six"]\n[build-system]\n'
PYTHON = TESTS | {"pyproject.toml": BUILT}
RUBY = {"test/test_cart.rb": ""}
WORKFLOW = ".github/workflows/ci.yml"


def completed(files, **policy):
    return complete_from(Policy(**policy), Project(files, lambda path: files[path].encode()))


def detect(files, **policy):
    return completed(files, **policy)[0]


def package(test="jest", scripts=(), **fields):
    fields = {"devDependencies": {"jest": "*"}} | fields
    return {"package.json": json.dumps({"scripts": {"test": test, **dict(scripts)}, **fields})}


def inside(folder, files):
    return {f"{folder}/{path}": text for path, text in files.items()}


def ci(*steps, **job):
    steps = [{"run": step} if isinstance(step, str) else step for step in steps]
    return {WORKFLOW: json.dumps({"on": ["push"], "jobs": {"test": {"steps": steps, **job}}})}


def words(commands):
    return {word for script in commands for command in commands_of(script) for word in command.words}


def run_words(policy):
    return words(check.run for check in policy.checks)


def places(policy):
    return {(check.name.partition(" in ")[0], check.dir) for check in policy.checks}


@pytest.mark.parametrize(
    ("files", "wanted", "unwanted"),
    [
        ({"pyproject.toml": BUILT + "[project.optional-dependencies]\ndev=[]\ntest=[]"}, "test", "dev"),
        ({"pyproject.toml": BUILT + "[dependency-groups]\ndev=[]\ndocs=[]"}, "dev", "docs"),
        (
            dict.fromkeys(["requirements-dev.txt", "docs/requirements.txt"], "six"),
            "requirements-dev.txt",
            "docs/requirements.txt",
        ),
        ({"tox.ini": "[testenv]\ndeps =\n  attrs>=1 # why\n  py27: mock"}, "attrs>=1", "mock"),
        ({"tox.ini": "[testenv]\ndeps = -r{toxinidir}/a.txt\n  -rb.txt", "a.txt": "six"}, "a.txt", "b.txt"),
        ({"tox.toml": "[env_run_base]\ndeps = ['attrs']\n[env.docs]\ndeps = ['sphinx']"}, "attrs", "sphinx"),
        ({"hatch.toml": "envs.test.dependencies = ['attrs']\nenvs.docs.dependencies = ['a']"}, "attrs", "a"),
        (
            {"noxfile.py": "def tests(s):\n s.install('attrs', x)\ndef docs(s):\n s.install('a')"},
            "attrs",
            "a",
        ),
        (ci("pip install -U tox attrs ${{ matrix.django }}", "tox"), "attrs", "tox"),
        (
            ci("uv sync --extra cli", "uv run pytest")
            | {"pyproject.toml": BUILT + "[project.optional-dependencies]\ndev=[]\ncli=[]"},
            "cli",
            "dev",
        ),
    ],
)
def test_python_installs_what_the_tests_need(files, wanted, unwanted):
    installed = words(detect(PYTHON | files).install)
    assert {wanted, "pytest", "uv"} <= installed
    assert unwanted not in installed


@pytest.mark.parametrize(
    ("files", "own_code"),
    [
        (PYTHON, "-e"),
        (TESTS | {"setup.py": "setup(extras_require={'docs': [], 'tests': []})"}, ".[tests]"),
        (TESTS | {"requirements.txt": "-r more.txt", "more.txt": "-e ./lib"}, "requirements.txt"),
        (TESTS | {"pyproject.toml": BUILT + "[tool.uv.sources]\nsix = {path = 'six'}"}, "pyproject.toml"),
        (package(scripts={"prepare": "tsc"}), "prepare"),
        (package(scripts={"prepare": "tsc"}, workspaces=["a"]) | inside("a", package()), "rebuild"),
        (package(dependencies={"lib": "file:lib"}), "install"),
        (package(scripts={"build": "tsc"}) | ci("npm run build", "npm test"), "build"),
    ],
)
def test_whatever_reads_the_projects_own_code_is_setup_and_not_install(files, own_code):
    policy = detect(files)
    assert own_code in words(policy.setup) - words(policy.install)


def test_a_requirements_file_with_an_unusual_name_is_a_manifest():
    policy = detect(TESTS | {"requirements.txt": "-r ci/pins.txt", "ci/pins.txt": "six"})
    assert policy.manifests == ["/ci/pins.txt"]


@pytest.mark.parametrize(
    ("files", "pinned", "word"),
    [
        ({"package-lock.json": ""}, "", "ci"),
        ({"pnpm-lock.yaml": "lockfileVersion: '6.0'"}, "", "pnpm@8"),
        ({"yarn.lock": ""}, "pnpm@9.1.0+sha512.abc", "pnpm@9.1.0"),
        ({"yarn.lock": ""}, "", "yarn@1"),
        ({"yarn.lock": "__metadata:"}, "", "@yarnpkg/cli-dist@4"),
        ({}, "yarn@4.5.0", "--no-immutable"),
    ],
)
def test_the_package_manager_is_the_pinned_one_or_the_lock_files(files, pinned, word):
    assert word in words(detect(files | package(packageManager=pinned)).install)


@pytest.mark.parametrize(
    ("script", "name", "kept", "dropped"),
    [
        ("node --test --test-reporter=tap test/", "node tests", "test/", "--test-reporter=tap"),
        ("c8 node --import tsx --test", "node tests", "tsx", "npm"),
        ("cross-env TZ=UTC jest --watch", "jest", "jest", "--watch"),
        ("nyc mocha --bail -R dot test/", "mocha", "nyc", "--bail"),
        ("tsc && vitest", "vitest", "tsc", "npm"),
    ],
)
def test_a_known_runner_reports_and_never_waits_or_stops_early(script, name, kept, dropped):
    [check] = detect(package(script)).checks
    assert (check.name, "$ZERO_JUNIT" in check.run) == (name, True)
    assert {kept, dropped} & words([check.run]) == {kept}


@pytest.mark.parametrize("script", ["uvu", "jest | cat", "cd a && jest", " && ".join(["npm test"] * 80)])
def test_any_other_script_goes_by_exit_status(script):
    assert [check.run for check in detect(package(script)).checks] == ["npm test"]


def test_a_chained_linter_becomes_its_own_check_and_a_build_stays_with_the_tests():
    scripts = {"lint": "eslint .", "unit": "jest", "pretest": "npm run build", "build": "tsc"}
    tests, lint = detect(package("npm run lint && yarn unit", scripts)).checks
    assert {"build", "jest", "lint"} & words([tests.run]) == {"build", "jest"}
    assert "lint" in words([lint.run])


def test_cis_choice_of_tests_is_kept_without_its_coverage_and_early_exit():
    files = PYTHON | {"cart/a.py": ""} | ci('pytest -x --cov cart -m "not network" tests/ | tee log')
    assert {"-x", "cart", "not network", "tests/", "log"} & run_words(detect(files)) == {
        "not network",
        "tests/",
    }


def test_when_ci_splits_the_tests_all_of_them_run():
    assert "tests/" not in run_words(detect(PYTHON | ci("pytest tests/", "pytest -m slow")))


@pytest.mark.parametrize(
    ("files", "word"),
    [
        ({"go.mod": "", "a.go": ""} | ci("go test -race -tags=sqlite ./..."), "sqlite"),
        ({"Cargo.toml": ""} | ci("cargo test --all-features"), "--all-features"),
        (package("", {"test:ci": "mocha"}) | ci("npm run test:ci"), "mocha"),
        ({"manage.py": "import django", "shop/tests.py": ""}, "manage.py"),
        (TESTS | {"tox.ini": "[testenv]\ncommands = python -m unittest {posargs:discover}"}, "discover"),
        ({"run-tests.sh": ""} | ci("./run-tests.sh"), "./run-tests.sh"),
        ({"build.gradle.kts": "", "gradlew": ""}, "gradlew"),
        ({"tests.py": ""}, "tests.py"),
    ],
)
def test_the_check_runs_the_tests_as_the_project_does(files, word):
    assert word in run_words(detect(files))


MATRIX = """
on: pull_request
jobs:
  test:
    strategy: {matrix: {python: [3.9, 3.10, pypy3.11], include: [{python: "3.12"}]}}
    steps:
      - {uses: actions/setup-python@v5, with: {python-version: "${{ matrix.python }}"}}
      - run: pytest
  docs:
    steps: [{uses: actions/setup-python@v5, with: {python-version: "3.14"}}]
"""


@pytest.mark.parametrize(
    ("files", "tool", "fits", "does_not"),
    [
        (PYTHON | {WORKFLOW: MATRIX, ".python-version": "3.13"}, "python", "3.9.1 3.12.9", "3.1.0 3.14.0"),
        (PYTHON | {".python-version": "# why\n3.12.4\n"}, "python", "3.12.1", "3.11.9 3.13.0"),
        (TESTS | {"setup.cfg": "[options]\npython_requires = ~=3.9"}, "python", "3.9.0 3.14.0", "3.8.9"),
        (package() | {".nvmrc": "v22.3.0"}, "node", "22.1.0", "20.0.0 23.0.0"),
        (package() | {".tool-versions": "ruby 3.1\nnodejs 18.1.0"}, "node", "18.9.0", "20.0.0"),
        (package(engines={"node": "^18.17 || >=20"}) | {".nvmrc": "lts/*"}, "node", "24.0.0", "16.0.0"),
        (RUBY | {"Gemfile": 'ruby "3.2.2"', ".ruby-version": "3.2.2"}, "ruby", "3.2.2", "3.2.9"),
        (
            RUBY | {"Gemfile": 'ruby file: ".ruby-version"', ".ruby-version": "3.2.2"},
            "ruby",
            "3.2.2",
            "3.2.9",
        ),
        (RUBY | {"Gemfile": "", ".ruby-version": "3.2.2"}, "ruby", "3.2.9", "3.3.0"),
        ({"go.mod": "go 1.22.3", "a.go": ""}, "go", "1.25.0", "1.22.1"),
        (
            {"Cargo.toml": "", "rust-toolchain.toml": "[toolchain]\nchannel='1.80.0'"},
            "rust",
            "1.80.1",
            "1.90.0",
        ),
        ({"pom.xml": "<maven.compiler.source>1.8</"}, "java", "8.0.1 21.0.0", "7.0.0"),
    ],
)
def test_a_tool_is_pinned_as_loosely_as_the_project_allows(files, tool, fits, does_not):
    allowed = VersionRange.parse(detect(files).tools[tool])
    assert [
        each for each in f"{fits} {does_not}".split() if allowed.admits(parse_version(each))
    ] == fits.split()


def test_services_and_variables_come_from_the_job_that_tests():
    database = {"image": "postgres:16", "env": {"POSTGRES_DB": "shop"}, "ports": ["5433:5432"]}
    env = {"TZ": "UTC", "DEBUG": False, "TOKEN": "${{ secrets.TOKEN }}", "FORCE_COLOR": 1, "PATH": "/opt"}
    policy = detect(PYTHON | ci("pytest", env=env, services={"db": database}), env={"TZ": "EST"})
    assert policy.services == ["postgres"]
    assert policy.env == {"TZ": "EST", "DEBUG": "false", "POSTGRES_DB": "shop", "POSTGRES_PORT": "5433"}
    assert detect(PYTHON | ci("pytest", services={"db": database}), services=[]).services == []
    assert detect(PYTHON | ci("ruff check", services={"db": database})).services == []


MONOREPO = inside("services/api", PYTHON) | inside("shop", package())


def test_projects_are_found_in_any_folder_but_examples_and_fixtures():
    files = MONOREPO | inside("examples/a", package()) | inside("shop/fixtures/a", PYTHON)
    assert places(detect(files)) == {("pytest", "services/api"), ("jest", "shop")}


def test_a_check_is_skipped_only_for_a_project_that_it_does_not_use():
    def affected_by(files, path):
        checks = detect(files).checks
        return {each.dir for each in checks if GitIgnoreSpec.from_lines(each.paths or ["*"]).match_file(path)}

    assert affected_by(MONOREPO, "shop/src/a.js") == {"shop"}
    assert affected_by(MONOREPO, "services/api/a.py") == {"services/api"}
    assert affected_by(MONOREPO, "schema/a.json") == {"shop", "services/api"}
    reads_shop = MONOREPO | {"services/api/conftest.py": "open('../../shop/routes.json')"}
    assert affected_by(reads_shop, "shop/routes.json") == {"shop", "services/api"}
    workspace = (
        package("npm test --workspaces", workspaces=["p/app", "p/core", "p/middle", "p/other"])
        | inside("p/app", package(dependencies={"@shop/between": "*"}))
        | inside(
            "p/middle", package("", name="@shop/between", dependencies={"core": "*"}, devDependencies={})
        )
        | inside("p/core", package())
        | inside("p/other", package())
    )
    assert affected_by(workspace, "p/core/a.js") == {"p/app", "p/core"}
    assert affected_by(workspace, "p/app/a.js") == {"p/app"}
    assert affected_by(workspace, "package.json") == {"p/app", "p/core", "p/other"}


def test_a_working_directory_ties_a_job_to_its_project():
    job = ci("pytest", defaults={"run": {"working-directory": "./services/api"}}, services={"a": "redis"})
    assert detect(MONOREPO | job).services == ["redis"]
    assert detect(inside("other", PYTHON) | job).services == []


@pytest.mark.parametrize(
    "root",
    [
        package("npm test --workspaces", workspaces=["packages/*"]),
        package("turbo run test") | {"pnpm-workspace.yaml": "packages:\n  # all\n  - 'packages/*'\nother: 1"},
    ],
)
def test_a_workspace_is_installed_once_and_tested_package_by_package(root):
    policy = detect(root | inside("packages/a", package()) | inside("packages/b", package("vitest")))
    assert places(policy) == {("jest", "packages/a"), ("vitest", "packages/b")}
    assert not any("packages" in command for command in policy.install)


def test_more_projects_than_a_policy_may_have_checks_gives_none_and_says_so():
    policy, [note] = completed({f"p{n}/{name}": "" for n in range(51) for name in ("go.mod", "a.go")})
    assert (policy.checks, "at most 50" in note) == ([], True)


@pytest.mark.parametrize("named", [{"setup": []}, {"setup": ["make"]}, {"install": ["make"]}])
def test_a_policy_that_says_how_to_install_gets_only_checks(named):
    policy = detect(PYTHON | ci("pytest", env={"TZ": "UTC"}, services={"a": "redis"}), **named)
    assert policy == Policy(**named, checks=policy.checks)
    assert places(policy) == {("pytest", "")}


@pytest.mark.parametrize(
    ("run", "installers"), [("grep -q total a.py", set()), ("npm test", {"npm"}), ("./ci.sh", {"uv", "npm"})]
)
def test_only_what_a_configured_check_needs_is_installed(run, installers):
    policy = detect(PYTHON | package(), checks=[{"name": "a", "run": run}])
    assert words(policy.install) & {"uv", "npm"} == installers


@pytest.mark.parametrize("files", [TESTS, {"CMakeLists.txt": "enable_testing()"}, {"pom.xml": ""}])
def test_a_configured_check_gets_no_setup_that_only_a_detected_check_needs(files):
    policy = detect(files, checks=[{"name": "a", "run": "make test"}])
    assert (policy.install, policy.setup, policy.tools) == ([], [], {})


def test_nothing_detected_shows_a_configuration_that_parses():
    files = package('echo "Error: no test specified" && exit 1') | {"Makefile": "test := 1", "setup.py": ""}
    policy, [note] = completed(files)
    assert (policy.install, policy.setup, policy.checks) == ([], [], [])
    assert Policy.parse(note.split("`")[-2].encode()).checks


def test_a_byte_order_mark_and_crlf_change_nothing():
    files = PYTHON | package() | {WORKFLOW: MATRIX, ".nvmrc": "22\n", "tox.ini": "[testenv]\ndeps = a\n"}
    saved = {path: "\ufeff" + text.replace("\n", "\r\n") for path, text in files.items()}
    assert detect(saved) == detect(files)


KEYS = st.sampled_from(
    [
        "scripts",
        "test",
        "engines",
        "node",
        "workspaces",
        "steps",
        "run",
        "env",
        "services",
        "with",
        "defaults",
    ]
)
JSON = st.recursive(
    st.text() | st.none() | st.sampled_from(["pytest", "${{ matrix.a.b }}", "${{}}", "cd", "A=1"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=10,
)
FILES = st.sampled_from(
    ["package.json", "pyproject.toml", "tox.ini", "noxfile.py", "Cargo.toml", "go.mod", ".nvmrc", WORKFLOW]
)
ODD = st.sampled_from(["project = 1", "tool.poetry = [1]", "target = {a = 1}", "[testenv]\n x", "[" * 5000])


@given(st.dictionaries(FILES, st.text() | ODD | JSON.map(json.dumps)), JSON)
def test_a_malformed_file_does_not_stop_detection(files, job):
    workflow = {".github/workflows/a.yml": json.dumps({"jobs": {"a": job}})}
    assert ("pytest", "") in places(detect(TESTS | workflow | files))


@pytest.mark.parametrize(
    ("step", "services"),
    [
        ({"uses": "supercharge/redis-github-action@1.4.0"}, ["redis"]),
        ("sudo systemctl start postgresql.service", ["postgres"]),
        ("sudo service mysql start", ["mysql"]),
        ("docker run -d -p 6379:6379 redis:7", ["redis"]),
        ("pip install redis", []),
    ],
)
def test_a_server_that_a_step_starts_is_a_service(step, services):
    assert detect(PYTHON | ci(step, "pytest")).services == services


def test_packages_and_extras_of_a_test_matrix_are_installed():
    tox = """[tox]
envlist = lint, py{39,312}-dj{42,52}-{crypto,plain}
[testenv]
extras = crypto: crypto
deps =
    dj42: Django==4.2.*
    dj52: Django==5.2.*
    djmain: https://example.com/django.tar.gz
    !latest: attrs
    lint: flake8
    py39: mock
"""
    files = {"tox.ini": tox, "pyproject.toml": BUILT + "[project.optional-dependencies]\ncrypto=[]"}
    installed = words(detect(PYTHON | files | ci("pip install rq==${{ matrix.rq }}", "tox")).install)
    assert {"Django<5.3", "attrs", "crypto", "rq"} <= installed
    assert installed.isdisjoint({"flake8", "mock"})


@pytest.mark.parametrize(
    ("files", "start"),
    [
        (
            ci("`which django-admin` test tests --settings=tests.settings -v2") | {"tests/__init__.py": ""},
            "python3 -m django test tests --noinput -v 2 --settings tests.settings",
        ),
        (
            {"runtests.py": "argv = ['', 'test'] + sys.argv[1:]\nexecute_from_command_line(argv)"},
            "python3 runtests.py --noinput -v 2",
        ),
    ],
)
def test_a_django_library_runs_its_tests_without_manage_py(files, start):
    assert [check.run.partition(" 2> ")[0] for check in detect(PYTHON | files).checks] == [start]


@pytest.mark.parametrize(
    ("test", "scripts", "checks"),
    [
        ("xo && ava && tsd", {}, {"ava": "--tap", "lint": "tsd"}),
        ("tape test/*.js | tap-spec", {"posttest": "npm audit"}, {"tape": 'test/*.js > "$ZERO_JUNIT" 2>&1'}),
        (
            'pnpm run "/^test:.*/"',
            {"test:types": "tsc --noEmit", "test:spec": "vitest run"},
            {"vitest": "--bail=0", "lint": "npm run test:types"},
        ),
        ("tape", {"posttest": "npx npm@'>=10' audit"}, {"tape": "tape"}),
        ("run-s 'unit:*'", {"unit:a": "mocha -b a"}, {"mocha": "mocha a --no-bail"}),
        ("jest && tsup && jest -c built.js", {}, {"jest": "npx jest --ci", "jest 2": "tsup && npx jest -c"}),
    ],
)
def test_a_test_script_gives_a_check_for_each_runner_and_one_for_its_linters(test, scripts, checks):
    found = {check.name: check.run for check in detect(package(test, scripts)).checks}
    assert found.keys() == checks.keys()
    assert all(
        part in found[name] and not re.search("audit|post", found[name]) for name, part in checks.items()
    )


@pytest.mark.parametrize("step", ["lerna bootstrap", "npm ci --silent", "yarn"])
@pytest.mark.parametrize("in_hook", [True, False])
def test_a_test_script_that_installs_packages_does_so_before_the_check(step, in_hook):
    files = package("tape", {"pretest": step}) if in_hook else package(f"{step} && tape", {})
    found = detect(files)
    assert [check.run for check in found.checks] == ['npx tape > "$ZERO_JUNIT" 2>&1']
    assert ("npx lerna bootstrap --npm-client=npm" in found.setup) == ("lerna" in step)


def test_the_packages_of_a_lerna_repository_are_covered_by_the_roots_tests():
    files = package("tape 'packages/*/test.js'", {}) | {"lerna.json": "{}"}
    files["packages/parse/package.json"] = package("tape test.js", {})["package.json"]
    assert [check.name for check in detect(files).checks] == ["tape"]


def test_a_package_manager_in_dev_engines_is_installed_and_does_not_stop_npx():
    manifest = json.loads(package("vitest", {})["package.json"]) | {"devDependencies": {"vitest": "4"}}
    manifest["devEngines"] = {"packageManager": {"name": "pnpm", "version": "11.22.0"}}
    found = detect({"package.json": json.dumps(manifest)})
    assert found.install[0].endswith(" pnpm@11.22.0")
    assert found.checks[0].run.startswith("export npm_config_force=true")


@pytest.mark.parametrize(("features", "wanted"), [("fast = []", {"--all-features"}), ("nightly = []", set())])
def test_cargo_gets_all_features_if_any_command_of_ci_does_and_a_stable_compiler_can(features, wanted):
    files = {"Cargo.toml": f"[features]\n{features}"} | ci("cargo test", "cargo test --all-features")
    assert run_words(detect(files)) & {"--all-features"} == wanted


def test_programs_kept_for_testing_are_no_projects():
    files = dict.fromkeys(("Cargo.toml", "test-apps/small/Cargo.toml", "test_crates/big/Cargo.toml"), "")
    assert [check.name for check in detect(files).checks] == ["cargo test"]


def test_the_source_of_a_cmake_test_program_is_a_test_file():
    lists = "enable_testing()\nadd_executable(xmltest xmltest.cpp xml.cpp)\nadd_executable(tool latest.cpp)"
    files = {"CMakeLists.txt": lists} | dict.fromkeys(("xmltest.cpp", "xml.cpp", "latest.cpp"), "")
    assert detect(files, tests="data/**").tests == ["/xmltest.cpp", "data/**"]


@pytest.mark.parametrize("lock", ["package-lock.json", "pnpm-lock.yaml", "yarn.lock"])
def test_the_install_of_a_package_with_a_hook_can_be_shared(lock):
    files = package(scripts={"prepare": "tsc"}) | {lock: ""}
    packages = {"package.json": files["package.json"].encode()}
    assert not install_reads_source(detect(files).install, packages)
    assert install_reads_source(["npm ci"], packages)


@pytest.mark.parametrize(
    ("install", "members", "reads_source"),
    [
        (["npm install --global --prefix ~/.local pnpm@10", "pnpm install"], "packages/*", False),
        (["pnpm install"], "examples/*", True),
        (["pnpm install", "cd examples/orm; npm ci"], "packages/*", True),
        (["npm ci --prefix examples/orm"], "packages/*", True),
    ],
)
def test_only_the_hooks_of_installed_packages_keep_an_install_from_being_shared(
    install, members, reads_source
):
    files = {
        "package.json": b"{}",
        "pnpm-workspace.yaml": f"packages:\n  - '{members}'\n".encode(),
        "examples/orm/package.json": b'{"scripts": {"postinstall": "orm generate"}}',
    }
    assert install_reads_source(install, files) == reads_source


@pytest.mark.parametrize(("engines", "node"), [(">=12.20.0", ">=22"), ("^24.1", "^24.1"), ("", ">=22")])
def test_node_is_new_enough_for_the_package_manager(engines, node):
    assert detect(package(packageManager="pnpm@11.3.0", engines={"node": engines})).tools == {"node": node}


@pytest.mark.parametrize(
    ("files", "command"), [(package(), "npm run ci"), (PYTHON, "coverage run -m py.test")]
)
def test_other_names_for_the_test_command_mark_the_job_that_tests(files, command):
    assert detect(files | ci(command, services={"a": "redis"})).services == ["redis"]


def test_the_check_for_linters_is_no_test_suite_whatever_its_scripts_are_called():
    files = package("run-s test:*", {"test:types": "tsc --noEmit", "test:spec": "vitest run"})
    assert [check.name for check in detect(files).checks if runs_tests(check)] == ["vitest"]
    in_folder = {f"web/{path}": text for path, text in files.items()}
    assert [check.name for check in detect(in_folder).checks if runs_tests(check)] == ["vitest in web"]


CORE = '[build-system]\nbuild-backend = "poetry.core.masonry.api"\n'


@pytest.mark.parametrize(
    ("more", "setup"),
    [
        ("include = [{path = 'docs'}]\n" + CORE, ["uv pip install --no-deps -e ."]),
        ("", ["uv tool run poetry install"]),
        ("group.a.dependencies.lib = {path = 'lib'}\n" + CORE, ["uv tool run poetry install"]),
        ("package-mode = false", []),
        ("package-mode = false\ndependencies.lib = {path = 'lib'}", ["uv tool run poetry install --no-root"]),
    ],
)
def test_poetry_runs_for_each_tree_only_where_uv_would_install_less(more, setup):
    files = TESTS | {"cart.py": "", "pyproject.toml": f"[tool.poetry]\nname = 'cart'\n{more}"}
    assert list(detect(files).setup or []) == setup


@pytest.mark.parametrize("policy", [{}, {"checks": [{"name": "a", "run": "yarn test"}]}])
def test_every_command_uses_the_linker_that_modern_yarn_installed_with(policy):
    assert detect(package(packageManager="yarn@4.5.0"), **policy).env == {"YARN_NODE_LINKER": "node-modules"}


@pytest.mark.parametrize(
    ("gem", "reports"), [("minitest", True), ("test-unit", False), ("minitest-reporters", False)]
)
def test_ruby_tests_go_by_exit_status_if_their_output_is_not_minitests(gem, reports):
    [check] = detect(RUBY | {"Gemfile": f"gem '{gem}'"}).checks
    assert (runs_tests(check), "$ZERO_JUNIT" in check.run) == (True, reports)
