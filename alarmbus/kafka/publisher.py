"""Writes to one topic, in order and at least once, on a thread of its own."""

import logging
import threading
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Self
from zlib import crc32

from kafka import KafkaProducer, errors
from msgspec import Struct
from msgspec.structs import astuple

from alarmbus.kafka.clients import connect, ensure_topic
from alarmbus.settings.kafka import KafkaSettings

_RETRY_S = 0.5
_OVERDUE_S = 10
_CLOSING_S = 3

log = logging.getLogger(__name__)


class Message(Struct, frozen=True, array_like=True, gc=False):
    key: bytes | None
    value: bytes
    headers: list[tuple[str, bytes]] | None = None


@dataclass(eq=False)
class Dispatch:
    """Messages on their way."""

    messages: list[Message]
    size: int
    since_s: float = field(default_factory=time.monotonic)
    stored: bool = False


class Publisher:
    """It creates the topic if that is missing. Only leaving it blocks, and only briefly."""

    def __init__(self, settings: KafkaSettings, topic: str) -> None:
        self.waiting_bytes = 0
        self.connected = False
        self._settings, self._topic = settings, topic
        self._waiting: deque[Dispatch] = deque()
        self._changed = threading.Condition()
        self._closed = False
        self._failure: str | None = None
        self._producer: Any = None
        self._thread = threading.Thread(target=self._run, name=topic, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        self._disconnect()

    def send(self, messages: list[Message]) -> Dispatch:
        dispatch = Dispatch(messages, sum(len(message.value) for message in messages))
        with self._changed:
            self._waiting.append(dispatch)
            self.waiting_bytes += dispatch.size
            self._changed.notify_all()
        return dispatch

    def flush(self) -> None:
        """Waits a little for Kafka to store what was sent."""
        with self._changed:
            self._changed.wait_for(lambda: not self._waiting or self._failure, _CLOSING_S)

    @property
    def problem(self) -> str | None:
        with self._changed:
            overdue = self._waiting and time.monotonic() - self._waiting[0].since_s > _OVERDUE_S
        cause = self._failure or (f"Kafka has stored nothing for {_OVERDUE_S} s" if overdue else None)
        return cause and f"cannot write to the topic {self._topic}: {cause}"

    def _run(self) -> None:
        while not self._closed:
            try:
                self._producer = self._producer or self._connect()
                self.connected = True
                self._store(self._next())
                self._failure = None
            except Exception as error:  # Whatever kafka-python raises, this thread must live to say so.
                log.debug("writing to Kafka failed", exc_info=True)
                self._failure = str(error)
                self._disconnect()
                time.sleep(_RETRY_S)
        self._disconnect()

    def _connect(self) -> Any:
        ensure_topic(self._settings, self._topic)
        options = {"request_timeout_ms": 10_000, "delivery_timeout_ms": 30_000, "max_block_ms": 5000}
        self._producer = connect(
            KafkaProducer, self._settings, batch_size=2**18, metrics_enabled=False, **options
        )
        self._producer.partitions_for(self._topic)
        if not self._waiting:
            self._failure = None
        return self._producer

    def _disconnect(self) -> None:
        """A producer may be beyond repair after a failure, so the next attempt takes a new one."""
        producer, self._producer = self._producer, None
        if producer:
            # `close` first flushes, and if that times out it leaves the sending thread running.
            producer._sender.force_close()
            with suppress(errors.KafkaError):
                producer.close(timeout=0.5)

    def _next(self) -> list[Dispatch]:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._closed)
            return list(self._waiting)

    def _store(self, dispatches: list[Dispatch]) -> None:
        producer, receipts = self._producer, []
        partitions = len(producer.partitions_for(self._topic))
        for key, value, headers in (astuple(each) for dispatch in dispatches for each in dispatch.messages):
            try:
                # The client's own partitioner hashes each key in pure Python.
                receipts.append(
                    producer.send(self._topic, value, key, headers, crc32(key or b"") % partitions)
                )
            except errors.MessageSizeTooLargeError:
                log.error("a message of %d bytes is too large for %s", len(value), self._topic)
        for receipt in receipts:
            receipt.get(timeout=35)
        with self._changed:
            for dispatch in dispatches:
                self._waiting.popleft()
                self.waiting_bytes -= dispatch.size
                dispatch.stored = True
            self._changed.notify_all()
