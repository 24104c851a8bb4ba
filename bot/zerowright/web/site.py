"""What every page shares: redaction and escaping, security headers, CSRF protection and error replies."""

import hmac
import secrets
from datetime import UTC, datetime
from http import HTTPStatus

import jinja2
import sqlalchemy as sa
import structlog
from flask import Flask, Response, render_template, request, session
from flask.typing import ResponseReturnValue
from markdown_it import MarkdownIt
from markupsafe import Markup, escape
from pydantic import ValidationError
from werkzeug.exceptions import BadRequest, Forbidden, HTTPException, ServiceUnavailable

from zerowright.core import receipt
from zerowright.core.commonmark import for_threads
from zerowright.core.errors import RetryLater, ZerowrightError
from zerowright.core.graphs.titles import node_title
from zerowright.core.redaction.invisible import without_colours, without_hidden
from zerowright.core.redaction.redactor import Redactor
from zerowright.core.runs import attempts, reasons
from zerowright.core.text import clip, count

MAX_FORM = 500_000
MAX_PROSE = 20_000

# No HTML, images or links: a model's text cannot load anything or send the reader elsewhere.
_MARKDOWN = for_threads(MarkdownIt("js-default").disable(["image", "link", "autolink", "reference", "table"]))

log = structlog.get_logger()


def new_app(redact: Redactor, session_key: bytes) -> Flask:
    """A Flask app with the shared template filters, headers and error handlers, and `/healthz`."""
    app = Flask(__name__)
    app.config.update(
        SECRET_KEY=session_key,
        SESSION_COOKIE_NAME="zerowright",
        SESSION_COOKIE_SAMESITE="Lax",
        MAX_CONTENT_LENGTH=MAX_FORM,
    )

    def as_text(value: object) -> str:
        return without_hidden(without_colours(redact(str(value))))

    app.jinja_options = {
        "undefined": jinja2.StrictUndefined,
        "trim_blocks": True,
        "lstrip_blocks": True,
        # Whatever a template prints is redacted here, and then escaped.
        "finalize": lambda value: value if isinstance(value, Markup) else as_text(value),
    }
    app.jinja_env.globals.update(csrf_token=csrf_token, attempts=attempts, reasons=reasons, receipt=receipt)
    app.jinja_env.filters.update(
        prose=lambda text: Markup(_MARKDOWN.render(clip(as_text(text), MAX_PROSE))),
        short=lambda text, limit: clip(as_text(text), limit),
        # Escapes but does not redact: for links and form values, which a mask would corrupt.
        verbatim=escape,
        counted=count,
        node_title=node_title,
        utc=lambda seconds: datetime.fromtimestamp(seconds, UTC),
    )
    app.after_request(_add_security_headers)
    app.register_error_handler(HTTPException, _error_reply)

    @app.errorhandler(ZerowrightError)
    def refused(error: ZerowrightError) -> ResponseReturnValue:
        kind = ServiceUnavailable if isinstance(error, RetryLater) else BadRequest
        return _error_reply(kind(redact(str(error))))

    @app.errorhandler(sa.exc.SQLAlchemyError)
    def unavailable(error: Exception) -> ResponseReturnValue:
        # The driver's own error, since SQLAlchemy's adds the statement and its values.
        log.error("database error", path=request.path, reason=str(getattr(error, "orig", error)))
        return _error_reply(ServiceUnavailable("The database does not answer."))

    @app.get("/healthz")
    def healthz() -> ResponseReturnValue:
        return {"status": "ok"}

    return app


def content_policy(forms_go_to: str = "'self'") -> dict[str, str]:
    own = "".join(f"{kind}-src 'self'; " for kind in ("style", "script", "img", "connect"))
    rest = f"form-action {forms_go_to}; base-uri 'none'; frame-ancestors 'none'"
    return {"Content-Security-Policy": f"default-src 'none'; {own}{rest}"}


def matches_secret(given: str | None, secret: str | None) -> bool:
    """Compares in constant time. An unset secret matches nothing."""
    return bool(secret) and hmac.compare_digest((given or "").encode(), (secret or "").encode())


def query_integer(name: str, least: int) -> int:
    """An integer from the query string, clamped to what a database can compare."""
    return max(least, min(request.args.get(name, least, int), 2**53))


def invalid_body(error: ValidationError) -> BadRequest:
    problem = error.errors()[0]
    return BadRequest(f"{'.'.join(map(str, problem['loc'])) or 'body'}: {problem['msg']}.")


def check_same_origin() -> None:
    """Refuses a POST from another site. The CSRF token is not enough: a subdomain can plant its cookie."""
    if request.method == "POST" and request.headers.get("Sec-Fetch-Site") in ("same-site", "cross-site"):
        raise Forbidden("This form came from another site.")


def check_csrf_token() -> None:
    check_same_origin()
    if request.method == "POST" and not matches_secret(request.form.get("csrf"), session.get("csrf")):
        raise Forbidden(
            "This form has expired, or came from another site. Open its page again, at the server's public "
            "address and with cookies allowed."
        )


def csrf_token() -> str:
    """A secret of this browser. It outlasts signing in and out, so the forms in other tabs stay valid."""
    return str(session.setdefault("csrf", secrets.token_hex(16)))


def _add_security_headers(response: Response) -> Response:
    always = {
        "X-Content-Type-Options": "nosniff",
        "Referrer-Policy": "strict-origin",
        "Cache-Control": "no-store",
    }
    for name, value in (always | content_policy()).items():
        response.headers.setdefault(name, value)
    return response


def _error_reply(error: HTTPException) -> ResponseReturnValue:
    status = error.code or HTTPStatus.INTERNAL_SERVER_ERROR
    # Such as `Allow` on a 405. The error's own Content-Type is that of a page which is not sent.
    headers = [(name, value) for name, value in error.get_headers() if name != "Content-Type"]
    if request.accept_mimetypes.best_match(["application/json", "text/html"]) == "text/html":
        return render_template("error.html", error=error), status, headers
    return {"error": error.description}, status, headers
