"""A run's history is a list of steps, each the recorded result of one visit to a node."""

import hashlib
from typing import Annotated, Literal

from pydantic import Field

from zerowright.core.answers import Complexity, Criterion, CriterionVerdict, Finding, TaskType
from zerowright.core.errors import FaultKind
from zerowright.core.evidence import Evidence, Observation
from zerowright.core.records import Record
from zerowright.core.spend import Spend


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


class Worked(Record):
    kind: Literal["worked"] = "worked"
    summary: str
    title: str | None = None


class Graded(Record):
    kind: Literal["examined"] = "examined"
    evidence: Evidence
    violations: list[Observation] = []
    """Protected paths and credentials, which keep a commit from being pushed."""
    parts: list[list[str]] = []
    """The changed files, in groups that are small enough for one reviewer."""


class CheckedFinding(Finding):
    """A finding, with what its `reproduce` script did when the host ran it."""

    script: Literal["fails", "passes", "cannot run"] | None = None
    output: str = ""
    posted: bool = False
    """An earlier review of the pull request has posted this already."""

    @property
    def key(self) -> str:
        """The id by which prompts and review threads refer to this finding."""
        return hashlib.sha256(f"{self.path} {self.message}".encode(errors="replace")).hexdigest()[:8]

    @property
    def refuted(self) -> bool:
        return self.script == "passes"


class Reviewed(Record):
    kind: Literal["reviewed"] = "reviewed"
    summary: str
    findings: list[CheckedFinding] = []
    refuted: list[CheckedFinding] = []
    replaces: list[str] = []
    """The reviewers whose findings this one tried to disprove."""
    rechecked: list[CheckedFinding] = []
    """Findings that were reproduced on an earlier commit, tried again on this one."""
    left_out: list[str] = []
    """The files whose diff the reviewer was not handed, each with the reason."""
    criteria: list[CriterionVerdict] = []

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


class Merged(Record):
    kind: Literal["merged"] = "merged"
    theirs: str
    """The commit that was merged in."""
    by_someone_else: bool = False
    """`theirs` was pushed to our own branch, rather than being the base branch's tip."""
    base: str | None = None
    """The merge base from here on. None when the merge failed."""
    conflicts: list[str] = []


class Accepted(Record):
    """A maintainer accepted a `flagged` or `unchecked` grade."""

    kind: Literal["accepted"] = "accepted"
    by: str


class Fault(Record):
    """An agent gave no answer."""

    kind: Literal["fault"] = "fault"
    cause: FaultKind
    message: str


class Resumed(Record):
    kind: Literal["resumed"] = "resumed"
    by: str
    hint: str = ""
    spent: Spend = Spend()
    """What the run had cost by then. Its budget counts from here."""


StepResult = (
    Classified
    | Planned
    | Answered
    | Worked
    | Graded
    | Reviewed
    | Delivered
    | Merged
    | Accepted
    | Fault
    | Resumed
)


class Step(Record):
    address: str
    """Which visit this was, as in `reviewer#2`. It is unique within a run."""
    node: str
    outcome: str
    result: Annotated[StepResult, Field(discriminator="kind")]
    commit: str
    """The run's head after this step. What the step found holds for this commit alone."""
    parents: list[str] = []
    """Set when the branch moved: the parents of the run's later commits."""
    spend: Spend = Spend()
    seconds: float = 0
