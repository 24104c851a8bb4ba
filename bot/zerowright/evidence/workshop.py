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

from zerowright.core.config import Autonomy
from zerowright.core.policy import Policy
from zerowright.evidence import downloads, fingerprint
from zerowright.evidence.layout import is_manifest
from zerowright.evidence.outcome import excerpt
from zerowright.ledger.memos import Memos
from zerowright.sandbox.base import WORKTREE, Finished, Mount, Room, Sandbox
from zerowright.sandbox.egress import Proxy
from zerowright.sandbox.reach import Reach
from zerowright.workspace.folder import remove
from zerowright.workspace.mirror import Mirror
from zerowright.workspace.worktree import Worktree

SETUP_MINUTES = 30
"""For each command."""

_HOSTS = "setup-hosts"


@dataclass(frozen=True)
class Bench:
    sandbox: Sandbox
    room: Room
    worktree: Worktree
    setup_failure: str | None = None
    proxies: Sequence[Proxy] = ()

    @property
    def refused(self) -> list[str]:
        """The hosts that were asked for in vain so far, by `setup` too."""
        return sorted(set().union(*(proxy.refused for proxy in self.proxies)))

    def shell(
        self, script: str, *, seconds: float, env: Mapping[str, str] = {}, mounts: Sequence[Mount] = ()
    ) -> Finished:
        room = replace(self.room, env={**self.room.env, **env}, mounts=[*self.room.mounts, *mounts])
        return self.sandbox.run(["sh", "-ec", "--", script], room, timeout=seconds)


@dataclass
class Workshop:
    mirror: Mirror
    sandbox: Sandbox
    memos: Memos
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
    def bench(self, commit: str, *, online: bool = False, set_up: bool = True) -> Iterator[Bench]:
        """A failed `setup` does not raise, since a worker may be here to mend it."""
        is_trusted = self.mirror.tree(commit) == self._trusted_tree
        set_up = set_up and bool(self.policy.setup)
        if set_up and not is_trusted:
            self._learn_hosts()
        with ExitStack() as stack:
            folder = stack.enter_context(self.folder())
            worktree = stack.enter_context(self.mirror.worktree(commit, folder / "tree"))
            mounts = [Mount(source, target) for source, target in worktree.git_mounts(WORKTREE)]
            bench = Bench(self.sandbox, Room(worktree.path, folder / "home", self.cancel, mounts), worktree)
            bench.room.home.mkdir()
            if set_up:
                self.progress(f"Setting up {commit[:7]}")
                bench = self._set_up(bench, is_trusted)
                worktree.forget_changes()
            if online or self.check_hosts:
                reach = self.reach(is_trusted=False) if online else Reach(listed=frozenset(self.check_hosts))
                bench = _connected(bench, stack.enter_context(Proxy(reach, self.environ)))
            yield bench

    @contextmanager
    def folder(self) -> Iterator[Path]:
        self.scratch.mkdir(parents=True, exist_ok=True)
        folder = Path(mkdtemp(dir=self.scratch)).resolve()
        try:
            yield folder
        finally:
            remove(folder)

    @cached_property
    def environment(self) -> str:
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
        return fingerprint.digest(manifests, self.policy.setup, self.environment)

    def _learn_hosts(self) -> None:
        with self._learning:
            if not self._trusted_was_set_up and self.memos.get(f"setup:{self._dependencies}") is None:
                with self.bench(self.trusted):
                    pass

    def _set_up(self, bench: Bench, is_trusted: bool) -> Bench:
        store = self.cache / "downloads" / self._dependencies
        downloads.restore(store, bench.room.home)
        with Proxy(self.reach(is_trusted=is_trusted), self.environ) as proxy:
            bench = _connected(bench, proxy)
            for command in self.policy.setup or ():
                finished = bench.shell(command, seconds=SETUP_MINUTES * 60)
                bench = _with_virtualenv(bench)
                if finished.exit_code != 0:
                    bench = replace(bench, setup_failure=_failure(command, finished, set(proxy.refused)))
                    break
        if is_trusted:
            self._remember(proxy.used)
            if bench.setup_failure is None:
                downloads.save(bench.room.home, store)
                self.memos.put(f"setup:{self._dependencies}", "done")
            self._trusted_was_set_up = True
        return replace(bench, room=replace(bench.room, proxy=None))

    def reach(self, *, is_trusted: bool) -> Reach:
        """For `setup` and workers."""
        return Reach(
            public=is_trusted or self.autonomy == "high",
            hosts=self._known_hosts().union(() if self.autonomy == "low" else self.policy.hosts),
            listed=frozenset(self.hosts),
        )

    def _known_hosts(self) -> frozenset[str]:
        return frozenset(json.loads(self.memos.get(_HOSTS) or "[]"))

    def _remember(self, used: set[str]) -> None:
        """Hosts add up, because a warm cache hides some that a cold one needs."""
        self.cache.mkdir(parents=True, exist_ok=True)
        with FileLock(self.cache / "hosts.lock"):
            if not used <= (known := self._known_hosts()):
                self.memos.put(_HOSTS, json.dumps(sorted(known | used)))


def _connected(bench: Bench, proxy: Proxy) -> Bench:
    return replace(bench, room=replace(bench.room, proxy=proxy.socket), proxies=[*bench.proxies, proxy])


def _with_virtualenv(bench: Bench) -> Bench:
    """Once `setup` has made one, its programs lead PATH."""
    if "VIRTUAL_ENV" in bench.room.env:
        return bench
    for name in (".venv", "venv"):
        folder = bench.worktree.path / name
        if folder.is_symlink() or folder.is_dir():
            # Asked inside, where its links lead to the right place and PATH is the sandbox's.
            found = bench.shell(f'test -d {name}/bin; printf %s "$PATH"', seconds=60)
            if found.exit_code == 0:
                env = {"VIRTUAL_ENV": f"{WORKTREE}/{name}", "PATH": f"{WORKTREE}/{name}/bin:{found.output}"}
                return replace(bench, room=replace(bench.room, env={**bench.room.env, **env}))
    return bench


def _failure(command: str, finished: Finished, refused: set[str]) -> str:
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
