"""Keeps what the sandbox lacks from being held against a change, or from passing as an old failure."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence

from zerowright.core.evidence import Observation
from zerowright.core.text import count
from zerowright.environment.manifests import package_key
from zerowright.evidence.changed_tests import ChangedTests
from zerowright.evidence.needs import DISK, DOWNLOAD, Need, need_in, need_of, refused_hosts
from zerowright.evidence.observations import Observations
from zerowright.evidence.outcome import CaseStatus
from zerowright.evidence.places import PathIndex
from zerowright.evidence.sides import SideResults

_NO_FIXTURE = re.compile(r"^E +fixture '(\w+)' not found", re.MULTILINE)


def account_for_needs(
    results: SideResults, found: Observations, services: Sequence[str], changed: ChangedTests
) -> None:
    """Replaces the observations that a `Need` explains with one that names it."""
    _drop_false_proof(results, found, changed)
    new_packages = changed.new_packages
    if blocked := _blocked_tests(results, services, new_packages):
        _account_for_tests(results, found, blocked)
    if need := _need_of_whole_check(results, services, new_packages):
        name = "setup" if results.head.ending == "setup" else results.check.name
        about = results.about_check(
            f"needs {need.what}, which the sandbox lacks. {need.fix}", results.head.output
        )
        found.broken = [each for each in found.broken if each.test]
        found.unusable = [about.model_copy(update={"check": name})]
        found.old_failures, found.notes = 0, []


def _drop_false_proof(results: SideResults, found: Observations, changed: ChangedTests) -> None:
    """Drops the tests that fail on base's code for a reason that says nothing about that code."""
    proof = [each for each in found.fixed + found.exercised if not _is_resource(need_in(each.output))]
    shown = {each for each in proof if not _lacks_a_test_dependency(each, results, changed)}
    if len(shown) < len(set(proof)):
        found.notes.append(
            f"Some tests of `{results.check.name}` need a dependency that the change adds, "
            "so they could not be tried on base's code."
        )
    found.fixed = [each for each in found.fixed if each in shown]
    found.exercised = [each for each in found.exercised if each in shown]


def _lacks_a_test_dependency(test: Observation, results: SideResults, changed: ChangedTests) -> bool:
    """Whether a test fails on base's code for want of a package that the change adds only for its tests."""
    if not changed.new_packages or changed.new_names.explain(test.output):
        return False
    before = results.base.cases.get(test.test or "")
    if before and before.failures:
        return False  # Adding the package is what fixes it.
    if fixture := _NO_FIXTURE.search(test.output):  # One of a pytest plugin, such as `mocker`.
        return fixture[1] not in changed.new_names.names
    need = need_in(test.output)
    if need is None or not _is_declared(need, changed.new_packages):
        return False
    on_base = (results.base.output, *(file.output for file in results.base.unloadable_files))
    return need not in map(need_in, on_base)


def _blocked_tests(
    results: SideResults, services: Sequence[str], new_packages: Collection[str]
) -> dict[Need, list[str]]:
    """The tests that give no result on head for want of something, and gave none on base."""
    blocked: dict[Need, list[str]] = defaultdict(list)
    base, head = results.base.cases, results.head.cases
    if not (without_result := {test: case for test, case in head.items() if not case.passes}):
        return blocked
    passed = {case.name for test, case in base.items() if case.passes and test not in head}
    unloadable = (case.place for case in without_result.values() if case.status is CaseStatus.UNLOADABLE)
    passed_files = PathIndex(unloadable).holding(case.place for case in base.values() if case.passes)
    for test, case in without_result.items():
        before = base.get(test)
        passed_before = before.passes if before else case.name in passed
        if case.status is CaseStatus.UNLOADABLE and before is None:
            passed_before = case.place in passed_files
        need = need_of(case, services)
        need_before = need_of(before, services) if before and before.failures else None
        if need and _is_never_the_changes_fault(need, new_packages):
            blocked[need].append(test)
        elif need and need.kind == "package" and not need_before:
            continue  # The change imports what it does not declare.
        elif not passed_before and (need := need or need_before):
            blocked[need].append(test)
    return blocked


def _account_for_tests(results: SideResults, found: Observations, blocked: dict[Need, list[str]]) -> None:
    """Takes the blocked tests out of the failures, old and new, and says what they need."""
    cases = results.head.cases
    for need, tests in blocked.items():
        explained = set(tests)
        affects_grade = any(each.test in explained for each in found.broken + found.unusable)
        number = count(len(tests), "test")
        why = f"needs {need.what}, which the sandbox lacks, so {number} cannot run. {need.fix}"
        if need.kind == "network" and not affects_grade:
            # Checks have no network by design, and many suites have a few tests that want it.
            found.notes.append(f"`{results.check.name}` {why}.")
            continue
        broken = {each.test for each in found.broken}
        old = sum(cases[test].failures for test in explained - broken)
        found.old_failures = max(0, found.old_failures - old)
        found.broken = _without(found.broken, explained)
        found.unusable = [
            results.about_check(why, cases[tests[0]].output),
            *_without(found.unusable, explained),
        ]


def _need_of_whole_check(
    results: SideResults, services: Sequence[str], new_packages: Collection[str]
) -> Need | None:
    """What a check lacks that fails outside any reported test, on head and on base's code alike."""
    if not results.head_fails_outside_tests or results.head.ending == "timeout":
        return None
    if need := refused_hosts(results.head):
        return need
    need = need_in(results.head.output, services)
    # A missing program has its own message, and a missing network is no reason to doubt an old failure.
    if (
        need is None
        or results.head.exit_code == 127
        or (need.kind == "network" and results.base.exit_code != 0)
    ):
        return None
    if _is_never_the_changes_fault(need, new_packages):
        return need
    sides = (results.base,) if need.kind == "package" else (results.base, results.old_code)
    on_old_code = (each for each in sides if each and each.exit_code != 0)
    return need if any(need_in(each.output, services) == need for each in on_old_code) else None


def _is_never_the_changes_fault(need: Need, new_packages: Collection[str]) -> bool:
    """If the change declares a package that is then missing, the fault lies with the policy's `install`."""
    return need in (DISK, DOWNLOAD) or _is_declared(need, new_packages)


def _is_declared(need: Need, new_packages: Collection[str]) -> bool:
    return bool(need.package) and package_key(need.package) in new_packages


def _is_resource(need: Need | None) -> bool:
    return need is not None and need.kind == "resource"


def _without(observations: list[Observation], tests: set[str]) -> list[Observation]:
    return [each for each in observations if each.test not in tests]
