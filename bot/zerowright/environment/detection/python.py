"""Detects a Python project: pytest, in a `.venv` that pip, uv or poetry fills."""

import configparser
import re
import shlex
from collections.abc import Iterable

from zerowright.environment.detection.project import Plan, Project, table

MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt")
PROGRAMS = r"python[\d.]*|py\.?test|uv|poetry|tox|nox|coverage|mypy|pyright|ruff|flake8|pylint|black|\.venv"

_VENV = "python3 -m venv .venv"
_TEST_FILE = re.compile(r"(^|/)(test_[^/]*|[^/]*_test)\.py$")
_LONE_TEST_FILES = {"tests.py", "test.py"}
_IGNORED_FOLDER = re.compile(r"(^|/)(node_modules|vendor|third_party|testdata|fixtures|\.[^/]+)/")
_FOR_TESTS = ("test", "tests", "testing")
_FOR_DEVELOPMENT = ("dev", "develop", "development")
_REQUIREMENTS = re.compile(r"(?:(\w+)[-_/])?requirements(?:[-_./](\w+))?\.txt")


def plan(project: Project) -> Plan:
    setup = _setup(project)
    targets: list[str] = []
    if not _pytest_finds_tests(project) and not (targets := sorted(_LONE_TEST_FILES & {*project.paths})):
        return Plan(setup)
    # `python -m` puts the root on the path, but not `src`.
    path = "PYTHONPATH=src " if _has_src(project) and not (setup and _is_package(project)) else ""
    return Plan(setup, {"pytest": " ".join([f'{path}python3 -m pytest --junitxml="$ZERO_JUNIT"', *targets])})


def _pytest_finds_tests(project: Project) -> bool:
    settings = map(project.text, ("pyproject.toml", "setup.cfg", "pytest.ini", "tox.ini"))
    return any("python_files" in text for text in settings) or any(
        _TEST_FILE.search(path) and not _IGNORED_FOLDER.search(path) for path in project.paths
    )


def _setup(project: Project) -> list[str]:
    pyproject = project.toml("pyproject.toml")
    extras, groups = _extras(project), _for_tests(table(pyproject, "dependency-groups"))
    uses_poetry = "poetry.lock" in project.paths or table(pyproject, "tool", "poetry")
    if uses_poetry and "uv.lock" not in project.paths:
        groups = _for_tests([*table(pyproject, "tool", "poetry", "group"), *groups])
        install = shlex.join(["poetry", "install", *_flags("--extras", extras), *_flags("--with", groups)])
        no_root = "" if _is_package(project) else " --no-root"
        return [_install_tool("poetry"), _VENV, install + no_root, "pip install pytest"]

    declared = table(pyproject, "project")
    dependencies = declared.get("dependencies") or extras or groups
    # pip cannot install the dependencies of an application that is not a package.
    if "uv.lock" in project.paths or (
        declared and (table(pyproject, "tool", "uv") or (dependencies and not _is_package(project)))
    ):
        workspace = ["--all-packages"] if table(pyproject, "tool", "uv", "workspace") else []
        sync = shlex.join(["uv", "sync", *workspace, *_flags("--extra", extras), *_flags("--group", groups)])
        editable = ["-e", "."] if _is_package(project) and "build-system" not in pyproject else []
        return [_install_tool("uv"), sync, shlex.join(["uv", "pip", "install", *editable, "pytest"])]
    return _pip(project, extras, groups)


def _pip(project: Project, extras: list[str], groups: list[str]) -> list[str]:
    files = _requirements(project)
    wanted = [*_flags("-r", files), *_flags("--group", groups)]
    if not (extras or groups):
        wanted += _tox_dependencies(project, files)
    if not (wanted or _must_be_built(project)):
        return []
    editable = ["-e", f".[{','.join(extras)}]" if extras else "."] if _is_package(project) else []
    # Hashes in a requirements file forbid anything without one in the same command.
    hashed = any("--hash" in project.text(path) for path in files)
    installs = [wanted, [*editable, "pytest"]] if hashed else [[*editable, *wanted, "pytest"]]
    if groups:
        installs.insert(0, ["pip>=25.1"])
    return [_VENV, *(shlex.join(["pip", "install", *words]) for words in installs)]


def _install_tool(tool: str) -> str:
    """Installs a tool outside `.venv`, to keep their dependencies apart. ~/.local/bin is first on PATH."""
    return f"command -v {tool} || (python3 -m venv ~/.local && ~/.local/bin/pip install {tool})"


def _must_be_built(project: Project) -> bool:
    pyproject = project.toml("pyproject.toml")
    declared = table(pyproject, "project")
    needs = ("dependencies", "optional-dependencies", "dynamic", "scripts", "entry-points")
    return _is_package(project) and bool(
        not declared or "build-system" in pyproject or any(map(declared.get, needs))
    )


def _is_package(project: Project) -> bool:
    pyproject = project.toml("pyproject.toml")
    poetry = table(pyproject, "tool", "poetry")
    if False in (poetry.get("package-mode"), table(pyproject, "tool", "uv").get("package")):
        return False
    name = re.sub(r"[-.]", "_", str(table(pyproject, "project").get("name") or poetry.get("name", "")))
    modules = (f"{name.lower()}.py", f"{name.lower()}/__init__.py")
    has_module = _has_src(project) or any(path in project.paths for path in modules)
    if poetry:
        return has_module or "packages" in poetry
    return "setup.py" in project.paths or "build-system" in pyproject or bool(name and has_module)


def _has_src(project: Project) -> bool:
    return any(path.startswith("src/") and path.endswith(".py") for path in project.paths)


def _extras(project: Project) -> list[str]:
    pyproject = project.toml("pyproject.toml")
    names = [
        *table(pyproject, "project", "optional-dependencies"),
        *table(pyproject, "tool", "poetry", "extras"),
        *_section(project, "setup.cfg", "options.extras_require"),
        *re.findall(r"(\w+)['\"]?\s*[:=]", project.text("setup.py").partition("extras_require")[2]),
    ]
    by_tox = re.split(r"[\s,]+", _section(project, "tox.ini", "testenv").get("extras", ""))
    return [name for name in by_tox if name in names] or _for_tests(names)


def _requirements(project: Project) -> list[str]:
    purposes = {
        path: {word for word in found.groups() if word}
        for path in sorted(project.paths)
        if (found := _REQUIREMENTS.fullmatch(path)) and re.search(r"(?m)^\s*[^#\s]", project.text(path))
    }
    wanted = {"base", *_for_tests(word for words in purposes.values() for word in words)}
    return [path for path, words in purposes.items() if words <= wanted]


def _tox_dependencies(project: Project, files: list[str]) -> list[str]:
    """The dependencies of every tox environment: those with no factor condition and no substitution."""
    text = _section(project, "tox.ini", "testenv").get("deps", "").replace("{toxinidir}/", "")
    listed = table(project.toml("pyproject.toml"), "tool", "tox", "env_run_base").get("deps")
    words: list[str] = []
    for line in map(str, listed) if isinstance(listed, list) else text.splitlines():
        if (path := line.removeprefix("-r").strip()) in project.paths:
            words += [] if path in files else ["-r", path]
        elif re.fullmatch(r"\w[\w\[\],.<>=!~* -]*", line) and line != "pytest":
            words.append(line)
    return words


def _section(project: Project, path: str, name: str) -> dict[str, str]:
    parser = configparser.RawConfigParser(strict=False, inline_comment_prefixes=["#"])
    try:
        parser.read_string(project.text(path))
        return dict(parser[name])
    except (configparser.Error, KeyError, AttributeError):
        return {}


def _for_tests(names: Iterable[str]) -> list[str]:
    """Picks the extras or groups meant for tests, or else those for development, which are often larger."""
    present = set(names)
    return sorted(present.intersection(_FOR_TESTS) or present.intersection(_FOR_DEVELOPMENT))


def _flags(option: str, values: list[str]) -> list[str]:
    return [word for value in values for word in (option, value)]
