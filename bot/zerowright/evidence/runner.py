"""Runs checks on a commit in the sandbox, and caches their outcomes by git tree."""

import os
import shlex
from collections.abc import Generator, Mapping, Sequence
from pathlib import Path
from threading import Semaphore

from zerowright.core.config.policy import Check
from zerowright.core.text import count
from zerowright.environment.environments import Environment, Environments
from zerowright.environment.fingerprint import digest
from zerowright.environment.virtualenvs import ACTIVATE_IF_PRESENT
from zerowright.evidence import commands
from zerowright.evidence.cached_outcomes import packed, summary_of, unpacked
from zerowright.evidence.needs import lacked_resources
from zerowright.evidence.outcome import CheckOutcome
from zerowright.evidence.parallel import runs_at_once
from zerowright.evidence.reports.read import UnreadableReport, read_report
from zerowright.evidence.shared_setup import swapped_files
from zerowright.ledger.repo_cache import RepoCache
from zerowright.sandbox.base import Mount

_CACHE_VERSION = 4
"""Increase it when a cached outcome would be interpreted differently."""

_APPLY_EDITS = 'xargs -0 rm -rf -- < "$ZERO_EDITS/deleted"; cp -Rf "$ZERO_EDITS/written/." . || exit 126'
"""Runs inside the sandbox, where a symlink in a path can lead nowhere else."""
_REPORTS = Path("/run/zero-report")
_PYTEST_OPTIONS = "--continue-on-collection-errors --maxfail=0"
"""Otherwise one file that cannot load, or one old failure, hides every test after it."""


class Runner:
    """Runs checks through the cache. Threads may share one, and it limits how many run a check at once."""

    def __init__(self, environments: Environments) -> None:
        self.environments = environments
        self._common_key = digest(_CACHE_VERSION, environments.key)
        self._slots = Semaphore(runs_at_once(environments))
        self._failed_setups: dict[tuple[str, bool], CheckOutcome] = {}

    def outcome(
        self,
        commit: str,
        check: Check,
        label: str,
        *,
        left_out: Sequence[str] = (),
        only: Sequence[str] = (),
        confirms: str = "",
        refresh: bool = False,
        environments: Environments | None = None,
        same_code: str | None = None,
    ) -> CheckOutcome:
        """The check's outcome without the test files `left_out`. `label` names the commit in progress lines.

        pytest and Go run `only` the test functions of these names, if any are given.
        A rerun says what it `confirms`, and is cached under that, so it is never answered by the first run
        or by another change's rerun. `refresh` runs the check even if it is cached, and `environments`
        replaces this runner's own. `same_code` is a commit that differs only in test files.
        """
        environments = environments or self.environments
        tree, cache = environments.mirror.tree(commit), environments.repo_cache
        key = self._key(commit, check, [*left_out, *only], confirms)
        if not refresh and (hit := _from_cache(cache, key, check)):
            return unpacked(hit)
        with self._slots:
            # The other checks of this tree need not wait for `setup` to fail again.
            if failed := self._failed_setups.get((tree, bool(confirms))):
                return failed
            label = f"{label}, again" if confirms else label
            outcome = _run(environments, commit, check, label, left_out, only, same_code)
            if outcome.ending == "setup":
                self._failed_setups[tree, bool(confirms)] = outcome
        if not _is_error(outcome):
            cache.put(key, packed(outcome))
        return outcome

    def is_cached(self, commit: str, check: Check) -> bool:
        return _from_cache(self.environments.repo_cache, self._key(commit, check), check) is not None

    def _key(self, commit: str, check: Check, selection: Sequence[str] = (), confirms: str = "") -> str:
        tree = self.environments.mirror.tree(commit)
        missing = self.environments.external_files.missing(commit)
        return f"check:{digest(self._common_key, tree, missing, check.run, check.dir, selection, confirms)}"


def _from_cache(cache: RepoCache, key: str, check: Check) -> str | None:
    """The packed outcome, unless it took longer than the check may take now."""
    stored = cache.get(key)
    return stored if stored and summary_of(stored).seconds <= check.minutes * 60 else None


def run_uncached(
    environments: Environments, commit: str, checks: list[Check], label: str
) -> Generator[tuple[Check, CheckOutcome], None, None]:
    """Runs the checks one after another, without the cache. A failed `setup` is not tried again."""
    outcome = None
    for check in checks:
        if outcome is None or outcome.ending != "setup":
            outcome = _run(environments, commit, check, label)
        yield check, outcome


def _run(
    environments: Environments,
    commit: str,
    check: Check,
    label: str,
    left_out: Sequence[str] = (),
    only: Sequence[str] = (),
    same_code: str | None = None,
) -> CheckOutcome:
    swapped = swapped_files(environments, same_code, commit) if same_code else None
    with environments.prepare(same_code if same_code and swapped else commit) as environment:
        if environment.setup_failure:
            return CheckOutcome(ending="setup", output=environment.setup_failure)
        if swapped:
            environment.worktree.git_view.switch_to(commit)
        part = f" ({count(len(left_out), 'test file')} left out)" if left_out else ""
        environments.progress(f"Running {check.name} on {label}{part}")
        edits = (swapped or {}) | dict.fromkeys(left_out)
        return run_in(environments, environment, check, edits, only)


def in_virtualenv_of(folder: str, script: str) -> str:
    """A script for the repository's root, with the virtualenv on PATH that a check in `folder` has."""
    if not folder:
        return script
    return f'if cd {shlex.quote(f"./{folder}")}; then {ACTIVATE_IF_PRESENT}; cd "$OLDPWD"; fi\n{script}'


def _script_of(check: Check) -> str:
    """The check's command, run in its `dir` with that folder's virtualenv first on PATH."""
    if not check.dir:
        return check.run
    return f"cd {shlex.quote(f'./{check.dir}')} || exit 127; {ACTIVATE_IF_PRESENT}; {check.run}"


def run_in(
    environments: Environments,
    environment: Environment,
    check: Check,
    edits: Mapping[str, bytes | None],
    only: Sequence[str] = (),
) -> CheckOutcome:
    """Runs a check in this environment, after `edits` to its files. None deletes the file or folder."""
    with environments.folder() as reports:
        script, env = _script_of(check), {"ZERO_JUNIT": f"{_REPORTS}/junit.xml"}
        env["PYTEST_ADDOPTS"] = f"{environment.spec.env.get('PYTEST_ADDOPTS', '')} {_PYTEST_OPTIONS}"
        if only:
            env["PYTEST_ADDOPTS"] += f" -k '{' or '.join(only)}'"
            script = f"""export GOFLAGS="$GOFLAGS"' -run=^({"|".join(only)})$'; {script}"""
        if edits:
            _stage(edits, reports / "edits")
            script, env["ZERO_EDITS"] = f"{_APPLY_EDITS}; {script}", f"{_REPORTS}/edits"
        mount = Mount(reports, _REPORTS, writable=True)
        result = environment.shell(script, seconds=check.minutes * 60, env=env, mounts=[mount])
        if hosts := environment.refused_hosts:
            environments.progress(f"The sandbox refused {check.name} these hosts: {', '.join(hosts)}")
        if result.timed_out:
            return CheckOutcome(ending="timeout", seconds=result.seconds, output=result.output)
        output = result.output
        try:
            tests, refusal = read_report(reports / "junit.xml", succeeded=result.exit_code == 0), ""
        except UnreadableReport as error:
            tests, refusal = None, str(error)
            output = "\n".join(filter(None, [output, error.output]))
    return CheckOutcome(
        exit_code=result.exit_code, seconds=result.seconds, output=output, tests=tests, refusal=refusal
    )


def _stage(edits: Mapping[str, bytes | None], folder: Path) -> None:
    (folder / "written").mkdir(parents=True)
    (folder / "deleted").write_bytes(b"\0".join(os.fsencode(path) for path in edits if edits[path] is None))
    for path, content in edits.items():
        if content is not None:
            (target := folder / "written" / path).parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(content)


def _is_error(outcome: CheckOutcome) -> bool:
    """Whether the machine may be the cause, so it is not cached. Codes from 126 mean not found, or killed."""
    if outcome.exit_code is None or not 0 <= outcome.exit_code < 126:
        return True
    return bool(outcome.refusal or commands.missing_programs(outcome) or lacked_resources(outcome))
