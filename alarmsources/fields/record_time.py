"""The time of one record, which has no other records beside it to show a date order or a unit."""

import re
from datetime import datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

from alarmbus.decoder import Rejected, plausible
from alarmbus.settings.source import SourceSettings, TimeUnit
from alarmbus.times import CLOCK_EPOCH, MILLISECOND, to_ms
from alarmsources.fields import stamps
from alarmsources.fields.stamps import Stamp, epoch_unit, parse_stamp, readings_ms

_ISO = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d{1,9})?(?:Z|[+-]\d\d:\d\d)?", re.ASCII)
_COUNT = re.compile(f"(?!{stamps.COMPACT}){stamps.NUMBER}")
_EXACT_UNIT_MS = {unit: Decimal(str(size)) for unit, size in stamps.UNIT_MS.items()}


def joined_stamp(stamp: str, part: str) -> str:
    """A date with its time of day, or a stamp with its milliseconds.

    >>> joined_stamp("14.03.2026 00:00:00", "8:05 PM"), joined_stamp("14.03.2026 8:05:09 PM", "7")
    ('14.03.2026 8:05 PM', '14.03.2026 8:05:09.007 PM')
    """
    if re.match(stamps.MILLISECONDS, part) and ":" in stamp:
        return re.sub(stamps.WHOLE_SECONDS, rf"\1.{part:0>3}\2", stamp)
    return f"{stamps.written_date(stamp)} {stamps.written_clock(part)}".strip()


def read_stamp(text: str, source: SourceSettings) -> Stamp:
    """Raises Rejected, naming the setting that is needed."""
    if _ISO.fullmatch(text):
        try:
            moment = datetime.fromisoformat(text)
        except ValueError:
            pass  # A leap second is left to `parse_stamp`.
        else:
            return (
                Stamp(to_ms(moment), 0)
                if moment.tzinfo
                else Stamp((moment - CLOCK_EPOCH) // MILLISECOND, None)
            )
    if len(text) <= stamps.LONGEST and _COUNT.match(text):
        return _counted(text, source.time_unit)
    stamp = parse_stamp(text, source.date_order or "dmy")
    # Even the 25th is refused without an order: a stream that works today must not stop on the 1st.
    if source.date_order is None and stamp != parse_stamp(text, "mdy"):
        raise Rejected("bad_time", f"the time {text!r} needs source.date_order, dmy or mdy")
    if stamp is None:
        raise Rejected("bad_time", f"cannot read the time {text[:40]!r}")
    if not stamp.has_clock:
        raise Rejected("bad_time", f"the time {text!r} has no time of day")
    return stamp


def _counted(text: str, unit: TimeUnit | None) -> Stamp:
    count = Decimal(text.replace(",", "."))
    size = float(count)
    unit = unit or epoch_unit(size)
    if unit is None or size > stamps.EPOCH_RANGES["ns"][1]:
        raise Rejected("bad_time", f"cannot read the time {text[:40]!r}; set source.time_unit")
    count_ms = count * _EXACT_UNIT_MS[unit]
    if unit == "days" and size >= stamps.SERIAL_DAYS[0]:
        return Stamp(round(count_ms) + stamps.SPREADSHEET_EPOCH_MS, None)
    return Stamp(round(count_ms) if unit == "days" else int(count_ms), 0)


def utc_ms(stamp: Stamp, zone: ZoneInfo, near_ms: int) -> int:
    """Of the two hours that autumn repeats, the one nearer to `near_ms`. Raises Rejected."""
    if stamp.offset_ms is not None:
        return plausible(stamp.clock_ms - stamp.offset_ms)
    first, second = readings_ms(plausible(stamp.clock_ms), zone)
    return plausible(second if abs(second - near_ms) < abs(first - near_ms) else first)
