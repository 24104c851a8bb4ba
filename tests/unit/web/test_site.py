import pytest
import sqlalchemy as sa
from structlog.testing import capture_logs

from zerowright.core.redaction.redactor import Redactor
from zerowright.web.site import new_app


@pytest.mark.parametrize("media_type", ["application/json", "text/html"])
def test_a_405_reply_lists_the_allowed_methods(media_type):
    reply = new_app(Redactor(), b"key").test_client().post("/healthz", headers={"Accept": media_type})

    assert (reply.status_code, reply.mimetype) == (405, media_type)
    assert set(reply.allow) == {"GET", "HEAD", "OPTIONS"}


def test_a_database_error_is_logged_and_not_shown():
    app = new_app(Redactor(), b"key")

    @app.get("/runs")
    def runs():
        raise sa.exc.OperationalError("SELECT 1", {}, Exception("no such table: runs"))

    with capture_logs() as logged:
        reply = app.test_client().get("/runs")

    assert (reply.status_code, reply.json) == (503, {"error": "The database does not answer."})
    assert [entry["reason"] for entry in logged] == ["no such table: runs"]
