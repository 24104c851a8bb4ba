"""Commits concurrent writes in one transaction, so that they wait once for the lock and the disk."""

from collections.abc import Callable
from concurrent.futures import Future
from threading import Condition
from typing import Any, TypeVar

from zerowright.ledger.database import UNAVAILABLE, Ledger, Transaction

T = TypeVar("T")
_Group = dict[Future[Any], Callable[[Transaction], Any]]


class GroupCommit:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._changed = Condition()
        self._waiting: _Group = {}
        self._is_committing = False

    def __call__(self, write: Callable[[Transaction], T]) -> T:
        """Returns once `write` is committed. It may be called on another thread, and again if rolled back."""
        outcome = Future[T]()
        with self._changed:
            self._waiting[outcome] = write
            self._changed.wait_for(lambda: outcome.done() or not self._is_committing)
            if outcome.done():
                return outcome.result()
            group, self._waiting, self._is_committing = self._waiting, {}, True
        try:
            self._commit(group)
        finally:
            with self._changed:
                self._is_committing = False
                self._changed.notify_all()
        return outcome.result()

    def _commit(self, group: _Group) -> None:
        try:
            with self._ledger.transaction() as tx:
                results = [write(tx) for write in group.values()]
        except Exception as error:
            for outcome, write in group.items():
                # Alone, each would wait for an unavailable database in turn.
                if len(group) == 1 or isinstance(error, UNAVAILABLE):
                    outcome.set_exception(error)
                else:  # Retry each alone, so that one bad write does not fail the others.
                    self._commit({outcome: write})
        else:
            for outcome, result in zip(group, results, strict=True):
                outcome.set_result(result)
