"""Puts the alarms of several partitions into the order of the plant's time. Pure: time is an argument.

An alarm is held while another partition may yet bring an earlier one. That is so while that partition
has unread records. For an old log that is being fed just now it is also so for a moment after it has none,
as the producer's batches reach the partitions out of step. Live alarms wait for nothing else.

An alarm's place in that order is its time by the plant's clock, so a site whose own clock is slow or fast
neither waits for the others nor holds them up.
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
from monitor.service.clock import SLOW_MS, PlantClock, not_ahead

SETTLE_MS = 2000
"""How far a producer's partitions may be out of step."""
_MOST_RECORDS_HELD = 200_000
_ALARMS_IN_A_TURN = 2000
_NEVER = -(2**62)

_time = attrgetter("time_ms")


@dataclass
class Release:
    alarms: list[Alarm] = field(default_factory=list)
    """Sorted by the plant's time."""
    chunks: list[Chunk] = field(default_factory=list)
    """Those that were drawn on."""
    changes: Changes = field(default_factory=dict)
    rejections: list[Rejection] = field(default_factory=list)


@dataclass
class _HeldChunk:
    chunk: Chunk
    alarms: list[Alarm]
    arrivals: list[int]
    reach: list[int]
    """For each alarm, the latest time in its partition so far: alarms leave in the order of their offsets."""
    live: bool
    used: int = 0


@dataclass
class _PartitionQueue:
    reach: int
    held: deque[_HeldChunk] = field(default_factory=deque)
    records: int = 0
    fed_old_ms: int = _NEVER
    """When alarms from long ago were last written to it."""


class Merge:
    def __init__(self, partitions: Iterable[TopicPartition], clock: PlantClock, clock_ms: int | None) -> None:
        """`clock` is told of each alarm as it is released. `clock_ms` is how far the matcher has come."""
        self._clock = clock
        self._clock_ms = _NEVER if clock_ms is None else clock_ms
        self._queues = {partition: _PartitionQueue(self._clock_ms) for partition in partitions}
        self._bound: float = math.inf
        self.has_more = False
        """Whether the last release was cut short for its size alone."""

    @property
    def records(self) -> int:
        """Read, and not yet all released."""
        return sum(queue.records for queue in self._queues.values())

    @property
    def oldest_arrival_ms(self) -> int | None:
        firsts = [queue.held[0] for queue in self._queues.values() if queue.held]
        return min((held.arrivals[held.used] for held in firsts if held.arrivals), default=None)

    def add(self, chunk: Chunk, now_ms: int) -> None:
        queue = self._queues[chunk.partition]
        self._clock.note_messages(chunk, now_ms)
        arrivals = self._clock.arrivals(chunk.stamps, now_ms)
        alarms = not_ahead(chunk.alarms, arrivals)
        reach = list(map(_time, alarms))
        if behind_ms := self._clock.behind_ms:
            reach = [
                min(alarm.time_ms + behind_ms[alarm.site], arrived_ms)
                if alarm.site in behind_ms
                else alarm.time_ms
                for alarm, arrived_ms in zip(alarms, arrivals, strict=True)
            ]
        if reach and (reach[0] < queue.reach or reach != sorted(reach)):
            reach = list(accumulate(reach, max, initial=queue.reach))[1:]
        queue.reach = reach[-1] if reach else queue.reach
        # Late alarms say nothing of the stream's age: the first that moves the clock does.
        news = bisect_right(reach, self._clock_ms)
        live = news < len(reach) and reach[news] >= now_ms - SLOW_MS
        if news < len(reach) and not live:
            queue.fed_old_ms = chunk.written_ms
        queue.held.append(_HeldChunk(chunk, alarms, arrivals, reach, live))
        queue.records += chunk.records

    def release(self, is_behind: Callable[[TopicPartition], bool], surveyed_ms: int) -> Release:
        """`is_behind` must take account of every record that was written by `surveyed_ms`."""
        safe = self._safe_before(is_behind, surveyed_ms - SETTLE_MS)
        self._bound = min(safe, *map(self._end_of_turn, self._queues.values()))
        self.has_more = self._bound < safe
        release, arrivals, reach = Release(), list[int](), list[int]()
        for queue in self._queues.values():
            while queue.held and self._draw(queue.held[0], release, arrivals, reach):
                queue.records -= queue.held.popleft().chunk.records
        if release.alarms:
            order = sorted(range(len(reach)), key=reach.__getitem__)
            release.alarms = [release.alarms[place] for place in order]
            self._clock.note_alarms(release.alarms, [arrivals[place] for place in order])
            behind_ms = self._clock.behind_ms
            release.alarms.sort(key=(lambda a: a.time_ms + behind_ms.get(a.site, 0)) if behind_ms else _time)
            self._clock_ms = max(self._clock_ms, reach[order[-1]])
        return release

    def crowded(self) -> list[TopicPartition]:
        """The partitions to pause: they are ahead of the others, and hold their share of memory."""
        share = _MOST_RECORDS_HELD // len(self._queues)
        return [p for p, queue in self._queues.items() if queue.records > share and queue.reach > self._bound]

    def _safe_before(self, is_behind: Callable[[TopicPartition], bool], settled_ms: int) -> float:
        queues = self._queues.values()
        settled = [h for queue in queues for h in queue.held if h.reach and h.chunk.written_ms <= settled_ms]
        feeding = any(queue.fed_old_ms > settled_ms for queue in queues) and not any(h.live for h in settled)
        all_in_before = max((held.reach[-1] + 1 for held in settled), default=_NEVER)
        bound: float = math.inf
        for partition, queue in self._queues.items():
            # Alarms with one time go together, unless there is no end to them.
            reach = queue.reach + (queue.records > _MOST_RECORDS_HELD)
            if is_behind(partition) or (feeding and queue.fed_old_ms > settled_ms):
                bound = min(bound, reach)
            elif feeding:
                bound = min(bound, max(reach, all_in_before))
        return bound

    def _end_of_turn(self, queue: _PartitionQueue) -> float:
        """Releases are kept small, so that a backlog never holds up a new model, a heartbeat or a stop."""
        left = _ALARMS_IN_A_TURN // len(self._queues)
        for held in queue.held:
            if held.used + left < len(held.reach):
                return held.reach[held.used + left] + 1
            left -= len(held.reach) - held.used
        return math.inf

    def _draw(self, held: _HeldChunk, release: Release, arrivals: list[int], reach: list[int]) -> bool:
        """True if that was the last of the chunk."""
        chunk, until = held.chunk, bisect_left(held.reach, self._bound, held.used)
        finished = until == len(held.reach)
        if finished or until > held.used:
            release.alarms += held.alarms[held.used : until]
            arrivals += held.arrivals[held.used : until]
            reach += held.reach[held.used : until]
            release.chunks.append(chunk)
            release.changes |= chunk.changes if finished else chunk.changes_until(until)
            release.rejections += chunk.rejections if finished else ()
            held.used = until
        return finished
