"""What the monitor would have foreseen of a log's incidents."""

from bisect import bisect_left
from collections.abc import Sequence

from alarmbus.incident import Incident
from alarmbus.log import AlarmLog
from alarmbus.settings import Settings
from alarmbus.times import span_ms, to_ms
from alarmcast.incidents.foresight import Foreseen, foresight
from fdep.analysis.progress import Progress, unheard
from fdep.analysis.replay import Replay


def foreseen_in(
    incidents: Sequence[Incident], log: AlarmLog, settings: Settings, progress: Progress = unheard
) -> dict[str, dict[tuple[str, str], Foreseen]]:
    """By incident. They are in order of start, and the log is replayed over their period alone."""
    if not incidents:
        return {}
    horizon_ms, end_ms = span_ms(settings.horizon), max(to_ms(each.end) for each in incidents)
    since_ms = to_ms(incidents[0].start) - horizon_ms
    replay = Replay(log.between(end_ms=end_ms + 1), settings, since_ms, described=False)
    events = list(replay.events(progress))
    times_ms = [to_ms(each.time) for each in events]
    found = {}
    for each in incidents:
        first = bisect_left(times_ms, to_ms(each.start) - horizon_ms)
        found[each.id] = foresight(each, events[first : bisect_left(times_ms, to_ms(each.end))])
    return found
