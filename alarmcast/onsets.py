"""Which activations are onsets: the start of something new, and not chatter."""

from typing import Any

import numpy as np

from alarmbus.alarm import Alarm
from alarmbus.arrays import Flags, first_of_run, order_by, run_starts
from alarmbus.log import AlarmLog
from alarmbus.times import MINUTE_MS

REARM_MS = 5 * MINUTE_MS
NEVER = -(2**61)
"""A time before all others."""


def is_onset(quiet_ms: Any, clear_ms: Any, horizon_ms: int) -> Any:
    """Whether an activation is an onset, by the time since the last one and how long it has been clear.

    It takes numbers or arrays, so that streams, logs and the compiled forecast share this one rule.

    >>> is_onset(31 * MINUTE_MS, 0, 30 * MINUTE_MS), is_onset(6 * MINUTE_MS, MINUTE_MS, 30 * MINUTE_MS)
    (True, False)
    """
    return (quiet_ms > horizon_ms) | (clear_ms >= REARM_MS)


def onsets_of(log: AlarmLog, horizon_ms: int) -> Flags:
    """Marks the rows of a log that are onsets."""
    stream = log.site.astype(np.int64) * len(log.names) + log.alarm
    order = order_by(stream)
    time_ms, active, is_first = log.time_ms[order], log.active[order], run_starts(stream[order])
    # A row's run starts just after the last activation, so what precedes the row there is all clears.
    start = first_of_run(is_first | np.roll(active, 1))
    quiet_ms = time_ms - np.where(is_first[start], NEVER, time_ms[start - 1])
    onsets = np.empty(len(log), np.bool_)
    onsets[order] = active & is_onset(quiet_ms, time_ms - time_ms[start], horizon_ms)
    return onsets


class Onsets:
    """Picks the onsets out of a stream. It remembers only the alarms that fired lately."""

    def __init__(self) -> None:
        self._recent: dict[tuple[str, str], tuple[int, int]] = {}
        """When each alarm of each site last fired, and when it then cleared."""
        self._older: dict[tuple[str, str], tuple[int, int]] = {}

    def observe(self, alarm: Alarm, horizon_ms: int) -> bool:
        """Takes in an activation or a clear, and says whether it is an onset."""
        key, now_ms = (alarm.site, alarm.name), alarm.time_ms
        fired_ms, cleared_ms = self._recent.get(key) or self._older.get(key) or (NEVER, NEVER)
        if not alarm.active:
            if cleared_ms == NEVER and NEVER < fired_ms <= now_ms:
                self._recent[key] = fired_ms, now_ms
            return False
        if now_ms <= fired_ms:
            return False
        self._recent[key] = now_ms, NEVER
        clear_ms = 0 if cleared_ms == NEVER else now_ms - cleared_ms
        return fired_ms == NEVER or bool(is_onset(now_ms - fired_ms, clear_ms, horizon_ms))

    def forget_older(self) -> None:
        """Forgets the alarms not seen since the last call. Calls must be over a horizon apart."""
        self._recent, self._older = {}, self._recent
