"""Runs checks on a commit, and never the same thing twice."""

from collections.abc import Generator, Sequence
from pathlib import Path

from zerowright.core.policy import Check
from zerowright.evidence import commands
from zerowright.evidence.fingerprint import digest
from zerowright.evidence.litter import Inventory
from zerowright.evidence.outcome import Outcome
from zerowright.evidence.reports import Refused, read_report
from zerowright.evidence.workshop import Bench, Workshop
from zerowright.sandbox.base import Mount

_FORMAT = 1
"""Raise it when a stored outcome would now be read differently."""

_REPORTS = Path("/run/zero-report")
_ENV = {
    "ZERO_JUNIT": f"{_REPORTS}/junit.xml",
    # Else one file that cannot load, or one old failure, hides every test after it.
    "PYTEST_ADDOPTS": "--continue-on-collection-errors --maxfail=0",
}


def outcomes(
    workshop: Workshop,
    commit: str,
    checks: Sequence[Check],
    label: str,
    *,
    rerun: bool = False,
    afresh: bool = False,
) -> dict[str, Outcome]:
    """Each check's outcome by its name. `label` says what the commit is, for a person.

    A rerun is never answered by the first run. It is remembered apart, so a difference is confirmed once,
    unless it is asked for `afresh`.
    """
    tree = workshop.mirror.tree(commit)
    shared = (_FORMAT, tree, workshop.policy.setup or [], workshop.environment, rerun)
    keys = {check.name: f"check:{digest(*shared, check.run)}" for check in checks}
    recalled = () if afresh else checks
    found = {check.name: known for check in recalled if (known := _recall(workshop, keys[check.name], check))}
    pending = [check for check in checks if check.name not in found]
    for check, outcome in run_all(workshop, commit, pending, f"{label}, again" if rerun else label):
        found[check.name] = outcome
        if not _is_error(outcome):
            workshop.memos.put(keys[check.name], outcome.model_dump_json(exclude_defaults=True))
    return found


def _recall(workshop: Workshop, key: str, check: Check) -> Outcome | None:
    if (stored := workshop.memos.get(key)) is None:
        return None
    outcome = Outcome.model_validate_json(stored)
    return outcome.model_copy(update={"cached": True}) if outcome.seconds <= check.minutes * 60 else None


def run_all(
    workshop: Workshop, commit: str, checks: list[Check], label: str
) -> Generator[tuple[Check, Outcome], None, None]:
    """Always afresh. One bench serves for as long as each check's litter can be taken away."""
    while checks:
        with workshop.bench(commit) as bench:
            if bench.setup_failure:
                yield from ((check, Outcome(ending="setup", output=bench.setup_failure)) for check in checks)
                return
            inventory = Inventory(bench.room.worktree, bench.room.home) if checks[1:] else None
            while True:
                check, *checks = checks
                workshop.progress(f"Running {check.name} on {label}")
                yield check, _run(workshop, bench, check)
                if not (checks and inventory and inventory.restore()):
                    break


def _run(workshop: Workshop, bench: Bench, check: Check) -> Outcome:
    with workshop.folder() as reports:
        mount = Mount(reports, _REPORTS, writable=True)
        finished = bench.shell(check.run, seconds=check.minutes * 60, env=_ENV, mounts=[mount])
        if bench.refused:
            workshop.progress(f"The sandbox refused {check.name} these hosts: {', '.join(bench.refused)}")
        if finished.timed_out:
            return Outcome(ending="timeout", seconds=finished.seconds, output=finished.output)
        try:
            tests, refusal = read_report(reports / "junit.xml"), ""
        except Refused as error:
            tests, refusal = None, str(error)
    return Outcome(
        exit_code=finished.exit_code,
        seconds=finished.seconds,
        output=finished.output,
        tests=tests,
        refusal=refusal,
    )


def _is_error(outcome: Outcome) -> bool:
    """Whether it may say more of the machine than of the tree. From 126 up: not found, or killed."""
    code = outcome.exit_code
    return code is None or not 0 <= code < 126 or bool(outcome.refusal or commands.missing(outcome))
