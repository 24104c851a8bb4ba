"""The buttons on our check run act as slash-commands, and need the same permission."""

from collections.abc import Iterator

from zerowright.core.events import CheckRunEvent
from zerowright.core.intents import Intent
from zerowright.core.order import Thread
from zerowright.core.routing import Facts, Router
from zerowright_handlers.commands import run_command
from zerowright_handlers.parsing import CommandSource, SlashCommand


def register(router: Router) -> None:
    router.on(
        CheckRunEvent,
        "requested_action",
        "rerequested",
        when=lambda event: bool(event.check_run.origin),
        handle=on_button,
    )


def on_button(event: CheckRunEvent, facts: Facts) -> Iterator[Intent]:
    check, button = event.check_run, event.requested_action
    assert check.origin
    number, rerun = check.origin
    verb = "fix" if button and button.identifier == "fix" else rerun
    pull = facts.pull(number)
    thread = Thread(number=number, url=pull.html_url)
    # A press has no id. It counts as a new one if the pull request was updated since the last press.
    key = f"check/{check.id}/{verb}/{pull.updated_at.timestamp():.0f}"
    source = CommandSource(event, key, thread, pull.updated_at, head=check.head_sha)
    return run_command(source, SlashCommand(verb, ""), facts)
