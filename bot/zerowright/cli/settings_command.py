"""`settings`: each value in force, and where it came from."""

import json
from collections.abc import Iterator

from zerowright.cli import terminal
from zerowright.cli.config_file import set_value
from zerowright.cli.redactors import redactor
from zerowright.cli.settings import Settings
from zerowright.core.config import yamlfile


def show(as_json: bool) -> None:
    settings = Settings.load()
    config = settings.read_config()
    rows: list[dict[str, object]] = []
    for name, field in Settings.model_fields.items():
        value = getattr(settings, name)
        shown = "(hidden)" if value and not field.repr else str(value or "")
        rows.append({"key": f"ZERO_{name.upper()}", "value": shown, "source": settings.source_of(name)})
    written = dict(_flattened(config.model_dump(mode="json", exclude_unset=True)))
    for key, value in _flattened(config.model_dump(mode="json")):
        source = str(settings.config_path) if key in written else "default"
        typed = value if isinstance(value, str) else json.dumps(value)  # As `settings set` would take it.
        rows.append({"key": key, "value": value if as_json else typed, "source": source})
    terminal.show_rows(redactor(), rows, as_json)


def change(key: str, value: str) -> None:
    path = Settings.load().config_path
    set_value(path, key, yamlfile.parse(value.encode(errors="replace"), "The value") if value else None)
    terminal.show(redactor()(f"Set {key} in {path}."))


def _flattened(data: object, key: str = "") -> Iterator[tuple[str, object]]:
    if isinstance(data, dict) and data:
        for name, value in data.items():
            yield from _flattened(value, f"{key}.{name}".lstrip("."))
    else:
        yield key, data
