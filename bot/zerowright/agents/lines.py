"""Cuts a stream of bytes into lines, in bounded memory."""

from collections.abc import Iterator

MAX_LINE_BYTES = 16_000_000


class Lines:
    def __init__(self) -> None:
        self._open: bytearray | None = bytearray()

    def feed(self, chunk: bytes) -> Iterator[bytes | None]:
        """Each line that `chunk` ends. `None` stands for one that was too long."""
        *ended, rest = chunk.split(b"\n")
        for piece in ended:
            self._extend(piece)
            line, self._open = self._open, bytearray()
            yield None if line is None else bytes(line)
        self._extend(rest)

    def _extend(self, piece: bytes) -> None:
        if self._open is not None:
            self._open += piece
            if len(self._open) > MAX_LINE_BYTES:
                self._open = None
