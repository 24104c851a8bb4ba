"""Evaluates the CEL expressions of `choice` and `map` nodes."""

from collections.abc import Mapping
from functools import lru_cache
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from types import ModuleType
from typing import TYPE_CHECKING, cast

from zerowright.core.surrogates import well_formed_data

if TYPE_CHECKING:
    from cel import Program


def _load_extension() -> ModuleType:
    """Loads CEL's native module alone, since its package also imports an interactive shell."""
    package = find_spec("cel")
    spec = package and PathFinder.find_spec("cel.cel", package.submodule_search_locations)
    if not (spec and spec.loader):
        raise ModuleNotFoundError("cel.cel")
    extension = module_from_spec(spec)
    spec.loader.exec_module(extension)
    return extension


# At import, under Python's import lock: the extension panics if two threads each load it.
_CEL = _load_extension()


class ExpressionError(Exception):
    """An expression is not valid, fails, or gives a value of the wrong type."""


@lru_cache(maxsize=512)
def compiled(source: str) -> "Program":
    try:
        return cast("Program", _CEL.compile(source))
    except ValueError as error:
        reason = str(error).partition("ERROR: ")[2].splitlines()[0]
        raise ExpressionError(f"`{source}` is not valid CEL: {reason}") from None


def evaluate(source: str, variables: Mapping[str, object], expected: type) -> object:
    # Converting the variables takes far longer than evaluating, and most expressions name only one.
    named = {name: value for name, value in variables.items() if name in source}
    try:
        # CEL refuses all the variables if one holds a file name that is not UTF-8.
        value = compiled(source).execute(well_formed_data(named))
    except (LookupError, ValueError, TypeError, RuntimeError, ArithmeticError) as error:
        raise ExpressionError(f"`{source}` cannot be evaluated: {type(error).__name__} {error}") from None
    if not isinstance(value, expected):
        raise ExpressionError(f"`{source}` must give a {expected.__name__}, and gave {value!r:.80}")
    return value
