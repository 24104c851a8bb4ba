"""One short module a GitHub event. The bot finds `register` through its entry point."""

from zerowright.core.routing import Router
from zerowright_handlers import issues


def register(router: Router) -> None:
    issues.register(router)
