"""OPC UA Alarms and Conditions: one subscription, which outlives the bridge's connection and its process."""

import time
from bisect import bisect_left
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

import msgspec
from asyncua import ua
from asyncua.ua.attribute_ids import AttributeIds
from asyncua.ua.object_ids import ObjectIds
from msgspec import Struct

from alarmbus.alarm import PRIORITIES, Alarm, Priority
from alarmbus.settings.bridge import OpcUaSettings
from alarmbus.settings.source import SourceSettings
from alarmbus.times import iso, now_ms, to_ms
from alarmsources.connectors.base import POSITION_FORMAT, Batch, Connector, SavedRecords, SourceUnavailable
from alarmsources.connectors.conditions import ConditionEvent, Conditions, Transition
from alarmsources.connectors.opcua_session import OpcUaSession

_SUBSCRIPTION = "subscription"
_ALARM_NAME = ("SourceName", "ConditionName")
_REFRESH_PATIENCE_S = 30
_FIELDS = {
    ObjectIds.BaseEventType: ("EventType", "Time", "SourceName", "SourceNode", "Message", "Severity"),
    ObjectIds.ConditionType: (
        "ConditionId",
        "ConditionName",
        "ConditionClassName",
        "BranchId",
        "EnabledState/Id",
    ),
    ObjectIds.AcknowledgeableConditionType: ("AckedState/Id",),
    ObjectIds.AlarmConditionType: ("ActiveState/Id", "ActiveState/TransitionTime", "SuppressedOrShelved"),
}
_NAMES = [name for names in _FIELDS.values() for name in names]
_MAPPABLE = (
    "SourceName",
    "SourceNode",
    "ConditionName",
    "ConditionId",
    "ConditionClassName",
    "Message",
    "Severity",
)


class Subscription(Struct, kw_only=True):
    format: int = POSITION_FORMAT
    id: int
    server_start_ms: int
    """After a restart the server may give the same id to another client, whose subscription is not ours."""
    queue_size: int
    keep_alive_s: float
    next_number: int = 1
    """Of the first message that has not been read."""
    heard_ms: int = 0
    in_step: bool = False


class OpcUaConnector(Connector):
    def __init__(self, settings: OpcUaSettings, source: SourceSettings) -> None:
        super().__init__(settings.url, source.model_copy(update={"alarm": source.alarm or _ALARM_NAME}))
        self._site = settings.site
        self._source_nodes: dict[tuple[str, str], str] | None = None if source.alarm else {}
        """Of each site's alarms, unless the user has chosen how they are named."""
        self._session = OpcUaSession(settings)
        self._conditions = Conditions({})
        self._subscription: Subscription | None = None
        self._connected = False
        self._batch = Batch()
        self._unacknowledged: list[int] = []
        self._refresh_at_s: float | None = None
        self._burst = 0
        """How many events have come since the server's queue was last empty."""

    @property
    def refreshed(self) -> bool:
        """Whether it is connected, and knows every standing alarm."""
        return self._connected and self._refresh_at_s is None

    def restore(self, saved: Mapping[str, bytes]) -> None:
        super().restore(saved)
        self._conditions = Conditions(saved)
        self._subscription = SavedRecords(saved, _SUBSCRIPTION, Subscription).get("")
        self._conditions.in_step = bool(self._subscription and self._subscription.in_step)

    def read(self) -> Batch:
        try:
            if self._connected and self._subscription:
                subscription = self._subscription
                self._listen(subscription)
            else:
                subscription = self._connect()
        except SourceUnavailable:
            self._connected = False
            raise
        subscription.in_step = self._conditions.in_step
        batch, self._batch = self._batch, Batch()
        batch.changes |= self._conditions.take_changes() | {_SUBSCRIPTION: msgspec.json.encode(subscription)}
        return batch

    def close(self) -> None:
        self._session.close()

    def _connect(self) -> Subscription:
        start_ms = self._conditions.server_start_ms = self._session.connect()
        old = self._subscription
        restarted = old is not None and old.server_start_ms != start_ms
        waiting = self._session.take_over(old.id) if old and not restarted else None
        if old and waiting is not None:
            subscription = old
            for number in waiting:
                if number >= old.next_number and (message := self._session.republish(old.id, number)):
                    self._take(old, message)
        else:
            granted = self._session.subscribe(_event_filter())
            subscription = Subscription(server_start_ms=start_ms, **granted._asdict())
            if old:
                self._miss(old, "the server restarted" if restarted else "the server kept no events for us")
            subscription.heard_ms = now_ms()
        self._subscription, self._unacknowledged, self._connected = subscription, waiting or [], True
        self._refresh_at_s = 0
        return subscription

    def _listen(self, subscription: Subscription) -> None:
        if self._refresh_at_s is not None and time.monotonic() >= self._refresh_at_s:
            refusal = self._session.refresh(subscription.id)
            self._refresh_at_s = time.monotonic() + _REFRESH_PATIENCE_S
            self._batch.problems["refresh"] = refusal and (
                f"the OPC UA server answers {refusal} to ConditionRefresh, so standing alarms are unknown"
            )
        # The bridge reads again only once Kafka has the last batch, so the server may now forget it.
        result = self._session.publish(subscription.id, self._unacknowledged, subscription.keep_alive_s)
        message = result.NotificationMessage
        self._unacknowledged = [message.SequenceNumber] if message.NotificationData else []
        self._take(subscription, message)
        if not result.MoreNotifications:
            # Not every server says when its queue has overflowed.
            if 1 < subscription.queue_size <= self._burst:
                self._miss(subscription, "the server's queue of events was full")
            self._burst, subscription.heard_ms = 0, now_ms()

    def _take(self, subscription: Subscription, message: ua.NotificationMessage) -> None:
        # An empty message bears the number that the next one with events will have.
        if message.SequenceNumber > subscription.next_number:
            self._miss(subscription, "the server no longer had some of its messages")
        subscription.next_number = message.SequenceNumber + bool(message.NotificationData)
        for data in message.NotificationData or ():
            if isinstance(data, ua.StatusChangeNotification):
                raise SourceUnavailable(f"the OPC UA server ended the subscription: {data.Status.name}")
            for event in getattr(data, "Events", None) or ():
                values = (each.Value for each in event.EventFields)
                # A field that does not apply holds a status, such as that the condition is disabled.
                fields = {
                    n: v for n, v in zip(_NAMES, values, strict=False) if not isinstance(v, ua.StatusCode)
                }
                self._burst += not self._conditions.refreshing
                self._observe(subscription, fields)

    def _observe(self, subscription: Subscription, fields: dict[str, Any]) -> None:
        kind = fields.get("EventType")
        time_ms = _time_ms(fields.get("Time")) or now_ms()
        match kind.Identifier if kind and kind.NamespaceIndex == 0 else None:
            case ObjectIds.RefreshStartEventType:
                self._conditions.start_refresh()
            case ObjectIds.RefreshEndEventType:
                self._pass_on(self._conditions.end_refresh(time_ms))
                if self._conditions.in_step:
                    self._refresh_at_s = None
            case ObjectIds.RefreshRequiredEventType:
                self._miss(subscription, "the server asked for a refresh")
            case ObjectIds.EventQueueOverflowEventType:
                self._miss(subscription, "the server's queue of events was full")
            case _:
                if event := self._condition_event(fields, time_ms):
                    self._pass_on(self._conditions.observe(event))

    def _condition_event(self, fields: dict[str, Any], time_ms: int) -> ConditionEvent | None:
        branch, disabled = fields.get("BranchId"), fields.get("EnabledState/Id") is False
        # A branch is an earlier state that still awaits acknowledgement.
        if (branch and not branch.is_null()) or (fields.get("ActiveState/Id") is None and not disabled):
            return None
        record = {name: _text(fields.get(name)) for name in _MAPPABLE}
        standard = {
            "site": self._site,
            "component": record["SourceName"],
            "text": record["Message"],
            "priority": _priority(fields.get("Severity") or 0),
        }
        return ConditionEvent(
            condition=record["ConditionId"] or f"{record['SourceNode']} {record['ConditionName']}",
            time_ms=time_ms,
            active=not disabled and bool(fields["ActiveState/Id"]),
            since_ms=_time_ms(fields.get("ActiveState/TransitionTime")),
            acknowledged=bool(fields.get("AckedState/Id")),
            hidden=bool(fields.get("SuppressedOrShelved")),
            record=record | standard,
        )

    def _pass_on(self, changes: Iterable[Transition]) -> None:
        for change in changes:
            state = {"time": iso(change.time_ms), "state": "active" if change.active else "clear"}
            for alarm in self._mapped(change.record | state, self._batch):
                self._batch.alarms.append(alarm)
                self._check_name(alarm, change.record["SourceNode"])

    def _check_name(self, alarm: Alarm, node: str) -> None:
        """Two areas may each have a source named Motor. Their alarms must not become one unnoticed."""
        if self._source_nodes is None:
            return
        if (other := self._source_nodes.setdefault((alarm.site, alarm.name), node)) != node:
            self._batch.problems["merged"] = (
                f"the sources {other} and {node} both give the alarm {alarm.name}: "
                'set source.alarm = "ConditionId", or take the site from SourceNode'
            )

    def _miss(self, subscription: Subscription, cause: str) -> None:
        self._batch.missed.append(f"between {iso(subscription.heard_ms)} and {iso(now_ms())}, as {cause}")
        self._conditions.lose_step()
        # A refresh that itself overflows the queue must not be asked for again at once.
        self._refresh_at_s = self._refresh_at_s or 0


def _event_filter() -> ua.EventFilter:
    def field(kind: int, name: str) -> ua.SimpleAttributeOperand:
        if name == "ConditionId":
            return ua.SimpleAttributeOperand(ua.NodeId(ua.Int32(kind)), [], AttributeIds.NodeId)
        path = [ua.QualifiedName(step) for step in name.split("/")]
        return ua.SimpleAttributeOperand(ua.NodeId(ua.Int32(kind)), path, AttributeIds.Value)

    # With no where-clause, no server can misjudge one and withhold alarms, or the marks of a refresh.
    return ua.EventFilter([field(kind, name) for kind, names in _FIELDS.items() for name in names])


def _time_ms(moment: datetime | None) -> int | None:
    """OPC UA writes a time that is not set as the year 1601."""
    return to_ms(moment) if moment and moment.year >= 1970 else None


def _text(value: object) -> str:
    if isinstance(value, ua.NodeId):
        return "" if value.is_null() else value.to_string()
    value = value.Text if isinstance(value, ua.LocalizedText) else value
    return "" if value is None else str(value)


def _priority(severity: int) -> Priority:
    """By the five bands of OPC 10000-5, of which the lower two are both low.

    >>> [_priority(severity) for severity in (400, 401, 601, 801)]
    ['low', 'medium', 'high', 'critical']
    """
    return PRIORITIES[bisect_left((400, 600, 800), severity)]
