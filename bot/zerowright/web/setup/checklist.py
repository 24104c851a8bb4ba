"""What must hold before a label becomes a pull request, and whether each holds now."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Literal

from zerowright.core.errors import RetryLater
from zerowright.core.text import quoted_names
from zerowright.engine.queue.lease import DEAD_SECONDS
from zerowright.engine.services import Services
from zerowright.github import registration
from zerowright.github.api import Api, GitHubError
from zerowright.github.registration import AppRecord, DeliveryAttempt, InstallationRecord
from zerowright.ledger import runs, statistics, workers
from zerowright.sandbox.configured import caveats

CACHE_SECONDS = 5

APP, WEBHOOK, REPOSITORIES = "App created", "Webhook received", "Repositories chosen"


@dataclass(frozen=True)
class Item:
    title: str
    state: Literal["done", "waiting", "failed", "unknown"]
    text: str
    link: tuple[str, str] | None = None
    """Its text and its URL."""
    detail: str = ""
    """Shown to the operator alone: it may name accounts, or quote the configuration."""
    is_next_step: bool = False
    """Whether the operator should follow the link now. It is then shown as a button."""


@dataclass(frozen=True)
class Runner:
    """What `serve` knows about the worker that it runs, if any."""

    has_worker: bool
    why_runs_fail: Callable[[], str]


class Checklist:
    def __init__(self, services: Services, app_api: Api, runner: Runner) -> None:
        self._services, self._api, self._runner = services, app_api, runner
        self._cached = lru_cache(1)(lambda _period: self._on_github())

    def items(self) -> list[Item]:
        on_github = self._cached(time.time() // CACHE_SECONDS)
        return [*on_github, self._model(), self._sandbox(), self._first_run()]

    def _on_github(self) -> list[Item]:
        try:
            app, installed = registration.app_record(self._api), registration.installations(self._api)
            attempt = registration.last_attempt(self._api)
        except GitHubError as error:
            text = "GitHub refuses the App's key. The App or that key may have been deleted."
            first = Item(APP, "failed", text, detail=str(error))
        except RetryLater as error:
            first = Item(APP, "unknown", "GitHub is not answering.", detail=str(error))
        else:
            text = f"It is `{app.slug}`, and belongs to `{app.owner.login}`."
            first = Item(APP, "done", text, ("The App's settings", app.settings_url))
            return [first, self._webhook(attempt), self._repositories(app, installed)]
        return [first, *(Item(title, "unknown", "Only GitHub can say.") for title in (WEBHOOK, REPOSITORIES))]

    def _webhook(self, attempt: DeliveryAttempt | None) -> Item:
        address = self._services.public_url()
        link = ("Change the public address", "/setup/address")
        item = partial(Item, WEBHOOK, link=link, detail=address and f"The public address is `{address}`.")
        if attempt is None:
            # GitHub forgets its deliveries after three days.
            with self._services.ledger.transaction() as tx:
                if statistics.deliveries_by_state(tx):
                    return item("done", "Webhooks have arrived, though none lately.")
        elif attempt.was_accepted:
            return item("done", "GitHub's latest one arrived.")
        # GitHub pings a new App before any server knows its secret.
        elif attempt.event != "ping":
            answer = f"The answer was {attempt.status_code}" if attempt.status_code else "Nothing answered"
            return item("failed", f"GitHub could not deliver its latest one. {answer}.", is_next_step=True)
        return item("waiting", "GitHub sends one when you choose repositories.")

    def _repositories(self, app: AppRecord, installations: list[InstallationRecord]) -> Item:
        item = partial(Item, REPOSITORIES, link=("Choose repositories", f"{app.html_url}/installations/new"))
        active = [each.login for each in installations if not each.suspended_at]
        if served := [login for login in active if self._services.allows_owner(login)]:
            return item("done", "The App is installed.", detail=f"It works for {quoted_names(served)}.")
        if active:
            text = "The App is installed only on accounts that `ZERO_OWNERS` does not list."
            return item("failed", text, detail=f"Add one of {quoted_names(active)}, and restart.")
        if installations:
            return item(
                "failed", "The App is suspended.", detail=f"Unsuspend it at {installations[0].html_url}."
            )
        return item("waiting", "The App is installed nowhere yet.", is_next_step=True)

    def _model(self) -> Item:
        item = partial(Item, "Model key present")
        if not (reason := self._runner.why_runs_fail()):
            return item("done", "The worker agent has what it needs. The key itself was not tried.")
        if self._runner.has_worker:
            return item("failed", "Runs will fail until it is set and the server restarted.", detail=reason)
        return item("unknown", "The workers run elsewhere. Run `zerowright doctor` beside one.")

    def _sandbox(self) -> Item:
        title, config = "Sandbox works", self._services.config.sandbox
        with self._services.ledger.transaction() as tx:
            alive = workers.count_alive(tx, DEAD_SECONDS)
        weakened = " ".join(caveats(config, self._services.environ))
        if config.kind == "none":
            return Item(title, "failed", "The sandbox is turned off.", detail=weakened)
        # A worker that cannot start a sandbox exits before its first heartbeat.
        if alive:
            return Item(title, "done", "A running worker started one.", detail=weakened)
        return Item(title, "waiting", "No worker is running. Start one with `zerowright worker`.")

    def _first_run(self) -> Item:
        with self._services.ledger.transaction() as tx:
            has_run = any(home.startswith("github:") for home in runs.homes_in_use(tx, since=0))
        if has_run:
            return Item("First run", "done", "A run has started.", ("See the runs", "/runs"))
        return Item("First run", "waiting", "Add the label `zero` to an issue in one of the repositories.")
