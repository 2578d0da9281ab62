"""How often the follower had come in each situation, as far as was known at each trial."""

import numpy as np
from numpy.typing import NDArray

from alarmbus.arrays import Flags, Floats, Ints, fading_sums, first_of_run, order_by, run_ends, run_starts

Keys = NDArray[np.uint64]


class TrackRecords:
    """Running counts of followed and cases for each key. A new case multiplies the old by `memory`."""

    def __init__(self, keys: Keys, time_ms: Ints, came: Flags, memory: float) -> None:
        self._order = order_by(keys, time_ms)
        self._keys, self._time_ms = keys[self._order], time_ms[self._order]
        self._starts = run_starts(self._keys)
        self._first = first_of_run(self._starts)
        outcomes = came[self._order].astype(float)
        number = np.arange(len(keys)) - self._first + 1
        if memory == 1:
            total = np.cumsum(outcomes)
            self._counts = np.stack([total - (total - outcomes)[self._first], number])
        else:
            followed = fading_sums(outcomes, np.where(self._starts, 0, memory))
            self._counts = np.stack([followed, (1 - memory**number) / (1 - memory)])

    def known(self, refresh_ms: int = 1) -> Floats:
        """Followed and cases before each trial, if the counts are read only once every `refresh_ms`."""
        unknown_from = first_of_run(run_starts(self._keys, self._time_ms // refresh_ms))
        last_known = np.empty_like(self._order)
        last_known[self._order] = np.where(unknown_from > self._first, unknown_from - 1, -1)
        return np.where(last_known < 0, 0, self._counts.take(last_known, axis=1))

    def final(self, worth_keeping_alone: Flags | None = None) -> tuple[Keys, Floats]:
        """Each key, with its two counts after the last trial. One seen only once may be left out."""
        last = run_ends(self._starts)
        if worth_keeping_alone is not None:
            last &= ~self._starts | worth_keeping_alone[self._order]
        return self._keys[last], self._counts[:, last].T
