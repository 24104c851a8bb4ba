"""The two kinds of pydantic model that the project uses, and the field types that they share."""

import json
from contextlib import suppress
from typing import Annotated, Any, Self, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)
from pydantic_core import PydanticSerializationError

from zerowright.core.field_docs import describe_fields

T = TypeVar("T")

AnyCase = Annotated[T, BeforeValidator(lambda word: word.lower() if isinstance(word, str) else word)]
"""One of a fixed set of lower-case words, however it was typed."""

OneOrMore = Annotated[list[T], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]
"""A list. A single string is read as a list of one."""


def on_mismatch(message: str) -> WrapValidator:
    """Follows a `Field(pattern=…)`, to give this message in place of the regular expression."""

    def validate(value: object, inner: ValidatorFunctionWrapHandler) -> object:
        try:
            return inner(value)
        except ValidationError as error:
            if error.errors()[0]["type"] == "string_pattern_mismatch":
                raise ValueError(message) from None
            raise

    return WrapValidator(validate)


EnvironmentName = Annotated[
    str,
    Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$"),
    on_mismatch(
        "must be the name of an environment variable, such as `MY_KEY`, and not its value or `$MY_KEY`"
    ),
]


class Record(BaseModel):
    """Data that a program wrote. Unknown keys are ignored, so renaming a stored field loses its data."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    # A file name that is not UTF-8 holds lone surrogates, which only Python's own JSON can carry.

    def model_dump_json(self, **options: Any) -> str:
        try:
            return super().model_dump_json(**options)
        except PydanticSerializationError:
            return json.dumps(self.model_dump(mode="json", **options))

    @classmethod
    def model_validate_json(cls, json_data: str | bytes | bytearray, **options: Any) -> Self:
        try:
            return super().model_validate_json(json_data, **options)
        except ValidationError as error:
            if error.errors()[0]["type"] == "json_invalid":
                with suppress(json.JSONDecodeError, UnicodeDecodeError, RecursionError):
                    return cls.model_validate(json.loads(json_data), **options)
            raise


class ConfigSection(Record):
    """Part of a file that a person writes. An unknown key is a typo, and is refused."""

    model_config = ConfigDict(extra="forbid", json_schema_extra=describe_fields)

    @model_validator(mode="before")
    @classmethod
    def _blank_means_default(cls, data: object) -> object:
        """`key:` is what remains when the lines under it are commented out."""
        if not isinstance(data, dict):
            return data
        return {key: value for key, value in data.items() if value is not None or key not in cls.model_fields}
