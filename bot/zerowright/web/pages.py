"""`/runs`: the runs of the repositories that the viewer can read."""

from functools import lru_cache
from http import HTTPStatus
from threading import BoundedSemaphore
from typing import get_args

from flask import Blueprint, Response, g, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import BadRequest, Forbidden, NotFound, ServiceUnavailable

from zerowright.core.errors import ZerowrightError
from zerowright.core.runs.run import ACTIVE, Run, RunState
from zerowright.engine.actions.stop_resume import awaits_approval
from zerowright.engine.commits import restored_mirror
from zerowright.engine.run_client import LocalRuns, LogReader, Verb
from zerowright.engine.services import Services
from zerowright.github.api import GitHubError
from zerowright.ledger import listing, logs, runs
from zerowright.web import run_view, site
from zerowright.web.graph_layout import drawings
from zerowright.web.server import THREADS
from zerowright.web.viewers import Viewers

PAGE_SIZE = 25
LOG_TAIL = 200_000
STATES = (*get_args(RunState), "verified")


def blueprint(services: Services, viewers: Viewers) -> Blueprint:
    routes, pages = Blueprint("pages", __name__, url_prefix="/runs"), _Pages(services, viewers)
    routes.before_request(pages.admit)
    routes.teardown_request(pages.leave)
    routes.register_error_handler(GitHubError, _sign_in_again)
    routes.get("")(pages.index)
    routes.get("/<run_id>")(pages.show)
    routes.get("/<run_id>/news")(pages.news)
    routes.get("/<run_id>/log.txt")(pages.log)
    routes.post("/<run_id>/<any(stop, resume, approve):verb>")(pages.tell)
    return routes


class _Pages:
    def __init__(self, services: Services, viewers: Viewers) -> None:
        self._services = services
        self._viewers = viewers
        self._desk = LocalRuns(services.ledger, lambda _: services)
        # A page may wait for GitHub or git. Webhooks must find a thread all the same.
        self._spec = BoundedSemaphore(THREADS // 2)
        self._diff = lru_cache(maxsize=32)(self._read_diff)

    def admit(self) -> ResponseReturnValue | None:
        if (viewer := self._viewers.current()) is None:
            return _to_sign_in()
        site.refuse_forged_forms()
        if not self._spec.acquire(blocking=False):
            raise ServiceUnavailable("Many pages are being loaded at once. Try again in a moment.")
        g.viewer = viewer
        return None

    def leave(self, _error: BaseException | None) -> None:
        if g.pop("viewer", None):
            self._spec.release()

    def index(self) -> ResponseReturnValue:
        repository, state = request.args.get("repository", ""), request.args.get("state", "")
        page = site.number("page", least=1)
        if state not in ("", *STATES):
            raise BadRequest(f"`state` must be one of {', '.join(STATES)}.")
        with self._services.ledger.transaction() as tx:
            places = listing.places(tx)
        readable = {home: places[home] for home in self._viewers.readable(g.viewer, places)}
        homes = [home for home, name in readable.items() if repository.lower() in ("", name.lower())]
        with self._services.ledger.transaction() as tx:
            found = listing.of(tx, homes, state, (page - 1) * PAGE_SIZE, PAGE_SIZE)
        return render_template(
            "runs.html",
            found=found,
            repositories=sorted(set(readable.values()), key=str.lower),
            states=STATES,
            filters={name: value for name, value in (("repository", repository), ("state", state)) if value},
            page=page,
            last_page=max(1, -(-found.total // PAGE_SIZE)),
        )

    def show(self, run_id: str) -> ResponseReturnValue:
        run = self._find(run_id)
        try:
            diff, is_gone = self._diff(run.id, run.base, run.head) if run.pinned else None, False
        except ZerowrightError:
            diff, is_gone = None, True
        return render_template(
            "run.html",
            run=run,
            version=_version(run),
            may_steer=not run.order.is_inline and self._viewers.access(g.viewer, run.order.home) == "write",
            awaits_approval=awaits_approval(run),
            drawings=drawings(run) if run.pinned else [],
            rounds=run_view.rounds(run),
            diff=diff,
            diff_is_gone=is_gone,
            log=self._tail(run, after=0),
        )

    def news(self, run_id: str) -> ResponseReturnValue:
        """What the page's script asks for, while the run goes on."""
        run = self._find(run_id)
        log = render_template("log.html", log=self._tail(run, site.number("after", least=0)))
        return {"version": _version(run), "active": run.state in ACTIVE, "log": log}

    def log(self, run_id: str) -> ResponseReturnValue:
        reader = LogReader(self._desk, self._services.redact)
        return Response(reader.unread(self._find(run_id)), mimetype="text/plain")

    def tell(self, run_id: str, verb: Verb) -> ResponseReturnValue:
        run = self._find(run_id)
        if self._viewers.access_now(g.viewer, run.order.home) != "write":
            raise Forbidden(f"To {verb} a run, you need write permission on {run.order.place}.")
        if run.order.is_inline:
            raise BadRequest(f"This run belongs to a terminal. There, run `zerowright {verb} {run.id}`.")
        # As `/zero stop` does, and unlike `zerowright stop`, this does not wait for the node.
        self._desk.tell(run, "kill" if verb == "stop" else verb, g.viewer.login, request.form.get("hint", ""))
        return redirect(url_for(".show", run_id=run.id), HTTPStatus.SEE_OTHER)

    def _find(self, run_id: str) -> Run:
        with self._services.ledger.transaction() as tx:
            run = runs.get(tx, run_id)
        if run is None or self._viewers.access(g.viewer, run.order.home) == "none":
            raise NotFound("There is no such run, or you cannot read its repository.")
        return run

    def _tail(self, run: Run, after: int) -> list[logs.LogChunk]:
        with self._services.ledger.transaction() as tx:
            return logs.readable_tail(tx, run.id, after, LOG_TAIL)

    def _read_diff(self, run_id: str, base: str, head: str) -> run_view.DiffView | None:
        if base == head:
            return None
        run = self._desk.find(run_id)
        with self._services.ledger.transaction() as tx:
            is_pruned = run.changed and not runs.bundled_commits(tx, run.id)
        # Fetching the repository again would not bring a pruned commit back.
        mirror = self._services.mirror(run.order.home) if is_pruned else restored_mirror(self._services, run)
        if not mirror.has(head):
            raise ZerowrightError(f"{head} is no longer kept.")
        return run_view.DiffView.of(self._services.redact(mirror.diff(base, head)))


def _version(run: Run) -> str:
    return f"{run.state}-{run.epoch}-{len(run.steps)}"


def _to_sign_in() -> ResponseReturnValue:
    return redirect(url_for("sign_in.choose", next=request.full_path.rstrip("?")), HTTPStatus.SEE_OTHER)


def _sign_in_again(_error: GitHubError) -> ResponseReturnValue:
    """The person has revoked their token, or it has expired."""
    session.clear()
    return _to_sign_in()
