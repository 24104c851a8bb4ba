import pytest

from zerowright.core.redaction.redactor import Redactor
from zerowright.web.site import new_app


@pytest.mark.parametrize("media_type", ["application/json", "text/html"])
def test_a_405_reply_lists_the_allowed_methods(media_type):
    reply = new_app(Redactor(), b"key").test_client().post("/healthz", headers={"Accept": media_type})

    assert (reply.status_code, reply.mimetype) == (405, media_type)
    assert set(reply.allow) == {"GET", "HEAD", "OPTIONS"}
