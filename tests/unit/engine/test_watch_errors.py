import time

import pytest

from zerowright.core.errors import RetryLater
from zerowright.core.order import Repository, Thread
from zerowright.core.runs.watch import Watch
from zerowright.engine.triggers.ci_watch import _after_error


@pytest.mark.parametrize("error", [RetryLater("GitHub is down."), KeyError("id")])
def test_an_order_to_ship_outlasts_errors_quietly_and_says_when_it_expires(error):
    where = {"repository": Repository(id=1, name="a/b", installation=2), "thread": Thread(number=3, url="")}
    new = Watch(key="key", by="ann", ship=True, commit="abc", since=time.time(), **where)
    kept, expired = (_after_error(each, error, 60) for each in (new, new.model_copy(update={"since": 0})))

    assert (kept.watch, kept.notice) == (new, None)
    assert (expired.watch, expired.notice.headline) == (None, "Not merged: three days have passed.")
