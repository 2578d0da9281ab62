"""Past warnings, searched and paged."""

import re
import threading
from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import partial
from http import HTTPStatus

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from numpy.typing import NDArray

from alarmbus.alarm import Priority
from alarmbus.times import to_ms
from alarmbus.warning import Outcome, WarningEvent
from fdep.console.backends import START
from fdep.console.history_index import TERMS, HistoryIndex, Kind
from fdep.console.poller import Poller
from fdep.console.refusal import Refusal
from fdep.console.warning_view import WarningView, peak_priority, view
from fdep.drawing.cascades import CascadeIndex
from fdep.drawing.catalogue import Catalogue
from fdep.drawing.word_search import word_patterns

_READ_AT_ONCE = 2000
_RANGE_READ_FACTOR = 4
"""Fetching one warning by its cursor costs about as much as reading this many in a range."""


class Search(Struct, frozen=True, kw_only=True):
    """`words` may be found anywhere. The rest are exact."""

    words: str = ""
    alarm: str | None = None
    site: str | None = None
    group: str | None = None
    outcome: Outcome | None = None
    priority: Priority | None = None
    since: datetime | None = None
    until: datetime | None = None


class HistoryPage(Struct, frozen=True):
    """The latest to be raised come first, each with its peak priority.

    `next` is the `before` of the following page.
    `matched` says, by id, what the words or the alarm were found in.
    """

    total: int
    warnings: list[WarningView]
    next: str | None
    matched: dict[str, list[str]]


class History:
    """Each call first brings the index up to date, so it may block, and raise FdepError."""

    def __init__(self, poller: Poller) -> None:
        self._poller = poller
        self._closed = poller.backend.closed
        self._index = HistoryIndex()
        self._lock = threading.Lock()

    def catch_up(self) -> None:
        with self._lock:
            self._index.follow(self._closed)

    def page(self, search: Search, limit: int, before: str | None = None) -> HistoryPage:
        catalogue, index = self._poller.snapshot.catalogue, self._index
        with self._lock:
            rows = self._rows(search)
            cursors = [index.cursors[row] for row in index.latest_first(rows, before)[: limit + 1]]
        events = self._closed.at(cursors[:limit])
        matched = {event.id: reasons for event in events if (reasons := _reasons(event, search, catalogue))}
        return HistoryPage(
            len(rows), self.views(events), cursors[limit - 1] if len(cursors) > limit else None, matched
        )

    def batches(self, search: Search) -> Iterator[list[WarningEvent]]:
        """All that match now, in the order of the pages, read a few at a time."""
        with self._lock:
            rows, cursors = self._index.latest_first(self._rows(search), None), self._index.cursors.copy()
        return (
            self._read(rows[at : at + _READ_AT_ONCE], cursors) for at in range(0, len(rows), _READ_AT_ONCE)
        )

    def warning(self, warning: str) -> WarningView:
        """Open or past. Raises Refusal if it is neither."""
        if found := self._poller.snapshot.warnings.get(warning):
            return found
        with self._lock:
            self._index.follow(self._closed)
            cursor = self._index.cursor_of(warning)
        if not (cursor and (events := self._closed.at([cursor]))):
            raise Refusal(HTTPStatus.NOT_FOUND, "There is no such warning, or it is no longer kept.")
        return self.views(events)[0]

    def names(self, kind: Kind) -> list[str]:
        """The alarms or sites that past warnings hold, as of the last search."""
        with self._lock:
            return sorted(filter(None, self._index.columns[kind].values()))

    def views(self, events: Sequence[WarningEvent]) -> list[WarningView]:
        seen = self._poller.backend.decisions.acknowledgements([event.id for event in events])
        catalogue = self._poller.snapshot.catalogue
        return [
            view(replace(event, priority=peak_priority(event)), catalogue, seen.get(event.id), event.silenced)
            for event in events
        ]

    def _rows(self, search: Search) -> NDArray[np.intp]:
        catalogue, index = self._poller.snapshot.catalogue, self._index
        index.follow(self._closed)
        raised_ms = index.raised_ms()
        chosen = np.ones(len(raised_ms), np.bool_)
        if search.since:
            chosen &= raised_ms >= to_ms(search.since)
        if search.until:
            chosen &= raised_ms < to_ms(search.until)
        if search.group:
            chosen &= _of_cascade(index, search.group, catalogue.index)
        for kind, column in index.columns.items():
            if kind != "group" and (value := getattr(search, kind)):
                chosen &= column.count(value.__eq__) > 0
        for word in word_patterns(search.words):
            counts = [
                each.count(partial(_holds, catalogue, word, kind)) for kind, each in index.columns.items()
            ]
            chosen &= np.any(counts, axis=0)
        return np.flatnonzero(chosen)

    def _read(self, rows: NDArray[np.intp], cursors: list[str]) -> list[WarningEvent]:
        wanted, first, span = [cursors[row] for row in rows.tolist()], int(rows.min()), int(np.ptp(rows)) + 1
        if span > _RANGE_READ_FACTOR * len(rows):
            return self._closed.at(wanted)
        found = dict(self._closed.after(cursors[first - 1] if first else START, span))
        return [found[cursor] for cursor in wanted if cursor in found]


def _of_cascade(index: HistoryIndex, cascade: str, model: CascadeIndex) -> NDArray[np.bool_]:
    """Ids change as the model does, so a warning whose groups have all gone counts by its alarms."""
    ids = set(model.sets.with_groups(cascade))
    members = set(model.entries[cascade].alarms) if cascade in model.entries else set()
    groups, alarms = index.columns["group"], index.columns["alarm"]
    orphaned = groups.count(model.entries.__contains__) == 0
    mostly_members = alarms.count(members.__contains__) > alarms.count(lambda alarm: alarm not in members)
    chosen: NDArray[np.bool_] = (groups.count(ids.__contains__) > 0) | (orphaned & mostly_members)
    return chosen


def _holds(catalogue: Catalogue, word: re.Pattern[str], kind: Kind, value: str) -> bool:
    if kind == "group":
        return catalogue.group_holds(value, word)
    return bool(word.search(catalogue.alarm_text(value) if kind == "alarm" else value.casefold()))


def _reasons(event: WarningEvent, search: Search, catalogue: Catalogue) -> list[str]:
    terms = [(kind, value) for kind, values_of in TERMS.items() for value in values_of(event)]
    found: list[tuple[Kind, str]] = [("alarm", search.alarm)] if search.alarm else []
    for word in word_patterns(search.words):
        found += [term for term in terms if _holds(catalogue, word, *term)][:1]
    return [_described(*term, event, catalogue) for term in dict.fromkeys(found)]


def _described(kind: Kind, value: str, event: WarningEvent, catalogue: Catalogue) -> str:
    if kind == "group":
        return f"the name or guidance of {catalogue.title(value)}"
    if kind != "alarm":
        return f"{kind} {value}"
    words = catalogue.index.words(value)
    about = ", ".join(
        filter(None, (words.text if words.text != value else "", words.system, words.component))
    )
    return f"alarm {value}{about and f' ({about})'}, which {'fired' if value in event.seen else 'never came'}"
