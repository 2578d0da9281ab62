"""Declares a service's metrics. docs/metrics.md lists them."""

from collections.abc import Iterable, Sequence

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram


class Registry(CollectorRegistry):
    """Names are given without their `fdep_`."""

    def counter(self, name: str, text: str) -> Counter:
        return Counter(f"fdep_{name}", text, registry=self)

    def counters(self, name: str, text: str, label: str, values: Iterable[str]) -> dict[str, Counter]:
        """One for each value of the label. All are shown from the start, so that a first rise is seen."""
        family = Counter(f"fdep_{name}", text, [label], registry=self)
        return {value: family.labels(value) for value in values}

    def gauge(self, name: str, text: str, *labels: str) -> Gauge:
        return Gauge(f"fdep_{name}", text, labels, registry=self)

    def histogram(self, name: str, text: str, buckets: Sequence[float]) -> Histogram:
        return Histogram(f"fdep_{name}", text, buckets=buckets, registry=self)
