"""The hosts that the default branch's `install` and `setup` have reached. Other commits may too."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from zerowright.ledger.repo_cache import RepoCache

_KEY = "setup-hosts"


@dataclass(frozen=True)
class KnownHosts:
    repo_cache: RepoCache
    folder: Path

    def all(self) -> frozenset[str]:
        return frozenset(json.loads(self.repo_cache.get(_KEY) or "[]"))

    def add(self, hosts: Iterable[str]) -> None:
        """None is ever dropped, since a warm cache hides some that a cold one needs."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self.folder / "hosts.lock"):
            if new := set(hosts) - (known := self.all()):
                self.repo_cache.put(_KEY, json.dumps(sorted(known | new)))
