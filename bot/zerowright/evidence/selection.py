"""Chooses which test files to leave out of a run, so that it runs only the tests that matter.

The files are deleted from the run's throw-away worktree. That works for every runner that finds its tests by
itself, whatever script starts it. A run may still hold more tests than were asked for.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property

from zerowright.core.config.policy import Check
from zerowright.environment.manifests import is_fixture
from zerowright.evidence.changed_tests import modules_among
from zerowright.evidence.outcome import CaseResult, CheckOutcome
from zerowright.evidence.places import PathIndex
from zerowright.evidence.scope import is_in_dir
from zerowright.workspace.contents import matching_lines
from zerowright.workspace.mirror import Mirror

# The second form is one name in an import of several lines.
_MAY_IMPORT_A_TEST = (
    r"(import|from|require|plugins).*(test|spec)|^[[:space:]]+[[:alnum:]_]*test[[:alnum:]_]*,"
)
_MAY_IMPORT_A_PATH = r"""(import|from|require).*['"][./]"""
# Not `test.beforeEach` or `test.use`: a file with only those sets up the tests of other files.
_DECLARES_TESTS = r"^(describe|suite|it|test)(\.(only|skip|todo|each|for|serial|concurrent|failing))?\("
_SCRIPT_IN_TEST_FOLDER = re.compile(r"(^|/)(tests?|__tests__|spec)/.*\.[cm]?[jt]sx?$")
_TEST_FUNCTION = re.compile(r"(test|Test|Example|Fuzz)\w*")
_MAX_NAMES = 100
_SOURCE = re.compile(r"\.(py|rb|[cm]?[jt]sx?)$")


def unit_of(path: str) -> str:
    """The smallest thing that can be run by itself: the file, or in Go its package's folder."""
    return f"{posixpath.dirname(path)}/" if path.endswith("_test.go") else path


def function_names(cases: Iterable[CaseResult]) -> list[str]:
    """The names by which pytest's `-k` or Go's `-run` selects these tests. Empty unless it selects all."""
    names = sorted({re.split(r"[\[/]", case.name)[0] for case in cases})
    return names if len(names) <= _MAX_NAMES and all(map(_TEST_FUNCTION.fullmatch, names)) else []


class TestFiles:
    """The files that hold tests, within one check's `dir`."""

    def __init__(self, mirror: Mirror, check: Check, commits: Collection[str]) -> None:
        self._mirror, self._check, self._commits = mirror, check, commits
        files = {path for each in commits for path in mirror.files(each)}
        named = set(modules_among(files))
        self._unnamed = self._declaring_tests(files - named)
        self._everywhere = named | self._unnamed
        self.paths = {path for path in self._everywhere if is_in_dir(check, path)}

    def others(self, files: Iterable[str], like: CheckOutcome) -> tuple[str, ...]:
        """The files to leave out so as to run `files`. If `like` names its tests' files, only those go."""
        wanted, reported = set(map(unit_of, files)), set(self.units_by_test(like).values())
        unwanted = self.paths - self.needed_by(path for path in self.paths if unit_of(path) in wanted)
        known = (path for path in unwanted if not reported or unit_of(path) in reported)
        left_out = sorted(path for path in known if posixpath.basename(path) not in self._check.run)
        # AVA gives its tests other names when it runs only one file.
        if len(self.paths) - len(left_out) == 1 and re.search(r"\bava\b", self._check.run):
            return tuple(sorted(set(left_out) - self.needed_by(left_out[:1])))
        return tuple(left_out)

    def needed_by(self, files: Iterable[str]) -> set[str]:
        """These files, and the test files that they, or any file that is never left out, may import."""
        rest = self.paths.difference(files)
        while imported := {path for path in rest if not rest.issuperset(self._importers.get(path, ()))}:
            rest -= imported
        return self.paths - rest

    def with_importers(self, files: Iterable[str]) -> set[str]:
        """These files, and all that may import one of them, directly or not."""
        found = new = set(files)
        while new := {each for path in new for each in self._importers.get(path, ())} - found:
            found = found | new
        return found

    def stand_alone(self, changed: Collection[str]) -> bool:
        """Whether these, and all that import them, are test files, so that they affect no other test."""
        reaches_outside = self._check.dir and ".." in self._check.run.replace("...", "")
        return self.with_importers(changed) <= self._everywhere and not reaches_outside

    def units_by_test(self, outcome: CheckOutcome) -> dict[str, str]:
        """The unit of each reported test that has one. Empty if the report does not tell them apart."""
        units = {place: self._units_at(place) for place in {case.place for case in outcome.cases.values()}}
        packages = [unit for found in units.values() for unit in found if unit.endswith("/")]
        if (
            "" in units
            or any(len(found) > 1 for found in units.values())
            or len(set(packages)) < len(packages)
        ):
            return {}
        return {test: unit for test, case in outcome.cases.items() for unit in units[case.place]}

    def _declaring_tests(self, files: Iterable[str]) -> set[str]:
        """The JavaScript test files that are not named like one, such as Mocha's and AVA's `test/*.js`."""
        found = {path for path in files if _SCRIPT_IN_TEST_FOLDER.search(path) and not is_fixture(path)}
        # On every commit that has it, since a file that has lost its tests may be a helper now.
        for commit in self._commits if found else ():
            declaring = {path for path, _ in matching_lines(self._mirror, commit, _DECLARES_TESTS)}
            found -= self._mirror.files(commit).keys() - declaring
        return found

    def _units_at(self, place: str) -> list[str]:
        """The units that a `CaseResult.place` can name: a path, a dotted module or a Go import path."""
        if found := self._index.nearest(place):
            return found
        folders = place.split("/")
        ends = (
            posixpath.join(self._check.dir, *folders[skip:]).rstrip("/") for skip in range(len(folders) + 1)
        )
        return [f"{folder}/" for folder in ends if f"{folder}/" in self._packages][:1]

    @cached_property
    def _index(self) -> PathIndex:
        return PathIndex(self.paths)

    @cached_property
    def _packages(self) -> set[str]:
        return set(map(unit_of, self.paths)) - self.paths

    @cached_property
    def _importers(self) -> dict[str, set[str]]:
        """For each test file that another file may import, those other files."""
        by_name: dict[str, set[str]] = defaultdict(set)
        for path, line in self._source_lines(_MAY_IMPORT_A_TEST):
            if not re.match(r"\s*(async )?def ", line):
                for name in re.findall(r"\w+" if path.endswith(".py") else r"(?<=/)[\w.-]+", line):
                    by_name[_SOURCE.sub("", name)].add(path)
        # The import of a file that is not named like a test need not say "test" anywhere.
        by_path: dict[str, set[str]] = defaultdict(set)
        for path, line in self._source_lines(_MAY_IMPORT_A_PATH) if self._unnamed else ():
            for relative in re.findall(r"""['"]([./][^'"]*)""", line):
                by_path[_module_at(f"./{posixpath.dirname(path)}/{relative}")].add(path)
        found = {
            path: by_name[_SOURCE.sub("", posixpath.basename(path))] | by_path[_module_at(path)]
            for path in self._everywhere
        }
        return {path: importers for path, importers in found.items() if importers}

    def _source_lines(self, pattern: str) -> Iterator[tuple[str, str]]:
        lines = (each for commit in self._commits for each in matching_lines(self._mirror, commit, pattern))
        return ((path, line) for path, line in lines if _SOURCE.search(path))


def _module_at(path: str) -> str:
    """One spelling for all that JavaScript takes for the same module: `a`, `a.js` and `a/index.js`."""
    return _SOURCE.sub("", posixpath.normpath(path)).removesuffix("/index")
