"""What `import fdep` offers."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from os import PathLike
from pathlib import Path
from typing import Any
from warnings import warn

from alarmbus.incident import Incident
from alarmbus.log import AlarmLog
from alarmbus.model import Model
from alarmbus.settings import Settings
from alarmbus.settings import load_settings as load_settings
from alarmbus.settings.base import parse_duration
from alarmbus.times import parse_time, span_ms
from alarmbus.warning import WarningEvent
from alarmcast.incidents.causes import with_causes
from alarmsources.files import read_frame, read_log
from alarmsources.files.causes import read_causes
from alarmsources.files.remarks import remarks
from fdep.analysis import advice, tuning
from fdep.analysis import backtest as backtesting
from fdep.analysis.incidents import incidents_of, recognised
from fdep.analysis.replay import Replay
from miner import mining

History = str | PathLike[str] | Sequence[str | PathLike[str]] | AlarmLog | Any
"""One file or several, a pandas or polars data frame, or what `read` returned."""

_DEFAULTS = Settings()


def read(history: History, settings: Settings = _DEFAULTS) -> AlarmLog:
    """Reads history once, for several calls. Skipped rows and assumptions give a UserWarning."""
    if isinstance(history, AlarmLog):
        return _with_sites_renamed(history, settings.source.site_aliases).renamed(settings.source.aliases)
    if isinstance(history, str | PathLike):
        history = [history]
    if isinstance(history, list | tuple):
        reading = read_log([Path(each) for each in history], settings.source)
    else:
        reading = read_frame(history, settings.source)
    if lines := list(remarks(reading, settings.source)):
        warn("\n".join(lines), stacklevel=2)
    return reading.log


def mine(history: History, settings: Settings = _DEFAULTS) -> Model:
    """The groups of the whole history, as `fdep mine` finds them."""
    return mining.mine(read(history, settings), settings)


def replay(
    history: History,
    settings: Settings = _DEFAULTS,
    *,
    since: str | datetime | None = None,
    model: Model | None = None,
) -> list[WarningEvent]:
    """Learns from what precedes `since`, then runs as live. A given `model` is used and never re-mined."""
    return list(Replay(read(history, settings), settings, _time_ms(since, settings), model, described=False))


def backtest(
    history: History,
    settings: Settings = _DEFAULTS,
    *,
    since: str | datetime | None = None,
    until: str | datetime | None = None,
    model: Model | None = None,
) -> backtesting.Backtest:
    """Replays the history before `until`, and scores the warnings against what really followed."""
    since_ms, until_ms = _time_ms(since, settings), _time_ms(until, settings)
    return backtesting.backtest(read(history, settings), settings, since_ms, until_ms=until_ms, model=model)


def tune(
    history: History,
    settings: Settings = _DEFAULTS,
    *,
    since: str | datetime | None = None,
    intervals: Sequence[str | timedelta] = (),
    horizons: Sequence[str | timedelta] = (),
    thresholds: Sequence[float] = (),
) -> tuning.Tuning:
    """Compares settings on one yardstick. It chooses on earlier alarms, and reports on later ones."""
    spans = list(map(parse_duration, intervals)), list(map(parse_duration, horizons))
    return tuning.tune(read(history, settings), settings, _time_ms(since, settings), *spans, thresholds)


def incidents(
    history: History,
    settings: Settings = _DEFAULTS,
    *,
    causes: str | PathLike[str] | None = None,
    first: str | timedelta | None = None,
    since: str | datetime | None = None,
    until: str | datetime | None = None,
) -> list[Incident]:
    """The incidents that touch the period, each recognised from earlier ones. `causes` is a downtime log."""
    recorded = [] if causes is None else read_causes(Path(causes), settings.source)
    first_ms = None if first is None else span_ms(parse_duration(first))
    period_ms = _time_ms(since, settings), _time_ms(until, settings)
    formed = with_causes(incidents_of(read(history, settings), settings), recorded)
    return recognised(formed, settings, first_ms, *period_ms)


def advise(history: History, settings: Settings = _DEFAULTS) -> advice.Advice:
    """Ranks the changes to the plant's own alarms that would lower the load."""
    return advice.advise(read(history, settings), settings)


def _with_sites_renamed(log: AlarmLog, aliases: Mapping[str, str]) -> AlarmLog:
    if aliases.keys().isdisjoint(log.sites):
        return log
    sites = [aliases.get(site, site) for site in log.sites]
    return AlarmLog.from_columns(log.time_ms, log.alarm, log.site, log.active, log.names, sites, log.info)


def _time_ms(moment: str | datetime | None, settings: Settings) -> int | None:
    return None if moment is None else parse_time(moment, settings.source.zone)
