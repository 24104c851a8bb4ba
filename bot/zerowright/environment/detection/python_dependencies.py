"""Finds what a Python project's tests need installed, and the uv commands that install it into `.venv`."""

import posixpath
import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from zerowright.environment.detection import python_tasks
from zerowright.environment.detection.ci import UNKNOWN, Command
from zerowright.environment.detection.project import Plan, Project, flags, table

_PYTHON = '--python "$(command -v python3)"'
_VENV = f"uv venv --seed {_PYTHON} .venv"
_COMPILE = "--compile-bytecode"
"""Done once in `install`, since whatever a check compiles is thrown away with it."""
_FOR_TESTS = ("test", "tests", "testing")
_FOR_DEVELOPMENT = ("dev", "develop", "development")
_REQUIREMENTS_FILE = re.compile(r"(?:(\w+)[-_/])?requirements(?:[-_./](\w+))?\.txt")
_INSTALLS = r"^(python\S* -m |uv )?pip3? install |^(uv (sync|run)|poetry install|pdm (install|sync))\b"
_REQUIREMENT = re.compile(r"([A-Za-z][\w.-]*)(\[[\w, -]*\])? *([<>=!~][\w,.<>=!~* ]*)?(;[\w.<>=!'\" ]+)?")
_NOT_FOR_TESTS = re.compile(
    r"(?i)pip|wheel|uv|poetry|pdm|hatch|[tn]ox(-.*)?|virtualenv|codecov|coveralls|twine|pre-commit"
)
_INCLUDE = re.compile(r"(?m)^[ \t]*(?:-[rc]|--requirement|--constraint)[ =]*(\S+)")
_LOCAL_PATH = re.compile(r"(?m)^[ \t]*(?:(?:-e|--editable)[ =]*)?\.|^[ \t]*-e +[\w/-]+(?![\w/+:-])|file:")
_LOCAL_DEPENDENCY = re.compile(r"'path':|file:|\{root:")


@dataclass
class _Needs:
    extras: list[str] = field(default_factory=list)
    groups: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    packages: list[str] = field(default_factory=list)


def installation(project: Project, runner: Sequence[str]) -> Plan:
    """A plan with no checks. `runner` names the packages that run the tests."""
    pyproject, needs = project.toml("pyproject.toml"), _needs(project)
    needs.packages = list(dict.fromkeys([*needs.packages, *runner]))
    if project.has("uv.lock") or table(pyproject, "tool", "uv", "workspace"):
        return _uv_project(project, needs)
    if project.has("poetry.lock") or table(pyproject, "tool", "poetry"):
        return _poetry(project, needs)
    return _requirements(project, needs)


def is_package(project: Project) -> bool:
    pyproject = project.toml("pyproject.toml")
    poetry = table(pyproject, "tool", "poetry")
    if False in (poetry.get("package-mode"), table(pyproject, "tool", "uv").get("package")):
        return False
    name = re.sub(r"[-.]", "_", str(table(pyproject, "project").get("name") or poetry.get("name", "")))
    has_module = has_src(project) or project.has(f"{name.lower()}.py", f"{name.lower()}/__init__.py")
    if poetry:
        return has_module or "packages" in poetry
    return project.has("setup.py") or "build-system" in pyproject or bool(name and has_module)


def has_src(project: Project) -> bool:
    return any(path.startswith("src/") for path in project.ending_in(".py"))


def _uv_project(project: Project, needs: _Needs) -> Plan:
    pyproject = project.toml("pyproject.toml")
    workspace = ["--all-packages"] if table(pyproject, "tool", "uv", "workspace") else []
    chosen = [*workspace, *flags("--extra", needs.extras), *flags("--group", needs.groups)]
    sync = shlex.join(["uv", "sync", "--inexact", *chosen]) + f" {_PYTHON}"
    # Without a lock file, uv builds the project to learn its dependencies.
    locked = [f"{sync} --frozen --no-install-local {_COMPILE}"] if project.has("uv.lock") else []
    editable = ["-e", "."] if is_package(project) and "build-system" not in pyproject else []
    return Plan(
        install=[_VENV, *locked, *_pip_install(needs.packages, _COMPILE)],
        setup=[sync, *_pip_install(editable)],
    )


def _poetry(project: Project, needs: _Needs) -> Plan:
    chosen = [*flags("--extras", needs.extras), *flags("--with", needs.groups)]
    poetry = shlex.join(["uv", "tool", "run", "poetry", "install", *chosen])
    backend = table(project.toml("pyproject.toml"), "build-system").get("build-backend")
    # Starting Poetry takes seconds, so `setup` does without it where uv gives the same result.
    if _poetry_installs_a_folder(project):
        setup = [poetry if is_package(project) else f"{poetry} --no-root"]
    elif is_package(project):
        setup = _pip_install(["--no-deps", "-e", "."]) if backend == "poetry.core.masonry.api" else [poetry]
    else:
        setup = []
    return Plan(
        install=[
            _VENV,
            f"{poetry} --no-root --no-directory --compile",
            *_pip_install(needs.packages, _COMPILE),
        ],
        setup=setup,
    )


def _poetry_installs_a_folder(project: Project) -> bool:
    pyproject = project.toml("pyproject.toml")
    tables = [pyproject, table(pyproject, "project"), table(pyproject, "tool", "poetry")]
    declared = [each[key] for each in tables for key in each if "depend" in key or key == "group"]
    return bool(_LOCAL_DEPENDENCY.search(str(declared)))


def _requirements(project: Project, needs: _Needs) -> Plan:
    pyproject = project.toml("pyproject.toml")
    declared = table(pyproject, "project")
    dynamic = str(declared.get("dynamic", ""))
    has_dependencies = declared.get("dependencies") or declared.get("optional-dependencies")
    is_built = is_package(project) and bool(
        not declared
        or "build-system" in pyproject
        or any((has_dependencies, dynamic, declared.get("scripts"), declared.get("entry-points")))
    )
    listed = [*flags("--group", needs.groups)]
    if has_dependencies and "dependencies" not in dynamic:
        listed += ["-r", "pyproject.toml", *flags("--extra", needs.extras)]
    own: list[str] = []
    # A dependency in another folder of the repository is built from that tree's own code.
    sources = [
        table(pyproject, "tool", "uv", "sources"),
        has_dependencies,
        pyproject.get("dependency-groups"),
    ]
    if _LOCAL_DEPENDENCY.search(str(sources)):
        listed, own = own, listed
    for path in needs.files:
        is_local = any(_LOCAL_PATH.search(project.text(each)) for each in _included(project, [path]))
        (own if is_local else listed).extend(["-r", path])
    if not (listed or own or is_built or set(needs.packages) - {"pytest"}):
        fallback = " && ".join([_VENV, *_pip_install(needs.packages)])
        unless_present = f"python3 -c 'import pytest' 2>/dev/null || ({fallback})"
        return Plan(install=[unless_present] if needs.packages else [], serves_other_checks=False)
    if is_package(project):
        own += ["-e", f".[{','.join(needs.extras)}]" if needs.extras else "."]
    return Plan(
        install=[_VENV, *_pip_install([*listed, *needs.packages], _COMPILE)],
        setup=_pip_install(own),
        manifests=_included(project, needs.files),
    )


def _pip_install(words: Sequence[str], *options: str) -> list[str]:
    return [shlex.join(["uv", "pip", "install", *options, *words])] if words else []


def _needs(project: Project) -> _Needs:
    """What CI and the task runners install. Where they name nothing, what the usual names suggest."""
    pyproject = project.toml("pyproject.toml")
    extras = _extras(project)
    groups = [*table(pyproject, "dependency-groups"), *table(pyproject, "tool", "poetry", "group")]
    needs = _Needs()
    for command in [*project.ci.commands(_INSTALLS), *python_tasks.install_commands(project)]:
        named = [*command.values("--extra", "--extras", "-E"), *re.findall(r" \.\[([^]]*)", command.text)]
        needs.extras += extras if "--all-extras" in command.words else _among(extras, named)
        needs.groups += _among(groups, command.values("--group", "--with", "-G"))
        files = map(posixpath.normpath, command.values("-r", "--requirement"))
        needs.files += [path for path in files if project.has(path) and path != "pyproject.toml"]
        needs.packages += _packages(command, project)
    is_named = needs.extras or needs.groups or needs.files
    return _Needs(
        sorted({*needs.extras, *_for_tests(extras, or_development=not is_named)}),
        sorted({*needs.groups, *_for_tests(groups, or_development=not is_named)}),
        sorted({*(needs.files or _usual_files(project))}),
        needs.packages,
    )


def _packages(command: Command, project: Project) -> Iterator[str]:
    """The packages that a `pip install` names, apart from package managers and the project itself."""
    words = command.after("install") if re.search(r"pip3? install", command.text) else []
    own_name = table(project.toml("pyproject.toml"), "project").get("name")
    for before, word in zip(["", *words], words, strict=False):
        # A version that differs across CI's matrix is left to the installer.
        found = _REQUIREMENT.fullmatch(re.sub(rf"[<>=~]=?[^<>=~]*{re.escape(UNKNOWN)}.*", "", word))
        is_value = before.startswith("-") and not re.fullmatch(
            r"-[Uqv]+|--(upgrade|user|quiet|pre|no-c.*)", before
        )
        if found and not (is_value or project.has(word) or found[1] == own_name):
            yield from () if _NOT_FOR_TESTS.fullmatch(found[1]) else [found[0]]


def _extras(project: Project) -> list[str]:
    pyproject = project.toml("pyproject.toml")
    in_setup_py = project.text("setup.py").partition("extras_require")[2][:10_000]
    return [
        *table(pyproject, "project", "optional-dependencies"),
        *table(pyproject, "tool", "poetry", "extras"),
        *project.ini("setup.cfg", "options.extras_require"),
        *re.findall(r"\b(\w+)['\"]?\s*[:=]", in_setup_py),
    ]


def _usual_files(project: Project) -> list[str]:
    purposes = {
        path: {word for word in found.groups() if word}
        for path in project.ending_in(".txt")
        if (found := _REQUIREMENTS_FILE.fullmatch(path))
        and re.search(r"(?m)^[ \t]*[^#\s]", project.text(path))
    }
    wanted = {"base", *_for_tests(word for words in purposes.values() for word in words)}
    return [path for path, words in purposes.items() if words <= wanted]


def _included(project: Project, files: Sequence[str]) -> list[str]:
    """These requirements files, and all that they include."""
    found = list(files)
    for path in found:
        for name in _INCLUDE.findall(project.text(path)):
            other = posixpath.normpath(posixpath.join(posixpath.dirname(path), name))
            if other not in found and project.has(other):
                found.append(other)
    return found


def _among(declared: Sequence[str], lists: Iterable[str]) -> list[str]:
    return [name for text in lists for name in re.split(r"[\s,]+", text) if name in declared]


def _for_tests(names: Iterable[str], *, or_development: bool = True) -> set[str]:
    """Picks the names meant for tests, or else those for development, which often hold much more."""
    present = set(names)
    return present.intersection(_FOR_TESTS) or present.intersection(
        _FOR_DEVELOPMENT if or_development else ()
    )
