"""Runs independent checks side by side, where they cannot disturb one another."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import TypeVar

from zerowright.environment.environments import Environments
from zerowright.sandbox.unconfined import Unconfined

T = TypeVar("T")


def runs_at_once(environments: Environments) -> int:
    """One for each core, unless two runs could share a port, a file or a server outside the sandbox."""
    if isinstance(environments.sandbox, Unconfined) or environments.check_hosts:
        return 1
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def side_by_side(environments: Environments, jobs: Sequence[Callable[[], T]]) -> list[T]:
    """Each job's result, in order. Every job gets a thread, and `Runner` limits how many run a check."""
    if len(jobs) < 2 or runs_at_once(environments) == 1:
        return [job() for job in jobs]
    with ThreadPoolExecutor(len(jobs)) as pool:
        try:
            futures = [pool.submit(copy_context().run, job) for job in jobs]
            for future in futures:
                future.exception()
        except (KeyboardInterrupt, SystemExit):
            environments.cancel.set()
            raise
    return [future.result() for future in futures]
