"""Hash tables that compiled code can use and a model can store.

Their rows begin with a `key`, and lie in the order in which they were added. So storing a table is one copy.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from alarmcast.compiling import compilable, compiled

Rows = NDArray[np.void]
Row = Any
"""One row of a structured array. Compiled code reads and writes its fields as attributes."""
Slots = NDArray[np.int32]
"""For each hash, the number of its row, or 0. There is a power of two of them, and then the count of rows."""
Table = tuple[Rows, Slots]
"""Row 0 is always blank."""

_FIRST_ROOM = 4096


@compilable
def look_up(table: Table, key: int) -> Row:
    """The row with this key, or else a blank one, which is not to be changed."""
    rows, slots = table
    return rows[slots[_slot_of(table, key)]]


@compilable
def row_for(table: Table, key: int) -> Row:
    """The row with this key. A new one is all zeros, and the caller sets its key."""
    (rows, slots), slot = table, _slot_of(table, key)
    if slots[slot] == 0:
        slots[-1] += 1
        slots[slot] = slots[-1]
    return rows[slots[slot]]


@compilable
def _slot_of(table: Table, key: int) -> int:
    rows, slots = table
    mask = len(slots) - 2
    slot = key & mask
    while slots[slot] != 0 and rows[slots[slot]]["key"] != key:
        slot = (slot + 1) & mask
    return slot


class GrowingTable:
    """Compiled code cannot enlarge a table, so room is made for it beforehand."""

    def __init__(self, packed: bytes, kind: np.dtype[np.void]) -> None:
        self._build(np.frombuffer(packed, kind), _FIRST_ROOM)

    @property
    def rows(self) -> Rows:
        """Those that are in use."""
        rows, slots = self.table
        return rows[1 : slots[-1] + 1]

    def reserve(self, more: int) -> None:
        rows, slots = self.table
        if slots[-1] + more >= len(rows):
            self._build(self.rows, more)

    def packed(self) -> bytes:
        return self.rows.view(np.uint8).tobytes()

    def _build(self, used: Rows, room: int) -> None:
        size = 2 ** (len(used) * 9 // 8 + room).bit_length()
        rows, slots = np.zeros(size, used.dtype), np.zeros(2 * size + 1, np.int32)
        rows[1 : len(used) + 1].view(np.uint8)[:] = used.view(np.uint8)
        _fill(slots, used["key"].copy())
        self.table: Table = rows, slots


@compiled
def _fill(slots: Slots, keys: NDArray[np.int64]) -> None:
    mask = len(slots) - 2
    for row, key in enumerate(keys, 1):
        slot = key & mask
        while slots[slot] != 0:
            slot = (slot + 1) & mask
        slots[slot] = row
    slots[-1] = len(keys)
