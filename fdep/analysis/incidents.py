"""The incidents of a log, each formed and recognised from what was known before it."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from alarmbus.incident import Incident
from alarmbus.log import AlarmLog
from alarmbus.model import Model
from alarmbus.settings import Settings
from alarmbus.times import SECOND_MS, span_ms, to_ms
from alarmcast.incidents.history import form_incidents
from alarmcast.incidents.library import IncidentLibrary
from alarmcast.incidents.relations import learn_relations
from fdep.analysis.progress import Progress, unheard
from miner.exclusions import mined_part
from miner.mining import mine

_GROWTH, _GROWTH_OF_LARGE = 0.2, 0.5
"""The past is mined again when it has grown by this share, so all minings cost a few times the last."""
_LARGE_ROWS = 200_000


def incidents_of(log: AlarmLog, settings: Settings, progress: Progress = unheard) -> list[Incident]:
    """All of them, by start, and not yet compared with each other."""
    return form_incidents(_stretches(log, settings, progress))


def recognised(
    incidents: Sequence[Incident],
    settings: Settings,
    first_ms: int | None = None,
    since_ms: int | None = None,
    until_ms: int | None = None,
    progress: Progress = unheard,
) -> list[Incident]:
    """Those that touch the period, with `similar` and `likely_cause`. The period changes none of them."""
    chosen = {
        each.id: each
        for each in incidents
        if (since_ms is None or to_ms(each.end) >= since_ms)
        and (until_ms is None or to_ms(each.start) < until_ms)
    }
    library, first_s = IncidentLibrary(incidents), None if first_ms is None else first_ms / SECOND_MS
    found = library.recognise_all(list(chosen.values()), first_s, settings.incidents.max_kept)
    for done, incident in enumerate(found):
        chosen[incident.id] = incident
        progress(done / len(chosen))
    return list(chosen.values())


def _stretches(log: AlarmLog, settings: Settings, progress: Progress) -> Iterator[tuple[Model, AlarmLog]]:
    horizon_ms, window_ms = span_ms(settings.horizon), span_ms(settings.mining.window)
    row = 0
    while row < len(log):
        past = log[:row]
        past = past.between(int(past.time_ms[-1]) - window_ms) if row else past
        model = mine(past, settings, forecast=False)
        relations = learn_relations(mined_part(past, settings), horizon_ms, model.links)
        # Growth is counted in rows, so that a long silence neither wastes minings nor delays them.
        growth = _GROWTH if len(past) < _LARGE_ROWS else _GROWTH_OF_LARGE
        last = min(row + max(round(len(past) * growth), 20), len(log) - 1)
        stretch = log[row:].between(end_ms=int(log.time_ms[last]) + 1)
        yield replace(model, relations=relations), stretch
        row += len(stretch)
        progress(row / len(log))
