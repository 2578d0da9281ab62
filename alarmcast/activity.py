"""What is remembered of one alarm, or one cluster, on one site: whether it stands, and how busy it is."""

from math import exp

import numpy as np

from alarmbus.times import DAY_MS, MINUTE_MS
from alarmcast.compiling import compilable
from alarmcast.onsets import NEVER, is_onset
from alarmcast.tables import Row, Table, row_for

RATE_MEMORY_MS = DAY_MS
BURST_MEMORY_MS = 15 * MINUTE_MS

ACTIVITY = np.dtype(
    [
        ("key", "<i8"),
        ("fired_ms", "<i8"),
        ("began_ms", "<i8"),
        ("cleared_ms", "<i8"),  # NEVER unless it has cleared since it last fired.
        ("newest_case", "<i8"),  # The number of the latest case in which it is awaited, or -1.
        ("rate", "<f4"),  # Onsets up to `began_ms`, each fading over RATE_MEMORY_MS.
        ("burst", "<f4"),  # The same, over BURST_MEMORY_MS.
        ("alone", "?"),  # Whether a horizon lay between its last two onsets.
        ("clears", "?"),  # Whether it is known to send clears. If not, it cannot be known to stand.
        ("stored", "?"),  # Whether it came with the model, and has not been looked at since.
    ],
    align=True,
)

compilable(is_onset)


@compilable
def activity_of(table: Table, key: int, now_ms: int) -> Row:
    """Adds a blank one if there is none."""
    activity = row_for(table, key)
    # A model may have been mined from alarms that this stream has yet to bring.
    from_the_future = activity.stored and max(activity.fired_ms, activity.cleared_ms) >= now_ms
    if activity.key == 0 or from_the_future:
        activity.key, activity.newest_case = key, -1
        activity.fired_ms = activity.began_ms = activity.cleared_ms = NEVER
    activity.stored = False
    return activity


@compilable
def would_be_onset(activity: Row, now_ms: int, horizon_ms: int) -> bool:
    clear_ms = 0 if activity.cleared_ms == NEVER else now_ms - activity.cleared_ms
    return bool(is_onset(now_ms - activity.fired_ms, clear_ms, horizon_ms))


@compilable
def stands(activity: Row) -> bool:
    return bool(activity.clears and activity.cleared_ms == NEVER and activity.fired_ms != NEVER)


@compilable
def note_clear(activity: Row, now_ms: int) -> None:
    activity.clears = True
    if activity.cleared_ms == NEVER and now_ms >= activity.fired_ms:
        activity.cleared_ms = now_ms


@compilable
def note_activation(activity: Row, now_ms: int, onset: bool, sends_clears: bool) -> None:
    if activity.fired_ms == NEVER:
        activity.clears |= sends_clears
    elif onset and stands(activity):
        # Its clear never came. Waiting for the next would leave it unpredicted for good.
        activity.clears = False
    if onset:
        note_onset(activity, now_ms)
    if now_ms > activity.fired_ms:
        activity.fired_ms, activity.cleared_ms = now_ms, NEVER


@compilable
def note_onset(activity: Row, now_ms: int) -> None:
    activity.rate, activity.burst = rate(activity, now_ms) + 1, burst(activity, now_ms) + 1
    activity.began_ms = max(activity.began_ms, now_ms)


@compilable
def rate(activity: Row, now_ms: int) -> float:
    """About how many onsets it has had in the last day."""
    return float(activity.rate * exp(min(activity.began_ms - now_ms, 0) / RATE_MEMORY_MS))


@compilable
def burst(activity: Row, now_ms: int) -> float:
    """About how many onsets it has had in the last few minutes."""
    return float(activity.burst * exp(min(activity.began_ms - now_ms, 0) / BURST_MEMORY_MS))
