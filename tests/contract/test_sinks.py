import base64
import io
import json
import re
import socket
import time
import traceback
from email.utils import formatdate
from threading import Event

import pytest
import standardwebhooks
from pydantic import ValidationError
from werkzeug import Request, Response

from zerowright.core.errors import ConfigError, RetryLater, ZerowrightError
from zerowright.core.notification import Link, Notification, SinkConfig
from zerowright.demo.server import serving
from zerowright.demo.slack import FakeSlack
from zerowright.sinks.configured import configured_sinks, secrets, terminal_sink
from zerowright.sinks.http import SecretUrl, proxy_for

PATH = "/hooks/private_path"
LINK = {"label": "Pull request #2", "url": "https://github.test/acme/shop/pull/2"}
NOTIFICATION = Notification(
    type="completion",
    subject="acme/shop#1: Fix the cart",
    message="Ready to merge.",
    readiness="Ready to merge",
    summary="It uses >= now.",
    summary_is_agents=True,
    facts={"Grade": "proven"},
    links=[LINK],
)
SIGNED = {"ci": SinkConfig(kind="webhook", url_env="URL", secret_env="SECRET")}


class Server:
    def __init__(self):
        self.requests, self.reply, self.stopped = [], Response("ok"), Event()

    def receive(self, request):
        request.get_data()
        self.requests.append(request)
        return self.reply

    def forever(self, chunk, pause):
        while not self.stopped.wait(pause):
            yield chunk


@pytest.fixture
def server():
    server = Server()
    with serving(Request.application(server.receive)) as server.origin:
        server.url = server.origin + PATH
        yield server
        server.stopped.set()


def to_slack(notification):
    with FakeSlack() as slack:
        configured_sinks({}, {"ZERO_SLACK_WEBHOOK_URL": slack.url})["slack"].sink.send(notification, "key")
    (message,) = slack.messages
    return message


def failure(url, environ=None, seconds=10):
    with pytest.raises(ZerowrightError) as raised:
        SecretUrl(url, "URL", environ or {}, seconds).post("{}")
    assert not re.search(r"private_path|127\.0\.0\.1", "".join(traceback.format_exception(raised.value)))
    return raised.value


def filled_with(words):
    links = [Link(label=words, url=f"https://github.test/{words[:40]}")] * 12
    facts = {f"{n}{words}": words for n in range(12)}
    texts = {"subject": words, "message": words, "summary": words, "blockers": [words] * 10}
    return Notification(type="error", facts=facts, links=links, **texts)


def test_slack_gets_the_payload_and_readable_blocks():
    message = to_slack(NOTIFICATION)
    blocks = message.pop("blocks")
    assert message == {
        "text": f"✅ Ready to merge. (acme/shop#1: Fix the cart) {LINK['url']}",
        "type": "completion",
        "message": "Ready to merge.",
        "summary": "It uses &gt;= now.",
        "links": [LINK],
    }
    assert [block["text"]["text"] for block in blocks[:3]] == [
        "✅ Ready to merge.",
        "acme/shop#1: Fix the cart",
        "The agent says: It uses &gt;= now.",
    ]
    assert blocks[-2]["fields"][0]["text"] == "*Grade*\nproven"
    assert blocks[-1]["elements"][0]["text"] == f"<{LINK['url']}|Pull request #2>"


def test_no_field_pings_or_loads_an_image():
    sent = json.dumps(to_slack(filled_with("><!channel> <@U1> @everyone @\u200bhere ![a](//x.test) <#C1>")))
    assert not re.search(r"<[!@#]|@\w|@\\u200b|\]\(", sent)


@pytest.mark.parametrize("character", "&<@x😀")
def test_slacks_limits_hold_after_escaping(character):
    message = to_slack(filled_with(character * 50_000))  # The fake refuses a block that is too long.
    assert len(message["text"].encode("utf-16-le")) <= 2 * 2_000
    assert not re.search("&(?!amp;|lt;)", json.dumps(message))


@pytest.mark.parametrize("encoded", [True, False])
def test_a_webhook_is_signed_and_keeps_its_id(server, encoded):
    plain = "signing-" + "k" * 24
    standard = "whsec_" + base64.b64encode(plain.encode()).decode()
    sink = configured_sinks(SIGNED, {"URL": server.url, "SECRET": standard if encoded else plain})["ci"].sink
    for key in ("run/ci.ü@1", "run/ci.ü@1", "run/ci.ü@2"):
        sink.send(NOTIFICATION, key)

    first, again, other = server.requests
    assert first.headers["webhook-id"] == again.headers["webhook-id"] != other.headers["webhook-id"]
    assert standardwebhooks.Webhook(standard).verify(first.data, dict(first.headers)) == {
        "text": f"✅ Ready to merge. (acme/shop#1: Fix the cart) {LINK['url']}",
        **NOTIFICATION.model_dump(include={"type", "message", "summary", "links"}),
    }


def test_a_webhook_without_a_secret_is_unsigned_and_omits_what_is_absent(server):
    sink = configured_sinks({"ci": SinkConfig(kind="webhook", url_env="URL")}, {"URL": server.url})["ci"].sink
    sink.send(Notification(type="error", subject="shop", message="Failed."), "key")
    assert server.requests[0].json == {"text": "❌ Failed. (shop)", "type": "error", "message": "Failed."}
    assert "webhook-signature" not in server.requests[0].headers


@pytest.mark.parametrize(
    ("status", "header", "seconds"),
    [(429, "7", 7), (500, "", None), *((503, wait, None) for wait in ("soon", "-1", "0", formatdate(0)))],
)
def test_a_busy_sink_is_retried_after_its_retry_after(server, status, header, seconds):
    server.reply = Response("", status, {"Retry-After": header})
    error = failure(server.url)
    assert (type(error), error.seconds, len(server.requests)) == (RetryLater, seconds, 1)


def test_retry_after_may_be_a_date(server):
    server.reply = Response("", 429, {"Retry-After": formatdate(time.time() + 600, usegmt=True)})
    assert 500 < failure(server.url).seconds <= 600


@pytest.mark.parametrize(
    ("status", "body", "expected"),
    [
        (400, "invalid_payload", "400 invalid_payload."),
        (410, "channel_is_archived", "410 channel_is_archived."),
        (404, f"Cannot POST {PATH}", "404."),
        (403, "private_path", "403."),
        (302, "", "never followed"),
        (307, "", "never followed"),
    ],
)
def test_a_refusal_or_a_redirect_is_final(server, status, body, expected):
    server.reply = Response(body, status, {"Location": server.url + "/elsewhere"})
    error = failure(server.url)
    assert (type(error), len(server.requests)) == (ZerowrightError, 1)
    assert expected in str(error)


def test_a_sink_that_is_down_silent_or_slow_is_retried(server, closed_url):
    server.reply = Response(server.forever("x", 0.05), 400)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        errors = [
            failure(closed_url + PATH),
            failure(f"http://127.0.0.1:{silent.getsockname()[1]}{PATH}", seconds=0.3),
            failure(server.url, seconds=0.3),
        ]
    assert {type(error) for error in errors} == {RetryLater}


def test_an_endless_reply_is_not_read(server):
    server.reply = Response(server.forever("x" * 10_000, 0), 302, {"Location": "/"})
    assert "302" in str(failure(server.url))
    server.reply = Response(server.forever("x" * 10_000, 0))
    SecretUrl(server.url, "URL", {}).post("{}")


def test_the_given_proxy_is_used_unless_the_host_is_exempt(server, closed_url):
    SecretUrl(closed_url + PATH, "URL", {"HTTP_PROXY": server.origin}).post("{}")
    SecretUrl(server.url, "URL", {"HTTP_PROXY": closed_url, "NO_PROXY": "127.0.0.1"}).post("{}")
    assert [request.host_url for request in server.requests] == [closed_url + "/", server.origin + "/"]


@pytest.mark.parametrize(
    ("url", "no_proxy", "proxy"),
    [
        ("https://chat.test/x", "", "secure"),
        ("http://chat.test/x", "other.test", "open"),
        ("https://a.chat.test/x", "other.test, .CHAT.test", None),
        ("https://192.0.2.7/x", "192.0.2.0/24", None),
        ("https://chat.test/x", "chat.test:443", None),
        ("https://chat.test/x", "*", None),
    ],
)
def test_the_proxy_depends_on_scheme_and_host(url, no_proxy, proxy):
    assert proxy_for(url, {"HTTPS_PROXY": "secure", "http_proxy": "open", "NO_PROXY": no_proxy}) == proxy


def test_the_surrounding_proxy_and_netrc_are_ignored(server, closed_url, monkeypatch, tmp_path):
    (tmp_path / "netrc").write_text("default login operator password unused")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    monkeypatch.setenv("http_proxy", closed_url)
    monkeypatch.setenv("no_proxy", "")
    SecretUrl(server.url, "URL", {}).post("{}")
    assert "Authorization" not in server.requests[0].headers


def test_the_terminal_gets_one_notification_and_one_bell():
    stream = io.StringIO()
    terminal_sink(stream).sink.send(filled_with("a\a\x1b\\\x9c\nb"), "key")
    assert stream.getvalue() == "\x1b]9;Zerowright: a\\ b (a\\ b)\x1b\\\a"


def test_a_blank_address_is_off_and_a_defined_slack_replaces_the_default():
    own = {"slack": SinkConfig(kind="slack", url_env="URL")}
    assert configured_sinks(SIGNED, {"URL": " ", "ZERO_SLACK_WEBHOOK_URL": ""}) == {}
    assert configured_sinks(own, {"ZERO_SLACK_WEBHOOK_URL": "https://chat.test/x"}) == {}


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[("URL", url) for url in ("hidden", "ftp://hidden", "http://[hidden", "http://a:hidden", "http://")],
        *[("SECRET", secret) for secret in ("", "whsec_", "whsec_hidden!")],
    ],
)
def test_a_bad_value_is_refused_by_its_variable_and_never_shown(name, value):
    with pytest.raises(ConfigError, match=name) as raised:
        configured_sinks(SIGNED, {"URL": "https://chat.test/x", "SECRET": "plain", name: value})
    assert "hidden" not in str(raised.value)


def test_every_url_and_signing_secret_is_given_to_the_redactor():
    environ = {"URL": "a\n", "SECRET": "whsec_b", "ZERO_SLACK_WEBHOOK_URL": "c", "OTHER": "d"}
    assert sorted(secrets(SIGNED, environ)) == ["a", "b", "c"]


def test_a_sink_is_filtered_by_repository_and_type():
    config = SinkConfig(kind="Slack", url_env="URL", repositories="Acme/*", types=["Error"])
    assert config.wants("acme/Shop", "error")
    assert not config.wants("acme/shop", "merged")
    assert not config.wants("other/shop", "error")


@pytest.mark.parametrize("wrong", [{"url_env": "https://chat.test/x"}, {"secret_env": "SECRET"}])
def test_the_config_refuses_a_literal_url_and_a_signing_secret_for_slack(wrong):
    with pytest.raises(ValidationError):
        SinkConfig(**{"kind": "slack", "url_env": "URL", **wrong})
