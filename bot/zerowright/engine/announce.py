"""Tells people where a run stands: in the ledger, in its status comment, and through the sinks."""

import structlog

from zerowright.core.notification import Link, Notification, NotificationType
from zerowright.core.run import Notice, Run, State
from zerowright.core.text import clip, count
from zerowright.engine import outbox
from zerowright.engine.services import Services
from zerowright.github import writes
from zerowright.ledger import runs
from zerowright.ledger.database import Transaction

TERMINAL = "terminal"

log = structlog.get_logger()


def announce(services: Services, tx: Transaction, run_id: str, state: State, notice: Notice) -> Run:
    runs.set_state(tx, run_id, state, notice.model_copy(update={"detail": services.redact(notice.detail)}))
    run = runs.load(tx, run_id)
    log.info(notice.headline, run=run.id, state=state, detail=clip(run.notice.detail, 500))
    if thread := run.order.thread:
        body = services.render("status", run=run)
        status = writes.Comment(
            repository=run.order.github, number=thread.number, reply_to=thread.reply_to, body=body
        )
        # A comment a push would bury the conversation, so runs that nobody asked for share one.
        key = f"{run.lane}/status" if run.order.automatic else outbox.key_of(run, "status")
        outbox.post_on(services, tx, run.lane, key, status)
    return run


def announce_line(services: Services, tx: Transaction, lane: str) -> None:
    for ahead, run_id in enumerate(runs.in_line(tx, lane)):
        if ahead:
            notice = Notice(
                headline=f"Queued behind {count(ahead, 'run')} here.", advice="`/zero stop` stops them all."
            )
            announce(services, tx, run_id, "queued", notice)


def notify(services: Services, tx: Transaction, run: Run, kind: NotificationType) -> None:
    redact, order = services.redact, run.order
    links = {f"#{order.thread.number}": order.thread.url} if order.thread else {}
    if run.delivery and run.delivery.pull:
        links = {f"Pull request #{run.delivery.pull.number}": run.delivery.pull.url, **links}
    facts = {}
    if run.evidence:
        findings = sum(len(review.findings) for review in run.reviews.values())
        facts = {"Grade": run.evidence.grade.value, "Review": count(findings, "finding")}
    if run.spend.tokens:
        facts["Spend"] = str(run.spend)
    summary = run.notice.detail or run.summary
    notification = Notification(
        type=kind,
        subject=redact(f"{order.place}: {order.task.title}"),
        message=redact(f"{run.notice.headline} {run.notice.advice}".strip()),
        summary=redact(summary) or None,
        facts={name: redact(value) for name, value in facts.items()},
        links=[Link(label=redact(label), url=redact(url)) for label, url in links.items() if url],
    )
    chosen = run.pins.policy.notify if run.pinned else None
    for sink, outlet in services.sinks.items():
        if not outlet.config.wants(order.place, kind) or (
            chosen is not None and sink not in [*chosen, TERMINAL]
        ):
            continue
        outbox.post(
            services, tx, run, f"{sink}@{run.epoch}", outbox.Notify(sink=sink, notification=notification)
        )
