"""What a run fixes when it starts, so that nothing which happens later changes its rules."""

from zerowright.core.config import RunLimits
from zerowright.core.graph import Workflow
from zerowright.core.identity import Identity
from zerowright.core.model import Record
from zerowright.core.policy import Policy
from zerowright.core.precedent import Precedent


class Pins(Record):
    default_branch: str
    trusted: str
    """The default branch's commit, from which the policy, graphs and instructions were read."""
    base_branch: str
    base: str
    start: str
    """The commit on which work begins."""
    branch: str | None = None
    """The branch that holds `start`, when the work goes onto an existing pull request."""
    policy: Policy
    workflow: Workflow
    limits: RunLimits
    author: Identity
    instructions: str = ""
    notes: list[str] = []
    precedent: Precedent = Precedent()
    accepted_by: str | None = None
    """Who accepted the grade of `start` in an earlier run."""
