"""The incidents of a log, formed by the tracker that runs live."""

from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np

from alarmbus.arrays import first_of_run, order_by, run_starts
from alarmbus.incident import Incident
from alarmbus.log import AlarmLog
from alarmbus.model import Model
from alarmcast.incidents.joining import JoiningRules
from alarmcast.incidents.relations import gaps_ms, in_floods
from alarmcast.incidents.tracker import MAX_HORIZONS, IncidentTracker
from alarmcast.onsets import onsets_of

_ALARMS_AT_ONCE = 5_000


def form_incidents(stretches: Iterable[tuple[Model, AlarmLog]]) -> list[Incident]:
    """By start. The stretches follow each other in time, each with the model that is in force."""
    return sorted(_as_they_close(stretches), key=lambda each: (each.start, each.id))


def incidents_under(model: Model, log: AlarmLog) -> list[Incident]:
    """As `form_incidents`, for one model throughout. It is quicker, since it skips what can join nothing."""
    return form_incidents([(model, _without_background(log, JoiningRules(model)))])


def _without_background(log: AlarmLog, rules: JoiningRules) -> AlarmLog:
    """Leaves out the onsets that have no partner and no company, with their chatter and clears."""
    is_onset = onsets_of(log, rules.horizon_ms)
    onsets = np.flatnonzero(is_onset)[order_by(log.site[is_onset].astype(np.int64))]
    longest_ms = MAX_HORIZONS * rules.horizon_ms
    gap_ms = gaps_ms(log.site[onsets].astype(np.int64), log.time_ms[onsets], rules.horizon_ms)
    is_near = in_floods(gap_ms, rules.flood_ms) | (gap_ms <= 2 * rules.unfamiliar_reach_ms)
    related = rules.with_partners.union(rules.leaders, *rules.partners.values())
    may_join = is_onset & np.array([name in related for name in log.names], np.bool_)[log.alarm]
    may_join[onsets[is_near | np.roll(is_near, -1)]] = True

    # An alarm that has joined an incident may begin again while that is open.
    order = order_by(log.site.astype(np.int64) * len(log.names) + log.alarm)
    is_first, time_ms = run_starts(log.site[order], log.alarm[order]), log.time_ms[order]
    joined, onset = first_of_run(is_first | may_join[order]), first_of_run(is_first | is_onset[order])
    kept = np.empty(len(log), np.bool_)
    kept[order] = may_join[order][joined] & (time_ms[onset] - time_ms[joined] <= longest_ms)
    return log[kept]


def _as_they_close(stretches: Iterable[tuple[Model, AlarmLog]]) -> Iterator[Incident]:
    tracker = IncidentTracker()
    for model, log in stretches:
        alarms = iter(log)
        for time_ms in log.time_ms[::_ALARMS_AT_ONCE].tolist():
            tracker.advance(time_ms)
            tracker.use(model)
            tracker.observe(islice(alarms, _ALARMS_AT_ONCE))
            yield from tracker.take_ended()
    tracker.finish()
    yield from tracker.take_ended()
