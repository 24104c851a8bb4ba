"""The queries behind the page that lists runs."""

from collections.abc import Collection
from dataclasses import dataclass

import sqlalchemy as sa

from zerowright.core.order import Order
from zerowright.core.runs.run import Run
from zerowright.core.spend import Spend
from zerowright.ledger import runs, spending, tables
from zerowright.ledger.database import Transaction

_RUNS = tables.runs.c


@dataclass(frozen=True)
class RunListing:
    """One page of runs, and totals over all pages."""

    page: list[Run]
    total: int
    spend: Spend
    verified: int
    ended: int
    """Verified pull requests that have been merged or closed."""
    merged_unchanged: int


def repository_names(tx: Transaction) -> dict[str, str]:
    """Maps each `Order.home` that has runs to the repository's name in its latest run."""
    latest = sa.select(sa.func.max(_RUNS.seq)).group_by(_RUNS.repository)
    rows = tx.execute(sa.select(_RUNS.repository, _RUNS.order).where(_RUNS.seq.in_(latest)))
    return {row.repository: Order.model_validate_json(row.order).place for row in rows}


def page(tx: Transaction, homes: Collection[str], state: str, offset: int, limit: int) -> RunListing:
    """Lists runs, the newest first. An empty `state` matches all."""
    is_in_state = {"": sa.true(), "verified": _RUNS.verified}.get(state, _RUNS.state == state)
    chosen = sa.select(_RUNS.id).where(_RUNS.repository.in_(homes), is_in_state)

    def count(*which: sa.ColumnElement[bool]) -> int:
        return int(tx.execute(chosen.with_only_columns(sa.func.count()).where(*which)).scalar_one())

    ids = tx.execute(chosen.order_by(_RUNS.seq.desc()).offset(offset).limit(limit)).scalars().all()
    return RunListing(
        page=[runs.load(tx, run_id) for run_id in ids],
        total=count(),
        spend=spending.of_runs(tx, chosen),
        verified=count(_RUNS.verified),
        ended=count(_RUNS.verified, _RUNS.fate.is_not(None)),
        merged_unchanged=count(_RUNS.verified, _RUNS.fate == "merged unchanged"),
    )
