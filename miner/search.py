"""Grows groups with I_FDEP > 0 among alarms that all depend on each other.

The α test only gets harder as a group grows, so it bounds the search directly. A flood has astronomically
many such groups; a few that cover its alarms say all there is to say.
"""

from dataclasses import dataclass
from math import ceil

import numpy as np

from alarmbus.arrays import Flags, Ints, components, distinct, run_starts
from miner.bits import as_bits, places_of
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
    order = np.lexsort((b, a, matrix.counts[a] + matrix.counts[b], -together))
    a, b = a[order], b[order]
    frequent = np.minimum(matrix.counts[a], matrix.counts[b]) >= min_count
    groups: list[Found] = []
    for pairs in _by_component(a[frequent], b[frequent], len(matrix.counts)):
        groups += _Component(matrix, pairs, alpha, min_count).groups(first_family=len(groups))
    watched = _attach_companions(groups, a, b, len(matrix.counts))
    both = watched[a] & watched[b]
    return Selection(groups, np.where(watched, components(a[both], b[both], len(watched)), -1))


def _by_component(a: Ints, b: Ints, alarms: int) -> list[Ints]:
    """The pairs, as two rows, parted into connected sets. Each keeps their order."""
    label = components(a, b, alarms)[a]
    order = np.argsort(label, kind="stable")
    return np.split(np.stack([a, b])[:, order], np.flatnonzero(run_starts(label[order])), axis=1)[1:]


class _Component:
    """Connected alarms, renumbered, with their intervals and their partners as bits of small integers."""

    def __init__(self, matrix: Matrix, pairs: Ints, alpha: float, min_count: int) -> None:
        alarms = distinct(pairs)
        self._pairs = np.searchsorted(alarms, pairs)
        self._alarms: list[int] = alarms.tolist()
        self._fired = matrix.bitsets(self._alarms)
        self._partners = as_bits(self._pairs.ravel(), self._pairs[::-1].ravel(), len(alarms))
        self._needs = [max(min_count, least_count(count, alpha)) for count in matrix.counts[alarms].tolist()]

    def groups(self, first_family: int) -> list[Found]:
        """Grows a group from each pair that no family explains yet."""
        families = Families(self._fired)
        of_alarm = families.of_alarm
        for first, second in zip(*self._pairs.tolist(), strict=True):
            if not of_alarm[first] & of_alarm[second] and (group := self._grow(first, second)):
                families.add(group)
        groups = families.without_redundant_groups()
        numbers: dict[int, int] = {}
        return [
            Found(
                [self._alarms[each] for each in group.alarms],
                group.count,
                first_family + numbers.setdefault(group.family, len(numbers)),
            )
            for group in groups
        ]

    def _grow(self, first: int, second: int) -> Found | None:
        """From one pair, keeps adding the alarms that lose the fewest intervals."""
        fired, partners, needs = self._fired, self._partners, self._needs
        shared, needed = fired[first] & fired[second], max(needs[first], needs[second])
        if shared.bit_count() < needed:
            return None
        members, eligible = [first, second], partners[first] & partners[second]
        candidates = places_of(eligible)
        while candidates:
            counts = [(shared & fired[each]).bit_count() for each in candidates]
            best = max(counts)
            if best < needed or best * DISTINCT_RATIO < shared.bit_count():
                break
            waiting = []
            for each, count in zip(candidates, counts, strict=True):
                if count < needed or not eligible >> each & 1:
                    continue
                if count < best or (shared & fired[each]).bit_count() < best:
                    waiting.append(each)
                elif best >= needs[each]:
                    members.append(each)
                    shared &= fired[each]
                    eligible &= partners[each]
                    needed = max(needed, needs[each])
            candidates = waiting
        return Found(sorted(members), shared.bit_count())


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
