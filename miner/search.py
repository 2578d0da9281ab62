"""Grows groups with I_FDEP > 0 among alarms that all depend on each other.

The α test only gets harder as a group grows, so it bounds the search directly. A flood has astronomically
many such groups; a few that cover its alarms say all there is to say.
"""

from dataclasses import dataclass
from heapq import heapify, heappop, heapreplace
from math import ceil

import numpy as np

from miner.arrays import Flags, Ints, as_bits, components
from miner.chance import dependent_pairs
from miner.families import DISTINCT_RATIO, Families, Found
from miner.matrix import Matrix
from miner.measures import least_count

_COMPANION_SHARE = 0.6
"""Of the minimum count."""


@dataclass(frozen=True, eq=False)
class Selection:
    groups: list[Found]
    cluster: Ints
    """For each member or companion, a number that it shares with all it is connected to; -1 for the rest."""


def select_groups(matrix: Matrix, alpha: float, min_count: int) -> Selection:
    a, b, together = dependent_pairs(matrix, alpha, ceil(min_count * _COMPANION_SHARE))
    # The commonest pairs go first, so that a cascade forms before a rarer flood can take its alarms in.
    order = np.lexsort((matrix.counts[a] + matrix.counts[b], -together))
    a, b = a[order], b[order]
    frequent = np.minimum(matrix.counts[a], matrix.counts[b]) >= min_count
    grower, families = _Grower(matrix, a[frequent], b[frequent], alpha, min_count), Families(matrix)
    of_alarm = families.of_alarm
    for first, second in zip(a[frequent].tolist(), b[frequent].tolist(), strict=True):
        if of_alarm[first].isdisjoint(of_alarm[second]) and (group := grower.grow(first, second)):
            families.add(group)

    groups = families.without_redundant_groups()
    watched = _attach_companions(groups, a, b, len(matrix.counts))
    both = watched[a] & watched[b]
    return Selection(groups, np.where(watched, components(a[both], b[both], len(watched)), -1))


class _Grower:
    def __init__(self, matrix: Matrix, a: Ints, b: Ints, alpha: float, min_count: int) -> None:
        self._matrix = matrix
        ends, others = np.append(a, b), np.append(b, a)
        self._others = others[np.argsort(ends * len(matrix.counts) + others)]
        degrees = np.bincount(ends, minlength=len(matrix.counts))
        self._starts = np.append(0, np.cumsum(degrees))
        # Partners as bits, numbered among only the alarms that have any.
        self._bit = np.cumsum(degrees > 0) - 1
        self._partner_bits: dict[int, int] = {}
        self._needs = {
            alarm: max(min_count, least_count(int(matrix.counts[alarm]), alpha))
            for alarm in np.flatnonzero(degrees).tolist()
        }

    def grow(self, first: int, second: int) -> Found | None:
        """From one pair, keeps adding the alarm that loses the fewest intervals."""
        matrix, needs = self._matrix, self._needs
        rows = np.intersect1d(matrix.rows_of(first), matrix.rows_of(second), assume_unique=True)
        needed = max(needs[first], needs[second])
        if len(rows) < needed:
            return None
        candidates = np.intersect1d(
            self._partners(first), self._partners(second), assume_unique=True
        ).tolist()
        fired_in, bit = matrix.bitsets(candidates, rows), self._bit[candidates].tolist()
        queue = [
            (-count, place) for place, bits in enumerate(fired_in) if (count := bits.bit_count()) >= needed
        ]
        heapify(queue)

        members, shared, eligible = [first, second], (1 << len(rows)) - 1, -1
        while queue:
            stated, place = queue[0]
            alarm, count = candidates[place], (shared & fired_in[place]).bit_count()
            if needed <= count < -stated:
                # Counts only fall, so one needs refreshing only when it comes to the top.
                heapreplace(queue, (-count, place))
                continue
            heappop(queue)
            often = count >= max(needed, needs[alarm]) and count * DISTINCT_RATIO >= shared.bit_count()
            if often and eligible >> bit[place] & 1:
                members.append(alarm)
                shared &= fired_in[place]
                needed = max(needed, needs[alarm])
                eligible &= self._partners_as_bits(alarm)
        return Found(sorted(members), shared.bit_count())

    def _partners(self, alarm: int) -> Ints:
        return self._others[self._starts[alarm] : self._starts[alarm + 1]]

    def _partners_as_bits(self, alarm: int) -> int:
        if alarm not in self._partner_bits:
            flags = np.zeros(len(self._needs), bool)
            flags[self._bit[self._partners(alarm)]] = True
            self._partner_bits[alarm] = as_bits(flags[None])[0]
        return self._partner_bits[alarm]


def _attach_companions(groups: list[Found], a: Ints, b: Ints, alarms: int) -> Flags:
    """An alarm that depends on a member, but too rarely to join, goes with its closest partner's group.

    Returns which alarms are members or companions.
    """
    home = np.full(alarms, -1)
    for place in sorted(range(len(groups)), key=lambda place: groups[place].count):
        home[groups[place].alarms] = place
    mixed = (home[a] < 0) != (home[b] < 0)
    outsider, partner_home = np.where(home[a] < 0, a, b)[mixed], np.maximum(home[a], home[b])[mixed]
    companions, closest = np.unique(outsider, return_index=True)
    for companion, place in zip(companions.tolist(), partner_home[closest].tolist(), strict=True):
        groups[place].companions.append(companion)
    watched = home >= 0
    watched[companions] = True
    return watched
