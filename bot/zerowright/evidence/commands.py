"""Recognises, from a check's command and output, whether it runs tests and why it failed."""

import posixpath
import re

from zerowright.core.config.policy import Check
from zerowright.environment.shell_steps import (
    TEST_RUNNER,
    is_linter,
    is_named_lint,
    only_lints,
    steps_of_script,
)
from zerowright.evidence.outcome import CheckOutcome

_SCRIPT_PATH = re.compile(
    r"^\s*(?:\w+=\S*\s+)*(?=[\w.][\w.-]*/)([\w./-]+)"
    r"|\b(?:python[\d.]*|node|ruby|perl)\s+(?:-[WX]\s+\w\S*\s+|-(?![mce]\s)\S+\s+)*([\w./-]+\.\w+)"
    r"|([\w./-]+\.(?:ba)?sh)(?!\S)"
)
# Any other program may be the product itself, which must never be swapped as if it were a test.
_CHECK_SCRIPT = re.compile(r"\.(ba)?sh$|(?<![a-z])((run)?tests?|checks?|ci|lint|verify)(?![a-z])")
_TEST_WORD = re.compile(
    r"(?<![a-z])((py|unit|doc|vi|nex|c|run)?tests?|r?specs?|jest|mocha|ava|tox|nox|bats|(php)?unit|e2e|integration)"
    r"(?![a-z])",
    re.IGNORECASE,
)
_A_TEST_PASSED = re.compile(
    r"\b[1-9]\d* (passed|passing)\b|^ok\s|\.\.\. ok$|^\W pass [1-9]|^Ran [1-9].*\n\nOK|^[FEsx]*\.[.FEsx]*$",
    re.MULTILINE,
)
_NO_TEST_RAN = re.compile(
    r"^Ran 0 tests|no tests ran|\b0 (passed|passing)\b|^\W pass 0|\[no test files\]", re.M
)
_CANNOT_LOAD = re.compile(
    r"ImportError|ModuleNotFoundError|Cannot find module|does not provide an export"
    r"|cannot load such file|uninitialized constant"
    r"|\[build failed\]|could not compile|COMPILATION ERROR|Compilation failed"
    r"|undefined reference to|error: .*(undeclared|was not declared|has no member|is not a member of)"
)
_NOT_FOUND = re.compile(
    r"^(?:\S*(?:sh|make(?:\[\d+\])?|env): (?:line )?(?:\d+: )?(?:exec: )?\W?(?P<command>[\w.+-]+)\W?: "
    r"(?:(?:command )?not found|No such file or directory)"
    r"|\S*python[\d.]*: No module named (?P<module>[\w.]+))$",
    re.MULTILINE,
)
FAILED_TEST = re.compile(
    r"^\s*(FAILED (?!\()|ERROR:? \S*test|FAIL\b|--- FAIL|not ok |✖ (?!\d+ problem))|\.\.\. FAILED$"
    # Jest's `FAIL` names only the file. Its notices, such as "Cannot log after tests", have a second space.
    r"|^\s*● (?! |(Console|\w+ Warning:?)\s*$)"
)


def runs_tests(check: Check, *outcomes: CheckOutcome) -> bool:
    """Whether the check looks like a test suite. Only a suite can make a grade `proven` or `flagged`."""
    if only_lints(check.run):
        return False
    # The linters' check may run scripts such as `test:types`.
    texts = () if is_named_lint(check) else (check.name, *steps_of_script(check.run))
    by_name = any(_TEST_WORD.search(text) for text in texts if not is_linter(text))
    return by_name or any(outcome.tests is not None or passed_a_test(outcome) for outcome in outcomes)


def failed_in_tests(check: Check, outcome: CheckOutcome) -> bool:
    """Whether a suite with no report failed in its tests, and not in a linter in the same command."""
    if outcome.ending == "setup" or outcome.exit_code == 0 or missing_programs(outcome):
        return False
    if not has_a_linter(check):
        return True
    return could_not_load(outcome) or any(map(FAILED_TEST.search, outcome.output.splitlines()))


def has_a_linter(check: Check) -> bool:
    return any(map(is_linter, steps_of_script(check.run)))


def scripts_run_by(check: Check) -> list[str]:
    """The paths of the test or CI scripts that the check runs. Editing one changes what is checked."""
    paths = ("".join(groups) for step in steps_of_script(check.run) for groups in _SCRIPT_PATH.findall(step))
    return [
        posixpath.normpath(posixpath.join(check.dir, path)) for path in paths if _CHECK_SCRIPT.search(path)
    ]


def steps_not_reached(check: Check, outcome: CheckOutcome) -> list[str]:
    """The suites and linters that never started, because tests failed earlier in the same command."""
    if outcome.exit_code == 0 or outcome.fails_outside_tests or re.search(r"\|\||set \+e", check.run):
        return []
    steps = steps_of_script(check.run)
    reporting = [index for index, step in enumerate(steps) if "ZERO_JUNIT" in step]
    later = steps[reporting[-1] + 1 :] if reporting else []
    return [step.strip() for step in later if is_linter(step) or TEST_RUNNER.search(step)]


def passed_a_test(outcome: CheckOutcome) -> bool:
    return bool(_A_TEST_PASSED.search(outcome.output))


def ran_no_test(outcome: CheckOutcome) -> bool:
    return bool(_NO_TEST_RAN.search(outcome.output)) and not passed_a_test(outcome)


def could_not_load(outcome: CheckOutcome) -> bool:
    return bool(_CANNOT_LOAD.search(outcome.output))


def stopped_early(outcome: CheckOutcome) -> bool:
    return bool(re.search(r"^!+ (xdist\S+ )?stopping after \d+ failures", outcome.output, re.MULTILINE))


def lacks_its_dir(outcome: CheckOutcome) -> bool:
    return outcome.exit_code == 127 and bool(re.match(r"\S*sh: .*\bcd: ", outcome.output))


def missing_programs(outcome: CheckOutcome) -> list[str]:
    """The programs that the shell could not find on PATH, and the modules that `python -m` could not."""
    if outcome.exit_code == 0 or outcome.tests is not None:
        return []
    # Only the last lines count: earlier ones may be the output of the tests themselves.
    tail = "\n".join(outcome.output.strip().splitlines()[-8:])
    return list(dict.fromkeys(match["command"] or match["module"] for match in _NOT_FOUND.finditer(tail)))
