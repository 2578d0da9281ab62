"""Puts the alarms of several partitions into the order of event time. Pure: time is an argument.

An alarm is held while another partition may yet bring an earlier one. That is so while that partition
has unread records. For an old log that is being fed just now it is also so for a moment after it has none,
as the producer's batches reach the partitions out of step. Live alarms wait for nothing else.
"""

import math
from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import accumulate
from operator import attrgetter

from kafka import TopicPartition

from alarmbus.alarm import Alarm
from alarmbus.kafka.partition import Changes, Chunk, Rejection
from alarmbus.times import MINUTE_MS

SETTLE_MS = 2000
"""How far a producer's partitions may be out of step."""
_LIVE_WITHIN_MS = 5 * MINUTE_MS
_MOST_RECORDS_HELD = 200_000
_ALARMS_IN_A_TURN = 6000
_NEVER = -(2**62)

_time = attrgetter("time_ms")


@dataclass
class Release:
    alarms: list[Alarm] = field(default_factory=list)
    """Sorted by time."""
    chunks: list[Chunk] = field(default_factory=list)
    """Those that were drawn on."""
    changes: Changes = field(default_factory=dict)
    rejections: list[Rejection] = field(default_factory=list)


@dataclass
class _Held:
    chunk: Chunk
    reach: list[int]
    """For each alarm, the latest time in its partition so far: alarms leave in the order of their offsets."""
    live: bool
    used: int = 0


@dataclass
class _Lane:
    reach: int
    held: deque[_Held] = field(default_factory=deque)
    records: int = 0
    fed_old_ms: int = _NEVER
    """When alarms from long ago were last written to it."""


class Merge:
    def __init__(self, partitions: Iterable[TopicPartition], clock_ms: int | None) -> None:
        self._clock_ms = _NEVER if clock_ms is None else clock_ms
        self._lanes = {partition: _Lane(self._clock_ms) for partition in partitions}
        self._bound: float = math.inf
        self.has_more = False
        """Whether the last release was cut short for its size alone."""

    @property
    def records(self) -> int:
        """Read, and not yet all released."""
        return sum(lane.records for lane in self._lanes.values())

    @property
    def oldest_written_ms(self) -> int | None:
        return min(
            (lane.held[0].chunk.written_ms for lane in self._lanes.values() if lane.held), default=None
        )

    def add(self, chunk: Chunk, now_ms: int) -> None:
        lane = self._lanes[chunk.partition]
        reach = list(map(_time, chunk.alarms))
        if reach and (reach[0] < lane.reach or reach != sorted(reach)):
            reach = list(accumulate(reach, max, initial=lane.reach))[1:]
        lane.reach = reach[-1] if reach else lane.reach
        # Late alarms say nothing of the stream's age: the first that moves the clock does.
        news = bisect_right(reach, self._clock_ms)
        live = news < len(reach) and reach[news] >= now_ms - _LIVE_WITHIN_MS
        if news < len(reach) and not live:
            lane.fed_old_ms = chunk.written_ms
        lane.held.append(_Held(chunk, reach, live))
        lane.records += chunk.records

    def release(self, is_behind: Callable[[TopicPartition], bool], surveyed_ms: int) -> Release:
        """`is_behind` must take account of every record that was written by `surveyed_ms`."""
        safe = self._safe_before(is_behind, surveyed_ms - SETTLE_MS)
        self._bound = min(safe, *map(self._end_of_turn, self._lanes.values()))
        self.has_more = self._bound < safe
        release = Release()
        for lane in self._lanes.values():
            while lane.held and self._draw(lane.held[0], release):
                lane.records -= lane.held.popleft().chunk.records
        if release.alarms:
            release.alarms.sort(key=_time)
            self._clock_ms = max(self._clock_ms, release.alarms[-1].time_ms)
        return release

    def crowded(self) -> list[TopicPartition]:
        """The partitions to pause: they are ahead of the others, and hold their share of memory."""
        share = _MOST_RECORDS_HELD // len(self._lanes)
        return [p for p, lane in self._lanes.items() if lane.records > share and lane.reach > self._bound]

    def _safe_before(self, is_behind: Callable[[TopicPartition], bool], settled_ms: int) -> float:
        lanes = self._lanes.values()
        settled = [h for lane in lanes for h in lane.held if h.reach and h.chunk.written_ms <= settled_ms]
        feeding = any(lane.fed_old_ms > settled_ms for lane in lanes) and not any(h.live for h in settled)
        all_in_before = max((held.reach[-1] + 1 for held in settled), default=_NEVER)
        bound: float = math.inf
        for partition, lane in self._lanes.items():
            # Alarms with one time go together, unless there is no end to them.
            reach = lane.reach + (lane.records > _MOST_RECORDS_HELD)
            if is_behind(partition) or (feeding and lane.fed_old_ms > settled_ms):
                bound = min(bound, reach)
            elif feeding:
                bound = min(bound, max(reach, all_in_before))
        return bound

    def _end_of_turn(self, lane: _Lane) -> float:
        """Releases are kept small, so that a backlog never holds up a new model, a heartbeat or a stop."""
        left = _ALARMS_IN_A_TURN // len(self._lanes)
        for held in lane.held:
            if held.used + left < len(held.reach):
                return held.reach[held.used + left] + 1
            left -= len(held.reach) - held.used
        return math.inf

    def _draw(self, held: _Held, release: Release) -> bool:
        """True if that was the last of the chunk."""
        chunk, until = held.chunk, bisect_left(held.reach, self._bound, held.used)
        finished = until == len(held.reach)
        if finished or until > held.used:
            release.alarms += chunk.alarms[held.used : until]
            release.chunks.append(chunk)
            release.changes |= chunk.changes if finished else chunk.changes_until(until)
            release.rejections += chunk.rejections if finished else ()
            held.used = until
        return finished
