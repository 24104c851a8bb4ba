"""One short module a GitHub event. The bot finds `register` through its entry point."""

from zerowright.core.routing import Router
from zerowright_handlers import (
    check_run,
    ci,
    installation,
    issue_comment,
    issues,
    pull_request,
    pull_request_review,
)


def register(router: Router) -> None:
    for module in (issues, issue_comment, pull_request, pull_request_review, check_run, ci, installation):
        module.register(router)
