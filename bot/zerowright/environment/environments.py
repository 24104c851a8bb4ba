"""Benches: clean, sandboxed worktrees in which the repository's `setup` has run."""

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
from zerowright.sandbox.base import WORKTREE, CommandResult, Mount, Sandbox, SandboxSpec
from zerowright.sandbox.network_policy import NetworkPolicy
from zerowright.sandbox.proxy import Proxy
from zerowright.workspace.folder import remove
from zerowright.workspace.mirror import Mirror
from zerowright.workspace.worktree import Worktree

SETUP_MINUTES = 30
"""For each command."""

_HOSTS = "setup-hosts"


@dataclass(frozen=True)
class Environment:
    sandbox: Sandbox
    spec: SandboxSpec
    worktree: Worktree
    setup_failure: str | None = None
    proxies: Sequence[Proxy] = ()

    @property
    def refused(self) -> list[str]:
        """The hosts that were asked for in vain so far, by `setup` too."""
        return sorted(set().union(*(proxy.refused for proxy in self.proxies)))

    def shell(
        self, script: str, *, seconds: float, env: Mapping[str, str] = {}, mounts: Sequence[Mount] = ()
    ) -> CommandResult:
        spec = replace(self.spec, env={**self.spec.env, **env}, mounts=[*self.spec.mounts, *mounts])
        return self.sandbox.run(["sh", "-ec", "--", script], spec, timeout=seconds)


@dataclass
class Environments:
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
    """The policy's, under the operator's ceiling."""
    notes: Sequence[str] = ()
    """What a receipt must say about the operator's settings."""
    environ: Mapping[str, str] = field(repr=False)
    cancel: Event
    progress: Callable[[str], None]
    job: str = ""
    """Workshops that name the same job take the machine's fingerprint once between them."""

    def __post_init__(self) -> None:
        self._learning = Lock()
        self._trusted_was_set_up = False

    @contextmanager
    def environment(self, commit: str, *, online: bool = False, set_up: bool = True) -> Iterator[Environment]:
        """A failed `setup` does not raise, since a worker may be here to fix it."""
        is_trusted = self.mirror.tree(commit) == self._trusted_tree
        set_up = set_up and bool(self.policy.setup)
        if set_up and not is_trusted:
            self._learn_hosts()
        with ExitStack() as stack:
            folder = stack.enter_context(self.folder())
            worktree = stack.enter_context(self.mirror.worktree(commit, folder / "tree"))
            mounts = [Mount(source, target) for source, target in worktree.git_mounts(WORKTREE)]
            environment = Environment(
                self.sandbox, SandboxSpec(worktree.path, folder / "home", self.cancel, mounts), worktree
            )
            environment.spec.home.mkdir()
            if set_up:
                self.progress(f"Setting up {commit[:7]}")
                environment = self._set_up(environment, is_trusted)
                worktree.forget_changes()
            if online or self.check_hosts:
                network = (
                    self.network(is_trusted=False)
                    if online
                    else NetworkPolicy(listed=frozenset(self.check_hosts))
                )
                environment = _connected(environment, stack.enter_context(Proxy(network, self.environ)))
            yield environment

    @contextmanager
    def folder(self) -> Iterator[Path]:
        self.scratch.mkdir(parents=True, exist_ok=True)
        folder = Path(mkdtemp(dir=self.scratch)).resolve()
        try:
            yield folder
        finally:
            remove(folder)

    @cached_property
    def machine_key(self) -> str:
        machine = fingerprint.of_job(self.job or secrets.token_hex(), self.sandbox, self.environ)
        return fingerprint.digest(machine, sorted(self.check_hosts))

    @cached_property
    def _trusted_tree(self) -> str:
        return self.mirror.tree(self.trusted)

    @cached_property
    def _dependencies(self) -> str:
        """Names what the trusted `setup` downloads."""
        manifests = {
            path: blob for path, blob in self.mirror.files(self.trusted).items() if is_manifest(path)
        }
        return fingerprint.digest(manifests, self.policy.setup, self.machine_key)

    def _learn_hosts(self) -> None:
        with self._learning:
            if not self._trusted_was_set_up and self.repo_cache.get(f"setup:{self._dependencies}") is None:
                with self.environment(self.trusted):
                    pass

    def _set_up(self, environment: Environment, is_trusted: bool) -> Environment:
        store = self.cache / "downloads" / self._dependencies
        downloads.restore(store, environment.spec.home)
        with Proxy(self.network(is_trusted=is_trusted), self.environ) as proxy:
            environment = _connected(environment, proxy)
            for command in self.policy.setup or ():
                finished = environment.shell(command, seconds=SETUP_MINUTES * 60)
                environment = _with_virtualenv(environment)
                if finished.exit_code != 0:
                    environment = replace(
                        environment, setup_failure=_failure(command, finished, set(proxy.refused))
                    )
                    break
        if is_trusted:
            self._remember(proxy.used)
            if environment.setup_failure is None:
                downloads.save(environment.spec.home, store)
                self.repo_cache.put(f"setup:{self._dependencies}", "done")
            self._trusted_was_set_up = True
        return replace(environment, spec=replace(environment.spec, proxy=None))

    def network(self, *, is_trusted: bool) -> NetworkPolicy:
        """For `setup` and workers."""
        return NetworkPolicy(
            public=is_trusted or self.autonomy == "high",
            hosts=self._known_hosts().union(() if self.autonomy == "low" else self.policy.hosts),
            listed=frozenset(self.hosts),
        )

    def _known_hosts(self) -> frozenset[str]:
        return frozenset(json.loads(self.repo_cache.get(_HOSTS) or "[]"))

    def _remember(self, used: set[str]) -> None:
        """Hosts add up, because a warm cache hides some that a cold one needs."""
        self.cache.mkdir(parents=True, exist_ok=True)
        with FileLock(self.cache / "hosts.lock"):
            if not used <= (known := self._known_hosts()):
                self.repo_cache.put(_HOSTS, json.dumps(sorted(known | used)))


def _connected(environment: Environment, proxy: Proxy) -> Environment:
    return replace(
        environment, spec=replace(environment.spec, proxy=proxy.socket), proxies=[*environment.proxies, proxy]
    )


def _with_virtualenv(environment: Environment) -> Environment:
    """Once `setup` has made one, its programs lead PATH."""
    if "VIRTUAL_ENV" in environment.spec.env:
        return environment
    for name in (".venv", "venv"):
        folder = environment.worktree.path / name
        if folder.is_symlink() or folder.is_dir():
            # Asked inside, where its links lead to the right place and PATH is the sandbox's.
            found = environment.shell(f'test -d {name}/bin; printf %s "$PATH"', seconds=60)
            if found.exit_code == 0:
                env = {"VIRTUAL_ENV": f"{WORKTREE}/{name}", "PATH": f"{WORKTREE}/{name}/bin:{found.output}"}
                return replace(
                    environment, spec=replace(environment.spec, env={**environment.spec.env, **env})
                )
    return environment


def _failure(command: str, finished: CommandResult, refused: set[str]) -> str:
    ending = (
        f"ran over {SETUP_MINUTES} minutes" if finished.timed_out else f"exited with {finished.exit_code}"
    )
    parts = [f"The setup command `{command}` {ending}.", excerpt(finished.output, 2500)]
    if refused:
        parts.append(
            f"The sandbox refused {', '.join(sorted(refused)[:10])}. It reaches the public hosts "
            "that the default branch's `setup` uses, and from `autonomy: medium` the policy's `hosts`. "
            "The operator can add to `sandbox.hosts`."
        )
    return "\n".join(filter(None, parts))
