"""Wakes a commit's watches when a CI job on it ends. By commit, since a fork's events name no PR."""

from zerowright.core.events import CHECK_NAME, CheckRunEvent, StatusEvent, WorkflowRunEvent
from zerowright.core.intents import WakeWatch
from zerowright.core.routing import Router


def register(router: Router) -> None:
    router.on(
        CheckRunEvent,
        "completed",
        when=lambda event: event.check_run.name != CHECK_NAME,
        handle=lambda event, _: [WakeWatch(event.where, commit=event.check_run.head_sha)],
    )
    router.on(
        StatusEvent,
        when=lambda event: event.state != "pending",
        handle=lambda event, _: [WakeWatch(event.where, commit=event.sha)],
    )
    router.on(
        WorkflowRunEvent, "completed", handle=lambda event, _: [WakeWatch(event.where, commit=event.sha)]
    )
