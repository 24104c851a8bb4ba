"""One run's page, the parts of it that load later, and its buttons."""

import secrets
import zlib
from http import HTTPStatus

from flask import Response, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import BadRequest, Conflict, Forbidden, NotFound

from zerowright.core.runs.run import ACTIVE, Run
from zerowright.engine import buttons
from zerowright.engine.services import Services
from zerowright.ledger import listing, runs
from zerowright.ledger.run_reader import LogReader, StoredRuns
from zerowright.web import diff_view, log_view, site, timeline
from zerowright.web.changes import Changes
from zerowright.web.environment_view import environment
from zerowright.web.graph_layout import drawings
from zerowright.web.viewers import Viewers

MAX_NOTE = 20_000


class RunPage:
    def __init__(self, services: Services, viewers: Viewers) -> None:
        self._services = services
        self._viewers = viewers
        self._changes = Changes(services)

    def show(self, run_id: str, problem: str = "", note: str = "") -> str:
        """`problem` says why a press of a button was refused, and `note` is what came with it."""
        run = self._find(run_id)
        files, findings = self._changes.files(run), self._changes.findings(run)
        may_write = self._viewers.access(g.viewer, run.order.home) == "write"
        with self._services.ledger.transaction() as tx:
            log, repository = log_view.whole(tx, run.id), listing.repository_name(tx, run.order.home)
        return render_template(
            "run.html",
            run=run,
            repository=repository,
            version=_version(run),
            is_active=run.state in ACTIVE,
            offered=buttons.offered(run) if may_write else [],
            situation=buttons.situation(run),
            form=secrets.token_hex(8),
            problem=problem,
            note=note,
            max_note=MAX_NOTE,
            drawings=drawings(run) if run.pinned else [],
            environment=environment(run) if run.pinned else None,
            rounds=timeline.rounds(run),
            findings=findings,
            diff=None if files is None else diff_view.views(list(files.values()), findings),
            changed_paths={file.path for file in (files or {}).values()},
            log=log,
        )

    def updates(self, run_id: str) -> ResponseReturnValue:
        """What `live.js` polls: the run's version and spend, and what is new in its log."""
        run = self._find(run_id)
        with self._services.ledger.transaction() as tx:
            log = log_view.since(tx, run.id, site.query_integer("after", least=0))
        return {
            "version": _version(run),
            "active": run.state in ACTIVE,
            "spend": str(run.spend),
            "log": render_template("log.html", run=run, log=log),
            "after": log.last_seq,
        }

    def diff_lines(self, run_id: str, anchor: str) -> ResponseReturnValue:
        run = self._find(run_id)
        if request.args.get("commit") != run.head:
            raise Conflict("The run has a newer commit. Open its page again.")
        if (file := (self._changes.files(run) or {}).get(anchor)) is None:
            raise NotFound("The run's diff has no such file, or its commits are no longer kept here.")
        wanted = _query_range()
        wanted = range(len(file.lines))[wanted.start : wanted.stop]
        shown = file.fitting(wanted, diff_view.PAGE_ROWS) or wanted[:1]
        rest = wanted[len(shown) :]
        return render_template("diff_lines.html", run=run, file=file, shown=shown, rest=rest)

    def log_lines(self, run_id: str) -> ResponseReturnValue:
        run = self._find(run_id)
        with self._services.ledger.transaction() as tx:
            fold = log_view.tail(tx, run.id, request.args.get("visit", ""), _query_range())
        return render_template("log_lines.html", run=run, fold=fold)

    def log_text(self, run_id: str) -> ResponseReturnValue:
        reader = LogReader(StoredRuns(self._services.ledger), self._services.redact)
        return Response(reader.unread(self._find(run_id)), mimetype="text/plain")

    def press(self, run_id: str, button: buttons.Button) -> ResponseReturnValue:
        run = self._find(run_id)
        if self._viewers.access_now(g.viewer, run.order.home) != "write":
            raise Forbidden(f"To {button} a run, you need write permission on {run.order.place}.")
        if run.order.is_inline:
            raise BadRequest(
                f"This run was started at a terminal. There, run `zerowright {button} {run.id}`."
            )
        note, seen = request.form.get("hint", "").replace("\r\n", "\n").strip(), request.form.get("seen")
        if seen == buttons.situation(run) and (problem := _problem_with_note(run, button, note)):
            return self.show(run.id, problem, note), HTTPStatus.BAD_REQUEST
        form = request.form.get("form", "")[:32] or secrets.token_hex(8)
        try:
            buttons.press(self._services, run, buttons.Press(button, g.viewer.login, note, seen, form))
        except buttons.Outdated as outdated:
            return self.show(run.id, f"Nothing was done. {outdated}", note), HTTPStatus.CONFLICT
        # The anchor tells the script to forget its copy of the note.
        sent = "sent" if note and button != "stop" else None
        return redirect(url_for(".show", run_id=run.id, _anchor=sent), HTTPStatus.SEE_OTHER)

    def _find(self, run_id: str) -> Run:
        with self._services.ledger.transaction() as tx:
            run = runs.get(tx, run_id)
        if run is None or self._viewers.access(g.viewer, run.order.home) == "none":
            raise NotFound("There is no such run, or you cannot read its repository.")
        return run


def _version(run: Run) -> str:
    """Changes whenever the run's page needs to be redrawn."""
    status = zlib.crc32(repr((run.notice, run.fate, run.outbox_wait)).encode())
    return f"{run.state}-{run.epoch}-{len(run.steps)}-{status}"


def _query_range() -> range:
    return range(site.query_integer("start", least=0), site.query_integer("stop", least=0))


def _problem_with_note(run: Run, button: buttons.Button, note: str) -> str:
    if len(note) > MAX_NOTE:
        return f"The note has {len(note):,} characters. Shorten it to {MAX_NOTE:,}."
    if button == "resume" and not note and "approve" in buttons.offered(run):
        return "To send it back, write in the note what should change."
    return ""
