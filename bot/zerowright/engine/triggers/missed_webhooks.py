"""Fetches the webhooks that did not reach us from GitHub's delivery log, since GitHub never retries one."""

import json
from datetime import datetime, timedelta
from itertools import takewhile

import structlog
from pydantic import ValidationError

from zerowright.core.records import Record
from zerowright.engine.services import Services
from zerowright.engine.triggers.webhooks import receive
from zerowright.github.api import Api
from zerowright.github.app import App
from zerowright.github.registration import DELIVERIES, DeliveryAttempt
from zerowright.ledger import deliveries
from zerowright.ledger.repo_cache import RepoCache

OVERLAP = timedelta(minutes=10)
"""A delivery can appear in the list later than a newer one."""

log = structlog.get_logger()


class _Bookmark(Record):
    """How far the log has been read."""

    history: int = 0
    """The id of the last delivery before the App's first start. It and all older ones are ignored."""
    read_to: datetime | None = None


def recover_missed_webhooks(services: Services) -> None:
    assert isinstance(services.github, App)
    api, repo_cache = services.github.api, RepoCache(services.ledger, "app")
    listed = map(DeliveryAttempt.model_validate, api.pages(DELIVERIES))
    if (stored := repo_cache.get("deliveries")) is None:
        newest = next(listed, None)
        repo_cache.put("deliveries", _Bookmark(history=newest.id if newest else 0).model_dump_json())
        return
    mark = _Bookmark.model_validate_json(stored)

    def is_unread(each: DeliveryAttempt) -> bool:
        return each.id > mark.history and (mark.read_to is None or each.delivered_at > mark.read_to - OVERLAP)

    unread = list(takewhile(is_unread, listed))
    for each in reversed(unread):
        if not each.was_accepted and each.event in services.router.events:
            _recover(services, api, each)
    if unread:
        mark = _Bookmark(history=mark.history, read_to=unread[0].delivered_at)
        repo_cache.put("deliveries", mark.model_dump_json())


def _recover(services: Services, api: Api, listed: DeliveryAttempt) -> None:
    with services.ledger.transaction() as tx:
        if deliveries.is_stored(tx, listed.guid):
            return
    if (found := api.find(f"{DELIVERIES}/{listed.id}")) is None:
        log.warning("missed delivery has expired", delivery=listed.guid)
        return
    payload = found["request"]["payload"] or {}
    try:
        if receive(services, listed.guid, listed.event, json.dumps(payload).encode(), payload) == "stored":
            log.info("missed delivery recovered", delivery=listed.guid)
    except ValidationError:
        log.warning("missed delivery is malformed", delivery=listed.guid)
