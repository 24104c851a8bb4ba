import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from zerowright.core.config.policy import Check
from zerowright.core.evidence import Grade
from zerowright.evidence.changed_tests import ChangedTests
from zerowright.evidence.grading import differences, grade, sides_to_rerun
from zerowright.evidence.missing_names import NewNames
from zerowright.evidence.outcome import CaseResult, CaseStatus, CheckOutcome
from zerowright.evidence.reports.read import read_report
from zerowright.evidence.sides import Side

TESTS = Check(name="tests", run="pytest")
LINT = Check(name="lint", run="ruff check src tests")
OK, BAD = CheckOutcome(exit_code=0), CheckOutcome(exit_code=1)
TIMEOUT, NO_SETUP = CheckOutcome(ending="timeout"), CheckOutcome(ending="setup")
STATUSES = {".": CaseStatus.PASSED, "F": CaseStatus.FAILED, "s": CaseStatus.SKIPPED}


def report(marks, exit_code=None):
    """One mark a test, as pytest prints them. A space is a test that is absent."""
    tests = {
        f"m::{name}": CaseResult(
            status=STATUSES[mark], name=name, place="m", passes=mark == ".", failures=mark == "F"
        )
        for name, mark in zip("ghijklmn", marks, strict=False)
        if mark != " "
    }
    return CheckOutcome(exit_code=int("F" in marks) if exit_code is None else exit_code, tests=tests)


def by_side(*sides):
    per_side = (side if isinstance(side, list) else [side] for side in sides)
    outcomes = ([report(run) if isinstance(run, str) else run for run in side] for side in per_side)
    return dict(zip(Side, outcomes, strict=False))


def graded(*sides, check=TESTS, **changed):
    return grade("base", "head", [(check, by_side(*sides))], ChangedTests(**{"tests": ["m.py"]} | changed))


def unreported(text, exit_code=1):
    return CheckOutcome(exit_code=exit_code, output=text)


@pytest.mark.parametrize(
    ("sides", "expected"),
    [
        ((".", "..", ".F", "."), "proven"),
        ((".F", "..", ".F", ".."), "proven"),
        ((".", "..", "..", "."), "checked"),
        ((".F", "..", "..", ".F"), "checked"),
        ((".F", ".", ".", ".F"), "checked"),
        ((".", ".F", ".F", "."), "failed"),
        ((".s", ".F"), "failed"),
        ((".", "F"), "failed"),
        (("..", ". ", ". ", ".."), "flagged"),
        (("..", "..", "F.", "F."), "flagged"),
        ((".", "..", "..", TIMEOUT), "flagged"),
        ((".", "..", "..", report(".", exit_code=1)), "flagged"),
        ((".", ".s", ".s", "."), "unchecked"),
        (("F", "F"), "unchecked"),
        ((".", TIMEOUT), "failed"),
        ((".", NO_SETUP), "failed"),
        ((".", OK), "failed"),
        ((".", CheckOutcome(exit_code=0, refusal="its report is over 50 MB")), "failed"),
        ((".", report(".", exit_code=1)), "failed"),
        ((report(".F", exit_code=0), ".F"), "failed"),
        ((report(".F", exit_code=0), [".F", report(".F", exit_code=0)]), "checked"),
        ((report(".F", exit_code=0),) * 2, "checked"),
        ((TIMEOUT, TIMEOUT), "unchecked"),
        ((NO_SETUP, NO_SETUP), "unchecked"),
        ((NO_SETUP, ".F"), "unchecked"),
        ((unreported("sh: 1: pytest: not found", 127),) * 2, "unchecked"),
        ((".", "..", NO_SETUP, "."), "checked"),
        ((".", ".", "F", NO_SETUP), "flagged"),
        (("..", "..", "F.", " ."), "flagged"),
        ((OK, OK, OK, unreported("sh: 1: pytest: not found", 127)), "flagged"),
        ((unreported("3 passed", 0), OK), "unchecked"),
        ((".", "..", TIMEOUT, "."), "proven"),
        ((".", "..", unreported("ImportError while loading conftest", 4), "."), "proven"),
        ((".", "..", unreported("", 137), "."), "checked"),
        (("..", [".F", ".."]), "checked"),
        ((["..", ".F"], [".F", ".F"]), "checked"),
        ((".", ["..", ".."], [".F", ".."], "."), "checked"),
        ((".", ["..", ".F"], [".F", ".F"], "."), "checked"),
        ((".", [TIMEOUT, "."]), "checked"),
        ((OK, OK, BAD, OK), "proven"),
        ((OK, OK, [BAD, OK], OK), "checked"),
        ((OK, OK, BAD, BAD), "flagged"),
        ((OK, BAD), "failed"),
        ((BAD, BAD), "unchecked"),
        ((unreported("Ran 0 tests in 0.0s", 0),) * 2, "unchecked"),
        ((unreported("FAILED t.py::a\n1 failed, 2 passed"),) * 2, "checked"),
        (
            (
                unreported("FAILED t.py::a\n1 failed, 2 passed"),
                unreported("FAILED t.py::b\n1 failed, 2 passed"),
            ),
            "failed",
        ),
    ],
)
def test_the_outcomes_of_the_four_sides_decide_the_grade(sides, expected):
    assert graded(*sides).grade == expected


@pytest.mark.parametrize(
    "check", [LINT, Check(name="build", run="make all"), Check(name="tests", run="mypy . && pytest")]
)
def test_a_failing_linter_or_build_proves_and_flags_nothing(check):
    assert graded(OK, OK, BAD, BAD, check=check).grade == "checked"


def test_a_linter_that_stops_a_suite_from_reporting_proves_and_flags_nothing():
    assert graded(".", "..", BAD, BAD, check=Check(name="all", run="mypy . && pytest")).grade == "checked"


def test_a_command_that_stops_at_an_old_failure_is_unchecked():
    stopped = report(".F").model_copy(update={"output": "!!!! stopping after 1 failures !!!!"})
    assert "--maxfail" in graded(stopped, stopped).unusable[0].why


@pytest.mark.parametrize(
    "run",
    [
        'pytest -m "not lint"',
        "uv run --group lint pytest",
        "pytest tests/format",
        "go test ./fmt | grep -v x",
        "npx ava test/format.js",
        "bundle exec rspec spec/lint",
        "python manage.py test lint",
    ],
)
def test_a_suite_whose_command_names_a_linter_is_still_a_suite(run):
    assert graded("..", ". ", ". ", "..", check=Check(name="ci", run=run)).grade == "flagged"


@pytest.mark.parametrize(
    ("run", "expected"),
    [
        ("pytest a --junitxml=$ZERO_JUNIT && pytest b", "unchecked"),
        ("pytest --junitxml=$ZERO_JUNIT\nmypy .", "unchecked"),
        ("mypy . && pytest \\\n --junitxml=$ZERO_JUNIT; echo done", "checked"),
    ],
)
def test_an_old_failure_cannot_hide_the_rest_of_its_command(run, expected):
    assert graded(".F", ".F", check=Check(name="ci", run=run)).grade == expected


@pytest.mark.parametrize(
    "run", ["./ci/gate", "CI=1 ci/gate --all", "python3 ci/gate.py", "bash -e ci/gate.sh"]
)
def test_editing_the_script_of_a_check_that_runs_no_tests_is_flagged(run):
    check = Check(name="gate", run=run)
    assert graded(OK, OK, check=check, tests=["ci/gate", "ci/gate.py", "ci/gate.sh"]).grade == "flagged"
    assert graded(OK, OK, check=check).grade == "checked"


def test_a_parameter_that_a_new_row_renumbers_is_not_deleted():
    def table(*rows):
        names = [f"test_join[items{number}-{row}]" for number, row in enumerate(rows)]
        tests = {name: CaseResult(status=CaseStatus.PASSED, name=name, passes=1) for name in names}
        return CheckOutcome(exit_code=0, tests=tests)

    before, grown, swapped = table("a", "b"), table("a", "new", "b"), table("a", "new")
    assert graded(before, grown, grown, before).grade == "checked"
    assert graded(before, swapped, swapped, before).grade == "flagged"


def test_changed_settings_removed_tests_and_inline_tests_are_reported():
    assert graded(".", ".", settings=["package.json"]).grade == "flagged"
    assert graded(OK, OK, removed=["test_x"]).grade == "flagged"
    assert "`src/lib.rs`" in graded(".", ".", in_source=["src/lib.rs"]).notes[0]


def test_only_sides_that_differ_are_rerun_and_only_once():
    def due(*sides):
        outcomes = by_side(*sides)
        return sides_to_rerun(outcomes, differences(TESTS, outcomes, ChangedTests()))

    assert due(".F", ".F", ".F", ".F") == set()
    assert due("..", ".F") == {Side.BASE, Side.HEAD}
    assert due(".", "..", ".F", ".") == {Side.HEAD, Side.OLD_CODE}
    assert due(["..", ".."], [".F", ".F"]) == set()


marks = st.text(".Fs ", min_size=5, max_size=5)
any_outcome = marks | st.sampled_from([OK, BAD, TIMEOUT, NO_SETUP])
four_sides = st.tuples(any_outcome, any_outcome, any_outcome, any_outcome)


@given(marks, marks, marks, marks)
def test_a_change_fails_exactly_when_a_test_fails_that_did_not(base, head, old_code, old_tests):
    evidence = graded(base, head, old_code, old_tests)
    pairs = list(zip(base, head, strict=True))
    assert len(evidence.broken) == sum(after == "F" != before for before, after in pairs)
    assert (evidence.grade == "failed") == bool(evidence.broken)
    assert evidence.old_failures == pairs.count(("F", "F"))


@given(marks, marks, marks, marks)
def test_an_accepted_grade_means_that_all_that_passed_still_does(base, head, old_code, old_tests):
    evidence = graded(base, head, old_code, old_tests)
    if evidence.grade in ("proven", "checked"):
        assert all(h == "." and o == "." for b, h, o in zip(base, head, old_tests, strict=True) if b == ".")
        assert (evidence.grade == "proven") == (("F", ".") in zip(old_code, head, strict=True))


@given(any_outcome, st.sampled_from([TIMEOUT, NO_SETUP]), any_outcome, any_outcome)
def test_a_check_that_did_not_finish_on_head_is_never_green(base, head, old_code, old_tests):
    assert graded(base, head, old_code, old_tests).grade in ("failed", "unchecked")


@given(any_outcome)
def test_an_unchanged_result_neither_fails_nor_flags_nor_proves(outcome):
    assert graded(*[outcome] * 4).grade in ("checked", "unchecked")


@given(st.lists(four_sides, min_size=1, max_size=3))
def test_a_change_gets_the_grade_of_highest_precedence_among_its_checks(checks):
    named = [(Check(name=f"tests {n}", run="pytest"), by_side(*sides)) for n, sides in enumerate(checks)]
    alone = [graded(*sides).grade for sides in checks]
    assert grade("base", "head", named, ChangedTests(tests=["m.py"])).grade == min(
        alone, key=list(Grade).index
    )


def test_where_a_report_does_not_say_why_a_test_fails_the_output_tells_a_missing_name_from_a_fault():
    printed = "in h\nAttributeError: module 'cart' has no attribute 'LIMIT'\nin i\nAssertionError"
    old_code = report(".FF").model_copy(update={"output": printed})
    evidence = graded(".", "...", old_code, ".", new_names=NewNames(frozenset(["LIMIT"])))

    assert [[each.test for each in found] for found in (evidence.exercised, evidence.fixed)] == [
        ["m::h"],
        ["m::i"],
    ]


def test_a_failure_that_its_report_does_not_explain_is_shown_with_what_the_run_printed_about_it():
    failing = report("FF").model_copy(update={"output": "in g\nKeyError\nin h\nValueError"})
    for found in (
        graded("..", failing).broken,
        graded("..", "..", failing, "..").fixed,
        graded("..", "..", "..", failing).weakened,
    ):
        assert [each.output for each in found] == ["in g\nKeyError", "in h\nValueError"]


@pytest.mark.parametrize(
    ("run", "added", "expected"),
    [
        ("pytest --cov", "", "checked"),
        ("pytest --cov", "tests/test_tax.py .   [100%]\ntax.py   4   0   100%", "unchecked"),
        ("pytest --cov && mypy .", "tests/test_tax.py .   [100%]", "unchecked"),
        ("pytest && mypy .", "tests/test_tax.py .   [100%]\ntax.py:3: error: Bad type", "failed"),
    ],
)
def test_a_runners_progress_is_no_new_problem_in_a_check_that_fails_on_both_sides(run, added, expected):
    old = "tests/test_cart.py .   [100%]\ncart.py   9   3   67%\n"
    base, head = (report(".", exit_code=1).model_copy(update={"output": text}) for text in (old, old + added))
    assert graded(base, head, check=Check(name="ci", run=run)).grade == expected


def test_a_test_that_needs_a_new_ruby_file_is_new_code():
    old_code = unreported("in `require': cannot load such file -- cart/tax (LoadError)")
    assert [each.test for each in graded(".", "..", old_code, ".").exercised] == ["m::h"]


def go_events(output):
    events = [("pass", "TestA", ""), ("output", "TestB", f"--- FAIL: TestB\n{output}"), ("fail", "TestB", "")]
    return "\n".join(
        json.dumps(dict(zip(("Action", "Test", "Output"), each, strict=True))) for each in events
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (go_events("got 1, want 2"), "checked"),
        (go_events("panic: nil map" + "\nmain.go:1" * 300), "unchecked"),
        ("TAP version 13\n# a\nok 1\n# b\nnot ok 2\n1..2", "checked"),
        ("TAP version 13\n# a\nok 1\n# b\nTypeError: x", "unchecked"),
    ],
)
def test_an_old_crash_cannot_hide_the_tests_after_it(tmp_path, text, expected):
    (tmp_path / "report").write_text(text)
    outcome = CheckOutcome(exit_code=1, tests=read_report(tmp_path / "report"))
    assert graded(outcome, outcome).grade == expected
