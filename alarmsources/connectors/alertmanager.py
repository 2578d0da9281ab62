"""Alertmanager's webhook. A notification lists a whole group of alerts, so most of what comes is a repeat."""

import re
import ssl
import time
from collections import Counter
from collections.abc import Mapping
from hashlib import blake2b

import httpx
import msgspec
from msgspec import Struct
from msgspec.structs import replace

from alarmbus.alarm import Alarm
from alarmbus.errors import FdepError
from alarmbus.settings.bridge import AlertmanagerSettings
from alarmbus.settings.source import SourceSettings
from alarmbus.text import counted
from alarmbus.times import DAY_MS, HOUR_MS, MINUTE_MS, iso, now_ms
from alarmsources.connectors.base import POSITION_FORMAT, Batch, Connector, SavedRecords
from alarmsources.connectors.webhook import HeldRequest, WebhookServer
from alarmsources.fields.records import Record

_OUR_ALERTS = re.compile(r"AlarmCascade|Fdep[A-Z]\w*")
"""The monitor's warnings, which would come to predict themselves, and the alerts about our services."""
_FIRING_KEPT_MS = 6 * DAY_MS
"""Alertmanager repeats an alert that fires within its retention, which is five days by default."""
_RESOLVED_KEPT_MS = HOUR_MS
_LISTENED = "listened_ms"
_SAFE_ABSENCE_MS = 5000
"""Alertmanager retries a notification for at least 10 s. After that, it drops an alert that has ended."""
_ASK_EVERY_S = 2
_REFUSAL_SHOWN_S = 600
"""Alertmanager tries again at each `group_interval`, five minutes by default, which renews it."""


class KnownAlert(Struct, frozen=True, kw_only=True):
    format: int = POSITION_FORMAT
    site: str
    alarm: str
    start_ms: int
    end_ms: int = 0
    """0 while it fires."""
    heard_ms: int


class Alerts:
    """Passes on each start and each end of an alert once."""

    def __init__(self, saved: Mapping[str, bytes]) -> None:
        self._known = SavedRecords(saved, "alert:", KnownAlert)
        known = self._known.all().values()
        self._firing = Counter((each.site, each.alarm) for each in known if not each.end_ms)
        self._forget_at_ms = 0

    def observe(self, fingerprint: str, start: Alarm, end: Alarm | None, heard_ms: int) -> list[Alarm]:
        known, news = self._known.get(fingerprint), []
        if known is None or start.time_ms > max(known.start_ms, known.end_ms - 1):
            known = KnownAlert(site=start.site, alarm=start.name, start_ms=start.time_ms, heard_ms=heard_ms)
            news.append(start)
        ends = end is not None and end.time_ms >= known.start_ms and end.time_ms > known.end_ms
        end_ms = end.time_ms if end and ends else known.end_ms
        self._remember(fingerprint, replace(known, end_ms=end_ms, heard_ms=heard_ms))
        # Alerts that differ only in labels which are not mapped are one alarm, until the last of them ends.
        if end and ends and not self._firing[known.site, known.alarm]:
            news.append(end)
        return news

    def forget_old(self, time_ms: int) -> None:
        if time_ms < self._forget_at_ms:
            return
        self._forget_at_ms = time_ms + MINUTE_MS
        for fingerprint, known in self._known.all().items():
            if time_ms - known.heard_ms > (_RESOLVED_KEPT_MS if known.end_ms else _FIRING_KEPT_MS):
                self._remember(fingerprint, None)

    def take_changes(self) -> dict[str, bytes | None]:
        return self._known.take_changes()

    def _remember(self, fingerprint: str, known: KnownAlert | None) -> None:
        for alert, step in ((self._known.get(fingerprint), -1), (known, 1)):
            if alert and not alert.end_ms:
                self._firing[alert.site, alert.alarm] += step
        self._known.put(fingerprint, known)


class AlertmanagerConnector(Connector):
    def __init__(self, settings: AlertmanagerSettings, source: SourceSettings) -> None:
        super().__init__(f"alertmanager {settings.port}", source)
        try:
            self._http = httpx.Client(verify=ssl.create_default_context(cafile=settings.ca_file), timeout=2)
        except OSError as error:
            raise FdepError(f"bad settings: bridge.alertmanager.ca_file: {error}") from None
        self._url = settings.url and httpx.URL(settings.url.get_secret_value())
        self._webhook = WebhookServer(settings)
        self._alerts = Alerts({})
        self._held: list[HeldRequest] = []
        self._started_ms, self._stopped_ms = now_ms(), 0
        """When this bridge began to listen, and when the one before it had last stored all that came."""
        self._ask_at_s = self._refusal_ends_s = 0.0

    def restore(self, saved: Mapping[str, bytes]) -> None:
        super().restore(saved)
        self._alerts = Alerts(saved)
        self._stopped_ms = int(saved.get(_LISTENED, 0))

    def read(self) -> Batch:
        self._held = self._webhook.take(0.5)
        batch = Batch(heard=bool(self._held))
        for held in self._held:
            for records in held.alerts:
                self._observe(records, batch)
            if left_out := held.left_out:
                cause = f"Alertmanager left out {counted(left_out, 'alert')}: set its max_alerts to 0"
                batch.missed.append(f"at {iso(now_ms())}, as {cause}")
        batch.alarms.sort(key=lambda alarm: alarm.time_ms)
        self._alerts.forget_old(now_ms())
        batch.changes |= self._alerts.take_changes() | {_LISTENED: b"%d" % now_ms()}
        stopped_ms, self._stopped_ms = self._stopped_ms, 0
        if stopped_ms and self._started_ms - stopped_ms > _SAFE_ABSENCE_MS:
            period = f"between {iso(stopped_ms)} and {iso(self._started_ms)}"
            batch.missed.append(f"{period}, if they began and ended while the bridge was away")
        self._check_on_source(batch)
        return batch

    def confirm(self) -> None:
        for held in self._held:
            held.stored.set_result(None)

    def close(self) -> None:
        self._webhook.close()
        self._http.close()

    def _observe(self, records: list[Record], batch: Batch) -> None:
        """An alert's activation and, if it is resolved, its clear."""
        labels = records[0]["labels"]
        if _OUR_ALERTS.fullmatch(labels.get("alertname", "")):
            return
        if alarms := [alarm for record in records for alarm in self._mapped(record, batch)]:
            fingerprint = blake2b(msgspec.json.encode(labels, order="sorted"), digest_size=12).hexdigest()
            end = None if alarms[-1].active else alarms[-1]
            batch.alarms += self._alerts.observe(fingerprint, alarms[0], end, now_ms())

    def _check_on_source(self, batch: Batch) -> None:
        time_s = time.monotonic()
        refusal, self._webhook.refusal = self._webhook.refusal, None
        if refusal or self._held or time_s > self._refusal_ends_s:
            batch.problems["refused"] = refusal
            self._refusal_ends_s = time_s + _REFUSAL_SHOWN_S
        if self._url and not batch.heard and time_s >= self._ask_at_s:
            batch.problems["source"] = failure = self._ask_if_up(self._url)
            batch.heard = not failure
            self._ask_at_s = time.monotonic() + _ASK_EVERY_S

    def _ask_if_up(self, url: httpx.URL) -> str | None:
        """Says what is wrong, naming no more of the URL than its host: the rest may hold a secret."""
        try:
            answer = self._http.get(url.copy_with(path=url.path.rstrip("/") + "/-/ready"))
        except httpx.HTTPError as error:
            return f"Alertmanager at {url.host} cannot be reached: {error}"
        return None if answer.is_success else f"Alertmanager at {url.host} answers {answer.status_code}"
