"""Reads and writes the user's files."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

from zerowright.core.errors import ConfigError


def expand_home(path: Path) -> Path:
    """Expands a leading `~` or `~user`, as a shell would. Neither systemd nor Compose does."""
    try:
        return path.expanduser()
    except RuntimeError:
        raise ConfigError(f"`{path.parts[0]}` is no user's home folder. Give the whole path.") from None


def read_file(path: Path, setting: str, limit: int) -> bytes:
    """Up to `limit` bytes of a file. If that fails, the error tells the user to check `setting`."""
    try:
        with expand_home(path).open("rb") as file:
            return file.read(limit)
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}. Check {setting}.") from None


def write_file(path: Path, content: bytes, *, replace: bool, mode: int | None = None) -> None:
    """Writes a file whole or not at all, and never through a symlink. Unless `replace`, it must be new."""
    with TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder, path.name)
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if mode is not None:
            draft.chmod(mode)
        (os.replace if replace else os.link)(draft, path)
