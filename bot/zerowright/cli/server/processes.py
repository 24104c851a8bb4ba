"""Supervises the child processes of `serve`. They end when it ends, even if it is killed."""

import multiprocessing
import os
import signal
import time
from collections.abc import Callable, Mapping
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from threading import Event, Thread

import structlog

GRACE_SECONDS = 5
RESTART_SECONDS = 1

log = structlog.get_logger()


def supervise(children: Mapping[str, Callable[[], None]], until: Callable[[], bool]) -> None:
    """Runs each child in a process, and restarts any that dies. Once `until()` is true, ends them all."""
    running = {name: _start(name, target) for name, target in children.items()}
    while not until():
        wait([process.sentinel for process in running.values()], timeout=0.2)
        for name, process in running.items():
            if not process.is_alive():
                time.sleep(RESTART_SECONDS)
                if until():
                    break
                log.error("process died; restarting", process=name, exit_code=process.exitcode)
                running[name] = _start(name, children[name])
    for process in running.values():
        process.terminate()
    deadline = time.monotonic() + GRACE_SECONDS
    for process in running.values():
        process.join(max(0, deadline - time.monotonic()))
        process.kill()
        process.join()


def shutdown_event() -> Event:
    """An event that SIGTERM and SIGINT set."""
    received = Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: received.set())
    return received


def _start(name: str, target: Callable[[], None]) -> BaseProcess:
    def child() -> None:
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, signal.SIG_DFL)
        Thread(target=_exit_with_parent, daemon=True).start()
        try:
            target()
        except Exception:
            log.exception("process crashed", process=name)
            os._exit(1)

    # Forked, so that the processes share the memory of everything that is already imported.
    process = multiprocessing.get_context("fork").Process(target=child, name=name)
    process.start()
    return process


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os.kill(os.getpid(), signal.SIGTERM)
