"""The messages that tell a person what a run is doing, or why it ended and what to do next."""

from collections.abc import Sequence
from dataclasses import dataclass

from zerowright.core.errors import AgentFault, ConfigError, ZerowrightError
from zerowright.core.evidence import Grade
from zerowright.core.graphs.nodes import FAULTS, AgentNode, ChecksNode, DeliverNode, MergeNode
from zerowright.core.notification import NotificationType
from zerowright.core.runs.decide import Halt, Visit
from zerowright.core.runs.run import Notice, Run
from zerowright.core.runs.steps import Fault, Merged
from zerowright.core.text import count

_FAULTS = {
    "timeout": "ran out of time",
    "crash": "failed",
    "malformed": "gave no valid answer, even after two corrections",
    "refusal": "was refused by its model",
    "provider": "could not use its model",
    "limit": "reached a limit",
}


@dataclass(frozen=True)
class Ending:
    """What to show when a run ends or pauses, and the type of notification to send."""

    type: NotificationType
    notice: Notice


def ending_at(run: Run, halt: Halt) -> Ending:
    if halt.cause in (*FAULTS, "limit"):
        return _fault(run, halt)
    if halt.state == "waiting":
        return Ending("awaiting_input", _question(run) if halt.cause == "blocked" else _approval(run))
    if halt.cause == "conflict":
        return _conflict(run)
    if halt.problem:
        headline, advice = "The graph cannot go on.", "Fix the graph, and give the order again."
        exit_code = ConfigError.exit_code
        notice = Notice(headline=headline, detail=halt.problem, advice=advice, exit_code=exit_code)
        return Ending("error", notice)
    if halt.cause == "current" and not run.changed:
        return Ending("completion", Notice(headline="The branch holds its base already.", exit_code=0))
    if halt.cause == "answered" and not run.changed:
        return Ending("completion", Notice(headline="Answered.", detail=run.last_summary, exit_code=0))
    if not run.changed and not run.evidence:
        advice = f"If a change is needed, say which: `{run.command('resume')} what to change`."
        notice = Notice(headline="No change was made.", detail=run.last_summary, advice=advice)
        return Ending("completion", notice)
    if halt.state == "failed":
        return Ending("verify_failed", _unverified(run, halt))
    return completed(run)


def error_ending(run: Run, error: ZerowrightError) -> Ending:
    """The ending of a run that raised an error for which its graph has no outcome."""
    advice = f"Once that is fixed, `{run.command('resume')}` continues."
    headline = "The run could not go on." if run.pinned else "The run could not start."
    notice = Notice(headline=headline, detail=str(error), advice=advice, exit_code=error.exit_code)
    return Ending("error", notice)


def _question(run: Run) -> Notice:
    advice = f"Answer with `{run.command('resume')} your answer`."
    return Notice(headline="Blocked: the worker has a question.", detail=run.last_summary, advice=advice)


def _approval(run: Run) -> Notice:
    approve, resume = run.command("approve"), run.command("resume")
    advice = f"`{approve}` goes ahead. `{resume} your changes` asks for changes."
    if run.plan is None or run.changed:
        return Notice(headline="Waiting for approval.", detail=run.summary, advice=advice)
    criteria = "\n".join(f"- {criterion.priority}: {criterion.text}" for criterion in run.plan.criteria)
    detail = f"{run.plan.plan}\n\nCriteria:\n\n{criteria}"
    return Notice(headline="A plan waits for approval.", detail=detail, advice=advice)


def _fault(run: Run, halt: Halt) -> Ending:
    step = next(step for step in reversed(run.steps) if step.outcome == halt.cause)
    assert isinstance(step.result, Fault)
    paused = halt.state == "waiting"
    notice = Notice(
        headline=f"{'Paused' if paused else 'Not verified'}: {step.node} {_FAULTS[step.result.cause]}.",
        detail=step.result.message,
        advice=f"Finished work is kept. `{run.command('resume')}` runs this step again.",
        exit_code=AgentFault.exit_code,
    )
    return Ending("awaiting_input" if paused else "error", notice)


def _conflict(run: Run) -> Ending:
    merge = run.latest(Merged)
    assert merge
    notice = Notice(
        headline=f"Not pushed: the branch moved to {merge.theirs[:12]}, and this change no longer fits.",
        detail="\n".join(f"- `{path}` conflicts" for path in merge.conflicts[:50]),
        advice="Merge it by hand, or start again from their commit with `/zero fix`.",
    )
    return Ending("error", notice)


def _unverified(run: Run, halt: Halt) -> Notice:
    after = f" after {count(run.rounds, 'round')}" if run.rounds else ""
    stalled = halt.cause == "unchanged"
    progress = ", and the last repair brought nothing new" if stalled else ""
    return Notice(
        headline=f"Verification failed{after}: {_failure_reason(run)}{progress}.",
        detail=run.last_summary if stalled else "",
        advice=f"Take the work over, or steer another attempt with `{run.command('resume')} a hint`.",
    )


def _failure_reason(run: Run) -> str:
    if run.violations:
        return "the change may not be pushed"
    if run.evidence and run.evidence.grade is Grade.FAILED:
        return "the checks fail"
    if blockers := sum(finding.severity == "blocker" for finding in run.findings):
        return f"{count(blockers, 'blocker')} from review"
    if run.rejected:
        return "a blocker from an earlier review stands"
    if run.review_missing:
        return "a reviewer has not judged the last edit"
    return "the branch kept moving" if run.branch_moved else "the graph ended it"


def completed(run: Run) -> Ending:
    """The ending of a run that went through its whole graph."""
    if run.evidence is None:
        return Ending("completion", Notice(headline="Not verified: this graph runs no checks."))
    grade = run.evidence.grade
    if run.head_passes:
        accepted = f", accepted by {run.accepted_by}" if run.accepted_by else ""
        approvals = f", and approved by {count(len(run.reviews), 'reviewer')}" if run.reviews else ""
        headline = f"Verified: graded {grade}{accepted}{approvals}."
        return Ending("completion", Notice(headline=headline, exit_code=0))
    if run.rejected or run.violations or run.review_missing or grade is Grade.FAILED:
        advice = "`/zero fix` works on it, and `/zero review` looks again." if run.order.pull else ""
        headline = f"Verification failed: {_failure_reason(run)}."
        return Ending("verify_failed", Notice(headline=headline, advice=advice))
    advice = "Read the receipt."
    if run.order.repository:
        advice += " `/zero approve` on the pull request accepts this commit."
    headline = f"Not verified: graded {grade}. {grade.meaning}"
    return Ending("awaiting_input", Notice(headline=headline, advice=advice))


def progress_notice(run: Run, visits: Sequence[Visit]) -> Notice:
    """The status to show while these visits run."""
    node, names = visits[0].node, list(dict.fromkeys(visit.ref.name for visit in visits))
    who = f"{names[0]} is" if len(names) == 1 else f"{', '.join(names[:-1])} and {names[-1]} are"
    rounds = run.rounds
    if isinstance(node, DeliverNode):
        rounds, words = 0, "Publishing the result"
    elif isinstance(node, MergeNode):
        rounds, words = 0, "Merging the base in"
    elif isinstance(node, ChecksNode):
        words = "running the checks" if rounds else "Running the checks"
    elif not isinstance(node, AgentNode):
        words = f"{who} reviewing"
    elif node.writes:
        rounds, words = rounds + 1, f"{who} working{_repair_subject(run)}"
    else:
        doing = {"conductor": "sizing the task", "planner": "planning", "worker": "reading the code"}
        words = f"{who} {doing[node.role]}"
    headline = f"Round {rounds}: {words}." if rounds else f"{words}."
    return Notice(headline=headline, advice=f"`{run.command('stop')}` stops it.")


def _repair_subject(run: Run) -> str:
    if run.rejected:
        return " on what the review rejected"
    return " on what the checks found" if run.violations or (run.evidence and run.evidence.broken) else ""
