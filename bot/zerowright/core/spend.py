"""The cost of model requests, in tokens and dollars."""

from typing import Self

from zerowright.core.records import Record


class Spend(Record):
    tokens: int = 0
    dollars: float = 0
    """An estimate from list prices; zero for a model whose price is unknown."""

    def __add__(self, other: Self) -> Self:
        return type(self)(tokens=self.tokens + other.tokens, dollars=self.dollars + other.dollars)

    def __str__(self) -> str:
        return f"{self.tokens:,} tokens" + (f", about ${self.dollars:.2f}" if self.dollars >= 0.005 else "")
