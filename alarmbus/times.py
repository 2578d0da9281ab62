"""Time is milliseconds since the Unix epoch inside, and ISO 8601 in UTC outside."""

import time
from datetime import UTC, datetime, timedelta, tzinfo

from alarmbus.errors import FdepError

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
CLOCK_EPOCH = EPOCH.replace(tzinfo=None)
MILLISECOND = timedelta(milliseconds=1)

SECOND_MS = 1000
MINUTE_MS = 60 * SECOND_MS
HOUR_MS = 60 * MINUTE_MS
DAY_MS = 24 * HOUR_MS


def now_ms() -> int:
    return time.time_ns() // 1_000_000


def to_ms(moment: datetime) -> int:
    """The epoch time of a moment that has a zone."""
    return (moment - EPOCH) // MILLISECOND


def parse_time(moment: str | datetime, zone: tzinfo = UTC) -> int:
    """A time that a person gave. If it names no zone it is in `zone`, never the machine's.

    >>> parse_time("1970-01-02")
    86400000
    """
    try:
        parsed = datetime.fromisoformat(moment) if isinstance(moment, str) else moment
    except ValueError:
        raise FdepError(
            f"{moment!r} is not an ISO 8601 time, such as 2026-03-01 or 2026-03-01T08:00:00Z"
        ) from None
    return to_ms(parsed if parsed.tzinfo else parsed.replace(tzinfo=zone))


def span_ms(span: timedelta) -> int:
    return span // MILLISECOND


def to_datetime(time_ms: int) -> datetime:
    return EPOCH + time_ms * MILLISECOND


def iso(time_ms: int) -> str:
    """
    >>> iso(1_772_352_000_120)
    '2026-03-01T08:00:00.120Z'
    """
    return (CLOCK_EPOCH + time_ms * MILLISECOND).isoformat("T", "milliseconds") + "Z"


def spoken(seconds: float) -> str:
    """A duration as an operator would say it.

    >>> spoken(0.2), spoken(45), spoken(140), spoken(9000), spoken(400_000)
    ('0.2 s', '45 s', '2 min', '2.5 h', '5 d')
    """
    if seconds < 1:
        return f"{round(seconds, 2):g} s"
    if seconds < 90:
        return f"{seconds:.0f} s"
    if seconds < 5400:
        return f"{seconds / 60:.0f} min"
    if seconds < 172_800:
        return f"{round(seconds / 3600, 1):g} h"
    return f"{seconds / 86_400:.0f} d"


def spoken_range(low_s: float, high_s: float) -> str:
    """
    >>> spoken_range(120, 300), spoken_range(40, 300), spoken_range(120, 125)
    ('2 to 5 min', '40 s to 5 min', '2 min')
    """
    low, high = spoken(low_s), spoken(high_s)
    if low == high:
        return low
    number, unit = low.split()
    return f"{number if high.split()[1] == unit else low} to {high}"
