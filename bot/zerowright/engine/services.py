"""Everything that the engine works with, wired up once a process."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from zerowright.core.config import Config
from zerowright.core.order import Repository
from zerowright.core.redaction import Redactor
from zerowright.core.routing import Router
from zerowright.engine.jobs import Queue
from zerowright.github.app import App
from zerowright.github.render import Renderer
from zerowright.github.repo import Repo
from zerowright.ledger.database import Ledger
from zerowright.sandbox.base import Sandbox
from zerowright.sinks.base import Sink


@dataclass(frozen=True)
class Services:
    home: Path
    config: Config
    environ: Mapping[str, str] = field(repr=False)
    redact: Redactor
    ledger: Ledger
    queue: Queue
    router: Router
    sandbox: Sandbox
    sinks: Mapping[str, Sink]
    app: App

    @cached_property
    def render(self) -> Renderer:
        return Renderer(self.redact)

    def repo(self, repository: Repository) -> Repo:
        return Repo(self.app, repository)

    def folder(self, repository: str) -> Path:
        """Holds a repository's mirror and caches, all of which can be made again."""
        return self.home / "repositories" / hashlib.sha256(repository.encode()).hexdigest()[:16]
