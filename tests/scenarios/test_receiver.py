import hmac
import json
import os
from pathlib import Path
from urllib.parse import urlencode

import pytest
import requests
import rest_description
from manual import commands

from zerowright.cli.wiring import installed_handlers
from zerowright.demo.github.users import STRANGER
from zerowright.github.manifest import manifest
from zerowright.ledger import tables

ALWAYS_SENT = {"installation", "installation_repositories"}


@pytest.fixture
def post(bot, github):
    bot.restart(worker=False)

    def post(body, event="issues", guid="one", **overrides):
        signature = "sha256=" + hmac.new(github.webhook_secret.encode(), body, "sha256").hexdigest()
        headers = {"X-GitHub-Event": event, "X-GitHub-Delivery": guid, "X-Hub-Signature-256": signature}
        headers |= {name.replace("_", "-"): value for name, value in overrides.items()}
        return requests.post(f"{bot.url}/webhook", body, headers=headers)

    return post


@pytest.fixture
def labelled(post, repo, github):
    github.webhook_url = None
    repo.open_issue("Wrong total").label("zero")
    return json.dumps(github.deliveries[-1].payload).encode()


def test_a_delivery_is_stored_once_before_it_is_acknowledged(post, labelled, bot):
    form = urlencode({"payload": labelled}).encode()
    replies = [
        post(labelled),
        post(labelled),
        post(form, guid="two", Content_Type="application/x-www-form-urlencoded"),
    ]

    assert [(r.status_code, r.json()["status"]) for r in replies] == [
        (202, "stored"),
        (202, "duplicate"),
        (202, "stored"),
    ]
    assert [row.payload for row in bot.rows(tables.deliveries)] == [labelled, labelled]


def test_invalid_and_irrelevant_deliveries_are_not_stored(post, labelled, bot):
    statuses = {
        "unsigned": post(labelled, X_Hub_Signature_256=None),
        "wrongly signed": post(labelled, X_Hub_Signature_256="sha256=é"),
        "not JSON": post(b"{"),
        "not an object": post(b"[]"),
        "nested for ever": post(b"[" * 100_000),
        "no issue": post(b'{"action": "labeled", "installation": {"id": 1}}'),
        "no id": post(labelled, guid=None),
        "too large": post(b" " * (25 * 1024 * 1024 + 1)),
        "unknown event": post(labelled, event="sponsorship"),
        "another label": post(labelled.replace(b'"zero"', b'"bug"')),
    }

    assert [reply.status_code for reply in statuses.values()] == [
        401,
        401,
        400,
        400,
        400,
        400,
        400,
        413,
        202,
        202,
    ]
    assert "ZERO_WEBHOOK_SECRET" in statuses["unsigned"].json()["error"]
    assert bot.rows(tables.deliveries) == []


@pytest.mark.slow
def test_a_delivery_that_cannot_be_queued_is_not_acknowledged(post, labelled, bot):
    with bot.services.ledger.transaction() as tx:
        tx.connection.exec_driver_sql("ALTER TABLE jobs RENAME TO mislaid")

    assert post(labelled).status_code == 503
    assert bot.rows(tables.deliveries) == []


def test_healthz_and_readyz_answer_200(bot):
    assert [requests.get(f"{bot.url}/{path}").status_code for path in ("healthz", "readyz")] == [200, 200]


@pytest.mark.skipif(not rest_description.available(), reason=rest_description.MISSING)
@pytest.mark.slow
def test_every_example_webhook_is_accepted(post):
    files = sorted(Path(os.environ["ZERO_TEST_DATA"], "webhook-examples").glob("*.json"))
    examples = [(file.stem, payload) for file in files for payload in json.loads(file.read_bytes())]
    assert len(examples) > 100
    for index, (event, payload) in enumerate(examples):
        # Most of them predate Apps, and would be dropped unread.
        for variant in (payload, {"installation": {"id": 1}} | payload):
            reply = post(json.dumps(variant).encode(), event, guid=str(index))
            assert reply.status_code == 202, (event, payload.get("action"), reply.text)


def test_the_app_subscribes_to_exactly_what_the_handlers_want():
    assert set(manifest().default_events) == installed_handlers().events - ALWAYS_SENT


def test_the_manuals_handler_works_once_installed(repo, github, bot, tmp_path, monkeypatch):
    (package := tmp_path / "site" / "welcome-1.dist-info").mkdir(parents=True)
    (package / "METADATA").write_text("Name: welcome\nVersion: 1\n")
    (package / "entry_points.txt").write_text("[zerowright.handlers]\nwelcome = welcome:register\n")
    (package.parent / "welcome.py").write_text(commands("handlers.md", "welcome.py"))
    monkeypatch.syspath_prepend(package.parent)
    bot.restart()

    ours, theirs = repo.open_issue("Ours"), repo.open_issue("Theirs", by=STRANGER)
    github.redeliver(github.deliveries[-1], guid="another")
    bot.wait_until_idle()
    assert ours.bot_comments == []
    assert ["Thank you." in comment.body for comment in theirs.bot_comments] == [True]
