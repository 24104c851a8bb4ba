"""A run's history is a list of steps, each the recorded result of one visit to a node."""

from typing import Annotated, Literal

from pydantic import Field

from zerowright.core.answers import CriterionVerdict, Finding
from zerowright.core.errors import FaultKind
from zerowright.core.evidence import Evidence
from zerowright.core.model import Record
from zerowright.core.spend import Spend


class Worked(Record):
    kind: Literal["worked"] = "worked"
    summary: str
    title: str | None = None


class Examined(Record):
    kind: Literal["examined"] = "examined"
    evidence: Evidence


class Reviewed(Record):
    kind: Literal["reviewed"] = "reviewed"
    summary: str
    findings: list[Finding] = []
    criteria: list[CriterionVerdict] = []

    @property
    def blockers(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity == "blocker"]


class PullLink(Record):
    number: int
    url: str


class Delivered(Record):
    kind: Literal["delivered"] = "delivered"
    branch: str | None = None
    url: str | None = None
    pull: PullLink | None = None


class Fault(Record):
    kind: Literal["fault"] = "fault"
    cause: FaultKind
    message: str


class Resumed(Record):
    kind: Literal["resumed"] = "resumed"
    by: str
    hint: str = ""


Result = Worked | Examined | Reviewed | Delivered | Fault | Resumed


class Step(Record):
    address: str
    """Which visit this was, as in `reviewer#2`. A run has one step an address."""
    node: str
    outcome: str
    result: Annotated[Result, Field(discriminator="kind")]
    commit: str
    """The run's head after this step. What the step found holds for this commit alone."""
    parents: list[str] = []
    """Set when the branch moved: what later commits are built on."""
    spend: Spend = Spend()
    seconds: float = 0
