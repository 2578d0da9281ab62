"""Brings announced warnings to Alertmanager and a webhook, at least once, without ever blocking the caller.

Delivery never touches Redis, so it goes on while Redis is down. What is still to be sent is saved by the
monitor, in its checkpoint, so it outlives a crash and passes to whoever takes over.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Self

import msgspec
from prometheus_client import CollectorRegistry
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from pydantic import SecretStr

from alarmbus.formats import decode_stored
from alarmbus.settings.delivery import DeliverySettings
from alarmbus.warning import WarningEvent
from monitor.delivery.alertmanager import Alertmanager
from monitor.delivery.courier import Courier
from monitor.delivery.parcel import PARCEL_FORMAT, Parcel, Receiver
from monitor.delivery.queue import Ledger
from monitor.delivery.webhook import Webhook


class Outbox:
    """The deliveries of one state partition."""

    def __init__(self, couriers: Sequence[Courier]) -> None:
        self._ledgers = {courier: Ledger() for courier in couriers}

    def offer(self, events: Sequence[WarningEvent]) -> None:
        """Give it all events, before the checkpoint that holds them: the unannounced end earlier alerts."""
        for courier, ledger in self._ledgers.items():
            for event in events:
                courier.queue.add(courier.receiver.pack(event, courier.queue.held), ledger)

    def take_changes(self) -> dict[str, bytes | None]:
        """Opaque fields for a hash, changed since the last call; None deletes."""
        return {
            f"{courier.receiver.name}:{key}": msgspec.json.encode(parcel) if parcel else None
            for courier, ledger in self._ledgers.items()
            for key, parcel in courier.queue.take_changes(ledger).items()
        }

    def restore(self, fields: Mapping[str, bytes]) -> None:
        for courier, ledger in self._ledgers.items():
            parcels = [
                decode_stored("a pending delivery", data, Parcel, PARCEL_FORMAT)
                for field, data in fields.items()
                if field.startswith(f"{courier.receiver.name}:")
            ]
            courier.queue.add(sorted(parcels, key=lambda each: (each.event.raised, each.event.seq)), ledger)

    def close(self) -> None:
        """Leaves what is pending to the partition's next owner."""
        for courier, ledger in self._ledgers.items():
            courier.queue.forget(ledger)


class Delivery:
    def __init__(self, settings: DeliverySettings, registry: CollectorRegistry) -> None:
        self._couriers = [Courier(receiver, settings) for receiver in _receivers(settings)]
        registry.register(self)

    def outbox(self) -> Outbox:
        return Outbox(self._couriers)

    def collect(self) -> Iterator[Metric]:
        outcomes = CounterMetricFamily(
            "fdep_deliveries", "Events and repeats sent out, by outcome.", labels=["receiver", "outcome"]
        )
        retries = CounterMetricFamily("fdep_delivery_retries", "Requests that failed.", labels=["receiver"])
        waiting = GaugeMetricFamily("fdep_deliveries_waiting", "Events not yet sent.", labels=["receiver"])
        for courier in self._couriers:
            name = courier.receiver.name
            outcomes.add_metric([name, "delivered"], courier.counts["delivered"])
            outcomes.add_metric([name, "refused"], courier.counts["refused"])
            outcomes.add_metric([name, "dropped"], courier.queue.dropped)
            retries.add_metric([name], courier.counts["retried"])
            waiting.add_metric([name], len(courier.queue.waiting))
        yield from (outcomes, retries, waiting)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for courier in self._couriers:
            courier.stop()


def _receivers(settings: DeliverySettings) -> Iterator[Receiver]:
    if settings.alertmanager_url:
        yield Alertmanager(settings.alertmanager_url.get_secret_value(), _text(settings.alertmanager_token))
    if settings.webhook_url:
        yield Webhook(settings.webhook_url.get_secret_value(), _text(settings.webhook_token))


def _text(secret: SecretStr | None) -> str | None:
    return secret.get_secret_value() if secret else None
