"""What a report gives below its verdict: what blocks the change, and who checked what."""

from dataclasses import dataclass

from zerowright.core import receipt
from zerowright.core.evidence import Grade, Observation
from zerowright.core.notice import Notice
from zerowright.core.runs.run import Run
from zerowright.core.runs.steps import CheckedFinding
from zerowright.core.text import count

_JUDGEMENTS = {
    "blocker": "A reviewer agent made it a blocker.",
    "wrong": "A reviewer agent says that the test is wrong:",
    "not judged": "No reviewer judged it.",
}


@dataclass(frozen=True)
class Blocker:
    """One thing that stands between a change and its merge."""

    kind: str
    """What it is, and whose words `why` is."""
    name: str
    """The test, check or place. It may be empty."""
    why: str
    output: str = ""

    def __str__(self) -> str:
        return " ".join(filter(None, (f"{self.kind}:", self.name and f"`{self.name}`", self.why)))


def blockers(run: Run) -> list[Blocker]:
    """All that a verdict other than "Ready to merge" rests on, worst first."""
    if not (run.pinned and run.evidence):
        withheld = _observed("May not be pushed", run.delivery.withheld if run.delivery else [])
        return withheld + [_from_review(each) for each in run.findings if each.severity == "blocker"]
    found = _observed("May not be pushed", run.violations)
    if not run.grade_is_accepted:
        found += [each for kind, seen in receipt.problems(run.evidence) for each in _observed(kind, seen)]
    findings = run.findings if run.reviews else run.earlier_findings.open
    found += [_from_review(finding) for finding in findings if finding.severity == "blocker"]
    if run.evidence.grade is Grade.FAILED or run.violations:
        return found
    failing = [test for test in run.judged_tests if test.judgement != "wrong"]
    found += [Blocker("Independent test fails", test.id, "", test.output) for test in failing]
    found += [Blocker("Used only by its tests", name, "") for name in unused_code(run)]
    if doubt := run.earlier_doubt:
        found += [Blocker("Found by an earlier run", name, "") for name in doubt.names]
    return found + [Blocker("Required, and not checked", "", each.text) for each in run.unchecked_criteria]


def unused_code(run: Run) -> list[str]:
    """The names that an agent added and only its own tests use, if no other test shows its change."""
    is_shown = run.accepted_by or (run.independent_tests and run.independent_tests.passed)
    if is_shown or not (run.changed and run.evidence and receipt.only_runs_new_code(run.evidence)):
        return []
    return run.evidence.unused_names


def blockers_heading(notice: Notice) -> str:
    return "What to decide on" if notice.readiness == "Needs your decision" else "What blocks it"


def reproduction(finding: CheckedFinding) -> str:
    """What a finding's `reproduce` script showed when Zerowright ran it. Empty if it has none."""
    if finding.script == "fails":
        age = {True: ", and new in this change", False: ", and there before this change too", None: ""}
        return f"Reproduced{age[finding.is_new]}"
    if finding.script == "cannot run":
        return "Not reproduced: its script could not run"
    return "Refuted: its script passes" if finding.refuted else ""


def lists_of_tests(run: Run) -> list[tuple[str, list[Observation]]]:
    """The evidence's lists of tests, without those that `blockers` names."""
    if run.evidence is None:
        return []
    accepted = receipt.problems(run.evidence) if run.grade_is_accepted else []
    return accepted + receipt.results(run.evidence)


def failed_independent_tests(run: Run) -> list[Observation]:
    """Each independent test that fails with the change. `why` says what the reviewers made of it."""
    found = []
    for test in run.judged_tests:
        why = f"{_JUDGEMENTS[test.judgement]} {test.reason if test.judgement == 'wrong' else ''}"
        found.append(Observation(check=test.id, why=why.strip(), output=test.output))
    return found


def who_checked(run: Run) -> str:
    """The sentences that open the evidence: what was run, and who read the change."""
    checks = run.evidence.checks if run.evidence else []
    ran = sum(None not in (check.base.exit_code, check.head.exit_code) for check in checks)
    readers = count(len(run.reviews), "reviewer agent") if run.reviews else "No reviewer"
    sentences = [
        "" if checks else "There is no check to run on this change.",
        f"Zerowright ran {count(ran, 'check')} itself, before and after the change." if ran else "",
        f"{count(len(checks) - ran, 'check')} of this change did not finish." if ran < len(checks) else "",
        f"{readers} read it{files_left_out(run)}.",
    ]
    if any(review.follow_up_failed for review in run.reviews.values()):
        sentences.append("A reviewer agent did not answer a follow-up question, so its first answer stands.")
    return " ".join(filter(None, sentences))


def files_left_out(run: Run) -> str:
    """The clause that limits a sentence about the review, if part of the diff did not fit. Else empty."""
    if not (paths := run.too_large_to_review):
        return ""
    return f", but the diff was too large, so a reviewer's prompt left out {count(len(paths), 'file')}"


def _from_review(finding: CheckedFinding) -> Blocker:
    shown = reproduction(finding).lower()
    return Blocker(f"A reviewer agent says{shown and f' ({shown})'}", finding.place, finding.message)


def _observed(kind: str, observations: list[Observation]) -> list[Blocker]:
    return [Blocker(kind, each.name, each.why, each.output) for each in observations]
