"""`list`, `status` and `logs`: runs as the ledger holds them."""

import time
from collections import Counter
from datetime import datetime

from zerowright.cli import receipt, terminal
from zerowright.cli.runs.lookup import client_for, is_abandoned
from zerowright.cli.runs.progress import OutputFormat
from zerowright.cli.wiring import redactor
from zerowright.core.errors import ZerowrightError
from zerowright.core.redaction.redactor import Redactor
from zerowright.core.runs.run import ACTIVE, Run
from zerowright.core.text import clip
from zerowright.engine.run_client import LogReader

FOLLOW_SECONDS = 0.3
ABANDONED_SECONDS = 30


def list_runs(limit: int, target: str | None, as_json: bool) -> None:
    found, redact = client_for(target).newest(limit), redactor()
    if as_json:
        terminal.show_json(redact, [run.overview for run in found])
    elif found:
        terminal.show_rows(redact, [_row(redact, run) for run in found], as_json=False)
        if fates := Counter(run.fate for run in found if run.fate and run.verified):
            tally = ", ".join(f"{number} {fate}" for fate, number in fates.most_common())
            terminal.show(redact(f"\nOf these, the verified pull requests that have ended: {tally}."))
    else:
        terminal.show(redact('No runs yet. Start one with: zerowright run "what to do"'))


def _row(redact: Redactor, run: Run) -> dict[str, object]:
    return {
        "id": run.id,
        "started": f"{datetime.fromtimestamp(run.created).astimezone():%Y-%m-%d %H:%M}",
        "state": "verified" if run.verified else run.state,
        "grade": run.evidence.grade if run.evidence else "-",
        "pull request": run.fate
        or (f"#{run.delivery.pull.number}" if run.delivery and run.delivery.pull else "-"),
        "task": clip(redact(f"{run.order.place}: {run.order.task.title}"), 60),
    }


def status(run_id: str, target: str | None, form: OutputFormat) -> None:
    show_run(redactor(), client_for(target, run_id).find(run_id), form)


def logs(run_id: str, target: str | None, follow: bool) -> None:
    client = client_for(target, run_id)
    reader = LogReader(client, redactor())
    while True:
        run = client.find(run_id)
        for text in reader.unread(run):
            terminal.show(text, end="")
        if not follow or run.state not in ACTIVE:
            return
        # A process that was only just detached needs a moment to take the run up.
        if time.time() - run.updated > ABANDONED_SECONDS and is_abandoned(client, run):
            raise ZerowrightError(f"The run's process has died. `{run.command('resume')}` continues it.")
        time.sleep(FOLLOW_SECONDS)


def show_run(redact: Redactor, run: Run, form: OutputFormat) -> None:
    if form == "json":
        terminal.show_json(redact, run.overview)
    elif form == "stream-json":
        terminal.show_line(redact, {"type": "result", **run.overview})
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
    facts.append(f"The pull request was {run.fate}." if run.fate else "")
    facts.append(f"Spend: {run.spend}" if run.spend.tokens else "")
    return "\n\n".join(filter(None, [*parts, "\n".join(filter(None, facts))]))
