"""Work that a process repeats in the background."""

from collections.abc import Callable
from threading import Event, Thread

import structlog

log = structlog.get_logger()


def run_periodically(task: Callable[[], object], seconds: float, ended: Event) -> Thread:
    """Calls `task` in a thread, now and then every `seconds`, until `ended`. Errors are logged."""

    def loop() -> None:
        while not ended.is_set():
            try:
                task()
            except Exception as error:
                log.warning("a periodic task failed", reason=f"{type(error).__name__}: {error}")
                ended.wait(1)
            ended.wait(seconds)

    thread = Thread(target=loop, daemon=True)
    thread.start()
    return thread
