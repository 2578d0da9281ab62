"""What a bridge has copied, rejected and perhaps missed, as metrics and as problems."""

import logging
import time
from collections import deque
from typing import get_args

import msgspec

from alarmbus.decoder import Reason
from alarmbus.service import Service
from alarmbus.settings.bridge import BridgeSettings
from alarmbus.times import now_ms, span_ms
from alarmsources.connectors.base import Batch

_RECENT_RECORDS = 100
_LOG_EVERY_S = 10

log = logging.getLogger(__name__)


class BridgeHealth:
    def __init__(self, settings: BridgeSettings, service: Service) -> None:
        self._problems, registry = service.problems, service.registry
        self._missed_for_ms = span_ms(settings.report_missed_for)
        self._alarms = registry.counter("bridge_alarms", "Activations and clears that Kafka has stored.")
        self._rejected = registry.counters(
            "bridge_rejected", "The source's records that could not be used.", "reason", get_args(Reason)
        )
        self._gaps = registry.counter("bridge_gaps", "Times that alarms may have been missed.")
        self._heard = registry.gauge(
            "bridge_source_heard_timestamp_seconds", "When the source last answered."
        )
        self._recent: deque[bool] = deque(maxlen=_RECENT_RECORDS)
        """Whether each was rejected."""
        self._log_at_s = 0.0
        self._last_rejection = ""
        self._missed: tuple[int, str] = (0, "")

    @property
    def saved(self) -> bytes:
        """What a restart must not hide."""
        return msgspec.json.encode(self._missed)

    def restore(self, saved: bytes | None) -> None:
        if saved:
            self._missed = msgspec.json.decode(saved, type=tuple[int, str])

    def count(self, batch: Batch) -> None:
        """Once Kafka has its alarms."""
        self._alarms.inc(len(batch.alarms))
        if batch.heard:
            self._heard.set_to_current_time()
        for name, message in batch.problems.items():
            self._problems.update(name, message)
        for cause in batch.missed:
            self._gaps.inc()
            self._missed = now_ms(), f"alarms may have been missed {cause}"
            # The problem is logged only when it comes, and each gap deserves its line.
            if "missed" in self._problems.current():
                log.warning("%s", self._missed[1])
        self._count_rejections(batch)
        self.report_missed()

    def report_missed(self) -> None:
        found_ms, message = self._missed
        self._problems.update("missed", message if now_ms() - found_ms < self._missed_for_ms else None)

    def _count_rejections(self, batch: Batch) -> None:
        for rejection in batch.rejections:
            self._rejected[rejection.reason].inc()
            self._last_rejection = str(rejection)
            if time.monotonic() >= self._log_at_s:
                self._log_at_s = time.monotonic() + _LOG_EVERY_S
                log.warning("rejected a record: %s", rejection)
        records = len(batch.alarms) + len(batch.rejections)
        # A large batch stands in by an even sample of itself.
        sample = min(records, _RECENT_RECORDS)
        self._recent.extend(place * records < sample * len(batch.rejections) for place in range(sample))
        rejected = sum(self._recent)
        summary = f"{rejected} of the last {len(self._recent)} records were rejected: {self._last_rejection}"
        self._problems.update("rejected", summary if 2 * rejected > len(self._recent) else None)
