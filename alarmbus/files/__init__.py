"""Alarm logs in files."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from alarmbus.log import AlarmLog
from alarmbus.settings.source import SourceSettings


@dataclass(frozen=True)
class Reading:
    log: AlarmLog


def read_log(paths: Sequence[Path], source: SourceSettings) -> Reading:
    return read_frame(pl.concat([pl.read_csv(path, infer_schema=False) for path in paths]), source)


def read_frame(frame: object, source: SourceSettings) -> Reading:
    rows = pl.DataFrame(frame)
    site = rows["site"].fill_null("") if "site" in rows else pl.Series([""] * len(rows))
    active = rows["state"] == "active" if "state" in rows else np.ones(len(rows), bool)
    names, sites = rows["alarm"].unique().to_list(), site.unique().to_list()
    codes = rows["alarm"].cast(pl.Enum(names)).to_physical(), site.cast(pl.Enum(sites)).to_physical()
    time_ms = rows["time"].str.to_datetime(time_zone="UTC").dt.epoch("ms")
    return Reading(AlarmLog.from_columns(time_ms, *codes, active, names, sites))
