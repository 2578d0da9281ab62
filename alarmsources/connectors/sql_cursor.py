"""Gives each row of a journal once, even a row that commits after higher ones.

Remembering the highest value read is not enough: a writer takes its id before it commits, so a lower id can
appear later. Ids also have gaps that never fill, and times repeat. So the cursor remembers what it found in
each recent stretch of the rising column, and reads a stretch again when the journal counts it differently.
Of older stretches it keeps only the count, which is enough to report a row that came too late to be copied.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from datetime import date, datetime
from decimal import Decimal
from hashlib import blake2b
from itertools import groupby
from typing import Any, NamedTuple
from uuid import UUID

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from alarmbus.errors import FdepError
from alarmbus.text import counted
from alarmsources.connectors.base import POSITION_FORMAT, SavedRecords
from alarmsources.connectors.sql_journal import SqlJournal
from alarmsources.fields.records import Record

ROWS_AT_ONCE = 5000
_STRETCH_ROWS = 1000
_WATCHED_ROWS = 100_000
"""The newest rows, which are counted at every poll. Older stretches wait for their turn in the sweep."""
_SWEEP_EVERY_MS = 10_000
_DIGEST_BYTES = 8
_ENCODER = msgspec.json.Encoder(enc_hook=str)
_PARSERS: dict[str, Callable[[str], Any]] = {
    "int": int,
    "float": float,
    "str": str,
    "Decimal": Decimal,
    "datetime": datetime.fromisoformat,
    "date": date.fromisoformat,
    "bytes": bytes.fromhex,
    "UUID": UUID,
}

_Bound = tuple[str, str] | None
"""A value of the rising column as its type and its text, so that it is saved exactly."""
_Found = list[tuple[Any, bytes]]
"""For each row, its value of the rising column and its digest."""


class Stretch(Struct, frozen=True, kw_only=True):
    """The rows that were found above `after` and up to `through`."""

    format: int = POSITION_FORMAT
    after: _Bound
    through: _Bound
    rows: int
    digests: bytes
    """Empty once the stretch is no longer watched. A late row then brings the whole stretch again."""
    read_ms: int
    """When `through` was first seen."""

    @property
    def bounds(self) -> tuple[Any, Any]:
        return _value(self.after), _value(self.through)


class Advance(NamedTuple):
    rows: list[Record]
    """Those not given before."""
    missed: list[str]
    """As in `Batch.missed`."""


class JournalCursor:
    """Nothing changes unless a whole `advance` succeeds."""

    def __init__(self, saved: Mapping[str, bytes], max_delay_ms: int, from_end: bool) -> None:
        self._saved = SavedRecords(saved, "stretch:", Stretch)
        self._saved_retired = SavedRecords(saved, "retired:", Stretch)
        self._stretches = _in_order(self._saved.all().values())
        self._retired = _in_order(self._saved_retired.all().values())
        self._max_delay_ms = max_delay_ms
        self._from_end = from_end
        self._sweep, self._sweep_ms = -1, 0

    def advance(self, journal: SqlJournal, now_ms: int) -> Advance:
        poll = _Poll(journal, list(self._stretches), list(self._retired), now_ms)
        if self._from_end:
            poll.skip_to_end()
        poll.check_watched()
        sweeping = bool(poll.stretches) and now_ms >= self._sweep_ms
        if sweeping:
            poll.read_again(self._sweep % len(poll.stretches))
        if sweeping and poll.retired:
            poll.count_retired(self._sweep % len(poll.retired))
        poll.retire_oldest(now_ms - self._max_delay_ms)
        poll.read_on()

        self._stretches, self._retired, self._from_end = poll.stretches, poll.retired, False
        if sweeping:
            self._sweep, self._sweep_ms = self._sweep - 1, now_ms + _SWEEP_EVERY_MS
        return Advance(poll.new_rows, poll.missed)

    def take_changes(self) -> dict[str, bytes | None]:
        return _save(self._saved, self._stretches) | _save(self._saved_retired, self._retired)


class _Poll:
    """One look at the journal. The retired stretches and then the others adjoin each other, lowest first."""

    def __init__(
        self, journal: SqlJournal, stretches: list[Stretch], retired: list[Stretch], now_ms: int
    ) -> None:
        self.stretches, self.retired = stretches, retired
        self.new_rows: list[Record] = []
        self.missed: list[str] = []
        self._journal, self._now_ms = journal, now_ms

    def skip_to_end(self) -> None:
        """Takes the last rows as given, so that one which commits late among them is still found."""
        after = self._journal.value_from_end(_STRETCH_ROWS)
        found = [(value, _digest(row)) for value, row in self._journal.rows(after)]
        through = _bound(found[-1][0] if found else after)
        self.stretches = list(_stretches_of(found, _bound(after), through, self._now_ms))

    def check_watched(self) -> None:
        """Reads again the watched stretches that have changed."""
        first = self._stop_watching_old()
        watched = self.stretches[first:]
        known = sum(each.rows for each in watched)
        if not watched or self._journal.count(watched[0].bounds[0], watched[-1].bounds[1]) == known:
            return
        kept = 0
        for place, stretch in reversed(list(enumerate(watched, first))):
            unchanged = self._journal.count(*stretch.bounds) == stretch.rows
            kept += stretch.rows if unchanged else self.read_again(place)
        if known and not kept:
            # The table was emptied, and its ids may have started again.
            self.stretches, self.retired, self.new_rows = [], [], []
            self.missed.append(
                "as the rows last read were deleted from the journal, and maybe later ones too"
            )

    def read_again(self, place: int) -> int:
        """Returns how many of the stretch's rows are still there."""
        old = self.stretches[place]
        rows = self._journal.rows(*old.bounds)
        found = [(value, _digest(row)) for value, row in rows]
        if old.rows and not old.digests:
            self.new_rows += [row for _, row in rows] if len(rows) > old.rows else []
            self.stretches[place] = replace(old, rows=len(rows))
            return min(old.rows, len(rows))
        known = Counter(
            old.digests[at : at + _DIGEST_BYTES] for at in range(0, len(old.digests), _DIGEST_BYTES)
        )
        for (_, row), (_, digest) in zip(rows, found, strict=True):
            known[digest] -= 1
            if known[digest] < 0:
                self.new_rows.append(row)
        # Rows that arrive below a wrongly high value all land in one stretch, and are as fresh as any.
        read_ms = self._now_ms if len(rows) > old.rows else old.read_ms
        self.stretches[place : place + 1] = _stretches_of(found, old.after, old.through, read_ms)
        return old.rows - (+known).total()

    def retire_oldest(self, before_ms: int) -> None:
        """It is read once more first, however long the bridge was away. Some rows always stay watched."""
        if len(self.stretches) > 2 and self.stretches[0].read_ms < before_ms:
            self.read_again(0)
            self.retired = _merged([*self.retired, replace(self.stretches.pop(0), digests=b"")])

    def count_retired(self, place: int) -> None:
        old = self.retired[place]
        rows = self._journal.count(*old.bounds)
        if rows > old.rows:
            self.missed.append(
                f"as {counted(rows - old.rows, 'row')} came later than bridge.sql.max_commit_delay, with a "
                f"rising column of at most {old.bounds[1]}: `fdep import sql:` reads the whole journal"
            )
        self.retired[place] = replace(old, rows=rows)

    def read_on(self) -> None:
        last = self.stretches[-1] if self.stretches else None
        after = last.through if last else None
        rows = self._journal.rows(_value(after), most=ROWS_AT_ONCE)
        if not rows:
            return
        # Rows that share the last value but did not fit are found by the next poll's count.
        self.new_rows += [row for _, row in rows]
        found = [(value, _digest(row)) for value, row in rows]
        added = list(_stretches_of(found, after, _bound(found[-1][0]), self._now_ms))
        if last and last.rows < _STRETCH_ROWS:
            added[0] = _joined(self.stretches.pop(), added[0])
        self.stretches += added

    def _stop_watching_old(self) -> int:
        """Returns the place of the first stretch that is still watched."""
        place, rows = len(self.stretches), 0
        while place and rows < _WATCHED_ROWS:
            place -= 1
            rows += self.stretches[place].rows
        self.stretches[:place] = [
            replace(each, digests=b"") if each.digests else each for each in self.stretches[:place]
        ]
        return place


def _stretches_of(found: _Found, after: _Bound, through: _Bound, read_ms: int) -> Iterator[Stretch]:
    """Cuts a range into stretches, never between rows of one value."""
    digests: list[bytes] = []
    remaining = len(found)
    for value, alike in groupby(found, key=lambda each: each[0]):
        digests += [digest for _, digest in alike]
        if _STRETCH_ROWS <= len(digests) < remaining:
            cut = _bound(value)
            yield Stretch(
                after=after, through=cut, rows=len(digests), digests=b"".join(digests), read_ms=read_ms
            )
            after, remaining, digests = cut, remaining - len(digests), []
    if through:
        yield Stretch(
            after=after, through=through, rows=len(digests), digests=b"".join(digests), read_ms=read_ms
        )


def _merged(stretches: list[Stretch]) -> list[Stretch]:
    """As few as can be, while counting one costs the database no more than a poll does."""
    merged: list[Stretch] = []
    for each in stretches:
        if merged and merged[-1].rows + each.rows <= _WATCHED_ROWS:
            merged[-1] = _joined(merged[-1], each)
        else:
            merged.append(each)
    return merged


def _joined(lower: Stretch, higher: Stretch) -> Stretch:
    rows, digests = lower.rows + higher.rows, lower.digests + higher.digests
    return replace(higher, after=lower.after, rows=rows, digests=digests)


def _save(saved: SavedRecords[Stretch], stretches: list[Stretch]) -> dict[str, bytes | None]:
    named = {f"{each.after and each.after[1]}": each for each in stretches}
    for name in saved.all().keys() | named.keys():
        saved.put(name, named.get(name))
    return saved.take_changes()


def _in_order(stretches: Collection[Stretch]) -> list[Stretch]:
    """By following their bounds back from the last, since only the database knows how its values compare."""
    by_end = {each.through: each for each in stretches}
    end = next(iter(by_end.keys() - {each.after for each in stretches}), None)
    ordered = []
    while stretch := by_end.pop(end, None):
        ordered.append(stretch)
        end = stretch.after
    return ordered[::-1]


def _digest(row: Record) -> bytes:
    return blake2b(_ENCODER.encode(row), digest_size=_DIGEST_BYTES).digest()


def _bound(value: Any) -> _Bound:
    if value is None:
        return None
    if (kind := type(value).__name__) not in _PARSERS:
        raise FdepError(f"bridge.sql.column holds values of the type {kind}: choose an id or a time")
    return kind, value.hex() if isinstance(value, bytes) else str(value)


def _value(bound: _Bound) -> Any:
    return bound and _PARSERS[bound[0]](bound[1])
