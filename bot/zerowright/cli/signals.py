"""What Ctrl-C, SIGTERM and SIGHUP do to a command. Under `nohup`, SIGHUP stays ignored."""

import signal
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from threading import Event

INTERRUPTED = 130


class Interruption(Event):
    by: str | None = None
    """Ctrl-C, or the name of another signal."""

    def handle(self, number: int, _frame: object) -> None:
        self.by = "Ctrl-C" if number == signal.SIGINT else signal.Signals(number).name
        self.set()


def unwinding_on_signals() -> AbstractContextManager[None]:
    """Makes SIGTERM and SIGHUP raise, as Ctrl-C does, so that a command deletes its temporary files."""

    def leave(number: int, _frame: object) -> None:
        signal.signal(number, signal.SIG_DFL)  # A second one ends the process at once.
        raise SystemExit(128 + number)

    return _handling(leave, signal.SIGTERM, signal.SIGHUP)


@contextmanager
def interruptions() -> Iterator[Interruption]:
    """Yields an event that the signals set, in place of ending the process."""
    interrupted = Interruption()
    with _handling(interrupted.handle, signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        yield interrupted


@contextmanager
def _handling(handler: Callable[[int, object], None], *numbers: signal.Signals) -> Iterator[None]:
    ignored = {signal.SIGHUP} if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN else set()
    before = {each: signal.signal(each, handler) for each in numbers if each not in ignored}
    try:
        yield
    finally:
        for each, earlier in before.items():
            signal.signal(each, earlier)
