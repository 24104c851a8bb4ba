"""Creates environments: clean, sandboxed worktrees in which the repository's `setup` has run."""

import json
import secrets
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from tempfile import mkdtemp
from threading import Event, Lock

from filelock import FileLock

from zerowright.core.config.operator import Autonomy
from zerowright.core.config.policy import Policy
from zerowright.core.text import excerpt
from zerowright.environment import downloads, fingerprint
from zerowright.environment.manifests import is_manifest
from zerowright.ledger.repo_cache import RepoCache
from zerowright.sandbox.base import WORKTREE, Mount, Sandbox, SandboxSpec
from zerowright.sandbox.network_policy import NetworkPolicy
from zerowright.sandbox.process import CommandResult
from zerowright.sandbox.proxy import Proxy
from zerowright.workspace.folder import remove
from zerowright.workspace.mirror import Mirror
from zerowright.workspace.worktree import Worktree

SETUP_MINUTES = 30
"""The time limit for each `setup` command."""

_HOSTS_KEY = "setup-hosts"


@dataclass(frozen=True)
class Environment:
    """One worktree and its sandbox. `setup_failure` is the message to show if `setup` failed."""

    sandbox: Sandbox
    spec: SandboxSpec
    worktree: Worktree
    setup_failure: str | None = None
    proxies: Sequence[Proxy] = ()

    @property
    def refused_hosts(self) -> list[str]:
        """The hosts that the proxy has refused so far, including during `setup`."""
        return sorted(set().union(*(proxy.refused for proxy in self.proxies)))

    def shell(
        self, script: str, *, seconds: float, env: Mapping[str, str] = {}, mounts: Sequence[Mount] = ()
    ) -> CommandResult:
        spec = replace(self.spec, env={**self.spec.env, **env}, mounts=[*self.spec.mounts, *mounts])
        return self.sandbox.run(["sh", "-ec", "--", script], spec, timeout=seconds)


@dataclass
class Environments:
    """Creates the environments of one repository, under one policy."""

    mirror: Mirror
    sandbox: Sandbox
    repo_cache: RepoCache
    _: KW_ONLY
    policy: Policy
    trusted: str
    """The default branch's pinned commit. Only its `setup` may reach any public host or fill the cache."""
    scratch: Path
    cache: Path
    hosts: Sequence[str]
    check_hosts: Sequence[str] = ()
    autonomy: Autonomy = "low"
    """The policy's autonomy, capped by the operator's limit."""
    notes: Sequence[str] = ()
    """What a receipt must say about the operator's settings."""
    environ: Mapping[str, str] = field(repr=False)
    cancel: Event
    progress: Callable[[str], None]
    job: str = ""
    """Instances with the same `job` compute `machine_key` once between them."""

    def __post_init__(self) -> None:
        self._trusted_setup_lock = Lock()
        self._trusted_is_set_up = False

    @contextmanager
    def prepare(self, commit: str, *, online: bool = False, set_up: bool = True) -> Iterator[Environment]:
        """A temporary environment. A failed `setup` does not raise, since a worker may be about to fix it."""
        is_trusted = self.mirror.tree(commit) == self._trusted_tree
        set_up = set_up and bool(self.policy.setup)
        if set_up and not is_trusted:
            self._set_up_trusted_first()
        with ExitStack() as stack:
            folder = stack.enter_context(self.folder())
            worktree = stack.enter_context(self.mirror.worktree(commit, folder / "tree"))
            mounts = [Mount(source, target) for source, target in worktree.git_mounts(WORKTREE)]
            spec = SandboxSpec(worktree.path, folder / "home", self.cancel, mounts)
            spec.home.mkdir()
            environment = Environment(self.sandbox, spec, worktree)
            if set_up:
                self.progress(f"Setting up {commit[:7]}")
                environment = self._set_up(environment, is_trusted)
                worktree.exclude_current_changes()
            if online or self.check_hosts:
                for_checks = NetworkPolicy(listed=frozenset(self.check_hosts))
                network = self.network(is_trusted=False) if online else for_checks
                environment = _with_proxy(environment, stack.enter_context(Proxy(network, self.environ)))
            yield environment

    @contextmanager
    def folder(self) -> Iterator[Path]:
        """A temporary folder under `scratch`."""
        self.scratch.mkdir(parents=True, exist_ok=True)
        folder = Path(mkdtemp(dir=self.scratch)).resolve()
        try:
            yield folder
        finally:
            remove(folder)

    @cached_property
    def machine_key(self) -> str:
        """A cache key for all that affects a check's result, apart from the tree and the commands."""
        machine = fingerprint.cached_machine_key(self.job or secrets.token_hex(), self.sandbox, self.environ)
        return fingerprint.digest(machine, sorted(self.check_hosts))

    @cached_property
    def _trusted_tree(self) -> str:
        return self.mirror.tree(self.trusted)

    @cached_property
    def _dependencies_key(self) -> str:
        """A cache key that changes when the trusted `setup` may download something else."""
        files = self.mirror.files(self.trusted)
        manifests = {path: blob for path, blob in files.items() if is_manifest(path)}
        return fingerprint.digest(manifests, self.policy.setup, self.machine_key)

    def _set_up_trusted_first(self) -> None:
        """Runs the trusted `setup` once, to learn the hosts that other commits' `setup` may reach."""
        with self._trusted_setup_lock:
            if not self._trusted_is_set_up and self.repo_cache.get(f"setup:{self._dependencies_key}") is None:
                with self.prepare(self.trusted):
                    pass

    def _set_up(self, environment: Environment, is_trusted: bool) -> Environment:
        saved = self.cache / "downloads" / self._dependencies_key
        downloads.restore(saved, environment.spec.home)
        with Proxy(self.network(is_trusted=is_trusted), self.environ) as proxy:
            environment = _with_proxy(environment, proxy)
            for command in self.policy.setup or ():
                result = environment.shell(command, seconds=SETUP_MINUTES * 60)
                environment = _with_virtualenv(environment)
                if result.exit_code != 0:
                    message = _failure_message(command, result, set(proxy.refused))
                    environment = replace(environment, setup_failure=message)
                    break
        if is_trusted:
            self._remember_hosts(proxy.used)
            if environment.setup_failure is None:
                downloads.save(environment.spec.home, saved)
                self.repo_cache.put(f"setup:{self._dependencies_key}", "done")
            self._trusted_is_set_up = True
        return replace(environment, spec=replace(environment.spec, proxy=None))

    def network(self, *, is_trusted: bool) -> NetworkPolicy:
        """The hosts that `setup` and workers may reach."""
        return NetworkPolicy(
            public=is_trusted or self.autonomy == "high",
            hosts=self._known_hosts().union(() if self.autonomy == "low" else self.policy.hosts),
            listed=frozenset(self.hosts),
        )

    def _known_hosts(self) -> frozenset[str]:
        return frozenset(json.loads(self.repo_cache.get(_HOSTS_KEY) or "[]"))

    def _remember_hosts(self, used: set[str]) -> None:
        """Adds to the known hosts. None is dropped, since a warm cache hides some that a cold one needs."""
        self.cache.mkdir(parents=True, exist_ok=True)
        with FileLock(self.cache / "hosts.lock"):
            if not used <= (known := self._known_hosts()):
                self.repo_cache.put(_HOSTS_KEY, json.dumps(sorted(known | used)))


def _with_proxy(environment: Environment, proxy: Proxy) -> Environment:
    spec = replace(environment.spec, proxy=proxy.socket)
    return replace(environment, spec=spec, proxies=[*environment.proxies, proxy])


def _with_virtualenv(environment: Environment) -> Environment:
    """Puts a virtualenv that `setup` has created first on PATH."""
    if "VIRTUAL_ENV" in environment.spec.env:
        return environment
    for name in (".venv", "venv"):
        folder = environment.worktree.path / name
        if folder.is_symlink() or folder.is_dir():
            # Checked inside the sandbox, where its symlinks resolve and PATH is the right one.
            found = environment.shell(f'test -d {name}/bin; printf %s "$PATH"', seconds=60)
            if found.exit_code == 0:
                env = {"VIRTUAL_ENV": f"{WORKTREE}/{name}", "PATH": f"{WORKTREE}/{name}/bin:{found.output}"}
                spec = replace(environment.spec, env={**environment.spec.env, **env})
                return replace(environment, spec=spec)
    return environment


def _failure_message(command: str, result: CommandResult, refused: set[str]) -> str:
    ending = f"ran over {SETUP_MINUTES} minutes" if result.timed_out else f"exited with {result.exit_code}"
    parts = [f"The setup command `{command}` {ending}.", excerpt(result.output, 2500)]
    if refused:
        parts.append(
            f"The sandbox refused {', '.join(sorted(refused)[:10])}. It reaches the public hosts "
            "that the default branch's `setup` uses, and from `autonomy: medium` the policy's `hosts`. "
            "The operator can add to `sandbox.hosts`."
        )
    return "\n".join(filter(None, parts))
