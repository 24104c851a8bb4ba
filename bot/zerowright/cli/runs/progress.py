"""Shows a run's progress: live on a terminal, as plain lines in a pipe, or as JSON lines."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from zerowright.cli import terminal
from zerowright.cli.options import OutputFormat
from zerowright.core.graphs.titles import node_title
from zerowright.core.redaction.invisible import without_invisible
from zerowright.core.redaction.redactor import Redactor
from zerowright.core.runs.run import ACTIVE, Run
from zerowright.core.runs.steps import Step

Show = Callable[[Run], None]

_STEP_FIELDS = {"address", "node", "outcome", "commit", "spend", "seconds"}


@contextmanager
def display(fmt: OutputFormat, redact: Redactor, remote: bool) -> Iterator[Show | None]:
    """Yields a function to call with each new state of the run, or None if the log shows the progress."""
    if fmt == "stream-json":
        yield _events(redact)
    elif sys.stderr.isatty():
        yield from _live(redact)
    elif remote:
        yield _headlines(redact)
    else:
        yield None


def _events(redact: Redactor) -> Show:
    shown, headline = 0, ""

    def show(run: Run) -> None:
        nonlocal shown, headline
        for step in run.steps[shown:]:
            fields = step.model_dump(mode="json", include=_STEP_FIELDS)
            terminal.show_json_line(redact, {"type": "step", "id": run.id, **fields})
        if run.notice.headline != headline:
            event = {"type": "state", "id": run.id, "state": run.state, "message": run.notice.headline}
            terminal.show_json_line(redact, event)
        shown, headline = len(run.steps), run.notice.headline

    return show


def _headlines(redact: Redactor) -> Show:
    headline = ""

    def show(run: Run) -> None:
        nonlocal headline
        if run.notice.headline != headline:
            headline = run.notice.headline
            terminal.tell(redact, headline)

    return show


def _live(redact: Redactor) -> Iterator[Show]:
    from rich.console import Console, Group
    from rich.live import Live
    from rich.spinner import Spinner
    from rich.text import Text

    spinner, started = Spinner("dots"), time.monotonic()

    def line(text: str, style: str = "") -> Text:
        return Text(without_invisible(redact(text)), style)

    def finished(step: Step) -> Text:
        return line(f"  {node_title(step.node):20} {step.outcome:11} {step.seconds:6.1f} s", "dim")

    def show(run: Run) -> None:
        done = [finished(step) for step in run.steps[-20:] if step.node]
        is_shipping = run.verified and run.order.choices.ship
        spinner.update(text=line("Waiting to merge." if is_shipping else run.notice.headline))
        footer = line(f"  {run.id} · {time.monotonic() - started:.0f} s · {run.spend}", "dim")
        live.update(Group(*done, *([spinner] if run.state in ACTIVE or is_shipping else []), footer))

    logging.getLogger("zerowright").setLevel(logging.WARNING)
    with Live(console=Console(stderr=True), redirect_stdout=False) as live:
        yield show
