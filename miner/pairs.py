"""Chooses the leaders and followers that are worth keeping track records of."""

import numpy as np

from alarmbus.arrays import Flags, Ints, batches, best_of_each, order_by, run_starts, spans
from alarmbus.forecast import MIN_FOLLOWED
from alarmbus.log import AlarmLog
from alarmcast.links import Neighbours

MAX_LEADERS = 32
"""For each follower, and as many again across links. It keeps a flood's cost linear in its size."""

_AT_ONCE = 4_000_000


def pairs_on_site(onsets: AlarmLog, cluster: Ints, horizon_ms: int) -> tuple[Ints, Ints]:
    """Leaders and followers: alarms of one cluster that have begun in that order on one site."""
    alarm = onsets.alarm.astype(np.int64)
    stream = cluster[alarm] * len(onsets.sites) + onsets.site
    both = np.ones(len(alarm), np.bool_)
    leader, follower, followed = _successions(alarm, stream, onsets.time_ms, both, both, horizon_ms)
    # With clears an alarm can begin twice in a horizon, but it cannot while its first onset is news.
    other = leader != follower
    return _strongest(leader[other], follower[other], followed[other], alarm)


def pairs_across(
    onsets: AlarmLog, neighbours: Neighbours, dependent: Ints, horizon_ms: int
) -> tuple[Ints, Ints]:
    """Of two rows of leaders and followers, those that have begun in that order on linked sites."""
    if not dependent.size:
        return dependent[0], dependent[1]
    leaders, followers = (onsets[np.isin(onsets.alarm, alarms)] for alarms in dependent)
    place, site = neighbours.spread(leaders.site.astype(np.int64))
    alarm = np.concatenate([leaders.alarm[place], followers.alarm]).astype(np.int64)
    leads = np.arange(len(alarm)) < len(place)
    stream = np.append(site, followers.site).astype(np.int64)
    time_ms = np.append(leaders.time_ms[place], followers.time_ms)
    leader, follower, followed = _successions(alarm, stream, time_ms, leads, ~leads, horizon_ms)
    alarms = len(onsets.names)
    passed = np.isin(leader * alarms + follower, dependent[0] * alarms + dependent[1])
    return _strongest(leader[passed], follower[passed], followed[passed], alarm[leads])


def _successions(
    alarm: Ints, stream: Ints, time_ms: Ints, leads: Flags, follows: Flags, horizon_ms: int
) -> tuple[Ints, Ints, Ints]:
    """Each leader and follower, and how often the one began within a horizon before the other in a stream."""
    order = order_by(stream, time_ms)
    alarm, leads, follows = alarm[order], leads[order], follows[order]
    # One clock for all streams: long silences shrink to just over the horizon, and one parts the streams.
    gaps = np.diff(time_ms[order], prepend=0).clip(0, horizon_ms + 1)
    clock = np.cumsum(np.where(run_starts(stream[order]), horizon_ms + 1, gaps))
    first, stop = np.searchsorted(clock[leads], [clock[follows] - horizon_ms, clock[follows]])

    leader, follower, alarms = alarm[leads], alarm[follows], int(alarm.max(initial=0)) + 1
    pairs, followed = np.empty(0, np.int64), np.empty(0, np.int64)
    for part in batches(stop - first, _AT_ONCE):
        later, earlier = spans(first[part], stop[part])
        new, counts = np.unique(leader[earlier] * alarms + follower[part][later], return_counts=True)
        pairs, place = np.unique(np.append(pairs, new), return_inverse=True)
        followed = np.bincount(place, np.append(followed, counts)).astype(np.int64)
    return pairs // alarms, pairs % alarms, followed


def _strongest(leader: Ints, follower: Ints, followed: Ints, leaders_onsets: Ints) -> tuple[Ints, Ints]:
    often = followed >= MIN_FOLLOWED
    leader, follower = leader[often], follower[often]
    best = best_of_each(follower, followed[often] ** 2 / np.bincount(leaders_onsets)[leader], MAX_LEADERS)
    return leader[best], follower[best]
