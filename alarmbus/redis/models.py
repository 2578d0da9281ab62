"""The published models: the one in use, and the last few before it."""

import zlib
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from alarmbus.baseline import FeedBaseline
from alarmbus.errors import FdepError
from alarmbus.formats import decode_stored
from alarmbus.model import MODEL_FORMAT, Model
from alarmbus.redis.client import Store
from alarmbus.times import now_ms
from alarmbus.upgrades import model_text

RESUMED = "resumed"
"""The basis after `resume`: the next mining is due at once, and is published whatever it finds."""


class Collapse(Struct, frozen=True):
    """The last mining found the window collapsed, and its model was not published."""

    time_ms: int
    message: str


class Edition(Struct, frozen=True, kw_only=True):
    """One published model, in brief."""

    format: int = MODEL_FORMAT
    version: int
    published_ms: int
    groups: int
    activations: int
    size_bytes: int
    history_ms: int = 0
    basis: str = ""
    """The miner's mark of the settings and imports behind it. When that no longer fits, it mines again."""
    held: bool = False
    """An engineer went back to this model: nothing replaces it until `resume`."""
    baseline: FeedBaseline = FeedBaseline()
    collapse: Collapse | None = None


class Published(NamedTuple):
    edition: Edition
    model: Model


class Models:
    """Every method is one round trip or one transaction, and raises RedisUnavailable."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._head = store.key("model", "head")
        self._editions = store.key("model", "editions")
        self._bodies = store.key("model", "bodies")

    def head(self) -> Edition | None:
        """The edition in use: one small read, made for polling.

        Compare whole editions, not versions. An emptied Redis gives None, and may then use a version again.
        """
        with self._store.access() as redis:
            return _edition(redis.get(self._head))

    def current(self) -> Published | None:
        edition = self.head()
        return Published(edition, self.get(edition.version)) if edition else None

    def get(self, version: int) -> Model:
        with self._store.access() as redis:
            body = redis.hget(self._bodies, version)
        if body is None:
            raise _not_kept(version)
        try:
            text = model_text(body)
        except zlib.error as error:
            raise FdepError(f"model {version} in Redis is damaged: {error}") from None
        return decode_stored(f"model {version} in Redis", text, Model, MODEL_FORMAT)

    def editions(self) -> list[Edition]:
        """All that are kept, newest first."""
        with self._store.access() as redis:
            kept = filter(None, map(_edition, redis.hvals(self._editions)))
        return sorted(kept, key=lambda edition: -edition.version)

    def publish(
        self,
        model: Model,
        replacing: Edition | None,
        basis: str = "",
        held: bool = False,
        baseline: FeedBaseline | None = None,
    ) -> Edition | None:
        """Puts `model` in use under a version above its own and above all that are kept.

        Does nothing and returns None if the head is held, or is no longer `replacing`: so a miner that
        was slow or frozen never overwrites the work of another.
        """

        def write(pipe: Any) -> Edition | None:
            if _edition(pipe.get(self._head)) != replacing or (replacing and replacing.held):
                return None
            kept = sorted(map(int, pipe.hkeys(self._editions)))
            version = max([model.version, *kept]) + 1
            body = zlib.compress(msgspec.json.encode(replace(model, version=version)), level=1)
            edition = Edition(
                version=version,
                published_ms=now_ms(),
                groups=len(model.groups),
                activations=model.activations,
                size_bytes=len(body),
                history_ms=model.history_ms,
                basis=basis,
                held=held,
                baseline=baseline or FeedBaseline(),
            )
            pipe.multi()
            for old in kept[: 1 - self._store.settings.keep_models]:
                pipe.hdel(self._bodies, old).hdel(self._editions, old)
            pipe.hset(self._bodies, version, body)
            pipe.hset(self._editions, version, msgspec.json.encode(edition))
            pipe.set(self._head, msgspec.json.encode(edition))
            return edition

        with self._store.access() as redis:
            published: Edition | None = redis.transaction(write, self._head, value_from_callable=True)
        return published

    def keep(self, head: Edition, basis: str, collapse: Collapse) -> None:
        """Notes why `head` stays in use. Does nothing if it no longer is."""

        def write(pipe: Any) -> None:
            if _edition(pipe.get(self._head)) == head:
                pipe.multi()
                pipe.set(self._head, msgspec.json.encode(replace(head, basis=basis, collapse=collapse)))

        with self._store.access() as redis:
            redis.transaction(write, self._head)

    def hold(self, version: int) -> None:
        """Puts a kept model in use until `resume`."""

        def write(pipe: Any) -> None:
            edition = _edition(pipe.hget(self._editions, version))
            if edition is None or not pipe.hexists(self._bodies, version):
                raise _not_kept(version)
            pipe.multi()
            pipe.set(self._head, msgspec.json.encode(replace(edition, held=True)))

        with self._store.access() as redis:
            redis.transaction(write, self._head)

    def resume(self) -> bool:
        """Lets the miner replace a held or kept model, which it then does at once. False if there is none."""

        def write(pipe: Any) -> bool:
            edition = _edition(pipe.get(self._head))
            if not edition or not (edition.held or edition.collapse):
                return False
            pipe.multi()
            resumed = replace(edition, held=False, collapse=None, basis=RESUMED)
            pipe.set(self._head, msgspec.json.encode(resumed))
            return True

        with self._store.access() as redis:
            return bool(redis.transaction(write, self._head, value_from_callable=True))


def _edition(data: bytes | None) -> Edition | None:
    return decode_stored("the model in Redis", data, Edition, MODEL_FORMAT) if data else None


def _not_kept(version: int) -> FdepError:
    return FdepError(f"model {version} is not kept; `fdep models` lists those that are")
