"""Each past case in which a leader began while a follower was quiet, and whether the follower came."""

from collections.abc import Iterator
from dataclasses import dataclass, fields

import numpy as np

from alarmbus.arrays import Flags, Floats, Ints, batches, first_of_run, order_by, run_starts, spans
from alarmbus.forecast import MAX_CROWD
from miner.history import History

MIN_FOLLOWED = 2
MAX_LEADERS = 32
"""For each follower. It keeps a flood's cost linear in its size; weaker leaders add almost nothing."""
_AT_ONCE = 1_000_000


@dataclass(frozen=True, eq=False)
class Trials:
    """Sorted by follower, site and time. All the trials of a follower are in one batch."""

    leader: Ints
    follower: Ints
    site: Ints
    time_ms: Ints
    came: Flags
    delay_ms: Ints
    leader_rate: Floats
    follower_rate: Floats
    crowd: Ints

    def __getitem__(self, rows: Flags | Ints) -> "Trials":
        return Trials(*(getattr(self, field.name)[rows] for field in fields(self)))


def all_trials(history: History, cluster: Ints, end_ms: int) -> Iterator[Trials]:
    """In batches. A case whose horizon reaches past `end_ms` is still open, and left out."""
    streams = _Streams.of(history, cluster)
    leader, follower = _likely_links(history, streams)
    starts = np.flatnonzero(run_starts(follower))
    if not len(starts):
        return
    bounds = np.append(starts, len(follower))
    for part in batches(np.add.reduceat(np.diff(history.onset_starts)[leader], starts), _AT_ONCE):
        links = slice(bounds[part.start], bounds[part.stop])
        yield _trials(history, leader[links], follower[links], streams.crowd, end_ms)


@dataclass(frozen=True, eq=False)
class _Streams:
    """The onsets in order of cluster, site and time, each with the span of those that came shortly before."""

    alarm: Ints
    first: Ints
    stop: Ints
    crowd: Ints
    """In the order of `History.onsets`: the onsets of its stream in the horizon up to it, itself included."""

    @classmethod
    def of(cls, history: History, cluster: Ints) -> "_Streams":
        alarm, time_ms = history.alarm[history.onsets], history.time_ms[history.onsets]
        stream = cluster[alarm] * len(history.log.sites) + history.site[history.onsets]
        order = order_by(stream, time_ms)
        # One clock for all streams: long silences shrink to just over the horizon, and one parts the streams.
        silence = history.horizon_ms + 1
        gaps = np.diff(time_ms[order], prepend=0).clip(0, silence)
        clock = np.cumsum(np.where(run_starts(stream[order]), silence, gaps))
        first, crowd = np.searchsorted(clock, clock - history.horizon_ms), np.empty_like(order)
        crowd[order] = np.minimum(np.searchsorted(clock, clock, side="right") - first, MAX_CROWD)
        return cls(alarm[order], first, first_of_run(run_starts(clock)), crowd)


def _likely_links(history: History, streams: _Streams) -> tuple[Ints, Ints]:
    """Leaders and followers, sorted by follower: pairs in one cluster that have begun in that order."""
    alarms, alarm, first, stop = len(history.log.names), streams.alarm, streams.first, streams.stop
    pairs, followed = np.empty(0, np.int64), np.empty(0, np.int64)
    for part in batches(stop - first, 4 * _AT_ONCE):
        later, earlier = spans(first[part], stop[part])
        new, counts = np.unique(alarm[part][later] * alarms + alarm[earlier], return_counts=True)
        pairs, place = np.unique(np.append(pairs, new), return_inverse=True)
        followed = np.bincount(place, np.append(followed, counts)).astype(np.int64)

    often = followed >= MIN_FOLLOWED
    follower, leader = np.divmod(pairs[often], alarms)
    strength = followed[often] ** 2 / np.diff(history.onset_starts)[leader]
    order = order_by(follower, -strength)
    best = order[np.arange(len(order)) - first_of_run(run_starts(follower[order])) < MAX_LEADERS]
    return leader[best], follower[best]


def _trials(history: History, leaders: Ints, followers: Ints, crowd: Ints, end_ms: int) -> Trials:
    link, onset = spans(history.onset_starts[leaders], history.onset_starts[leaders + 1])
    cue = history.onsets[onset]
    keys = history.key(followers[link], history.site[cue], history.instant[cue])
    order = order_by(keys, leaders[link])
    link, onset, cue, keys = link[order], onset[order], cue[order], keys[order]

    time_ms = history.time_ms[cue]
    before, after = history.around(keys)
    quiet = (before < 0) | (time_ms - history.time_ms[before] > history.horizon_ms)
    valid = quiet & ~history.standing(before, keys) & (time_ms + history.horizon_ms <= end_ms)
    delay_ms = history.time_ms[after] - time_ms
    came = (after >= 0) & (delay_ms <= history.horizon_ms)
    valid &= np.bincount(link[valid & came], minlength=len(leaders))[link] >= MIN_FOLLOWED

    link, cue, time_ms = link[valid], cue[valid], time_ms[valid]
    rates = history.rate(cue, time_ms), history.rate(before[valid], time_ms)
    return Trials(
        leaders[link],
        followers[link],
        history.site[cue],
        time_ms,
        came[valid],
        delay_ms[valid],
        *rates,
        crowd[onset[valid]],
    )
