from concurrent.futures import ThreadPoolExecutor, wait

import sqlalchemy as sa

from zerowright.ledger import triggers
from zerowright.ledger.database import Ledger


def test_a_priority_lock_waits_for_the_holder_and_then_restores_the_busy_timeout(tmp_path):
    ledger = Ledger(tmp_path)

    def urgent():
        with ledger.transaction() as tx:
            tx.lock_with_priority()
            return triggers.record_once(tx, "key"), tx.execute(sa.text("PRAGMA busy_timeout")).scalar()

    with ThreadPoolExecutor(1) as pool, ledger.transaction() as holder:
        triggers.record_once(holder, "key")
        outcome = pool.submit(urgent)
        assert not wait([outcome], timeout=0.1).done

    assert outcome.result() == (False, 30_000)
    ledger.engine.dispose()
