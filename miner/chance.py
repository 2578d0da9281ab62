"""Which pairs of alarms begin together more often than chance explains.

Chance is the most generous of three estimates: from the whole log, from the same days on the same site, and
from the hours around. So shifts, shutdowns, campaigns and noisy sites make no dependency. Only an alarm's
first interval in a row counts, so two long spells of chatter that overlap are one coincidence, not many.
"""

from math import log

import numpy as np

from alarmbus.arrays import Flags, Floats, Ints, compacted, order_by, run_starts
from miner.matrix import Matrix
from miner.products import Cells, meetings, overlaps

FALSE_PAIR_RISK = 0.05
"""A bound on the chance of letting any false pair through, in one mining."""
MARGIN = 1.5
"""Activity also varies in ways that no estimate sees, so a pair must beat chance by this factor."""
_DAYS_BLOCK = 96
_HOURS_LAGS = np.array([-3, -2, 2, 3])
"""Lag 1 is left out: it holds the cascades that an interval's edge has cut."""


def dependent_pairs(
    matrix: Matrix, alpha: float, min_count: int, sides: Flags | None = None
) -> tuple[Ints, Ints, Ints]:
    """Both alarms of each such pair, the rarer first, and the intervals in which they began together.

    With `sides`, only pairs with one alarm on each side are sought. Alarms whose counts differ by 1/α or more
    are not compared.
    """
    frequent = np.flatnonzero(matrix.counts >= min_count)
    frequent = frequent[np.argsort(matrix.counts[frequent], kind="stable")]
    begins = _beginnings(matrix, min_count)
    begun = begins.counts
    enough_surprise = log(max(len(frequent) * (len(frequent) - 1) // 2, 1) / FALSE_PAIR_RISK)

    def beating(pairs: Ints, by_chance: Floats) -> Ints:
        a, b, together = pairs
        trials = np.minimum(begun[a], begun[b])
        return pairs.compress(surprise(together, trials, MARGIN * by_chance) > enough_surprise, axis=1)

    counts, found = matrix.counts[frequent], [np.empty((3, 0), np.int64)]
    cells = Cells(begins.column_starts, compacted(begins.row))
    for pairs in meetings(cells, frequent, np.searchsorted(counts, alpha * counts), min(min_count, 3)):
        if sides is not None:
            pairs = pairs.compress(sides[pairs[0]] != sides[pairs[1]], axis=1)
        found.append(beating(pairs, begun[pairs[0]] * begun[pairs[1]] / matrix.intervals))
    pairs = np.hstack(found)
    if pairs.size:
        pairs = beating(pairs, _nearby_chance(begins, pairs[0], pairs[1]))
    commoner, rarer, together = pairs
    return rarer, commoner, together


def surprise(successes: Ints, trials: Ints, expected: Floats) -> Floats:
    """-ln of an upper bound on the binomial tail; 0 where there is no excess.

    The bound is Chernoff's, or if smaller the first term by Stirling times the geometric series of the rest.
    """
    expected = np.minimum(expected, successes).clip(1e-12)
    failures, expected_failures = trials - successes, np.maximum(trials - expected, 1e-12)
    chernoff = successes * np.log(successes / expected)
    chernoff += failures * np.log(np.maximum(failures, 1e-12) / expected_failures)
    next_term = failures * expected / ((successes + 1) * expected_failures)
    sharper = np.sqrt(2 * np.pi * successes * failures / trials) * (1 - next_term)
    return np.asarray(chernoff + np.log(np.maximum(sharper, 1)))


def _beginnings(matrix: Matrix, min_count: int) -> Matrix:
    """Of the alarms that fill enough rows, the cells that do not go on from the row before."""
    begins = run_starts(matrix.column, matrix.row - np.arange(len(matrix.row)))
    going_on = matrix.row[~begins]
    begins[~begins] = matrix.site_rows[matrix.site_of(going_on)] == going_on
    return matrix.only(begins & (matrix.counts >= min_count)[matrix.column])


def _nearby_chance(begins: Matrix, a: Ints, b: Ints) -> Floats:
    """How often each pair would share a row, going by how often it falls in different rows close by."""
    suspects = np.zeros(len(begins.counts), bool)
    suspects[a] = suspects[b] = True
    begins = begins.only(suspects[begins.column])
    order = order_by(begins.row)
    row = begins.row[order]
    site = np.repeat(np.arange(len(begins.site_rows) - 1), np.diff(np.searchsorted(row, begins.site_rows)))
    block_start = row - (row - begins.site_rows[site]) % _DAYS_BLOCK
    block_rows = np.minimum(begins.site_rows[site + 1] - block_start, _DAYS_BLOCK)

    # Rows are numbered again: a gap that no lag reaches across stands for a silence, or for the next site.
    gap = _HOURS_LAGS.max() + 1
    steps = np.where(run_starts(site), gap, np.minimum(row - np.roll(row, 1), gap))
    place, block, weight = np.empty_like(row), np.empty_like(row), np.empty(len(row))
    place[order], block[order] = np.cumsum(steps), np.cumsum(run_starts(block_start))
    weight[order] = 1 / np.maximum(block_rows - 1, 1)

    rows, blocks = Cells(begins.column_starts, place), Cells(begins.column_starts, block)
    around = Cells(rows.starts * len(_HOURS_LAGS), (place[:, None] + _HOURS_LAGS).ravel())
    same_days = overlaps(blocks, weight, blocks, a, b) - overlaps(rows, weight, rows, a, b)
    hours_around = overlaps(around, np.ones(len(around.places)), rows, a, b) / len(_HOURS_LAGS)
    by_chance: Floats = np.maximum(same_days, hours_around)
    return by_chance
