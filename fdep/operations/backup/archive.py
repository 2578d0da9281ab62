"""The backup file: gzip around length-prefixed MessagePack frames. gzip's checksum and length seal it."""

import gzip
import os
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from io import BufferedIOBase
from pathlib import Path
from typing import Literal

import msgspec

from alarmbus.errors import FdepError
from alarmbus.formats import check_format
from fdep.analysis.progress import Progress, unheard

BACKUP_FORMAT = 1
_MAGIC = b"fdep backup\n"
_LARGEST_FRAME_BYTES = 2**30
_END = bytes(4)

Kind = Literal["string", "hash", "list", "zset", "stream"]


class Piece(msgspec.Struct, array_like=True):
    """Some of one key's content. Each item is the arguments of one command that writes it back."""

    key: str
    """Without the prefix."""
    kind: Kind
    items: list[list[bytes]]


def write(path: Path, pieces: Iterable[Piece], replace: bool) -> None:
    """The file appears whole or not at all, readable by its owner alone."""
    if path.exists() and not (replace and path.is_file()):
        raise FdepError(f"{path} exists" + ("; add --replace to write over it" if path.is_file() else ""))
    try:
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".fdep-backup-") as scratch:
            partial = Path(scratch, "partial")
            partial.touch(0o600)
            with partial.open("wb") as file:
                with gzip.GzipFile("", "wb", compresslevel=3, fileobj=file) as packed:
                    packed.write(_MAGIC + bytes([BACKUP_FORMAT]))
                    for frame in map(msgspec.msgpack.encode, pieces):
                        packed.write(len(frame).to_bytes(4) + frame)
                    packed.write(_END)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
    except OSError as error:
        raise FdepError(f"cannot write {path}: {error.strerror}") from None


def read(path: Path, progress: Progress = unheard) -> Iterator[Piece]:
    """Damage may show only at the very end, so use nothing for good until this is exhausted."""
    try:
        with path.open("rb") as packed, gzip.open(packed) as file:
            whole = path.stat().st_size
            if file.read(len(_MAGIC)) != _MAGIC:
                raise gzip.BadGzipFile("it does not begin like one")
            check_format(str(path), _exactly(file, 1)[0], BACKUP_FORMAT)
            while size := int.from_bytes(_exactly(file, 4)):
                yield msgspec.msgpack.decode(_exactly(file, size), type=Piece)
                if whole:  # A pipe has no size.
                    progress(packed.tell() / whole)
            if file.read(1):
                raise gzip.BadGzipFile("it goes on past its end")
    except (gzip.BadGzipFile, EOFError, zlib.error, msgspec.DecodeError) as error:
        raise FdepError(f"{path} is not a whole fdep backup: {error}") from None
    except OSError as error:
        raise FdepError(f"cannot read {path}: {error.strerror}") from None


def _exactly(file: BufferedIOBase, size: int) -> bytes:
    if size > _LARGEST_FRAME_BYTES or len(data := file.read(size)) < size:
        raise EOFError("it is cut short")
    return data
