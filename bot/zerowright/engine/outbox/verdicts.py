"""The writes that state a run's verdict on a pull request."""

import re

from zerowright.core.evidence import Grade
from zerowright.core.graphs.nodes import ReviewerNode
from zerowright.core.notice import Notice
from zerowright.core.redaction.redactor import Redacted
from zerowright.core.runs.run import Run
from zerowright.core.runs.steps import Worked
from zerowright.github import description, writes
from zerowright.github.pull_template import filled_template
from zerowright.github.render import Renderer

MAX_ANNOTATIONS = 50
MAX_ANSWERS = 10


def pull_write(
    render: Renderer, run: Run, verdict: Notice, verified: bool, template: str = ""
) -> writes.OpenPull:
    """Opens the pull request, or for a run that was ordered on one, updates its verdict."""
    is_later = bool(run.pins.branch) or run.parents[0] != run.start
    entry = render("summary", run=run, notice=verdict, is_later=is_later) if run.changed else ""
    summary = description.summary_section(entry, run.head)
    return writes.OpenPull(
        repository=run.order.github,
        branch=render.branch(run),
        base=run.pins.base_branch,
        title=render.title(run.title),
        receipt=render("verdict", run=run, notice=verdict, summary=summary, summary_has_criteria=run.changed),
        description=None if run.order.pull else _description(render, run, template),
        draft=not verified,
    )


def check_run_write(
    render: Renderer, run: Run, number: int, verdict: Notice, verified: bool
) -> writes.PostCheckRun:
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
    annotations += [
        writes.Annotation(
            path=render.redact(mutant.path),
            line=mutant.line,
            level="notice",
            message=render.plain(f"The tests still pass with this deliberate fault:\n{mutant.diff}", 4_000),
        )
        for mutant in (run.evidence.mutants.missed if run.evidence else [])
    ]
    return writes.PostCheckRun(
        repository=run.order.github,
        commit=run.head,
        number=number,
        rerun="review" if run.pins.workflow.has(ReviewerNode) else "verify",
        conclusion=_conclusion(run, verified),
        title=render.title(verdict.headline),
        summary=render("verdict", run=run, notice=verdict, summary=render("change", run=run, notice=verdict)),
        annotations=annotations[:MAX_ANNOTATIONS],
        page=render.run_url(run),
    )


def updated_writes(render: Renderer, run: Run, number: int) -> dict[str, writes.AnyWrite]:
    """The writes that update the verdict of a run that has ended, by their names in the outbox."""
    check = check_run_write(render, run, number, run.notice, run.verified)
    if run.order.pull and not run.order.pull.ours:
        return {"check": check}
    pull = pull_write(render, run, run.notice, run.verified)
    return {"check": check, "pull": pull.model_copy(update={"description": None})}


def _description(render: Renderer, run: Run, repository_template: str) -> Redacted:
    """The text below the receipt: the policy's `pull_request.body`, or else the repository's template."""
    issue = run.order.thread.number if run.order.thread else run.order.closes
    template = run.pins.policy.pull_request.body
    if template is None:
        latest = next((work.template for work in reversed(run.results(Worked)) if work.template), {})
        answers = {
            heading: render("quote", text=text) for heading, text in list(latest.items())[:MAX_ANSWERS]
        }
        return render.redact.markup(filled_template(repository_template, issue, answers))
    values = {
        "issue_number": str(issue or ""),
        "issue_title": render.text(run.order.task.title) if issue else "",
        "issue_reference": f"Closes #{issue}" if issue else "",
    }
    return render.redact(re.sub(r"\{\{ *(\w+) *\}\}", lambda found: values.get(found[1], found[0]), template))


def _conclusion(run: Run, verified: bool) -> writes.Conclusion:
    if verified:
        return "success"
    failed = run.evidence is not None and run.evidence.grade is Grade.FAILED
    # `neutral` would satisfy a required check.
    return "failure" if failed or run.rejected else "action_required"
