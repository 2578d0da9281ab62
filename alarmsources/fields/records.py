"""A record: one row of a table, or one JSON object, as named fields."""

import re
from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import Any
from unicodedata import normalize

import msgspec

from alarmbus.decoder import Rejected

Record = Mapping[str, Any]

# Fractions stay as written, because the alarm 1.10 is not 1.1.
JSON_OBJECT = msgspec.json.Decoder(dict[str, Any], float_hook=str)
ENVELOPE_FIELDS = frozenset({"alerts", "heartbeat", "op", "payload"})
"""A body with none of these is simply one record."""
_DEEPEST = 16
_LONGEST_PATH = 200


def flattened(record: Record) -> Record:
    """A field that is named with a dot wins over a nested one.

    >>> flattened({"tag": "P1", "meta": {"plant": "north"}})
    {'tag': 'P1', 'meta.plant': 'north'}
    """
    return _flatten(record, "", {}, _DEEPEST) if dict in map(type, record.values()) else record


def _flatten(record: Record, path: str, fields: dict[str, Any], levels: int) -> Record:
    for name, value in record.items():
        if type(value) is dict:
            if levels and len(name) <= _LONGEST_PATH:
                _flatten(value, f"{path}{name}.", fields, levels - 1)
        elif path:
            fields.setdefault(path + name, value)
        else:
            fields[name] = value
    return fields


def as_text(value: object) -> str:
    """A value as a text file would hold it, with its accents composed. A list is empty.

    >>> [as_text(value) for value in (None, 7.0, b"A ", True)]
    ['', '7', 'A', 'True']
    """
    if isinstance(value, str):
        return normalize("NFC", value.rstrip("\0").strip())
    if isinstance(value, int):
        return str(value)
    if value is None or isinstance(value, list):
        return ""
    if isinstance(value, bytes):
        return as_text(value.decode(errors="replace"))
    if isinstance(value, float | Decimal):
        return re.sub(r"\.0+$|^(?i:nan)$", "", str(value))
    return str(value)


def is_webhook(body: Record) -> bool:
    return "alerts" in body and "receiver" in body


def holds_no_alarm(body: Record) -> bool:
    """Whether this is a heartbeat, or Debezium's word that a row was deleted, as when a journal is pruned."""
    change = body.get("payload", body)
    deleted = isinstance(change, dict) and change.get("op") in ("d", "t") and change.get("after", 0) is None
    return deleted or body.get("heartbeat") is True


class _Alert(msgspec.Struct, rename="camel"):
    status: str
    labels: dict[str, str]
    starts_at: str
    ends_at: str = ""
    annotations: dict[str, str] | None = None


class _Webhook(msgspec.Struct):
    alerts: list[_Alert]


def alert_records(body: Record) -> Iterator[Record]:
    """The alerts in the body of Alertmanager's webhook, as standard records that also hold their `labels`.

    A firing alert is sent again with the same start, so its repeats are one activation. A resolved alert
    gives its activation as well as its clear, in case the first was missed. Raises Rejected.
    """
    try:
        alerts = msgspec.convert(body, _Webhook).alerts
    except msgspec.ValidationError as error:
        raise Rejected("bad_field", f"this is not the body of Alertmanager's webhook: {error}") from None
    for alert in alerts:
        labels, annotations = alert.labels, alert.annotations or {}
        record = {
            "time": alert.starts_at,
            "alarm": labels.get("alertname", ""),
            "site": labels.get("site") or labels.get("instance", ""),
            "state": "active",
            "priority": labels.get("severity") or labels.get("priority", ""),
            "text": annotations.get("summary") or annotations.get("description", ""),
            "guidance": annotations.get("runbook_url", ""),
            "labels": labels,
            "annotations": annotations,
        }
        yield record
        if alert.status == "resolved":
            yield record | {"time": alert.ends_at, "state": "clear"}


def extracted(pattern: re.Pattern[str], text: str) -> dict[str, str]:
    r"""The fields that a pattern of `source.extract` takes from a text. They are empty if it does not match.

    >>> extracted(re.compile(r"(?P<state>\w+)$"), "PT100 FEED PRESSURE LO")
    {'state': 'LO'}
    """
    found = match.groupdict("") if (match := pattern.search(text)) else {}
    return {name: found.get(name, "").strip() for name in pattern.groupindex}
