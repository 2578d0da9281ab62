"""What the clocks showed, for a whole column of stamps or numbers."""

import polars as pl

from alarmbus.settings.source import DateOrder, SourceSettings, TimeUnit
from alarmbus.times import DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS
from alarmsources.fields.stamps import (
    COMPACT,
    EPOCH_RANGES,
    NUMBER,
    PAST_THE_HOUR,
    SERIAL_DAYS,
    SPREADSHEET_EPOCH_MS,
    UNIT_MS,
    parse_stamp,
)
from alarmsources.fields.words import words
from alarmsources.files.column import factorised
from alarmsources.files.questions import Questions, option

_YEAR_FIRST = r"^[0-9]{4}"
_ROUNDED = r"^[0-9](?:[.,][0-9]{1,6})?[eE]"
_DATE_ALONE = r"^(?:19|20)[0-9]{2}(?:0[1-9]|1[0-2])(?:0[1-9]|[12][0-9]|3[01])$"
_UNIT_WORDS: dict[TimeUnit, str] = {
    "ms": "ms millis milliseconds",
    "s": "s sec secs seconds",
    "min": "min mins minutes",
    "h": "h hr hrs hours",
    "days": "day days",
}
_COUNT, _WHOLE = pl.col("count"), pl.col("whole")
_ON_THE_HOUR = r"^(?P<before>[^:]*[^0-9:]|)(?P<hour>[01]?[0-9]|2[0-3])(?P<after>:00:00\.000.*)$"
_ISO = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9]{2}:[0-9]{2}:[0-9]{2}(?:\.[0-9]{1,9})?Z?$"


def read_clocks(stamps: pl.Series, source: SourceSettings, questions: Questions) -> pl.DataFrame:
    """`clock_ms` is null where the stamp is unreadable, and `offset_ms` where it names no zone."""
    clocks = _iso(stamps)
    rest = clocks["clock_ms"].is_null() & (stamps != "")
    if not rest.any():
        return clocks
    numeric = stamps.str.contains(NUMBER) & ~stamps.str.contains(COMPACT)
    if (rows := numeric.arg_true()).len():
        clocks = _filled(clocks, rows, _read_counts(stamps, rows, source.time_unit, questions))
    if (rows := (rest & ~numeric).arg_true()).len():
        clocks = _filled(clocks, rows, _written(stamps.gather(rows), source.date_order, questions))
    return clocks


def _filled(clocks: pl.DataFrame, rows: pl.Series, part: pl.DataFrame) -> pl.DataFrame:
    return pl.DataFrame([column.clone().scatter(rows, part[column.name]) for column in clocks])


def _iso(stamps: pl.Series) -> pl.DataFrame:
    """The commonest form, at the speed of polars. Whatever this leaves goes to `parse_stamp`."""
    stamp = pl.first()
    # polars is six times quicker with a layout of fixed width, so the fraction is added apart.
    whole = stamp.str.head(19).str.replace(" ", "T", literal=True)
    second_ms = whole.str.to_datetime("%Y-%m-%dT%H:%M:%S", time_unit="ms", strict=False, cache=False)
    fraction = stamp.str.slice(20, 3).str.strip_suffix("Z")
    clock = pl.when(stamp.str.contains(_ISO)).then(second_ms.cast(pl.Int64) + _milliseconds(fraction))
    offset = pl.when(stamp.str.ends_with("Z")).then(pl.lit(0, pl.Int64))
    return stamps.to_frame().select(clock_ms=clock, offset_ms=offset)


def _milliseconds(fraction: pl.Expr) -> pl.Expr:
    return fraction.str.pad_end(3, "0").cast(pl.Int64, strict=False).fill_null(0)


def _written(stamps: pl.Series, order: DateOrder | None, questions: Questions) -> pl.DataFrame:
    """A year holds few distinct hours, so only those are parsed, and the minutes are added in bulk."""
    stamp, part = pl.first(), pl.col("parts").struct
    minute, second = part[0].cast(pl.Int64).fill_null(0), part[1].cast(pl.Int64).fill_null(0)
    fraction = _milliseconds(part[2].str.head(3))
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
    hours, places = factorised(keys)
    if order:
        clocks = _in_order(hours, order)[places]
    else:
        clocks = _in_evident_order(hours, stamps.gather(places.arg_unique()), questions)[places]
    return clocks.with_columns(pl.col("clock_ms") + split["past_ms"] * ~whole)


def _in_order(hours: pl.Series, order: DateOrder) -> pl.DataFrame:
    """Only 0, 12 and 13 o'clock of each day are parsed, since AM and PM move the hours after each alike."""
    before, hour, after = hours.str.extract_groups(_ON_THE_HOUR).struct.unnest()
    hour = hour.cast(pl.Int64)
    base = hour.clip(upper_bound=13) * (hour >= 12)
    stamps = (before + base.cast(pl.String) + after).fill_null(hours)
    distinct, places = factorised(stamps)
    parsed = (parse_stamp(stamp, order) for stamp in distinct)
    rows = [(each.clock_ms, each.offset_ms) if each and each.has_clock else (None, None) for each in parsed]
    table = pl.DataFrame(rows, {"clock_ms": pl.Int64, "offset_ms": pl.Int64}, orient="row")
    return table[places].with_columns(pl.col("clock_ms") + (hour - base).fill_null(0) * HOUR_MS)


def _in_evident_order(stamps: pl.Series, as_written: pl.Series, questions: Questions) -> pl.DataFrame:
    """An order is evident if it reads every date that another order reads, and more."""
    if stamps.str.contains(_YEAR_FIRST).all():
        return _in_order(stamps, "ymd")
    tables: dict[DateOrder, pl.DataFrame] = {"dmy": _in_order(stamps, "dmy"), "mdy": _in_order(stamps, "mdy")}
    best = max(tables, key=lambda order: tables[order]["clock_ms"].count())
    if not stamps.str.contains("[0-9]{4}").all():
        # Any 25/03/21 could be in 2025. That is a rival only if it reads more, or makes the log shorter.
        year_first = _in_order(stamps, "ymd")
        if _merit(year_first["clock_ms"]) > _merit(tables[best]["clock_ms"]):
            tables["ymd"] = year_first

    chosen = tables[best]["clock_ms"]
    for order, table in tables.items():
        clocks = table["clock_ms"]
        differs = clocks.is_not_null() & clocks.ne_missing(chosen)
        if differs.any() and (clocks.count() == chosen.count() or (differs & chosen.is_null()).any()):
            orders = [each for each in tables if each in (best, order)]
            question = f"Does the day or the month come first in {as_written.filter(differs)[0]!r}?"
            questions.ask(question, [option("date-order", each) for each in orders])
            break
    # Dates that read alike in both orders show none.
    if not tables["dmy"].equals(tables["mdy"]):
        questions.answers["date_order"] = best
    return tables[best]


def _merit(clock_ms: pl.Series) -> tuple[int, int]:
    known = clock_ms.drop_nulls().sort()
    return len(known), known[0] - known[-1] if len(known) else 0


def _read_counts(
    stamps: pl.Series, rows: pl.Series, unit: TimeUnit | None, questions: Questions
) -> pl.DataFrame:
    """`rows` are those of `stamps` that hold numbers."""
    texts = stamps.gather(rows)
    counts = texts.str.replace(",", ".", literal=True).cast(pl.Float64)
    if _share(texts.str.contains(_ROUNDED)) > 0.5 and _share(texts.is_duplicated()) > 0.5:
        question = f"A spreadsheet has rounded the times, as in {texts[0]!r}. Export them again, or use:"
        questions.ask(question, ["--time COL"])
    small = unit or _unit_of_small(texts, counts, (stamps != "").arg_true().len(), questions)
    # Spreadsheet days are a clock on the wall; the others count from an instant.
    serial = small == "days" and _share(counts >= SERIAL_DAYS[0]) > 0.5
    fits = {each: _COUNT.is_between(*bounds, closed="left") for each, bounds in EPOCH_RANGES.items()}
    clocks: list[pl.Expr] = (
        []
        if unit or (small and not serial)
        else [pl.when(fit).then(_to_ms(each)) for each, fit in fits.items()]
    )
    wall = _COUNT.is_between(*SERIAL_DAYS) & serial
    if serial:
        clocks.append(pl.when(wall).then(_to_ms("days") + SPREADSHEET_EPOCH_MS))
    elif small:
        clocks.append(_to_ms(small))
    if small:
        questions.answers["time_unit"] = small
    frame = pl.DataFrame({"count": counts, "whole": texts.cast(pl.Int64, strict=False)})
    return frame.select(clock_ms=pl.coalesce(clocks), offset_ms=pl.when(~wall).then(pl.lit(0, pl.Int64)))


def _to_ms(unit: TimeUnit) -> pl.Expr:
    if unit == "days":
        return (_COUNT * DAY_MS).round().cast(pl.Int64, strict=False)
    # Half a microsecond makes up for what the float lost. Nanoseconds do not fit in one at all.
    inexact = (_COUNT * UNIT_MS[unit] + 0.0005).floor().cast(pl.Int64, strict=False)
    per_ms = round(1 / UNIT_MS[unit])
    return pl.coalesce(_WHOLE.floordiv(per_ms), inexact) if per_ms else inexact


def _unit_of_small(texts: pl.Series, counts: pl.Series, rows: int, questions: Questions) -> TimeUnit | None:
    """For numbers too small to be a recent time. A stray 0 among real times gets no unit."""
    small = counts.filter(counts < EPOCH_RANGES["s"][0])
    like_days = _share(small.is_between(*SERIAL_DAYS)) > 0.95
    if like_days and _share(small != small.floor()) > 0.5:
        return "days"
    if counts.is_between(EPOCH_RANGES["s"][1], EPOCH_RANGES["ms"][0]).sum() > rows / 20 + 1:
        questions.ask(
            f"What does the time {texts[0]} count?", ["--time-unit ms", "--time-unit us", "--time COL"]
        )
    if len(small) <= rows / 2:
        return None
    for unit, spellings in _UNIT_WORDS.items():
        if set(spellings.split()).intersection(words(texts.name)[1:] or words(texts.name)):
            return unit
    if like_days or texts.str.contains(_DATE_ALONE).all():
        question = f"Is {texts[0]} a count of seconds, or a date that has lost its time of day?"
        questions.ask(question, ["--time-unit s", "--time COL"])
    elif (small != small.floor()).any() and (small - small.min() < HOUR_MS / SECOND_MS).all():
        question = f"What does the time {texts[0]} count? In seconds, the whole log would last under an hour."
        questions.ask(question, [option("time-unit", unit) for unit in ("days", "h", "min", "s")])
    return "s"


def _share(flags: pl.Series) -> float:
    return len(flags.arg_true()) / max(len(flags), 1)
