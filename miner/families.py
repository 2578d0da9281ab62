"""Gathers the overlapping groups of one flood into a family."""

from dataclasses import dataclass, field

from miner.bits import in_most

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

    def __init__(self, fired: list[int]) -> None:
        """`fired` has each alarm's intervals, as bits."""
        self._fired = fired
        self._floods: dict[Found, int] = {}
        self._groups_of: list[list[Found]] = [[] for _ in fired]
        self.of_alarm = [0] * len(fired)
        """The numbers of each alarm's families, as bits."""

    def add(self, group: Found) -> None:
        floods = in_most([self._fired[alarm] for alarm in group.alarms])
        kin = {
            other.family
            for other in set().union(*(self._groups_of[alarm] for alarm in group.alarms))
            if 2 * (floods & (theirs := self._floods[other])).bit_count()
            >= max(floods.bit_count(), theirs.bit_count())
        }
        family = min(kin, default=len(self._floods))
        kin.discard(family)
        joining = [other for other in self._floods if other.family in kin] if kin else []
        for each in (group, *joining):
            each.family, bit = family, 1 << family
            for alarm in each.alarms:
                self.of_alarm[alarm] |= bit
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
