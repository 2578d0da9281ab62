"""The paper's Boolean matrix T, kept sparse: one row for each (site, interval), one column for each alarm."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from alarmbus.log import AlarmLog
from miner.arrays import Ints, as_bits, run_starts, spans


@dataclass(frozen=True, eq=False)
class Matrix:
    row: Ints
    column: Ints
    """The cells that hold a 1, sorted by column and then by row."""
    counts: Ints
    """n(a), for each alarm."""
    site_rows: Ints
    """Where each site's rows start, and then Z."""

    @classmethod
    def of(cls, log: AlarmLog, interval_ms: int) -> "Matrix":
        """Intervals are aligned to the epoch. A site's rows run from its first alarm to its last."""
        log = log.activations()
        interval = log.time_ms // interval_ms
        # The log is in time order, so the last write to each site wins.
        first, last = np.zeros(len(log.sites), np.int64), np.full(len(log.sites), -1)
        first[log.site[::-1]], last[log.site] = interval[::-1], interval
        site_rows = np.concatenate([[0], np.cumsum(last - first + 1)])
        shift = int(site_rows[-1]).bit_length()
        cells = (log.alarm.astype(np.int64) << shift) + interval + (site_rows[:-1] - first)[log.site]
        cells.sort()
        cells = cells[run_starts(cells)]
        column = cells >> shift
        return cls(
            cells - (column << shift), column, np.bincount(column, minlength=len(log.names)), site_rows
        )

    @property
    def intervals(self) -> int:
        """Z."""
        return int(self.site_rows[-1])

    def rows_of(self, alarm: int) -> Ints:
        return self.row[self.column_starts[alarm] : self.column_starts[alarm + 1]]

    @cached_property
    def column_starts(self) -> Ints:
        return np.concatenate([[0], np.cumsum(self.counts)])

    def site_of(self, rows: Ints) -> Ints:
        return np.searchsorted(self.site_rows, rows, side="right") - 1

    def members_fired(self, alarms: list[int]) -> tuple[Ints, Ints]:
        """The rows that hold any of `alarms`, and how many of them each holds."""
        return np.unique(np.concatenate([self.rows_of(alarm) for alarm in alarms]), return_counts=True)

    def bitsets(self, alarms: list[int], rows: Ints) -> list[int]:
        """For each alarm, bit i says whether it fired in rows[i]."""
        if not alarms:
            return []
        owner, cell = spans(self.column_starts[alarms], self.column_starts[1:][alarms])
        place = np.searchsorted(rows[:-1], self.row[cell])
        match = rows[place] == self.row[cell]
        fired = np.zeros((len(alarms), len(rows)), bool)
        fired[owner[match], place[match]] = True
        return as_bits(fired)
