"""Stays with a run until it rests. A run that started at a terminal moves only while a process attends it."""

import signal
import subprocess
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from threading import Event

import structlog
from filelock import Timeout

from zerowright.cli.runs import show
from zerowright.cli.runs.lookup import attendance
from zerowright.cli.runs.progress import OutputFormat, display
from zerowright.cli.wiring import redactor
from zerowright.core.errors import ConfigError
from zerowright.core.runs.run import ACTIVE, NOT_VERIFIED, Run, pull_outcome
from zerowright.core.runs.steps import Delivered
from zerowright.engine.actions import watches
from zerowright.engine.queue.jobs import InlineQueue, Job
from zerowright.engine.run_client import LocalRuns, RunClient
from zerowright.engine.services import Services
from zerowright.engine.worker import do_job
from zerowright.ledger import outbox, runs
from zerowright.ledger import watches as stored_watches
from zerowright.workspace.checkout import Checkout

INTERRUPTED = 130

log = structlog.get_logger()


def follow_run(client: RunClient, run: Run, form: OutputFormat, detach: bool) -> int:
    """Returns the exit code."""
    is_ours = isinstance(client, LocalRuns) and run.order.is_inline
    if detach:
        if is_ours:
            _hand_to_background(run)
        show.show_run(redactor(), run, form)
        return 0
    with _interruptions() as interrupted:
        if isinstance(client, LocalRuns) and is_ours:
            code = _drive(client, client.services_for(run), run, form, interrupted)
        else:
            code = _follow(client, run, form, interrupted)
    show.show_run(redactor(), client.find(run.id), form)
    return INTERRUPTED if interrupted.is_set() else code


def _drive(client: LocalRuns, services: Services, run: Run, form: OutputFormat, interrupted: Event) -> int:
    def needed() -> bool:
        now = client.find(run.id)
        return now.state in ACTIVE or (not interrupted.is_set() and _is_watched(services, now))

    with (
        _attending(run),
        ThreadPoolExecutor(1) as pool,
        display(form, services.redact, remote=False) as show,
    ):
        with services.ledger.transaction() as tx:
            # The jobs that an earlier process had put off died with it.
            outbox.hurry(tx, run.lane)
            for kind in ("outbox", "runs"):
                services.queue.put(tx, Job(kind, run.lane))
            if run.pull_lane:
                watches.wake(services, tx, run.pull_lane)
        drained, stopped = pool.submit(drain, services, needed), False
        while not _ends_within(drained, 0.1):
            if interrupted.is_set() and not stopped:
                stopped = True
                with suppress(ConfigError):
                    client.tell(client.find(run.id), "kill", "Ctrl-C")
            if show:
                show(client.find(run.id))
        ended = client.find(run.id)
        if show:
            show(ended)
    if stopped:
        drain(services, needed=lambda: False)
    if ended.order.choices.in_place:
        _apply(services, before=run, after=ended)
    if ended.order.choices.ship and ended.verified and not _merged(services, ended):
        log.warning(f"Not merged. The pull request says why, and `{ended.command('resume')}` tries again.")
        return NOT_VERIFIED
    return ended.notice.exit_code


def drain(services: Services, needed: Callable[[], bool]) -> None:
    assert isinstance(services.queue, InlineQueue)
    services.queue.drain(partial(do_job, services), needed)


def _follow(client: RunClient, run: Run, form: OutputFormat, interrupted: Event) -> int:
    """Interrupting only stops following: the point of a server is that the run goes on."""
    with display(form, redactor(), remote=True) as show:
        while True:
            run = client.find(run.id)
            if show:
                show(run)
            if run.state not in ACTIVE or interrupted.wait(0.5):
                return run.notice.exit_code


def _ends_within(future: Future[None], seconds: float) -> bool:
    if done := bool(wait([future], seconds).done):
        future.result()
    return done


def _is_watched(services: Services, run: Run) -> bool:
    with services.ledger.transaction() as tx:
        return bool(run.pull_lane and stored_watches.find(tx, run.pull_lane))


def _merged(services: Services, run: Run) -> bool:
    if not (run.delivery and run.delivery.pull):
        return False
    pull = services.repo(run.order.github).pull(run.delivery.pull.number)
    if pull.merged:
        with services.ledger.transaction() as tx:
            runs.set_fate(tx, run.id, pull_outcome(run.head, pull.head.sha, merged=True))
    return bool(pull.merged)


def _apply(services: Services, before: Run, after: Run) -> None:
    def last_pushed(run: Run) -> str:
        pushes = (
            step.commit
            for step in reversed(run.steps)
            if isinstance(step.result, Delivered) and step.result.branch
        )
        return next(pushes, after.pins.start)

    assert after.order.local
    if after.pinned and (old := last_pushed(before)) != (new := last_pushed(after)):
        patch = services.mirror(after.order.home).patch(old, new)
        if not Checkout.find(Path(after.order.local.root)).apply(patch):
            raise ConfigError(
                "The change does not fit your uncommitted work, which is untouched. "
                f"It is on the branch {after.delivery and after.delivery.branch}."
            )


@contextmanager
def _attending(run: Run) -> Iterator[None]:
    try:
        held = attendance(run, seconds=10).acquire()
    except Timeout:
        raise ConfigError(
            f"Another process has run {run.id}. `zerowright logs -f {run.id}` follows it."
        ) from None
    with held:
        yield


def _hand_to_background(run: Run) -> None:
    command = [sys.executable, "-m", "zerowright", "attend", run.id]
    quiet = subprocess.DEVNULL
    subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True)


@contextmanager
def _interruptions() -> Iterator[Event]:
    interrupted = Event()
    before = {
        each: signal.signal(each, lambda *_: interrupted.set())
        for each in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    }
    try:
        yield interrupted
    finally:
        for each, handler in before.items():
            signal.signal(each, handler)
