"""Runs checks on a commit in the sandbox, and caches their outcomes by git tree."""

import shlex
from collections.abc import Generator, Sequence
from pathlib import Path

from zerowright.core.config.policy import Check
from zerowright.environment.environments import Environment, Environments
from zerowright.environment.fingerprint import digest
from zerowright.environment.leftovers import FileInventory
from zerowright.evidence import commands
from zerowright.evidence.needs import lacked_resources
from zerowright.evidence.outcome import CheckOutcome
from zerowright.evidence.reports.read import UnreadableReport, read_report
from zerowright.ledger.repo_cache import RepoCache
from zerowright.sandbox.base import Mount

_CACHE_VERSION = 2
"""Increase it when a cached outcome would be interpreted differently."""

_PREPARATION = {"tools", "install", "manifests", "setup", "services", "env"}
"""The policy's keys that can change the result of any check."""

_ACTIVATE_VIRTUALENV = (
    'for _venv in "$PWD/.venv" "$PWD/venv"; do if [ -d "$_venv/bin" ]; then '
    'export VIRTUAL_ENV="$_venv" PATH="$_venv/bin:$PATH"; break; fi; done'
)
_REPORTS = Path("/run/zero-report")
_ENV = {
    "ZERO_JUNIT": f"{_REPORTS}/junit.xml",
    # Otherwise one file that cannot load, or one old failure, hides every test after it.
    "PYTEST_ADDOPTS": "--continue-on-collection-errors --maxfail=0",
}


def run_cached(
    environments: Environments,
    commit: str,
    checks: Sequence[Check],
    label: str,
    *,
    rerun: bool = False,
    refresh: bool = False,
) -> dict[str, CheckOutcome]:
    """Each check's outcome by name, from the cache if possible. `label` names the commit in progress lines.

    A `rerun` has its own cache entry, so it is never answered by the first run, and each difference is
    confirmed only once. `refresh` runs the checks even if they are cached.
    """
    tree = environments.mirror.tree(commit)
    preparation = environments.policy.model_dump(include=_PREPARATION)
    common = (_CACHE_VERSION, tree, preparation, environments.key, rerun)
    keys = {check.name: f"check:{digest(*common, check.run, check.dir)}" for check in checks}
    cache, cacheable = environments.repo_cache, () if refresh else checks
    found = {check.name: hit for check in cacheable if (hit := _from_cache(cache, keys[check.name], check))}
    pending = [check for check in checks if check.name not in found]
    for check, outcome in run_uncached(environments, commit, pending, f"{label}, again" if rerun else label):
        found[check.name] = outcome
        if not _is_error(outcome):
            cache.put(keys[check.name], outcome.model_dump_json(exclude_defaults=True))
    return found


def _from_cache(cache: RepoCache, key: str, check: Check) -> CheckOutcome | None:
    if (stored := cache.get(key)) is None:
        return None
    outcome = CheckOutcome.model_validate_json(stored)
    return outcome.model_copy(update={"cached": True}) if outcome.seconds <= check.minutes * 60 else None


def run_uncached(
    environments: Environments, commit: str, checks: list[Check], label: str
) -> Generator[tuple[Check, CheckOutcome], None, None]:
    """Runs the checks without the cache. They share an environment while their leftovers can be removed."""
    while checks:
        with environments.prepare(commit) as environment:
            if environment.setup_failure:
                failed = CheckOutcome(ending="setup", output=environment.setup_failure)
                yield from ((check, failed) for check in checks)
                return
            folders = environment.spec.worktree, environment.spec.home
            inventory = FileInventory(*folders) if checks[1:] else None
            while True:
                check, *checks = checks
                environments.progress(f"Running {check.name} on {label}")
                yield check, _run(environments, environment, check)
                if not (checks and inventory and inventory.restore()):
                    break


def script_of(check: Check) -> str:
    """The check's command, run in its `dir` with that folder's virtualenv first on PATH."""
    if not check.dir:
        return check.run
    return f"cd {shlex.quote(f'./{check.dir}')} || exit 127; {_ACTIVATE_VIRTUALENV}; {check.run}"


def _run(environments: Environments, environment: Environment, check: Check) -> CheckOutcome:
    with environments.folder() as reports:
        mount = Mount(reports, _REPORTS, writable=True)
        result = environment.shell(script_of(check), seconds=check.minutes * 60, env=_ENV, mounts=[mount])
        if hosts := environment.refused_hosts:
            environments.progress(f"The sandbox refused {check.name} these hosts: {', '.join(hosts)}")
        if result.timed_out:
            return CheckOutcome(ending="timeout", seconds=result.seconds, output=result.output)
        try:
            tests, refusal = read_report(reports / "junit.xml", succeeded=result.exit_code == 0), ""
        except UnreadableReport as error:
            tests, refusal = None, str(error)
    return CheckOutcome(
        exit_code=result.exit_code, seconds=result.seconds, output=result.output, tests=tests, refusal=refusal
    )


def _is_error(outcome: CheckOutcome) -> bool:
    """Whether the machine may be the cause, so it is not cached. Codes from 126 mean not found, or killed."""
    if outcome.exit_code is None or not 0 <= outcome.exit_code < 126:
        return True
    return bool(outcome.refusal or commands.missing_programs(outcome) or lacked_resources(outcome))
