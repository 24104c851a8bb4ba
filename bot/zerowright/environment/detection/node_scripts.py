"""Turns a package's test script into checks. It is split, so that a failing linter hides no test."""

import fnmatch
import re
import shlex
from collections.abc import Iterator

from zerowright.core.config.policy import Check
from zerowright.environment.shell_steps import LINT_CHECK, only_lints

_REPORT_FLAGS = {
    "node": "--test-reporter=spec --test-reporter-destination=stdout "
    '--test-reporter=junit --test-reporter-destination="$ZERO_JUNIT"',
    "vitest": '--run --bail=0 --reporter=default --reporter=junit --outputFile.junit="$ZERO_JUNIT"',
    "jest": '--ci --bail=0 --json --outputFile="$ZERO_JUNIT"',
    "mocha": '--no-bail --reporter=xunit --reporter-option output="$ZERO_JUNIT"',
    "ava": '--no-fail-fast --tap > "$ZERO_JUNIT" 2>&1',
    "tape": '> "$ZERO_JUNIT" 2>&1',
}
_RUNNER = re.compile(
    r"(?:cross-env )?(?P<env>(?:\w+=(?:'[^']*'|\"[^\"]*\"|[^\s'\"])* )*)(?:npx )?"
    r"(?P<program>(?:(?:c8|nyc|node) (?:\S+ )*?)?(?:\S*/)?"
    r"(?:(?:node|tsx) (?:\S+ )*?--test|_?(?P<name>vitest|jest|mocha|ava|tape)(?:\.js)?))"
    r"(?P<arguments>(?: .*)?)"
)
_CONFLICTING_FLAGS = re.compile(
    r" (?:(?:--test-reporter(?:-destination)?|--reporter|-R)[= ]\S+|--watch(?:All)?|--bail(?:[= ]\d+)?|-b"
    r"|--run|--ci|--fail-fast|--tap)(?!\S)"
)
_TAP_FORMATTER = re.compile(r" *\| *(tap-[\w-]+|faucet)$")
_RUN_MANY = re.compile(
    r"""pnpm run ["']/\^(?P<prefix>[\w:-]+)(?:\.\*)?/["']|(?:run-[sp]|npm-run-all) (?P<patterns>.*)"""
)
_BOOTSTRAP = r"(npx )?lerna bootstrap\b"
_NEEDS_NETWORK = re.compile(
    r"(npx )?(npm|pnpm|yarn)(@\S+)? audit\b|(npx )?(aud|codecov|coveralls)\b"
    rf"|(p?npm (i|install|ci)|yarn( install)?)( --\S+)*$|{_BOOTSTRAP}[^&]*$"
)
_RUN = re.compile(r"(?:npm|pnpm|yarn)(?: run| run-script)?(?: -s| --silent)? ([\w:.-]+)(?: -s| --silent)?")
_CANNOT_SPLIT = re.compile(r"[;|<>`\n]|\$\(|\$\{?npm_|(?<!&)&(?!&)")
_STYLE_CHECKERS = ("xo", "standard", "semistandard", "jshint", "tsd", "flow")
_MAX_SCRIPT_LENGTH = 1000
_MAX_SCRIPTS = 20


def reporting_checks(scripts: dict[str, str], script: str) -> list[Check]:
    """A check for each known runner in the script, made to write a report, and one for its linters."""
    steps = [each for each in _steps(scripts, script, set()) if not _NEEDS_NETWORK.match(each[0])]
    # `cd` would be lost between steps.
    if any(step.startswith(("cd ", "export ")) for step, _ in steps):
        return []
    suites: dict[str, list[str]] = {}
    before: list[str] = []
    since_runner: list[str] = []
    linters = []
    for step, command in steps:
        if runner := _runner(step):
            name = runner["name"] or "node"
            title = "node tests" if name == "node" else name
            title += f" {len(suites) + 1}" if title in suites else ""
            before, since_runner = [*before, *since_runner], []
            suites[title] = [*before, _with_report_flags(runner, name)]
        elif _is_lint_step(step, scripts):
            linters.append(command)
        else:
            since_runner.append(command)
    if not suites:
        return []
    suites[next(reversed(suites))] += since_runner
    checks = suites | ({LINT_CHECK: list(dict.fromkeys(linters))} if linters else {})
    return [Check(name=name, run=" && ".join(commands)) for name, commands in checks.items()]


def bootstraps(scripts: dict[str, str], script: str) -> bool:
    """Whether the script has Lerna install and link the packages, which a check has no network for."""
    parts = (part for hook in (f"pre{script}", script) for part in scripts.get(hook, "").split("&&"))
    return any(re.match(_BOOTSTRAP, part.strip()) for part in parts)


def _steps(scripts: dict[str, str], name: str, visited: set[str]) -> Iterator[tuple[str, str]]:
    """The steps that `npm run NAME` would take, each with a command that runs that step alone."""
    if name in visited or len(visited) >= _MAX_SCRIPTS:
        return
    visited.add(name)
    for hook in (f"pre{name}", name, f"post{name}"):
        script = _TAP_FORMATTER.sub("", scripts.get(hook, ""))
        if hook != name and _NEEDS_NETWORK.match(script):
            continue
        if len(script) > _MAX_SCRIPT_LENGTH or _CANNOT_SPLIT.search(script):
            yield f"npm run {hook}", shlex.join(["npm", "run", hook])
            continue
        for step in (each for part in script.split("&&") for each in _expanded(part.strip(), scripts)):
            call = _RUN.fullmatch(step)
            if not call or call[1] not in scripts:
                yield step, shlex.join(["npx", "-c", step])
                continue
            inner = list(_steps(scripts, call[1], visited))
            if any(_runner(part) for part, _ in inner):
                yield from inner
            else:
                yield step, f"npm run {call[1]}"


def _expanded(step: str, scripts: dict[str, str]) -> list[str]:
    """One step for each script that a command such as `run-s lint test:*` runs. Else the step itself."""
    many = _RUN_MANY.fullmatch(step)
    if not many:
        return [step] if step else []
    patterns = (
        [f"{many['prefix']}*"]
        if many["prefix"]
        else re.findall(r"(?<![^\s'\"])\w[^\s'\"]*", many["patterns"])
    )
    return [f"npm run {name}" for pattern in patterns for name in fnmatch.filter(scripts, pattern)] or [step]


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


def _is_lint_step(step: str, scripts: dict[str, str]) -> bool:
    """Whether the step only lints. `tsc` is a build that the tests may need, unless it has `--noEmit`."""
    if (call := _RUN.fullmatch(step)) and call[1] in scripts:
        inner = [each.strip() for each in scripts[call[1]].split("&&")]
        if all(each and _is_lint_step(each, {}) for each in inner):
            return True
    if re.search(r"\b(tsc|build)\b", step) and "--noEmit" not in step:
        return False
    program = re.sub(r"^(npx|yarn|pnpm) ", "", step).split()[0]
    return program in _STYLE_CHECKERS or only_lints(step)
