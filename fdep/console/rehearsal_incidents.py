"""The incidents of a rehearsal: those of the history before it, and those that form as it plays."""

from collections.abc import Sequence

from alarmbus.incident import Incident, RecordedCause
from alarmbus.incident_log import CauseNote, Ended
from alarmbus.log import AlarmLog
from alarmbus.model import Model
from alarmbus.times import to_datetime
from alarmcast.incidents.causes import match_causes
from alarmcast.incidents.tracker import IncidentTracker
from fdep.analysis.incidents import incidents_of
from fdep.analysis.progress import Progress
from fdep.analysis.replay import Replay
from fdep.console.backends.memory_incidents import MemoryIncidentLog

_HISTORY = "history"
"""Stands for the id of an import."""


class RehearsalIncidents:
    """An incident gets its cause from `causes` only once it has ended, so nothing is told ahead of time."""

    def __init__(
        self, replay: Replay, log: MemoryIncidentLog, causes: Sequence[RecordedCause], progress: Progress
    ) -> None:
        self._log, self._causes, self._tracker = log, causes, IncidentTracker()
        earlier = incidents_of(replay.log.between(end_ms=replay.since_ms), replay.settings, progress)
        log.append([Ended(each, _HISTORY) for each in earlier])
        self._explain(earlier)
        replay.on_alarms = self._observe

    @property
    def any_open(self) -> bool:
        return bool(self._log.open_incidents())

    def run_until(self, time_ms: int) -> None:
        """Call it after the replay has run until then."""
        self._tracker.advance(time_ms)
        changed = self._tracker.take_incidents()
        self._log.update(changed)
        self._explain([each for each in changed if not each.open and not each.merged_into])

    def _observe(self, model: Model, alarms: AlarmLog) -> None:
        self._tracker.use(model)
        self._tracker.observe(alarms)

    def _explain(self, ended: list[Incident]) -> None:
        if ended:
            self._log.append([_note(each, row) for each, row in match_causes(ended, self._causes).items()])


def _note(incident: str, row: RecordedCause) -> CauseNote:
    time = to_datetime(row.end_ms)
    return CauseNote(
        incident=incident, cause=row.cause, remedy=row.remedy, time=time, user="", imported=_HISTORY
    )
