"""The two kinds of pydantic model that the project uses."""

from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    """Data from a program. Unknown fields are ignored, so that its writer may grow."""

    model_config = ConfigDict(frozen=True, defer_build=True, use_attribute_docstrings=True)


class Section(Record):
    """Part of a file that a person writes. An unknown key is a typo, and is refused."""

    model_config = ConfigDict(extra="forbid")
