"""The monitor's dealings with Redis that no warning waits for, on a thread of their own."""

import logging
import threading
import time
from contextlib import suppress
from typing import Self

from alarmbus.errors import FdepError
from alarmbus.redis.client import RedisUnavailable, Store
from alarmbus.redis.decisions import DecisionStore
from alarmbus.redis.heartbeats import Heartbeat, Heartbeats
from alarmbus.redis.journal import Journal
from alarmbus.redis.models import Models, Published
from alarmbus.redis.sites import SiteShards
from alarmbus.settings.monitor import MonitorSettings
from alarmbus.silences import Silences
from alarmbus.times import now_ms

_POLL_EVERY_S = 0.2
_CHORES_EVERY_S = 5

log = logging.getLogger(__name__)


class RedisPoller:
    """What it has read stays as it is while Redis is away or empty."""

    def __init__(self, store: Store, settings: MonitorSettings) -> None:
        self.current: Published | None = None
        self.silences = Silences()
        self.has_read = False
        """Whether `current` and `silences` have been read at least once."""
        self.failure: RedisUnavailable | None = None
        self.unreadable: FdepError | None = None
        self.split_sites: list[tuple[str, str, str]] = []
        """(site, shard before, shard now), for the caller to take."""
        self.cut_links: list[tuple[str, str]] = []
        self.bridges_down = 0
        self._settings = settings
        self._models, self._decisions, self._journal = Models(store), DecisionStore(store), Journal(store)
        self._heartbeats, self._bridges = Heartbeats(store), Heartbeats(store, "bridge")
        self._sites = SiteShards(store)
        self._beat: Heartbeat | None = None
        self._beat_written: Heartbeat | None = None
        self._sightings: set[tuple[str, str]] = set()
        self._chores_at_s = 0.0
        self._lock = threading.Lock()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="redis-poller", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._thread.join(1)

    def tell(self, beat: Heartbeat, sightings: set[tuple[str, str]]) -> None:
        """The heartbeat comes from the main loop, so that it stops if that does."""
        with self._lock:
            self._beat = beat
            self._sightings |= sightings

    def _run(self) -> None:
        while not self._closing.is_set():
            try:
                self._read()
                self._report()
                self.failure = None
            except RedisUnavailable as error:
                self.failure = error
            self._closing.wait(_POLL_EVERY_S)
        if self._beat:
            with suppress(RedisUnavailable):
                self._heartbeats.remove(self._beat.monitor)

    def _read(self) -> None:
        unreadable = None
        for read in (self._read_model, self._read_silences):
            try:
                read()
            except RedisUnavailable:
                raise
            except FdepError as error:
                unreadable = error
        self.unreadable, self.has_read = unreadable, True

    def _read_model(self) -> None:
        edition = self._models.head()
        if edition and (not self.current or edition != self.current.edition):
            self.current = Published(edition, self._models.get(edition.version))

    def _read_silences(self) -> None:
        self.silences = self._decisions.silences()

    def _report(self) -> None:
        with self._lock:
            beat, sightings, self._sightings = self._beat, self._sightings, set()
        if beat and beat is not self._beat_written:
            self._heartbeats.write(beat)
            self._beat_written = beat
        if sightings:
            self.split_sites.extend(self._sites.move(sorted(sightings), now_ms()))
        if time.monotonic() >= self._chores_at_s:
            self._chores_at_s = time.monotonic() + _CHORES_EVERY_S
            self._do_chores()

    def _do_chores(self) -> None:
        self._journal.trim(self._settings)
        self._sites.trim(now_ms())
        if self.current and self._settings.by_site:
            self.cut_links = self._sites.cut(self.current.model.links)
        with suppress(FdepError):
            self._heartbeats.trim()
            self._bridges.trim()
            self.bridges_down = sum(not beat.alive for beat in self._bridges.all())
