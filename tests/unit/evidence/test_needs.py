from types import SimpleNamespace

import pytest

from zerowright.core.config.policy import Check
from zerowright.environment.manifests import packages_added
from zerowright.environment.shell_steps import is_linter
from zerowright.evidence.changed_tests import ChangedTests
from zerowright.evidence.grading import grade
from zerowright.evidence.missing_files import allow_for_missing_files
from zerowright.evidence.missing_names import NewNames, new_names
from zerowright.evidence.needs import lacked_resources, need_in
from zerowright.evidence.outcome import CaseResult, CaseStatus, CheckOutcome
from zerowright.evidence.sides import Side

NO_POSTGRES = 'connection to server at "127.0.0.1", port 5432 failed: Connection refused'
NO_NETWORK = "socket.gaierror: [Errno -3] Temporary failure in name resolution"
NO_YAML = "ModuleNotFoundError: No module named 'yaml'"
NO_DISK = "OSError: [Errno 28] No space left on device"


@pytest.mark.parametrize(
    ("output", "words"),
    [
        (NO_POSTGRES, "`services: [postgres]`"),
        ("E   KeyError: 'DATABASE_URL'", "`services: [postgres]`"),
        ("Error: connect ECONNREFUSED 127.0.0.1:6379", "`services: [redis]`"),
        ("(2003, \"Can't connect to MySQL server on 'localhost'\")", "`services: [mysql]`"),
        ("localhost:27017: [Errno 111] Connection refused", "MongoDB"),
        ("Error: spawnSync ffmpeg ENOENT", "`ffmpeg`"),
        ('exec: "dot": executable file not found in $PATH', "`dot`"),
        ("go: go.mod requires go >= 1.27.0 (running go 1.22)", '`tools: {go: "1.27"}`'),
        ("Package 'a' requires a different Python: 3.11.2 not in '>=3.13'", '`tools: {python: "3.13"}`'),
        ("Your Ruby version is 3.2.9, but your Gemfile specified 3.2.2", '`tools: {ruby: "3.2.2"}`'),
        ("> No cached version of a:b:1 available for offline mode.", "could not download"),
        (NO_DISK, "disk space"),
        (NO_YAML, "the package `yaml`"),
        ("Error: Cannot find module '@shop/rates'", "the package `@shop/rates`"),
        ("Cannot connect to the Docker daemon at unix:///var/run/docker.sock", "Docker"),
    ],
)
def test_a_failure_names_what_is_missing(output, words):
    assert words in " ".join(need_in(output))


@pytest.mark.parametrize(
    "output",
    [
        "FileNotFoundError: [Errno 2] No such file or directory: 'data.csv'",
        "Error: Cannot find module './rates'",
        "ModuleNotFoundError: No module named 'shop.rates'",
        "tests/test_redis.py:3: in test_a\nConnectionRefusedError: [Errno 111] Connection refused",
        "    def test_a():\n>       assert f() == 'connection refused on port 5432'\nE       assert False\n",
    ],
)
def test_an_ordinary_failure_needs_nothing(output):
    assert need_in(output) is None


def report(**tests):
    """A test's value is its failure's output, which is empty if it passed."""

    def case(name, output):
        if output.startswith("skip: "):
            return CaseResult(status=CaseStatus.SKIPPED, name=name, output=output)
        status = CaseStatus.FAILED if output else CaseStatus.PASSED
        return CaseResult(status=status, name=name, passes=not output, failures=bool(output), output=output)

    cases = {name: case(name, output) for name, output in {"ok": "", **tests}.items()}
    return CheckOutcome(exit_code=int(any(each.failures for each in cases.values())), tests=cases)


def graded(*sides, services=(), **changed):
    outcomes = {side: [outcome] for side, outcome in zip(Side, sides, strict=False)}
    return grade("a", "b", [(Check(name="tests", run="pytest"), outcomes)], ChangedTests(**changed), services)


REFUSED = CheckOutcome(
    ending="setup", output="It exited with 1.\nThe sandbox refused example.org. It reaches"
)
OFFLINE = CheckOutcome(
    exit_code=1, output="Cannot access central in offline mode and the artifact a:b has not"
)
UNREPORTED = CheckOutcome(exit_code=1, output=f"FAILED t.py::a\n{NO_POSTGRES}\n1 failed, 2 passed")


@pytest.mark.parametrize(
    ("sides", "expected"),
    [
        ((report(), report(a=NO_POSTGRES)), "unchecked"),
        ((report(a=NO_POSTGRES), report(a=NO_POSTGRES)), "unchecked"),
        ((report(a=NO_DISK), report(a="assert 1 == 2")), "unchecked"),
        ((report(a="skip: DATABASE_URL is not set"),) * 2, "unchecked"),
        ((report(a="skip: only on PostgreSQL"),) * 2, "checked"),
        ((report(a="skip: could not import 'redis': No module named 'redis'"),) * 2, "checked"),
        ((report(a=""), report(a=NO_POSTGRES)), "failed"),
        ((report(a=NO_POSTGRES), report(a=NO_POSTGRES, b="assert 1 == 2")), "failed"),
        ((report(a=NO_NETWORK), report(a=NO_NETWORK)), "checked"),
        ((report(), report(a=NO_NETWORK)), "unchecked"),
        ((report(), report(a=""), report(a=NO_DISK)), "checked"),
        ((report(a=NO_YAML), report(a=NO_YAML)), "unchecked"),
        ((report(), report(a=NO_YAML)), "failed"),
        ((report(a=""), report(a=NO_YAML)), "failed"),
        ((report(), REFUSED), "unchecked"),
        ((report(), OFFLINE), "unchecked"),
        ((report(), REFUSED.model_copy(update={"output": "syntax error"})), "failed"),
        ((UNREPORTED, UNREPORTED), "unchecked"),
        ((CheckOutcome(exit_code=0), UNREPORTED, UNREPORTED), "unchecked"),
        ((CheckOutcome(exit_code=0), UNREPORTED, CheckOutcome(exit_code=0)), "failed"),
    ],
)
def test_what_the_sandbox_lacks_neither_fails_nor_excuses_a_change(sides, expected):
    assert graded(*sides).grade == expected


def test_the_message_keeps_the_services_that_the_policy_has():
    evidence = graded(report(a=NO_POSTGRES), report(a=NO_POSTGRES, b=NO_POSTGRES), services=["redis"])
    assert (evidence.old_failures, [each.why for each in evidence.unusable]) == (
        0,
        [
            "needs PostgreSQL, which the sandbox lacks, so 2 tests cannot run. "
            "Add `services: [redis, postgres]` to .github/zero.yml"
        ],
    )


def test_a_run_that_lacked_disk_or_memory_is_recognised():
    assert [lacked_resources(report(a=text)) for text in (NO_DISK, "MemoryError", "assert 0")] == [1, 1, 0]
    assert lacked_resources(report(a=NO_DISK).model_copy(update={"exit_code": 0}))


@pytest.mark.parametrize(
    ("failure", "is_new_code"),
    [
        ("AttributeError: module 'cart' has no attribute 'LIMIT'", True),
        ("NameError: name 'LIMIT' is not defined", True),
        ("TypeError: total() got an unexpected keyword argument 'start'", True),
        ("TypeError: (0 , _cart.LIMIT) is not a function", True),
        ("AssertionError: undefined !== 5", True),
        ("AttributeError: 'Cart' object has no attribute '_cache'", False),
        ("AttributeError: 'NoneType' object has no attribute 'start'", False),
        ("AttributeError: 'int' object has no attribute 'strip'", False),
        ("assert 3 == 6", False),
    ],
)
def test_only_a_name_that_the_change_adds_and_its_tests_use_is_new_code(failure, is_new_code):
    source = {"cart.py": ("def total(x): x.strip(_cache)", "LIMIT = _cache = 5\ndef total(x, start): _cache")}
    names = new_names(source, [("", "total(' '.strip(), start=cart.LIMIT)")])
    assert names.explain(failure) == is_new_code


@pytest.mark.parametrize(
    ("added", "is_unused"),
    [
        ("limit = 5", True),
        ("    limit: Final[int] = 5", True),
        ("def limit(n): return n", True),
        ("export const limit = 5;", True),
        ("module.exports.limit = 5;", True),
        ("limit = 5\ndef total(n): return min(n, limit)", False),
        ("def limit(): pass\n__all__ = ['limit']", False),
        ("# The limit is five.", False),
    ],
)
def test_a_new_name_is_unused_if_the_source_only_defines_it(added, is_unused):
    names = new_names({"cart.py": ("x = 1", f"x = 1\n{added}")}, [("", "assert cart.limit > x")])
    assert names.unused == ({"limit"} if is_unused else set())


@pytest.mark.parametrize(
    ("place", "expected"), [("tests.test_old", "failed"), ("tests.test_new", "unchecked")]
)
def test_a_file_that_needs_a_service_to_load_fails_the_change_only_if_it_loaded_before(place, expected):
    old = CaseResult(status=CaseStatus.PASSED, name="a", place="tests.test_old", passes=1)
    file = CaseResult(status=CaseStatus.UNLOADABLE, name=place, place=place, failures=1, output=NO_POSTGRES)
    base, head = CheckOutcome(exit_code=0, tests={"a": old}), CheckOutcome(exit_code=1, tests={place: file})
    assert graded(base, head).grade == expected


def test_a_projects_first_dependency_does_not_fail_the_change():
    added = packages_added([("[project]", '[project]\ndependencies = ["PyYAML>=6"]')])
    assert graded(report(a=""), report(a=NO_YAML), new_packages=added).grade == "unchecked"


@pytest.mark.parametrize(
    ("base", "failure", "in_source", "expected"),
    [
        (report(), NO_YAML, [], "checked"),
        (report(), "E       fixture 'mocker' not found", [], "checked"),
        (report(), NO_YAML, ["yaml"], "proven"),
        (report(a=NO_YAML), NO_YAML, [], "proven"),
        (report(), "assert 1 == 2", [], "proven"),
    ],
)
def test_a_dependency_that_only_the_new_tests_use_proves_nothing(base, failure, in_source, expected):
    changed = {"new_packages": {"yaml"}, "new_names": NewNames(frozenset(in_source))}
    assert graded(base, report(a=""), report(a=failure), **changed).grade == expected


@pytest.mark.parametrize(
    ("sides", "missing"),
    [
        ((report(), report(a=""), CheckOutcome(exit_code=1, output="ImportError")), {"a": ["lib"], "b": []}),
        ((report(a="no such file"),) * 2, {"a": [], "b": ["lib"]}),
    ],
)
def test_a_submodule_that_one_side_lacks_neither_proves_nor_excuses(sides, missing):
    files = SimpleNamespace(missing=missing.get, notes=lambda _: [])
    assert allow_for_missing_files(graded(*sides), files).grade == "unchecked"


def test_new_tests_that_do_not_compile_with_bases_code_show_new_code():
    old_code = CheckOutcome(ending="setup", output="t.c:3: error: 'LIMIT' undeclared")
    evidence = graded(report(), report(a=""), old_code)
    assert (evidence.grade, len(evidence.exercised), evidence.fixed) == ("proven", 1, [])


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        ("make lint test", False),
        ("tox -e lint,py312", False),
        ("./mvnw -B fmt:check verify", False),
        ("make -C api -j 2 lint format V=1", True),
        ("uv run tox run -e lint > out.txt", True),
    ],
)
def test_a_task_runner_only_lints_if_all_its_targets_do(step, expected):
    assert is_linter(step) == expected


def test_a_linter_may_be_given_a_file_that_is_named_like_a_test_runner():
    linters = ["flake8 src tests runtests.py", " npx eslint test/jest.js", "bundle exec rubocop lib/rspec"]
    suites = ["uv run --group lint pytest", "pre-commit run pytest", "grep -l slow t/*.py | xargs pytest"]
    assert list(filter(is_linter, linters + suites)) == linters
