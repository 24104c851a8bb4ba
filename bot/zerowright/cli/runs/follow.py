"""Follows a run until it ends or needs input. No worker runs a terminal run's jobs, so this process does."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from threading import Event

import structlog
from filelock import Timeout

from zerowright.cli.options import OutputFormat
from zerowright.cli.redactors import redactor
from zerowright.cli.runs.lookup import background_errors, run_lock
from zerowright.cli.runs.progress import display
from zerowright.cli.runs.show import show_run
from zerowright.cli.signals import INTERRUPTED, Interruption, interruptions
from zerowright.core.errors import ConfigError
from zerowright.core.notice import NOT_VERIFIED
from zerowright.core.runs.run import ACTIVE, Run, pull_outcome
from zerowright.core.runs.steps import Delivered
from zerowright.engine.actions import watches
from zerowright.engine.dispatch import do_job
from zerowright.engine.queue.jobs import InlineQueue, Job
from zerowright.engine.run_client import LocalRuns, RunClient
from zerowright.engine.services import Services
from zerowright.ledger import outbox, runs
from zerowright.ledger import watches as stored_watches
from zerowright.ledger.database import Ledger
from zerowright.workspace.checkout import Checkout

log = structlog.get_logger()


def follow_run(client: RunClient, run: Run, fmt: OutputFormat, detach: bool) -> int:
    """Shows a run's progress and result, or detaches it. Returns the exit code."""
    if detach:
        if isinstance(client, LocalRuns) and run.order.is_inline:
            _start_in_background(run)
        show_run(redactor(), run, fmt)
        return 0
    with interruptions() as interrupted:
        if isinstance(client, LocalRuns) and run.order.is_inline:
            code = _execute(client, run, fmt, interrupted)
        else:
            code = _poll(client, run, fmt, interrupted)
    show_run(redactor(), client.find(run.id), fmt)
    return INTERRUPTED if interrupted.is_set() else code


def _execute(client: LocalRuns, run: Run, fmt: OutputFormat, interrupted: Interruption) -> int:
    """Runs a terminal run's jobs in this process. Ctrl-C kills the run."""
    services = client.services_for(run)
    ended = execute_until(client, run, fmt, lambda: interrupted.by)
    if ended.order.choices.in_place:
        _apply(services, before=run, after=ended)
    if ended.order.choices.ship and ended.verified and not _merged(services, ended):
        log.warning(f"Not merged. The pull request says why, and `{ended.command('resume')}` tries again.")
        return NOT_VERIFIED
    return ended.notice.exit_code


def execute_until(client: LocalRuns, run: Run, fmt: OutputFormat, stopper: Callable[[], str | None]) -> Run:
    """Runs a terminal run's jobs until it ends, and returns it as it is then.

    `stopper` is polled. Once it returns a name, such as "Ctrl-C", the run is killed in that name.
    """
    services = client.services_for(run)

    def needed() -> bool:
        now = client.find(run.id)
        return now.state in ACTIVE or (not stopper() and _is_watched(services.ledger, now))

    with (
        _locked(run),
        ThreadPoolExecutor(1) as pool,
        display(fmt, services.redact, remote=False) as show,
    ):
        with services.ledger.transaction() as tx:
            # The delayed jobs of an earlier process were lost with it, so queue them again.
            outbox.clear_delays(tx, run.lane)
            for kind in ("outbox", "runs"):
                services.queue.put(tx, Job(kind, run.lane))
            if run.pull_lane:
                watches.wake(services, tx, run.pull_lane)
        drained, stopped = pool.submit(drain, services, needed), False
        while not wait([drained], 0.1).done:
            if not stopped and (by := stopper()):
                stopped = True
                with suppress(ConfigError):
                    client.control(client.find(run.id), "kill", by)
            if show:
                show(client.find(run.id))
        drained.result()
        ended = client.find(run.id)
        if show:
            show(ended)
    if stopped:
        drain(services, needed=lambda: False)
    return ended


def drain(services: Services, needed: Callable[[], bool]) -> None:
    """Runs this process's queued jobs. It waits for delayed ones only while `needed()` is true."""
    assert isinstance(services.queue, InlineQueue)
    services.queue.drain(partial(do_job, services), needed)


def _poll(client: RunClient, run: Run, fmt: OutputFormat, interrupted: Event) -> int:
    """Polls a run that a server's worker runs. Ctrl-C ends the polling, and the run goes on."""
    with display(fmt, redactor(), remote=True) as show:
        while True:
            run = client.find(run.id)
            if show:
                show(run)
            if run.state not in ACTIVE or interrupted.wait(0.5):
                return run.notice.exit_code


def _is_watched(ledger: Ledger, run: Run) -> bool:
    with ledger.transaction() as tx:
        return bool(run.pull_lane and stored_watches.find(tx, run.pull_lane))


def _merged(services: Services, run: Run) -> bool:
    """Asks GitHub whether the run's pull request is merged, and records it if so."""
    if not (run.delivery and run.delivery.pull):
        return False
    pull = services.repo(run.order.github).pull(run.delivery.pull.number)
    if pull.merged:
        with services.ledger.transaction() as tx:
            runs.set_pull_outcome(tx, run.id, pull_outcome(run.head, pull.head.sha, merged=True))
    return bool(pull.merged)


def _apply(services: Services, before: Run, after: Run) -> None:
    """For `--no-isolation`: applies what the run pushed since `before` to the user's checkout."""

    def last_pushed(run: Run) -> str:
        pushes = [step for step in run.steps if isinstance(step.result, Delivered) and step.result.branch]
        return pushes[-1].commit if pushes else after.pins.start

    assert after.order.local
    if after.pinned and (old := last_pushed(before)) != (new := last_pushed(after)):
        patch = services.mirror(after.order.home).patch(old, new)
        if not Checkout.find(Path(after.order.local.root)).apply(patch):
            raise ConfigError(
                "The change conflicts with your uncommitted work, so your checkout was left as it is. "
                f"It is on the branch {after.delivery and after.delivery.branch}."
            )


@contextmanager
def _locked(run: Run) -> Iterator[None]:
    try:
        held = run_lock(run, seconds=10).acquire()
    except Timeout:
        fix = f"`zerowright logs -f {run.id}` follows it."
        raise ConfigError(f"Another process is working on run {run.id}. {fix}") from None
    with held:
        yield


def _start_in_background(run: Run) -> None:
    # Without -P, a file of the repository such as `secrets.py` would be imported, outside any sandbox.
    command = [sys.executable, "-P", "-m", "zerowright", "attend", run.id]
    quiet, file = subprocess.DEVNULL, background_errors(run)
    file.parent.mkdir(mode=0o700, exist_ok=True)
    with file.open("ab") as errors:
        subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=errors, start_new_session=True)
