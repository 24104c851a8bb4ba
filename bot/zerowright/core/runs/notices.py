"""Says why a run came to rest, and what to do next."""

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
        advice = "Fix the graph, and give the order again."
        notice = Notice(
            headline="The graph cannot go on.",
            detail=halt.problem,
            advice=advice,
            exit_code=ConfigError.exit_code,
        )
        return Ending("error", notice)
    if halt.cause == "current" and not run.changed:
        return Ending("completion", Notice(headline="The branch holds its base already.", exit_code=0))
    if halt.cause == "answered" and not run.changed:
        return Ending("completion", Notice(headline="Answered.", detail=run.last_words, exit_code=0))
    if not run.changed and not run.evidence:
        advice = f"If a change is needed, say which: `{run.command('resume')} what to change`."
        return Ending(
            "completion", Notice(headline="No change was made.", detail=run.last_words, advice=advice)
        )
    if halt.state == "failed":
        return Ending("verify_failed", _unverified(run, halt))
    return completed(run)


def error_ending(run: Run, error: ZerowrightError) -> Ending:
    """The ending of a run that met trouble outside any node."""
    advice = f"Once that is fixed, `{run.command('resume')}` continues."
    headline = "The run could not go on." if run.pinned else "The run could not start."
    return Ending(
        "error", Notice(headline=headline, detail=str(error), advice=advice, exit_code=error.exit_code)
    )


def _question(run: Run) -> Notice:
    advice = f"Answer with `{run.command('resume')} your answer`."
    return Notice(headline="Blocked: the worker has a question.", detail=run.last_words, advice=advice)


def _approval(run: Run) -> Notice:
    advice = (
        f"`{run.command('approve')}` goes ahead. `{run.command('resume')} your changes` asks for changes."
    )
    if run.plan is None or run.changed:
        return Notice(headline="Waiting for approval.", detail=run.summary, advice=advice)
    criteria = "\n".join(f"- {criterion.priority}: {criterion.text}" for criterion in run.plan.criteria)
    return Notice(
        headline="A plan waits for approval.",
        detail=f"{run.plan.plan}\n\nCriteria:\n\n{criteria}",
        advice=advice,
    )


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
        headline=f"Verification failed{after}: {_reason(run)}{progress}.",
        detail=run.last_words if stalled else "",
        advice=f"Take the work over, or steer another attempt with `{run.command('resume')} a hint`.",
    )


def _reason(run: Run) -> str:
    if run.violations:
        return "the change may not be pushed"
    if run.evidence and run.evidence.grade is Grade.FAILED:
        return "the checks fail"
    if blockers := sum(finding.severity == "blocker" for finding in run.findings):
        return f"{count(blockers, 'blocker')} from review"
    if run.rejected:
        return "a blocker from an earlier review stands"
    if run.unjudged:
        return "a reviewer has not judged the last edit"
    return (
        "the branch kept moving"
        if any(merge.by_someone_else for merge in run.results(Merged))
        else "the graph ended it"
    )


def completed(run: Run) -> Ending:
    """The ending of a run that went through its whole graph."""
    if run.evidence is None:
        return Ending("completion", Notice(headline="Not verified: this graph runs no checks."))
    grade = run.evidence.grade
    if run.sound:
        accepted = f", accepted by {run.accepted_by}" if run.accepted_by else ""
        approvals = f", and approved by {count(len(run.reviews), 'reviewer')}" if run.reviews else ""
        return Ending(
            "completion", Notice(headline=f"Verified: graded {grade}{accepted}{approvals}.", exit_code=0)
        )
    if run.rejected or run.violations or run.unjudged or grade is Grade.FAILED:
        advice = "`/zero fix` works on it, and `/zero review` looks again." if run.order.pull else ""
        return Ending(
            "verify_failed", Notice(headline=f"Verification failed: {_reason(run)}.", advice=advice)
        )
    advice = "Read the receipt."
    if run.order.repository:
        advice += " `/zero approve` on the pull request accepts this commit."
    return Ending(
        "awaiting_input", Notice(headline=f"Not verified: graded {grade}. {grade.meaning}", advice=advice)
    )


def progress_notice(run: Run, visits: Sequence[Visit]) -> Notice:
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
        rounds, words = rounds + 1, f"{who} working{_on_what(run)}"
    else:
        words = (
            f"{who} "
            + {"conductor": "sizing the task", "planner": "planning", "worker": "reading the code"}[node.role]
        )
    return Notice(
        headline=f"Round {rounds}: {words}." if rounds else f"{words}.",
        advice=f"`{run.command('stop')}` stops it.",
    )


def _on_what(run: Run) -> str:
    if run.rejected:
        return " on what the review rejected"
    return " on what the checks found" if run.violations or (run.evidence and run.evidence.broken) else ""
