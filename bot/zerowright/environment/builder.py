"""Runs `install` and `setup` as seldom as is safe, and decides who may reuse what they produced.

There are three kinds of snapshot:
- An install is made from the manifests alone, so it holds no tree's code. All runs share that of the default
  branch's manifests. That of any other manifests stays within its run.
- A build is one tree after `setup`. It stays within its run.
- The caches come from the default branch's install and build, and all other commands start with them.
  A terminal may name any commit as base, so they serve only the commit that filled them and its descendants.
"""

import subprocess
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, nullcontext
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from threading import RLock

from zerowright.core.config.policy import Policy
from zerowright.core.preparation import Preparation
from zerowright.core.text import excerpt
from zerowright.environment import caches
from zerowright.environment.fingerprint import digest
from zerowright.environment.hosts import KnownHosts
from zerowright.environment.manifests import read_by_install
from zerowright.environment.node_installs import DECLARING_FILES, install_reads_source
from zerowright.environment.snapshots import Snapshot, SnapshotRecord, SnapshotStore, stacked
from zerowright.environment.views import Environment, Views
from zerowright.ledger.repo_cache import RepoCache
from zerowright.sandbox.base import WORKTREE
from zerowright.sandbox.process import CommandResult
from zerowright.sandbox.proxy import Proxy
from zerowright.sandbox.unconfined import Unconfined
from zerowright.workspace.folder import remove

COMMAND_MINUTES = 30
"""The time limit for each command of `install` and `setup`."""

REFUSED = "The sandbox refused"
"""Starts the line of a failure that lists the hosts that a command was not allowed to reach."""

_EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"

_Commands = Sequence[tuple[str, str]]
"""Each command, after the policy's key that names it."""


@dataclass
class Builder:
    views: Views
    _: KW_ONLY
    policy: Policy
    trusted: str
    install_key: str
    """Changes with the commands and the machine."""
    run: str
    """Names the run, or the command, to which untrusted snapshots are confined."""
    shared_store: SnapshotStore
    run_store: SnapshotStore
    share_install: bool
    repo_cache: RepoCache
    known_hosts: KnownHosts
    proxy: Callable[[bool], Proxy]
    """Makes the proxy for commands that are trusted, or are not."""
    progress: Callable[[str], None]
    make_room: Callable[[], None]
    record: Callable[[Preparation], None]
    _needs_source: set[str] = field(default_factory=set)
    _trusted_commits: set[str] = field(default_factory=set)
    _trusted_lock: RLock = field(default_factory=RLock)
    """Held while the default branch is set up, so that a thread that waits for its caches sees it fail."""
    _tried_trusted: bool = False

    def build(self, commit: str, stack: ExitStack) -> list[Snapshot] | Environment:
        """The snapshots to show `commit` over or, if nothing may be kept, the environment that was set up."""
        tree = self.views.mirror.tree(commit)
        is_trusted = tree == self.views.mirror.tree(self.trusted)
        install = self._install(commit, stack)
        snapshots = [install] if install else []
        commands = [*(() if install else self._commands("install")), *self._commands("setup")]
        if commands:
            contents = [tree, self.views.external_key(commit), install and install.folder.name]
            key = digest("build", self._snapshot_key, self.run, contents, commands)
            # Before the lock is taken, since this may wait for the default branch's build.
            snapshots = self._with_caches(snapshots, stack, wait=not is_trusted)
            with self._trusted_lock if is_trusted else nullcontext(), self.run_store.making(key):
                built = self.run_store.find(key, stack) or self._build(
                    key, commit, commands, snapshots, is_trusted, stack
                )
                if isinstance(built, Environment):
                    self._tried_trusted |= is_trusted
                    return built
            if not install and self.policy.install and is_trusted:
                self.repo_cache.put(f"install-needs-source:{self._trusted_manifests_key}", "yes")
            snapshots = [built]
            if is_trusted:
                self._keep_caches(snapshots, stack)
        return snapshots

    def manifests_key(self, commit: str) -> str:
        files = self.views.mirror.files(commit)
        manifests = {path: files[path] for path in read_by_install(files, self.policy.manifests)}
        return digest(manifests, self.views.external_key(commit))

    def _install(self, commit: str, stack: ExitStack) -> Snapshot | None:
        """None if `install` has to run in each tree: it needs more than the manifests, or it failed."""
        if not self.policy.install or not self._can_keep:
            return None
        manifests = digest(self._snapshot_key, self.manifests_key(commit))
        is_trusted = manifests == self._trusted_manifests_key
        is_shared = is_trusted and self.share_install
        key = digest("install", manifests, None if is_shared else self.run)
        store = self.shared_store if is_shared else self.run_store
        beneath = [] if is_shared else self._with_caches([], stack, wait=not is_trusted)
        with store.making(key):
            if found := store.find(key, stack):
                if is_trusted:
                    self.known_hosts.add(found.record.hosts)
                return found
            if manifests in self._needs_source or self.repo_cache.get(f"install-needs-source:{manifests}"):
                return None
            with ExitStack() as attempt:
                source, draft = self.trusted if is_trusted else commit, store.draft(key, attempt)
                if made := self._install_from_manifests(source, draft, beneath, is_trusted):
                    stack.push(attempt.pop_all())
                    return made
            self._needs_source.add(manifests)
            return None

    def _install_from_manifests(
        self, commit: str, draft: Snapshot, beneath: list[Snapshot], is_trusted: bool
    ) -> Snapshot | None:
        mirror = self.views.mirror
        files = mirror.files(commit)
        manifests = read_by_install(files, self.policy.manifests)
        paths = [path for path in manifests if path.endswith(DECLARING_FILES)]
        packages = mirror.read_all(commit, paths)
        # One that is too large to read is taken as malformed.
        if install_reads_source(self.policy.install or [], {path: packages.get(path, b"") for path in paths}):
            return None
        only_manifests = mirror.copy_paths(commit, _EMPTY_TREE, sorted(files.keys() - set(manifests)))
        self.progress("Installing dependencies")
        with self.views.open(only_manifests, beneath, draft.folder, git=False) as view:
            done = self._run(view, self._commands("install"), is_trusted)
            if done.setup_failure or _has_local_python_package(draft):
                why = (
                    "failed with the manifests alone" if done.setup_failure else "installs the project itself"
                )
                self.progress(f"`install` {why}. Running it with all files")
                return None
            done.worktree.save(draft.folder / "manifests", draft.built)
        remove(draft.folder / "manifests")
        self._keep(draft, done, beneath, [])
        return draft

    def _build(
        self,
        key: str,
        commit: str,
        commands: _Commands,
        beneath: list[Snapshot],
        is_trusted: bool,
        stack: ExitStack,
    ) -> Snapshot | Environment:
        self.progress(f"Setting up {commit[:7]}")
        draft = self.run_store.draft(key, stack)
        with ExitStack() as in_use:
            view = in_use.enter_context(self.views.open(commit, beneath, draft.folder))
            done = self._run(view, commands, is_trusted)
            if done.setup_failure or not self._can_keep:
                if is_trusted and not done.setup_failure:
                    self._keep_caches([draft], stack)
                stack.push(in_use.pop_all())
                return done
            saved = done.worktree.save(draft.tracked, draft.built)
        self._keep(draft, done, beneath, saved.changed)
        return draft

    def _run(self, view: Environment, commands: _Commands, is_trusted: bool) -> Environment:
        """Runs the commands with a network, up to the first that fails."""
        mounts = view.spec.mounts
        with self.proxy(is_trusted) as proxy, view.with_writable_git() as writable:
            view = writable.with_proxy(proxy)
            for stage, command in commands:
                runner = view if stage == "setup" else view.without_services()
                result = runner.shell(command, seconds=COMMAND_MINUTES * 60)
                failed = result.exit_code != 0
                self.record(Preparation(stage=stage, what=command, seconds=result.seconds, failed=failed))
                view = view.with_new_virtualenv()
                if failed:
                    view = replace(view, setup_failure=_failure(stage, command, result, set(proxy.refused)))
                    break
        if is_trusted:
            self.known_hosts.add(proxy.used)
        return replace(view, spec=replace(view.spec, proxy=None, mounts=mounts))

    def _keep(
        self, draft: Snapshot, done: Environment, beneath: list[Snapshot], changed: Sequence[str]
    ) -> None:
        record = SnapshotRecord(
            parents=[each.folder for each in stacked(beneath)] if self.views.use_overlay else [],
            changed=list(changed),
            virtualenv=done.virtualenv,
            hosts=sorted(host for proxy in done.proxies for host in proxy.used),
        )
        draft.keep(record)
        self.make_room()

    def _with_caches(self, snapshots: list[Snapshot], stack: ExitStack, *, wait: bool) -> list[Snapshot]:
        """Adds the caches. `wait` first sets the default branch up, which fills them and learns its hosts."""
        found = self._find_caches(stack)
        if not found and wait:
            with self._trusted_lock, ExitStack() as trusted:
                found = self._find_caches(stack)
                if not found and not self._tried_trusted:
                    built = self.build(self.trusted, trusted)
                    if built and isinstance(built, list):
                        self._keep_caches(built, stack)
                    found = self._find_caches(stack)
        if not found:
            return snapshots
        self.known_hosts.add(found.record.hosts)
        return [found, *snapshots]

    def _find_caches(self, stack: ExitStack) -> Snapshot | None:
        return self.shared_store.find(self._caches_key, stack, lambda record: self._trusts(record.commit))

    def _trusts(self, commit: str) -> bool:
        if commit not in self._trusted_commits:
            mirror = self.views.mirror
            if commit == self.trusted or (mirror.has(commit) and mirror.is_ancestor(commit, self.trusted)):
                self._trusted_commits.add(commit)
        return commit in self._trusted_commits

    def _keep_caches(self, trusted: list[Snapshot], stack: ExitStack) -> None:
        with self.shared_store.making(self._caches_key):
            if self._find_caches(stack):
                return
            draft = self.shared_store.draft(self._caches_key, stack)
            try:
                for layer in stacked(trusted):
                    caches.collect(layer, draft)
                draft.keep(SnapshotRecord(hosts=sorted(self.known_hosts.all()), commit=self.trusted))
            except OSError:  # As when the disk is full. The only cost is more downloads.
                self._tried_trusted = True
        self.make_room()

    def _commands(self, stage: str) -> _Commands:
        stages: Mapping[str, list[str] | None] = {"install": self.policy.install, "setup": self.policy.setup}
        return [(stage, command) for command in stages[stage] or ()]

    @property
    def _can_keep(self) -> bool:
        """Without a sandbox each worktree has another path, and a virtualenv names the one it was made in."""
        return not isinstance(self.views.sandbox, Unconfined)

    @cached_property
    def _snapshot_key(self) -> str:
        return digest(self.install_key, self.views.use_overlay)

    @cached_property
    def _trusted_manifests_key(self) -> str:
        return digest(self._snapshot_key, self.manifests_key(self.trusted))

    @cached_property
    def _caches_key(self) -> str:
        return digest("caches", self._trusted_manifests_key, self.policy.setup)


def _has_local_python_package(draft: Snapshot) -> bool:
    """Whether a package was installed from the worktree. Built without its sources, it would be empty."""
    records = ["-type", "f", "(", "-name", "direct_url.json", "-o", "-name", "*.egg-link", ")"]
    search = ["-exec", "grep", "-lE", f"(^|file://){WORKTREE}", "{}", "+"]
    return bool(
        subprocess.run(["find", draft.folder, *records, *search], capture_output=True, check=False).stdout
    )


def _failure(stage: str, command: str, result: CommandResult, refused: set[str]) -> str:
    ending = f"ran over {COMMAND_MINUTES} minutes" if result.timed_out else f"exited with {result.exit_code}"
    parts = [f"The {stage} command `{command}` {ending}.", excerpt(result.output, 2500)]
    if refused:
        parts.append(
            f"{REFUSED} {', '.join(sorted(refused)[:10])}. It reaches the public hosts that the "
            "default branch's `install` and `setup` use, and from `autonomy: medium` the policy's `hosts`. "
            "The operator can add to `sandbox.hosts`."
        )
    return "\n".join(filter(None, parts))
