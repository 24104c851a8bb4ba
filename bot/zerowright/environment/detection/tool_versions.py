"""Chooses each tool's version: as wide a range as the project allows, so that the host's fits if it can."""

import re
from collections.abc import Iterable, Sequence

from zerowright.environment.detection.project import Project
from zerowright.environment.toolchains import TOOLS
from zerowright.environment.versions import Version, VersionRange, format_version, parse_version

_OTHER_NAMES = {"node": "nodejs", "go": "golang"}
_NUMBER = r"\d{1,4}(?:\.\d{1,4})*"
_OTHER_INTERPRETER = re.compile(r"pypy|graal|jruby|truffle|iojs|\dt$")


def choose(tool: str, declared: str, project: Project, repository: Project) -> str:
    """The versions that CI tests, else the one in a version file, else those that the manifest declares."""
    if tool == "ruby" and re.fullmatch(r"\d{1,4}(\.\d{1,4}){2}", declared):
        return declared  # Bundler refuses to run on any other.
    in_ci = [version for job in project.ci.jobs for version in job.versions.get(tool, ())]
    in_file = _from_file(tool, project) or _from_file(tool, repository)
    return _spanning(tool, in_ci) or _spanning(tool, in_file) or _if_valid(declared)


def _spanning(tool: str, written: Iterable[str]) -> str:
    """The range from the oldest of these versions to the newest. A name such as `stable` leaves it open."""
    versions = {_release_line(tool, text) for text in written if not _OTHER_INTERPRETER.search(text)}
    numbers = sorted(filter(None, versions))
    if not numbers:
        return ""
    if () in versions:
        return f">={format_version(numbers[0])}"
    if len(numbers) == 1:
        return format_version(numbers[0])
    return f">={format_version(numbers[0])},<={format_version(numbers[-1])}"


def _if_valid(declared: str) -> str:
    try:
        VersionRange.parse(declared)
    except ValueError:
        return ""
    return declared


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
    version = parse_version(found[1]) if found else ()
    if tool == "java" and version[:1] == (1,):
        version = version[1:]
    parts = TOOLS[tool].series
    return version[:parts] if len(version) >= parts else ()
