"""Stored records say which format they are in, so that an older program never misreads a newer one."""

from typing import TypeVar

import msgspec

from alarmbus.errors import FdepError

Record = TypeVar("Record")


class _Versioned(msgspec.Struct):
    format: int


def check_format(what: str, found: int, known: int) -> None:
    if found > known:
        raise FdepError(f"{what} is in format {found}, and this fdep reads format {known}: upgrade fdep")


def decode_stored(what: str, data: bytes, kind: type[Record], known: int) -> Record:
    """Reads a JSON record that has a `format` field. Raises FdepError if it is newer or damaged."""
    try:
        check_format(what, msgspec.json.decode(data, type=_Versioned).format, known)
        return msgspec.json.decode(data, type=kind)
    except msgspec.DecodeError as error:
        raise FdepError(f"{what} is damaged: {error}") from None
