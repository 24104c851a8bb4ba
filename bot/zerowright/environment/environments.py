"""Hands out environments: clean, sandboxed worktrees in which `install` and `setup` have run."""

import secrets
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import wraps
from pathlib import Path
from threading import Event, RLock
from typing import Any, Self, TypeVar, cast

from zerowright.core.config.operator import Autonomy
from zerowright.core.config.policy import Policy
from zerowright.core.preparation import Preparation
from zerowright.environment import fingerprint, snapshots
from zerowright.environment.builder import Builder
from zerowright.environment.checkouts import Checkouts
from zerowright.environment.external_files import ExternalFiles, Origin
from zerowright.environment.hosts import KnownHosts
from zerowright.environment.probes import KeptProbes, programs_key
from zerowright.environment.provision import provide
from zerowright.environment.snapshots import Snapshot, SnapshotStore
from zerowright.environment.toolchains import Provided
from zerowright.environment.views import Environment, Views
from zerowright.ledger.repo_cache import RepoCache
from zerowright.sandbox.base import WORKTREE, Sandbox
from zerowright.sandbox.disk import DiskLimit
from zerowright.sandbox.network_policy import NetworkPolicy
from zerowright.sandbox.proxy import Proxy
from zerowright.workspace.folder import temporary
from zerowright.workspace.mirror import Mirror

__all__ = ["Environment", "Environments"]

_Value = TypeVar("_Value")


def _once(make: Callable[["Environments"], _Value]) -> Callable[["Environments"], _Value]:
    """Keeps a method's result. Python 3.11's `cached_property` would make all instances share one lock."""

    @wraps(make)
    def kept(self: "Environments") -> _Value:
        with self._lock:
            if make not in self._kept:
                self._kept[make] = make(self)
            return cast(_Value, self._kept[make])

    return kept


@dataclass
class Environments:
    """Creates the environments of one repository, under one policy. Several threads may use it at once."""

    mirror: Mirror
    sandbox: Sandbox
    repo_cache: RepoCache
    _: KW_ONLY
    policy: Policy
    trusted: str
    """The default branch's pinned commit. Only its commands may reach any public host or fill a cache."""
    scratch: Path
    cache: Path
    tool_store: Path | None = None
    """Where tools are installed. Default: within `cache`."""
    hosts: Sequence[str]
    check_hosts: Sequence[str] = ()
    denied_domains: frozenset[str] = frozenset()
    """Domains that are not opened to agents, even if `install` or `setup` reaches them."""
    autonomy: Autonomy = "low"
    """The policy's autonomy, capped by the operator's limit."""
    notes: Sequence[str] = ()
    """What a receipt must say about the operator's settings."""
    environ: Mapping[str, str] = field(repr=False)
    cancel: Event
    progress: Callable[[str], None]
    origin: Callable[[], Origin] = Origin
    """Where submodules and LFS files come from."""
    make_room: Callable[[], None] = lambda: None
    """Called when a snapshot has been added."""
    record: Callable[[Preparation], None] = lambda _: None
    """Called with each piece of work that preparing an environment took."""
    disk: DiskLimit | None = None
    job: str = ""
    """Instances with the same `job` share their builds. Without one, builds are kept in `scratch`."""
    share_install: bool = True
    """Whether an earlier run's `install` may be used."""
    public_setup: bool = True
    """Whether `install` and `setup` may reach any public host on the default branch."""

    def __post_init__(self) -> None:
        self._job = self.job or secrets.token_hex()
        self._lock = RLock()
        self._kept: dict[object, Any] = {}
        self.external_files = ExternalFiles(self.mirror, self.trusted, self.cache, self.origin)

    @contextmanager
    def prepare(self, commit: str, *, online: bool = False, set_up: bool = True) -> Iterator[Environment]:
        """A temporary environment. A failed `setup` does not raise, since a worker may be about to fix it."""
        with ExitStack() as stack:
            environment = self._set_up(commit, stack) if set_up else self._view(commit, [], stack, Provided())
            if online or self.check_hosts:
                for_checks = NetworkPolicy(listed=frozenset(self.check_hosts))
                network = self.agents_network() if online else for_checks
                environment = environment.with_proxy(stack.enter_context(Proxy(network, self.environ)))
            yield environment

    def folder(self) -> AbstractContextManager[Path]:
        """A temporary folder under `scratch`."""
        return temporary(self.scratch)

    def installed_alike(self, base: str, head: str) -> Self:
        """Environments in which both commits get their unpinned dependencies as released at the same time."""
        if self.policy.install and self._builder.manifests_key(base) != self._builder.manifests_key(head):
            return replace(self, share_install=False)
        return self

    def network(self, *, is_trusted: bool) -> NetworkPolicy:
        """The hosts that `install`, `setup` and workers may reach."""
        return NetworkPolicy(
            public=(is_trusted and self.public_setup) or self.autonomy == "high",
            hosts=self._known_hosts.all().union(() if self.autonomy == "low" else self.policy.hosts),
            listed=frozenset(self.hosts),
        )

    def agents_network(self) -> NetworkPolicy:
        return self.network(is_trusted=False).without(self.denied_domains)

    @property
    @_once
    def key(self) -> str:
        """A cache key for all that affects a check's result, apart from the tree and the check itself."""
        return fingerprint.digest(self._install_key, self.policy.setup or [], sorted(self.check_hosts))

    @property
    @_once
    def provided(self) -> Provided:
        """The policy's tools and services. The first use may install them."""
        store = self.tool_store or self.cache / "tools"
        started = time.monotonic()
        probes = self._probes() if self.policy.tools or self.policy.services else None
        provided = provide(
            self.policy, self.sandbox, store=store, cancel=self.cancel, progress=self.progress, probes=probes
        )
        if versions := ", ".join(f"{name} {version}" for name, version in provided.versions.items()):
            self.record(Preparation(stage="tools", what=versions, seconds=time.monotonic() - started))
        return provided

    def _probes(self) -> KeptProbes:
        machine = fingerprint.cached_machine_key(self._job, self.sandbox)
        return KeptProbes(self.repo_cache, fingerprint.digest(machine, programs_key(self.environ)))

    def _set_up(self, commit: str, stack: ExitStack) -> Environment:
        provided = self.provided
        if provided.missing:
            return replace(self._view(commit, [], stack, provided), setup_failure="\n".join(provided.missing))
        if not (self.policy.install or self.policy.setup):
            return self._view(commit, [], stack, provided)
        built = self._builder.build(commit, stack)
        environment = built if isinstance(built, Environment) else self._view(commit, built, stack, provided)
        environment.worktree.exclude_current_changes(environment.spec.layers.get(WORKTREE, ()))
        return environment

    def _view(
        self, commit: str, beneath: list[Snapshot], stack: ExitStack, provided: Provided
    ) -> Environment:
        folder = stack.enter_context(self.folder())
        return stack.enter_context(self._views(provided).open(commit, beneath, folder, is_final=True))

    def _views(self, provided: Provided) -> Views:
        return Views(
            self.mirror,
            self.external_files,
            self.sandbox,
            provided,
            self.policy.env,
            self.cancel,
            [self.scratch, self.cache],
            self.disk,
            Checkouts(self.mirror, self.trusted, self._shared_store, self.make_room),
        )

    @property
    def _shared_store(self) -> SnapshotStore:
        return SnapshotStore(self.cache / snapshots.FOLDER, self.cancel)

    @property
    @_once
    def _install_key(self) -> str:
        machine, policy = fingerprint.cached_machine_key(self._job, self.sandbox), self.policy
        return fingerprint.digest(
            machine, self.provided.key, policy.env, policy.install or [], policy.manifests
        )

    @property
    def _known_hosts(self) -> KnownHosts:
        return KnownHosts(self.repo_cache, self.cache)

    @property
    @_once
    def _builder(self) -> Builder:
        return Builder(
            self._views(self.provided),
            policy=self.policy,
            trusted=self.trusted,
            install_key=self._install_key,
            run=self._job,
            shared_store=self._shared_store,
            run_store=SnapshotStore(
                (self.cache if self.job else self.scratch) / snapshots.FOLDER, self.cancel
            ),
            share_install=self.share_install,
            repo_cache=self.repo_cache,
            known_hosts=self._known_hosts,
            proxy=lambda is_trusted: Proxy(self.network(is_trusted=is_trusted), self.environ),
            progress=self.progress,
            make_room=self.make_room,
            record=self.record,
        )
