"""A log as a data frame, and the one join that the analyses are built on."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import polars as pl
from msgspec import Struct, to_builtins

from alarmbus.alarm import DEFAULT_PRIORITY, AlarmInfo, Priority
from alarmbus.arrays import Ints, order_by
from alarmbus.log import AlarmLog
from alarmbus.settings import Settings
from alarmbus.times import span_ms
from alarmcast.maintenance import under_maintenance
from alarmcast.onsets import NEVER, onsets_of

STREAM = ("site", "alarm")
"""The columns that name one alarm on one site."""


def activation_table(log: AlarmLog, settings: Settings) -> pl.DataFrame:
    """The activations of the log, in its order. `cleared_ms` is null where no clear is logged."""
    cleared_ms = clear_times(log)
    columns = {
        "time_ms": log.time_ms,
        "site": pl.Series(log.sites, dtype=pl.Categorical).gather(log.site),
        "alarm": pl.Series(log.names, dtype=pl.Categorical).gather(log.alarm),
        "onset": onsets_of(log, span_ms(settings.horizon)),
        "maintenance": under_maintenance(log, settings.maintenance.in_force((), settings.source.aliases)),
        "cleared_ms": pl.Series(cleared_ms).set(pl.Series(cleared_ms < log.time_ms), None),
    }
    return pl.DataFrame(columns).filter(pl.Series(log.active))


def clear_times(log: AlarmLog) -> Ints:
    """When each activation cleared. It is NEVER if the alarm fired again first, or the log ended."""
    stream = log.site.astype(np.int64) * len(log.names) + log.alarm
    order = order_by(stream)
    row, following = order[:-1], order[1:]
    is_cleared = (stream[row] == stream[following]) & ~log.active[following]
    cleared_ms = np.full(len(log), NEVER)
    cleared_ms[row[is_cleared]] = log.time_ms[following[is_cleared]]
    return cleared_ms


def priority_of(log: AlarmLog, alarm: str) -> Priority:
    return log.info.get(alarm, AlarmInfo()).priority or DEFAULT_PRIORITY


def with_nearest(
    rows: pl.DataFrame,
    others: pl.DataFrame,
    by: Sequence[str],
    direction: Literal["backward", "forward"],
    name: str,
    on: pl.Expr | str = "time_ms",
) -> pl.DataFrame:
    """Joins each row to the closest of `others` in one direction, or at the same time.

    The other's `time_ms` becomes the column `name`, which is null if there is none.
    """
    return rows.sort(on, maintain_order=True).join_asof(
        others.rename({"time_ms": name}).sort(name, maintain_order=True),
        left_on=on,
        right_on=name,
        by=by,
        strategy=direction,
        coalesce=False,
        check_sortedness=False,
    )


def records_table(records: Sequence[Struct], kind: type[Struct]) -> pl.DataFrame:
    """A row for each record. A table without rows still has its columns."""
    return pl.DataFrame(
        to_builtins(records, str_keys=True), schema=kind.__struct_fields__, infer_schema_length=None
    )
