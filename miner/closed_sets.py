"""The paper's literal answer: every closed set of alarms with I_FDEP > 0.

A set is closed if no other alarm fires in all of its intervals. Each is reached once, by extending a closed
set with a later alarm whose closure adds no earlier one (the idea of Uno's LCM).
"""

from collections.abc import Iterator

from alarmbus.errors import FdepError
from miner.families import Found
from miner.matrix import Matrix
from miner.tables import Column, Table, tables, within

MAX_SETS = 200_000
MAX_MEMBERS = 5_000_000
"""Over all the sets."""
MAX_STEPS = 60_000_000
"""Intersections of two sets of intervals."""


def closed_sets(matrix: Matrix, alpha: float, min_count: int) -> list[Found]:
    """Raises FdepError at a limit: floods give astronomically many."""
    found: list[Found] = []
    members = 0
    budget = _Budget()
    for table in tables(matrix, alpha, min_count):
        for alarms, count in _closed_with(table, budget):
            if len(alarms) > 1:
                found.append(Found(sorted(alarms), count))
                members += len(alarms)
                if len(found) > MAX_SETS or members > MAX_MEMBERS:
                    raise _too_many(f"{MAX_SETS:,} sets, or {MAX_MEMBERS:,} members in all")
    return found


class _Budget:
    def __init__(self) -> None:
        self._steps = 0

    def spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > MAX_STEPS:
            raise _too_many(f"{MAX_STEPS:,} steps of search")


def _closed_with(table: Table, budget: _Budget) -> Iterator[tuple[list[int], int]]:
    # A stack, as a flood can nest deeper than Python may recurse. An entry is a set, its rows, the alarms
    # that might join it, and the place among them of the one just added.
    every_row = (1 << table.count) - 1
    columns = [*table.commoner, (table.alarm, every_row), *table.rarer]
    stack: list[tuple[list[int], list[Column], int]] = [([], columns, len(table.commoner))]
    while stack:
        alarms, columns, added = stack.pop()
        rows = columns[added][1]
        budget.spend(len(columns))
        if any(bits & rows == rows for _, bits in columns[:added]):
            continue
        earlier = within(columns[:added], rows, table.needed)
        later = within(columns[added:], rows, table.needed)
        alarms = alarms + [alarm for alarm, bits in later if bits == rows]
        yield alarms, rows.bit_count()
        rest = earlier + [column for column in later if column[1] != rows]
        stack += [(alarms, rest, place) for place in range(len(earlier), len(rest))]


def _too_many(limit: str) -> FdepError:
    return FdepError(
        f"listing every closed set would pass the limit of {limit}, as floods of alarms do. "
        "Leave out --select all, or raise --min-count or --alpha"
    )
