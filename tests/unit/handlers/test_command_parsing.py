from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from zerowright.core.routing import Router
from zerowright_handlers import feedback, issue_comment, parsing, pull_request_review
from zerowright_handlers.commands import parse, parse_from
from zerowright_handlers.parsing import SlashCommand, Typo


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("/zero review\r\n\r\nthanks", SlashCommand("review", "thanks")),
        (
            "Nice.\r\n/ZERO Fix  keep `this` *as* <b>\n  typed\n",
            SlashCommand("fix", "keep `this` *as* <b>\n  typed"),
        ),
        ("\ufeff  /zero stop.", SlashCommand("stop", "")),
        ("/zero", SlashCommand("help", "")),
        ("/zero\r\nfix", SlashCommand("help", "fix")),
        ("/zero verify\n---", SlashCommand("verify", "---")),
        ("> /zero fix\n\n/zero status", SlashCommand("status", "")),
        ("- a point\n/zero fix", SlashCommand("fix", "")),
        ("/zero reveiw", Typo("review")),
        ("/zero dance", Typo(None)),
    ],
)
def test_a_command_starts_a_line(body, expected):
    assert parse(body) == expected


@pytest.mark.parametrize(
    "body",
    [
        None,
        "try /zero fix",
        "/zerofix",
        "/zero/fix",
        "> /zero fix",
        "> quoted\n/zero fix",
        "`/zero fix`",
        "`a\n/zero fix`",
        "```\n/zero fix\n```",
        "    /zero fix",
        "<!--\n/zero fix\n-->",
        "a <!--\n/zero fix\n-->",
        "<blockquote>\n\n/zero fix\n\n</blockquote>",
    ],
)
def test_quotes_code_and_hidden_text_hold_no_command(body):
    assert parse(body) is None


markdown = st.lists(
    st.sampled_from(["/zero fix", "\n", "\n\n", "`", "a", " ", "- ", "*", "&#xe000;9&#xe000;", "\ue000"])
).map("".join)


@given(markdown)
def test_nothing_in_a_quote_or_a_fence_is_a_command(text):
    assert parse("> " + text.replace("\n", "\n> ")) is None
    assert parse(f"~~~\n{text}\n~~~") is None


@given(markdown)
def test_a_leading_command_keeps_whatever_follows(text):
    assert parse(f"/zero fix {text}") == SlashCommand("fix", text.strip())


def test_no_markdown_is_parsed_before_a_webhook_is_stored(monkeypatch):
    monkeypatch.setattr(parsing, "MarkdownIt", lambda: pytest.fail("parsed"))
    text, bots = SimpleNamespace(body="/zero fix", state="approved"), SimpleNamespace(is_bot=True)
    pull = SimpleNamespace(user=bots, pull_request={})
    sender = SimpleNamespace(is_bot=False)
    event = SimpleNamespace(comment=text, review=text, issue=pull, pull_request=pull, sender=sender)
    router = Router()
    for module in (issue_comment, pull_request_review, feedback):
        module.register(router)

    assert {route.wants(event) for route in router._routes} == {True}


def test_only_a_maintainers_long_comment_is_parsed_to_its_end():
    body = "log " * 1000 + "\n\n/zero fix"
    facts = SimpleNamespace(can_write=lambda login: login == "maintainer")
    maintainer, stranger = (SimpleNamespace(login=name, is_bot=False) for name in ("maintainer", "stranger"))

    assert parse_from(maintainer, body, facts) == SlashCommand("fix", "")
    assert parse_from(stranger, body, facts) is None
    assert parse_from(stranger, f"/zero stop {body}", facts).verb == "stop"
