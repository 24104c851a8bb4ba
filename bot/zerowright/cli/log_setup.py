"""Sends our log and our libraries' through the redactor, as JSON lines or, on a terminal, as text."""

import logging
import sys

import structlog
from structlog.typing import EventDict, Processor

from zerowright.core.redaction.invisible import without_invisible
from zerowright.core.redaction.redactor import Redactor


def configure(redact: Redactor, renderer: Processor | None = None) -> None:
    def redacted(_logger: object, _level: str, event: EventDict) -> EventDict:
        return {
            key: value if isinstance(value, int | float) else redact(str(value))
            for key, value in event.items()
        }

    shared: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.stdlib.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
        structlog.processors.format_exc_info,
    ]
    formatter = structlog.stdlib.ProcessorFormatter
    default = structlog.dev.ConsoleRenderer if sys.stderr.isatty() else structlog.processors.JSONRenderer
    last: list[Processor] = [formatter.remove_processors_meta, redacted, renderer or default()]
    handler = logging.StreamHandler()
    handler.setFormatter(formatter(foreign_pre_chain=shared, processors=last))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("zerowright").setLevel(logging.INFO)
    # It warns of each connection that it closes because enough are idle, which is normal after a burst.
    logging.getLogger("urllib3.connectionpool").setLevel(logging.ERROR)
    # Left alone, DBOS adds a handler of its own, which would bypass the redactor.
    logging.getLogger("dbos").handlers = [handler]
    logging.getLogger("dbos").propagate = False
    structlog.configure(
        processors=[structlog.stdlib.filter_by_level, *shared, formatter.wrap_for_formatter],
        logger_factory=structlog.stdlib.LoggerFactory(),
    )


def as_progress(_logger: object, _level: str, event: EventDict) -> str:
    """Renders a log entry as a progress line: its message, reason and exception, and no other field."""
    parts = [event[key] for key in ("event", "reason", "exception") if key in event]
    return without_invisible(": ".join(parts))
