"""The present by the plant's clock, which may be far from ours."""

from msgspec import Struct

from monitor.service.merge import Release

STATE_FORMAT = 1
_IN_FLIGHT_MS = 2000


class PlantClock(Struct):
    """It shows the latest alarm's time at the moment that alarm reached Kafka, and runs on from there."""

    format: int = STATE_FORMAT
    event_ms: int | None = None
    written_ms: int = 0
    spoke_ms: int | None = None
    """When the last sound message of any kind reached Kafka."""

    def hear(self, release: Release) -> None:
        for chunk in release.chunks:
            if chunk.records > len(chunk.rejections):
                self.spoke_ms = max(self.spoke_ms or 0, chunk.written_ms)
        if release.alarms and (self.event_ms is None or release.alarms[-1].time_ms >= self.event_ms):
            self.event_ms = release.alarms[-1].time_ms
            self.written_ms = max(self.written_ms, *(c.written_ms for c in release.chunks if c.alarms))

    def at(self, wall_ms: int) -> int | None:
        return None if self.event_ms is None else self.event_ms + max(0, wall_ms - self.written_ms)

    def surely_past(self, surveyed_ms: int) -> int | None:
        """No earlier alarm is on its way, given that all that was in Kafka at `surveyed_ms` is matched."""
        return self.at(surveyed_ms - _IN_FLIGHT_MS)
