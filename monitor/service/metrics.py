"""The monitor's own metrics. Those of reading are in `alarmbus.kafka.reporting`."""

from collections import Counter
from collections.abc import Sequence
from typing import get_args

from alarmbus.service.metrics import Registry
from alarmbus.service.model_metrics import ModelMetrics
from alarmbus.warning import Outcome, Silence, Tally, WarningEvent

_LATENCY_BUCKETS_S = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60, 600)


class Metrics:
    def __init__(self, registry: Registry) -> None:
        counter, counters, gauge = registry.counter, registry.counters, registry.gauge
        announcements = ("announced", *get_args(Silence))
        self._events = counters(
            "warning_events", "Warning events sent.", "event", ("raised", "updated", "closed")
        )
        self._raised = counters("warnings_raised", "Warnings raised.", "announcement", announcements)
        self._closed = counters("warnings_closed", "Warnings closed.", "outcome", get_args(Outcome))
        self._predictions = counters("predictions", "Predictions that settled.", "result", ("hit", "miss"))
        self._early_hits = counter("early_hits", "Predictions that came true a minute or more ahead.")
        self._onsets = counter("onsets", "Activations that a warning could have announced.")
        self.announcements = counter("announcements", "Warnings that were announced, at first or later.")
        self.refused = counters(
            "messages_refused", "Messages that Kafka refused for good.", "topic", ("warnings", "dead_letters")
        )
        self.late = counter("alarms_late", "Alarms that came later than warnings.max_lateness.")
        self.dead_letters_dropped = counter("dead_letters_dropped", "Dead letters that Kafka would not take.")
        self.split_sites = counter(
            "split_sites", "Times that a site was seen on another partition than before."
        )
        self.fenced = counter("shards_fenced", "Times that another monitor had taken a shard from this one.")
        self.rewrites = counter("state_rewrites", "Times that Redis had lost a shard's checkpoints.")
        self.open = gauge("warnings_open", "Warnings that are open.")
        self.partitions = gauge("monitor_partitions", "Partitions that this monitor reads; 0 on standby.")
        self.topic_partitions = gauge("monitor_topic_partitions", "Partitions that the alarm topics have.")
        self.silent = gauge("feed_silent_seconds", "How long no sound message has come.")
        self.max_silence = gauge("feed_max_silence_seconds", "How long a silence is no problem.")
        self.sites_behind = gauge("sites_behind", "Sites whose warnings go by a slow clock of their own.")
        self.bridges_down = gauge("bridges_down", "Bridges that are down.")
        self.behind = gauge("monitor_behind_seconds", "How long the oldest unmatched record has waited.")
        self.unsaved = gauge("monitor_unsaved_bytes", "Messages that Redis or Kafka has yet to store.")
        self.last_message = gauge(
            "last_message_timestamp_seconds", "When the feed last spoke, if only to beat."
        )
        self.stale = gauge(
            "alarms_arrive_stale", "1 while alarms reach Kafka too old for their warnings to count."
        )
        self.model = ModelMetrics(registry)
        self.latency = registry.histogram(
            "warning_latency_seconds",
            "From an alarm's Kafka timestamp until its events are journalled and handed to the producer.",
            _LATENCY_BUCKETS_S,
        )

    def count(self, events: Sequence[WarningEvent]) -> None:
        kinds = Counter((each.event, each.silenced, each.outcome) for each in events)
        for (kind, silenced, outcome), count in kinds.items():
            self._events[kind].inc(count)
            if kind == "raised":
                self._raised[silenced or "announced"].inc(count)
            if outcome:
                self._closed[outcome].inc(count)

    def score(self, total: Tally, onsets: int) -> None:
        self._predictions["hit"].inc(total.hits)
        self._predictions["miss"].inc(total.misses)
        self._early_hits.inc(total.hits_a_minute_ahead)
        self._onsets.inc(onsets)
