"""The order in which a group's alarms arrive. From event times: interval edges cut cascades in two."""

from dataclasses import dataclass

import numpy as np

from alarmbus.arrays import Floats, Ints, run_starts, spans
from alarmbus.model import Occurrence
from alarmbus.times import to_datetime
from miner.history import History

_OCCURRENCES_KEPT = 20


@dataclass(frozen=True)
class Timing:
    order: list[int]
    """Places in the list of members, earliest first. The next two lists follow it."""
    delays_s: list[float]
    initiated: list[int]
    occurrences: list[Occurrence]


def arrivals_of(members: list[int], history: History) -> tuple[Ints, Ints, Floats]:
    """Each member's first onset in each cascade: its place in `history.onsets`, the cascade, and its delay.

    A cascade is a run of onsets on one site, with no gap longer than the horizon, that holds most members.
    """
    member, onset = spans(history.onset_starts[members], history.onset_starts[1:][members])
    site, time_ms = history.site[history.onsets[onset]], history.time_ms[history.onsets[onset]]
    order = np.lexsort((time_ms, site))
    member, onset, site, time_ms = member[order], onset[order], site[order], time_ms[order]
    starts = run_starts(site) | (np.diff(time_ms, prepend=0) > history.horizon_ms)
    run = np.cumsum(starts) - 1

    firsts = np.unique(run * len(members) + member, return_index=True)[1]
    sizes = np.bincount(run[firsts])
    arrivals = firsts[sizes[run[firsts]] >= min(len(members) // 2 + 1, sizes.max())]
    return onset[arrivals], run[arrivals], (time_ms[arrivals] - time_ms[starts][run[arrivals]]) / 1000


def timing_of(members: list[int], history: History) -> Timing:
    """`members` are in rising order."""
    onset, cascade, delay_s = arrivals_of(members, history)
    activation = history.onsets[onset]
    member = np.searchsorted(members, history.alarm[activation])

    counts = np.bincount(member, minlength=len(members))
    sorted_s = np.append(delay_s[np.lexsort((delay_s, member))], 0)
    median_s = sorted_s[np.cumsum(counts) - counts + (counts - 1) // 2]
    usual_s = np.where(counts > 0, median_s, history.horizon_ms / 1000)
    first = delay_s == 0
    initiated = np.bincount(member[first], minlength=len(members))
    order = np.lexsort((-initiated, usual_s))

    starts = activation[first][run_starts(cascade[first])]
    newest = starts[np.argsort(-history.time_ms[starts], kind="stable")[:_OCCURRENCES_KEPT]]
    places = zip(history.time_ms[newest].tolist(), history.site[newest].tolist(), strict=True)
    occurrences = [Occurrence(to_datetime(start), history.log.sites[site]) for start, site in places]
    return Timing(order.tolist(), usual_s[order].tolist(), initiated[order].tolist(), occurrences)
