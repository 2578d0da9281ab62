"""What is wrong with what the monitor is given: the sources' clocks, and how the model suits the stream."""

from alarmbus.redis.models import Published
from alarmbus.settings import Settings
from alarmbus.text import counted
from alarmbus.times import SECOND_MS, spoken
from monitor.service.clock import SLOW_MS
from monitor.service.lateness import of_sites
from monitor.service.shard import Shard

Findings = dict[str, str | None]
"""The message of each problem by its name, or None if it is absent."""


def clock_problems(shards: list[Shard], horizon_ms: int, stale_check: bool, now_ms: int) -> Findings:
    found: Findings = dict.fromkeys(("late", "stale", "slow_clock"))
    # One slow alarm says little about a source that has been quiet since.
    since_ms = now_ms - horizon_ms
    delays_ms = {}
    for shard in shards:
        clock = shard.clock
        found["late"] = shard.late.problem(now_ms) or found["late"]
        # Without the stale check, a feed of old alarms is a rehearsal.
        if stale_check and clock.delay_ms > horizon_ms:
            found["stale"] = (
                f"alarms are {spoken(clock.delay_ms / SECOND_MS)} old on reaching Kafka, so their warnings "
                "are not announced: check the source's clock and source.timezone, or turn "
                "monitor.stale_check off"
            )
        elif stale_check and clock.delay_ms > SLOW_MS and clock.arrived_ms > since_ms:
            delays_ms[""] = clock.delay_ms
        for name, site in clock.lagging.items():
            if site.lag_ms > SLOW_MS and site.arrived_ms > since_ms:
                delays_ms[name] = site.arrived_ms - site.event_ms
    if delays_ms:
        worst = max(delays_ms, key=delays_ms.__getitem__)
        found["slow_clock"] = (
            f"alarms{of_sites(worst, len(delays_ms))} are {spoken(delays_ms[worst] / SECOND_MS)} old on "
            "reaching Kafka: either the source's clock is slow, or they are held up and their warnings "
            "come that much too late"
        )
    return found


def model_problems(
    shards: list[Shard], current: Published, cut_links: list[tuple[str, str]], settings: Settings
) -> Findings:
    edition, model = current
    found: Findings = dict.fromkeys(("unknown_alarms", "unknown_sites", "horizon", "cut_links"))
    found["collapsed"] = edition.collapse.message if edition.collapse else None
    for shard in shards:
        found |= shard.fit.problems() if shard.fit else {}
    wanted, horizon_s = settings.warnings.horizon, model.forecast.horizon_s
    if wanted and abs(wanted.total_seconds() - horizon_s) >= 1:
        found["horizon"] = (
            f"warnings.horizon is {spoken(wanted.total_seconds())} here, but warnings look "
            f"{spoken(horizon_s)} ahead, as the model does: give the miner the same setting"
        )
    if cut_links:
        found["cut_links"] = (
            f"the partitions cut {counted(len(cut_links), 'link')}, such as that between "
            f"{' and '.join(map(repr, cut_links[0]))}, so no cascade is followed there: key the topic by "
            "area, or turn monitor.by_site off"
        )
    return found
