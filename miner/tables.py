"""Cuts an exhaustive search into small ones: one for each alarm, as the commonest member of a set."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from alarmbus.arrays import spans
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
    if not len(ranked):
        return
    rows = np.unique(matrix.row, return_inverse=True)[1]
    cells = csr_array((np.ones(len(rows), bool), (matrix.column, rows)))[ranked]
    by_row = cells.T.tocsr()
    for place, alarm in enumerate(ranked.tolist()):
        needed = max(min_count, least_count(int(matrix.counts[alarm]), alpha))
        own = cells.indices[cells.indptr[place] : cells.indptr[place + 1]]
        others, met = np.unique(
            by_row.indices[spans(by_row.indptr[own], by_row.indptr[own + 1])[1]], return_counts=True
        )
        others = others[met >= needed]
        if (others > place).any():
            partners = ranked[others].tolist()
            columns = list(zip(partners, matrix.bitsets(partners, matrix.rows_of(alarm)), strict=True))
            own_place = int(np.searchsorted(others, place))
            yield Table(alarm, len(own), needed, columns[:own_place], columns[own_place + 1 :])


def within(columns: list[Column], rows: int, needed: int) -> list[Column]:
    """The columns that fire in at least `needed` of `rows`, cut down to those rows."""
    return [(alarm, shared) for alarm, bits in columns if (shared := bits & rows).bit_count() >= needed]
