"""A small index of the closed warnings, so that a search need not read them."""

from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import chain, count
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from alarmbus.times import to_ms
from alarmbus.warning import WarningEvent
from fdep.console.backends import START, Stream, position
from fdep.console.warning_view import group_ids, peak_priority

Kind = Literal["alarm", "group", "site", "outcome", "priority"]

TERMS: dict[Kind, Callable[[WarningEvent], Sequence[str]]] = {
    "alarm": lambda event: event.seen + event.missed,
    "group": group_ids,
    "site": lambda event: (event.site,),
    "outcome": lambda event: (event.outcome or "",),
    "priority": lambda event: (peak_priority(event),),
}
"""What a warning can be found by."""

_READ_AT_ONCE = 2000


class Column:
    """The terms of one kind. They are numbered, and those of all rows lie in one flat array."""

    def __init__(self) -> None:
        self._numbers: defaultdict[str, int] = defaultdict(count().__next__)
        self._terms, self._lengths = array("i"), array("i")

    def values(self) -> list[str]:
        return list(self._numbers)

    def count(self, wanted: Callable[[str], bool]) -> NDArray[np.intp]:
        """For each row, how many of its terms are wanted."""
        is_wanted = np.fromiter(map(wanted, self._numbers), np.bool_, len(self._numbers))
        rows = np.repeat(np.arange(len(self._lengths)), self._lengths)
        return np.bincount(rows[is_wanted[self._terms]], minlength=len(self._lengths))

    def extend(self, rows: Sequence[Sequence[str]]) -> None:
        self._terms.extend(map(self._numbers.__getitem__, chain.from_iterable(rows)))
        self._lengths.extend(map(len, rows))

    def drop_first(self, rows: int) -> None:
        del self._terms[: sum(self._lengths[:rows])], self._lengths[:rows]


class HistoryIndex:
    """One row for each warning, oldest first."""

    def __init__(self) -> None:
        self._clear()

    def _clear(self) -> None:
        self.cursors: list[str] = []
        self.columns = {kind: Column() for kind in TERMS}
        self._ids: list[str] = []
        self._raised_ms = array("q")

    def follow(self, closed: Stream) -> None:
        """Takes up what is new, drops what was trimmed, and starts again if Redis was emptied or restored."""
        oldest, cursors = closed.oldest(), self.cursors
        if oldest and cursors and position(oldest) >= position(cursors[0]) and closed.at(cursors[-1:]):
            self._drop_first(self.row_of(oldest))
        else:
            self._clear()
        while entries := closed.after(self.cursors[-1] if self.cursors else START, _READ_AT_ONCE):
            self._extend(*zip(*entries, strict=True))

    def cursor_of(self, warning: str) -> str | None:
        return self.cursors[self._ids.index(warning)] if warning in self._ids else None

    def row_of(self, cursor: str) -> int:
        """Its row or, if it has gone, the row of the next."""
        return bisect_left(self.cursors, position(cursor), key=position)

    def raised_ms(self) -> NDArray[np.int64]:
        return np.array(self._raised_ms)

    def latest_first(self, rows: NDArray[np.intp], before: str | None) -> NDArray[np.intp]:
        """`rows` by the time of raising, from the one after `before`."""
        raised_ms = self.raised_ms()[rows]
        if before and len(rows):
            last = min(self.row_of(before), len(self.cursors) - 1)
            last_ms = self._raised_ms[last]
            earlier = (raised_ms < last_ms) | ((raised_ms == last_ms) & (rows < last))
            rows, raised_ms = rows[earlier], raised_ms[earlier]
        return rows[np.argsort(raised_ms, kind="stable")][::-1]

    def _extend(self, cursors: Sequence[str], events: Sequence[WarningEvent]) -> None:
        self.cursors += cursors
        self._ids += [event.id for event in events]
        self._raised_ms.extend([to_ms(event.raised) for event in events])
        for kind, column in self.columns.items():
            column.extend(list(map(TERMS[kind], events)))

    def _drop_first(self, rows: int) -> None:
        del self.cursors[:rows], self._ids[:rows], self._raised_ms[:rows]
        for column in self.columns.values():
            column.drop_first(rows)
