"""Ids that outlast re-mining, so that addresses, scores and history stay with a group."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from hashlib import blake2b
from itertools import count

from alarmbus.model import Model
from alarmbus.overlap import OverlapIndex

_SAME_ENOUGH = 0.5

Alarms = Sequence[str]


def stable_ids(
    entries: Sequence[Alarms], within_families: Sequence[Alarms], previous: Model | None
) -> tuple[list[str], list[str]]:
    """Ids for the entries, which are the families and the lone groups, and for the groups within families.

    Operators know the entries, and a lone group can become a family or the reverse. So entries inherit from
    entries first, and then whatever still has no id inherits from whatever is left.
    """
    groups, families = (previous.groups, previous.families) if previous else ([], [])
    old_entries = {each.id: each.alarms for each in families}
    old_entries |= {each.id: each.alarms for each in groups if not each.family}
    sets = dict(enumerate([*entries, *within_families]))
    ids = _inherited(dict(enumerate(entries)), old_entries)
    taken = set(ids.values())
    left = old_entries | {each.id: each.alarms for each in groups}
    ids |= _inherited(
        {place: alarms for place, alarms in sets.items() if place not in ids},
        {old: alarms for old, alarms in left.items() if old not in taken},
    )
    taken = set(ids.values())
    for place, alarms in sets.items():
        if place not in ids:
            ids[place] = _fresh(alarms, taken)
            taken.add(ids[place])
    ordered = [ids[place] for place in sets]
    return ordered[: len(entries)], ordered[len(entries) :]


def _inherited(sets: Mapping[int, Alarms], previous: Mapping[str, Alarms]) -> dict[int, str]:
    """Pairs off the most alike first, down to a Jaccard index of just over a half."""
    # Most are as they were, and finding that takes no comparing.
    unchanged: defaultdict[frozenset[str], list[str]] = defaultdict(list)
    for old in sorted(previous, reverse=True):
        unchanged[frozenset(previous[old])].append(old)
    inherited = {place: ids.pop() for place, alarms in sets.items() if (ids := unchanged[frozenset(alarms)])}
    taken = set(inherited.values())

    index = OverlapIndex({old: alarms for old, alarms in previous.items() if old not in taken})
    likeness = [
        (-each.jaccard, place, each.key)
        for place, alarms in sets.items()
        if place not in inherited
        for each in index.overlaps(alarms)
    ]
    for unlikeness, place, old in sorted(likeness):
        if -unlikeness > _SAME_ENOUGH and place not in inherited and old not in taken:
            inherited[place] = old
            taken.add(old)
    return inherited


def _fresh(alarms: Alarms, taken: set[str]) -> str:
    """The id comes from the members, so a group that leaves the model and returns unchanged keeps it."""
    ids = (
        "g" + blake2b(repr((sorted(alarms), salt)).encode(), digest_size=5).hexdigest() for salt in count()
    )
    return next(each for each in ids if each not in taken)
