"""Grows groups with I_FDEP > 0 among alarms that all depend on each other, and gathers them into families.

The α test only gets harder as a group grows, so it bounds the search directly. A flood has astronomically
many such groups; a few that cover its alarms say all there is to say.
"""

from collections import defaultdict
from dataclasses import dataclass
from heapq import heapify, heappop, heappush

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from miner.arrays import Ints
from miner.chance import dependent_pairs
from miner.matrix import Matrix
from miner.measures import least_count

_DISTINCT_RATIO = 5
"""A part of a group stands on its own only if it occurs more than this many times as often as the whole."""


@dataclass(eq=False)
class Found:
    alarms: list[int]
    count: int
    family: int = -1
    """Groups of one flood share this number."""


@dataclass(frozen=True, eq=False)
class Selection:
    groups: list[Found]
    cluster: Ints
    """For each alarm, a number that it shares with those it depends on, directly or not; -1 if in no group."""


def select_groups(matrix: Matrix, alpha: float, min_count: int) -> Selection:
    a, b, together = dependent_pairs(matrix, alpha, min_count)
    size = (len(matrix.counts),) * 2
    graph = csr_array((np.ones(2 * len(a), bool), (np.append(a, b), np.append(b, a))), shape=size)
    families = _Families(matrix)
    # The commonest pairs go first, so that a cascade forms before a rarer flood can take its alarms in.
    order = np.lexsort((matrix.counts[a] + matrix.counts[b], -together))
    of_alarm = families.of_alarm
    for first, second in zip(a[order].tolist(), b[order].tolist(), strict=True):
        if of_alarm[first].isdisjoint(of_alarm[second]) and (
            group := _grow(matrix, graph, first, second, alpha, min_count)
        ):
            families.add(group)

    groups = families.without_redundant_groups()
    cluster = np.full(len(matrix.counts), -1)
    members = [alarm for group in groups for alarm in group.alarms]
    if members:
        cluster[members] = connected_components(graph, connection="strong")[1][members]
    return Selection(groups, cluster)


def _grow(
    matrix: Matrix, graph: csr_array, first: int, second: int, alpha: float, min_count: int
) -> Found | None:
    """From one pair, keeps adding the alarm that loses the fewest intervals."""

    def partners(alarm: int) -> list[int]:
        return graph.indices[graph.indptr[alarm] : graph.indptr[alarm + 1]].tolist()  # type: ignore[no-any-return]

    def needs(alarm: int) -> int:
        return max(min_count, least_count(int(matrix.counts[alarm]), alpha))

    rows = np.intersect1d(matrix.rows_of(first), matrix.rows_of(second), assume_unique=True)
    needed = max(needs(first), needs(second))
    if len(rows) < needed:
        return None

    eligible = set(partners(first)).intersection(partners(second))
    candidates = sorted(eligible)
    fired_in = dict(zip(candidates, matrix.bitsets(candidates, rows), strict=True))
    queue = [(-bits.bit_count(), alarm) for alarm, bits in fired_in.items()]
    heapify(queue)
    members, shared = [first, second], (1 << len(rows)) - 1
    while queue:
        stated, alarm = heappop(queue)
        count = (shared & fired_in[alarm]).bit_count()
        if alarm not in eligible or count < needed:
            continue
        if count < -stated:
            # Counts only fall, so one needs refreshing only when it comes to the top.
            heappush(queue, (-count, alarm))
        elif count >= needs(alarm) and count * _DISTINCT_RATIO >= shared.bit_count():
            members.append(alarm)
            shared &= fired_in[alarm]
            needed = max(needed, needs(alarm))
            eligible.intersection_update(partners(alarm))
    return Found(sorted(members), shared.bit_count())


class _Families:
    """Groups are kin when they share an alarm and, mostly, the intervals in which most of each fired."""

    def __init__(self, matrix: Matrix) -> None:
        self._matrix = matrix
        self._floods: dict[Found, set[int]] = {}
        self._groups_of: defaultdict[int, list[Found]] = defaultdict(list)
        self.of_alarm: defaultdict[int, set[int]] = defaultdict(set)

    def add(self, group: Found) -> None:
        rows, fired = self._matrix.members_fired(group.alarms)
        floods = set(rows[2 * fired > len(group.alarms)].tolist())
        kin = {
            other.family
            for other in {other for alarm in group.alarms for other in self._groups_of[alarm]}
            if 2 * len(floods & self._floods[other]) >= max(len(floods), len(self._floods[other]))
        }
        family = min(kin, default=len(self._floods))
        joining = [other for other in self._floods if other.family in kin - {family}] if len(kin) > 1 else []
        for each in (group, *joining):
            each.family = family
            for alarm in each.alarms:
                self.of_alarm[alarm].add(family)
        self._floods[group] = floods
        for alarm in group.alarms:
            self._groups_of[alarm].append(group)

    def without_redundant_groups(self) -> list[Found]:
        def is_redundant(group: Found) -> bool:
            return any(
                len(other.alarms) > len(group.alarms)
                and other.count * _DISTINCT_RATIO >= group.count
                and set(other.alarms).issuperset(group.alarms)
                for other in self._groups_of[group.alarms[0]]
            )

        return [group for group in self._floods if not is_redundant(group)]
