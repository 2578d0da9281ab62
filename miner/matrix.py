"""The paper's Boolean matrix T, kept sparse: one row for each (site, interval), one column for each alarm."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from alarmbus.arrays import Flags, Ints, distinct, spans
from alarmbus.log import AlarmLog
from miner.bits import as_bits

_NEVER = -(2**62)


@dataclass(frozen=True, eq=False)
class Matrix:
    row: Ints
    column: Ints
    """The cells that hold a 1, sorted by column and then by row."""
    column_starts: Ints
    """Where each alarm's cells start, and then their number."""
    counts: Ints
    """n(a), for each alarm."""
    site_rows: Ints
    """Where each site's rows start, and then Z."""

    @classmethod
    def of(cls, log: AlarmLog, interval_ms: int) -> "Matrix":
        """Intervals are aligned to the epoch."""
        log = log.activations()
        return cls.of_cells(log.time_ms // interval_ms, log.site, len(log.sites), log.alarm, len(log.names))

    @classmethod
    def of_cells(
        cls, interval: Ints, site: NDArray[np.integer], sites: int, column: NDArray[np.integer], columns: int
    ) -> "Matrix":
        """In any order, and with repeats. A site's rows run from its first interval to its last."""
        first, last = np.full(sites, interval.max(initial=0) + 1), np.full(sites, _NEVER)
        np.minimum.at(first, site, interval)
        np.maximum.at(last, site, interval)
        site_rows = np.append(0, np.cumsum(np.maximum(last - first + 1, 0)))
        # One integer for each cell, as narrow as will do: sorting these is most of the work.
        shift = int(site_rows[-1]).bit_length()
        width = np.min_scalar_type(max(columns << shift, 2**16))
        cells = column.astype(width) << shift
        cells += (interval + (site_rows[:-1] - first).take(site)).astype(width)
        cells = distinct(cells).astype(np.int64)
        return cls._of_sorted(cells & (2**shift - 1), cells >> shift, columns, site_rows)

    def only(self, cells: Flags) -> "Matrix":
        return self._of_sorted(self.row[cells], self.column[cells], len(self.counts), self.site_rows)

    @classmethod
    def _of_sorted(cls, row: Ints, column: Ints, columns: int, site_rows: Ints) -> "Matrix":
        starts = np.searchsorted(column, np.arange(columns + 1))
        return cls(row, column, starts, starts[1:] - starts[:-1], site_rows)

    @property
    def intervals(self) -> int:
        """Z."""
        return int(self.site_rows[-1])

    def rows_of(self, alarm: int) -> Ints:
        return self.row[self.column_starts[alarm] : self.column_starts[alarm + 1]]

    def site_of(self, rows: Ints) -> Ints:
        return np.searchsorted(self.site_rows, rows, side="right") - 1

    def bitsets(self, alarms: list[int]) -> list[int]:
        """For each alarm, bit i says whether it fired in the i-th of the rows that any of them fired in."""
        owner, cell = spans(self.column_starts[alarms], self.column_starts[1:][alarms])
        row = self.row[cell]
        return as_bits(owner, np.searchsorted(distinct(row), row), len(alarms))
