"""Meters one node's model requests against the run's budget and its installation's."""

from dataclasses import dataclass, field

from zerowright.core.errors import AgentFault
from zerowright.core.runs.steps import Resumed
from zerowright.core.spend import Spend
from zerowright.engine.runs.claim import RunClaim
from zerowright.ledger import spending


@dataclass
class BudgetMeter:
    claim: RunClaim
    spent: Spend = field(default_factory=Spend)

    def charge(self, spend: Spend) -> None:
        self.spent += spend
        with self.claim.services.ledger.transaction() as tx:
            spending.charge(tx, self.claim.run.id, self.claim.run.order.account, spend)

    def require_budget(self) -> None:
        """Raises once a budget is spent. Called before a request, so that no paid-for answer is lost."""
        run, limits = self.claim.run, self.claim.run.pins.limits
        with self.claim.services.ledger.transaction() as tx:
            total, today = spending.of_run(tx, run.id), spending.in_last_day(tx, run.order.account)
        # The day's limits are the operator's as they are now, so that raising them lets a paused run go on.
        daily = self.claim.services.config.limits
        before = resumed.spent if (resumed := run.latest(Resumed)) else Spend()
        renew, wait = "Resuming grants as much again.", "Resume later, or have the operator raise it."
        budgets = {
            "run_tokens": (total.tokens - before.tokens, limits.run_tokens, renew),
            "run_dollars": (total.dollars - before.dollars, limits.run_dollars, renew),
            "daily_tokens": (today.tokens, daily.daily_tokens, wait),
            "daily_dollars": (today.dollars, daily.daily_dollars, wait),
        }
        for name, (used, limit, advice) in budgets.items():
            if used >= limit:
                raise AgentFault("limit", f"The budget `limits.{name}`, {limit:,.10g}, is spent. {advice}")
