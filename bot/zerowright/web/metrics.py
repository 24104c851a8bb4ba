"""`GET /metrics`, for Prometheus."""

import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from zerowright.engine.queue.lease import DEAD_SECONDS
from zerowright.ledger import statistics, workers
from zerowright.ledger.database import Ledger
from zerowright.ledger.rate_limits import quotas


@dataclass
class LedgerCollector(Collector):
    ledger: Ledger

    def collect(self) -> Iterator[Metric]:
        with self.ledger.transaction() as tx:
            queues, now = statistics.queues(tx), time.time()
            depths = {name: depth for name, (depth, _) in queues.items()}
            ages = {name: now - (since or now) for name, (_, since) in queues.items()}
            yield _gauge("deliveries", "Stored webhooks.", "state", statistics.deliveries_by_state(tx))
            yield _gauge("queue_depth", "What waits to be done.", "queue", depths)
            yield _gauge("queue_age_seconds", "How long the oldest has waited.", "queue", ages)
            yield _gauge("runs", "Runs.", "outcome", statistics.runs_by_outcome(tx))
            yield _gauge("github_quota_remaining", "API requests left this hour.", "installation", quotas(tx))
            yield _gauge(
                "sink_failures",
                "Notifications whose last attempt failed.",
                "sink",
                statistics.failing_sinks(tx),
            )
            yield GaugeMetricFamily("zerowright_workers", "Live workers.", workers.count(tx, DEAD_SECONDS))
            for unit in ("tokens", "dollars"):
                yield CounterMetricFamily(
                    f"zerowright_spend_{unit}", "Spent on models.", statistics.spent(tx, unit)
                )


def _gauge(name: str, meaning: str, label: str, values: Mapping[str, float]) -> Metric:
    family = GaugeMetricFamily(f"zerowright_{name}", meaning, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family
