"""Writes to one topic, in order and at least once, on a thread of its own."""

import logging
import threading
import time
from collections import deque
from dataclasses import dataclass, field
from typing import Any, Self

from kafka import KafkaProducer, errors
from msgspec import Struct

from alarmbus.kafka.clients import connect, ensure_topic, partition_of
from alarmbus.kafka.internals import abandon
from alarmbus.settings.kafka import KafkaSettings

_RETRY_S = 0.5
_OVERDUE_S = 10
_CLOSING_S = 3
_REFUSAL_SHOWN_S = 60
_TOO_LARGE = (errors.MessageSizeTooLargeError, errors.RecordListTooLargeError)
"""The client splits a batch that is too large, so these are about one message."""
_INVALID = errors.InvalidRecordError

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
    """Whether the publisher is done with them: Kafka has stored each, or refused it for good."""
    refusal: str | None = None
    """Why Kafka refused one, if it did."""


_Pending = tuple[Dispatch, Message]


class Publisher:
    """It creates the topic if that is missing. Only leaving it blocks, and only briefly.

    A message that Kafka will never take is dropped and reported, so that it holds up no other.
    """

    def __init__(self, settings: KafkaSettings, topic: str) -> None:
        self.waiting_bytes = 0
        self.connected = False
        self.refused = 0
        self._settings, self._topic = settings, topic
        self._waiting: deque[Dispatch] = deque()
        self._taken: list[Dispatch] = []
        """Those at the head of `_waiting` that are being sent."""
        self._unsettled: list[_Pending] = []
        """Their messages that Kafka has neither stored nor refused."""
        self._refusal, self._refusal_until_s = "", 0.0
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

    def wait(self, dispatch: Dispatch, timeout_s: float) -> bool:
        """Waits for `dispatch.stored`, and returns it."""
        with self._changed:
            return self._changed.wait_for(lambda: dispatch.stored, timeout_s)

    def flush(self, timeout_s: float = _CLOSING_S) -> None:
        """Waits a little for Kafka to store what was sent."""
        with self._changed:
            self._changed.wait_for(lambda: not self._waiting or self._failure, timeout_s)

    @property
    def problem(self) -> str | None:
        with self._changed:
            overdue = self._waiting and time.monotonic() - self._waiting[0].since_s > _OVERDUE_S
        cause = self._failure or (f"Kafka has stored nothing for {_OVERDUE_S} s" if overdue else None)
        if cause:
            return f"cannot write to the topic {self._topic}: {cause}"
        return self._refusal if time.monotonic() < self._refusal_until_s else None

    def _run(self) -> None:
        while not self._closed:
            try:
                self._producer = self._producer or self._connect()
                self.connected = True
                self._store()
                self._failure = None
            except Exception as error:  # Whatever kafka-python raises, this thread must live to say so.
                log.debug("writing to Kafka failed", exc_info=True)
                self._failure = str(error)
                self._disconnect()
                time.sleep(_RETRY_S)
        self._disconnect()

    def _connect(self) -> Any:
        ensure_topic(self._settings, self._topic)
        self._producer = connect(
            KafkaProducer,
            self._settings,
            batch_size=2**18,
            metrics_enabled=False,
            request_timeout_ms=10_000,
            max_block_ms=5000,
            # After one refusal, an idempotent producer fails every other message with the same error.
            enable_idempotence=False,
            acks="all",
            max_in_flight_requests_per_connection=1,
        )
        self._producer.partitions_for(self._topic)
        if not self._waiting:
            self._failure = None
        return self._producer

    def _disconnect(self) -> None:
        """A producer may be beyond repair after a failure, so the next attempt takes a new one."""
        producer, self._producer = self._producer, None
        if producer:
            abandon(producer)

    def _store(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._closed)
            if not self._taken:
                self._taken = list(self._waiting)
                self._unsettled = [(each, message) for each in self._taken for message in each.messages]
        alone = False
        while self._unsettled:
            # An invalid message fails its whole batch, so what is left is sent singly to find which it is.
            self._try(1 if alone else len(self._unsettled))
            alone = True
        with self._changed:
            for dispatch in self._taken:
                self._waiting.popleft()
                self.waiting_bytes -= dispatch.size
                dispatch.stored = True
            self._taken = []
            self._changed.notify_all()

    def _try(self, count: int) -> None:
        """Sends the first few unsettled messages. Raises a failure that is no fault of theirs."""
        tried = self._unsettled[:count]
        failures = self._write([message for _, message in tried])
        if not any(failures):
            del self._unsettled[:count]
            return
        again: list[_Pending] = []
        keys_held_up: set[bytes | None] = set()
        for (dispatch, message), failure in zip(tried, failures, strict=True):
            if isinstance(failure, _TOO_LARGE) or (isinstance(failure, _INVALID) and count == 1):
                self._drop(dispatch, message, failure)
            elif failure or message.key in keys_held_up:
                # A later message with the same key is sent again too, so that it is still the last.
                again.append((dispatch, message))
                keys_held_up.add(message.key)
        self._unsettled[:count] = again
        if again and not any(isinstance(failure, _INVALID) for failure in failures):
            raise next(each for each in failures if each and not isinstance(each, _TOO_LARGE))

    def _write(self, messages: list[Message]) -> list[Exception | None]:
        """How each of them failed, if it did."""
        producer = self._producer
        partitions = len(producer.partitions_for(self._topic))
        receipts: list[Any] = []
        for each in messages:
            partition = partition_of(each.key or b"", partitions)
            try:
                receipts.append(producer.send(self._topic, each.value, each.key, each.headers, partition))
            except _TOO_LARGE as error:
                receipts.append(error)
        deadline_s = time.monotonic() + producer.config["delivery_timeout_ms"] / 1000 + _CLOSING_S
        return [_failure_of(receipt, deadline_s) for receipt in receipts]

    def _drop(self, dispatch: Dispatch, message: Message, failure: object) -> None:
        cause = (
            "it is too large for the topic's max.message.bytes or for kafka.options.max_request_size"
            if isinstance(failure, _TOO_LARGE)
            else failure
        )
        dispatch.refusal = f"the topic {self._topic} refused a message of {len(message.value)} bytes: {cause}"
        if time.monotonic() >= self._refusal_until_s:
            log.error("%s", dispatch.refusal)
        self._refusal, self._refusal_until_s = dispatch.refusal, time.monotonic() + _REFUSAL_SHOWN_S
        self.refused += 1


def _failure_of(receipt: Any, deadline_s: float) -> Exception | None:
    if isinstance(receipt, Exception):
        return receipt
    if receipt.succeeded():
        return None
    try:
        receipt.get(timeout=max(0, deadline_s - time.monotonic()))
    except errors.KafkaError as error:
        failure: Exception = error
        return failure
    return None
