"""`list`, `status` and `logs`: runs as the ledger holds them."""

from datetime import datetime

from zerowright.cli import receipt, terminal
from zerowright.cli.wiring import open_ledger
from zerowright.core.agent_events import is_readable
from zerowright.core.redaction import Redactor
from zerowright.core.run import Run
from zerowright.core.text import clip
from zerowright.ledger import logs as stored_logs
from zerowright.ledger import runs


def list_runs(limit: int, as_json: bool) -> None:
    ledger, redact = open_ledger()
    with ledger.transaction() as tx:
        found = runs.newest(tx, limit)
    if as_json:
        terminal.show_json(redact, [run.overview for run in found])
    elif found:
        terminal.show_rows(redact, [_row(redact, run) for run in found], as_json=False)
    else:
        terminal.show(redact('No runs yet. Start one with: zerowright run "what to do"'))


def _row(redact: Redactor, run: Run) -> dict[str, object]:
    return {
        "id": run.id,
        "started": f"{datetime.fromtimestamp(run.created).astimezone():%Y-%m-%d %H:%M}",
        "state": "verified" if run.verified else run.state,
        "grade": run.evidence.grade if run.evidence else "-",
        "task": clip(redact(f"{run.order.place}: {run.order.task.title}"), 60),
    }


def status(run_id: str, as_json: bool) -> None:
    ledger, redact = open_ledger()
    with ledger.transaction() as tx:
        run = runs.find(tx, run_id)
    show_run(redact, run, as_json)


def logs(run_id: str) -> None:
    ledger, redact = open_ledger()
    with ledger.transaction() as tx:
        run = runs.find(tx, run_id)
        seen, address = 0, ""
        while pieces := stored_logs.page(tx, run.id, after=seen):
            seen = pieces[-1].seq
            for piece in (piece for piece in pieces if is_readable(piece.address)):
                if piece.address != address:
                    terminal.show(redact(f"── {piece.address}"))
                terminal.show(piece.text, end="")
                address = piece.address


def show_run(redact: Redactor, run: Run, as_json: bool) -> None:
    if as_json:
        terminal.show_json(redact, run.overview)
    else:
        terminal.show(redact(_describe(run)))


def _describe(run: Run) -> str:
    parts = [receipt.as_text(run.evidence) if run.evidence else "", run.summary if run.changed else ""]
    for name, review in run.reviews.items():
        findings = [f"  {finding.severity} {finding.place}: {finding.message}" for finding in review.findings]
        parts.append("\n".join([f"{name}: {review.summary}", *findings]))
    facts = [f"Run {run.id}: {run.notice.headline}", run.notice.detail, run.notice.advice]
    if delivery := run.delivery:
        facts += [f"Not pushed: {remark.name} {remark.why}" for remark in delivery.withheld]
        facts.append(f"Branch: {delivery.branch}" if delivery.branch else "")
        facts.append(f"Pull request: {delivery.pull.url}" if delivery.pull else "")
    facts.append(f"Spend: {run.spend}" if run.spend.tokens else "")
    return "\n\n".join(filter(None, [*parts, "\n".join(filter(None, facts))]))
