"""`list`, `status` and `logs`."""

import time
from collections import Counter
from datetime import datetime

from zerowright.cli import receipt, terminal
from zerowright.cli.options import OutputFormat
from zerowright.cli.runs.lookup import client_for, is_abandoned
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
        if outcomes := Counter(run.fate for run in found if run.fate and run.verified):
            counts = ", ".join(f"{number} {outcome}" for outcome, number in outcomes.most_common())
            terminal.show(redact(f"\nOf these, the verified pull requests that have ended: {counts}."))
    else:
        terminal.show(redact('No runs yet. Start one with: zerowright run "what to do"'))


def _row(redact: Redactor, run: Run) -> dict[str, object]:
    pull = run.delivery and run.delivery.pull
    return {
        "id": run.id,
        "started": f"{datetime.fromtimestamp(run.created).astimezone():%Y-%m-%d %H:%M}",
        "state": "verified" if run.verified else run.state,
        "grade": run.evidence.grade if run.evidence else "-",
        "pull request": run.fate or (f"#{pull.number}" if pull else "-"),
        "task": clip(redact(f"{run.order.place}: {run.order.task.title}"), 60),
    }


def status(run_id: str, target: str | None, fmt: OutputFormat) -> None:
    show_run(redactor(), client_for(target, run_id).find(run_id), fmt)


def logs(run_id: str, target: str | None, follow: bool) -> None:
    client = client_for(target, run_id)
    reader = LogReader(client, redactor())
    while True:
        run = client.find(run_id)
        for text in reader.unread(run):
            terminal.show(text, end="")
        if not follow or run.state not in ACTIVE:
            return
        # A process that was only just detached needs a moment to lock the run.
        if time.time() - run.updated > ABANDONED_SECONDS and is_abandoned(client, run):
            raise ZerowrightError(f"The run's process has died. `{run.command('resume')}` continues it.")
        time.sleep(FOLLOW_SECONDS)


def show_run(redact: Redactor, run: Run, fmt: OutputFormat) -> None:
    if fmt == "json":
        terminal.show_json(redact, run.overview)
    elif fmt == "stream-json":
        terminal.show_json_line(redact, {"type": "result", **run.overview})
    else:
        terminal.show(redact(_describe(run)))


def _describe(run: Run) -> str:
    parts = [receipt.as_text(run.evidence) if run.evidence else "", run.summary if run.changed else ""]
    for name, review in run.reviews.items():
        findings = [f"  {finding.severity} {finding.place}: {finding.message}" for finding in review.findings]
        parts.append("\n".join([f"{name}: {review.summary}", *findings]))
    lines = [f"Run {run.id}: {run.notice.headline}", run.notice.detail, run.notice.advice]
    if delivery := run.delivery:
        lines += [f"Not pushed: {each.name} {each.why}" for each in delivery.withheld]
        lines.append(f"Branch: {delivery.branch}" if delivery.branch else "")
        lines.append(f"Pull request: {delivery.pull.url}" if delivery.pull else "")
    lines.append(f"The pull request was {run.fate}." if run.fate else "")
    lines.append(f"Spend: {run.spend}" if run.spend.tokens else "")
    return "\n\n".join(filter(None, [*parts, "\n".join(filter(None, lines))]))
