"""JSON as the fakes build and read it."""

from collections.abc import Iterator
from typing import Any

Json = dict[str, Any]


def strings_in(value: object) -> Iterator[str]:
    """Yields every string in a JSON value, at any depth, but not the keys."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings_in(item)


def url_fields(url: str, names: str) -> Json:
    """Makes up the `*_url` fields that GitHub's REST description requires and no client here follows."""
    return {f"{name}_url": f"{url}/{name}" for name in names.split()}
