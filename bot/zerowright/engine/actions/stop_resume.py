"""Stops and resumes runs, for slash-commands, the command line and the API alike."""

from zerowright.core import intents
from zerowright.core.notice import Notice
from zerowright.core.runs.decide import Halt
from zerowright.core.runs.run import Run
from zerowright.core.runs.steps import Resumed, Step
from zerowright.engine.outbox.status import set_status, update_queued
from zerowright.engine.queue.jobs import Job
from zerowright.engine.services import Services
from zerowright.ledger import outbox, runs
from zerowright.ledger.database import Transaction

_RESUME = "Finished work is kept. `{resume}` continues."
_ADVICE = {
    intents.PULL_CLOSED: "Finished work is kept. Reopen the pull request, and `{resume}` continues.",
    intents.ISSUE_CLOSED: "Finished work is kept. Reopen the issue, and `{resume}` continues.",
    intents.PULL_MERGED: "",
    intents.ISSUE_GONE: "",
}


def stop_run(services: Services, tx: Transaction, run: Run, headline: str, resumable: bool = True) -> bool:
    """False if the run has ended. Raises its epoch, so its worker kills the sandbox and writes no more."""
    return _stop(services, tx, run, headline, _RESUME if resumable else "")


def stop_because(services: Services, tx: Transaction, run: Run, because: str, advice: str = _RESUME) -> bool:
    """Stops a run for something that happened on GitHub. `because` is as in `Stop.because`."""
    return _stop(services, tx, run, stopped_headline(because), _ADVICE.get(because, advice))


def stopped_headline(because: str) -> str:
    return f"Stopped: {because}."


def was_stopped_because(run: Run, because: str) -> bool:
    return run.state == "stopped" and run.notice.headline == stopped_headline(because)


def _stop(services: Services, tx: Transaction, run: Run, headline: str, advice: str) -> bool:
    if not runs.revoke_claim(tx, run.id, ("queued", "running", "waiting")):
        return False
    notice = Notice(headline=headline, advice=advice.format(resume=run.command("resume")))
    set_status(services, tx, run.id, "stopped", notice)
    update_queued(services, tx, run.lane)
    services.queue.put(tx, Job("runs", run.lane))
    return True


def resume_run(
    services: Services, tx: Transaction, run: Run, by: str, hint: str, outcome: str = "resumed"
) -> bool:
    """False if the run cannot be resumed."""
    if not run.resumable or not runs.revoke_claim(tx, run.id, (run.state,)):
        return False
    # At the address of the halt, the step takes the run past it. At any other, `decide` ignores it, so a
    # run still halts at an error in its graph, and a stopped run still has to be approved.
    address, halt = f"resumed@{run.epoch}", run.decision.next if run.pinned else None
    if isinstance(halt, Halt) and not (halt.problem or (halt.cause == "approval" and run.state == "stopped")):
        address = halt.address
    result = Resumed(
        by=by, hint=hint, spent=run.spend, from_state=run.state, from_headline=run.notice.headline
    )
    runs.append(tx, run.id, Step(address=address, node="", outcome=outcome, result=result, commit=run.head))
    outbox.retry_failed(tx, run.id, run.lane)
    set_status(services, tx, run.id, "queued", Notice(headline=f"{outcome.capitalize()} by {by}."))
    update_queued(services, tx, run.lane)
    services.queue.put(tx, Job("outbox", run.lane))
    services.queue.put(tx, Job("runs", run.lane))
    return True
