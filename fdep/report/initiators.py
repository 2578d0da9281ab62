"""The components that start the most cascades, which is where maintenance pays most."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import timedelta

import numpy as np

from alarmbus.alarm import AlarmInfo
from alarmbus.log import AlarmLog
from alarmbus.model import Model
from alarmbus.times import span_ms
from miner.history import History
from miner.timing import arrivals_of


@dataclass(frozen=True)
class Initiator:
    """An alarm stands for its component where the log names none."""

    component: str
    system: str
    alarms: list[str]
    cascades: int
    followers: int
    """The onsets that came after it in those cascades."""


def initiators(log: AlarmLog, model: Model, horizon: timedelta) -> list[Initiator]:
    """Most cascades first. Groups overlap: an onset that follows in one starts none of the others."""
    number = {name: place for place, name in enumerate(log.names)}
    groups = [[number[alarm] for alarm in group.alarms] for group in model.groups]
    history = History(
        log[np.isin(log.alarm, [alarm for group in groups for alarm in group])], span_ms(horizon)
    )
    arrivals = [arrivals_of(members, history) for members in groups]
    follows = np.zeros(len(history.onsets), np.bool_)
    for onset, _, delay_s in arrivals:
        follows[onset[delay_s > 0]] = True

    starts: defaultdict[str, set[tuple[int, int]]] = defaultdict(set)
    followers: defaultdict[str, set[int]] = defaultdict(set)
    alarms: defaultdict[str, set[str]] = defaultdict(set)
    for onset, cascade, delay_s in arrivals:
        later = defaultdict(list)
        for each, within in zip(onset[delay_s > 0].tolist(), cascade[delay_s > 0].tolist(), strict=True):
            later[within].append(each)
        first = ~follows[onset]
        for row, within in zip(history.onsets[onset[first]].tolist(), cascade[first].tolist(), strict=True):
            alarm = log.names[history.alarm[row]]
            component = log.info.get(alarm, AlarmInfo()).component or alarm
            starts[component].add((history.site[row], history.time_ms[row]))
            followers[component].update(later[within])
            alarms[component].add(alarm)

    found = [
        Initiator(
            component,
            log.info.get(min(alarms[component]), AlarmInfo()).system,
            sorted(alarms[component]),
            len(times),
            len(followers[component]),
        )
        for component, times in starts.items()
    ]
    return sorted(found, key=lambda each: (-each.cascades, -each.followers, each.component))
