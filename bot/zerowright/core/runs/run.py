"""A run, and what follows from its steps: its head, grade, findings and verdict."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

from zerowright.core.answers import Criterion, TaskType
from zerowright.core.evidence import Evidence, Grade, Observation
from zerowright.core.graphs.nodes import Graph
from zerowright.core.left_out import LeftOut, sentences
from zerowright.core.notice import Notice
from zerowright.core.notification import mark_of
from zerowright.core.order import Order
from zerowright.core.redaction.redactor import Redacted
from zerowright.core.runs.attempts import Attempt
from zerowright.core.runs.decide import Decision, Halt, decide
from zerowright.core.runs.earlier_findings import EarlierFindings
from zerowright.core.runs.independent_tests import JudgedTest, judged
from zerowright.core.runs.records import ACTIVE as ACTIVE
from zerowright.core.runs.records import Doubt as Doubt
from zerowright.core.runs.records import Exchange as Exchange
from zerowright.core.runs.records import OutboxWait as OutboxWait
from zerowright.core.runs.records import Pins as Pins
from zerowright.core.runs.records import PullOutcome as PullOutcome
from zerowright.core.runs.records import RunState as RunState
from zerowright.core.runs.records import pull_outcome as pull_outcome
from zerowright.core.runs.similarity import distinct
from zerowright.core.runs.steps import (
    Accepted,
    Answered,
    CheckedFinding,
    Classified,
    Delivered,
    Fault,
    Graded,
    IndependentTests,
    Merged,
    Planned,
    Resumed,
    Reviewed,
    Step,
    StepResult,
    Worked,
)
from zerowright.core.spend import Spend

_STATE_MARKS = {
    "queued": "⏳",
    "running": "🔧",
    "waiting": "✋",
    "stopped": "🛑",
    "done": "🏁",
    "failed": "❌",
}

R = TypeVar("R", bound=StepResult)


@dataclass(frozen=True)
class Run:
    id: str
    lane: str
    state: RunState
    epoch: int
    """Raised by each claim, stop and resume. A worker whose epoch is old can no longer write."""
    order: Order
    pinned: Pins | None
    steps: list[Step]
    notice: Notice
    spend: Spend
    fate: PullOutcome | None
    """How the pull request that it opened ended."""
    stopping: str | None
    """Who asked for it to stop after its current node."""
    created: float
    updated: float
    outbox_wait: OutboxWait | None = None

    @property
    def pins(self) -> Pins:
        assert self.pinned, "only a run that has started has pins"
        return self.pinned

    def results(self, kind: type[R], at: str | None = None) -> list[R]:
        """The results of one kind, oldest first, and with `at` only those about that commit."""
        steps = [step for step in self.steps if at in (None, step.commit)]
        return [step.result for step in steps if isinstance(step.result, kind)]

    def latest(self, kind: type[R], at: str | None = None) -> R | None:
        return next(reversed(self.results(kind, at)), None)

    @property
    def head(self) -> str:
        """The run's latest commit. Empty until the run has started."""
        start = self.pinned.start if self.pinned else ""
        return next((step.commit for step in reversed(self.steps) if step.commit), start)

    @property
    def base(self) -> str:
        return next((merge.base for merge in reversed(self.results(Merged)) if merge.base), self.pins.base)

    @property
    def changed(self) -> bool:
        return self.pinned is not None and self.head != self.pinned.start

    @property
    def parents(self) -> list[str]:
        """The next commit's parents. A round replaces the last one's commit, so that is never pushed."""
        return next((step.parents for step in reversed(self.steps) if step.parents), [self.pins.start])

    @property
    def start(self) -> str:
        """The commit that the run's work is on: the pinned start, unless it was moved onto a newer base."""
        return self.base if self.parents[0] == self.base else self.pins.start

    @property
    def branch_tip(self) -> str:
        """The commit at which the run last saw or left its branch on GitHub. Empty if there is none yet."""
        for step in reversed(self.steps):
            if isinstance(step.result, Delivered) and step.result.pull:
                return step.commit
            if isinstance(step.result, Merged) and step.result.by_someone_else and step.result.base:
                return step.result.theirs
        return self.pins.start if self.pins.branch else ""

    @property
    def rounds(self) -> int:
        """How many times a worker has finished editing."""
        return sum(step.ends_round for step in self.steps)

    @property
    def attempts(self) -> list[Attempt]:
        """The attempts of the workers that last competed, the winner first. Empty if none did."""
        return next((work.attempts for work in reversed(self.results(Worked)) if work.attempts), [])

    @property
    def failed_rounds(self) -> int:
        """How many commits failed the checks or were rejected by a reviewer."""
        return len({step.commit for step in self.steps if step.outcome in ("failed", "rejected")})

    @cached_property
    def decision(self) -> Decision:
        variables = {"local": self.order.repository is None, "on_pull_request": self.order.pull is not None}
        return decide(self.pins.workflow, self.pins.limits.rounds, self.steps, variables)

    @property
    def current_nodes(self) -> tuple[Graph, set[str]]:
        """The graph that the run is in, and the names of the nodes that are running or ran last."""
        upcoming, last = self.decision.next, self.decision.last
        refs = [visit.ref for visit in upcoming] if isinstance(upcoming, list) else [last] if last else []
        name = refs[0].graph if refs else self.pins.workflow.name
        return self.pins.workflow.graphs[name], {ref.name for ref in refs if ref.graph == name}

    @property
    def plan(self) -> Planned | None:
        return self.latest(Planned)

    @property
    def task_type(self) -> TaskType | None:
        """What kind of task this is, if an agent classified it or the graph is the one for bugs."""
        if classified := self.latest(Classified):
            return classified.type
        return "DEBUG" if self.pinned and self.pins.workflow.name == "debug" else None

    @property
    def criteria_to_check(self) -> list[Criterion]:
        """The plan's criteria, and those that earlier runs left unchecked."""
        earlier = self.pinned.unchecked_criteria if self.pinned else []
        return [*(self.plan.criteria if self.plan else []), *earlier]

    @property
    def criteria(self) -> list[tuple[Criterion, bool | None]]:
        """Each criterion, with whether it is met: false if any reviewer says so, None if none said."""
        said = [verdict for review in self.reviews.values() for verdict in review.criteria]
        return [
            (criterion, min((verdict.met for verdict in said if verdict.id == criterion.id), default=None))
            for criterion in self.criteria_to_check
        ]

    @property
    def unchecked_criteria(self) -> list[Criterion]:
        """The MUST criteria that no reviewer reported on."""
        return [each for each, met in self.criteria if each.priority == "MUST" and met is None]

    @property
    def passed_over(self) -> list[Criterion]:
        """The unchecked criteria that a reviewer was asked about twice. They keep a run unverified."""
        asked = {name for review in self.reviews.values() for name in review.passed_over}
        return [each for each in self.unchecked_criteria if each.id in asked]

    @property
    def independent_tests(self) -> IndependentTests | None:
        graded = self.latest(Graded, self.head)
        return graded.independent_tests if graded else None

    @property
    def judged_tests(self) -> list[JudgedTest]:
        """The independent tests that fail on the head commit, each with what the reviewers made of it."""
        return judged(self.independent_tests, self.reviews)

    @property
    def evidence(self) -> Evidence | None:
        graded = self.latest(Graded, self.head)
        return graded.evidence if graded else None

    @property
    def violations(self) -> list[Observation]:
        """What keeps the head commit from being pushed."""
        graded = self.latest(Graded, self.head)
        return graded.violations if graded else []

    @cached_property
    def reviews(self) -> dict[str, Reviewed]:
        """Each reviewer's latest review of the head commit. An outvoted reviewer's blockers are minor."""
        reviews: dict[str, Reviewed] = {}
        for step in self.steps:
            if step.commit == self.head and isinstance(step.result, Reviewed):
                reviews = {name: each for name, each in reviews.items() if name not in step.result.replaces}
                is_outvoted = step.node in self.decision.outvoted
                reviews[step.node] = step.result.downgraded if is_outvoted else step.result
        return reviews

    @cached_property
    def findings(self) -> list[CheckedFinding]:
        """All the reviewers' findings on the head commit: blockers first, and each once."""
        found = [finding for review in self.reviews.values() for finding in review.findings]
        return distinct(sorted(found, key=lambda finding: finding.severity != "blocker"))

    @property
    def too_large_to_review(self) -> list[str]:
        """The changed files that did not fit in a reviewer's diff."""
        return sorted({path for review in self.reviews.values() for path in review.too_large})

    @property
    def as_published(self) -> "Run | None":
        """The run as it was when it last posted a verdict on a pull request, or None if it never did."""
        if self.published_commit:
            return self
        for end, step in reversed(list(enumerate(self.steps, 1))):
            if isinstance(step.result, Delivered) and step.result.pull:
                return replace(self, state="failed", steps=self.steps[:end])
        return None

    @cached_property
    def earlier_findings(self) -> EarlierFindings:
        """The findings of the pull request's last review. For a resumed run, that may be its own."""
        if (then := self.as_published) and then.reviews:
            own = {"commit": then.head, "open": then.findings, "too_large": then.too_large_to_review}
            return self.pins.earlier_findings.model_copy(update=own)
        return self.pins.earlier_findings

    @property
    def review_missing(self) -> bool:
        """Whether an agent's edit, in this run or an earlier one, still lacks a review."""
        return self.decision.review_missing or (self.pins.earlier_findings.review_owed and not self.reviews)

    @property
    def rejected(self) -> bool:
        """Whether a blocker stands. Until the head is reviewed, the last review's blockers count."""
        if not self.reviews:
            return self.earlier_findings.blocks
        return any(review.blockers for review in self.reviews.values())

    @property
    def accepted_by(self) -> str | None:
        if accepted := self.latest(Accepted, self.head):
            return accepted.by
        return None if self.changed else self.pins.accepted_by

    @property
    def earlier_doubt(self) -> Doubt | None:
        """What an earlier run left in doubt about the head commit, unless this run settles it."""
        doubt = self.pins.doubt
        if doubt is None or self.changed or (doubt.review_settles and self.reviews):
            return None
        is_shown = self.accepted_by or (self.evidence and self.evidence.fixed)
        return None if doubt.is_about_proof and is_shown else doubt

    @property
    def grade_is_accepted(self) -> bool:
        if self.evidence is None or self.evidence.grade is Grade.FAILED:
            return False
        return self.evidence.grade in self.pins.policy.accept or self.accepted_by is not None

    @property
    def grade_needs_approval(self) -> bool:
        """Whether the grade is one that only `/zero approve` can accept, and no blocker stands."""
        can_be_accepted = self.evidence is not None and self.evidence.grade is not Grade.FAILED
        return can_be_accepted and not (self.grade_is_accepted or self.rejected)

    @property
    def conflicts(self) -> list[str]:
        """The paths that conflicted when the base was merged in."""
        return [path for merge in self.results(Merged) if merge.base for path in merge.conflicts]

    @property
    def branch_moved(self) -> bool:
        """Whether someone else pushed to the run's branch while it worked."""
        return any(merge.by_someone_else for merge in self.results(Merged))

    @property
    def head_passes(self) -> bool:
        """Whether the head commit meets every condition of `verified`, though the run may not be done."""
        is_held_up = self.violations or self.rejected or self.review_missing or self.passed_over
        return self.grade_is_accepted and not is_held_up

    @property
    def verified(self) -> bool:
        return self.state == "done" and self.head_passes

    @property
    def mark(self) -> str:
        """The status mark that stands before the notice."""
        return mark_of(self.notice.readiness) if self.notice.readiness else _STATE_MARKS[self.state]

    @property
    def status(self) -> str:
        """For a list of runs: the state or, once it is done, `verified` or what its verdict says instead."""
        if self.state == "done" and self.notice.readiness in ("Needs your decision", "Not ready"):
            return self.notice.readiness.lower()
        return "verified" if self.verified else self.state

    @property
    def delivery(self) -> Delivered | None:
        return self.latest(Delivered)

    @property
    def pull_lane(self) -> str | None:
        """The lane of the pull request that the run delivered to."""
        pull = self.delivery and self.delivery.pull
        return self.order.github.lane(pull.number) if pull else None

    @property
    def published_commit(self) -> str | None:
        """The head commit, once its verdict is posted on a pull request."""
        delivery = self.latest(Delivered, self.head)
        return self.head if delivery and delivery.pull else None

    @property
    def awaits_approval(self) -> bool:
        halt = self.decision.next if self.state == "waiting" else None
        return isinstance(halt, Halt) and halt.cause == "approval"

    @property
    def resumable(self) -> bool:
        found_nothing_to_do = self.state == "done" and not self.changed and not self.evidence
        return self.state in ("waiting", "stopped", "failed") or found_nothing_to_do

    @property
    def title(self) -> str:
        titles = [work.title for work in self.results(Worked) if work.title and work.title.strip()]
        return titles[-1] if titles else self.order.task.title

    @property
    def summary(self) -> str:
        """The summary of the worker that wrote the head commit."""
        work = self.results(Worked, self.head)[:1] or self.results(Worked)[-1:]
        return work[0].summary if work else self.last_summary

    @property
    def last_summary(self) -> str:
        """The latest summary from any worker, even one that changed nothing."""
        results = (step.result for step in reversed(self.steps))
        return next((each.summary for each in results if isinstance(each, Worked | Answered)), "")

    @property
    def left_out(self) -> list[LeftOut]:
        """What the workers wrote that the head commit lacks."""
        results = (step.result for step in reversed(self.steps))
        lists = (each.left_out for each in results if isinstance(each, Worked | Fault))
        return next((each for each in lists if each is not None), [])

    @property
    def left_out_notes(self) -> list[str]:
        return sentences(self.left_out)

    @property
    def hints(self) -> list[Resumed]:
        """The resumes that came with a hint for the agents."""
        return [resumed for resumed in self.results(Resumed) if resumed.hint]

    @property
    def overview(self) -> dict[str, object]:
        """The run as `--json` and the API give it."""
        why = f"{self.notice.headline} {self.notice.detail}".strip()
        independent = self.independent_tests or IndependentTests()
        return {
            "id": self.id,
            "state": self.state,
            "verified": self.verified,
            "grade": self.evidence.grade.value if self.evidence else None,
            "branch": self.delivery.branch if self.delivery else None,
            "commit": self.head if self.changed or self.evidence else None,
            "summary": (self.state == "done" and self.summary) or why,
            "left_out": [each.model_dump() for each in self.left_out],
            "independent_tests": {
                "passed": independent.passed,
                "failed": [test.name for test in independent.failed],
            },
            **({"outbox_wait": self.outbox_wait.model_dump()} if self.outbox_wait else {}),
        }

    def branch(self, title: Redacted) -> str:
        """The branch to push to: the pull request's, or a new one that is named after the task."""
        if self.pins.branch:
            return self.pins.branch
        number = self.order.thread.number if self.order.thread else ""
        words = re.findall("[a-z0-9]+", f"{number} {title}".lower())[:7]
        slug = "-".join([*(word[:20] for word in words), self.id[:4]])
        return self.pins.policy.pull_request.branch_prefix + slug

    def command(self, verb: str) -> str:
        """The slash-command or shell command for `verb`, depending on where the run was started."""
        return f"/zero {verb}" if self.order.thread else f"zerowright {verb} {self.id}"


def as_published(runs: Iterable[Run]) -> list[Run]:
    """The runs that have posted a verdict on a pull request, each as it was then."""
    return [then for run in runs if (then := run.as_published)]
