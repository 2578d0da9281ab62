"""What a plant would have got: a replay, scored, under the chosen settings and under other thresholds."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any, Literal

import polars as pl
from msgspec import Struct
from polars import col

from alarmbus.errors import FdepError
from alarmbus.log import AlarmLog
from alarmbus.model import Model
from alarmbus.settings import Settings
from alarmbus.times import iso, span_ms, to_datetime
from fdep.analysis.coverage import AlarmCoverage, Coverage, Hindsight
from fdep.analysis.mentions import at_threshold, replay_policies
from fdep.analysis.progress import Progress, unheard
from fdep.analysis.running_time import RunningTime
from fdep.analysis.scores import Score, judge, predictions_of, score, totals
from fdep.analysis.tables import STREAM, activation_table, records_table

THRESHOLDS = (0.3, 0.5, 0.7, 0.9)


class GroupScore(Score, kw_only=True):
    id: str
    alarms: list[str]
    """All that it has held or predicted. Its recall is out of their onsets."""


class PolicyScore(Score, kw_only=True):
    min_probability: float
    groups: list[GroupScore]


_TABLES: dict[str, type[Struct]] = {
    "groups": GroupScore,
    "alarms": AlarmCoverage,
    "priorities": Coverage,
    "classes": Coverage,
    "thresholds": PolicyScore,
}


class Backtest(Score, kw_only=True, dict=True):
    """Its own figures are for the chosen settings."""

    since: datetime
    until: datetime
    days: float
    """The running time between the two, which leaves out gaps in the log."""
    classes: list[Coverage]
    priorities: list[Coverage]
    alarms: list[AlarmCoverage]
    groups: list[GroupScore]
    """Most predictions first."""
    thresholds: list[PolicyScore]
    paper: PolicyScore
    """Any member predicts all the others: a minimum probability of 0."""

    def frame(
        self, name: Literal["predictions", "groups", "alarms", "priorities", "classes", "thresholds"]
    ) -> pl.DataFrame:
        """One of the tables, as a polars data frame."""
        if name == "predictions":
            # They are kept beside the fields, because there are too many for the JSON.
            return pl.DataFrame(vars(self)["predictions"])
        if name not in _TABLES:
            raise ValueError(f"{name!r} is not one of: predictions, {', '.join(_TABLES)}")
        return records_table(getattr(self, name), _TABLES[name])


def backtest(
    log: AlarmLog,
    settings: Settings,
    since_ms: int | None = None,
    thresholds: Sequence[float] = THRESHOLDS,
    progress: Progress = unheard,
    *,
    until_ms: int | None = None,
    model: Model | None = None,
) -> Backtest:
    """The log is cut before `until_ms`. A given `model` is never re-mined."""
    log, horizon_ms = cut(log, since_ms, until_ms), span_ms(settings.horizon)
    others = [at_threshold(settings, each) for each in thresholds]
    others.append(at_threshold(settings, 0).model_copy(update={"min_lead": timedelta()}))
    replayed = replay_policies(log, settings, since_ms, others, model, progress)
    activations = activation_table(log, settings)
    onsets = activations.filter("onset")
    judged = judge(replayed.mentions, onsets, horizon_ms)
    predictions = predictions_of(judged, horizon_ms)

    due = onsets.filter(col("time_ms") >= replayed.since_ms, ~col("maintenance"))
    due_of = Counter(dict(due.group_by("alarm").len().iter_rows()))
    running = RunningTime(log)
    days = running.days_since(replayed.since_ms, at_least_ms=horizon_ms)
    predicted = dict(judged.group_by("group").agg(col("alarm").unique()).iter_rows())
    groups: defaultdict[int, list[GroupScore]] = defaultdict(list)
    for (policy, group), sums in totals(judged, predictions, ["policy", "group"]).items():
        alarms = list(dict.fromkeys([*replayed.members[group], *sorted(predicted[group])]))
        figures = score(sums, sum(due_of[alarm] for alarm in alarms), days)
        groups[policy].append(GroupScore(id=group, alarms=alarms, **figures))
    overall = totals(judged, predictions, ["policy"])

    def fields(policy: int) -> dict[str, Any]:
        busiest = sorted(groups[policy], key=lambda each: (-each.hits - each.misses, each.id))
        return score(overall.get((policy,), {}), len(due), days) | {"groups": busiest}

    policies = [
        PolicyScore(min_probability=each, **fields(place)) for place, each in enumerate((*thresholds, 0), 1)
    ]
    announced = judged.filter("announced", policy=0)
    hindsight = Hindsight(
        log, activations, announced, replayed.last_model.links, replayed.since_ms, horizon_ms, days
    )
    result = Backtest(
        **fields(0),
        since=to_datetime(replayed.since_ms),
        until=to_datetime(running.last_ms),
        days=round(days, 3),
        classes=hindsight.by_class(settings.backtest.classes),
        priorities=hindsight.by_priority(),
        alarms=hindsight.by_alarm(),
        thresholds=policies[:-1],
        paper=policies[-1],
    )
    vars(result)["predictions"] = _for_people(predictions.filter(policy=0))
    return result


def cut(log: AlarmLog, since_ms: int | None, until_ms: int | None) -> AlarmLog:
    """The log before `until_ms`. Raises FdepError unless an activation comes from `since_ms` on."""
    log = log.between(end_ms=until_ms)
    if not log.between(since_ms).active.any():
        period = "".join(
            f" {word} {iso(time_ms)}"
            for word, time_ms in (("from", since_ms), ("before", until_ms))
            if time_ms is not None
        )
        raise FdepError(f"there is nothing to replay: the log holds no activations{period}")
    return log


def _for_people(predictions: pl.DataFrame) -> pl.DataFrame:
    hit, moment = col("lead_ms").is_not_null(), pl.Datetime("ms", "UTC")
    return predictions.select(
        col("time_ms").cast(moment).alias("time"),
        col(*STREAM, "group", "warning").cast(pl.String),
        "probability",
        "announced",
        hit=hit,
        onset=pl.when(hit).then("onset_ms").cast(moment),
        lead_s=col("lead_ms") / 1000,
        misses="misses",
    ).sort("time", *STREAM)
