import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from threading import Event

import pytest
import sqlalchemy as sa

from zerowright.ledger import tables, triggers
from zerowright.ledger.database import Ledger
from zerowright.ledger.group_commit import GroupCommit


@pytest.fixture
def ledger(tmp_path):
    ledger = Ledger(tmp_path)
    yield ledger
    ledger.engine.dispose()


def in_one_group(ledger, writes):
    """Submits the writes while an earlier one is being committed, so that they form one group."""
    commit, entered, release = GroupCommit(ledger), Event(), Event()
    with ThreadPoolExecutor(len(writes) + 1) as pool:
        pool.submit(commit, lambda _: (entered.set(), release.wait(10)))
        entered.wait(10)
        outcomes = [pool.submit(commit, write) for write in writes]
        deadline = time.monotonic() + 10
        while len(commit._waiting) < len(writes) and time.monotonic() < deadline:
            time.sleep(0.001)
        release.set()
    return outcomes


def stored(ledger):
    with ledger.transaction() as tx:
        return sorted(row.key for row in tx.execute(tables.triggers.select()))


def add(key, tx):
    return triggers.record_once(tx, key), tx


def test_writes_that_wait_together_share_a_transaction_and_each_gets_its_own_result(ledger):
    outcomes = in_one_group(ledger, [partial(add, key) for key in "aab"])

    were_new, transactions = zip(*(outcome.result() for outcome in outcomes), strict=True)
    assert (sorted(were_new[:2]), were_new[2]) == ([False, True], True)
    assert len(set(map(id, transactions))) == 1
    assert stored(ledger) == ["a", "b"]


def test_an_unavailable_database_fails_the_whole_group_after_one_wait(ledger):
    tries = []

    def time_out(tx):
        tries.append(tx)
        raise sa.exc.TimeoutError

    outcomes = in_one_group(ledger, [time_out] * 3)

    assert ([type(each.exception()) for each in outcomes], len(tries)) == ([sa.exc.TimeoutError] * 3, 1)


def test_a_bad_write_fails_alone_and_leaves_nothing(ledger):
    def bad(tx):
        add("bad", tx)
        raise ValueError

    before, failed, after = in_one_group(ledger, [partial(add, "a"), bad, partial(add, "b")])

    assert isinstance(failed.exception(), ValueError)
    assert (before.result()[0], after.result()[0]) == (True, True)
    assert stored(ledger) == ["a", "b"]
