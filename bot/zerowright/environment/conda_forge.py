"""Installs packages from conda-forge into a folder, without root and without running any of their scripts."""

import asyncio
import re
from collections.abc import Coroutine, Sequence
from pathlib import Path
from threading import Event
from typing import TypeVar

import rattler

from zerowright.core.errors import Cancelled, ConfigError
from zerowright.core.text import clip, one_line
from zerowright.environment.versions import Version, format_version, parse_version

_CHANNELS = ["conda-forge"]
_MINUTES = 20
_RELEASE = re.compile(r"\d+(\.\d+)*")

_T = TypeVar("_T")


class CondaForge:
    """Raises `ConfigError` when conda-forge cannot be reached, or a package cannot be installed."""

    def __init__(self, cache: Path, cancel: Event) -> None:
        self._cache, self._cancel = cache, cancel
        self._gateway = rattler.Gateway(cache_dir=cache / "index")
        self._platform = rattler.Subdir.current()

    def versions(self, package: str) -> set[Version]:
        """The package's releases for this machine, without pre-releases."""
        query = self._gateway.query(_CHANNELS, [self._platform, "noarch"], [package], recursive=False)
        names = {str(record.version) for records in self._wait(query) for record in records}
        return {parse_version(name) for name in names if _RELEASE.fullmatch(name)}

    def install(
        self, package: str, version: Version, prefix: Path, *, extras: Sequence[str], alone: bool
    ) -> None:
        """`alone` leaves out the package's dependencies."""
        specs = [f"{package} =={format_version(version)}"]
        specs += [extra.format(platform=self._platform) for extra in extras]
        machine = rattler.VirtualPackage.detect()
        records = self._wait(rattler.solve(_CHANNELS, specs, self._gateway, virtual_packages=machine))
        if alone:
            records = [record for record in records if record.name.normalized == package]
        cache = self._cache / "packages"
        self._wait(rattler.install(records, prefix, cache, execute_link_scripts=False, show_progress=False))

    def _wait(self, work: Coroutine[object, object, _T]) -> _T:
        async def until_cancelled() -> _T:
            task = asyncio.create_task(asyncio.wait_for(work, _MINUTES * 60))
            while not task.done():
                if self._cancel.is_set():
                    raise Cancelled
                await asyncio.wait([task], timeout=0.2)
            return task.result()

        try:
            return asyncio.run(until_cancelled())
        except Cancelled:
            raise
        except Exception as error:  # Rattler's errors share no narrower base.
            raise ConfigError(clip(one_line(str(error)), 300) or f"it took over {_MINUTES} minutes") from None
