"""Chooses each tool's version: as wide a range as the project allows, so that the host's fits if it can."""

import re
from collections.abc import Iterable, Sequence

from zerowright.environment.detection.project import Project

_PARTS = {"node": 1, "java": 1}
"""How many parts of a version name a release line, if not two. A patch release is never pinned."""
_OTHER_NAMES = {"node": "nodejs", "go": "golang"}
_NUMBER = r"\d{1,4}(?:\.\d{1,4})*"
_OTHER_INTERPRETER = re.compile(r"pypy|graal|jruby|truffle|iojs|\dt$")

Version = tuple[int, ...]


def choose(tool: str, declared: str, project: Project, repository: Project) -> str:
    """The versions that CI tests, else the one in a version file, else those that the manifest declares."""
    in_ci = [version for job in project.ci.jobs for version in job.versions.get(tool, ())]
    in_file = _from_file(tool, project) or _from_file(tool, repository)
    return spanning(tool, in_ci) or spanning(tool, in_file) or declared


def spanning(tool: str, written: Iterable[str]) -> str:
    """The range from the oldest of these versions to the newest. A name such as `stable` leaves it open."""
    versions = {_release_line(tool, text) for text in written if not _OTHER_INTERPRETER.search(text)}
    numbers = sorted(filter(None, versions))
    if not numbers:
        return ""
    if () in versions:
        return f">={_dotted(numbers[0])}"
    if len(numbers) == 1:
        return _dotted(numbers[0])
    return f">={_dotted(numbers[0])},<{_dotted(_next(numbers[-1]))}"


def allowed_by(tool: str, constraint: object) -> str:
    """The range that covers a constraint in the syntax of pip, Poetry, npm or Bundler."""
    ranges = [_bounds(tool, part) for part in str(constraint or "")[:500].split("||")]
    lowest = min(low for low, _ in ranges)
    limit = max(high for _, high in ranges) if all(high for _, high in ranges) else ()
    return ",".join(f"{sign}{_dotted(bound)}" for sign, bound in ((">=", lowest), ("<", limit)) if bound)


def _bounds(tool: str, constraint: str) -> tuple[Version, Version]:
    low: Version = ()
    high: Version = ()
    parts = _PARTS.get(tool, 2)
    constraint = re.sub(r"(\S+) - ", r">=\1 <=", constraint)
    for sign, text in re.findall(rf"([<>=!~^]*) *v?({_NUMBER})", constraint):
        version = tuple(map(int, text.split(".")))
        line = version[:parts]
        if sign == "<":
            high = _next(line) if any(version[parts:]) else line
        elif sign == "<=":
            high = _next(line)
        elif sign != "!=":
            low = line
            kept = {"^": 1, "~=": len(version) - 1, "~>": len(version) - 1}.get(sign, parts)
            high = high if sign.startswith(">") else _next(line[: kept or 1])
    return low, high


def _from_file(tool: str, project: Project) -> Sequence[str]:
    names = f"{tool}|{_OTHER_NAMES.get(tool, tool)}"
    files = [f".{tool}-version", *{"node": [".nvmrc"], "rust": ["rust-toolchain"]}.get(tool, [])]
    toolchain = project.text("rust-toolchain.toml") + project.text("rust-toolchain") if tool == "rust" else ""
    return (
        re.findall(r"(?m)^ *channel *= *['\"]([^'\"]+)", toolchain)
        or [word for name in files for word in re.findall(r"(?m)^[ \t]*([^#\s]+)", project.text(name))]
        or re.findall(rf"(?m)^(?:{names})[ \t]+(\S+)", project.text(".tool-versions"))
    )


def _release_line(tool: str, text: str) -> Version:
    """`(3, 12)` for Python's `3.12.4`. Empty for `3.x`, `lts/*` and the like."""
    found = re.match(rf"(?:(?!nightly|beta)[a-z]+-|v|\^)?({_NUMBER})", text.strip())
    version = tuple(map(int, found[1].split("."))) if found else ()
    if tool == "java" and version[:1] == (1,):
        version = version[1:]
    parts = _PARTS.get(tool, 2)
    return version[:parts] if len(version) >= parts else ()


def _next(version: Version) -> Version:
    return (*version[:-1], version[-1] + 1)


def _dotted(version: Version) -> str:
    return ".".join(map(str, version))
