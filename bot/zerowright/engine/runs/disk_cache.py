"""Keeps compiled prompts and parsed graphs on disk, or each `zerowright run` would make them again."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4


@dataclass(frozen=True)
class DiskCache:
    """Has the methods that Jinja wants of a cache. A damaged, unreadable or unwritable file is a miss."""

    home: Path

    def get(self, key: str) -> bytes:
        with suppress(OSError):
            checksum, _, value = self._file(key).read_bytes().partition(b"\n")
            if checksum == _checksum(value):  # Jinja would run whatever code the file holds.
                return value
        return b""

    def set(self, key: str, value: bytes, timeout: int | None = None) -> None:
        draft = self._file(uuid4().hex)
        with suppress(OSError):
            draft.parent.mkdir(exist_ok=True)
            try:
                draft.write_bytes(_checksum(value) + b"\n" + value)
                draft.replace(self._file(key))
            finally:
                draft.unlink(missing_ok=True)

    def _file(self, key: str) -> Path:
        return self.home / "compiled" / hashlib.sha256(key.encode()).hexdigest()[:32]


def _checksum(value: bytes) -> bytes:
    return hashlib.sha256(value).hexdigest().encode()
