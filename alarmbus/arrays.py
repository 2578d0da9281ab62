"""Idioms for the arrays in which logs are held."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]


def run_starts(*columns: NDArray[Any]) -> Flags:
    """Marks each row that differs from the one before it.

    >>> run_starts(np.array([4, 4, 7])).tolist()
    [True, False, True]
    """
    starts = np.zeros(len(columns[0]), bool)
    starts[:1] = True
    for column in columns:
        starts[1:] |= column[1:] != column[:-1]
    return starts


def distinct(values: NDArray[Any]) -> NDArray[Any]:
    """As `np.unique`, without its hashing, which can take fifty times as long as a sort.

    >>> distinct(np.array([[7, 4], [4, 5]])).tolist()
    [4, 5, 7]
    """
    values = np.sort(values, axis=None)
    return values.compress(run_starts(values))


def order_by(*columns: NDArray[Any]) -> Ints:
    """The rows in order of the first column, then of the next. Ties keep their order.

    On long columns, sorting integers that end in the row number is twice as quick as `np.lexsort`.

    >>> order_by(np.array([7, 4, 7, 4]), np.array([0.5, 0.2, 0.1, 0.2])).tolist()
    [1, 3, 2, 0]
    """
    order = rows = np.arange(len(columns[0]))
    bits = len(rows).bit_length()
    for column in reversed(columns):
        fits = column.dtype == np.int64 and not np.bitwise_or.reduce(column) >> (63 - bits)
        ranks = column if fits else np.unique(column, return_inverse=True)[1]
        keys = (ranks if order is rows else ranks[order]) << bits | rows
        keys.sort()
        keys &= 2**bits - 1
        order = keys if order is rows else order[keys]
    return order


def compacted(values: Ints) -> Ints:
    """Numbers of 0 or more, in the same order but small enough to index an array of about their length.

    >>> compacted(np.array([700, 40, 700])).tolist()
    [1, 0, 1]
    """
    if values.max(initial=0) <= 4 * len(values):
        return values
    order, ranks = order_by(values), np.empty_like(values)
    ranks[order] = np.cumsum(run_starts(values[order])) - 1
    return ranks


def first_of_run(starts: Flags) -> Ints:
    """For each row, the index at which its run starts."""
    return np.maximum.accumulate(np.where(starts, np.arange(len(starts)), 0))


def best_of_each(owner: Ints, score: Floats, most: int) -> Ints:
    """The rows with the `most` highest scores of each owner, by owner and then best first.

    >>> best_of_each(np.array([7, 4, 7, 7]), np.array([0.1, 0.2, 0.9, 0.5]), 2).tolist()
    [1, 2, 3]
    """
    order = order_by(owner, -score)
    return order.compress(np.arange(len(order)) - first_of_run(run_starts(owner[order])) < most)


def spans(starts: Ints, stops: Ints) -> tuple[Ints, Ints]:
    """Every index from each start up to its stop, after the number of the span that it belongs to.

    >>> [each.tolist() for each in spans(np.array([5, 2]), np.array([7, 3]))]
    [[0, 0, 1], [5, 6, 2]]
    """
    lengths = stops - starts
    owner = np.repeat(np.arange(len(starts)), lengths)
    return owner, np.arange(len(owner)) + (stops - np.cumsum(lengths))[owner]


def batches(costs: NDArray[Any], budget: float) -> Iterator[slice]:
    """Cuts a job into consecutive parts that each cost about `budget`, to bound its memory.

    >>> list(batches(np.array([3, 3, 3, 3]), 6))
    [slice(0, 2, None), slice(2, 4, None)]
    """
    part = (np.cumsum(costs) - costs) // budget
    for start, stop in pairwise([*np.flatnonzero(run_starts(part)).tolist(), len(costs)]):
        yield slice(start, stop)


def components(a: Ints, b: Ints, nodes: int) -> Ints:
    """For each node, the lowest that the edges connect it to.

    >>> components(np.array([3, 2]), np.array([2, 1]), 4).tolist()
    [0, 1, 1, 1]
    """
    # SciPy has this, but loading it takes as long as fifty minings of a small plant.
    lowest = np.arange(nodes)
    while (apart := lowest[a] != lowest[b]).any():
        a, b = lowest[a[apart]], lowest[b[apart]]
        np.minimum.at(lowest, np.maximum(a, b), np.minimum(a, b))
        while ((further := lowest[lowest]) != lowest).any():
            lowest = further
    return lowest
