"""Reads the YAML files that people write, and says where and how to fix a bad one."""

import difflib
import re
import typing
from collections.abc import Sequence
from functools import partial
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails
from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.parser import Parser

from zerowright.core.errors import ConfigError
from zerowright.core.surrogates import well_formed_data

MAX_BYTES = 256_000
MAX_DEPTH = 30
MAX_VALUES = 50_000
MAX_PROBLEMS_SHOWN = 10

# As copied from a web page. It looks like a space, and YAML takes it for a letter.
_NO_BREAK_SPACE = re.compile(rb"^[ -]*+(?:[\w-]++:)?\xc2\xa0", re.MULTILINE)

_QUOTE_IT = "Put a value in quotes if it starts with `*`, `!` or `@`, or holds `: ` or brackets."
# Words from the parser's message, and the fix for their usual cause. The first that matches counts.
_SYNTAX_FIXES = {
    "\\t": "Indent with spaces, not tabs.",
    "character '`'": "Remove any ``` around the text, and quote a value that starts with a backtick.",
    "another document": "Remove this `---`.",
    "<block end>": "Check its indentation, and its quotes.",
    "mapping values": "Check its indentation. Put a value that holds `: ` in quotes.",
    "undefined alias": _QUOTE_IT,
    "for the tag": _QUOTE_IT,
    "cannot start any token": _QUOTE_IT,
    "unhashable key": _QUOTE_IT,
    "expected ','": _QUOTE_IT,
}

M = TypeVar("M", bound=BaseModel)


def load(model: type[M], content: bytes, name: str) -> M:
    """Parses and validates a file. `name` is how error messages refer to it."""
    return validate(model, parse(content, name), name)


def parse(content: bytes, name: str) -> object:
    if len(content) > MAX_BYTES:
        raise ConfigError(f"{name} is over {MAX_BYTES // 1000} kB. Shorten it.")
    if found := _NO_BREAK_SPACE.search(content):
        line = content.count(b"\n", 0, found.start()) + 1
        raise ConfigError(f"{name}, line {line}, has a no-break space. Type an ordinary space there.")
    yaml = YAML(typ="safe", pure=True)
    yaml.Parser = partial(_BoundedParser, name)
    try:
        data = yaml.load(content)
    except MarkedYAMLError as error:
        problem = str(error.problem).split(" with value")[0].removeprefix("but ")
        fix = next((fix for words, fix in _SYNTAX_FIXES.items() if words in problem), "")
        line = error.problem_mark.line + 1
        raise ConfigError(f"{name}, line {line}, is not valid YAML: {problem}. {fix}".rstrip()) from None
    except YAMLError:
        raise ConfigError(f"{name} holds a character that YAML forbids. Save it as UTF-8 text.") from None
    except (ValueError, TypeError, LookupError, AssertionError) as error:
        # The library lets these through for an impossible date, tag or version.
        raise ConfigError(f"{name} holds a value that YAML cannot read ({error}). Quote it.") from None
    return {} if data is None else well_formed_data(data)


def validate(model: type[M], data: object, name: str) -> M:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        problems = [f"{name}: {_explain(model, problem)}" for problem in error.errors()]
        raise ConfigError("\n".join(problems[:MAX_PROBLEMS_SHOWN])) from None


def did_you_mean(word: str, choices: Sequence[str]) -> str:
    """The sentence that helps someone who typed `word` for one of `choices`."""
    if close := difflib.get_close_matches(word.lower(), choices, n=1):
        return f"Did you mean `{close[0]}`?"
    return f"Use one of: {', '.join(choices)}." if choices else "Define it first."


class _BoundedParser(Parser):
    """Refuses deep nesting and alias bombs, by counting the values without expanding any alias."""

    def __init__(self, name: str, loader: YAML) -> None:
        super().__init__(loader)
        self._name = name
        self._total = 0
        self._anchors: dict[str, int] = {}
        self._opened: list[tuple[str, int]] = []

    def get_event(self) -> Any:
        self._count(event := super().get_event())
        if self._total > MAX_VALUES:
            raise ConfigError(f"{self._name} expands to over {MAX_VALUES:,} values. Use fewer YAML aliases.")
        if len(self._opened) > MAX_DEPTH:
            raise ConfigError(f"{self._name} nests deeper than {MAX_DEPTH} levels. Flatten it.")
        return event

    def _count(self, event: events.Event) -> None:
        if isinstance(event, events.AliasEvent):
            is_cycle = any(anchor == event.anchor for anchor, _ in self._opened)
            self._total += MAX_VALUES + 1 if is_cycle else self._anchors.get(event.anchor, 1)
        elif isinstance(event, events.CollectionStartEvent):
            self._opened.append((event.anchor, self._total))
            self._total += 1
        elif isinstance(event, events.CollectionEndEvent):
            anchor, start = self._opened.pop()
            self._anchors[anchor] = self._total - start
        elif isinstance(event, events.ScalarEvent):
            self._anchors[event.anchor] = 1 + len(event.value) // 100
            self._total += self._anchors[event.anchor]


_TYPE_ERRORS = {
    "list_type": "must be a list, such as `[first, second]`",
    "dict_type": "must be a mapping of `key: value` lines",
    "model_type": "must be a mapping of `key: value` lines",
    "model_attributes_type": "must be a mapping of `key: value` lines",
    "string_type": "must be text. Put it in quotes",
    "int_parsing": "must be a whole number, with no unit",
    "float_parsing": "must be a number, with no unit",
    "string_too_short": "is empty. Fill it in",
    "missing": "is missing. Add it",
}


def _explain(model: type[BaseModel], problem: ErrorDetails) -> str:
    location = [part for part in problem["loc"] if part != "[key]"]
    key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in location).lstrip(".")
    subject = f"`{key}`" if key else "the file"
    if problem["type"] == "extra_forbidden":
        hint = did_you_mean(str(location[-1]), _keys_at(model, location[:-1]))
        return f"{subject} is not a known key. {hint}"
    if problem["type"] in _TYPE_ERRORS:
        return f"{subject} {_TYPE_ERRORS[problem['type']]}."
    message = problem["msg"].removeprefix("Value error, ").removesuffix(".")
    message = re.sub(r"^(?:Input|String|List|Dictionary|Value) should", "should", message)
    ending = "" if message.endswith("?") else "."
    return f"{subject} {message}{ending}" if key else f"{message}{ending}"


def _keys_at(annotation: Any, location: Sequence[int | str]) -> list[str]:
    """The keys that the section at `location` takes."""
    arguments = typing.get_args(annotation)
    if typing.get_origin(annotation) in (list, dict):
        return _keys_at(arguments[-1], location[1:])
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        if not location:
            return list(annotation.model_fields)
        field = annotation.model_fields.get(str(location[0]))
        return _keys_at(field.annotation, location[1:]) if field else []
    return [key for member in arguments for key in _keys_at(member, location)]
