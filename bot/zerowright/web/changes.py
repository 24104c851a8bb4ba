"""Reads what a run changed from its repository's mirror, and remembers the latest answers."""

from functools import lru_cache

from zerowright.core.errors import ZerowrightError
from zerowright.core.runs.finding_history import FollowedFinding, followed_findings
from zerowright.core.runs.run import Run
from zerowright.engine.commits import restored_mirror
from zerowright.engine.services import Services
from zerowright.ledger import runs
from zerowright.web import diff_view
from zerowright.web.diff_view import DiffFile, PlacedFinding


class Changes:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._files = lru_cache(maxsize=8)(self._read_files)
        self._edits = lru_cache(maxsize=256)(self._read_edits)

    def files(self, run: Run) -> dict[str, DiffFile] | None:
        """The files of the run's diff, by their anchors. None if its commits cannot be fetched."""
        if not run.pinned or run.base == run.head:
            return {}
        try:
            return self._files(run.id, run.base, run.head)
        except ZerowrightError:
            return None

    def findings(self, run: Run) -> list[PlacedFinding]:
        """The findings of every round, each where its line is now. Call `files` first: it fetches."""
        return [self._placed(run, followed) for followed in followed_findings(run)] if run.pinned else []

    def _placed(self, run: Run, followed: FollowedFinding) -> PlacedFinding:
        path = followed.finding.path
        if not path or followed.commit == run.head:
            return diff_view.placed(followed, edits="")
        try:
            return diff_view.placed(followed, self._edits(run.order.home, followed.commit, run.head, path))
        except ZerowrightError:  # That round's commit is no longer kept.
            return PlacedFinding(followed, path, None)

    def _read_files(self, run_id: str, base: str, head: str) -> dict[str, DiffFile]:
        services = self._services
        with services.ledger.transaction() as tx:
            run = runs.load(tx, run_id)
            is_pruned = run.changed and not runs.bundled_commits(tx, run.id)
        # Fetching the repository again would not bring a pruned commit back.
        mirror = services.mirror(run.order.home) if is_pruned else restored_mirror(services, run)
        if not mirror.has(head):
            raise ZerowrightError(f"{head} is no longer kept.")
        return diff_view.files(services.redact(mirror.diff(base, head)))

    def _read_edits(self, home: str, old: str, new: str, path: str) -> str:
        if "\0" in path:  # A reviewer wrote the path, and no argument can hold this character.
            return ""
        return self._services.redact(self._services.mirror(home).diff(old, new, [path], context=0))
