"""A backtest's results: for each trial and for each runtime, as text and as JSON."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from zerowright.cli.backtest.trials import Score, Trial
from zerowright.core.spend import Spend
from zerowright.core.text import count

CAVEATS = (
    "A commit's message, or an issue that was edited later, can give the fix away.",
    "A model may have seen a public repository in training, and a worker can download its later releases.",
    "The real tests may demand names that the task never gave, and so fail a correct change.",
)

_Z = statistics.NormalDist().inv_cdf(0.975)


@dataclass(frozen=True)
class Share:
    """A count out of a total."""

    count: int
    of: int

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% Wilson score interval, which also holds for small totals and for counts of zero."""
        if not self.of:
            return 0, 1
        middle = self.count + _Z**2 / 2
        spread = _Z * math.sqrt(self.count * (self.of - self.count) / self.of + _Z**2 / 4)
        return max(0, (middle - spread) / (self.of + _Z**2)), min(1, (middle + spread) / (self.of + _Z**2))

    def as_text(self, total: str) -> str:
        low, high = self.interval
        interval = f" (95% interval: {low:.0%} to {high:.0%})" if self.of else ""
        return f"{self.count} of {count(self.of, total)}{interval}"

    def as_json(self) -> dict[str, object]:
        return {"count": self.count, "of": self.of, "interval": [round(each, 3) for each in self.interval]}


@dataclass(frozen=True)
class Summary:
    """One runtime's finished trials, added up."""

    runtime: str
    scores: Sequence[Score]

    @property
    def resolved(self) -> Share:
        return Share(sum(each.resolved for each in self.scores), len(self.scores))

    @property
    def verified_and_resolved(self) -> Share:
        return Share(sum(each.verified and each.resolved for each in self.scores), len(self.scores))

    @property
    def verified_not_resolved(self) -> Share:
        """Zerowright's false passes, out of the runs that it verified."""
        verified = [each for each in self.scores if each.verified]
        return Share(sum(not each.resolved for each in verified), len(verified))

    @property
    def spend(self) -> Spend:
        return sum((each.spend for each in self.scores), Spend())

    @property
    def seconds(self) -> float:
        return sum(each.seconds for each in self.scores)

    def as_text(self) -> str:
        cases, dollars = len(self.scores), self.spend.dollars
        cost = f"${dollars:,.2f} in all, ${dollars / cases:,.2f} a case" if dollars else _unpriced(self.spend)
        lines = {
            "Resolved": self.resolved.as_text("case"),
            "Verified and resolved": self.verified_and_resolved.as_text("case"),
            "Verified but not resolved": self.verified_not_resolved.as_text("verified run"),
            "Cost": cost,
            "Time": f"{_duration(self.seconds)} in all, {_duration(self.seconds / cases)} a case",
        }
        return "\n".join([f"Runtime {self.runtime}", *(f"  {name:27}{text}" for name, text in lines.items())])

    def as_json(self) -> dict[str, object]:
        return {
            "runtime": self.runtime,
            "resolved": self.resolved.as_json(),
            "verified_and_resolved": self.verified_and_resolved.as_json(),
            "verified_not_resolved": self.verified_not_resolved.as_json(),
            "dollars": round(self.spend.dollars, 4),
            "seconds": round(self.seconds, 1),
        }


def summaries(trials: Sequence[Trial]) -> list[Summary]:
    """A summary for each runtime that has finished a trial."""
    scores: dict[str, list[Score]] = {}
    for trial in trials:
        if score := trial.score:
            scores.setdefault(trial.runtime, []).append(score)
    return [Summary(*each) for each in scores.items()]


def as_json(trials: Sequence[Trial], *, with_unfinished: bool) -> dict[str, object]:
    """The `--json` document. An unfinished trial has null for each result."""
    return {
        "cases": [_trial_as_json(each) for each in trials if with_unfinished or each.score],
        "unfinished": sum(not each.score for each in trials),
        "runtimes": [each.as_json() for each in summaries(trials)],
        "caveats": CAVEATS,
    }


def rows(trials: Sequence[Trial]) -> list[dict[str, object]]:
    """A table's row for each finished trial."""
    return [
        {
            "commit": trial.case.name,
            "runtime": trial.runtime,
            "verified": score.verified,
            "resolved": score.resolved,
            "cost": f"${score.spend.dollars:,.2f}" if score.spend.dollars else "unknown",
            "time": _duration(score.seconds),
            "run": progress.run,
        }
        for trial in trials
        if (progress := trial.progress) and (score := progress.score)
    ]


def as_text(trials: Sequence[Trial]) -> str:
    """Each runtime's summary, and what a reader must know to judge it."""
    meaning = (
        "Resolved: the result passes the real commit's tests. Verified: Zerowright called the result good.\n"
        "Verified but not resolved is therefore Zerowright's own false-pass rate."
    )
    caveats = "\n".join(["Before you rely on these counts:", *(f"- {each}" for each in CAVEATS)])
    return "\n\n".join([*(each.as_text() for each in summaries(trials)), meaning, caveats])


def _trial_as_json(trial: Trial) -> dict[str, object]:
    progress, score = trial.progress, trial.score
    return {
        "commit": trial.case.commit.id,
        "runtime": trial.runtime,
        "verified": score and score.verified,
        "resolved": score and score.resolved,
        "dollars": score and round(score.spend.dollars, 4),
        "seconds": score and round(score.seconds, 1),
        "task": trial.case.task.title,
        "issue": trial.case.issue,
        "run": progress and progress.run,
        "ending": score and score.ending,
        "failed_tests": score and score.failed_tests,
    }


def _unpriced(spend: Spend) -> str:
    if spend.tokens:
        return f"unknown: {spend.tokens:,} tokens, of a model with no list price"
    return "unknown: no model request went through Zerowright"


def _duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:,.0f} min"
