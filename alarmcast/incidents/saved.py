"""The tracker's state as the fields of a checkpoint.

A field for each onset would cost more than tracking it. So each checkpoint adds one field, with all that has
changed, and now and then one field with the whole state replaces them all.
"""

from collections.abc import Callable, Iterable, Mapping

from msgspec import msgpack

from alarmbus.formats import check_format
from alarmcast.incidents.forming import Forming

STATE_FORMAT = 2
FIELD_PREFIX = "incident:"
_SPARE_BYTES = 2**16
"""The fields may grow to twice the whole state as it was last written, and this much more."""

_Changes = dict[tuple[str, str], Forming | None]


class SavedState:
    def __init__(self) -> None:
        self.changed: _Changes = {}
        """By the site and alarm that name it. None stands for one that is gone."""
        self._fields: list[str] = []
        self._room_bytes = 0

    def start_afresh(self) -> None:
        """Makes the next checkpoint hold the whole state, which drops whatever has left it."""
        self._room_bytes = -1

    def take_changes(self, whole: Callable[[], Iterable[Forming]]) -> dict[str, bytes | None]:
        fields: dict[str, bytes | None] = {}
        changed, self.changed = self.changed, {}
        if afresh := self._room_bytes < 0:
            changed = {(each.site, each.alarm): each for each in whole()}
            fields, self._fields, self._room_bytes = dict.fromkeys(self._fields), [], _SPARE_BYTES
        if changed:
            packed = msgpack.encode((STATE_FORMAT, msgpack.encode(changed)))
            self._fields.append(f"{FIELD_PREFIX}{len(self._fields):08}")
            fields[self._fields[-1]] = packed
            self._room_bytes += len(packed) if afresh else -len(packed)
        return fields

    def restore(self, fields: Mapping[str, bytes]) -> list[Forming]:
        """Ignores others' fields. Raises FdepError for a newer format."""
        self._fields = sorted(each for each in fields if each.startswith(FIELD_PREFIX))
        self.start_afresh()
        state: _Changes = {}
        for field in self._fields:
            state |= _unpacked(fields[field])
        return [each for each in state.values() if each]


def _unpacked(field: bytes) -> _Changes:
    found, packed = msgpack.decode(field)
    check_format("an open incident", found, STATE_FORMAT)
    if found == STATE_FORMAT:
        return msgpack.decode(packed, type=_Changes)
    only = msgpack.decode(packed, type=Forming)  # Format 1 had a field for each.
    return {(only.site, only.alarm): only}
