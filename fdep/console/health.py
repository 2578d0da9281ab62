"""Every reason why an empty screen might not mean a quiet plant."""

from collections.abc import Iterator, Mapping
from datetime import timedelta

from msgspec import Struct

from alarmbus.model import Model
from alarmbus.problems import Problem, diagnose
from alarmbus.redis.heartbeats import Heartbeat


class UpstreamStatus(Struct, frozen=True):
    """The time, and what is wrong upstream. Shelves run by `time_ms`, and warnings by `plant_time_ms`."""

    time_ms: int
    plant_time_ms: int
    speed: float = 1
    rehearsal: bool = False
    problems: tuple[Problem, ...] = ()
    behind_ms: dict[str, int] = {}
    """How far the clocks of some sites, which their warnings go by, are behind `plant_time_ms`."""


def upstream_status(
    beats: Mapping[str, list[Heartbeat]], now_ms: int, max_silence: timedelta | None
) -> UpstreamStatus:
    monitors = [each for each in beats["monitor"] if each.alive and each.active] or beats["monitor"]
    clocks = [
        each.event_now_ms + round(1000 * each.age_s) for each in monitors if each.event_now_ms is not None
    ]
    return UpstreamStatus(
        now_ms,
        max(clocks, default=now_ms),
        problems=tuple(diagnose(beats, max_silence)),
        behind_ms={site: ms for each in monitors for site, ms in each.sites_behind_ms.items()},
    )


def model_problems(model: Model | None) -> Iterator[Problem]:
    if model is None:
        yield Problem("model", "No model", "Nothing can be foreseen until the miner publishes one.")
    elif not model.groups:
        yield Problem("model", "No cascades are known", "The model has no groups yet: it needs more history.")
