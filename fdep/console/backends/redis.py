"""The console's data in Redis, written by the miner and the monitors."""

from collections.abc import Mapping
from datetime import timedelta

from msgspec.structs import replace

from alarmbus.model import Model
from alarmbus.problems import Problem
from alarmbus.redis.client import RedisUnavailable, Store
from alarmbus.redis.decisions import DecisionStore
from alarmbus.redis.heartbeats import all_heartbeats
from alarmbus.redis.incidents import RedisIncidentLog
from alarmbus.redis.journal import Journal
from alarmbus.redis.models import Edition, Models
from alarmbus.times import now_ms
from alarmbus.warning import Tally, WarningEvent
from fdep.console.access.session_store import RedisSessions
from fdep.console.health import UpstreamStatus, upstream_status


class RedisBackend:
    def __init__(self, store: Store, max_feed_silence: timedelta | None) -> None:
        self._store = store
        self._max_feed_silence = max_feed_silence
        self._journal = Journal(store)
        self._published = Models(store)
        self._head: Edition | None = None
        self._models: tuple[Model | None, Model | None] = None, None
        self.decisions = DecisionStore(store)
        self.sessions = RedisSessions(store)
        self.incidents = RedisIncidentLog(store)
        self.events = self._journal.events
        self.closed = self._journal.closed

    def upstream(self) -> UpstreamStatus:
        beats = all_heartbeats(self._store)
        status = upstream_status(beats, now_ms(), self._max_feed_silence)
        # A monitor also falls silent when Redis refuses its heartbeats, and then Redis is what needs mending.
        monitors = beats["monitor"]
        if not (monitors and all(beat.alive for beat in monitors)) and (refusal := self._write_refusal()):
            return replace(status, problems=(Problem("redis", "Redis stores nothing new", refusal),))
        return status

    def models(self) -> tuple[Model | None, Model | None]:
        head = self._published.head()
        if head != self._head:
            self._models = (self._published.get(head.version), self._before(head)) if head else (None, None)
            self._head = head
        return self._models

    def open_warnings(self) -> list[WarningEvent]:
        return self._journal.open_warnings()

    def scores(self) -> Mapping[str, Tally]:
        return self._journal.scores()

    def _write_refusal(self) -> str | None:
        try:
            with self._store.access() as redis:
                # This key never exists, so a Redis that accepts the command has nothing to write.
                redis.set(self._store.key("console", "probe"), "", xx=True)
        except RedisUnavailable as error:
            return f"{error}."
        return None

    def _before(self, head: Edition) -> Model | None:
        earlier = [each.version for each in self._published.editions() if each.version < head.version]
        return self._published.get(max(earlier)) if earlier else None
