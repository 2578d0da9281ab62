"""Decides when to mine, and publishes what comes of it."""

import logging
import time
from datetime import timedelta

from msgspec.structs import replace

from alarmbus.errors import FdepError
from alarmbus.model import Model
from alarmbus.redis.client import RedisUnavailable, Store
from alarmbus.redis.decisions import DecisionStore
from alarmbus.redis.models import Collapse, Edition, Models
from alarmbus.service import Service
from alarmbus.service.model_metrics import ModelMetrics
from alarmbus.settings import Settings
from alarmbus.text import counted
from alarmbus.times import iso, now_ms, span_ms, spoken
from miner.service.job import MiningJob, basis_of
from miner.window import Window

_RETRY_AFTER = timedelta(minutes=5)
_DURATIONS_S = (0.1, 0.5, 2, 10, 60, 300, 1800)

log = logging.getLogger(__name__)


class MiningScheduler:
    """The schedule follows from the model in Redis, so a restart or a takeover does not disturb it."""

    def __init__(self, settings: Settings, service: Service, window: Window, store: Store) -> None:
        self.published: Edition | None = None
        """The last that this process mined."""
        self.head: Edition | None = None
        self.model: Model | None = None
        """The one in use."""
        self.refusal: str | None = None
        """Why this process did not publish the last that it mined."""
        self._rescued_ms: int | None = None
        self._settings, self._problems = settings, service.problems
        self._window, self._models = window, Models(store)
        self._decisions = DecisionStore(store)
        self._job: MiningJob | None = None
        self._failed: tuple[str, float] | None = None

        registry = service.registry
        self._shown = ModelMetrics(registry)
        self._duration = registry.histogram(
            "mining_duration_seconds", "Loading and mining the window.", _DURATIONS_S
        )
        self._failures = registry.counter("mining_failures", "Minings that failed.")
        self._succeeded = registry.gauge(
            "mining_last_success_timestamp_seconds", "When any miner last published."
        )
        self._due = registry.gauge(
            "mining_due_timestamp_seconds", "When the next mining is due; 0 if none is."
        )

    @property
    def is_mining(self) -> bool:
        return self._job is not None

    @property
    def rescued(self) -> bool:
        """The model in use is one that this process put back after Redis had lost it."""
        return self.head is not None and self.head.published_ms == self._rescued_ms

    def step(self, may_mine: bool, at_once: bool = False) -> None:
        """Never waits for a mining. Raises FdepError for trouble with Redis; it may be called again."""
        if self._job and self._job.result.done():
            self._finish(self._job)
            self._job = None
        self._follow_head()
        if may_mine and not self.is_mining and self._is_due(at_once and not (self.published or self.refusal)):
            intact = not (self.rescued or (self.head and self.head.collapse))
            self._job = MiningJob(self._window, self._settings_now(), self.head, self.model, intact)

    def _settings_now(self) -> Settings:
        """With the maintenance that people have declared on the console."""
        planned = self._settings.maintenance
        periods = (*planned.periods, *self._decisions.silences().maintenance)
        return self._settings.model_copy(
            update={"maintenance": planned.model_copy(update={"periods": periods})}
        )

    def _follow_head(self) -> None:
        head = self._models.head()
        if head is None and self.head and self.model:
            # Better than one mined from what little Kafka still holds, and it gives time for a restore.
            basis = basis_of(self._settings_now(), [])
            head = self._models.publish(self.model, None, basis, self.head.held, self.head.baseline)
            if head is None:
                return
            self._rescued_ms = head.published_ms
            log.warning(
                "Redis had lost model %d, which is now back as model %d", self.head.version, head.version
            )
        if head != self.head:
            self.model = self._models.get(head.version) if head else None
            self.head = head
            self._shown.show(head)
            self._forget_failure()
            self._problems.update("collapsed", head and head.collapse and head.collapse.message)
            self._due.set(0)
            if head and not head.held:
                self._due.set((_mined_ms(head) + self._pause_ms(head)) / 1000)
                self._succeeded.set(head.published_ms / 1000)

    def _is_due(self, at_once: bool) -> bool:
        head, basis = self.head, basis_of(self._settings_now(), self._window.imports.all())
        if head and head.held:
            return False
        if self._failed and self._failed[0] == basis:
            return time.monotonic() >= self._failed[1]
        if head and head.basis != basis:
            return True  # Even if the window is now empty: an import that is undone takes its groups along.
        # A model from the future was published by a wrong clock, and must not stand until that day.
        if head and not at_once and abs(now_ms() - _mined_ms(head)) < self._pause_ms(head):
            return False
        return self._window.start_ms() is not None

    def _pause_ms(self, head: Edition) -> int:
        mining = self._settings.mining
        return span_ms(
            mining.pause(False) if head.collapse else mining.pause(head.groups > 0, head.history_ms)
        )

    def _finish(self, job: MiningJob) -> None:
        error = job.result.exception()
        if isinstance(error, RedisUnavailable):
            self._job = None
            raise error
        if error:
            self._fail(job, error)
            return
        mined = job.result.result()
        self._duration.observe(mined.took_s)
        self._forget_failure()
        self.refusal = mined.collapse
        if mined.collapse and job.replacing:
            self._models.keep(job.replacing, job.basis, Collapse(now_ms(), mined.collapse))
            return
        # Above the last version that we knew, even if Redis has forgotten it.
        model = replace(mined.model, version=self.head.version if self.head else 0)
        edition = self._models.publish(model, job.replacing, job.basis, baseline=mined.baseline)
        if edition is None:
            log.info("the model in use changed during this mining, whose result is dropped")
            return
        self.published = edition
        size = f"{counted(edition.groups, 'group')} from {counted(edition.activations, 'activation')}"
        log.info("published model %d: %s, mined in %s", edition.version, size, spoken(mined.took_s))
        if unknown := model.unknown_sites:
            log.warning(
                "mining.links names %s with no alarm in the window, such as %r",
                counted(len(unknown), "site"),
                unknown[0],
            )
        start_ms = self._window.start_ms() or 0
        for record in job.imports:
            if record.last_ms < start_ms:
                log.warning(
                    "import %s ends before the window begins (%s): it is kept, but not mined",
                    record.id,
                    iso(start_ms),
                )

    def _fail(self, job: MiningJob, error: BaseException) -> None:
        if not isinstance(error, FdepError):
            log.error("mining failed", exc_info=error)
        self._failures.inc()
        retry_after = min(_RETRY_AFTER, self._settings.mining.every)
        self._failed = job.basis, time.monotonic() + retry_after.total_seconds()
        self._problems.report(
            "mining", f"mining failed, and the last model stays: {str(error) or repr(error)}"
        )

    def _forget_failure(self) -> None:
        self._failed = None
        self._problems.clear("mining")


def _mined_ms(head: Edition) -> int:
    return head.collapse.time_ms if head.collapse else head.published_ms
