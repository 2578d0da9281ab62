"""What the clocks showed, for a whole column of stamps or numbers."""

import re
from collections.abc import Sequence

import polars as pl

from alarmbus.fields.names import squeezed
from alarmbus.fields.stamps import EPOCH_RANGES, PAST_THE_HOUR, SPREADSHEET_EPOCH_MS, UNIT_MS, parse_stamp
from alarmbus.fields.states import words
from alarmbus.files.doubts import Doubts, option
from alarmbus.settings.source import DateOrder, SourceSettings, TimeUnit
from alarmbus.times import DAY_MS, MINUTE_MS, SECOND_MS

NUMBER = r"^[0-9]+(?:[.,][0-9]+)?(?:[eE]\+?[0-9]+)?$"
_COMPACT = r"^(?:19|20)[0-9]{2}[01][0-9][0-3][0-9][0-2][0-9][0-5][0-9][0-5][0-9](?:\.[0-9]+)?$"
_ISO = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9]{2}:[0-9]{2}:[0-9]{2}(?:\.[0-9]{1,9})?Z?$"
_SERIAL_DAYS = (25_569, 73_051)  # 1970 to 2100
_SCHEMA = {"clock_ms": pl.Int64, "offset_ms": pl.Int64}


def read_clocks(stamps: pl.Series, source: SourceSettings, doubts: Doubts) -> pl.DataFrame:
    """`clock_ms` is null where the stamp is unreadable, and `offset_ms` where it names no zone."""
    clocks = _iso(stamps)
    rest = clocks["clock_ms"].is_null() & (stamps != "")
    if not rest.any():
        return clocks
    numeric = stamps.str.contains(NUMBER) & ~stamps.str.contains(_COMPACT)
    if (rows := numeric.arg_true()).len():
        clocks = _filled(clocks, rows, _numbers(stamps, rows, source.time_unit, doubts))
    if (rows := (rest & ~numeric).arg_true()).len():
        clocks = _filled(clocks, rows, _written(stamps.gather(rows), source.date_order, doubts))
    return clocks


def _filled(clocks: pl.DataFrame, rows: pl.Series, part: pl.DataFrame) -> pl.DataFrame:
    return pl.DataFrame([column.clone().scatter(rows, part[column.name]) for column in clocks])


def _iso(stamps: pl.Series) -> pl.DataFrame:
    """The commonest form, at the speed of polars. Whatever this leaves goes to `parse_stamp`."""
    stamp = pl.first()
    text = pl.when(stamp.str.contains(_ISO)).then(
        stamp.str.strip_suffix("Z").str.replace(" ", "T", literal=True)
    )
    clock = text.str.to_datetime("%Y-%m-%dT%H:%M:%S%.f", time_unit="ms", strict=False, cache=False)
    offset = pl.when(stamp.str.ends_with("Z")).then(pl.lit(0, pl.Int64))
    return stamps.to_frame().lazy().select(clock_ms=clock.cast(pl.Int64), offset_ms=offset).collect()


def _written(stamps: pl.Series, order: DateOrder | None, doubts: Doubts) -> pl.DataFrame:
    """A year holds few distinct hours, so those are parsed one by one and the minutes are added in bulk."""
    stamp, part = pl.first(), pl.col("parts").struct
    minute, second = part[0].cast(pl.Int64).fill_null(0), part[1].cast(pl.Int64).fill_null(0)
    fraction = part[2].str.pad_end(3, "0").str.head(3).cast(pl.Int64).fill_null(0)
    split = (
        stamps.to_frame("stamp")
        .lazy()
        .select(
            hour=stamp.str.replace(PAST_THE_HOUR, ":00:00.000"), parts=stamp.str.extract_groups(PAST_THE_HOUR)
        )
        .select(
            "hour",
            past_ms=pl.when(minute < 60, second <= 60).then(
                minute * MINUTE_MS + second * SECOND_MS + fraction
            ),
        )
        .collect()
    )
    # 08.15.00+01:00 has its first colon in the offset, so it is parsed whole.
    whole = stamps.str.contains(
        r"^[^:]*[0-9][.-]?[0-9]{2}[.-]?[0-9]{2}(?:[.,][0-9]+)? ?[+-][0-9]{2}:[0-9]{2}$"
    )
    keys = stamps.zip_with(whole, split["hour"])
    hours = keys.unique(maintain_order=True)
    table = _in_order(hours, order) if order else _in_evident_order(hours, stamps, keys, doubts)
    clocks = table[keys.cast(pl.Enum(hours)).to_physical()]
    return clocks.with_columns(pl.col("clock_ms") + split["past_ms"] * ~whole)


def _in_order(stamps: pl.Series, order: DateOrder) -> pl.DataFrame:
    parsed = (parse_stamp(stamp, order) for stamp in stamps)
    rows = [stamp[:2] if stamp and stamp.has_clock else (None, None) for stamp in parsed]
    return pl.DataFrame(rows, _SCHEMA, orient="row")


def _in_evident_order(hours: pl.Series, stamps: pl.Series, keys: pl.Series, doubts: Doubts) -> pl.DataFrame:
    """An order is evident if it reads every date that another order reads, and more."""
    orders: list[DateOrder] = ["dmy"]
    if hours.str.contains(r"(?:^|[^0-9:./-])[0-9]{1,2}[-./ ]+[0-9]{1,2}[-./ ]").any():
        orders.append("mdy")
    if not hours.str.contains(r"[0-9]{4}").all():
        orders.append("ymd")
    tables = {order: _in_order(hours, order) for order in orders}
    clocks = {order: table["clock_ms"] for order, table in tables.items()}
    usual = [order for order in orders if order != "ymd"]
    best = max(usual, key=lambda order: clocks[order].count())
    # Nearly every 25/03/21 could be in 2025. That is worth a question only if it makes the log shorter.
    if "ymd" in clocks and clocks["ymd"].count() >= clocks[best].count():
        if clocks["ymd"].count() > clocks[best].count() or _span(clocks["ymd"]) < _span(clocks[best]):
            usual.append("ymd")
    rivals = [
        order
        for order in usual
        if not clocks[order].equals(clocks[best])
        and (
            clocks[order].count() == clocks[best].count()
            or (clocks[order].is_not_null() & clocks[best].is_null()).any()
        )
    ]
    if rivals:
        differs = clocks[rivals[0]].ne_missing(clocks[best]) & clocks[rivals[0]].is_not_null()
        example = stamps.filter(keys == hours.filter(differs)[0])[0]
        choices = [option("date-order", order) for order in usual if order in (best, *rivals)]
        doubts.ask(f"Does the day or the month come first in {example!r}?", choices)
    return tables[best]


def _span(clock_ms: pl.Series) -> int:
    return int(clock_ms.to_frame().select((pl.first().max() - pl.first().min()).fill_null(0)).item())


def _numbers(stamps: pl.Series, rows: pl.Series, unit: TimeUnit | None, doubts: Doubts) -> pl.DataFrame:
    texts = stamps.gather(rows)
    numbers = texts.str.replace(",", ".", literal=True).cast(pl.Float64)
    if (rounded := texts.filter(texts.str.contains(r"^[0-9](?:[.,][0-9]{1,6})?[eE]"))).len() > len(texts) / 2:
        doubts.ask(
            f"A spreadsheet has rounded the times, as in {rounded[0]!r}. Export them again, or use:",
            ["--time COL"],
        )
    count, whole = pl.col("count"), pl.col("whole")
    if unit:
        units = {unit: pl.lit(True)}
    else:
        units = {each: count.is_between(*bounds, closed="left") for each, bounds in EPOCH_RANGES.items()}
        if small := _unit_of_small(stamps, texts, numbers, doubts):
            units[small] = (
                count.is_between(*_SERIAL_DAYS) if small == "days" else units[small] | _is_small(count)
            )
    clock = pl.coalesce(pl.when(fits).then(_to_ms(count, whole, each)) for each, fits in units.items())
    offset = pl.when(~units.get("days", pl.lit(False))).then(pl.lit(0, pl.Int64))
    frame = pl.DataFrame({"count": numbers, "whole": texts.cast(pl.Int64, strict=False)})
    return frame.with_columns(clock_ms=clock, offset_ms=offset).select(*_SCHEMA)


def _is_small(count: pl.Expr) -> pl.Expr:
    return count < EPOCH_RANGES["s"][1]


def _to_ms(count: pl.Expr, whole: pl.Expr, unit: TimeUnit) -> pl.Expr:
    if unit == "days":
        return (count * DAY_MS).round().cast(pl.Int64, strict=False) + SPREADSHEET_EPOCH_MS
    # Half a microsecond makes up for what the float lost. Nanoseconds do not fit in one at all.
    inexact = (count * UNIT_MS[unit] + 0.0005).floor().cast(pl.Int64, strict=False)
    return inexact if unit == "s" else pl.coalesce(whole // round(1 / UNIT_MS[unit]), inexact)


def _unit_of_small(
    stamps: pl.Series, texts: pl.Series, numbers: pl.Series, doubts: Doubts
) -> TimeUnit | None:
    """Numbers too small for a recent epoch time: spreadsheet days, or a count from the start of the log."""
    small = numbers.filter(numbers < EPOCH_RANGES["s"][0])
    mostly = len(small) > (stamps != "").sum() / 2
    if _share(small.is_between(*_SERIAL_DAYS)) > 0.95:
        if _share(small != small.floor()) > 0.5:
            return "days"
        if mostly:
            question = (
                f"Is {texts[0]} a count of seconds, or a spreadsheet date that has lost its time of day?"
            )
            doubts.ask(question, ["--time-unit s", "--time COL"])
    elif not mostly and _share(numbers.is_between(EPOCH_RANGES["s"][1], EPOCH_RANGES["ms"][0])) > 0.5:
        if len(numbers) > len(stamps) / 2:
            doubts.ask(f"What does the time {texts[0]} count?", [option("time-unit", "ms"), "--time COL"])
    if not mostly:
        return None
    return "ms" if {"ms", "millis", "milliseconds"} & {*words(stamps.name), squeezed(stamps.name)} else "s"


def _share(flags: pl.Series) -> float:
    return flags.sum() / max(len(flags), 1)


def shape_of(values: Sequence[str]) -> str | None:
    """What most of these are: a `stamp`, a `date` alone, a `clock` alone or a `number`."""
    shapes = [_shape(value) for value in values]
    readable = [shape for shape in ("stamp", "date", "clock", "number") if shape in shapes]
    best = max(readable, key=shapes.count, default=None)
    return best if shapes.count(None) <= len(shapes) / 2 else None


def _shape(value: str) -> str | None:
    if stamp := parse_stamp(value, "dmy") or parse_stamp(value, "mdy") or parse_stamp(value, "ymd"):
        return "stamp" if stamp.has_clock else "date"
    if re.match(NUMBER, value):
        return "number"
    stamp = parse_stamp(f"2000-01-01 {value}", "ymd")
    return "clock" if stamp and stamp.has_clock else None
