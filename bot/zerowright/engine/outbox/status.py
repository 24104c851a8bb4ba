"""Reports a run's status: in the ledger, in its status comment and to the sinks."""

import structlog

from zerowright.core import receipt
from zerowright.core.notice import Notice
from zerowright.core.notification import Link, Notification, NotificationType
from zerowright.core.redaction.redactor import Redactor
from zerowright.core.runs.reasons import blockers
from zerowright.core.runs.run import ACTIVE, Run, RunState
from zerowright.core.runs.watch import Watch
from zerowright.core.text import clip, count
from zerowright.engine.outbox.post import Notify, outbox_key, post_for_run, post_in_lane
from zerowright.engine.queue.jobs import Job
from zerowright.engine.services import Services
from zerowright.github import writes
from zerowright.ledger import runs
from zerowright.ledger.database import Transaction

TERMINAL = "terminal"
MAX_BLOCKERS = 10

log = structlog.get_logger()


def set_status(services: Services, tx: Transaction, run_id: str, state: RunState, notice: Notice) -> Run:
    """Stores the run's state and edits its status comment. An ended run lets a held-back one start."""
    notice = notice.model_copy(update={"detail": services.redact(notice.detail)})
    run = runs.set_state(tx, run_id, state, notice)
    if state not in ACTIVE and not run.order.is_inline:
        offer_slot(services, tx, run.order.account)
    log.info(notice.headline, run=run.id, state=state, detail=clip(run.notice.detail, 500))
    if thread := run.order.thread:
        status = writes.PostComment.on(run.order.github, thread, services.render("status", run=run))
        # Automatic runs share one comment, or each push would add another.
        key = f"{run.lane}/status" if run.order.automatic else outbox_key(run, "status")
        post_in_lane(services.queue, tx, run.lane, key, status, is_progress=state in ACTIVE)
    return run


def offer_slot(services: Services, tx: Transaction, account: str) -> None:
    """Wakes the next run that waits for one of the installation's slots."""
    if lane := runs.next_lane_for_slot(tx, account):
        services.queue.put(tx, Job("runs", lane))


def update_queued(services: Services, tx: Transaction, lane: str) -> None:
    """Tells each queued run in the lane how many are ahead of it."""
    for ahead, run_id in enumerate(runs.active_in_lane(tx, lane)):
        if ahead:
            headline, advice = f"Queued behind {count(ahead, 'run')} here.", "`/zero stop` stops them all."
            set_status(services, tx, run_id, "queued", Notice(headline=headline, advice=advice))


def set_watch_status(services: Services, tx: Transaction, watch: Watch, notice: Notice) -> None:
    log.info(notice.headline, lane=watch.lane)
    status = writes.PostComment.on(watch.repository, watch.thread, services.render("watch", notice=notice))
    post_in_lane(services.queue, tx, watch.lane, f"{watch.key}/status", status)


def notify(services: Services, tx: Transaction, run: Run, kind: NotificationType, name: str) -> None:
    """Posts a notification to each sink that wants it, once for each `name`."""
    if run.order.schedule and kind == "completion" and not run.changed:
        return
    notification = notification_of(services.redact, run, kind)
    chosen = run.pins.policy.notify if run.pinned else None
    for sink, configured in services.sinks.items():
        if configured.config.wants(run.order.place, kind) and (chosen is None or sink in [*chosen, TERMINAL]):
            post_for_run(
                services.queue, tx, run, f"{name}/{sink}", Notify(sink=sink, notification=notification)
            )


def notification_of(redact: Redactor, run: Run, kind: NotificationType) -> Notification:
    """What the sinks are told about a run that has ended or waits."""
    order = run.order
    links = {f"#{order.thread.number}": order.thread.url} if order.thread else {}
    if run.delivery and run.delivery.pull and not order.pull:
        links = {f"Pull request #{run.delivery.pull.number}": run.delivery.pull.url, **links}
    facts = {}
    if run.evidence:
        facts = {
            "Grade": receipt.grade_label(run.evidence),
            "Review": count(len(run.findings), "finding") if run.reviews else "No reviewer read it",
        }
        if (mutants := run.evidence.mutants).tried:
            facts["Deliberate faults"] = f"The tests caught {mutants.caught} of {mutants.tried}"
    if run.independent_tests:
        facts["Independent tests"] = str(run.independent_tests)
    if run.spend.tokens:
        facts["Spend"] = str(run.spend)
    return Notification(
        type=kind,
        subject=redact(f"{order.place}: {order.task.title}"),
        message=redact(run.notice.line),
        readiness=run.notice.readiness,
        summary=redact(run.notice.detail or run.summary) or None,
        summary_is_agents=run.notice.detail_is_agents or not run.notice.detail,
        blockers=[redact(str(each)) for each in blockers(run)[:MAX_BLOCKERS] if run.notice.readiness],
        facts={name: redact(value) for name, value in facts.items()},
        links=[Link(label=redact(label), url=redact(url)) for label, url in links.items() if url],
    )
