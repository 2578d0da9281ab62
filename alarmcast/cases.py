"""The one loop that turns alarms into cases, for learning and for live use alike.

A case opens when a leader begins while one of its followers could. It is settled when the follower begins,
or the horizon has passed. Cases are numbered in order, and each points to the one before it for the same
follower on the same site.
"""

from math import exp, log1p
from typing import Any, NamedTuple

import numpy as np

from alarmbus.arrays import Floats, Ints
from alarmcast.activity import activity_of, note_activation, note_clear, note_onset, stands, would_be_onset
from alarmcast.compiling import compilable, compiled
from alarmcast.onsets import NEVER
from alarmcast.signals import (
    IS_SHARED,
    MEMORY,
    MOST_LEADERS_RECALLED,
    Signals,
    name_situations,
    signals_of,
    weigh_pair,
)
from alarmcast.tables import Row, Rows, Table, look_up
from alarmcast.track_records import count_case

OPEN, VOID = -1, -2
"""In place of a case's delay. That is 0 if the follower did not come."""

ALARM = np.dtype(
    [
        ("follower_key", "i8"),
        ("leader_key", "i8"),
        ("seen_key", "i8"),
        ("cluster_key", "i8"),
        ("first_pair", "i8"),  # Its pairs as a leader: those on its own site, and then those across a link.
        ("first_across", "i8"),
        ("stop_pair", "i8"),
        ("sends_clears", "?"),
    ],
    align=True,
)
PAIR = np.dtype([("follower", "i4"), ("proven", "?")], align=True)
SITE = np.dtype(
    [
        ("key", "i8"),
        ("source_key", "i8"),
        ("first_link", "i8"),  # Its part of the list of neighbours.
        ("stop_link", "i8"),
    ]
)
INPUT = np.dtype(
    [
        ("time_ms", "i8"),
        ("site", "i4"),
        ("alarm", "i4"),  # -1 for one that the model does not watch.
        ("active", "?"),
        ("onset", "?"),  # Whether it may be one. The loop unsets this if it knows better.
        ("leads", "?"),  # Whether an onset is to open cases.
        ("skimmed", "?"),  # Whether its cases are only to be counted, and need no signals or probability.
    ],
    align=True,
)
CASE = np.dtype(
    [
        ("time_ms", "<i8"),
        ("delay_ms", "<i8"),
        ("previous", "<i8"),
        ("prediction", "<i8"),  # The number of the first in its unbroken chain of open cases.
        ("follower_key", "<i8"),
        ("site_key", "<i8"),
        ("seen_key", "<i8"),
        ("keys", "<i8", len(MEMORY)),  # The track records that the outcome goes into; 0 for none.
        ("row", "<i4"),  # The leader's place in the input.
        ("pair", "<i4"),
        ("site", "<i4"),  # The follower's.
        ("neighbours", "<i4"),
        ("followed_before", "<f4"),  # How often its pair had been followed.
        ("chance", "<f4"),  # These three go by this leader alone, on this site.
        ("notice_share", "<f4"),
        ("long_wait_s", "<f4"),
        ("probability", "<f4"),  # These five go by all that is known, and are set only if it `speaks`.
        ("leaves_notice", "<f4"),  # If it comes.
        ("peak", "<f4"),  # The highest probability of the follower's open cases.
        ("signals", "<f4", len(Signals._fields)),
        ("speaks", "?"),  # Of the leaders that begin at one moment, only the most telling one does.
        ("by_site", "?"),  # Whether the site's record says more of it than the other alarms seen do.
        ("across", "?"),
        ("was_last", "?"),
    ],
    align=True,
)
COUNTS = np.dtype(
    [
        ("offset", "i8"),  # The number of the first case that is still held.
        ("expired", "i8"),  # The place of the first whose horizon has not passed.
        ("held", "i8"),
        ("stored", "i8"),  # The cases below this number came with the model.
    ]
)

UNPROVEN_CHANCE = 0.01


class Wiring(NamedTuple):
    """A model as arrays. The loop only reads these."""

    alarms: Rows
    pairs: Rows
    neighbours: Ints
    weights: Floats
    """One row for the chance of coming, and one for that of leaving notice."""
    horizon_ms: int
    notice_ms: int


class Workspace(NamedTuple):
    sites: Rows
    activity: Table
    shared: Table
    local: Table
    cases: Rows
    counts: Rows
    recalled: Ints
    """Room for the places of one follower's cases."""


@compiled
def take_in(rows: Rows, start: int, room: int, wiring: Any, state: Any) -> tuple[int, int, int]:
    """Goes through whole instants from `start`, for as long as they fit into `room`.

    Returns the row that it stopped at, the room that is left, and the room that this row's instant needs.
    """
    wiring, state = Wiring(*wiring), Workspace(*state)
    while start < len(rows):
        now_ms, stop, need = rows[start]["time_ms"], start, 0
        while stop < len(rows) and rows[stop]["time_ms"] == now_ms:
            need += _room_for(rows[stop], wiring, state)
            stop += 1
        if need > room:
            return start, room, need
        _expire(now_ms, wiring, state)
        for place in range(start, stop):
            _note(rows[place], wiring, state)
        first_new = state.counts[0].held
        for place in range(start, stop):
            if rows[place]["onset"] and rows[place]["leads"] and rows[place]["alarm"] >= 0:
                _open_cases(rows[place], place, wiring, state)
        for place in range(first_new, state.counts[0].held):
            _predict(place, rows[state.cases[place].row], wiring, state)
        room -= stop - start + state.counts[0].held - first_new
        start = stop
    return start, room, 0


@compiled
def share_outcomes(cases: Rows, shared: Table, notice_ms: int) -> None:
    """Counts settled cases into the track records that all sites share."""
    for place in range(len(cases)):
        _count(cases[place], shared, True, notice_ms)


@compilable
def _room_for(row: Row, wiring: Wiring, state: Workspace) -> int:
    """At least the number of cases that a row can open."""
    if row.alarm < 0 or not row.onset:
        return 1
    alarm, site = wiring.alarms[row.alarm], state.sites[row.site]
    across = (alarm.stop_pair - alarm.first_across) * (site.stop_link - site.first_link)
    return int(1 + alarm.first_across - alarm.first_pair + across)


@compilable
def _expire(now_ms: int, wiring: Wiring, state: Workspace) -> None:
    counts = state.counts[0]
    while counts.expired < counts.held:
        case = state.cases[counts.expired]
        # A model may have been mined from alarms that this stream has yet to bring.
        from_the_future = (
            counts.offset + counts.expired < counts.stored and case.time_ms - now_ms > wiring.horizon_ms
        )
        if now_ms - case.time_ms <= wiring.horizon_ms and not from_the_future:
            break
        if case.delay_ms == OPEN:
            case.delay_ms = VOID if from_the_future else 0
            _count(case, state.local, False, wiring.notice_ms)
        counts.expired += 1


@compilable
def _note(row: Row, wiring: Wiring, state: Workspace) -> None:
    """Brings an alarm's activity up to date, and settles the cases that awaited it."""
    if row.alarm < 0:
        return
    alarm, site_key, now_ms = wiring.alarms[row.alarm], state.sites[row.site].key, row.time_ms
    activity = activity_of(state.activity, alarm.follower_key + site_key, now_ms)
    row.onset &= row.active and would_be_onset(activity, now_ms, wiring.horizon_ms)
    if not row.active:
        note_clear(activity, now_ms)
        return
    note_activation(activity, now_ms, row.onset, alarm.sends_clears)
    if not row.onset:
        return

    cluster = activity_of(state.activity, alarm.cluster_key + site_key, now_ms)
    cluster.alone = now_ms - cluster.began_ms > wiring.horizon_ms
    note_onset(cluster, now_ms)
    cluster.fired_ms = cluster.began_ms

    counts = state.counts[0]
    place, last_ms, last_with_notice_ms = activity.newest_case - counts.offset, NEVER, NEVER
    activity.newest_case = -1
    while place >= counts.expired:
        case = state.cases[place]
        delay_ms = now_ms - case.time_ms
        case.delay_ms = VOID if delay_ms <= 0 else delay_ms if delay_ms <= wiring.horizon_ms else 0
        last_ms = max(last_ms, case.time_ms)
        if case.delay_ms >= wiring.notice_ms:
            last_with_notice_ms = max(last_with_notice_ms, case.time_ms)
        case.was_last = case.delay_ms > 0 and case.time_ms in (last_ms, last_with_notice_ms)
        _count(case, state.local, False, wiring.notice_ms)
        place = case.previous - counts.offset


@compilable
def _count(case: Row, table: Table, shared: bool, notice_ms: int) -> None:
    if case.delay_ms < 0:
        return
    log_delay = log1p(case.delay_ms / 1000) if case.delay_ms else 0.0
    for situation in range(len(MEMORY)):
        if IS_SHARED[situation] == shared and case.keys[situation]:
            count_case(table, case.keys[situation], MEMORY[situation], case, log_delay, notice_ms)


@compilable
def _open_cases(row: Row, row_place: int, wiring: Wiring, state: Workspace) -> None:
    leader, site = wiring.alarms[row.alarm], state.sites[row.site]
    for pair in range(leader.first_pair, leader.first_across):
        _open_case(row, row_place, pair, np.int64(row.site), wiring, state)
    for link in range(site.first_link, site.stop_link):
        for pair in range(leader.first_across, leader.stop_pair):
            _open_case(row, row_place, pair, wiring.neighbours[link], wiring, state)


@compilable
def _open_case(row: Row, row_place: int, pair: int, target: Any, wiring: Wiring, state: Workspace) -> None:
    leader, follower = wiring.alarms[row.alarm], wiring.alarms[wiring.pairs[pair].follower]
    site, counts = state.sites[target], state.counts[0]
    awaited = activity_of(state.activity, follower.follower_key + site.key, row.time_ms)
    if stands(awaited) or not would_be_onset(awaited, row.time_ms, wiring.horizon_ms):
        return

    case = state.cases[counts.held]
    counts.held += 1
    case.time_ms, case.row, case.pair, case.site = row.time_ms, row_place, pair, target
    case.across, case.neighbours, case.speaks = target != row.site, site.stop_link - site.first_link, True
    if not wiring.pairs[pair].proven:
        # It is only there to be listed, and must not change what is known.
        case.delay_ms, case.probability, case.leaves_notice = VOID, UNPROVEN_CHANCE, 1
        return

    # The same leader is another piece of evidence when it is on a linked site.
    place = 3 if case.across else 1
    case.follower_key, case.site_key, case.seen_key = follower.follower_key, site.key, place * leader.seen_key
    case.delay_ms, case.previous = OPEN, awaited.newest_case
    awaited.newest_case = case.prediction = counts.offset + counts.held - 1
    if case.previous - counts.offset >= counts.expired:
        case.prediction = state.cases[case.previous - counts.offset].prediction
    route_key = site.key + (state.sites[row.site].source_key if case.across else 0)
    pair_key = follower.follower_key + place * leader.leader_key
    cluster = activity_of(state.activity, leader.cluster_key + site.key, row.time_ms)
    alone = row.time_ms - cluster.began_ms > wiring.horizon_ms if case.across else cluster.alone
    weigh_pair(case, alone, pair_key, route_key, state)
    _choose_speaker(case, state)


@compilable
def _choose_speaker(case: Row, state: Workspace) -> None:
    """Leaves `speaks` set on the most telling of the follower's cases at this moment."""
    counts = state.counts[0]
    place = case.previous - counts.offset
    while place >= counts.expired and state.cases[place].time_ms == case.time_ms:
        rival = state.cases[place]
        if rival.speaks:
            case.speaks = case.chance > rival.chance
            rival.speaks = not case.speaks
            return
        place = rival.previous - counts.offset


@compilable
def _predict(place: int, row: Row, wiring: Wiring, state: Workspace) -> None:
    case, counts = state.cases[place], state.counts[0]
    if not case.speaks or case.delay_ms == VOID:
        return
    alarm = wiring.alarms[row.alarm]
    follower = look_up(state.activity, case.follower_key + case.site_key)
    cluster = look_up(state.activity, alarm.cluster_key + case.site_key)
    recalled, peak = 0, 0.0
    place = follower.newest_case - counts.offset
    while place >= counts.expired and recalled < MOST_LEADERS_RECALLED:
        state.recalled[recalled] = place
        recalled += 1
        peak = max(peak, state.cases[place].probability)
        place = state.cases[place].previous - counts.offset

    name_situations(case, follower, cluster, state.recalled[:recalled], state.cases)
    if row.skimmed:
        return
    leader = look_up(state.activity, alarm.follower_key + state.sites[row.site].key)
    signals = signals_of(case, leader, follower, cluster, state.recalled[:recalled], state)
    comes = leaves_notice = 0.0
    for signal in range(len(signals)):
        case.signals[signal] = signals[signal]
        comes += wiring.weights[0, signal] * signals[signal]
        leaves_notice += wiring.weights[1, signal] * signals[signal]
    # Nothing is stated as certain, or as impossible.
    case.probability = 0.01 + 0.98 / (1 + exp(-comes))
    case.leaves_notice = 1 / (1 + exp(-leaves_notice))
    case.peak = max(peak, case.probability)
    case.by_site = recalled == 1 or (signals.here - signals.pattern) * (comes - signals.pair) >= 0
