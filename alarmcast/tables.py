"""Hash tables that compiled code can use and a model can store: arrays of rows that begin with a `key`.

A table has a power of two of such rows, and then one more, whose key counts those in use.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from alarmcast.compiling import compilable, compiled

Rows = NDArray[np.void]
Row = Any
"""One row of a structured array. Compiled code reads and writes its fields as attributes."""

_FIRST_ROOM = 1024


@compilable
def look_up(table: Rows, key: int) -> Row:
    """The row with this key, or else the blank row where it belongs."""
    mask = len(table) - 2
    place = key & mask
    while table[place]["key"] != key and table[place]["key"] != 0:
        place = (place + 1) & mask
    return table[place]


@compilable
def take_row(table: Rows, row: Row, key: int) -> None:
    """Gives a row from `look_up` its key, which adds it if it was blank."""
    table[len(table) - 1]["key"] += row.key == 0
    row.key = key


class GrowingTable:
    """Compiled code cannot enlarge a table, so room is made for it beforehand."""

    def __init__(self, packed: bytes, kind: np.dtype[np.void]) -> None:
        self._kind = kind
        self._build(np.frombuffer(packed, kind), len(packed) // kind.itemsize, _FIRST_ROOM)

    def reserve(self, rows: int) -> None:
        """Makes room for up to this many more."""
        used = int(self.rows[-1]["key"])
        if 4 * (used + rows) > 3 * len(self.rows):
            self._build(self.rows[:-1], used, rows)

    def packed(self) -> bytes:
        """The rows that are in use."""
        return _words(self.rows).take(self.rows["key"][:-1].nonzero()[0], axis=0).tobytes()

    def _build(self, rows: Rows, used: int, room: int) -> None:
        self.rows: Rows = np.zeros(1 + 2 ** (3 * (used + room) // 2).bit_length(), self._kind)
        source = _words(rows)
        source.flags.writeable = False  # As it is from bytes, so that one compiled form does for both.
        _fill(_words(self.rows), source)
        self.rows["key"][-1] = used


def _words(rows: Rows) -> NDArray[np.int64]:
    """One type for all tables, so that `_fill` is compiled once."""
    return rows.view(np.int64).reshape(len(rows), rows.itemsize // 8)


@compiled
def _fill(table: NDArray[np.int64], rows: NDArray[np.int64]) -> None:
    mask = len(table) - 2
    for row in range(len(rows)):
        if rows[row, 0] == 0:
            continue
        place = rows[row, 0] & mask
        while table[place, 0] != 0:
            place = (place + 1) & mask
        for word in range(rows.shape[1]):
            table[place, word] = rows[row, word]
