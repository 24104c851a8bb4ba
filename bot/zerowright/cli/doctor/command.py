"""Runs the checks in order, and prints what each finds."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack

from zerowright.cli import log_setup, terminal
from zerowright.cli.doctor import app, machine, repository, webhooks
from zerowright.cli.doctor.finding import Diagnosis
from zerowright.cli.doctor.parts import Broken, Parts, unforeseen
from zerowright.core.errors import ConfigError, ZerowrightError
from zerowright.core.redaction.redactor import Redactor
from zerowright.core.text import clip, count, one_line

DoctorCheck = Callable[[Parts], Iterator[Diagnosis]]

_OUTPUT_LINES = 15
_OUTPUT_WIDTH = 300
_INDENT = " " * 9


def doctor(as_json: bool) -> int:
    rows = []
    with ExitStack() as cleanup:
        parts = Parts(cleanup)
        redact = parts.redact
        log_setup.configure(redact, log_setup.as_progress)
        for name, check in _checks(parts):
            for finding in _findings(name, check, parts):
                rows.append(_row(name, finding, redact))
                if not as_json:
                    terminal.show(redact(_as_text(rows[-1])))
    tally = Counter(row["status"] for row in rows)
    if as_json:
        terminal.show_json(redact, {"ok": not tally["problem"], "checks": rows})
    else:
        terminal.show(
            redact(f"\n{count(tally['problem'], 'problem')}, {count(tally['warning'], 'warning')}.")
        )
    return ConfigError.exit_code if tally["problem"] else 0


def _checks(parts: Parts) -> Iterator[tuple[str, DoctorCheck]]:
    yield "settings", machine.settings
    yield "config", machine.config
    yield "git", machine.git
    yield "sandbox", machine.sandbox
    yield "database", machine.database
    yield "runtime", machine.each_runtime
    yield "sink", machine.each_sink
    yield "app", app.variables
    if app.exists(parts):
        yield "key", app.key
        yield "permissions", app.permissions
        yield "events", app.events
        yield "installation", app.each_installation
        yield "owners", app.owners
        yield "public-url", app.public_url
        yield "webhooks", webhooks.undelivered
        yield "deliveries", webhooks.put_aside
        yield "workers", webhooks.workers_alive
    yield "repository", repository.checkout
    if repository.exists(parts):
        yield "policy", repository.policy
        yield "graphs", repository.each_graph
        yield "check", repository.each_check


def _findings(name: str, check: DoctorCheck, parts: Parts) -> Iterator[Diagnosis]:
    try:
        yield from check(parts)
    except Broken as broken:
        if broken.check == name:
            yield Diagnosis("problem", broken.summary, broken.fix)
        else:
            yield Diagnosis("skipped", "Not checked.", f"Fix `{broken.check}` first.")
    except Exception as error:
        fix = str(error) if isinstance(error, ZerowrightError) else unforeseen(error)
        yield Diagnosis("problem", "It could not be checked.", fix)


def _row(name: str, finding: Diagnosis, redact: Redactor) -> dict[str, str]:
    """Redacted before it is cut or indented, after which a secret might not be recognised."""
    lines = redact(finding.output).strip().splitlines()
    # A failed setup names its command first, and the hosts that it was refused last.
    shown = lines if len(lines) <= _OUTPUT_LINES else [lines[0], "…", *lines[2 - _OUTPUT_LINES :]]
    return {
        "check": name,
        "subject": one_line(redact(finding.subject)),
        "status": finding.status,
        "summary": one_line(redact(finding.summary)),
        "fix": redact(finding.fix),
        "output": "\n".join(clip(line, _OUTPUT_WIDTH) for line in shown),
    }


def _as_text(row: dict[str, str]) -> str:
    name = f"{row['check']} {row['subject']}".strip()
    below = [*(f"| {line}" for line in row["output"].splitlines()), *row["fix"].splitlines()]
    heading = f"{row['status']:<{len(_INDENT)}}{name:<21} {row['summary']}"
    return "\n".join([heading, *(f"{_INDENT}  {line}".rstrip() for line in below)])
