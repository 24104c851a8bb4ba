"""A run as text for a terminal. It opens with the verdict, and ends with a diffstat and the next command."""

import shlex
from textwrap import indent

from zerowright.cli import receipt
from zerowright.core.diff import FileChange
from zerowright.core.receipt import grade_label
from zerowright.core.runs import attempts, reasons
from zerowright.core.runs.run import ACTIVE, Run
from zerowright.core.text import count, one_line

MAX_FILES = 15


def describe(run: Run) -> str:
    """The whole report, not yet redacted."""
    notice = run.notice
    sections = [
        f"{run.mark} {notice.line}",
        str(run.outbox_wait or ""),
        "\n".join(map(one_line, run.left_out_notes)),
        _change(run),
        _blockers(run),
        _quote("The agent says:", notice.detail) if notice.detail_is_agents else notice.detail,
        _evidence(run),
        _attempts(run),
        *_reviews(run),
        "\n".join(run.order.task.left_out),
        _result(run),
    ]
    return "\n\n".join(filter(None, sections))


def _quote(heading: str, words: str) -> str:
    """A model's words, set off so that they cannot pass for ours."""
    return words and f"{heading}\n{indent(words.strip(), '  > ', lambda _: True)}"


def _change(run: Run) -> str:
    is_new = run.changed and run.summary != run.notice.detail
    return _quote("What changed and why. The agent says:", run.summary) if is_new else ""


def _blockers(run: Run) -> str:
    found = reasons.blockers(run) if run.notice.readiness else []
    lines = [f"  {one_line(str(each))}" for each in found[: receipt.MAX_LISTED]]
    lines += [f"  and {len(found) - len(lines)} more"] if len(found) > len(lines) else []
    return "\n".join([f"{reasons.blockers_heading(run.notice)}:", *lines]) if found else ""


def _evidence(run: Run) -> str:
    if run.evidence is None:
        return ""
    heading = f"Evidence: {grade_label(run.evidence)}. {reasons.who_checked(run)}"
    independent = ["", str(run.independent_tests)] if run.independent_tests else []
    failed = reasons.failed_independent_tests(run)[: receipt.MAX_LISTED]
    independent += [f"  Fails: {each.name}. {one_line(each.why)}" for each in failed]
    return "\n".join([heading, *receipt.details(run.evidence, reasons.lists_of_tests(run), independent)])


def _attempts(run: Run) -> str:
    if not run.attempts:
        return ""
    rows = [attempts.HEADINGS, *attempts.table(run.attempts)]
    # Columns that are empty for every attempt are left out, so that the rest fit a terminal.
    columns = [column for column in zip(*rows, strict=True) if set(column[1:]) != {"-"}]
    padded = [[cell.ljust(max(map(len, column))) for cell in column] for column in columns]
    lines = [f"  {'  '.join(row)}".rstrip() for row in zip(*padded, strict=True)]
    return "\n".join([attempts.why_it_won(run.attempts), *lines])


def _reviews(run: Run) -> list[str]:
    """What each reviewer said, apart from its blockers, which are listed above."""
    sections = []
    for name, review in run.reviews.items():
        minor = [each for each in review.findings if each.severity == "minor"]
        lines = [f"Minor{each.place and f', {each.place}'}: {each.message}" for each in minor]
        who = f"The reviewer agent {name}" if len(run.reviews) > 1 else "The reviewer agent"
        sections.append(_quote(f"{who} says:", "\n".join([review.summary, *lines])))
    return sections


def _result(run: Run) -> str:
    lines = [f"Run {run.id}{f' · {run.spend}' if run.spend.tokens else ''}"]
    if delivery := run.delivery:
        lines.append(f"Branch: {delivery.branch}" if delivery.branch else "")
        lines.append(f"Pull request: {delivery.pull.url}" if delivery.pull else "")
        lines.append(f"The pull request was {run.fate}." if run.fate else "")
        lines += _diffstat(delivery.changes)
    if command := _next_command(run):
        lines.append(f"Next: {command}")
    return "\n".join(filter(None, lines))


def _diffstat(changes: list[FileChange]) -> list[str]:
    if not changes:
        return []
    shown = {one_line(each.path): each for each in changes[:MAX_FILES]}
    width = max(map(len, shown))
    lines = [
        f"  {path:{width}} | {'binary' if each.binary else f'+{each.added} -{each.removed}'}"
        for path, each in shown.items()
    ]
    added, removed = sum(each.added for each in changes), sum(each.removed for each in changes)
    return [*lines, f"  {count(len(changes), 'file')} changed, +{added:,} -{removed:,}"]


def _next_command(run: Run) -> str:
    """The shell command that a person is most likely to want now. Empty if there is none."""
    if run.state in ACTIVE:
        return f"zerowright logs -f {run.id}"
    if run.awaits_approval:
        return f"zerowright approve {run.id}"
    if run.resumable:
        # A run that could not start lacks a setting, which no hint to an agent supplies.
        return f"zerowright resume {run.id}" + (' "a hint"' if run.pinned else "")
    delivery = run.delivery
    if not (delivery and delivery.branch and run.changed) or run.fate:
        return ""
    if delivery.pull:
        return f"gh pr view {delivery.pull.url}"
    if run.order.choices.in_place:
        return "git diff"
    is_read_and_ready = run.notice.readiness == "Ready to merge" and run.reviews
    branch = shlex.quote(delivery.branch)
    return f"git merge {branch}" if is_read_and_ready else f"git diff {run.pins.start[:12]} {branch}"
