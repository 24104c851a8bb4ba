"""Detects a JavaScript project. Splits its `test` script, so that a failing linter hides no test."""

import re
import shlex
from collections.abc import Iterator

from zerowright.core.config.policy import Check
from zerowright.environment.detection.project import Plan, Project, table
from zerowright.environment.shell_steps import only_lints

MANIFESTS = ("package.json",)
PROGRAMS = r"node|np[mx]|pnp[mx]|yarn|node_modules|jest|vitest|mocha|eslint|tsc"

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
_TEST_FILE = re.compile(r"(^|/)(test/.*|test|test-[^/]*|[^/]*[._-]test)\.[cm]?js$")
_PNPM_BY_LOCKFILE = {"5": "7", "6": "8"}
_MODERN_YARN = 'YARN_NODE_LINKER=node-modules YARN_HTTPS_PROXY="$HTTPS_PROXY"'
"""`npx` needs node_modules, and this yarn ignores the usual name for the sandbox's proxy."""
_MAX_SCRIPT_LENGTH = 1000
_MAX_SCRIPTS = 20


def plan(project: Project) -> Plan:
    package = project.json("package.json")
    scripts = {
        name: run.strip()
        for name, run in table(package, "scripts").items()
        if isinstance(run, str) and "\0" not in run and "no test specified" not in run
    }
    tables = ("dependencies", "devDependencies", "optionalDependencies", "peerDependencies")
    dependencies = {name for key in tables for name in table(package, key)}
    is_workspace = "workspaces" in package or "pnpm-workspace.yaml" in project.paths
    setup = _setup(project, str(package.get("packageManager", ""))) if dependencies or is_workspace else []
    if scripts.get("test"):
        return Plan(setup, _checks(scripts))
    if runner := next((name for name in ("vitest", "jest", "mocha") if name in dependencies), None):
        return Plan(setup, _checks({"test": runner}))
    candidates = sorted(filter(_TEST_FILE.search, project.paths))[:20]
    if any("node:test" in project.text(path) for path in candidates):
        return Plan(setup, _checks({"test": "node --test"}))
    return Plan(setup)


def _setup(project: Project, pinned: str) -> list[str]:
    """Installs the package manager even if the host has it, since versions disagree on lockfiles."""
    found = re.match(r"(npm|pnpm|yarn)@(\d[\w.-]*)", pinned)
    manager, version = found.groups() if found else ("", "")
    install_globally = "npm install --global --prefix ~/.local"
    if manager == "pnpm" or (not manager and {"pnpm-lock.yaml", "pnpm-workspace.yaml"} & {*project.paths}):
        lockfile = re.match(r"lockfileVersion: \D?(\d+)", project.text("pnpm-lock.yaml"))
        version = version or _PNPM_BY_LOCKFILE.get(lockfile[1] if lockfile else "", "10")
        return [f"{install_globally} pnpm@{version}", "pnpm install"]
    if manager == "yarn" or (not manager and "yarn.lock" in project.paths):
        version = version or ("4" if "__metadata:" in project.text("yarn.lock") else "1")
        if version.partition(".")[0] == "1":
            return [f"{install_globally} yarn@{version}", "yarn install"]
        install = "yarn install" if "yarn.lock" in project.paths else "yarn install --no-immutable"
        return [f"{install_globally} @yarnpkg/cli-dist@{version}", f"{_MODERN_YARN} {install}"]
    is_locked = "package-lock.json" in project.paths or "npm-shrinkwrap.json" in project.paths
    return ["npm ci" if is_locked else "npm install"]


def _checks(scripts: dict[str, str]) -> dict[str, str]:
    steps = list(_steps(scripts, "test", set()))
    runners = [found for step, _ in steps if (found := _runner(step))]
    # Two runners would write over each other's report, and `cd` would be lost between steps.
    if len(runners) != 1 or any(step.startswith(("cd ", "export ")) for step, _ in steps):
        return {"npm test": "npm test"}
    name = runners[0]["name"] or "node"
    tests, linters = [], []
    for step, command in steps:
        if runner := _runner(step):
            tests.append(_with_report_flags(runner, name))
        elif _is_lint_step(step):
            linters.append(command)
        else:
            tests.append(command)
    checks = {"node tests" if name == "node" else name: " && ".join(tests)}
    return checks | ({"lint": " && ".join(dict.fromkeys(linters))} if linters else {})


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
