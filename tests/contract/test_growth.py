"""Cost grows with the job, no faster. These count processes, calls and bytes. The benchmark has the times."""

import cProfile
import random
import subprocess
import tracemalloc
from difflib import SequenceMatcher

import pytest
from test_evidence import ENVIRON, Project

from zerowright.core.config.policy import Check, Policy
from zerowright.core.runs.earlier_findings import EarlierFindings
from zerowright.core.runs.findings import identified, located
from zerowright.core.runs.follow_ups import after_reminder, after_second_look
from zerowright.core.runs.similarity import distinct
from zerowright.core.runs.steps import CheckedFinding, Reviewed
from zerowright.evidence.changed_tests import ChangedTests
from zerowright.evidence.collect import sides_of
from zerowright.evidence.grading import grade
from zerowright.evidence.mutation.choice import choose
from zerowright.evidence.outcome import CaseStatus, CheckOutcome
from zerowright.evidence.push_guard import unresolved_conflicts
from zerowright.evidence.reports.native import case_result
from zerowright.evidence.reports.read import read_report
from zerowright.evidence.sides import Side
from zerowright.ledger import tables
from zerowright.sandbox.bubblewrap import Bubblewrap

TESTS = Check(name="tests", run="pytest")


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path, Bubblewrap(ENVIRON))


def calls(action, function=None):
    """How many function calls the action makes: all of them, or those of one function."""
    with cProfile.Profile() as profile:
        action()
    counts = profile.getstats()
    return sum(each.callcount for each in counts if not function or each.code is function.__code__)


def assert_linear(cost):
    cost(1)  # The first call also compiles patterns and builds models.
    assert cost(400) < 15 * cost(40)


@pytest.mark.slow
def test_the_number_of_git_processes_does_not_depend_on_the_number_of_changed_files(project):
    def processes(count):
        names = ("tests/test_{}.py", "src/{}.rs", "src/{}.py", "{}/package.json")
        paths = [name.format(number) for name in names for number in range(count)]
        base, head = (
            project.commit(dict.fromkeys(paths, f"#[test]\nfn {word}_{count}() {{}}\n")) for word in "ab"
        )

        def read_the_change():
            changed, commits = sides_of(project.mirror, Policy(), base, head)
            assert (len(changed.tests), len(changed.swapped_in_source)) == (count, count)
            assert b"fn b_" in project.mirror.read(commits[Side.OLD_CODE], f"src/{count - 1}.rs")
            assert choose(project.mirror, base, head, paths, 5) == []
            assert unresolved_conflicts(project.mirror, head, paths) == []

        return calls(read_the_change, subprocess.Popen.__init__)

    assert processes(2) == processes(10) > 0


@pytest.mark.parametrize("status", [CaseStatus.FAILED, CaseStatus.UNLOADABLE, CaseStatus.SKIPPED])
def test_grading_compares_no_file_or_test_with_every_other(status):
    def cost(count):
        places = [f"tests.test_{number}" for number in range(count)]
        paths = [f"tests/test_{number}.py" for number in range(count)]
        changed = ChangedTests(tests=paths, touched=paths, modules=paths)
        good, bad = (
            CheckOutcome(exit_code=code, tests={f"{p}::{name}": case_result(s, name, p, "") for p in places})
            for code, s, name in ((0, CaseStatus.PASSED, "test"), (1, status, "test" * (status == "failed")))
        )
        orders = [(good, good, bad, bad), (good, bad, bad, bad)]
        checks = [(TESTS, {s: [each] for s, each in zip(Side, order, strict=True)}) for order in orders]
        return calls(lambda: grade("base", "head", checks, changed))

    assert_linear(cost)


def findings(count, seed, **fields):
    """They are in one file and use the same few words, and yet all differ."""
    rng, words = random.Random(seed), [f"word{number}" for number in range(60)]
    messages = (" ".join(rng.choices(words, k=20)) for _ in range(count))
    return [CheckedFinding(severity="minor", path="./a.py", message=each, **fields) for each in messages]


def test_a_second_review_compares_no_finding_with_every_other():
    def cost(count):
        old, new = findings(count, 1, script="cannot run"), findings(count, 2)
        first, second = Reviewed(summary="", findings=old), Reviewed(summary="", findings=[*new, *old])
        files = {"a.py", *(f"{number}.py" for number in range(count))}

        def review_again():
            assert {each.path for each in located(new, files, files)} == {"a.py"}
            found = identified(second.findings, old)
            assert len(EarlierFindings(open=old, dismissed=old).reconcile(found, {}, set())) == 2 * count
            assert len(after_reminder(first, second).findings) == 2 * count
            assert len(after_second_look(first, second, ()).findings) == 2 * count

        return calls(review_again)

    assert_linear(cost)
    many = findings(100, 3)
    assert calls(lambda: distinct(many), SequenceMatcher.ratio) == 0


def test_a_reported_test_takes_few_bytes_in_memory_in_the_cache_and_in_the_evidence(project, tmp_path):
    count, case = 2_000, '<testcase classname="tests.test_cart" name="test_total_{}">{}</testcase>'
    passing, failing = (
        f"<testsuite>{''.join(case.format(number, body) for number in range(count))}</testsuite>"
        for body in ("", f"<failure>{'The total is wrong. ' * 50}</failure>")
    )
    (tmp_path / "report.xml").write_text(passing)
    tracemalloc.start()
    tests = read_report(tmp_path / "report.xml")
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held / len(tests) < 600

    run = 'cp report.xml "$ZERO_JUNIT"; ! grep -q failure report.xml'
    evidence = project.evidence_for({"report.xml": passing}, {"report.xml": failing}, tests=run)
    with project.repo_cache.ledger.transaction() as tx:
        cached = [row.value for row in tx.execute(tables.memos.select()) if row.key.startswith("check:")]
    assert (len(evidence.broken), len(cached)) == (count, 4)
    assert max(map(len, cached)) / count < 30
    assert len(evidence.model_dump_json()) / count < 200
