"""One record as alarms, under the [source] settings. Messages and connectors are read by this alone.

A file is read by the same rules a column at a time, and can also choose settings from what its columns hold.
"""

import logging
from collections import OrderedDict
from collections.abc import Mapping, Sequence
from functools import lru_cache

import msgspec

from alarmbus import limits
from alarmbus.alarm import Alarm, AlarmInfo
from alarmbus.decoder import Rejected
from alarmbus.settings.source import SourceSettings
from alarmbus.times import HOUR_MS, MINUTE_MS
from alarmsources.fields.ids import AlarmIds, site_id
from alarmsources.fields.memo import Memo
from alarmsources.fields.names import find_field, names_utc
from alarmsources.fields.record_fields import RecordFields, text_of
from alarmsources.fields.record_time import joined_stamp, read_stamp, utc_ms
from alarmsources.fields.records import Record, extracted, flattened, holds_no_alarm
from alarmsources.fields.stamps import Stamp
from alarmsources.fields.states import State, says_acknowledged

_LOG = logging.getLogger(__name__)


class _Meaning(msgspec.Struct, frozen=True, gc=False):
    """What a record says, but for when and where."""

    name: str
    active: bool
    info: AlarmInfo | None
    acknowledged: bool | None
    """None unless the record gives both this and its state."""


_NO_ALARM = _Meaning("", False, None, None)


class RecordMapper:
    """It remembers which alarms await acknowledgement, so each stream of records needs its own."""

    def __init__(self, source: SourceSettings) -> None:
        self._source, self._zone, self._patterns = source, source.zone, source.patterns
        self._ids = AlarmIds(source)
        self._fields_for = lru_cache(64)(lambda names: RecordFields(names, source))
        self._meanings: Memo[tuple[RecordFields, tuple[str, ...]], _Meaning] = Memo()
        self._unacknowledged: OrderedDict[tuple[str, str], None] = OrderedDict()
        self._changes: dict[str, bytes | None] = {}
        self._told_of_zone = False

    def alarms(
        self, record: Record, received_ms: int | None = None, near_ms: int | None = None
    ) -> list[Alarm]:
        """None, one or, with `source.end`, an activation and its clear. Raises Rejected, and nothing else.

        `received_ms` is when the record was sent. It stands in for a time that the record does not have.
        Of the two hours that autumn repeats, a local time is in that nearer to `near_ms`, or else to it.
        """
        if holds_no_alarm(record):
            return []
        record = self._with_extracted(flattened(record)) if self._patterns else flattened(record)
        fields = self._fields_for(tuple(record))
        texts = fields.texts(record)
        if (meaning := self._meanings.answers.get((fields, texts))) is None:
            meaning = self._meaning(record, fields)
            self._meanings.keep((fields, texts), meaning, sum(map(len, texts)))
        if meaning is _NO_ALARM:
            return []
        site = _bounded(site_id(text_of(record, fields.site), self._source)) if fields.site else ""
        stamp = self._stamp(record, fields.time or fields.usual_time(record), received_ms)
        time_ms = utc_ms(stamp, self._zone, near_ms or received_ms or 0)
        if meaning.acknowledged is not None and self._only_acknowledges(meaning, site):
            return []
        alarm = Alarm(time_ms, meaning.name, site, meaning.active, meaning.info)
        return [alarm, *self._clear(record, fields, alarm)] if fields.end and alarm.active else [alarm]

    def take_changes(self) -> dict[str, bytes | None]:
        """Changes to what must be remembered across a restart; None deletes."""
        changes, self._changes = self._changes, {}
        return changes

    def restore(self, saved: Mapping[str, bytes]) -> None:
        # Whatever another format left under the same topic is not a list, and is passed over.
        keys = (key for key in saved if key.startswith("["))
        self._unacknowledged = OrderedDict.fromkeys(
            msgspec.json.decode(key, type=tuple[str, str]) for key in keys
        )
        self._changes = {}

    def _with_extracted(self, record: Record) -> Record:
        for name, pattern in self._patterns:
            if (found := find_field(record, name)) is None:
                raise Rejected("missing_field", f"the field {name!r} is missing; see source.extract")
            taken = extracted(pattern, text_of(record, found))
            replaced = {find_field(record, each) for each in taken}
            record = {each: value for each, value in record.items() if each not in replaced} | taken
        return record

    def _meaning(self, record: Record, fields: RecordFields) -> _Meaning:
        """It is kept for all records with the same `fields.texts`, so it may depend on nothing else."""
        state = fields.state(record)
        if state is State.OTHER:
            return _NO_ALARM
        name, active, acknowledged = _bounded(self._name(record, fields)), state is not State.CLEAR, None
        if fields.acknowledged and state:
            acknowledged = says_acknowledged(text_of(record, fields.acknowledged))
        # Only an activation describes its alarm: a clear often has words and a priority of its own.
        return _Meaning(name, active, fields.info(record) if active else None, acknowledged)

    def _name(self, record: Record, fields: RecordFields) -> str:
        parts = [text_of(record, name) for name in fields.alarm]
        if not any(parts):
            raise Rejected("missing_field", f"the field {fields.alarm[0]!r} is empty; see source.alarm")
        ambiguous = len(self._ids.ambiguous)
        name = self._ids.of(parts)
        if len(self._ids.ambiguous) > ambiguous:
            self._meanings.clear()  # The alarm that had this id first is now spelt otherwise too.
            _LOG.warning(
                "different alarms join to the id %r; add it to source.ambiguous_ids", ".".join(parts)[:200]
            )
        return name

    def _only_acknowledges(self, meaning: _Meaning, site: str) -> bool:
        """An alarm that was active and is now active and acknowledged has not come again."""
        key = site, meaning.name
        waited, waits = key in self._unacknowledged, meaning.active and not meaning.acknowledged
        if waited != waits:
            self._set_waiting(key, waits)
        # The alarm that has waited longest is forgotten, since its site may have gone for good.
        if len(self._unacknowledged) > self._source.max_alarms:
            self._set_waiting(next(iter(self._unacknowledged)), False)
        return waited and meaning.active and not waits

    def _set_waiting(self, key: tuple[str, str], waits: bool) -> None:
        if waits:
            self._unacknowledged[key] = None
        else:
            del self._unacknowledged[key]
        self._changes[msgspec.json.encode(key).decode()] = b"1" if waits else None

    def _stamp(self, record: Record, names: Sequence[str], received_ms: int | None) -> Stamp:
        if not names:
            if received_ms is None or received_ms < 0:
                fault = "the field 'time' is missing, and the record has no timestamp; see source.time"
                raise Rejected("missing_field", fault)
            return Stamp(received_ms, 0)
        text = text_of(record, names[0])
        for name in names[1:]:
            text = joined_stamp(text, text_of(record, name))
        if not text:
            raise Rejected("missing_field", f"the field {names[0]!r} is empty; see source.time")
        stamp = self._read(text, names)
        if stamp.offset_ms is None and self._source.timezone is None:
            self._check_utc(stamp.clock_ms, received_ms)
        return stamp

    def _read(self, text: str, time_names: Sequence[str]) -> Stamp:
        stamp = read_stamp(text, self._source)
        return Stamp(stamp.clock_ms, 0) if stamp.offset_ms is None and names_utc(*time_names) else stamp

    def _check_utc(self, clock_ms: int, received_ms: int | None) -> None:
        """A clock in another zone is a whole number of half hours from the moment of sending."""
        away_ms = abs(clock_ms - received_ms) + 2 * MINUTE_MS if received_ms else 0
        if HOUR_MS <= away_ms < 14.5 * HOUR_MS and away_ms % (30 * MINUTE_MS) < 4 * MINUTE_MS:
            raise Rejected(
                "bad_time",
                f"the time names no zone, and is {away_ms // (30 * MINUTE_MS) / 2:g} h from the record's "
                "timestamp; set source.timezone",
            )
        if not self._told_of_zone:
            self._told_of_zone = True
            _LOG.warning("the times name no zone, and are read as UTC; source.timezone changes that")

    def _clear(self, record: Record, fields: RecordFields, alarm: Alarm) -> list[Alarm]:
        """An alarm that has not ended has an empty end, or a placeholder such as the year 1899."""
        try:
            end_ms = utc_ms(self._read(text_of(record, fields.end), fields.time), self._zone, alarm.time_ms)
        except Rejected:
            return []
        return [Alarm(end_ms, alarm.name, alarm.site, active=False)] if end_ms >= alarm.time_ms else []


def _bounded(label: str) -> str:
    if len(label) > limits.ID_CHARACTERS:
        raise Rejected("too_large", f"the alarm or site is longer than {limits.ID_CHARACTERS} characters")
    return label
