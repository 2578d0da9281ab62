"""What a replay told operators, as one table. A mention is one event that expects one alarm."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from alarmbus.log import AlarmLog
from alarmbus.model import Model
from alarmbus.settings import Settings
from alarmbus.settings.warnings import WarningSettings
from fdep.analysis.progress import Progress
from fdep.analysis.replay import Timeline
from monitor.matcher import Matcher
from monitor.matcher.open_warning import OpenWarning

_MOST_IN_LISTS = 100_000
_EVENT_COLUMNS = pl.Schema(
    {
        "time_ms": pl.Int64(),
        "site": pl.Categorical(),
        "warning": pl.Categorical(),
        "announced": pl.Boolean(),
        "mentions": pl.Int64(),
    }
)


@dataclass(frozen=True)
class Replayed:
    since_ms: int
    mentions: pl.DataFrame
    """Policy 0 is the settings themselves, and the others follow from 1."""
    members: dict[str, list[str]]
    """By group, every alarm that it has held in any model."""
    last_model: Model


def replay_policies(
    log: AlarmLog,
    settings: Settings,
    since_ms: int | None,
    others: Sequence[WarningSettings],
    model: Model | None,
    progress: Progress,
) -> Replayed:
    """One replay, in which every policy judges the same forecast."""
    timeline = Timeline(log, settings, since_ms, model)
    policies = [(bars, _Mentions(policy)) for policy, bars in enumerate((settings.warnings, *others))]
    matcher = Matcher(settings, policies)
    timeline.prepare(matcher)
    members: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for current, stretch in timeline.stretches(timeline.end_ms, progress):
        for group in current.groups:
            members[group.id].update(dict.fromkeys((*group.alarms, *group.companions)))
        matcher.use(current)
        matcher.observe(stretch)
    matcher.finish()
    mentions = pl.concat([part for _, each in policies for part in each.tables()], rechunk=True)
    alarms_of = {group: list(held) for group, held in members.items()}
    return Replayed(timeline.since_ms, mentions, alarms_of, timeline.model)


def at_threshold(settings: Settings, min_probability: float) -> WarningSettings:
    """The same policy, with one minimum probability for alarms of every priority."""
    changes = {"min_probability": min_probability, "min_probability_by_priority": {}}
    return settings.warnings.model_copy(update=changes)


class _Mentions:
    """Listens to one policy. It notes only what is scored, at a fraction of the cost of whole events."""

    def __init__(self, policy: int) -> None:
        self._policy = policy
        self._tables: list[pl.DataFrame] = []
        self._empty_lists()

    def told(self, warning: OpenWarning, time_ms: int, stated: Mapping[str, float]) -> None:
        if not stated or warning.silenced == "maintenance":
            return
        expecting = warning.expecting
        self._events.append((time_ms, warning.site, warning.id, warning.silenced is None, len(stated)))
        self._alarms += stated
        self._probabilities += stated.values()
        self._groups += [expecting[alarm].pair.group for alarm in stated]
        if len(self._alarms) > _MOST_IN_LISTS:
            self.tables()

    def closed(self, warning: OpenWarning, time_ms: int) -> None:
        pass

    def tables(self) -> list[pl.DataFrame]:
        """Moves the lists into one more table, which takes far less memory."""
        events = pl.DataFrame(self._events, _EVENT_COLUMNS, orient="row")
        rows = np.repeat(np.arange(len(events)), events["mentions"].to_numpy())
        table = events.drop("mentions")[rows].with_columns(
            policy=pl.lit(self._policy, pl.Int32),
            alarm=pl.Series(self._alarms, dtype=pl.Categorical),
            probability=pl.Series(self._probabilities, dtype=pl.Float64),
            group=pl.Series(self._groups, dtype=pl.Categorical),
        )
        self._tables.append(table)
        self._empty_lists()
        return self._tables

    def _empty_lists(self) -> None:
        self._events: list[tuple[int, str, str, bool, int]] = []
        self._alarms: list[str] = []
        self._probabilities: list[float] = []
        self._groups: list[str] = []
