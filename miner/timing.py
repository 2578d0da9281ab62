"""The order in which a group's alarms arrive. It comes from event times: interval edges cut cascades in two."""

from dataclasses import dataclass

import numpy as np

from alarmbus.model import Occurrence
from alarmbus.times import to_datetime
from miner.arrays import run_starts, spans
from miner.history import History

_OCCURRENCES_KEPT = 20


@dataclass(frozen=True)
class Timing:
    order: list[int]
    """Places in the list of members, earliest first. The next two lists follow it."""
    delays_s: list[float]
    initiated: list[int]
    occurrences: list[Occurrence]


def timing_of(members: list[int], history: History) -> Timing:
    """A cascade is a run of the members' onsets on one site, with no gap longer than the horizon."""
    member, onset = spans(history.onset_starts[members], history.onset_starts[1:][members])
    site, time_ms = history.site[history.onsets[onset]], history.time_ms[history.onsets[onset]]
    order = np.lexsort((time_ms, site))
    member, site, time_ms = member[order], site[order], time_ms[order]
    starts = run_starts(site) | (np.diff(time_ms, prepend=0) > history.horizon_ms)
    run, start_ms = np.cumsum(starts) - 1, time_ms[starts]

    first_times = np.unique(run * len(members) + member, return_index=True)[1]
    sizes = np.bincount(run[first_times])
    is_cascade = sizes >= min(len(members) // 2 + 1, sizes.max())
    arrivals = first_times[is_cascade[run[first_times]]]
    member, delay_s = member[arrivals], (time_ms[arrivals] - start_ms[run[arrivals]]) / 1000

    counts = np.bincount(member, minlength=len(members))
    sorted_s = np.append(delay_s[np.lexsort((delay_s, member))], 0)
    usual_s = np.where(
        counts > 0, sorted_s[np.cumsum(counts) - counts + (counts - 1) // 2], history.horizon_ms / 1000
    )
    initiated = np.bincount(member[delay_s == 0], minlength=len(members))
    order = np.lexsort((-initiated, usual_s))

    cascades = np.flatnonzero(is_cascade)
    newest = cascades[np.argsort(-start_ms[cascades], kind="stable")[:_OCCURRENCES_KEPT]]
    places = zip(start_ms[newest].tolist(), site[starts][newest].tolist(), strict=True)
    occurrences = [Occurrence(to_datetime(start), history.log.sites[where]) for start, where in places]
    return Timing(order.tolist(), usual_s[order].tolist(), initiated[order].tolist(), occurrences)
