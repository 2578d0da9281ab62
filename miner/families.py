"""Gathers the overlapping groups of one flood into a family."""

from collections import defaultdict
from dataclasses import dataclass, field

from miner.matrix import Matrix

DISTINCT_RATIO = 5
"""A part of a group stands on its own only if it occurs more than this many times as often as the whole."""


@dataclass(eq=False)
class Found:
    alarms: list[int]
    count: int
    family: int = -1
    """Groups of one flood share this number; -1 if families were not sought."""
    companions: list[int] = field(default_factory=list)


class Families:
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
                and other.count * DISTINCT_RATIO >= group.count
                and set(other.alarms).issuperset(group.alarms)
                for other in self._groups_of[group.alarms[0]]
            )

        return [group for group in self._floods if not is_redundant(group)]
