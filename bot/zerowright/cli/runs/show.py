"""`list`, `status` and `logs`."""

import time
from collections import Counter
from datetime import datetime

from zerowright.cli import terminal
from zerowright.cli.options import OutputFormat
from zerowright.cli.redactors import redactor
from zerowright.cli.runs.lookup import background_errors, is_abandoned, reader_for
from zerowright.cli.runs.report import describe
from zerowright.core.errors import ZerowrightError
from zerowright.core.redaction.redactor import Redactor
from zerowright.core.runs.run import ACTIVE, Run
from zerowright.core.text import clip
from zerowright.ledger.run_reader import LogReader

FOLLOW_SECONDS = 0.3
ABANDONED_SECONDS = 30


def list_runs(limit: int, target: str | None, as_json: bool) -> None:
    found, redact = reader_for(target).newest(limit), redactor()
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
        "state": "waits for GitHub" if run.outbox_wait else run.status,
        "grade": run.evidence.grade if run.evidence else "-",
        "pull request": run.fate or (f"#{pull.number}" if pull else "-"),
        "task": clip(redact(f"{run.order.place}: {run.order.task.title}"), 60),
    }


def status(run_id: str, target: str | None, fmt: OutputFormat) -> None:
    run, redact = reader_for(target, run_id).find(run_id), redactor()
    show_run(redact, run, fmt)
    _tell_background_errors(redact, run)


def logs(run_id: str, target: str | None, follow: bool) -> None:
    client = reader_for(target, run_id)
    reader = LogReader(client, redactor())
    while True:
        run = client.find(run_id)
        for text in reader.unread(run):
            terminal.show(text, end="")
        # A process that was only just detached needs a moment to lock the run.
        has_died = follow and time.time() - run.updated > ABANDONED_SECONDS and is_abandoned(client, run)
        if has_died or not follow or run.state not in ACTIVE:
            break
        time.sleep(FOLLOW_SECONDS)
    _tell_background_errors(reader.redact, run)
    if has_died:
        raise ZerowrightError(f"The run's process has died. `{run.command('resume')}` continues it.")


def _tell_background_errors(redact: Redactor, run: Run) -> None:
    file = background_errors(run)
    if file.exists() and (errors := file.read_text(errors="replace").strip()):
        terminal.tell(redact, f"\nThe run's background process reported:\n{errors}")


def show_run(redact: Redactor, run: Run, fmt: OutputFormat) -> None:
    if fmt == "json":
        terminal.show_json(redact, run.overview)
    elif fmt == "stream-json":
        terminal.show_json_line(redact, {"type": "result", **run.overview})
    else:
        terminal.show(redact(describe(run)))
