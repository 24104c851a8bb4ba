"""Finds a backtest's cases, which are past commits that their own tests prove, and scores results by them."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property

import structlog

from zerowright.cli.runs.task_input import issue_from
from zerowright.cli.verify import environments_at
from zerowright.core import receipt
from zerowright.core.config.policy import POLICY_PATH
from zerowright.core.errors import ConfigError, ZerowrightError
from zerowright.core.evidence import Grade
from zerowright.core.graphs.loading import GRAPHS_FOLDER
from zerowright.core.order import local_home
from zerowright.core.task import Task
from zerowright.core.text import clip
from zerowright.engine.services import Services
from zerowright.environment.detection.detect import policy_at
from zerowright.environment.environments import Environments
from zerowright.evidence.collect import collect_evidence, sides_of
from zerowright.evidence.reference import failed_reference_tests
from zerowright.evidence.sides import Side
from zerowright.workspace import past
from zerowright.workspace.checkout import Checkout
from zerowright.workspace.git import Remote
from zerowright.workspace.mirror import Mirror
from zerowright.workspace.past import PastCommit

MAX_COMMITS = 1000
MAX_UNPROVEN_IN_A_ROW = 20

_CLOSES = re.compile(
    r"\b(?i:clos(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|resolv(?:e[sd]?|ing)):? +(?:(?i:issue|bug) +)?"
    r"(https?://[^\s<>()]*[^\s<>().,;:]|(?:[\w.-]+/[\w.-]+)?#\d+\b|[A-Z][A-Z0-9_]+-\d+\b)"
)
_MERGE_SUBJECT = re.compile(r"\AMerge (?:pull request|(?:remote-tracking )?branch) .*\s*")
_CREDIT = re.compile(r"^[a-z-]+-by: .*\n?", re.IGNORECASE | re.MULTILINE)

log = structlog.get_logger()


@dataclass(frozen=True)
class Case:
    """A past commit, and the task of making it again."""

    commit: PastCommit
    start: str
    """The commit's parent. If that has no policy, a commit on it that adds today's policy and graphs."""
    task: Task
    issue: str | None = None
    """The address of the issue that gave the task. None if the commit's message did."""

    @property
    def parent(self) -> str:
        return self.commit.parents[0]

    @property
    def name(self) -> str:
        return self.commit.id[:7]


@dataclass(frozen=True)
class Branch:
    """The branch whose commits are replayed. Its mirror and caches hold the fixes, so no run uses them."""

    services: Services
    checkout: Checkout

    @property
    def home(self) -> str:
        return local_home(str(self.checkout.common_dir))

    @cached_property
    def mirror(self) -> Mirror:
        return self.services.mirror(self.home)

    def cases(self, wanted: int) -> list[Case]:
        """The newest commits that `verify` grades `proven`. It logs why each other one is left out."""
        found: list[Case] = []
        unproven = 0
        for case in self._candidates():
            log.info(f"Trying {case.name}: {clip(self.services.redact(case.task.title), 70)}")
            if why := self._why_unproven(case):
                log.info(f"Left out {case.name}: {why}")
                unproven += 1
            else:
                found.append(self._with_issue(case))
                log.info(f"Took {case.name} as case {len(found)} of {wanted}.")
                unproven = 0
            if len(found) == wanted:
                break
            if unproven == MAX_UNPROVEN_IN_A_ROW:
                log.info(f"Stopped looking, after {unproven} unproven commits in a row.")
                break
        return found

    def failed_tests(self, case: Case, result: str) -> list[str]:
        """The real commit's tests that `result` does not pass. `result` must be in this mirror."""
        with self._environments(case) as environments:
            return failed_reference_tests(environments, result, case.commit.id)

    def _candidates(self) -> Iterator[Case]:
        """The commits that change both tests and other files. No check runs to find them."""
        tip = self.mirror.fetch(Remote(str(self.checkout.common_dir)), self.checkout.resolve("HEAD"))
        policy, _ = policy_at(self.mirror, tip)
        for commit in past.mainline(self.mirror, tip, MAX_COMMITS):
            if not commit.parents:
                continue
            mirror = self.services.mirror(self.home)  # A new one, since each remembers every tree it lists.
            parent = commit.parents[0]
            old_code = sides_of(mirror, policy, parent, commit.id)[1][Side.OLD_CODE]
            if mirror.tree(old_code) in (mirror.tree(parent), mirror.tree(commit.id)):
                continue
            if task := task_from_messages([commit, *past.merged_by(mirror, commit)]):
                yield Case(commit, self._with_policy(parent, tip), task)

    def _with_policy(self, parent: str, tip: str) -> str:
        """`parent`, with today's policy added if it had none. Old commits may not run without one."""
        if POLICY_PATH in self.mirror.files(parent) or POLICY_PATH not in self.mirror.files(tip):
            return parent
        return self.mirror.copy_paths(parent, tip, [POLICY_PATH, GRAPHS_FOLDER.rstrip("/")])

    def _why_unproven(self, case: Case) -> str | None:
        try:
            with self._environments(case) as environments:
                evidence = collect_evidence(environments, case.parent, case.commit.id)
        except ConfigError as error:  # Such as a policy that was broken then.
            return str(error)
        if evidence.grade is Grade.PROVEN:
            return None
        causes = (
            f"{kind}: `{found[0].name}` ({found[0].why})." for kind, found in receipt.problems(evidence)
        )
        return f"it is graded {evidence.grade}. {next(causes, receipt.meaning(evidence))}"

    def _with_issue(self, case: Case) -> Case:
        """Takes the task from the issue that the commit closes, without comments: they often hold the fix."""
        if not (reference := closed_issue(f"{case.task.title}\n{case.task.body}")):
            return case
        try:
            issue = issue_from(reference, self.checkout.remote)
        except ZerowrightError as error:
            log.info(f"The task of {case.name} is its message, since {reference} could not be read: {error}")
            return case
        if not issue:
            return case
        return replace(case, task=Task(title=issue.task.title, body=issue.task.body), issue=issue.url)

    @contextmanager
    def _environments(self, case: Case) -> Iterator[Environments]:
        with environments_at(
            self.services, self.checkout, case.parent, lambda mirror, _: policy_at(mirror, case.start)
        ) as environments:
            # A dozen lines for each commit would bury the ones that say what became of it.
            yield replace(environments, progress=log.debug)


def task_from_messages(commits: list[PastCommit]) -> Task | None:
    """The commits' messages as one task, less credits and the subject of a merge. None if all are empty."""
    messages = dict.fromkeys(
        _CREDIT.sub("", _MERGE_SUBJECT.sub("", each.message)).strip() for each in commits
    )
    title, _, body = "\n\n".join(filter(None, messages)).partition("\n")
    return Task(title=title, body=body.strip()) if title else None


def closed_issue(message: str) -> str | None:
    """The first issue that a message says it closes, as in `Fixes #12`."""
    found = _CLOSES.search(message)
    return found[1] if found else None
