"""Cuts an exhaustive search into small ones: one for each alarm, as the commonest member of a set."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from alarmbus.arrays import order_by, spans
from miner.bits import as_bits
from miner.matrix import Matrix
from miner.measures import least_count

Column = tuple[int, int]
"""An alarm, and as bits the rows in which it fired."""


@dataclass(frozen=True)
class Table:
    """The `count` rows of one alarm, and the others that fire in at least `needed` of them."""

    alarm: int
    count: int
    needed: int
    """The commonest member alone decides the α test, so within a table it is a plain minimum count."""
    commoner: list[Column]
    rarer: list[Column]


def tables(matrix: Matrix, alpha: float, min_count: int) -> Iterator[Table]:
    ranked = np.argsort(-matrix.counts, kind="stable")
    ranked = ranked[matrix.counts[ranked] >= min_count]
    rank, cell = spans(matrix.column_starts[ranked], matrix.column_starts[ranked + 1])
    by_row = order_by(matrix.row[cell])
    row, rank = matrix.row[cell[by_row]], rank[by_row]
    for place, alarm in enumerate(ranked.tolist()):
        own = matrix.rows_of(alarm)
        needed = max(min_count, least_count(len(own), alpha))
        bit, beside = spans(np.searchsorted(row, own), np.searchsorted(row, own, side="right"))
        others, met = np.unique(rank[beside], return_counts=True)
        others = others[met >= needed]
        if (others > place).any():
            is_kept = np.isin(rank[beside], others, kind="table")
            bits = as_bits(np.searchsorted(others, rank[beside[is_kept]]), bit[is_kept], len(others))
            columns = list(zip(ranked[others].tolist(), bits, strict=True))
            own_place = int(np.searchsorted(others, place))
            yield Table(alarm, len(own), needed, columns[:own_place], columns[own_place + 1 :])


def within(columns: list[Column], rows: int, needed: int) -> list[Column]:
    """The columns that fire in at least `needed` of `rows`, cut down to those rows."""
    return [(alarm, shared) for alarm, bits in columns if (shared := bits & rows).bit_count() >= needed]
