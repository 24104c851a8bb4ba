"""A trial is one runtime's run on one case. This starts, resumes and scores it.

To hide the real commit, each trial has a git repository of its own that ends at the case's start. Mirrors,
cached results, snapshots and compiler caches belong to one repository, so a trial shares none of them.
"""

import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from pathlib import Path

from zerowright.cli.backtest.cases import Branch, Case
from zerowright.cli.runs import lookup
from zerowright.cli.runs.follow import execute_until
from zerowright.cli.signals import interruptions
from zerowright.core.config.operator import Config
from zerowright.core.config.run_options import RunOptions
from zerowright.core.errors import AgentFault, ConfigError, ZerowrightError
from zerowright.core.order import ANONYMOUS, Local, Order
from zerowright.core.records import Record
from zerowright.core.runs.run import ACTIVE, Run
from zerowright.core.runs.steps import Fault
from zerowright.core.spend import Spend
from zerowright.engine.actions.apply import start_directly
from zerowright.engine.actions.stop_resume import stop_run
from zerowright.engine.commits import restored_mirror
from zerowright.engine.run_client import LocalRuns
from zerowright.environment.fingerprint import digest
from zerowright.ledger import runs
from zerowright.ledger.repo_cache import RepoCache
from zerowright.workspace import past
from zerowright.workspace.folder import remove

BY = "the backtest"


class Score(Record):
    """How a finished trial went."""

    verified: bool
    failed_tests: list[str]
    """The real commit's tests that the result does not pass."""
    ending: str
    """The last status of the run."""
    spend: Spend
    seconds: float

    @property
    def resolved(self) -> bool:
        return not self.failed_tests


class Progress(Record):
    """What is stored of a trial, so that a later backtest can go on from it."""

    run: str
    origin: float
    """When the run would have started, had it never been interrupted."""
    score: Score | None = None


@dataclass
class Budget:
    """The dollars that one `backtest` command may spend."""

    dollars: float
    spent: float = 0

    def is_spent(self, more: float = 0) -> bool:
        return self.spent + more >= self.dollars


class Paused(ZerowrightError):
    """No trial can go on for now, as when the budget is spent or the model cannot be used."""

    exit_code = AgentFault.exit_code


@dataclass(frozen=True)
class Trial:
    """One runtime on one case."""

    branch: Branch
    case: Case
    runtime: str

    @property
    def progress(self) -> Progress | None:
        stored = self._cache.get(self._key)
        return Progress.model_validate_json(stored) if stored else None

    @property
    def score(self) -> Score | None:
        return progress.score if (progress := self.progress) else None

    def forget(self) -> None:
        self._cache.put(self._key, "")

    def finish(self, budget: Budget, on_scoring: Callable[[], None]) -> Score:
        """Starts or resumes the run, and scores it. Raises if an outage or a stop ended it instead."""
        progress = self.progress
        with self.branch.services.ledger.transaction() as tx:
            run = runs.get(tx, progress.run) if progress else None
        if not (progress and run and _has_ended(run)):
            if budget.is_spent():
                raise _budget_spent(budget)
            progress, run = self._resume(progress, run) if progress and run else self._start()
            run = self._execute(run, budget)
        on_scoring()
        score = self._score(run, run.updated - progress.origin)
        self._save(progress.model_copy(update={"score": score}))
        self._clean_up(run)
        return score

    def _start(self) -> tuple[Progress, Run]:
        services, checkout, token = self.branch.services, self.branch.checkout, secrets.token_hex(8)
        git_dir = services.folder(f"backtest:{token}") / f"{checkout.root.name}.git"
        past.copy_up_to(self.branch.mirror, self.case.start, git_dir)
        past.link_external_files(checkout.common_dir, git_dir)
        local = Local(
            root=str(git_dir), git_dir=str(git_dir), commit=self.case.start, branch=None, author=ANONYMOUS
        )
        # With more autonomy, a worker could fetch the real commit from where the repository is hosted.
        choices = RunOptions(provider=self.runtime, autonomy="low")
        order = Order(task=self.case.task, by=BY, local=local, choices=choices)
        run = start_directly(services, order, "backtest")
        return self._save(Progress(run=run.id, origin=run.created)), run

    def _resume(self, progress: Progress, run: Run) -> tuple[Progress, Run]:
        client, idle = LocalRuns.of(self.branch.services), time.time() - run.updated
        if lookup.is_abandoned(client, run):
            run = client.control(run, "kill", BY)
        run = client.control(run, "resume", BY)
        return self._save(Progress(run=run.id, origin=progress.origin + idle)), run

    def _execute(self, run: Run, budget: Budget) -> Run:
        before, client = run.spend.dollars, LocalRuns.of(self.branch.services)
        with interruptions() as interrupted:

            def stopper() -> str | None:
                if interrupted.is_set():
                    return interrupted.by
                spent = client.find(run.id).spend.dollars - before
                return f"{BY}'s budget" if budget.is_spent(spent) else None

            run = execute_until(client, run, "text", stopper)
        budget.spent += run.spend.dollars - before
        if interrupted.is_set():
            raise KeyboardInterrupt
        if _has_ended(run):
            return run
        if budget.is_spent():
            raise _budget_spent(budget)
        why = f"{run.notice.headline} {run.notice.detail}".strip()
        if run.notice.exit_code == AgentFault.exit_code:
            raise Paused(why)
        raise ConfigError(why) if run.notice.exit_code == ConfigError.exit_code else ZerowrightError(why)

    def _score(self, run: Run, seconds: float) -> Score:
        self.branch.mirror.unbundle(
            restored_mirror(self.branch.services, run).bundle(run.head, [self.case.start])
        )
        return Score(
            verified=run.verified,
            failed_tests=self.branch.failed_tests(self.case, run.head),
            ending=run.notice.headline,
            spend=run.spend,
            seconds=seconds,
        )

    def _clean_up(self, run: Run) -> None:
        """Deletes the trial's mirror and snapshots. Its repository stays, so that `export` works."""
        services = self.branch.services
        with services.ledger.transaction() as tx:
            stop_run(services, tx, run, "Stopped: a backtest answers no questions.", resumable=False)
        remove(services.folder(run.order.home))

    def _save(self, progress: Progress) -> Progress:
        self._cache.put(self._key, progress.model_dump_json())
        return progress

    @property
    def _cache(self) -> RepoCache:
        return RepoCache(self.branch.services.ledger, self.branch.home)

    @cached_property
    def _key(self) -> str:
        agents = agents_key(self.branch.services.config, self.runtime)
        return f"backtest:{digest(self.case.commit.id, self.case.start, self.runtime, agents)}"


def agents_key(config: Config, runtime: str) -> str:
    """Changes with the agents' settings and programs, so that a score is never credited to another agent."""
    config = config.with_default_runtime(runtime, None)
    used = [config.runtimes[name] for name in sorted({"default", *config.roles.values()})]
    servers = [config.connections[each.connection] for each in used if each.connection]
    files = (Path(word) for each in used for word in each.command if word.startswith("/"))
    return digest(
        config.roles,
        [each.model_dump(mode="json") for each in used],
        [(each.api, each.base_url) for each in servers],
        [_content_key(file) for file in files],
    )


def _content_key(file: Path) -> str | None:
    try:
        return sha256(file.read_bytes()).hexdigest() if file.is_file() else None
    except OSError:  # Not every argument is a path.
        return None


def _has_ended(run: Run) -> bool:
    """Whether the run got as far as its agents could take it. An outage or a stop says nothing of them."""
    if run.state in (*ACTIVE, "stopped") or not run.pinned:
        return False
    if run.notice.exit_code != AgentFault.exit_code:
        return run.notice.exit_code not in (ZerowrightError.exit_code, ConfigError.exit_code)
    fault, limits = run.latest(Fault), run.pins.limits
    is_over_its_limits = run.spend.dollars >= limits.run_dollars or run.spend.tokens >= limits.run_tokens
    is_the_agents_fault = fault is not None and (fault.too_large or fault.cause not in ("provider", "limit"))
    return is_over_its_limits or is_the_agents_fault


def _budget_spent(budget: Budget) -> Paused:
    return Paused(f"The budget of ${budget.dollars:,.2f} is spent. `--budget` sets it.")
