"""CEL, for a graph's choices and maps."""

from collections.abc import Mapping
from functools import lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cel import Program


class ExpressionError(Exception):
    pass


@lru_cache(maxsize=512)
def compiled(source: str) -> "Program":
    # Slow to import, and most graphs have no expression.
    import cel

    try:
        return cel.compile(source)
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
