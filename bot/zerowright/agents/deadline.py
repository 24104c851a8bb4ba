"""The time that an agent has left, across all of its attempts."""

import time

from zerowright.core.errors import AgentFault


class Deadline:
    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._end = time.monotonic() + seconds

    def remaining(self) -> float:
        """Raises the fault once no time is left."""
        seconds = self._end - time.monotonic()
        if seconds <= 0:
            raise self.fault()
        return seconds

    def fault(self) -> AgentFault:
        return AgentFault(
            "timeout",
            f"The agent did not finish in {self._seconds / 60:.4g} minutes. "
            "Split the task, or raise `limits.node_minutes` in config.yml.",
        )
