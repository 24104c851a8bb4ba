"""The `reviewer` node: a new agent judges the head commit, in a worktree that is then discarded."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

import structlog

from zerowright.core.answers import Finding, ReviewerAnswer
from zerowright.core.errors import AgentFault
from zerowright.core.graphs.nodes import ReviewerNode
from zerowright.core.runs.decide import NodeRef, as_item
from zerowright.core.runs.findings import identified, located
from zerowright.core.runs.follow_ups import (
    after_reminder,
    after_second_look,
    passed_over,
    split_refuted,
    with_broken_scripts,
    without_second_look,
)
from zerowright.core.runs.independent_tests import judged
from zerowright.core.runs.requests import unmet_as_blockers
from zerowright.core.runs.run import Run
from zerowright.core.runs.steps import (
    TOO_LARGE,
    CheckedFinding,
    Graded,
    Reviewed,
    Step,
    WroteTests,
    left_out_entry,
)
from zerowright.engine.runs.claim import RunClaim
from zerowright.engine.runs.prompting.ask_agent import AgentCall
from zerowright.engine.runs.prompting.review_diff import review_diff
from zerowright.environment.environments import Environment
from zerowright.evidence.reproduction import Reproducer

log = structlog.get_logger()


def run(claim: RunClaim, ref: NodeRef, node: ReviewerNode) -> Step:
    call = AgentCall(claim, ref, node)
    try:
        review = _disprove(call) if node.disproves else _review(call)
    except AgentFault as fault:
        return call.faulted(fault)
    return call.step("rejected" if review.blockers else "approved", review)


@contextmanager
def _reviewers_environment(claim: RunClaim) -> Iterator[Environment]:
    """The head commit, without the messages of a worker's commits, which hold the worker's summary."""
    run = claim.run
    with claim.environments.prepare(run.head) as environment:
        if _agent_wrote_it(run):
            environment.worktree.git_view.squash_onto(run.base, "The change under review")
        yield environment


def _agent_wrote_it(run: Run) -> bool:
    return run.changed or bool(run.order.pull and run.order.pull.ours)


def _disprove(call: AgentCall) -> Reviewed:
    """Asks a reviewer to disprove the others' findings. One that it does not mention stands."""
    run = call.claim.run
    with _reviewers_environment(call.claim) as environment:
        answer = call.ask(environment, "skeptic", ReviewerAnswer, findings=run.findings)
    disproved = {verdict.id for verdict in answer.criteria if verdict.met}
    others = run.reviews.values()
    refuted = [each.model_copy(update={"script": None}) for each in run.findings if each.key in disproved]
    return Reviewed(
        summary=answer.summary,
        change_summary=next((each.change_summary for each in others if each.change_summary), ""),
        findings=[finding for finding in run.findings if finding.key not in disproved],
        refuted=refuted + [finding for review in others for finding in review.refuted],
        left_out=[file for review in others for file in review.left_out],
        criteria=[verdict for review in others for verdict in review.criteria],
        passed_over=[criterion for review in others for criterion in review.passed_over],
        wrong_tests=[test for review in others for test in review.wrong_tests],
        follow_up_failed=any(review.follow_up_failed for review in others),
        replaces=list(run.reviews),
    )


def _review(call: AgentCall) -> Reviewed:
    """Reruns the scripts of earlier findings, then asks for a review of the head commit."""
    claim, run = call.claim, call.claim.run
    reproduce = Reproducer(claim.environments, run.base, run.head)
    earlier = _found_before(run, call.ref.label)
    rechecked = [reproduce(finding) for finding in earlier if finding.script == "fails"]
    since = _last_reviewed(claim) or run.base
    # The policy's `ignore_paths` do not apply to what an agent wrote.
    options = None if _agent_wrote_it(run) else run.pins.policy.review
    part = _files_of_part(run, call.ref)
    change = review_diff(claim.mirror, run.pins.trusted, since, run.head, part, options)
    values = {
        **vars(change),
        "earlier": earlier,
        "rechecked": rechecked,
        "since": since,
        **_test_authors_work(claim),
    }
    with _reviewers_environment(claim) as environment:
        if (wrote := run.latest(WroteTests)) and wrote.commit:
            environment.worktree.git_view.add_commit(wrote.commit)
        reviewer = _Reviewer(call, environment, reproduce, values)
        review = reviewer.review().model_copy(update={"follow_up_failed": reviewer.follow_up_failed})
    findings = _standing_findings(claim, review, earlier, rechecked)
    left_out = change.left_out + (_left_out_before(claim) if since != run.base else [])
    return review.model_copy(update={"findings": findings, "rechecked": rechecked, "left_out": left_out})


def _left_out_before(claim: RunClaim) -> list[str]:
    """What did not fit in the last review's diff. A review of only the later commits lacks it too."""
    run = claim.run
    changed = set(claim.mirror.changed_paths(run.base, run.head))
    return [left_out_entry(path, TOO_LARGE) for path in run.earlier_findings.too_large if path in changed]


def _standing_findings(
    claim: RunClaim, review: Reviewed, earlier: list[CheckedFinding], rechecked: list[CheckedFinding]
) -> list[CheckedFinding]:
    """The review's findings, a blocker for each unmet criterion or request, and unfixed earlier findings."""
    run = claim.run
    unmet = {verdict.id for verdict in review.criteria if not verdict.met}
    found = review.findings + [
        CheckedFinding(
            severity="blocker", message=f"This criterion is not met: {criterion.text}", unmet=criterion.id
        )
        for criterion in run.criteria_to_check
        if criterion.id in unmet and criterion.priority == "MUST"
    ]
    found = identified([*found, *unmet_as_blockers(run, unmet)], [*earlier, *run.earlier_findings.dismissed])
    # An earlier finding that is called unfixed stands, even if it is not given again.
    not_given_again = unmet - {each.key for each in found}
    found += [old for old in earlier if old.key in not_given_again]
    fixed = {each.key: False for each in rechecked if each.script == "fails"}
    return _with_earlier_findings(claim, found, fixed | {each.id: each.met for each in review.criteria})


@dataclass
class _Reviewer:
    """Asks for a review, then once about scripts that showed no defect, and once about what it left out."""

    call: AgentCall
    environment: Environment
    reproduce: Reproducer
    values: Mapping[str, object]
    gave_criteria: bool = False
    follow_up_failed: bool = False

    def review(self) -> Reviewed:
        run = self.call.claim.run
        criteria = run.criteria_to_check
        review = self._ask()
        if sent_back := [*review.refuted, *with_broken_scripts(review)]:
            second = self._ask_again(sent_back=sent_back)
            ids = {each.id for each in criteria}
            review = after_second_look(review, second, ids) if second else without_second_look(review)
        if self.call.is_command and not self.gave_criteria:
            return review  # A program written for an earlier release gives no criteria, and still approves.
        tests = judged(run.independent_tests, {"": review})
        unjudged = [test.id for test in tests if test.judgement == "not judged"]
        unreported = passed_over(review, criteria)
        if (unreported or unjudged) and (second := self._ask_again(unreported=unreported, unjudged=unjudged)):
            review = after_reminder(review, second)
        return review.model_copy(update={"passed_over": [each.id for each in passed_over(review, criteria)]})

    def _ask_again(self, **follow_up: object) -> Reviewed | None:
        """None if there is no answer. That does not fail the node, which would lose the first answer."""
        try:
            return self._ask(**follow_up)
        except AgentFault as fault:
            log.warning("A reviewer did not answer a follow-up question", reason=str(fault))
            self.follow_up_failed = True
            return None

    def _ask(self, **follow_up: object) -> Reviewed:
        values = {"sent_back": (), "unreported": (), "unjudged": (), **self.values, **follow_up}
        answer = self.call.ask(self.environment, "reviewer", ReviewerAnswer, None, **values)
        self.gave_criteria |= "criteria" in answer.model_fields_set
        review = Reviewed(
            summary=answer.summary,
            change_summary=answer.change_summary,
            criteria=answer.criteria,
            wrong_tests=answer.wrong_tests,
        )
        return split_refuted(
            review, [self.reproduce(finding) for finding in _located(self.call.claim, answer)]
        )


def _located(claim: RunClaim, answer: ReviewerAnswer) -> list[Finding]:
    if not answer.findings:
        return []
    run, mirror = claim.run, claim.mirror
    changed = {change.path for change in mirror.changes(run.base, run.head)}
    return located(answer.findings, changed, mirror.files(run.head))


def _test_authors_work(claim: RunClaim) -> dict[str, object]:
    wrote = claim.run.latest(WroteTests)
    diff = claim.mirror.diff(claim.run.pins.start, wrote.commit) if wrote and wrote.commit else ""
    return {"wrote": wrote, "tests_diff": diff}


def _files_of_part(run: Run, ref: NodeRef) -> list[str]:
    """Under a map over `change.parts`, the files of this reviewer's part."""
    graded = run.latest(Graded, run.head)
    return next((part for part in (graded.parts if graded else []) if as_item(part) == ref.item), [])


def _found_before(run: Run, node: str) -> list[CheckedFinding]:
    """The open findings on the pull request, and those of this reviewer's last round."""
    reviews = [step.result for step in run.steps if step.node == node and isinstance(step.result, Reviewed)]
    # The reviewer is asked about each criterion and request anyway.
    last_round = [finding for finding in (reviews[-1].findings if reviews else []) if not finding.unmet]
    found = [*run.earlier_findings.open, *last_round]
    return list({finding.key: finding for finding in found}.values())


def _last_reviewed(claim: RunClaim) -> str | None:
    """The commit of the pull request's last review, if all that came since is the author's own work."""
    run, mirror, commit = claim.run, claim.mirror, claim.run.earlier_findings.commit
    if commit is None or commit == run.head or not mirror.has(commit):
        return None
    return commit if mirror.is_ancestor(run.base, commit) and mirror.is_ancestor(commit, run.head) else None


def _with_earlier_findings(
    claim: RunClaim, found: list[CheckedFinding], fixed: dict[str, bool]
) -> list[CheckedFinding]:
    earlier = claim.run.earlier_findings
    if earlier.commit is None:
        return found
    since = earlier.commit if claim.mirror.has(earlier.commit) else claim.run.base
    touched = {change.path for change in claim.mirror.changes(since, claim.run.head)}
    return earlier.reconcile(found, fixed, touched)
