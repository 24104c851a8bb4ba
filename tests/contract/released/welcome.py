# welcome.py
from zerowright.core.events import IssuesEvent
from zerowright.core.intents import Reply
from zerowright.core.order import Thread


def register(router):
    router.on(IssuesEvent, "opened", handle=welcome)


def welcome(event, facts):
    if not facts.can_write(event.sender.login):
        thread = Thread(number=event.issue.number, url=event.issue.html_url)
        yield Reply(f"{event.lane}/welcome", event.where, thread, event.sender.login, "Thank you.")
