"""CEL, for a graph's choices and maps."""

from collections.abc import Mapping
from functools import lru_cache
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from types import ModuleType
from typing import TYPE_CHECKING, cast

if TYPE_CHECKING:
    from cel import Program


def _load_extension() -> ModuleType:
    """Importing CEL's package would bring in a whole interactive shell."""
    package = find_spec("cel")
    spec = package and PathFinder.find_spec("cel.cel", package.submodule_search_locations)
    if not (spec and spec.loader):
        raise ModuleNotFoundError("cel.cel")
    extension = module_from_spec(spec)
    spec.loader.exec_module(extension)
    return extension


# Here, under Python's import lock: the extension panics if two threads each load it.
_CEL = _load_extension()


class ExpressionError(Exception):
    pass


@lru_cache(maxsize=512)
def compiled(source: str) -> "Program":
    try:
        return cast("Program", _CEL.compile(source))
    except ValueError as error:
        raise ExpressionError(
            f"`{source}` is not valid CEL: {str(error).partition('ERROR: ')[2].splitlines()[0]}"
        ) from None


def evaluate(source: str, facts: Mapping[str, object], expected: type) -> object:
    try:
        value = compiled(source).execute(dict(facts))
    except (LookupError, ValueError, TypeError, RuntimeError, ArithmeticError) as error:
        raise ExpressionError(f"`{source}` cannot be evaluated: {type(error).__name__} {error}") from None
    if not isinstance(value, expected):
        raise ExpressionError(f"`{source}` must give a {expected.__name__}, and gave {value!r:.80}")
    return value
