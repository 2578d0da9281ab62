"""A model's track records, by the key of the situation."""

import sys
from array import array
from bisect import bisect_left

from alarmbus.forecast import Forecast

Record = tuple[float, float]
"""Faded counts of followed and of cases."""
_NO_RECORD: Record = (0.0, 0.0)


class TrackRecords(dict[int, Record]):
    """They stay packed as the model has them, and each is unpacked when it is first asked for."""

    def __init__(self, forecast: Forecast) -> None:
        self._keys, self._counts = array("Q", forecast.record_keys), array("f", forecast.records)
        if sys.byteorder == "big":
            self._keys.byteswap()
            self._counts.byteswap()

    def __missing__(self, key: int) -> Record:
        place = bisect_left(self._keys, key)
        if place == len(self._keys) or self._keys[place] != key:
            return _NO_RECORD
        record = self[key] = self._counts[2 * place], self._counts[2 * place + 1]
        return record
