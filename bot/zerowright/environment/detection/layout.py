"""Finds the projects of a repository, in whichever folders they are, and the files that can affect each."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from zerowright.environment.detection import cargo, cmake, go, jvm, node, python, ruby
from zerowright.environment.detection.ci import Ci
from zerowright.environment.detection.project import Ecosystem, Plan, Project

ECOSYSTEMS: tuple[Ecosystem, ...] = (python, node, go, cargo, jvm, ruby, cmake)

_NOT_THE_PRODUCT = re.compile(
    r"(?i)(^|/)([._][^/]*|node_modules|vendor(ed)?|third[-_]?party|extern(al)?|deps|testdata|fixtures?|tests?"
    r"|spec|e2e|examples?|samples?|demos?|docs?|website|bench(es|marks?)?|fuzz|templates?|playgrounds?"
    r"|android|ios|[^/]*\{\{[^/]*)(/|$)"
)
_MAX_FOLDERS = 200
_CONFIGURATION = re.compile(r"[^/]*(\.(toml|cfg|ini|txt|mod|xml|gradle|kts)|config\.\w+|package\.json|file)")
_BUILD_SCRIPTS = ("setup.py", "conftest.py", "tests/conftest.py", "build.rs")


@dataclass(frozen=True)
class Found:
    ecosystem: Ecosystem
    folder: str
    project: Project
    plan: Plan


def find_projects(repository: Project, ci: Ci) -> list[Found]:
    """Each ecosystem's project at the root, even if it has no tests, and those in subfolders that have."""
    found = [each for ecosystem in ECOSYSTEMS for each in _projects(ecosystem, repository, ci)]
    # Beside another ecosystem's project, CMake usually builds that project's extension.
    tested = [each.folder for each in found if each.plan.checks and each.ecosystem is not cmake]
    return [
        each
        for each in found
        if each.ecosystem is not cmake
        or each.project.ci.jobs
        or not any(_contains(folder, each.folder) for folder in tested)
    ]


def affecting_paths(own: Found, projects: Sequence[Found]) -> list[str]:
    """Patterns for all files but those of other languages' projects that this language's never mention."""
    kin = [each for each in projects if each.ecosystem is own.ecosystem]
    configuration = "".join(
        each.project.text(path)
        for each in kin
        for path in each.project.paths
        if _CONFIGURATION.fullmatch(path) or path in _BUILD_SCRIPTS
    )
    unrelated = {
        other.folder
        for other in projects
        if other.plan.checks
        and re.fullmatch(r"[\w./-]+", other.folder)
        and not any(
            _contains(other.folder, each.folder) or _contains(each.folder, other.folder) for each in kin
        )
        and not re.search(rf"[/'\"]{re.escape(posixpath.basename(other.folder))}[/'\"\s]", configuration)
    }
    return ["**", *(f"!/{folder}/**" for folder in sorted(unrelated))] if unrelated else []


def _projects(ecosystem: Ecosystem, repository: Project, ci: Ci) -> Iterator[Found]:
    def at(folder: str, left_out: Sequence[str] = ()) -> Found:
        project = repository.within(folder).without(left_out)
        project = replace(project, ci=ci.testing(folder, ecosystem.TEST_COMMAND))
        try:
            return Found(ecosystem, folder, project, ecosystem.plan(project))
        except ValueError:  # A manifest holds text that no command or pattern may.
            return Found(ecosystem, folder, project, Plan())

    root = at("")
    below: list[Found] = []
    for folder in [*filter(None, repository.folders_with(*ecosystem.MANIFESTS))][:_MAX_FOLDERS]:
        parents = [each for each in (root, *below) if _contains(each.folder, folder)]
        if any(each.plan.checks and each.plan.includes_subfolders for each in parents):
            continue
        is_wanted = not _NOT_THE_PRODUCT.search(folder) or (
            not root.plan.checks and ci.testing(folder, ecosystem.TEST_COMMAND).jobs
        )
        if is_wanted and folder.isprintable() and (found := at(folder)).plan.checks:
            below.append(found)
    root = at("", [each.folder for each in below]) if below else root
    if root.plan.checks or root.project.has(*ecosystem.MANIFESTS):
        yield root
    yield from below


def _contains(folder: str, other: str) -> bool:
    return not folder or f"{other}/".startswith(f"{folder}/")
