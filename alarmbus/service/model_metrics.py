"""The model that a service has, as metrics."""

from alarmbus.redis.models import Edition
from alarmbus.service.metrics import Registry

_NO_MODEL = Edition(version=0, published_ms=0, groups=0, activations=0, size_bytes=0)


class ModelMetrics:
    def __init__(self, registry: Registry) -> None:
        self._version = registry.gauge(
            "model_version", "The version of the model in use; 0 if there is none."
        )
        self._groups = registry.gauge("model_groups", "Its groups.")
        self._activations = registry.gauge("model_activations", "The activations that it was mined from.")
        self._size = registry.gauge("model_size_bytes", "Its size in Redis.")
        self._held = registry.gauge("model_held", "1 while an engineer holds it in use.")
        self._published = registry.gauge("model_published_timestamp_seconds", "When it was published.")

    def show(self, edition: Edition | None) -> None:
        edition = edition or _NO_MODEL
        self._version.set(edition.version)
        self._groups.set(edition.groups)
        self._activations.set(edition.activations)
        self._size.set(edition.size_bytes)
        self._held.set(edition.held)
        self._published.set(edition.published_ms / 1000)
