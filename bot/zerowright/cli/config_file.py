"""Changes one key of the operator's file, and keeps the rest as it was written."""

from io import StringIO
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq

from zerowright.cli.files import read_file, write_file
from zerowright.core.config import yamlfile
from zerowright.core.config.operator import Config
from zerowright.core.errors import ConfigError


def set_value(path: Path, dotted_key: str, value: object) -> None:
    """Raises `ConfigError`, and leaves the file alone, unless the result is a valid configuration."""
    file, keys = path.resolve(), dotted_key.split(".")
    if not all(keys) or len(keys) > yamlfile.MAX_DEPTH:
        raise ConfigError(f"`{dotted_key}` is not a key. Write one like `limits.rounds`.")
    content = read_file(file, "ZERO_CONFIG", yamlfile.MAX_BYTES + 1) if file.exists() else b""
    yamlfile.parse(content, str(path))
    document, preface = _yaml().load(content.replace(b"\r\n", b"\n")), ""
    if document is None:  # ruamel.yaml drops the comments of a file that has nothing else.
        lines = content.decode("utf-8-sig", "replace").splitlines()
        document, preface = CommentedMap(), "".join(f"{line}\n" for line in lines if "#" in line)
    _assign(document, keys, value)
    changed = (preface + _dumped(document)).encode()
    yamlfile.load(Config, changed, str(path))
    _replace(file, changed.replace(b"\n", b"\r\n") if b"\r\n" in content else changed)


def _assign(section: Any, keys: list[str], value: object) -> None:
    key, *deeper = keys
    if not isinstance(section, dict):
        raise ConfigError(f"Cannot set `{key}`: what should hold it is not a mapping of `key: value` lines.")
    if deeper and section.get(key) is not None:
        _assign(section[key], deeper, value)
        return
    for name in reversed(deeper):
        value = {name: value}
    # ruamel.yaml attaches comments to the value above them, though they describe what comes next.
    following = None
    if section:
        comments, slot = _end_of(section, key if key in section else list(section)[-1])
        following, comments[slot] = comments[slot], None
        if following and key not in section:
            beside, _, below = following.value.partition("\n")
            comments[slot] = type(following)(f"{beside}\n", following.start_mark) if beside else None
            following.value = f"\n{below}"
    section[key] = _yaml().load(_dumped(value))
    comments, slot = _end_of(section, key)
    comments[slot] = following


def _end_of(parent: Any, key: object) -> tuple[list[Any], int]:
    """The list and index at which ruamel.yaml keeps the comments that follow `parent[key]`."""
    inner = parent[key]
    if isinstance(inner, CommentedMap | CommentedSeq) and inner and not inner.fa.flow_style():
        return _end_of(inner, list(inner)[-1] if isinstance(inner, dict) else len(inner) - 1)
    return parent.ca.items.setdefault(key, [None] * 4), 2 if isinstance(parent, dict) else 0


def _yaml() -> YAML:
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, yamlfile.MAX_BYTES
    yaml.indent(mapping=2, sequence=4, offset=2)
    return yaml


def _dumped(data: object) -> str:
    text = StringIO()
    _yaml().dump(data, text)
    return text.getvalue()


def _replace(file: Path, content: bytes) -> None:
    try:
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_file(file, content, replace=True, mode=file.stat().st_mode if file.exists() else None)
    except OSError as error:
        raise ConfigError(f"Cannot write {file}: {error.strerror}. Check ZERO_CONFIG.") from None
