"""A run's history is a list of steps, each the recorded result of one visit to a node."""

import hashlib
from collections.abc import Iterable
from typing import Annotated, Literal

from pydantic import Field

from zerowright.core.answers import (
    Complexity,
    Criterion,
    CriterionVerdict,
    Finding,
    RequestReply,
    TaskType,
    WrongTest,
)
from zerowright.core.config.policy import Policy
from zerowright.core.diff import FileChange
from zerowright.core.errors import FaultKind
from zerowright.core.evidence import Evidence, Grade, Observation
from zerowright.core.left_out import LeftOut
from zerowright.core.preparation import Preparation
from zerowright.core.records import Record
from zerowright.core.runs.attempts import Attempt
from zerowright.core.spend import Spend
from zerowright.core.text import count


class Classified(Record):
    kind: Literal["classified"] = "classified"
    complexity: Complexity
    type: TaskType


class Planned(Record):
    kind: Literal["planned"] = "planned"
    plan: str
    criteria: list[Criterion]


class Answered(Record):
    kind: Literal["answered"] = "answered"
    summary: str
    replies: list[RequestReply] = []


class Worked(Record):
    kind: Literal["worked"] = "worked"
    summary: str
    title: str | None = None
    replies: list[RequestReply] = []
    attempts: list[Attempt] = []
    """If several workers competed, their attempts, with this one first."""
    template: dict[str, str] = {}
    """Its answers to the pull request template, by heading."""
    left_out: list[LeftOut] = []
    """What it or an earlier round wrote that the commit lacks."""


class WroteTests(Record):
    """What a test author wrote. It is never part of the change."""

    kind: Literal["wrote_tests"] = "wrote_tests"
    summary: str
    """The agent's summary, or with `failed` why it gave none."""
    failed: bool = False
    commit: str | None = None
    """The commit on which work began, with the test files. None if there are none."""
    files: list[str] = []


class IndependentTests(Record):
    """How the test author's new tests that fail without the change did with it."""

    passed: list[str] = []
    failed: list[Observation] = []
    why_none: str = ""
    """Why there is no such test, as in "the test author wrote none"."""

    def __str__(self) -> str:
        if not (total := len(self.passed) + len(self.failed)):
            return f"No independent test ran: {self.why_none}."
        tests = count(total, "independent test")
        return f"The change passes {len(self.passed):,} of {tests}, written without seeing it."


class Graded(Record):
    kind: Literal["examined"] = "examined"
    evidence: Evidence
    violations: list[Observation] = []
    """Protected paths and credentials, which keep a commit from being pushed."""
    parts: list[list[str]] = []
    """The changed files, in groups that are small enough for one reviewer."""
    independent_tests: IndependentTests | None = None
    """None if the run has no test author, or if this commit failed the checks."""

    @property
    def passes(self) -> bool:
        return self.evidence.grade is not Grade.FAILED and not self.violations


ScriptResult = Literal["fails", "passes", "cannot run"]


class CheckedFinding(Finding):
    """A finding, with what its `reproduce` script did when the host ran it."""

    id: str = ""
    """Given when it is first found. Empty in findings that earlier releases stored."""
    unmet: str = ""
    """The id of the criterion or request, if the host made this finding because that is not met."""
    script: ScriptResult | None = None
    output: str = ""
    script_error: str = ""
    """What is wrong with a script that cannot run, as in "it needs `pytest`, which is not installed"."""
    script_on_base: ScriptResult | None = None
    """What a script that fails did without the change."""
    posted: bool = False
    """An earlier review of the pull request has posted this already."""

    @property
    def key(self) -> str:
        """The id by which prompts and review threads refer to this finding."""
        return (
            self.id or hashlib.sha256(f"{self.path} {self.message}".encode(errors="replace")).hexdigest()[:8]
        )

    @property
    def refuted(self) -> bool:
        return self.script == "passes"

    @property
    def is_new(self) -> bool | None:
        """Whether the change introduced this reproduced defect. None if that is not known."""
        return {"passes": True, "fails": False}.get(self.script_on_base or "")


TOO_LARGE = "too large"


def left_out_entry(path: str, reason: str) -> str:
    """An entry of `Reviewed.left_out`."""
    return f"`{path}` ({reason})"


class Reviewed(Record):
    kind: Literal["reviewed"] = "reviewed"
    summary: str
    change_summary: str = ""
    findings: list[CheckedFinding] = []
    refuted: list[CheckedFinding] = []
    replaces: list[str] = []
    """The reviewers whose findings this one tried to disprove."""
    rechecked: list[CheckedFinding] = []
    """Findings that were reproduced on an earlier commit, tried again on this one."""
    left_out: list[str] = []
    """The files whose diff the reviewer was not handed, each with the reason."""
    criteria: list[CriterionVerdict] = []
    passed_over: list[str] = []
    """The ids of the MUST criteria that it did not report on, even when asked once more."""
    wrong_tests: list[WrongTest] = []
    follow_up_failed: bool = False
    """It was asked a further question and gave no answer, as after a timeout."""

    @property
    def too_large(self) -> list[str]:
        """The paths in `left_out` that it would have been handed, if they had fitted."""
        ending = f"` ({TOO_LARGE})"
        return [entry[1:].removesuffix(ending) for entry in self.left_out if entry.endswith(ending)]

    @property
    def downgraded(self) -> "Reviewed":
        """This review with its blockers made minor."""
        minor = [finding.model_copy(update={"severity": "minor"}) for finding in self.findings]
        return self.model_copy(update={"findings": minor})

    @property
    def blockers(self) -> list[CheckedFinding]:
        return [finding for finding in self.findings if finding.severity == "blocker"]


class PullLink(Record):
    number: int
    url: str


class Delivered(Record):
    kind: Literal["delivered"] = "delivered"
    branch: str | None = None
    url: str | None = None
    pull: PullLink | None = None
    patch: Literal["posted", "unfit"] | None = None
    """For a fork. An unfit patch is too long for comments, or holds something that must be redacted."""
    withheld: list[Observation] = []
    """Why nothing was pushed."""
    changes: list[FileChange] = []
    """The files that the run changed, for a diffstat."""


class Merged(Record):
    kind: Literal["merged"] = "merged"
    theirs: str
    """The commit that was merged in."""
    by_someone_else: bool = False
    """`theirs` was pushed to our own branch, rather than being the base branch's tip."""
    base: str | None = None
    """The merge base from here on. None when the merge failed."""
    conflicts: list[str] = []


class Signed(Record):
    """GitHub made a signed copy of the head commit, with the same tree and parents. The copy replaces it."""

    kind: Literal["signed"] = "signed"
    unsigned: str


class Accepted(Record):
    """A maintainer accepted a `flagged` or `unchecked` grade."""

    kind: Literal["accepted"] = "accepted"
    by: str


class Fault(Record):
    """An agent gave no answer."""

    kind: Literal["fault"] = "fault"
    cause: FaultKind
    message: str
    too_large: bool = False
    """The limit was on the size of the job, and not a rate, a quota or a budget."""
    left_out: list[LeftOut] | None = None
    """As in `Worked`, if the agent was a worker."""


class Attempted(Record):
    """The work of one of several competing workers. Its commit becomes the run's head only if it wins."""

    kind: Literal["attempted"] = "attempted"
    number: int
    agent: str
    result: Annotated[Worked | Fault, Field(discriminator="kind")]
    commit: str


class Tried(Record):
    """For `init`: the host ran a policy's commands once, in a clean checkout."""

    kind: Literal["tried"] = "tried"
    policy: Policy
    by_agent: bool = False
    passed: bool = False
    works: bool = False
    """Whether the commands are right, even if a few of the repository's tests fail."""
    report: str
    file: str = ""
    """The policy as a commented file. Empty if it has no checks."""


class Suggested(Record):
    """For `init`: an agent's commands, which the host has yet to try."""

    kind: Literal["suggested"] = "suggested"
    summary: str
    policy: Policy | None = None
    """None if the agent found no commands."""


class Resumed(Record):
    kind: Literal["resumed"] = "resumed"
    by: str
    hint: str = ""
    spent: Spend = Spend()
    """What the run had cost by then. Its budget counts from here."""
    from_state: str = ""
    from_headline: str = ""
    """The run's state and status until then. A stop or an error leaves no step of its own."""


StepResult = (
    Classified
    | Planned
    | Answered
    | Worked
    | WroteTests
    | Attempted
    | Graded
    | Reviewed
    | Delivered
    | Merged
    | Signed
    | Accepted
    | Fault
    | Tried
    | Suggested
    | Resumed
)


class Step(Record):
    address: str
    """Which visit this was, as in `reviewer#2`. It is unique within a run."""
    node: str
    outcome: str
    result: Annotated[StepResult, Field(discriminator="kind")]
    commit: str
    """The run's head after this step. What the step found holds for this commit alone.

    Empty for a test author or one of several attempts, which finish in any order and leave the head alone.
    """
    parents: list[str] = []
    """Set when the branch moved: the parents of the run's later commits."""
    spend: Spend = Spend()
    seconds: float = 0
    preparations: list[Preparation] = []
    """What was done to prepare environments since the step before."""

    @property
    def ends_round(self) -> bool:
        """A worker that asks a question has not finished: its round goes on after the answer."""
        return isinstance(self.result, Worked) and self.outcome != "blocked"

    @property
    def commit_to_keep(self) -> str | None:
        """The commit that the ledger must hold for the run to go on from this step."""
        return self.result.commit if isinstance(self.result, WroteTests | Attempted) else self.commit


def with_signed_commits(stored: Iterable[Step]) -> list[Step]:
    """The steps with each signed commit in place of its original, since what was found holds for both."""
    steps = list(stored)
    signed = {step.result.unsigned: step.commit for step in steps if isinstance(step.result, Signed)}
    return [_renamed(step, signed[step.commit]) if step.commit in signed else step for step in steps]


def _renamed(step: Step, commit: str) -> Step:
    result = step.result
    if isinstance(result, Graded):
        result = result.model_copy(update={"evidence": result.evidence.model_copy(update={"head": commit})})
    return step.model_copy(update={"commit": commit, "result": result})
