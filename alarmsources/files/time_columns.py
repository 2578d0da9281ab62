"""Which columns say when an alarm came, and when it went."""

from collections.abc import Sequence

import polars as pl

from alarmbus.errors import FdepError
from alarmbus.settings.source import SourceSettings
from alarmbus.times import SECOND_MS
from alarmsources.fields import stamps as forms
from alarmsources.fields.names import Role, names_start, role_of, squeezed
from alarmsources.fields.stamps import EPOCH_RANGES, epoch_unit, parse_stamp
from alarmsources.fields.words import words
from alarmsources.files.column import each_distinct
from alarmsources.files.questions import Questions, option
from alarmsources.files.table import TextTable

Columns = tuple[str, ...]
# When a row was stored says less than when its alarm happened.
_BOOKKEEPING = {"received", "receive", "inserted", "ingested", "logged", "stored", "created", "sent", "last"}
_ROWS_TO_SHOW_A_PLACEHOLDER = 5


def choose_time(table: TextTable, source: SourceSettings, questions: Questions) -> Columns:
    if source.time:
        chosen = tuple(table.column(name, "--time") for name in source.time)
        shapes = [table[name].shape for name in chosen]
        if shapes == ["date"] and not source.time_unit:
            raise _no_time_of_day(table, chosen[0])
        return chosen[::-1] if shapes == ["clock", "date"] else chosen
    named = table.having(Role.TIME)
    prime = [name for name in named if not _BOOKKEEPING.intersection(words(name))]
    unnamed = [name for name in table.filled if role_of(name) in (None, Role.STATE)]
    starts = [name for name in unnamed if names_start(name)]
    found = _most_plausible(table, [prime, prime + starts, named + starts, named + unnamed])
    if not found:
        for name in named + unnamed:
            if table[name].shape == "date":
                raise _no_time_of_day(table, name)
        for name in named:
            if table[name].shape == "clock":
                example = table[name].samples[0]
                raise FdepError(
                    f"{table.name}: {name!r} holds times such as {example!r}, and no column has dates"
                )
        if not named:
            questions.ask(f"Which column holds the time? There are: {table.listing}", ["--time COL"])
            return ()
        found = [(name,) for name in named]
    if len(found) > 1 and not all(
        stamps_in(table, each).equals(stamps_in(table, found[0])) for each in found
    ):
        questions.ask("Which is the time of the alarm?", [option("time", *each) for each in found])
    return (*found[0], *_milliseconds(table, found[0]))


def _most_plausible(table: TextTable, ranks: Sequence[Sequence[str]]) -> list[Columns]:
    """`ranks` are ever wider choices of columns, by their names. A name decides only between equals."""
    found: list[Columns] = []
    best = (False, False)
    for names in ranks:
        scores = {each: _plausibility(table, each) for each in _candidates(table, names)}
        if scores and (not found or max(scores.values()) > best):
            best = max(scores.values())
            found = [each for each, score in scores.items() if score == best]
        if all(best):
            break
    return found


def _plausibility(table: TextTable, columns: Columns) -> tuple[bool, bool]:
    """Whether these vary, unlike blanks and placeholders; and whether they are dates, unlike durations."""
    cells = table.cells[columns[-1]].gather_every(table.cells.height // 1000 + 1)
    varied = len(cells) < _ROWS_TO_SHOW_A_PLACEHOLDER or (cells.unique_counts() <= 0.8 * len(cells)).all()
    first, (earliest, latest) = table[columns[0]], forms.SERIAL_DAYS
    if first.shape == "number":
        return varied, len(columns) > 1 or earliest < first.middle < latest or bool(epoch_unit(first.middle))
    parsed = (parse_stamp(each, "dmy") or parse_stamp(each, "mdy") for each in first.samples)
    old = sum(stamp.clock_ms < EPOCH_RANGES["s"][0] * SECOND_MS for stamp in parsed if stamp)
    return varied and (cells != "").sum() >= len(cells) / 2, old <= len(first.samples) / 2


def choose_end(table: TextTable, source: SourceSettings, time: Columns) -> Columns:
    """Clears are optional, so of several columns that might hold them, none is taken."""
    if source.end is not None:
        return (table.column(source.end, "--end"),) if source.end else ()
    found = _candidates(table, [name for name in table.having(Role.END) if name not in time])
    if len(found) != 1 or not time:
        return ()
    # A number beside a written time is a duration or a flag.
    numeric = [table[each[0]].shape == "number" for each in (found[0], time)]
    return found[0] if numeric[0] == numeric[1] else ()


def _candidates(table: TextTable, names: Sequence[str]) -> list[Columns]:
    shapes = {name: table[name].shape for name in names}
    numbers = {
        name: table[name].middle
        for name in names
        if shapes[name] == "number" and role_of(name) in (Role.TIME, Role.END)
    }
    dates = [
        name
        for name in names
        if shapes[name] == "date" or (name in numbers and squeezed(name).endswith("date"))
    ]
    clocks = [name for name in names if shapes[name] == "clock" or 0 < numbers.get(name, 0) < 1]
    stamps = [name for name in names if shapes[name] == "stamp"]
    dates += [name for name in stamps if clocks and all("00:00:00" in each for each in table[name].samples)]
    pairs: list[Columns] = [(date, clock) for date in dates for clock in clocks if date != clock]
    single = stamps + [name for name, middle in numbers.items() if epoch_unit(middle)]
    found = pairs + [(name,) for name in single if not (pairs and name in dates)]
    # A small number is a time only for want of anything better.
    small = [name for name, middle in numbers.items() if middle < EPOCH_RANGES["s"][0]]
    return found or [(name,) for name in small if set(dates) <= {name}]


def _milliseconds(table: TextTable, time: Columns) -> list[str]:
    if len(time) == 1 and table[time[0]].shape != "stamp":
        return []
    return [name for name in table.having(Role.MILLISECONDS) if _are_milliseconds(table.cells[name])][:1]


def _are_milliseconds(column: pl.Series) -> bool:
    return bool(column.str.contains(forms.MILLISECONDS).all())


def stamps_in(table: TextTable, columns: Columns) -> pl.Series:
    """One text for each row, from a stamp or a date and a clock, and perhaps milliseconds.

    This is `joined_stamp` for a whole column at once.
    """
    stamps, *rest = (table.cells[name] for name in columns)
    for part in rest:
        if _are_milliseconds(part) and stamps.str.contains(":").any():
            stamps = _with_milliseconds(stamps, part)
        else:
            serial = part.str.contains(forms.SERIAL_CLOCK).any()
            clocks = each_distinct(part, forms.written_clock) if serial else part
            stamps = each_distinct(stamps, forms.written_date) + " " + clocks
    return stamps


def _with_milliseconds(stamps: pl.Series, milliseconds: pl.Series) -> pl.Series:
    parts = stamps.str.extract_groups(forms.WHOLE_SECONDS).struct.unnest()
    return (parts["1"] + "." + milliseconds.str.zfill(3) + parts["2"]).fill_null(stamps).alias(stamps.name)


def _no_time_of_day(table: TextTable, name: str) -> FdepError:
    return FdepError(
        f"{table.name}: {name!r} holds dates such as {table[name].samples[0]!r}, with no time of day, so the "
        "order of the alarms is lost. Export the log again with times or, if another column holds them, add "
        f"{option('time', name)} --time COL"
    )
