"""Keeps compiled prompts and parsed graphs on disk, or each `zerowright run` would make them again."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4


@dataclass(frozen=True)
class DiskCache:
    """Has the methods that Jinja wants of a cache. A file that cannot be read or written is only a miss."""

    home: Path

    def get(self, key: str) -> bytes:
        with suppress(OSError):
            return self._file(key).read_bytes()
        return b""

    def set(self, key: str, value: bytes, timeout: int | None = None) -> None:
        draft = self._file(uuid4().hex)
        with suppress(OSError):
            draft.parent.mkdir(exist_ok=True)
            try:
                draft.write_bytes(value)
                draft.replace(self._file(key))
            finally:
                draft.unlink(missing_ok=True)

    def _file(self, key: str) -> Path:
        return self.home / "compiled" / hashlib.sha256(key.encode()).hexdigest()[:32]
