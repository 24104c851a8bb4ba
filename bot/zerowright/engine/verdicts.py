"""The writes that state a run's verdict on a pull request."""

from zerowright.core.evidence import Grade
from zerowright.core.graph import ReviewerNode
from zerowright.core.run import Notice, Run
from zerowright.github import writes
from zerowright.github.render import Renderer

MAX_ANNOTATIONS = 50


def pull(render: Renderer, run: Run, verdict: Notice, verified: bool) -> writes.Pull:
    """Only a run that was ordered on an issue opens one. Any other brings the receipt up to date."""
    thread, opens = run.order.thread, run.order.pull is None
    return writes.Pull(
        repository=run.order.github,
        branch=run.branch(render.title(run.order.task.title)),
        base=run.pins.base_branch,
        title=render.title(run.title),
        receipt=render("verdict", run=run, verdict=verdict, verified=verified),
        description=render("description", run=run, closes=thread and thread.number) if opens else None,
        draft=not verified,
    )


def check(render: Renderer, run: Run, number: int, verdict: Notice, verified: bool) -> writes.CheckRun:
    annotations = [
        writes.Annotation(
            path=render.redact(finding.path),
            line=max(1, finding.line or 1),
            level="failure" if finding.severity == "blocker" else "notice",
            message=render.plain(finding.message, 4_000),
        )
        for finding in run.findings
        if finding.path
    ]
    return writes.CheckRun(
        repository=run.order.github,
        commit=run.head,
        number=number,
        rerun="review" if run.pins.workflow.has(ReviewerNode) else "verify",
        conclusion=_conclusion(run, verified),
        title=render.title(verdict.headline),
        summary=render("verdict", run=run, verdict=verdict, verified=verified),
        annotations=annotations[:MAX_ANNOTATIONS],
    )


def restated(render: Renderer, run: Run, number: int) -> dict[str, writes.AnyWrite]:
    """For a run at rest whose verdict has changed."""
    stated: dict[str, writes.AnyWrite] = {"check": check(render, run, number, run.notice, run.verified)}
    if run.order.pull is None or run.order.pull.ours:
        stated["pull"] = pull(render, run, run.notice, run.verified).model_copy(update={"description": None})
    return stated


def _conclusion(run: Run, verified: bool) -> writes.Conclusion:
    if verified:
        return "success"
    failed = run.evidence is not None and run.evidence.grade is Grade.FAILED
    # `neutral` would satisfy a required check.
    return "failure" if failed or run.rejected else "action_required"
