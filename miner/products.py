"""The two products of sparse matrices that the tests of dependence need.

They are compiled, as SciPy takes longer to set one up than a small plant's takes to work out.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from alarmbus.arrays import Floats, Ints
from alarmcast.compiling import compiled

PAIRS_AT_ONCE = 100_000


class Cells(NamedTuple):
    """The places that each alarm fills. Those are small numbers, and may repeat."""

    starts: Ints
    """Where each alarm's begin in `places`, and then its length."""
    places: Ints


def meetings(cells: Cells, alarms: Ints, first_partners: Ints, least: int) -> Iterator[Ints]:
    """In batches of three rows: two alarms, and how many places they share, which is at least `least`.

    Each of `alarms` is compared with those before it, from the index that `first_partners` gives.
    """
    sizes = np.bincount(cells.places)
    found = np.empty((3, PAIRS_AT_ONCE + len(alarms)), np.int64)
    lists = np.cumsum(sizes) - sizes, np.zeros_like(sizes), np.empty_like(cells.places)
    counters, done = np.zeros((2, len(alarms) + 1), np.int64), 0
    while done < len(alarms):
        done, count = _meet(*cells, alarms, first_partners, least, done, *lists, counters, found)
        yield found[:, :count]


def overlaps(left: Cells, values: Floats, right: Cells, a: Ints, b: Ints) -> Floats:
    """For each pair, the sum of a's `values` in `left` over b's places in `right`. Sort them by a."""
    width = max(left.places.max(initial=0), right.places.max(initial=0)) + 1
    sums = np.zeros(len(a))
    _overlap(*left, values, *right, np.stack([a, b]), np.zeros(width), sums)
    return sums


def compile_now() -> None:
    """Fills the cache of compiled code, so that no later start waits for it."""
    first = np.zeros(1, np.int64)
    cells = Cells(np.arange(2), first)
    list(meetings(cells, first, first, 1))
    overlaps(cells, np.ones(1), cells, first, first)


@compiled
def _meet(
    starts: Ints,
    places: Ints,
    alarms: Ints,
    first_partners: Ints,
    least: int,
    done: int,
    list_starts: Ints,
    list_sizes: Ints,
    listed: Ints,
    counters: Ints,
    found: Ints,
) -> tuple[int, int]:
    """Each place has a list of the alarms done so far that fill it. Stops when `found` may overflow."""
    shared, partners, count = counters[0], counters[1], 0
    while done < len(alarms) and count + done <= found.shape[1]:
        alarm, met = alarms[done], 0
        for cell in range(starts[alarm], starts[alarm + 1]):
            place = places[cell]
            first, stop = list_starts[place], list_starts[place] + list_sizes[place]
            for entry in range(stop - 1, first - 1, -1):
                other = listed[entry]
                if other < first_partners[done]:
                    break
                partners[met] = other
                met += shared[other] == 0
                shared[other] += 1
            listed[stop] = done
            list_sizes[place] += 1
        for other in partners[:met]:
            if shared[other] >= least:
                found[0, count], found[1, count], found[2, count] = alarm, alarms[other], shared[other]
                count += 1
            shared[other] = 0
        done += 1
    return done, count


@compiled
def _overlap(
    starts: Ints,
    places: Ints,
    values: Floats,
    other_starts: Ints,
    other_places: Ints,
    pairs: Ints,
    by_place: Floats,
    sums: Floats,
) -> None:
    for pair in range(len(sums)):
        a, b = pairs[0, pair], pairs[1, pair]
        if pair == 0 or pairs[0, pair - 1] != a:
            for cell in range(starts[a], starts[a + 1]):
                by_place[places[cell]] += values[cell]
        total = 0.0
        for cell in range(other_starts[b], other_starts[b + 1]):
            total += by_place[other_places[cell]]
        sums[pair] = total
        if pair + 1 == len(sums) or pairs[0, pair + 1] != a:
            for cell in range(starts[a], starts[a + 1]):
                by_place[places[cell]] = 0
