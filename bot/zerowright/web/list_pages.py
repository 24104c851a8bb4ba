"""The pages about many runs: the list, and a repository's track record."""

import math

from flask import g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import BadRequest, NotFound

from zerowright.engine.services import Services
from zerowright.ledger import listing
from zerowright.ledger.database import Transaction
from zerowright.web import site, track_record
from zerowright.web.viewers import Viewers

PAGE_SIZE = 25
NEEDING_SHOWN = 5


class ListPages:
    def __init__(self, services: Services, viewers: Viewers) -> None:
        self._ledger = services.ledger
        self._viewers = viewers

    def index(self) -> ResponseReturnValue:
        filters = {name: value for name in ("repository", "state") if (value := request.args.get(name))}
        which, page = filters.get("state", ""), site.query_integer("page", least=1)
        if which not in ("", *listing.FILTERS):
            raise BadRequest(f"`state` must be one of {', '.join(listing.FILTERS)}.")
        readable = self._readable("")
        wanted = filters.get("repository", "").lower()
        homes = [home for home, name in readable.items() if wanted in ("", name.lower())]
        with self._ledger.transaction() as tx:
            totals = listing.totals(tx, homes, which)
            last_page = max(1, math.ceil(totals.runs / PAGE_SIZE))
            if page > last_page:
                return redirect(
                    url_for(".index", page=last_page, repository=wanted or None, state=which or None)
                )
            listed = listing.page(tx, homes, which, (page - 1) * PAGE_SIZE, PAGE_SIZE)
            needing = _needing_a_person(tx, homes if page == 1 and not which else [])
        return render_template(
            "runs.html",
            listed=listed,
            needing=needing,
            totals=totals,
            repositories=sorted(set(readable.values()), key=str.lower),
            verdicts=listing.VERDICTS,
            states=listing.STATES,
            filters=filters,
            page=page,
            last_page=last_page,
        )

    def repository(self, name: str) -> ResponseReturnValue:
        if not (readable := self._readable(name)):
            raise NotFound("No repository of that name has runs, or you cannot read it.")
        span = track_record.SPANS.get(request.args.get("span", "days"))
        if span is None:
            raise BadRequest(f"`span` must be one of {', '.join(track_record.SPANS)}.")
        with self._ledger.transaction() as tx:
            record, needing = track_record.read(tx, readable, span), _needing_a_person(tx, list(readable))
        return render_template(
            "repository.html",
            name=next(iter(readable.values())),
            record=record,
            needing=needing,
            outcomes=track_record.OUTCOMES,
            span=span,
            spans=track_record.SPANS,
        )

    def _readable(self, name: str) -> dict[str, str]:
        """The viewer's repositories of that name, or all of them: each `Order.home`, and its name."""
        with self._ledger.transaction() as tx:
            names = listing.repository_names(tx)
        homes = [home for home in names if name.lower() in ("", names[home].lower())]
        return {home: names[home] for home in self._viewers.readable(g.viewer, homes)}


def _needing_a_person(tx: Transaction, homes: list[str]) -> tuple[int, list[listing.ListedRun]]:
    """The number of runs that need a person, and the newest of them."""
    which = listing.NEEDS_PERSON
    return listing.count(tx, homes, which), listing.page(tx, homes, which, 0, NEEDING_SHOWN)
