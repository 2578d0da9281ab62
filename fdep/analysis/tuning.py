"""Compares settings on one yardstick. It chooses on earlier alarms, and reports on later ones."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import partial
from itertools import chain, product

import polars as pl
from msgspec import Struct
from polars import col

from alarmbus.errors import FdepError
from alarmbus.log import AlarmLog
from alarmbus.settings import Settings
from alarmbus.settings.durations import format_duration
from alarmbus.times import span_ms, to_datetime
from fdep.analysis.backtest import cut
from fdep.analysis.mentions import at_threshold, replay_policies
from fdep.analysis.parallel import run_each
from fdep.analysis.progress import Progress, unheard
from fdep.analysis.scores import accuracy, judge, predictions_of, share, totals
from fdep.analysis.tables import activation_table

THRESHOLDS = (0.2, 0.3, 0.5, 0.7, 0.9)
_FACTORS = (1 / 3, 1, 2)
_WORTH_A_CHANGE = 0.01
"""Other settings must beat the F1 of the present ones by this much."""


class Result(Struct, frozen=True, kw_only=True):
    """A hit is an alarm that was announced with the notice, and came within the yardstick's horizon."""

    hits: int
    misses: int
    onsets: int
    precision: float
    recall: float
    f1: float
    announcements: int
    useful_share: float


class Candidate(Struct, frozen=True, kw_only=True):
    interval_s: float
    horizon_s: float
    min_probability: float | None
    """None leaves the present thresholds as they are."""
    earlier: Result
    later: Result


class Tuning(Struct, frozen=True, kw_only=True):
    notice_s: float
    horizon_s: float
    """The yardstick, which is the same for every candidate."""
    since: datetime
    split: datetime
    present: Candidate
    best: Candidate
    candidates: list[Candidate]
    """By their F1 before `split`, the highest first."""

    def to_toml(self) -> str:
        """The best settings."""
        best = self.best
        lines = ["[mining]", f'interval = "{duration(best.interval_s)}"', "", "[warnings]"]
        lines.append(f'horizon = "{duration(best.horizon_s)}"')
        if best.min_probability is not None:
            lines += [f"min_probability = {best.min_probability}", "min_probability_by_priority = {}"]
        return "\n".join(lines) + "\n"

    def __repr__(self) -> str:
        gain = f"{self.present.later.f1} -> {self.best.later.f1}"
        return f"Tuning({len(self.candidates)} candidates, later F1 {gain})"


def duration(seconds: float) -> str:
    return format_duration(timedelta(seconds=seconds))


def tune(
    log: AlarmLog,
    settings: Settings,
    since_ms: int | None = None,
    intervals: Sequence[timedelta] = (),
    horizons: Sequence[timedelta] = (),
    thresholds: Sequence[float] = (),
    progress: Progress = unheard,
    processes: int = 1,
) -> Tuning:
    """By default it learns from a third of the onsets, chooses on the next, and reports on the last."""
    thresholds = tuple(dict.fromkeys(thresholds)) or THRESHOLDS
    if not all(0 <= each <= 1 for each in thresholds):
        raise FdepError("a threshold should be between 0 and 1")
    onsets = activation_table(cut(log, since_ms, None), settings).filter("onset")
    since_ms = int(onsets["time_ms"][len(onsets) // 3]) if since_ms is None else since_ms
    tested_ms = onsets["time_ms"].filter(onsets["time_ms"] >= since_ms)
    if tested_ms.is_empty() or tested_ms[0] == (split_ms := int(tested_ms[len(tested_ms) // 2])):
        raise FdepError("there are too few onsets to choose on some and report on others")

    present = (settings.mining.interval, settings.horizon)
    longest = settings.mining.window
    intervals = intervals or [each for each in _around(settings.mining.interval) if each <= longest]
    spans = dict.fromkeys([present, *product(intervals, horizons or _around(settings.horizon))])
    trials = [_with_spans(settings, *each) for each in spans]
    compare = partial(_candidates, log, onsets, settings, since_ms, split_ms, thresholds)
    candidates = list(chain.from_iterable(run_each(compare, trials, progress, processes)))
    ranked = sorted(candidates, key=lambda each: -each.earlier.f1)
    is_better = ranked[0].earlier.f1 >= candidates[0].earlier.f1 + _WORTH_A_CHANGE
    return Tuning(
        notice_s=settings.warnings.notice.total_seconds(),
        horizon_s=settings.horizon.total_seconds(),
        since=to_datetime(since_ms),
        split=to_datetime(split_ms),
        present=candidates[0],
        best=ranked[0] if is_better else candidates[0],
        candidates=ranked,
    )


def _candidates(
    log: AlarmLog,
    onsets: pl.DataFrame,
    yardstick: Settings,
    since_ms: int,
    split_ms: int,
    thresholds: Sequence[float],
    trial: Settings,
    progress: Progress,
) -> list[Candidate]:
    """One replay: with the trial's own thresholds, and then with each of the others."""
    others = [at_threshold(trial, each) for each in thresholds]
    mentions = replay_policies(log, trial, since_ms, others, None, progress).mentions
    earlier, later = (
        _results(mentions, onsets, period, yardstick, len(thresholds) + 1)
        for period in (col("time_ms").is_between(since_ms, split_ms, "left"), col("time_ms") >= split_ms)
    )
    return [
        Candidate(
            interval_s=trial.mining.interval.total_seconds(),
            horizon_s=trial.horizon.total_seconds(),
            min_probability=threshold,
            earlier=earlier[policy],
            later=later[policy],
        )
        for policy, threshold in enumerate((None, *thresholds))
    ]


def _around(span: timedelta) -> list[timedelta]:
    return [timedelta(seconds=max(round(span.total_seconds() * factor), 1)) for factor in _FACTORS]


def _with_spans(settings: Settings, interval: timedelta, horizon: timedelta) -> Settings:
    if min(interval, horizon) < timedelta(seconds=1) or interval > settings.mining.window:
        raise FdepError("an interval or a horizon should be at least 1s, and an interval at most the window")
    mining = settings.mining.model_copy(update={"interval": interval})
    warnings = settings.warnings.model_copy(update={"horizon": horizon})
    return settings.model_copy(update={"mining": mining, "warnings": warnings})


def _results(
    mentions: pl.DataFrame, onsets: pl.DataFrame, period: pl.Expr, yardstick: Settings, policies: int
) -> list[Result]:
    """Only the onsets of the period count, so the choice owes nothing to what came after it."""
    horizon_ms, onsets = span_ms(yardstick.horizon), onsets.filter(period)
    judged = judge(mentions.filter(period, "announced"), onsets, horizon_ms)
    predictions = predictions_of(judged, horizon_ms)
    in_time = predictions.filter(col("lead_ms") >= span_ms(yardstick.warnings.notice))
    sums, timely = totals(judged, predictions, ["policy"]), dict(in_time.group_by("policy").len().iter_rows())
    due, results = len(onsets.filter(~col("maintenance"))), []
    for policy in range(policies):
        own, hits = sums.get((policy,), {}), timely.get(policy, 0)
        # An alarm that was announced too late to act on interrupted for nothing.
        misses = own.get("misses", 0) + own.get("reaching", [0])[0] - hits
        announcements = own.get("announcements", 0)
        results.append(
            Result(
                hits=hits,
                misses=misses,
                onsets=due,
                **accuracy(hits, misses, due),
                announcements=announcements,
                useful_share=share(own.get("useful", 0), announcements),
            )
        )
    return results
