"""One time stamp, in the forms that alarm systems write."""

import re
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo

from msgspec import Struct

from alarmbus.settings.source import DateOrder, TimeUnit
from alarmbus.times import CLOCK_EPOCH, DAY_MS, EPOCH, HOUR_MS, MILLISECOND, MINUTE_MS, SECOND_MS, iso, to_ms

LONGEST = 80

# These patterns are in syntax that both Python and polars take, so that files and records share them.
NUMBER = r"^[0-9]+(?:[.,][0-9]+)?(?:[eE]\+?[0-9]{1,3})?$"
COMPACT = r"^(?:19|20)[0-9]{2}[01][0-9][0-3][0-9][0-2][0-9][0-5][0-9][0-5][0-9](?:\.[0-9]+)?$"
"""A date and a time of day written without separators, which is no count."""
MILLISECONDS = r"^[0-9]{0,3}$"
WHOLE_SECONDS = r"^(.*?:[0-9]{2}:[0-9]{2})((?:[^.,:0-9].*)?)$"
SERIAL_CLOCK = r"^0(?:[.,][0-9]+)?$"
"""A spreadsheet's time of day, when it has lost its format."""
PAST_THE_HOUR = r":([0-9]{1,2})(?::([0-9]{1,2})(?:[.,:]([0-9]{1,9}))?)?"
"""Minutes, seconds and their fraction."""

_MONTH_NAMES = (
    "jan january januar janv janvier ene",
    "feb february februar févr février",
    "mar march mär märz mrz mars",
    "apr april avr avril abr",
    "may mai",
    "jun june juni juin",
    "jul july juli juil juillet",
    "aug august août ago",
    "sep sept september septembre",
    "oct october okt oktober octobre",
    "nov november novembre",
    "dec december dez dezember déc décembre dic",
)
_MONTHS = {name: number for number, names in enumerate(_MONTH_NAMES, start=1) for name in names.split()}
# Abbreviations that mean one offset the world over. CST, IST and BST do not.
_ZONE_HOURS = {"z": 0, "utc": 0, "gmt": 0, "cet": 1, "cest": 2, "mez": 1, "mesz": 2, "eet": 2, "eest": 3}
_ZONE_HOURS |= {"est": -5, "edt": -4, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7}
_ZONE_HOURS |= {"jst": 9, "aest": 10, "aedt": 11}
_LOCAL_ZONES = ("cst", "cdt", "ist", "bst", "dst")

_CLOCK = re.compile(
    rf"(?<![0-9])([0-9]{{1,2}}){PAST_THE_HOUR}(?![0-9])"
    r"(?: ?(?P<half>[ap])\.? ?m\b\.?)?"
    rf" ?\(?(?P<zone>{'|'.join([*_ZONE_HOURS, *_LOCAL_ZONES])})?(?![a-z])"
    r"(?: ?(?P<sign>[+-])(?P<hours>[01]?[0-9]):?(?P<minutes>[0-5][0-9])?(?![0-9]))?\)?"
    r"(?(sign)(?: [a-z]{3,4}$|\[[a-z_/]+\]$)?)"
)
_WITHOUT_COLONS = re.compile(
    r"^((?:19|20)[0-9]{6}[t _-]?|[0-9]{1,4}[-./][0-9a-z]{1,3}[-./][0-9]{1,4}[t _-])"
    r"([0-9]{2}|[0-9](?=[.-]))([.-]?)([0-9]{2})\3([0-9]{2})(?![0-9])"
)
_MIDNIGHT = re.compile(r"[T ](?:00?:00(?::00(?:\.0+)?)?Z?|12:00(?::00)? AM)$")
_SERIAL_DATE = re.compile(r"[0-9]{5}(?:[.,]0+)?")
_FILLER = re.compile(
    r"\b(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|at)\b|(?<=[0-9])(?:st|nd|rd|th|t)\b|[年月日]"
)

SPREADSHEET_EPOCH_MS = to_ms(datetime(1899, 12, 30, tzinfo=UTC))
SERIAL_DAYS = (25_569, 73_051)
"""A spreadsheet's dates from 1970 to 2100. Fewer days count from the start of the log."""
UNIT_MS: dict[TimeUnit, float] = {"ns": 1e-6, "us": 1e-3, "ms": 1, "s": SECOND_MS}
UNIT_MS |= {"min": MINUTE_MS, "h": HOUR_MS, "days": DAY_MS}
_YEAR_1980_S, _YEAR_2000_S, _YEAR_2100_S = 315_532_800, 946_684_800, 4_102_444_800
EPOCH_RANGES: dict[TimeUnit, tuple[float, float]] = {
    "s": (_YEAR_1980_S, _YEAR_2100_S),
    "ms": (_YEAR_1980_S * 1e3, _YEAR_2100_S * 1e3),
    "us": (_YEAR_1980_S * 1e6, _YEAR_2100_S * 1e6),
    "ns": (_YEAR_2000_S * 1e9, _YEAR_2100_S * 1e9),  # .NET's ticks would pass for 1990
}
"""The counts from 1970 that are recent times. They do not overlap, so such a count shows its unit."""


class Stamp(Struct, frozen=True, gc=False):
    clock_ms: int
    """What the clock showed, counted from 1970."""
    offset_ms: int | None
    """How far that clock was ahead of UTC, if the stamp says."""
    has_clock: bool = True
    """False for a date alone."""


def parse_stamp(text: str, order: DateOrder) -> Stamp | None:
    """`order` matters only where the text itself leaves it open.

    >>> parse_stamp("2 Jan 1970 1:00:00.5 PM +01:00", "mdy")
    Stamp(clock_ms=133200500, offset_ms=3600000, has_clock=True)
    >>> parse_stamp("13/01/1970 00:00", "mdy") is None
    True
    """
    if len(text) > LONGEST:
        return None
    text = _WITHOUT_COLONS.sub(r"\1 \2:\4:\5", " ".join(text.lower().split()))
    clock = _CLOCK.search(text)
    day_ms = _day_ms(f"{text[: clock.start()]} {text[clock.end() :]}" if clock else text, order)
    if day_ms is None or clock is None:
        return None if day_ms is None else Stamp(day_ms, None, has_clock=False)
    hour, minute, second, fraction = clock.groups("0")[:4]
    hours = int(hour)
    if hours > 23 or int(minute) > 59 or int(second) > 60 or (hours > 12 and clock["half"] == "a"):
        return None
    if clock["half"]:
        hours = hours % 12 + 12 * (clock["half"] == "p")
    past_ms = int(minute) * MINUTE_MS + int(second) * SECOND_MS + int(fraction[:3].ljust(3, "0"))
    return Stamp(day_ms + hours * HOUR_MS + past_ms, _offset_ms(clock))


def _offset_ms(clock: re.Match[str]) -> int | None:
    if clock["sign"]:
        size_ms = int(clock["hours"]) * HOUR_MS + int(clock["minutes"] or 0) * MINUTE_MS
        return -size_ms if clock["sign"] == "-" else size_ms
    return _ZONE_HOURS[clock["zone"]] * HOUR_MS if clock["zone"] in _ZONE_HOURS else None


@lru_cache(4096)
def _day_ms(text: str, order: DateOrder) -> int | None:
    parts = re.findall(r"[0-9]+|[^\W\d_]+", _FILLER.sub(" ", text))
    if len(parts) == 1 and len(parts[0]) == 8:
        parts = [parts[0][:4], parts[0][4:6], parts[0][6:]]
    if len(parts) != 3:
        return None
    if len(parts[0]) == 4 and parts[0].isdigit():
        order = "ymd"
    elif parts[0] in _MONTHS:
        order = "mdy"
    elif parts[1] in _MONTHS and (order == "mdy" or len(parts[2]) == 4):
        order = "dmy"
    year, month, day = (parts[order.index(part)] for part in "ymd")
    try:
        century = {2: 2000 if int(year) < 70 else 1900, 4: 0}[len(year)]
        found = date(century + int(year), _MONTHS.get(month) or int(month), int(day))
    except (ValueError, KeyError, OverflowError):
        return None
    return (found - EPOCH.date()).days * DAY_MS


def written_date(text: str) -> str:
    """A date that has its time of day in another column, ready to be joined to that.

    >>> written_date("14.03.2026 00:00:00"), written_date("46095")
    ('14.03.2026', '2026-03-14')
    """
    text = _MIDNIGHT.sub("", text)
    return _from_serial(text)[:10] if _SERIAL_DATE.fullmatch(text) else text


def written_clock(text: str) -> str:
    """
    >>> written_clock("0.5"), written_clock("8:05 PM")
    ('12:00:00.000', '8:05 PM')
    """
    return _from_serial(text)[11:23] if re.match(SERIAL_CLOCK, text) else text


def _from_serial(days: str) -> str:
    return iso(round(float(days.replace(",", ".")) * DAY_MS) + SPREADSHEET_EPOCH_MS)


def epoch_unit(number: float) -> TimeUnit | None:
    """
    >>> epoch_unit(1_772_352_000), epoch_unit(1_772_352_000_120), epoch_unit(20260301080000)
    ('s', 'ms', None)
    """
    return next((unit for unit, (low, high) in EPOCH_RANGES.items() if low <= number < high), None)


def readings_ms(clock_ms: int, zone: ZoneInfo) -> tuple[int, int]:
    """The first and second moment at which the zone's clocks showed this. They differ only in autumn.

    A time that spring skipped comes from a clock that had not yet been put forward.
    """
    shown = CLOCK_EPOCH + clock_ms * MILLISECOND
    first, second = zone.utcoffset(shown) or timedelta(), zone.utcoffset(shown.replace(fold=1)) or timedelta()
    return clock_ms - first // MILLISECOND, clock_ms - min(first, second) // MILLISECOND
