"""Runs checks on a commit, and never the same thing twice."""

from collections.abc import Generator, Sequence
from pathlib import Path

from zerowright.core.config.policy import Check
from zerowright.environment.environments import Environment, Environments
from zerowright.environment.fingerprint import digest
from zerowright.environment.leftovers import FileInventory
from zerowright.evidence import commands
from zerowright.evidence.outcome import CheckOutcome
from zerowright.evidence.reports.junit import UnreadableReport, read_report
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
    environments: Environments,
    commit: str,
    checks: Sequence[Check],
    label: str,
    *,
    rerun: bool = False,
    afresh: bool = False,
) -> dict[str, CheckOutcome]:
    """Each check's outcome by its name. `label` says what the commit is, for a person.

    A rerun is never answered by the first run. It is remembered apart, so a difference is confirmed once,
    unless it is asked for `afresh`.
    """
    tree = environments.mirror.tree(commit)
    shared = (_FORMAT, tree, environments.policy.setup or [], environments.machine_key, rerun)
    keys = {check.name: f"check:{digest(*shared, check.run)}" for check in checks}
    recalled = () if afresh else checks
    found = {
        check.name: known for check in recalled if (known := _recall(environments, keys[check.name], check))
    }
    pending = [check for check in checks if check.name not in found]
    for check, outcome in run_all(environments, commit, pending, f"{label}, again" if rerun else label):
        found[check.name] = outcome
        if not _is_error(outcome):
            environments.repo_cache.put(keys[check.name], outcome.model_dump_json(exclude_defaults=True))
    return found


def _recall(environments: Environments, key: str, check: Check) -> CheckOutcome | None:
    if (stored := environments.repo_cache.get(key)) is None:
        return None
    outcome = CheckOutcome.model_validate_json(stored)
    return outcome.model_copy(update={"cached": True}) if outcome.seconds <= check.minutes * 60 else None


def run_all(
    environments: Environments, commit: str, checks: list[Check], label: str
) -> Generator[tuple[Check, CheckOutcome], None, None]:
    """Always afresh. One bench serves for as long as each check's litter can be taken away."""
    while checks:
        with environments.environment(commit) as environment:
            if environment.setup_failure:
                yield from (
                    (check, CheckOutcome(ending="setup", output=environment.setup_failure))
                    for check in checks
                )
                return
            inventory = (
                FileInventory(environment.spec.worktree, environment.spec.home) if checks[1:] else None
            )
            while True:
                check, *checks = checks
                environments.progress(f"Running {check.name} on {label}")
                yield check, _run(environments, environment, check)
                if not (checks and inventory and inventory.restore()):
                    break


def _run(environments: Environments, environment: Environment, check: Check) -> CheckOutcome:
    with environments.folder() as reports:
        mount = Mount(reports, _REPORTS, writable=True)
        finished = environment.shell(check.run, seconds=check.minutes * 60, env=_ENV, mounts=[mount])
        if environment.refused:
            environments.progress(
                f"The sandbox refused {check.name} these hosts: {', '.join(environment.refused)}"
            )
        if finished.timed_out:
            return CheckOutcome(ending="timeout", seconds=finished.seconds, output=finished.output)
        try:
            tests, refusal = read_report(reports / "junit.xml"), ""
        except UnreadableReport as error:
            tests, refusal = None, str(error)
    return CheckOutcome(
        exit_code=finished.exit_code,
        seconds=finished.seconds,
        output=finished.output,
        tests=tests,
        refusal=refusal,
    )


def _is_error(outcome: CheckOutcome) -> bool:
    """Whether it may say more of the machine than of the tree. From 126 up: not found, or killed."""
    code = outcome.exit_code
    return code is None or not 0 <= code < 126 or bool(outcome.refusal or commands.missing(outcome))
