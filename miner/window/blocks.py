"""A log as compressed blocks of a few thousand rows. Each holds its own names, so writers share no state."""

import zlib
from collections.abc import Iterator, Mapping, Sequence

import msgspec
import numpy as np
from numpy.typing import NDArray

from alarmbus.alarm import AlarmInfo
from alarmbus.errors import FdepError
from alarmbus.formats import check_format
from alarmbus.log import AlarmLog

WINDOW_FORMAT = 1
BLOCK_ROWS = 4096


class _Block(msgspec.Struct, array_like=True):
    names: list[str]
    sites: list[str]
    steps_ms: bytes
    alarm: bytes
    site: bytes
    active: bytes


def split(log: AlarmLog) -> Iterator[tuple[int, bytes]]:
    """Each block, with the time of its first row. Rows of one time stay together, so those times differ."""
    start = 0
    while start < len(log):
        last = min(start + BLOCK_ROWS, len(log)) - 1
        end = int(np.searchsorted(log.time_ms, log.time_ms[last], side="right"))
        yield int(log.time_ms[start]), _encode(log[start:end])
        start = end


def decode(data: bytes) -> AlarmLog:
    check_format("the window in Redis", data[0], WINDOW_FORMAT)
    try:
        block = msgspec.msgpack.decode(zlib.decompress(data[1:]), type=_Block)
    except (zlib.error, msgspec.DecodeError) as error:
        raise FdepError(f"the window in Redis is damaged: {error}") from None
    return AlarmLog(
        np.cumsum(_from_planes(block.steps_ms, "<i8")),
        _from_planes(block.alarm, "<i4"),
        _from_planes(block.site, "<i4"),
        np.frombuffer(block.active, np.bool_),
        block.names,
        block.sites,
    )


def union(logs: Sequence[AlarmLog], info: Mapping[str, AlarmInfo] | None = None) -> AlarmLog:
    if not logs:
        return AlarmLog.from_alarms([])
    names: dict[str, int] = {}
    sites: dict[str, int] = {}
    return AlarmLog.from_columns(
        np.concatenate([log.time_ms for log in logs]),
        np.concatenate([_codes(log.names, names)[log.alarm] for log in logs]),
        np.concatenate([_codes(log.sites, sites)[log.site] for log in logs]),
        np.concatenate([log.active for log in logs]),
        list(names),
        list(sites),
        info,
    )


def _encode(log: AlarmLog) -> bytes:
    names, alarm = np.unique(log.alarm, return_inverse=True)
    sites, site = np.unique(log.site, return_inverse=True)
    block = _Block(
        [log.names[each] for each in names.tolist()],
        [log.sites[each] for each in sites.tolist()],
        _planes(np.diff(log.time_ms, prepend=0), "<i8"),
        _planes(alarm, "<i4"),
        _planes(site, "<i4"),
        log.active.tobytes(),
    )
    return bytes([WINDOW_FORMAT]) + zlib.compress(msgspec.msgpack.encode(block), level=3)


def _planes(numbers: NDArray[np.integer], kind: str) -> bytes:
    """All the first bytes, then all the second: the high bytes of small numbers then compress to nothing."""
    return numbers.astype(kind).view(np.uint8).reshape(len(numbers), -1).T.tobytes()


def _from_planes(data: bytes, kind: str) -> NDArray[np.int32]:
    return np.frombuffer(data, np.uint8).reshape(np.dtype(kind).itemsize, -1).T.copy().view(kind).ravel()


def _codes(labels: Sequence[str], known: dict[str, int]) -> NDArray[np.int32]:
    return np.array([known.setdefault(label, len(known)) for label in labels], np.int32)
