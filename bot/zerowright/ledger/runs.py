"""Runs and their steps. Claiming a run raises its epoch, and only the latest claim may write to it."""

import secrets
import time
from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import Any

import sqlalchemy as sa

from zerowright.core.errors import Cancelled, ConfigError
from zerowright.core.notice import Notice
from zerowright.core.order import LOCAL_ACCOUNT, Order
from zerowright.core.runs.run import ACTIVE, Pins, PullOutcome, Run, RunState
from zerowright.core.runs.steps import Step, with_signed_commits
from zerowright.ledger import outbox, spending
from zerowright.ledger.database import Transaction
from zerowright.ledger.tables import bundles, runs, steps

# What each step needs is built once, since building a statement costs more than running it.
_IS_RUN = runs.c.id == sa.bindparam("run")
_RUN = runs.select().where(_IS_RUN)
_EPOCHS = sa.select(runs.c.id, runs.c.epoch).where(runs.c.id.in_(sa.bindparam("runs")))
_ACTIVE_IN_LANE = (
    sa.select(runs.c.id)
    .where(runs.c.lane == sa.bindparam("lane"), runs.c.state.in_(ACTIVE))
    .order_by(runs.c.state != "running", runs.c.seq)
    .with_for_update(key_share=True)
)
_UPDATE = runs.update().where(_IS_RUN)
_UPDATE_IF_CLAIMED = _UPDATE.where(runs.c.epoch == sa.bindparam("claim"))
_CLAIM = _UPDATE.where(runs.c.state.in_(ACTIVE)).values(
    state="running", epoch=runs.c.epoch + 1, unreleased_claims=runs.c.unreleased_claims + 1
)
_STEPS = sa.select(steps.c.step).where(steps.c.run == sa.bindparam("run")).order_by(steps.c.seq)
_BUNDLED = sa.select(bundles.c.commit).where(bundles.c.run == sa.bindparam("run")).order_by(bundles.c.seq)


def create(tx: Transaction, order: Order) -> Run:
    run_id, now = secrets.token_hex(6), time.time()
    row = runs.insert().values(
        id=run_id,
        repository=order.home,
        lane=order.lane or f"run:{run_id}",
        state="queued",
        account=order.account,
        verified=False,
        epoch=0,
        attempts=0,
        order=order.model_dump_json(),
        notice=Notice(headline="Queued.").model_dump_json(),
        created=now,
        updated=now,
    )
    tx.execute(row)
    return load(tx, run_id)


def load(tx: Transaction, run_id: str) -> Run:
    return _from_row(tx, _row(tx, run_id))


def load_locked(tx: Transaction, run_id: str) -> Run:
    """The run, which nobody else can change until the transaction ends."""
    tx.execute(_UPDATE.values(epoch=runs.c.epoch), run=run_id)
    return load(tx, run_id)


def get(tx: Transaction, run_id: str) -> Run | None:
    row = tx.execute(_RUN, run=run_id).first()
    return _from_row(tx, row) if row else None


def find(tx: Transaction, prefix: str) -> Run:
    """The one run whose id starts with `prefix`. Raises `ConfigError` if there is none, or several."""
    query = sa.select(runs.c.id).where(runs.c.id.startswith(prefix.lower(), autoescape=True))
    found = list(tx.execute(query.limit(5)).scalars())
    if not found:
        raise ConfigError(f"No run has the id {prefix}. `zerowright list` shows them.")
    if len(found) > 1:
        raise ConfigError(f"Several runs start with `{prefix}`: {', '.join(found)}. Give more of the id.")
    return load(tx, found[0])


def newest(tx: Transaction, limit: int) -> list[Run]:
    query = runs.select().order_by(runs.c.seq.desc()).limit(limit)
    return [_from_row(tx, row) for row in tx.execute(query).all()]


def for_thread(tx: Transaction, lane: str) -> list[Run]:
    """The runs that were started on an issue or pull request, or that opened it, the newest first."""
    query = runs.select().where((runs.c.lane == lane) | (runs.c.pull_lane == lane))
    return [_from_row(tx, row) for row in tx.execute(query.order_by(runs.c.seq.desc()).limit(100)).all()]


def unfinished(tx: Transaction, repository: str) -> list[Run]:
    query = runs.select().where(runs.c.repository == repository, runs.c.state.in_([*ACTIVE, "waiting"]))
    return [_from_row(tx, row) for row in tx.execute(query).all()]


def replace_order(tx: Transaction, run_id: str, order: Order) -> bool:
    """False unless the run is queued and has never started."""
    unstarted = runs.update().where(runs.c.id == run_id, runs.c.state == "queued", runs.c.pins.is_(None))
    return bool(tx.execute(unstarted.values(order=order.model_dump_json())).rowcount)


def set_pull_outcome(tx: Transaction, run_id: str, fate: PullOutcome) -> None:
    _update(tx, run_id, fate=fate)


def link_pull(tx: Transaction, run_id: str, lane: str) -> None:
    """Records the lane of the pull request that a run opened or pushed to."""
    _update(tx, run_id, pull_lane=lane)


def linked_pull(tx: Transaction, run_id: str) -> int | None:
    """The number of the pull request that `link_pull` recorded."""
    lane = _row(tx, run_id).pull_lane
    return int(lane.rpartition("#")[2]) if lane else None


def active_in_lane(tx: Transaction, lane: str) -> list[str]:
    """The ids of a lane's active runs: the running one, then the oldest. Locked, so that the order holds."""
    return list(tx.execute(_ACTIVE_IN_LANE, lane=lane).scalars())


def claim(tx: Transaction, run_id: str) -> Run | None:
    """Marks a run as running under a new epoch, which ends any earlier claim. None unless it is active."""
    return load(tx, run_id) if tx.execute(_CLAIM, run=run_id).rowcount else None


def release(tx: Transaction, run: Run) -> None:
    """Records that the worker which claimed `run` lived to the end of its step."""
    tx.execute(_UPDATE_IF_CLAIMED, run=run.id, claim=run.epoch, unreleased_claims=0)


def unreleased_claims(tx: Transaction, run_id: str) -> int:
    """How many claims in a row were never released: between steps, how often the run's worker has died."""
    return int(_row(tx, run_id).unreleased_claims)


def state_of(tx: Transaction, run_id: str) -> str:
    return str(_row(tx, run_id).state)


def may_start(tx: Transaction, run_id: str, at_once: int) -> bool:
    """False for a queued run while `at_once` runs of its installation work, not waiting for GitHub."""
    row = _row(tx, run_id)
    if row.state != "queued" or row.account == LOCAL_ACCOUNT:
        return True
    tx.lock(row.account)
    running = sa.select(sa.func.count()).where(runs.c.state == "running", runs.c.account == row.account)
    is_delayed = outbox.has_pending_write(runs.c.id) & outbox.has_delayed_entry(runs.c.lane)
    return bool(tx.execute(running.where(~is_delayed)).scalar_one() < at_once)


def publishing(tx: Transaction, account: str) -> set[str]:
    """The ids of the running runs that have begun to write their result to GitHub."""
    running = sa.select(runs.c.id).where(runs.c.state == "running", runs.c.account == account)
    return set(tx.execute(running.where(outbox.has_begun_a_write(runs.c.id))).scalars())


def next_lane_for_slot(tx: Transaction, account: str) -> str | None:
    """Of the lanes that wait only for a free slot, the oldest in the least busy repositories."""
    # Without the lock, a run could find no free slot just before we free one, and yet be too new to see.
    tx.lock(account)
    others = runs.alias()
    running = sa.select(sa.func.count()).where(others.c.state == "running", others.c.account == account)
    load = running.where(others.c.repository == runs.c.repository).scalar_subquery()
    is_free = running.where(others.c.lane == runs.c.lane).scalar_subquery() == 0
    query = sa.select(runs.c.lane).where(runs.c.state == "queued", runs.c.account == account, is_free)
    return tx.execute(query.order_by(load, runs.c.seq).limit(1)).scalar()


def claim_names(tx: Transaction) -> set[str]:
    """The name, `ID-EPOCH`, of the current claim on each running run."""
    rows = tx.execute(sa.select(runs.c.id, runs.c.epoch).where(runs.c.state == "running"))
    return {f"{row.id}-{row.epoch}" for row in rows}


def homes_in_use(tx: Transaction, since: float) -> list[str]:
    """Each `Order.home` with a run that has not ended, or that changed at or after `since`."""
    in_use = (runs.c.updated >= since) | runs.c.state.not_in(["done", "failed"])
    return list(tx.execute(sa.select(runs.c.repository).where(in_use).distinct()).scalars())


def request_stop(tx: Transaction, run_id: str, by: str) -> bool:
    """Asks a run to stop after its current node. False unless it is running."""
    running = runs.update().where(runs.c.id == run_id, runs.c.state == "running")
    return bool(tx.execute(running.values(stopping=by)).rowcount)


def revoke_claim(tx: Transaction, run_id: str, states: Sequence[RunState]) -> bool:
    """Ends any claim on a run by raising its epoch. False unless the run is in one of `states`."""
    chosen = runs.update().where(runs.c.id == run_id, runs.c.state.in_(states))
    revoked = chosen.values(epoch=runs.c.epoch + 1, attempts=0, unreleased_claims=0, stopping=None)
    return bool(tx.execute(revoked).rowcount)


def epochs(tx: Transaction, run_ids: Sequence[str]) -> dict[str, int]:
    return {row.id: row.epoch for row in tx.execute(_EPOCHS, runs=run_ids)}


def is_claim_current(tx: Transaction, run: Run) -> bool:
    """Whether the claim under which `run` was loaded is still the latest."""
    return epochs(tx, [run.id]).get(run.id) == run.epoch


def fence(tx: Transaction, run: Run) -> None:
    """Locks the run for this transaction, or raises `Cancelled` if its claim has ended."""
    if not tx.execute(_UPDATE_IF_CLAIMED, run=run.id, claim=run.epoch, updated=time.time()).rowcount:
        raise Cancelled


def pin(tx: Transaction, run_id: str, pins: Pins) -> None:
    _update(tx, run_id, pins=pins.model_dump_json(), attempts=0)


def append(tx: Transaction, run_id: str, step: Step) -> None:
    row = {"run": run_id, "address": step.address, "step": step.model_dump_json(), "created": time.time()}
    tx.execute(steps.insert().values(row))
    _update(tx, run_id, attempts=0)


def set_state(tx: Transaction, run_id: str, state: RunState, notice: Notice) -> Run:
    _update(
        tx,
        run_id,
        state=state,
        notice=notice.model_dump_json(),
        readiness=notice.readiness,
        needs_person=notice.readiness in ("Needs your decision", "Not ready"),
        verified=False,
        updated=time.time(),
    )
    run = load(tx, run_id)
    if run.verified:
        _update(tx, run_id, verified=True)
    if notice.readiness:
        settle(tx, {run.lane, run.pull_lane or run.lane}, but=run.id)
    return run


def settle(tx: Transaction, lanes: Collection[str], but: str = "") -> None:
    """Records that the ended runs on these threads need nobody. One with a pull request counts as on that."""
    on_thread = runs.c.pull_lane.in_(lanes) | (runs.c.lane.in_(lanes) & runs.c.pull_lane.is_(None))
    ended = runs.c.state.in_(["done", "failed"])
    chosen = runs.update().where(on_thread, ended, runs.c.needs_person, runs.c.id != but)
    tx.execute(chosen.values(needs_person=False))


def count_attempt(tx: Transaction, run_id: str) -> int:
    """Counts a failed attempt to move the run, and returns how many there have been in a row."""
    counted = runs.update().where(runs.c.id == run_id).values(attempts=runs.c.attempts + 1)
    return int(tx.execute(counted.returning(runs.c.attempts)).scalar_one())


def failed_attempts(tx: Transaction, run_id: str) -> int:
    return int(_row(tx, run_id).attempts)


def add_bundle(tx: Transaction, run_id: str, commit: str, bundle: bytes) -> None:
    """Stores a commit as a git bundle, so that a worker on any machine can restore it."""
    tx.execute(bundles.insert().values(run=run_id, commit=commit, bundle=bundle))


def bundled_commits(tx: Transaction, run_id: str) -> list[str]:
    return list(tx.execute(_BUNDLED, run=run_id).scalars())


def bundle(tx: Transaction, run_id: str, commit: str) -> bytes:
    query = sa.select(bundles.c.bundle).where(bundles.c.run == run_id, bundles.c.commit == commit)
    return bytes(tx.execute(query.limit(1)).scalar_one())


def _row(tx: Transaction, run_id: str) -> sa.Row[Any]:
    return tx.execute(_RUN, run=run_id).one()


def _update(tx: Transaction, run_id: str, **values: object) -> None:
    tx.execute(_UPDATE, run=run_id, **values)


@lru_cache(maxsize=64)
def _parsed_pins(stored: str) -> Pins:
    """A run is loaded several times in each step, and its policy and graphs are slow to validate."""
    return Pins.model_validate_json(stored)


def _from_row(tx: Transaction, row: sa.Row[Any]) -> Run:
    history = tx.execute(_STEPS, run=row.id).scalars()
    return Run(
        id=row.id,
        lane=row.lane,
        state=row.state,
        epoch=row.epoch,
        order=Order.model_validate_json(row.order),
        pinned=_parsed_pins(row.pins) if row.pins else None,
        steps=with_signed_commits(map(Step.model_validate_json, history)),
        notice=Notice.model_validate_json(row.notice),
        spend=spending.of_run(tx, row.id),
        fate=row.fate,
        stopping=row.stopping,
        created=row.created,
        updated=row.updated,
        outbox_wait=outbox.wait_of(tx, row.id, row.lane) if row.state == "running" else None,
    )
