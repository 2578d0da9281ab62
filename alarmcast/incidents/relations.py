"""Learns which alarms belong together in an incident.

A group must be sure enough to warn from, which takes five or more cases. Putting two alarms on one line
needs less proof, so a cascade is held together from its third occurrence on.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from alarmbus.arrays import Flags, Floats, Ints, batches, best_of_each, order_by, run_starts, spans
from alarmbus.incident import Relations
from alarmbus.log import AlarmLog
from alarmbus.times import DAY_MS, MINUTE_MS, SECOND_MS
from alarmcast.links import Neighbours
from alarmcast.onsets import onsets_of

ACROSS_MS = 5 * MINUTE_MS
"""How near in time partners on linked sites are. A whole horizon would chain a busy network into one."""
FLOOD_ONSETS = 10
FAMILIAR_ONSETS = 10
MAX_PARTNERS = 64
_NEAREST = 32
"""An onset is paired with at most this many on either side, which keeps a flood's cost linear in its size."""
_CHANCE = 1e-4
_MIN_LIFT = 3
_MIN_SHARE = 0.1
"""Partners are together in at least this share of the rarer one's onsets."""
_REACHES_MS = (2 * SECOND_MS, 15 * SECOND_MS, MINUTE_MS, 5 * MINUTE_MS)
_MIN_ONSETS = 20
_PAIRS_AT_ONCE = 250_000


def learn_relations(log: AlarmLog, horizon_ms: int, links: Sequence[tuple[str, str]] = ()) -> Relations:
    onsets = log[onsets_of(log, horizon_ms)]
    clears = not log.active.all()
    if len(onsets) < _MIN_ONSETS:
        return Relations(clears=clears)
    onsets = onsets[order_by(onsets.site.astype(np.int64))]
    alarm, site = onsets.alarm.astype(np.int64), onsets.site.astype(np.int64)
    counts, gap_ms = np.bincount(alarm), gaps_ms(site, onsets.time_ms, horizon_ms)
    mean_gap_ms = np.bincount(site, gap_ms)[site] / np.bincount(site)[site]
    flood_ms = min(MINUTE_MS, round(mean_gap_ms.min()))
    # Each kind of alarm has the same say. Floods have none, since they are joined in any case.
    weight = ~in_floods(gap_ms, flood_ms) / counts[alarm]
    return Relations(
        partners=_by_name(*_partners(alarm, gap_ms, horizon_ms), log.names),
        partners_across=_partners_across(onsets, links, horizon_ms) if links else {},
        familiar=tuple(log.names[each] for each in np.flatnonzero(counts >= FAMILIAR_ONSETS).tolist()),
        unfamiliar_reach_s=_reach_ms(gap_ms, weight, horizon_ms) / SECOND_MS,
        flood_s=flood_ms / SECOND_MS,
        clears=clears,
    )


def gaps_ms(site: Ints, time_ms: Ints, horizon_ms: int) -> Ints:
    """The time to each onset from the one before it on its site. They are in order of site and time."""
    # A longer silence may be a shutdown, and counting it would make every coincidence look rare.
    longest_ms = max(DAY_MS, 4 * horizon_ms)
    gap_ms = np.where(run_starts(site), longest_ms, np.diff(time_ms, prepend=0)).clip(max=longest_ms)
    gap_ms[:1] = max(horizon_ms, MINUTE_MS) + 1
    return gap_ms


def _by_name(one: Ints, other: Ints, names: Sequence[str]) -> dict[str, tuple[str, ...]]:
    partners = defaultdict(list)
    for alarm, partner in zip(one.tolist(), other.tolist(), strict=True):
        partners[names[alarm]].append(names[partner])
    return {name: tuple(each) for name, each in partners.items()}


def _partners_across(
    onsets: AlarmLog, links: Sequence[tuple[str, str]], horizon_ms: int
) -> dict[str, tuple[str, ...]]:
    """Each site is given its neighbours' onsets too, as a second set of alarms."""
    kinds, numbers = len(onsets.names), {site: place for place, site in enumerate(onsets.sites)}
    place, neighbour = Neighbours.of(links, numbers).spread(onsets.site.astype(np.int64))
    alarm = np.append(onsets.alarm, onsets.alarm[place] + kinds).astype(np.int64)
    site, time_ms = (
        np.append(onsets.site, neighbour).astype(np.int64),
        np.append(onsets.time_ms, onsets.time_ms[place]),
    )
    order = order_by(site, time_ms - time_ms.min())
    gap_ms = gaps_ms(site[order], time_ms[order], horizon_ms)
    one, other = _partners(alarm[order], gap_ms, min(horizon_ms, ACROSS_MS), second_set=kinds)
    return _by_name(one[one < kinds], other[one < kinds] - kinds, onsets.names)


def _partners(alarm: Ints, gap_ms: Ints, within_ms: int, second_set: int = 0) -> tuple[Ints, Ints]:
    """Each alarm with each of its partners. With `second_set`, one is below that number and one is not."""
    from scipy.special import gammainc  # Late, as the monitor imports this module and never learns.

    clock, counts, found = np.cumsum(gap_ms), np.bincount(alarm), []
    for one, other, together in _coincidences(alarm, clock, within_ms):
        expected = counts[one] * counts[other] * (2 * within_ms / clock[-1])
        share = together / np.minimum(counts[one], counts[other])
        is_wanted = (one < second_set) & (other >= second_set) if second_set else True
        likely = np.flatnonzero(is_wanted & (together >= _MIN_LIFT * expected) & (share >= _MIN_SHARE))
        # gammainc(k, mean) is the chance of k or more in a Poisson distribution.
        related = likely[gammainc(together[likely], expected[likely]) < _CHANCE]
        found.append((one[related], other[related], together[related] / np.sqrt(expected[related])))
    one, other, strength = map(np.concatenate, zip(*found, strict=True))
    one, other, strength = np.append(one, other), np.append(other, one), np.tile(strength, 2)
    best = best_of_each(one, strength, MAX_PARTNERS)
    return one[best], other[best]


def _coincidences(alarm: Ints, clock: Ints, within_ms: int) -> Iterator[tuple[Ints, Ints, Ints]]:
    """In batches, the pairs that began this near to each other twice or more, and how often."""
    rows, counts = np.arange(len(alarm)), np.bincount(alarm)
    first = np.maximum(np.searchsorted(clock, clock - within_ms), rows - _NEAREST)
    stop = np.minimum(np.searchsorted(clock, clock + within_ms, side="right"), rows + _NEAREST + 1)
    by_alarm, bounds = order_by(alarm), np.append(0, np.cumsum(counts))
    for part in batches(np.bincount(alarm, stop - first), _PAIRS_AT_ONCE):
        own = by_alarm[bounds[part.start] : bounds[part.stop]]
        one = np.repeat(alarm[own], stop[own] - first[own])
        other = alarm.take(spans(first[own], stop[own])[1])
        keys = np.sort((one * len(counts) + other).compress(one < other))
        # Nearly all pairs met only once, so they are dropped before anything is counted.
        again = keys[1:].compress(keys[1:] == keys[:-1])
        starts = np.flatnonzero(run_starts(again))
        yield *np.divmod(again[starts], len(counts)), np.diff(starts, append=len(again)) + 1


def in_floods(gap_ms: Ints, flood_ms: int) -> Flags:
    """Marks the onsets of each flood but its first, given the time from each onset to the one before."""
    if len(gap_ms) < FLOOD_ONSETS:
        return np.zeros(len(gap_ms), np.bool_)
    clock = np.cumsum(gap_ms)
    ends_one = clock[FLOOD_ONSETS - 1 :] - clock[: 1 - FLOOD_ONSETS] <= flood_ms
    return np.append(False, np.convolve(ends_one, np.ones(FLOOD_ONSETS - 1)) > 0)


def _reach_ms(gap_ms: Ints, weight: Floats, horizon_ms: int) -> int:
    """The longest wait after an onset in which others come far more often than they do later.

    In a quiet plant that is the horizon. Where the background never stops it is 0: time alone shows nothing.
    """
    reaches = [0, *(each for each in _REACHES_MS if each < horizon_ms), horizon_ms]
    total_ms = gap_ms.sum()
    onsets = [0, *(weight[gap_ms <= each].sum() / weight.sum() for each in reaches[1:])]
    time = [np.minimum(gap_ms, each).sum() / total_ms for each in reaches]
    for step in range(len(reaches) - 1, 0, -1):
        rate = (onsets[step] - onsets[step - 1]) / max(time[step] - time[step - 1], 1e-12)
        later_rate = (1 - onsets[step]) / max(1 - time[step], 1e-12)
        if rate >= _MIN_LIFT * later_rate and onsets[step] >= _MIN_LIFT * time[step]:
            return reaches[step]
    return 0
