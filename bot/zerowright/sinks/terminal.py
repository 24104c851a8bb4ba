"""Rings the terminal's bell, and shows a desktop notification on terminals that support OSC 9."""

from dataclasses import dataclass
from typing import TextIO

from zerowright.core.notification import Notification
from zerowright.core.redaction.invisible import without_invisible
from zerowright.core.text import clip, one_line


@dataclass(frozen=True)
class TerminalSink:
    stream: TextIO

    def send(self, notification: Notification, key: str) -> None:
        text = one_line(without_invisible(f"{notification.message} ({notification.subject})"))
        # Our name comes first because some terminals read a leading number as a command.
        print(f"\x1b]9;Zerowright: {clip(text, 200)}\x1b\\\a", end="", file=self.stream, flush=True)
