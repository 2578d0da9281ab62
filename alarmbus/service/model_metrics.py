"""The model that a service has, as metrics."""

from prometheus_client import CollectorRegistry, Gauge

from alarmbus.redis.models import Edition

_NO_MODEL = Edition(version=0, published_ms=0, groups=0, activations=0, size_bytes=0)


class ModelMetrics:
    def __init__(self, registry: CollectorRegistry) -> None:
        def gauge(name: str, text: str) -> Gauge:
            return Gauge(f"fdep_model_{name}", text, registry=registry)

        self._version = gauge("version", "The version of the model in use; 0 if there is none.")
        self._groups = gauge("groups", "Its groups.")
        self._activations = gauge("activations", "The activations that it was mined from.")
        self._size = gauge("size_bytes", "Its size in Redis.")
        self._held = gauge("held", "1 while an engineer holds it in use.")
        self._published = gauge("published_timestamp_seconds", "When it was published.")

    def show(self, edition: Edition | None) -> None:
        edition = edition or _NO_MODEL
        self._version.set(edition.version)
        self._groups.set(edition.groups)
        self._activations.set(edition.activations)
        self._size.set(edition.size_bytes)
        self._held.set(edition.held)
        self._published.set(edition.published_ms / 1000)
