"""What earlier reviews of a pull request found, so that a later one repeats nothing and forgets nothing."""

from collections.abc import Collection, Mapping, Sequence

from zerowright.core.records import Record
from zerowright.core.runs.steps import CheckedFinding


class EarlierFindings(Record):
    commit: str | None = None
    """The commit that was last reviewed."""
    open: list[CheckedFinding] = []
    dismissed: list[CheckedFinding] = []
    """The findings whose threads a maintainer resolved."""
    review_owed: bool = False
    """An agent's change is on the pull request, and no review has finished since."""
    too_large: list[str] = []
    """The files that did not fit in the last review's diff."""

    @property
    def blocks(self) -> bool:
        return any(finding.severity == "blocker" for finding in self.open)

    def reconcile(
        self, found: Sequence[CheckedFinding], fixed: Mapping[str, bool], touched: Collection[str]
    ) -> list[CheckedFinding]:
        """The findings that stand now: the new ones, and the open ones that are not fixed.

        `fixed` is the reviewer's verdict on open findings, by key. Where it gives none, a finding
        counts as fixed only if its file changed: being overlooked once must not clear a blocker.
        """
        dismissed = {old.key: old for old in self.dismissed}
        found = [_with_new_id_if_worse(finding, dismissed) for finding in found]
        found_again = {finding.key for finding in found}
        blocking = {finding.key for finding in found if finding.severity == "blocker"}
        standing = []
        for old in self.open:
            changed = old.path in touched if old.path else bool(touched)
            if old.key in found_again or not fixed.get(old.key, changed):
                severity = "blocker" if old.key in blocking else old.severity
                standing.append(old.model_copy(update={"posted": True, "severity": severity}))
        known = {old.key for old in [*self.open, *self.dismissed]}
        return [*standing, *(finding for finding in found if finding.key not in known)]


def _with_new_id_if_worse(finding: CheckedFinding, dismissed: Mapping[str, CheckedFinding]) -> CheckedFinding:
    """A dismissal does not cover a finding that is now a blocker, or now reproduced.

    Under its old id, the resolved thread would dismiss it again.
    """
    while (old := dismissed.get(finding.key)) and _is_worse(finding, old):
        finding = finding.model_copy(update={"id": f"{old.key}a"})
    return finding


def _is_worse(finding: CheckedFinding, old: CheckedFinding) -> bool:
    now_blocks = finding.severity == "blocker" and old.severity != "blocker"
    return now_blocks or (finding.script == "fails" and old.script != "fails")
