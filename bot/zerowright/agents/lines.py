"""Splits a stream of bytes into lines, in bounded memory."""

from collections.abc import Iterator

MAX_LINE_BYTES = 16_000_000


class Lines:
    def __init__(self) -> None:
        self._partial: bytearray | None = bytearray()

    def feed(self, chunk: bytes) -> Iterator[bytes | None]:
        """Yields each line that `chunk` completes, or None for one that was too long."""
        *ended, rest = chunk.split(b"\n")
        for part in ended:
            self._extend(part)
            line, self._partial = self._partial, bytearray()
            yield None if line is None else bytes(line)
        self._extend(rest)

    def _extend(self, part: bytes) -> None:
        if self._partial is not None:
            self._partial += part
            if len(self._partial) > MAX_LINE_BYTES:
                self._partial = None
