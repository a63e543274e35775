"""Prometheus metrics. Each replica counts its own, and the front shows them all."""

from types import SimpleNamespace

import psutil
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, Metric, generate_latest

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)


class Metrics:
    def __init__(self) -> None:
        self._registry = own = CollectorRegistry()
        self.requests = Counter("kinetune_requests", "Requests answered.", ["route", "status"], registry=own)
        self.seconds = Histogram(
            "kinetune_request_seconds", "Time to answer.", ["route"], registry=own, buckets=_SECONDS
        )
        self.open = Gauge("kinetune_open", "Requests and streams under way.", ["kind"], registry=own)
        memory = Gauge("kinetune_memory_bytes", "The replica's resident memory.", registry=own)
        memory.set_function(lambda: psutil.Process().memory_info().rss)

    def collect(self) -> list[Metric]:
        return list(self._registry.collect())


def exposition(overall: list[Metric], by_replica: dict[str, list[Metric]]) -> bytes:
    """A replica's samples get its name as a label, so that a new replica is a new series and no counter falls."""
    merged: dict[str, Metric] = {}
    for replica, families in by_replica.items():
        for family in families:
            whole = merged.setdefault(family.name, Metric(family.name, family.documentation, family.type))
            for sample in family.samples:
                if not sample.name.endswith("_created"):
                    whole.add_sample(sample.name, sample.labels | {"replica": replica}, sample.value)
    return generate_latest(SimpleNamespace(collect=lambda: [*overall, *merged.values()]))
