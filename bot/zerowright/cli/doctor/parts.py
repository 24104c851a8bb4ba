"""What the checks work with. Unlike in `wire`, each part is made alone, so a broken one spares the rest."""

import os
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cached_property
from pathlib import Path
from typing import Generic, TypeVar

from zerowright.cli import local_graphs
from zerowright.cli.doctor import registration
from zerowright.cli.settings import Settings
from zerowright.cli.wiring import hidden_paths, salvaged_redactor
from zerowright.core.config.operator import Config
from zerowright.core.errors import ZerowrightError
from zerowright.core.redaction.redactor import Redactor
from zerowright.github.api import Api
from zerowright.github.signing import JwtSigner
from zerowright.ledger.database import Ledger
from zerowright.sandbox.base import Sandbox
from zerowright.sandbox.configured import sandbox_for
from zerowright.workspace import git
from zerowright.workspace.checkout import Checkout

T = TypeVar("T")


class Broken(Exception):
    """A part cannot be had. That is the problem of one `check`, and any other that needs it is skipped."""

    def __init__(self, check: str, summary: str, fix: str) -> None:
        super().__init__(summary)
        self.check, self.summary, self.fix = check, summary, fix


class Part(Generic[T]):
    """Made at most once, also when that fails: a dead database is waited for only once."""

    def __init__(self, check: str, failure: str, make: Callable[[], T]) -> None:
        self._check, self._failure, self._make = check, failure, make

    def __call__(self) -> T:
        if isinstance(self._made, Broken):
            raise self._made
        return self._made

    def if_sound(self) -> T | None:
        """For a check that has something to say without it."""
        with suppress(Broken):
            return self()
        return None

    @cached_property
    def _made(self) -> T | Broken:
        try:
            return self._make()
        except Broken as needed:
            return needed
        except ZerowrightError as error:
            return Broken(self._check, self._failure, str(error))
        except Exception as error:
            return Broken(self._check, self._failure, unforeseen(error))


def unforeseen(error: Exception) -> str:
    return f"{type(error).__name__}: {error}\nIf that names nothing to fix, report it as a bug."


class Parts:
    def __init__(self, cleanup: ExitStack) -> None:
        self._cleanup = cleanup
        self.redact = salvaged_redactor()
        self.settings = Part("settings", "The ZERO_* variables cannot be used.", Settings.load)
        self.config = Part("config", "The operator's file cannot be used.", self._config)
        self.git = Part("git", "It cannot be used.", git.version)
        self.sandbox = Part("sandbox", "None could be started.", self._sandbox)
        self.ledger = Part("database", "It cannot be used.", self._ledger)
        self.api = Part("key", "The App's private key cannot be used.", self._api)
        self.app = Part("key", "GitHub did not confirm the App.", lambda: registration.app(self.api()))
        self.installations = Part("installation", "GitHub did not list them.", self._installations)
        self.checkout = Part("repository", "Git cannot read it.", self._checkout)
        self.policy = Part("policy", "It is not valid.", local_graphs.policy_here)

    def _config(self) -> Config:
        config = self.settings().read_config()
        Redactor(patterns=config.redact)  # Refuses a bad pattern.
        return config

    def _sandbox(self) -> Sandbox:
        config = self.config()
        sandbox = sandbox_for(config.sandbox, os.environ, hidden_paths(self.settings(), config))
        sandbox.probe()
        return sandbox

    def _ledger(self) -> Ledger:
        ledger = Ledger(self.settings().home, self.settings().database_url)
        self._cleanup.callback(ledger.engine.dispose)
        return ledger

    def _api(self) -> Api:
        settings = self.settings()
        if not settings.app_id or not (settings.private_key or settings.private_key_path):
            raise Broken("app", "It is only half configured.", "Set ZERO_APP_ID and the App's private key.")
        signer = JwtSigner(settings.app_id, settings.read_private_key())
        return Api(settings.github_api_url, lambda _renew: signer.jwt())

    def _installations(self) -> list[registration.InstallationRecord]:
        self.app()
        return registration.installations(self.api())

    def _checkout(self) -> Checkout | None:
        self.git()
        here = Path.cwd()
        is_in_one = any((folder / ".git").exists() for folder in (here, *here.parents))
        return Checkout.find(here) if is_in_one else None
