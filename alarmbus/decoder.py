"""What every message format offers, and the checks that they share."""

import time
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Literal, TypeVar

import msgspec

from alarmbus import limits
from alarmbus.alarm import Alarm, AlarmInfo
from alarmbus.settings.source import SourceSettings

Reason = Literal[
    "too_large", "not_json", "missing_field", "bad_field", "bad_time", "unknown_state", "too_many"
]
_Body = TypeVar("_Body")
_SITES_COUNTED_S = 7 * 86_400
"""Sites come and go, so those that have long been silent must not use up the limit for ever."""


class Rejected(Exception):
    """A message that cannot be used. `reason` is fit for a metric's label; the text names the field."""

    def __init__(self, reason: Reason, detail: str) -> None:
        super().__init__(detail)
        self.reason = reason


class Decoder(ABC):
    def __init__(self, source: SourceSettings) -> None:
        self._source = source
        self._names: set[str] = set()
        self._sites: set[str] = set()
        self._count_sites_until_s = time.monotonic() + _SITES_COUNTED_S
        self._expected_names: frozenset[str] = frozenset()
        self._expected_sites: frozenset[str] = frozenset()

    @abstractmethod
    def decode(self, key: bytes | None, value: bytes | None, timestamp_ms: int) -> Alarm | None:
        """None is a sound message that holds no alarm. Raises Rejected, and nothing else."""

    def is_heartbeat(self, key: bytes | None, value: bytes | None) -> bool:
        """Asked of a sound message that held no alarm."""
        return value is not None and b'"heartbeat"' in value

    def expect(self, names: frozenset[str], sites: frozenset[str]) -> None:
        """These alarms and sites are admitted however many others have been."""
        self._expected_names, self._expected_sites = names, sites

    def take_changes(self) -> dict[str, bytes | None]:
        """Changes to what the format must remember; None deletes. Save them with the offsets."""
        return {}

    def restore(self, fields: Mapping[str, bytes]) -> None:  # noqa: B027
        """Go on from saved changes, in place of what is remembered now."""

    def take_info(self) -> dict[str, AlarmInfo]:
        """The descriptions that have arrived apart from alarms since the last call."""
        return {}

    def _admit(self, name: str, site: str) -> None:
        if name in self._names and site in self._sites:
            return
        if len(self._sites) >= self._source.max_sites and time.monotonic() > self._count_sites_until_s:
            self._sites, self._count_sites_until_s = set(), time.monotonic() + _SITES_COUNTED_S
        for kind, label, seen, expected, most in (
            ("alarm", name, self._names, self._expected_names, self._source.max_alarms),
            ("site", site, self._sites, self._expected_sites, self._source.max_sites),
        ):
            if len(label) > limits.ID_CHARACTERS:
                raise Rejected("too_large", f"the {kind} is longer than {limits.ID_CHARACTERS} characters")
            if len(seen) >= most and label not in seen and label not in expected:
                raise Rejected("too_many", f"more than {most} distinct {kind}s; see source.max_{kind}s")
        self._names.add(name)
        self._sites.add(site)


def parsed(value: bytes, parser: msgspec.json.Decoder[_Body]) -> _Body:
    if len(value) > limits.MESSAGE_BYTES:
        raise Rejected("too_large", f"the message is longer than {limits.MESSAGE_BYTES} bytes")
    try:
        return parser.decode(value.removeprefix(b"\xef\xbb\xbf"))
    except msgspec.ValidationError as error:
        raise Rejected("bad_field", str(error)) from None
    except (ValueError, RecursionError) as error:
        raise Rejected("not_json", f"the message is not JSON: {error}") from None


def plausible(time_ms: int) -> int:
    if not limits.EARLIEST_MS <= time_ms <= limits.LATEST_MS:
        raise Rejected("bad_time", "the time is not between 1970 and 2099")
    return time_ms
