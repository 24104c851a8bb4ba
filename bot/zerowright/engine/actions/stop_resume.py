"""Stopping and resuming a run, from wherever the order comes."""

from zerowright.core.runs.decide import Halt
from zerowright.core.runs.run import Notice, Run
from zerowright.core.runs.steps import Resumed, Step
from zerowright.engine.outbox.status import set_status, update_queued
from zerowright.engine.queue.jobs import Job
from zerowright.engine.services import Services
from zerowright.ledger import outbox, runs
from zerowright.ledger.database import Transaction


def stop_run(services: Services, tx: Transaction, run: Run, headline: str, resumable: bool = True) -> bool:
    """Raising the epoch kills the sandbox, wherever it runs, and fences off all that the node would write."""
    if not runs.take_back(tx, run.id, ("queued", "running", "waiting")):
        return False
    advice = f"Finished work is kept. `{run.command('resume')}` continues." if resumable else ""
    set_status(services, tx, run.id, "stopped", Notice(headline=headline, advice=advice))
    update_queued(services, tx, run.lane)
    services.queue.put(tx, Job("runs", run.lane))
    return True


def awaits_approval(run: Run) -> bool:
    halt = run.decision.next if run.state == "waiting" else None
    return isinstance(halt, Halt) and halt.cause == "approval"


def resume_run(
    services: Services, tx: Transaction, run: Run, by: str, hint: str, outcome: str = "resumed"
) -> bool:
    if not run.resumable or not runs.take_back(tx, run.id, (run.state,)):
        return False
    decision = run.decision.next if run.pinned else None
    if isinstance(decision, Halt) and (
        decision.problem or (decision.cause == "approval" and run.state == "stopped")
    ):
        decision = None
    # Anywhere but at a halt, `decide` passes this step by, and only its hint is read.
    address = decision.address if isinstance(decision, Halt) else f"resumed@{run.epoch}"
    commit = run.head if run.pinned else ""
    runs.append(
        tx,
        run.id,
        Step(
            address=address,
            node="",
            outcome=outcome,
            result=Resumed(by=by, hint=hint, spent=run.spend),
            commit=commit,
        ),
    )
    outbox.retry_failed(tx, run.id, run.lane)
    set_status(services, tx, run.id, "queued", Notice(headline=f"{outcome.capitalize()} by {by}."))
    update_queued(services, tx, run.lane)
    services.queue.put(tx, Job("outbox", run.lane))
    services.queue.put(tx, Job("runs", run.lane))
    return True
