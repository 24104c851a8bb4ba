"""Detects a Python project, and whether pytest, unittest or Django runs its tests."""

import re
import shlex
from dataclasses import replace

from zerowright.core.config.policy import Check
from zerowright.environment import virtualenvs
from zerowright.environment.detection import python_tasks
from zerowright.environment.detection.ci import Command
from zerowright.environment.detection.project import Plan, Project, flags, table
from zerowright.environment.detection.python_dependencies import has_src, installation, is_package

MANIFESTS: tuple[str, ...] = ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "manage.py")
PROGRAMS = r"python[\d.]*|py\.?test|uv|poetry|tox|nox|coverage|mypy|pyright|ruff|flake8|pylint|black|\.venv"
TEST_COMMAND = (
    r"^(?!.*\b(install|echo)\b).*(?<!\S)"
    r"(py\.?test|unittest|[tn]ox|hatch (run|test)"
    r"|\S*(manage\.py|django(-admin\S*)?) test|\S*runtests\.py)(?!\S)"
)

_SETTINGS = ("pyproject.toml", "setup.cfg", "pytest.ini", "tox.ini")
_TEST_FILE = re.compile(r"(^|/)(test_[^/]*|[^/]*_test)\.py$")
_IGNORED_FOLDER = re.compile(r"(^|/)(node_modules|vendor|third_party|testdata|fixtures|\.[^/]+)/")
_REQUIREMENTS = re.compile(r"[\w/-]*requirements[\w/-]*\.txt")
_DJANGO_OPTIONS = ("--settings", "--pythonpath")
_PYTEST_OPTIONS = ("-m", "--ignore", "--deselect", "--ds", "--import-mode")
_PYTEST_SWITCHES = ("--doctest-modules", "--benchmark-disable", "--benchmark-skip")
_PYTEST_VALUED = re.compile(r"-[cpkoW]|--(cov|cov-config|rootdir|ignore|deselect|junit-?xml)")


def plan(project: Project) -> Plan:
    in_ci = project.ci.commands(TEST_COMMAND)
    commands = [*in_ci, *python_tasks.test_commands(project)]
    standard = None if _uses_pytest(project, commands) else _django(project, commands) or _unittest(commands)
    installed = installation(project, [] if standard else ["pytest"])
    # `python -m` puts the root on the path, but not `src`.
    path = {"PYTHONPATH": "src"} if has_src(project) and not (installed.setup and is_package(project)) else {}
    wanted = {name: value for name, value in python_tasks.variables(project).items() if name.isidentifier()}
    env = "".join(f"{name}={shlex.quote(value)} " for name, value in (wanted | path).items())
    checks = [standard] if standard else _pytest(project, commands)
    checks = [Check(name=check.name, run=env + check.run) for check in checks]
    is_declared = project.has("setup.py", "requirements.txt", "manage.py") or bool(_metadata(project))
    return replace(
        installed,
        checks=checks,
        activate=virtualenvs.activation(),
        includes_subfolders=is_declared or project.has("uv.lock"),
    )


def tools(project: Project) -> dict[str, str]:
    metadata = _metadata(project)
    in_setup = re.search(
        r"python_requires *= *['\"]?([^'\"#\n]*)", project.text("setup.cfg") + project.text("setup.py")
    )
    declared = metadata.get("requires-python") or table(metadata, "dependencies").get("python")
    return {"python": str(declared or (in_setup[1] if in_setup else ""))}


def _metadata(project: Project) -> dict[str, object]:
    pyproject = project.toml("pyproject.toml")
    return table(pyproject, "project") | table(pyproject, "tool", "poetry")


def _uses_pytest(project: Project, commands: list[Command]) -> bool:
    if any({"pytest", "py.test"}.intersection(command.words) for command in commands):
        return True
    requirements = filter(_REQUIREMENTS.fullmatch, project.ending_in(".txt"))
    named = any("pytest" in project.text(path) for path in [*_SETTINGS, *requirements])
    return named and not commands


def _django(project: Project, commands: list[Command]) -> Check | None:
    """Django's runner, started by `manage.py`, by `django-admin`, or by a library's `runtests.py`."""
    if not any(re.search(r"(^|/)test[^/]*\.py$", path) for path in project.ending_in(".py")):
        return None
    admin = next((each for each in commands if re.search(r"django(-admin\S*)? test\b", each.text)), None)
    if "django" in project.text("manage.py").lower():
        start, given = ["manage.py", "test"], project.ci.sole(r"manage\.py test")
    elif admin:
        folders = [word for word in admin.after("test") if project.has(f"{word}/__init__.py")]
        start, given = ["-m", "django", "test", *folders], admin
    elif re.search(r"(?s)sys\.argv\[1:\].*execute_from_command_line\(", project.text("runtests.py")):
        start, given = ["runtests.py"], None
    elif "django" in project.text("runtests.py"):
        return Check(name="django tests", run="python3 runtests.py")
    else:
        return None
    options = [word for name in _DJANGO_OPTIONS for word in flags(name, given.values(name) if given else [])]
    command = shlex.join(["python3", *start, "--noinput", "-v", "2", *options])
    return Check(name="django tests", run=f'{command} 2> "$ZERO_JUNIT"')


def _unittest(commands: list[Command]) -> Check | None:
    calls = {tuple(command.after("unittest")) for command in commands if "unittest" in command.words}
    if len(calls) != 1:
        return None
    words = [word for word in calls.pop() if word not in ("-f", "--failfast", "-q", "--quiet", "-v")]
    if any(re.search(r"[${]", word) for word in words):
        return None
    command = shlex.join(["python3", "-m", "unittest", *words, "-v"])
    return Check(name="unittest", run=f'{command} 2> "$ZERO_JUNIT"')


def _pytest(project: Project, commands: list[Command]) -> list[Check]:
    targets: list[str] = []
    if not _pytest_finds_tests(project) and not (targets := [*filter(project.has, ("test.py", "tests.py"))]):
        return []
    calls = [command for command in commands if "pytest" in command.words]
    is_sole = len(calls) == 1 and (project.ci.sole(r"\bpytest\b") or not project.ci.commands(r"\bpytest\b"))
    selection = _selection(project, Command(calls[0].after("pytest"))) if is_sole else []
    words = [*(f"--ignore={folder}" for folder in project.left_out), *selection]
    arguments = shlex.join([*words, *(target for target in targets if target not in words)])
    return [Check(name="pytest", run=f'python3 -m pytest --junitxml="$ZERO_JUNIT" {arguments}'.strip())]


def _selection(project: Project, arguments: Command) -> list[str]:
    """The arguments that choose which tests run. Those for coverage, output or stopping early are dropped."""
    words = [word for option in _PYTEST_OPTIONS for word in flags(option, arguments.values(option))]
    for before, word in zip(["", *arguments.words], arguments.words, strict=False):
        is_folder = any(path.startswith(word.removeprefix("./").rstrip("/") + "/") for path in project.paths)
        is_value = before in _PYTEST_OPTIONS or _PYTEST_VALUED.fullmatch(before)
        if word in _PYTEST_SWITCHES or ((is_folder or project.has(word)) and not is_value):
            words.append(word)
    return words


def _pytest_finds_tests(project: Project) -> bool:
    return any("python_files" in project.text(path) for path in _SETTINGS) or any(
        _TEST_FILE.search(path) and not _IGNORED_FOLDER.search(path) for path in project.ending_in(".py")
    )
