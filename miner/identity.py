"""Ids that outlast re-mining, so that names, guidance and mutes stay with a group."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from hashlib import blake2b
from itertools import count

_SAME_ENOUGH = 0.5


def stable_ids(
    prefix: str, sets: Sequence[Sequence[str]], previous: Mapping[str, Sequence[str]]
) -> list[str]:
    """A set inherits the id of the previous set most like it, if their Jaccard index is above a half.

    >>> stable_ids("g", [["A", "B", "C"], ["A", "X"]], {"old": ["A", "B"]})[0]
    'old'
    """
    holders: defaultdict[str, list[str]] = defaultdict(list)
    for old, alarms in previous.items():
        for alarm in alarms:
            holders[alarm].append(old)
    likeness = [
        (-shared / (len(alarms) + len(previous[old]) - shared), place, old)
        for place, alarms in enumerate(sets)
        for old, shared in Counter(old for alarm in alarms for old in holders[alarm]).items()
    ]
    inherited: dict[int, str] = {}
    taken: set[str] = set()
    for unlikeness, place, old in sorted(likeness):
        if -unlikeness > _SAME_ENOUGH and place not in inherited and old not in taken:
            inherited[place] = old
            taken.add(old)

    def fresh(alarms: Sequence[str]) -> str:
        # From the members, so that a group which leaves the model and comes back finds its notes again.
        digests = (
            blake2b(repr((sorted(alarms), salt)).encode(), digest_size=5).hexdigest() for salt in count()
        )
        new = next(prefix + digest for digest in digests if prefix + digest not in taken)
        taken.add(new)
        return new

    return [inherited.get(place) or fresh(alarms) for place, alarms in enumerate(sets)]
