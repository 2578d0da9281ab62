"""The parcels for one receiver. No I/O, and no waiting but in `next_batch`."""

import threading
import time
from collections import OrderedDict
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple

from alarmbus.times import now_ms
from monitor.delivery.parcel import Parcel


class Ledger:
    """One owner's parcels that changed since it last saved them, by key; None for those that are done."""

    def __init__(self) -> None:
        self.changes: dict[str, Parcel | None] = {}


class Entry(NamedTuple):
    parcel: Parcel
    ledger: Ledger


class Queue:
    """A parcel waits until it is sent. A standing one is then kept, and repeated when nothing waits."""

    def __init__(self, max_waiting: int, repeat_every_s: float) -> None:
        self.waiting: OrderedDict[str, Entry] = OrderedDict()
        self.dropped = 0
        self._standing: OrderedDict[str, tuple[float, Entry]] = OrderedDict()
        self._max_waiting, self._repeat_every_s = max_waiting, repeat_every_s
        self._changed = threading.Condition()

    def held(self, key: str) -> Parcel | None:
        with self._changed:
            entry = self._find(key)
        return entry.parcel if entry else None

    def add(self, parcels: Iterable[Parcel], ledger: Ledger) -> None:
        for parcel in parcels:
            with self._changed:
                self._standing.pop(parcel.key, None)
                self.waiting[parcel.key] = Entry(parcel, ledger)
                ledger.changes[parcel.key] = parcel
                if len(self.waiting) > self._max_waiting:
                    self._give_up(next(iter(self.waiting.values())))
                self._changed.notify()

    def next_batch(self, size: int, timeout_s: float) -> list[Entry]:
        """The entries stay in the queue until `done`."""
        with self._changed:
            if not self._due(size):
                self._changed.wait(timeout_s)
            while expired := [entry for entry in self._due(size) if entry.parcel.give_up_ms < now_ms()]:
                for entry in expired:
                    self._give_up(entry)
            return self._due(size)

    def done(self, entries: Sequence[Entry]) -> None:
        with self._changed:
            for entry in entries:
                key = entry.parcel.key
                if self._find(key) is not entry:
                    continue  # replaced while it was on its way
                self._remove(key)
                if entry.parcel.standing:
                    self._standing[key] = (time.monotonic() + self._repeat_every_s, entry)
                else:
                    entry.ledger.changes[key] = None

    def take_changes(self, ledger: Ledger) -> dict[str, Parcel | None]:
        with self._changed:
            changes, ledger.changes = ledger.changes, {}
        return changes

    def forget(self, ledger: Ledger) -> None:
        with self._changed:
            for entry in [*(entry for _, entry in self._standing.values()), *self.waiting.values()]:
                if entry.ledger is ledger:
                    self._remove(entry.parcel.key)
            ledger.changes = {}

    def _due(self, size: int) -> list[Entry]:
        now = time.monotonic()
        fresh = list(islice(self.waiting.values(), size))
        repeats = islice(self._standing.values(), size - len(fresh))
        return fresh + [entry for due_s, entry in repeats if due_s <= now]

    def _find(self, key: str) -> Entry | None:
        return self._standing[key][1] if key in self._standing else self.waiting.get(key)

    def _remove(self, key: str) -> None:
        self.waiting.pop(key, None)
        self._standing.pop(key, None)

    def _give_up(self, entry: Entry) -> None:
        self.dropped += entry.parcel.key in self.waiting
        self._remove(entry.parcel.key)
        entry.ledger.changes[entry.parcel.key] = None
