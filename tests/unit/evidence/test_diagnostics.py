import pytest
from hypothesis import given
from hypothesis import strategies as st

from zerowright.evidence.reports.diagnostics import new_diagnostics, newly_failing

STYLES = {
    "flake8": "{file}:{line}:1: F401 '{name}' imported but unused",
    "mypy": '{file}:{line}: error: Name "{name}" is not defined  [name-defined]',
    "tsc": "{file}({line},5): error TS2304: Cannot find name '{name}'.",
    "eslint": "\n/workspace/{file}\n  {line}:7  error  '{name}' is never used  no-unused-vars",
    "ruff": "F401 `{name}` unused\n --> {file}:{line}:8\n  |\n{line} | import {name}\n  |  ^^\nhelp: Cut",
}
problems = st.lists(st.tuples(st.sampled_from(["a.py", "src/b.ts"]), st.sampled_from("xyz")), min_size=1)


def output(style, found, shift):
    lines = [
        STYLES[style].format(file=file, name=name, line=n + shift) for n, (file, name) in enumerate(found)
    ]
    return "\n".join([*lines, f"Found {len(found)} error{'s' * (len(found) > 1)}.", f"Done in {shift}.5s"])


@given(st.sampled_from(list(STYLES)), problems, problems, st.integers(1, 500))
def test_only_added_diagnostics_count_however_the_lines_shift(style, old, added, shift):
    before = output(style, old, 1)
    assert new_diagnostics(before, output(style, old, shift)) == []
    assert new_diagnostics(output(style, added + old, shift), before) == []
    assert len(new_diagnostics(before, output(style, added + old, shift))) == len(added)


@pytest.mark.parametrize("style", STYLES)
def test_a_diagnostic_fixed_in_one_file_does_not_hide_a_new_one_in_another(style):
    before, after = output(style, [("a.py", "x")], 1), output(style, [("b.py", "x")], 1)
    assert ["b.py" in line for line in new_diagnostics(before, after)] == [True]
    assert new_diagnostics(before, after, {"a.py": "b.py"}) == []


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", ""),
        ("something is wrong", "something is wrong"),
        ("a.py:1: bad", "a.py:1: bad\nSegmentation fault"),
        ("a.py:1: bad", "a.py:1: bad\n[9,000 bytes of output left out]\n"),
    ],
)
def test_unrecognised_or_truncated_output_is_not_taken_as_clean(before, after):
    assert new_diagnostics(before, after) is None


def test_a_suite_is_compared_by_the_names_of_its_failed_tests():
    before = "FAILED t.py::test_a - assert 1 == 2\n1 failed in 0.1s"
    assert newly_failing(before, "t.py:9: Error\nFAILED t.py::test_a - KeyError\n1 failed in 3s") == []
    assert newly_failing(before, f"FAILED t.py::test_b\n{before}") == ["FAILED t.py::test_b"]
    assert newly_failing("FAILED t.py::test_a[1]", "FAILED t.py::test_a[2]") == ["FAILED t.py::test_a[2]"]
    assert newly_failing("not ok 1 - a\n✖ b (1.5ms)", "not ok 2 - a\n✖ b (2ms)") == []


def test_neither_a_summary_nor_a_new_reason_is_a_new_failure():
    left = "FAIL: test_a (t.T.test_a)\n"
    assert (
        newly_failing(f"ERROR: test_b\n{left}FAILED (failures=1, errors=1)", f"{left}FAILED (failures=1)")
        == []
    )
    for line in ("FAILED t.py::test_a[x y]", "ERROR test_b.py"):
        assert newly_failing(f"{line} - KeyError", f"{line} - OSError") == []


def test_jest_shows_a_new_failure_in_a_file_that_failed_already():
    before = "FAIL cart.test.js\n  ● adds\n"
    assert newly_failing(before, f"{before}  ● Console\n  ● rounds\n") == ["  ● rounds"]
    notices = "  ●  Cannot log after tests are done.\n● Validation Warning:\n"
    assert newly_failing(before, f"{before}{notices}  ● ConsoleLog prints\n") == ["  ● ConsoleLog prints"]


@pytest.mark.parametrize(
    "frame",
    [
        "at ChildProcess._handle.onexit (node:internal/child_process:304:5)",
        "at /workspace/node_modules/a/index.js:52:19",
        "at org.example.Check.run(Check.java:12)",
        'File "/workspace/.venv/lib/check.py", line 3, in run',
    ],
)
def test_a_frame_of_a_stack_trace_is_no_new_problem(frame):
    before = "readme.md\n  1:1  error  No remote\n    at Socket.emit (node:events:524:28)\n"
    assert new_diagnostics(before, f"{before}    {frame}\n") == []
    after = f"{before}a.md\n  2:1  error  No title\n    {frame}\n"
    assert new_diagnostics(before, after) == ["a.md:2:1  error  No title"]
