"""What every sink offers."""

from typing import Protocol

from zerowright.core.notification import Notification


class Sink(Protocol):
    def send(self, notification: Notification, key: str) -> None:
        """`key` is the same on every attempt. Raises `RetryLater` when another attempt may work."""
