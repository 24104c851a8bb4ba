from threading import Event

import pytest
import standardwebhooks
from running_bot import status_comment, wait_until
from werkzeug import Request, Response

from zerowright.demo import shop
from zerowright.demo.model import blocked
from zerowright.demo.server import serving
from zerowright.ledger import tables


@pytest.mark.slow
def test_a_notification_that_waits_for_a_retry_is_sent_after_a_restart(repo, model, bot, slack):
    model.script(worker=[blocked("Which discount?")])
    slack.fail_next(429, headers={"Retry-After": "2"})
    repo.open_issue(shop.TITLE).label("zero")
    wait_until(lambda: any("answered 429" in str(entry) for entry in bot.rows(tables.outbox)))
    bot.stop()
    assert slack.messages == []

    bot.start()
    bot.wait_until_idle()
    assert [message["type"] for message in slack.messages] == ["awaiting_input"]


@pytest.mark.slow
def test_a_hanging_sink_delays_neither_the_run_nor_another_sink(fakes, repo, model, bot, slack, monkeypatch):
    received, release = [], Event()
    secret = "signing-" + "k" * 24

    def hang(request):
        received.append(standardwebhooks.Webhook(secret.encode()).verify(request.data, dict(request.headers)))
        release.wait()
        return Response("ok")

    sinks = {
        "hanging": {"kind": "webhook", "url_env": "HOOK_URL", "secret_env": "HOOK_SECRET"},
        "elsewhere": {"kind": "slack", "url_env": "ZERO_SLACK_WEBHOOK_URL", "repositories": "other/*"},
    }
    model.script(worker=[blocked("Which discount?")])
    with serving(Request.application(hang)) as url:
        try:
            environ = {**fakes.environ, "HOOK_URL": url, "HOOK_SECRET": secret}
            monkeypatch.setattr(type(fakes), "environ", environ)
            bot.restart(sinks=sinks)
            issue = repo.open_issue(shop.TITLE).label("zero")
            wait_until(lambda: received and slack.messages and issue.bot_comments)
            wait_until(lambda: "Which discount?" in status_comment(issue))
        finally:
            release.set()
        bot.wait_until_idle()

    # Had anything waited for the hanging sink, its first attempt would have timed out and been repeated.
    assert [message["type"] for message in received] == ["awaiting_input"]
    assert [message["type"] for message in slack.messages] == ["awaiting_input"]
