"""The review threads that a run is to answer, and its answers to them."""

from collections.abc import Iterable
from dataclasses import dataclass

from zerowright.core.runs.run import Run
from zerowright.core.runs.steps import Answered, CheckedFinding, Worked
from zerowright.core.task import Request
from zerowright.core.text import clip, one_line


@dataclass(frozen=True)
class RequestAnswer:
    """What the worker says of a request, and what the reviewers made of that."""

    request: Request
    changed: bool
    text: str
    met: bool | None
    """None if no reviewer said."""


def open_requests(run: Run) -> list[Request]:
    """The task's requests, without those that an earlier run answered and threads of settled findings."""
    findings = {finding.key for finding in run.pins.earlier_findings.open}
    requests = (each for each in run.order.task.requests if each.id not in run.pins.answered)
    return [each for each in requests if each.is_from_person or each.finding in findings]


def open_findings(run: Run) -> list[CheckedFinding]:
    """The last review's findings for the worker. A blocker comes back even after it was answered."""
    answered = {each.finding for each in run.order.task.requests if each.id in run.pins.answered}
    return [
        each for each in run.earlier_findings.open if each.severity == "blocker" or each.key not in answered
    ]


def answers(run: Run) -> list[RequestAnswer]:
    """The latest reply to each open request. A reply that claims a change counts only if the run made one."""
    work = (step.result for step in run.steps if isinstance(step.result, Worked | Answered))
    replies = {reply.id: reply for each in work for reply in each.replies}
    return [
        RequestAnswer(request, reply.changed, reply.text, _is_met(run, request))
        for request in (open_requests(run) if replies else [])
        if (reply := replies.get(request.id)) and (run.changed or not reply.changed)
    ]


def posted_answers(run: Run) -> list[RequestAnswer]:
    """The answers of a run that is done, unless they speak of a change that is not on the pull request."""
    is_shown = not run.changed or run.published_commit or (run.delivery and run.delivery.patch == "posted")
    return answers(run) if run.state == "done" and is_shown else []


def declined(run: Run) -> list[Request]:
    """People's requests for which the worker says that it changed nothing."""
    return [each.request for each in answers(run) if each.request.is_from_person and not each.changed]


def unanswered(run: Run) -> list[Request]:
    """People's requests to which the worker did not reply, and which no reviewer found met."""
    answered = {answer.request.id for answer in answers(run)}
    requests = (each for each in open_requests(run) if each.is_from_person and each.id not in answered)
    return [request for request in requests if not _is_met(run, request)]


def unconfirmed(run: Run) -> list[Request]:
    """People's threads for which the worker claims a change, and on which the run's reviewers are silent."""
    claimed = (each.request for each in answers(run) if each.changed and each.met is None and run.reviews)
    return [request for request in claimed if request.thread and request.is_from_person]


def unmet_as_blockers(run: Run, unmet: Iterable[str]) -> list[CheckedFinding]:
    """A blocker for each request with one of these ids. One that was declined is left to its author."""
    ids = set(unmet) - {request.id for request in declined(run)}
    return [
        CheckedFinding(
            severity="blocker",
            message=f"The request `{request.id}` is not met: {_gist(request)}",
            unmet=request.id,
        )
        for request in open_requests(run)
        if request.id in ids and request.is_from_person
    ]


def _gist(request: Request) -> str:
    return clip(one_line(" ".join(passage.text for passage in request.passages if passage.trusted)), 300)


def _is_met(run: Run, request: Request) -> bool | None:
    if not request.is_from_person and any(finding.key == request.finding for finding in run.findings):
        return False
    asked_as = request.id if request.is_from_person else request.finding
    said = [verdict for review in run.reviews.values() for verdict in review.criteria]
    return min((verdict.met for verdict in said if verdict.id == asked_as), default=None)
