"""Turns a package's test script into checks. It is split, so that a failing linter hides no test."""

import re
import shlex
from collections.abc import Iterator

from zerowright.core.config.policy import Check
from zerowright.environment.shell_steps import only_lints

_REPORT_FLAGS = {
    "node": "--test-reporter=spec --test-reporter-destination=stdout "
    '--test-reporter=junit --test-reporter-destination="$ZERO_JUNIT"',
    "vitest": '--run --reporter=default --reporter=junit --outputFile.junit="$ZERO_JUNIT"',
    "jest": '--ci --json --outputFile="$ZERO_JUNIT"',
    "mocha": '--reporter=xunit --reporter-option output="$ZERO_JUNIT"',
}
_RUNNER = re.compile(
    r"(?:cross-env )?(?P<env>(?:\w+=(?:'[^']*'|\"[^\"]*\"|[^\s'\"])* )*)(?:npx )?"
    r"(?P<program>(?:(?:c8|nyc|node) (?:\S+ )*?)?(?:\S*/)?"
    r"(?:(?:node|tsx) (?:\S+ )*?--test|_?(?P<name>vitest|jest|mocha)(?:\.js)?))(?P<arguments>(?: .*)?)"
)
_CONFLICTING_FLAGS = re.compile(
    r" (?:(?:--test-reporter(?:-destination)?|--reporter|-R)[= ]\S+|--watch(?:All)?|--bail|--run|--ci)(?!\S)"
)
_RUN = re.compile(r"(?:npm|pnpm|yarn)(?: run| run-script)?(?: -s| --silent)? ([\w:.-]+)(?: -s| --silent)?")
_CANNOT_SPLIT = re.compile(r"[;|<>`\n]|\$\(|\$\{?npm_|(?<!&)&(?!&)")
_STYLE_CHECKERS = ("xo", "standard", "semistandard", "jshint", "tsd")
_MAX_SCRIPT_LENGTH = 1000
_MAX_SCRIPTS = 20


def reporting_checks(scripts: dict[str, str], script: str) -> list[Check]:
    """The script's checks, with its runner made to write a report. Empty unless it has one known runner."""
    steps = list(_steps(scripts, script, set()))
    runners = [found for step, _ in steps if (found := _runner(step))]
    # Two runners would write over each other's report, and `cd` would be lost between steps.
    if len(runners) != 1 or any(step.startswith(("cd ", "export ")) for step, _ in steps):
        return []
    name = runners[0]["name"] or "node"
    tests, linters = [], []
    for step, command in steps:
        if runner := _runner(step):
            tests.append(_with_report_flags(runner, name))
        elif _is_lint_step(step):
            linters.append(command)
        else:
            tests.append(command)
    lint = [Check(name="lint", run=" && ".join(dict.fromkeys(linters)))] if linters else []
    return [Check(name="node tests" if name == "node" else name, run=" && ".join(tests)), *lint]


def _steps(scripts: dict[str, str], name: str, visited: set[str]) -> Iterator[tuple[str, str]]:
    """The steps that `npm run NAME` would take, each with a command that runs that step alone."""
    if name in visited or len(visited) >= _MAX_SCRIPTS:
        return
    visited.add(name)
    for hook in (f"pre{name}", name, f"post{name}"):
        script = scripts.get(hook, "")
        if len(script) > _MAX_SCRIPT_LENGTH or _CANNOT_SPLIT.search(script):
            yield f"npm run {hook}", shlex.join(["npm", "run", hook])
            continue
        for step in filter(None, map(str.strip, script.split("&&"))):
            call = _RUN.fullmatch(step)
            if not call or call[1] not in scripts:
                yield step, shlex.join(["npx", "-c", step])
                continue
            inner = list(_steps(scripts, call[1], visited))
            if any(_runner(part) for part, _ in inner):
                yield from inner
            else:
                yield step, f"npm run {call[1]}"


def _runner(step: str) -> re.Match[str] | None:
    # An odd quote means that the script was split inside a string.
    return None if step.count("'") % 2 or step.count('"') % 2 else _RUNNER.fullmatch(step)


def _with_report_flags(runner: re.Match[str], name: str) -> str:
    program, arguments = runner["program"], _CONFLICTING_FLAGS.sub("", runner["arguments"])
    if name == "node":
        # Node takes every word after the first file for another file.
        command = f"{_CONFLICTING_FLAGS.sub('', program)} {_REPORT_FLAGS[name]}{arguments}"
    else:
        command = f"{program}{arguments} {_REPORT_FLAGS[name]}"
    return runner["env"] + (command if re.match(r"node |\S*/", command) else f"npx {command}")


def _is_lint_step(step: str) -> bool:
    """Whether the step only lints. `tsc` is a build that the tests may need, unless it has `--noEmit`."""
    if re.search(r"\b(tsc|build)\b", step) and "--noEmit" not in step:
        return False
    return step.split()[0] in _STYLE_CHECKERS or only_lints(Check(name="lint", run=step))
