"""One mining of the window, on a thread of its own, so that the service goes on reading and answering."""

import hashlib
import threading
import time
from collections.abc import Iterable
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from alarmbus.baseline import FeedBaseline
from alarmbus.model import Model
from alarmbus.redis.models import RESUMED, Edition
from alarmbus.settings import Settings
from miner.mining import mine
from miner.service.collapse import collapse_of
from miner.window import Window
from miner.window.imports import Import


def basis_of(settings: Settings, imports: Iterable[Import]) -> str:
    """A mark of all that shapes a model, but for the live alarms."""
    parts = [settings.mining.model_dump_json(exclude={"every"}), settings.maintenance.model_dump_json()]
    parts += [
        str(settings.horizon),
        str(settings.warnings.notice),
        str(sorted(settings.source.aliases.items())),
    ]
    parts += sorted(each.id for each in imports)
    mark = hashlib.sha256(" ".join(parts).encode())
    if isinstance(settings.mining.links, Path):
        mark.update(str(sorted(settings.source.site_aliases.items())).encode())
        with suppress(OSError):  # The mining will fail, and say why.
            mark.update(settings.mining.links.read_bytes())
    return mark.hexdigest()[:16]


class Mined(NamedTuple):
    model: Model
    baseline: FeedBaseline
    collapse: str | None
    """Why the model must not be published."""
    took_s: float


class MiningJob:
    def __init__(
        self,
        window: Window,
        settings: Settings,
        replacing: Edition | None,
        previous: Model | None,
        window_intact: bool,
    ) -> None:
        """`window_intact` says that the window still has all that `previous` was mined from."""
        self.replacing = replacing
        # Read before the window is: an import that slips in between causes one mining more, not one less.
        self.imports = window.imports.all()
        self.basis = basis_of(settings, self.imports)
        self._asked = replacing is None or replacing.basis != self.basis
        self._carry_on = window_intact and not self._asked
        self.result: Future[Mined] = Future()
        # A daemon, so that stopping never waits for it. It writes nothing.
        threading.Thread(
            target=self._run, args=(window, settings, previous), name="mining", daemon=True
        ).start()

    def _run(self, window: Window, settings: Settings, previous: Model | None) -> None:
        started_s, head = time.monotonic(), self.replacing
        try:
            log = window.load()
            model, collapse = mine(log, settings, previous, carry_on=self._carry_on), None
            if head and previous and head.basis != RESUMED:
                collapse = collapse_of(log, window.span_ms, model, previous, self._asked)
            baseline = FeedBaseline.of(log.renamed(settings.source.aliases), model)
            self.result.set_result(Mined(model, baseline, collapse, time.monotonic() - started_s))
        except Exception as error:
            self.result.set_exception(error)
