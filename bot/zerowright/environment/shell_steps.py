"""Splits a check's command into steps, and tells linters from test runners."""

import re

from zerowright.core.config.policy import Check

LINT_CHECK = "lint"

_LINTER = re.compile(
    r"(?<![\w.-])(ruff|flake8|pylint|pyflakes|pycodestyle|mypy|pyright|black|isort|bandit|codespell|pre-commit"
    r"|eslint|prettier|biome|tsc|clippy|rustfmt|gofmt|vet|staticcheck|rubocop|shellcheck|compileall|py_compile"
    r"|grep|fmt|format|type-?check|[\w-]*lint)(?![\w/=-])"
)
TEST_RUNNER = re.compile(
    r"(?<![^\s/])(py\.?test|unittest|runtests\.py|(jest|vitest|_?mocha|ava|tape)(\.js)?|--test"
    r"|nextest|rspec|ctest|phpunit"
    r"|(go|cargo|npm|pnpm|yarn|bun|deno|dart|dotnet|rails|django|manage\.py|make) test)(?!\S)"
)
_WRAPPERS = re.compile(r"\s*(?:(?:npx|python[\d.]* -m|(?:uv|poetry) run|bundle exec) +)*")
_RUNS_ANOTHER = re.compile(r"pre-commit|[|`]|\$\(")
_TASK_RUNNER = re.compile(r"(?<![^\s/])(?:make|just|task|rake|[tn]ox(?: run| r)?|mvnw?|gradlew?) (.*)")
_NOT_A_TARGET = re.compile(r"(?<!\S)(?:-[Cfcj] \S+|-\S+|\S+=\S*|clean(?!\S))|\d?[|>].*")
_HELPER_STEP = re.compile(r"\s*(?:$|#|!?\s*(?:cd|export|set|echo|mkdir|source|\.|\[|test)\s)")


def is_named_lint(check: Check) -> bool:
    """Whether it has the name that detection gives a project's linters, at the root or in a folder."""
    return check.name.partition(" in ")[0] == LINT_CHECK


def only_lints(script: str) -> bool:
    steps = steps_of_script(script)
    return bool(steps) and all(map(is_linter, steps))


def steps_of_script(script: str) -> list[str]:
    """The commands that the script chains together, without helpers such as `cd` and `export`."""
    steps = re.split(r"&&|\|\||[;\n]", script.replace("\\\n", " "))
    return [step for step in steps if not _HELPER_STEP.match(step)]


def is_linter(step: str) -> bool:
    """Whether the step runs a linter, and is no test runner that names one: `pytest -m "not lint"`."""
    if runner := _TASK_RUNNER.search(step):
        targets = re.findall(r"[^\s,]+", _NOT_A_TARGET.sub("", runner[1]))
        return bool(targets) and all(map(_LINTER.search, targets))
    if not (linter := _LINTER.search(step)):
        return False
    # If the linter is the step's only program, the rest is its arguments: `flake8 src runtests.py`.
    is_alone = _WRAPPERS.fullmatch(step, 0, linter.start()) and not _RUNS_ANOTHER.search(step)
    return bool(is_alone) or not TEST_RUNNER.search(step)
