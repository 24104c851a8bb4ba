"""The engine's dependencies. `cli.wiring` builds them, once for each process."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

from zerowright.core.errors import ConfigError
from zerowright.core.order import Repository
from zerowright.core.routing import Router
from zerowright.engine.queue.jobs import Queue
from zerowright.engine.queue.lease import Lease
from zerowright.environment.host import Host
from zerowright.github.render import Renderer
from zerowright.github.repo import Account, Repo
from zerowright.ledger import repositories
from zerowright.ledger.claim_watcher import ClaimWatcher
from zerowright.ledger.group_commit import GroupCommit
from zerowright.sinks.configured import ConfiguredSink


@dataclass(frozen=True, kw_only=True)
class Services(Host):
    queue: Queue
    router: Router
    sinks: Mapping[str, ConfiguredSink]
    account: Account | None
    """The App or a personal token. None for a local run."""
    lease: Lease
    owners: frozenset[str]
    """Whose repositories the App works on. Empty allows all."""
    public_url: Callable[[], str]
    """Gives the server's address, which the operator can change while it runs. Empty if it has none."""

    @cached_property
    def render(self) -> Renderer:
        return Renderer(self.redact, self.public_url)

    @cached_property
    def group_commit(self) -> GroupCommit:
        return GroupCommit(self.ledger)

    @cached_property
    def claim_watcher(self) -> ClaimWatcher:
        return ClaimWatcher(self.ledger)

    @property
    def github(self) -> Account:
        if self.account is None:
            raise ConfigError("This run belongs to the GitHub App. Set ZERO_APP_ID and its private key.")
        return self.account

    def allows_owner(self, owner: str) -> bool:
        return not self.owners or owner.lower() in self.owners

    def require_allowed(self, repository: Repository) -> Repository:
        """Returns the repository as it is now, after any transfer. Raises if ZERO_OWNERS lacks its owner."""
        with self.ledger.transaction() as tx:
            current = repositories.find(tx, repository.id) or repository
        if not self.allows_owner(current.owner):
            raise ConfigError(f"This server does not work for {current.owner}. Add it to ZERO_OWNERS.")
        return current

    def repo(self, repository: Repository) -> Repo:
        return Repo(self.github, self.require_allowed(repository))
