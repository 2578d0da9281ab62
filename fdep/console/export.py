"""Past warnings as CSV."""

import csv
import io
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import lru_cache

import msgspec

from alarmbus.decisions import Acknowledgement
from alarmbus.spreadsheet import BYTE_ORDER_MARK, csv_lines, inert
from alarmbus.warning import WarningEvent
from fdep.console.poller import Poller
from fdep.console.warning_view import listed_groups, peak_priority, title

COLUMNS = (
    *("id", "raised", "closed", "site", "title", "priority", "outcome", "silenced", "groups"),
    *("fired", "came_true", "missed", "acknowledged_by", "acknowledged_at", "note"),
)
_MOST_CACHED = 10_000


def as_csv(batches: Iterable[list[WarningEvent]], poller: Poller) -> Iterator[str]:
    catalogue = poller.snapshot.catalogue
    # Cascades recur, so most cells have been worked out before. Ids and times need no making inert.
    text = lru_cache(_MOST_CACHED)(inert)

    @lru_cache(_MOST_CACHED)
    def groups(family: str | None, *ids: str) -> str:
        return " | ".join(listed_groups(family, ids, catalogue.index))

    def cells(event: WarningEvent, seen: Acknowledgement | None) -> tuple[str | None, ...]:
        fired = _in_order_of_time(event)
        return (
            event.id,
            _time(event.raised),
            _time(event.time),
            text(event.site),
            text(title(event, catalogue)),
            peak_priority(event),
            event.outcome,
            event.silenced,
            groups(event.family, *event.groups),
            text(" | ".join(fired)),
            text(" | ".join(filter(set(event.came_true).__contains__, fired))),
            text(" | ".join(event.missed)),
            *((text(seen.user), _time(seen.time), text(seen.note)) if seen else (None, None, None)),
        )

    yield BYTE_ORDER_MARK + csv_lines([COLUMNS])
    for batch in batches:
        seen = poller.backend.decisions.acknowledgements([event.id for event in batch])
        lines = io.StringIO()
        csv.writer(lines).writerows([cells(event, seen.get(event.id)) for event in batch])
        yield lines.getvalue()


def _in_order_of_time(event: WarningEvent) -> list[str]:
    seen, after_s = event.seen, event.seen_after_s
    if after_s == sorted(after_s):
        return seen
    return [seen[at] for at in sorted(range(len(seen)), key=after_s.__getitem__)]


def _time(moment: datetime) -> str:
    """What `alarmbus.times.iso` gives for a time in UTC, in half the time.

    >>> _time(datetime.fromisoformat("2026-03-01T08:00:00.12Z"))
    '2026-03-01T08:00:00.120Z'
    """
    text: str = msgspec.to_builtins(moment)
    return f"{text[:19]}.{moment.microsecond // 1000:03}Z"
