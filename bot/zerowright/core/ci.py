"""What a commit's CI comes to."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

CiState = Literal["pending", "passed", "failed"]


@dataclass(frozen=True)
class CiResult:
    """A check run, a commit status or a workflow run."""

    name: str
    outcome: CiState
    output: str = ""
    job: int | None = None
    """The Actions job whose log says more."""
    rerun: int | None = None
    """The workflow run that has failed on its first attempt, and could be given another."""


@dataclass(frozen=True)
class CiStatus:
    state: Literal["green", "waiting", "broken", "broken on base", "overdue"]
    signals: Sequence[CiResult] = ()
    """What has failed, or is awaited."""

    @property
    def names(self) -> str:
        return ", ".join(f"`{signal.name}`" for signal in self.signals[:10]) or "CI to report"


def ci_status(
    head: Sequence[CiResult],
    base: Sequence[CiResult],
    required: Collection[str],
    waited: float,
    grace: float,
    deadline: float,
) -> CiStatus:
    reported = {signal.name for signal in head}
    pending = [
        signal for signal in head if signal.outcome == "pending" and (not required or signal.name in required)
    ]
    missing = [CiResult(name, "pending") for name in sorted(required) if name not in reported]
    failed = [signal for signal in head if signal.outcome == "failed"]
    old = {signal.name for signal in base if signal.outcome == "failed"}
    names = {signal.name for signal in failed}
    pending += [signal for signal in base if signal.outcome == "pending" and signal.name in names]
    # A repair is better for knowing all that fails, here and on base. A missing job may never come.
    if failed and (not pending or waited >= deadline):
        new = [signal for signal in failed if signal.name not in old]
        return CiStatus("broken", new) if new else CiStatus("broken on base", failed)
    # With no list of what must report, early green may be incomplete. Silence is green only if base is too.
    settled = bool(required) or (waited >= grace and (bool(head) or not base))
    if settled and not pending and not missing:
        return CiStatus("green")
    return CiStatus("overdue" if waited >= max(deadline, grace) else "waiting", [*pending, *missing])
