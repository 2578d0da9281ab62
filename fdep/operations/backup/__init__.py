"""Copies what cannot be had again out of Redis, and back under any prefix."""

import secrets
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from alarmbus.errors import FdepError
from alarmbus.redis.client import Store
from fdep.analysis.progress import Progress, unheard
from fdep.operations.backup import archive
from fdep.operations.backup.archive import Kind, Piece

SECTIONS = {
    "window": "the window",
    "model": "the models",
    "journal": "the warnings and incidents",
    "desk": "people's decisions",
}
"""By the first part of their keys. Monitors' own state and console logins are left out."""

_POINTERS = ("window:bookmark", "window:imports", "model:head", "model:editions", "journal:incidents-relayed")
"""Read first, so that while services write on, a backup still holds all that these point to."""
_WRITERS = {"string": "SET", "hash": "HSET", "list": "RPUSH", "zset": "ZADD", "stream": "XADD"}
_ITEMS_AT_ONCE = 500
_STAGED_FOR_S = 3600


def back_up(store: Store, path: Path, replace: bool = False, progress: Progress = unheard) -> list[str]:
    """Returns the names of the sections that it found. Services may keep running."""
    with store.access() as redis:
        sections = _named(_keys(store, redis))
        if not sections:
            raise FdepError(
                f"Redis at {store.settings.address} holds nothing under the prefix {store.settings.prefix}"
            )

        def pieces() -> Iterator[Piece]:
            for key in _POINTERS:
                yield from _pieces(store, redis, key)
            keys = sorted(_keys(store, redis).difference(_POINTERS))
            # Nearly all the time goes on the journal.
            entries = sum(redis.xlen(key) for key in map(store.key, keys) if redis.type(key) == b"stream")
            saved = 0
            for piece in chain.from_iterable(_pieces(store, redis, key) for key in keys):
                yield piece
                saved += len(piece.items) if piece.kind == "stream" else 0
                progress(saved / max(entries, saved, 1))

        archive.write(path, pieces(), replace)
    return sections


def restore(store: Store, path: Path, replace: bool = False, progress: Progress = unheard) -> list[str]:
    """Builds the copy aside, and swaps it in by one transaction: a failure leaves Redis as it was."""
    stage = store.key("restoring", secrets.token_hex(4), "")
    keys: set[str] = set()
    with store.access() as redis:
        _keys_to_replace(store, redis, replace)
        try:
            for piece in archive.read(path, progress):
                if piece.key.partition(":")[0] not in SECTIONS:
                    raise FdepError(f"{path} is not a whole fdep backup: it holds a key that is not ours")
                keys.add(piece.key)
                with redis.pipeline(transaction=False) as pipe:
                    for item in piece.items:
                        pipe.execute_command(_WRITERS[piece.kind], stage + piece.key, *item)
                    pipe.expire(stage + piece.key, _STAGED_FOR_S).execute()
            if not keys or redis.exists(*(stage + key for key in keys)) < len(keys):
                raise FdepError(f"nothing was restored: {path} is empty, or Redis lost data meanwhile")
            with redis.pipeline() as pipe:
                for key in _keys_to_replace(store, redis, replace):
                    pipe.unlink(store.key(key))
                for key in keys:
                    pipe.rename(stage + key, store.key(key)).persist(store.key(key))
                pipe.execute()
        finally:
            if keys:
                redis.unlink(*(stage + key for key in keys))
    return _named(keys)


def _keys(store: Store, redis: Any) -> set[str]:
    found = (key.decode().partition(":")[2] for key in redis.scan_iter(store.key("*"), count=1000))
    return {key for key in found if key.partition(":")[0] in SECTIONS}


def _keys_to_replace(store: Store, redis: Any, replace: bool) -> set[str]:
    keys = _keys(store, redis)
    if keys and not replace:
        raise FdepError(
            f"Redis already holds {', '.join(_named(keys))} under the prefix {store.settings.prefix}. "
            "Add --replace to discard that, or restore under another redis.prefix"
        )
    return keys


def _named(keys: set[str]) -> list[str]:
    return [name for section, name in SECTIONS.items() if any(key.startswith(f"{section}:") for key in keys)]


def _pieces(store: Store, redis: Any, key: str) -> Iterator[Piece]:
    kind = redis.type(store.key(key)).decode()
    items = _items(redis, store.key(key), kind)
    while some := list(islice(items, _ITEMS_AT_ONCE)):
        yield Piece(key, kind, some)


def _items(redis: Any, key: str, kind: Kind) -> Iterator[list[bytes]]:
    """Each key is read by one command, so as of one moment, except streams, whose entries never change."""
    match kind:
        case "string":
            yield from ([value] for value in redis.mget(key) if value is not None)
        case "hash":
            yield from map(list, redis.hgetall(key).items())
        case "list":
            yield from ([value] for value in redis.lrange(key, 0, -1))
        case "zset":
            yield from (
                [repr(score).encode(), member] for member, score in redis.zrange(key, 0, -1, withscores=True)
            )
        case "stream":
            start = b"-"
            while entries := redis.xrange(key, start, "+", _ITEMS_AT_ONCE):
                yield from ([cursor, *chain(*fields.items())] for cursor, fields in entries)
                start = b"(" + entries[-1][0]
