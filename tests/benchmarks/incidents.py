"""Forming and recognising incidents: on simulated years, and on a log whose runs have known causes.

For the second, run `python -m tests.benchmarks.incidents LOG CAUSES`.
"""

import gc
import random
import sys
import time
from bisect import bisect_left, bisect_right
from itertools import combinations
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from alarmbus.settings import Settings
from alarmbus.times import DAY_MS, MINUTE_MS, to_datetime, to_ms
from alarmcast.incidents.causes import with_causes
from alarmcast.incidents.library import IncidentLibrary
from alarmcast.incidents.tracker import IncidentTracker
from alarmsources.files import read_log
from alarmsources.files.causes import read_causes
from fdep.analysis.incidents import incidents_of, recognised
from fdep.simulation.plant import simulate
from miner.description import describe
from miner.mining import mine
from tests.benchmarks.table import Row

SEEDS = range(1000, 1005)
LONGEST_CASCADE_MS = 25 * MINUTE_MS


def whole_and_pure(plant, incidents):
    """For each planted occurrence of two or more alarms, whether one incident holds it and little else."""
    log, followers, starts = plant.log, plant.followers, [to_ms(each.start) for each in incidents]
    for cascade in plant.cascades:
        for start_ms in log.time_ms[log.alarm == log.names.index(cascade.alarms[0])].tolist():
            later = followers.between(start_ms, start_ms + LONGEST_CASCADE_MS)
            came = {each.name for each in later} & set(cascade.alarms) | {cascade.alarms[0]}
            near = incidents[
                bisect_left(starts, start_ms - DAY_MS) : bisect_right(starts, start_ms + LONGEST_CASCADE_MS)
            ]
            found = [
                set(each.alarms) for each in near if to_ms(each.end) >= start_ms and came & set(each.alarms)
            ]
            if len(came) > 1:
                yield len(found) == 1 and came <= found[0] and len(came) >= 0.9 * len(found[0])


def single_blackouts(plant, incidents):
    tripped = set(plant.blackout_alarms)
    for start_ms in plant.blackouts_ms:
        during = {each.name for each in plant.log.between(start_ms, start_ms + 2 * MINUTE_MS)} & tripped
        near = [each for each in incidents if abs(to_ms(each.start) - start_ms) < 60 * MINUTE_MS]
        found = [each for each in near if during & set(each.alarms)]
        yield len(found) == 1 and len(during & set(found[0].alarms)) >= 0.98 * len(during)


def recognition_ms(incidents, size=100_000):
    """Copies of these, an hour apart and each with a cause. Each query has a new age, as live ones do."""
    copies = [
        replace(each, id=str(place), start=when, end=when + (each.end - each.start), cause=each.alarms[0])
        for place in range(size)
        for each, when in [(incidents[place % len(incidents)], to_datetime(place * 60 * MINUTE_MS))]
    ]
    library, times_ms = IncidentLibrary(copies), []
    for place, query in enumerate(copies[-50:]):
        began = time.process_time()
        library.recognise(query, 60 + 60 * place)
        times_ms.append(1000 * (time.process_time() - began))
    return Row(
        "Recognising one among 100,000",
        f"{np.median(times_ms):.0f} ms, at worst {max(times_ms):.0f}",
        target="< 100 ms",
    )


def tracking_us(model, alarms, at_once=1000):
    """As the monitor uses it, with its records and its saved state."""
    tracker, began = IncidentTracker(model), time.process_time()
    for first in range(0, len(alarms), at_once):
        batch = alarms[first : first + at_once]
        tracker.observe(batch)
        tracker.advance(batch[-1].time_ms)
        tracker.take_ended()
        tracker.take_changes()
    return 1e6 * (time.process_time() - began) / len(alarms)


def network_row(sites):
    log, began = simulate(sites=sites, neighbours=2).log, time.process_time()
    incidents = incidents_of(log, Settings())
    formed = time.process_time()
    recognised(incidents, Settings())
    return Row(
        f"A year of {sites:,} linked sites: {len(log):,} alarms, {len(incidents):,} incidents",
        f"{formed - began:.1f} s to form them, {time.process_time() - formed:.1f} s to compare them",
    )


def rows():
    settings, shares, blackouts = Settings(), [], []
    for seed in SEEDS:
        plant = simulate(seed)
        incidents = incidents_of(plant.log, settings)
        shares.append(np.mean(list(whole_and_pure(plant, incidents))))
        blackouts += single_blackouts(plant, incidents)
    ours = f"{np.mean(shares):.1%}, at worst {min(shares):.1%}"
    yield Row(f"Cascades that are one pure incident, {len(SEEDS)} years", ours, target="≥ 90%")
    yield Row("Blackouts that are one incident", f"{sum(blackouts)} of {len(blackouts)}", target="all")
    model = describe(plant.log, mine(plant.log, settings, forecast=False))
    year, members = list(plant.log), {alarm for group in model.groups for alarm in group.alarms}
    flood = [replace(each, site=site) for each in year if each.name in members for site in ("north", "south")]
    for title, alarms in (("the year", year), ("a flood", flood)):
        yield Row(f"Tracking {title}", f"{min(tracking_us(model, alarms) for _ in range(3)):.1f} µs an alarm")
    yield recognition_ms(incidents)
    yield from map(network_row, (1_000, 10_000))


def labelled_rows(log_file, causes_file):
    settings = Settings()
    incidents = incidents_of(read_log([log_file], settings.source).log, settings)
    runs, starts = read_causes(causes_file, settings.source), [to_ms(each.start) for each in incidents]
    within = [incidents[bisect_left(starts, run.start_ms) : bisect_right(starts, run.end_ms)] for run in runs]
    yield Row(
        "Runs that are one incident", f"{np.mean([len(each) == 1 for each in within]):.1%}", target="≥ 85%"
    )

    def named(told, first_s=None, untold=()):
        """The true and the likely cause of each later run, or only of those whose cause is untold."""
        library = IncidentLibrary(
            with_causes(incidents, [run for run in runs[:told] if run.cause not in untold])
        )
        later = zip(runs[told:], within[told:], strict=True)
        asked = [(run.cause, found[:1]) for run, found in later if not untold or run.cause in untold]
        judged = library.recognise_all([each for _, first in asked for each in first], first_s)
        likely = {each.id: each.likely_cause.cause for each in judged if each.likely_cause}
        return [(cause, likely.get(first[0].id) if first else None) for cause, first in asked]

    def silent(told, untold):
        return np.mean([likely is None for _, likely in named(told, untold=untold)])

    for told, first_s, target in ((160, 600, "0.90"), (160, None, "0.97"), (800, None, "0.9975")):
        pairs = named(told, first_s)
        right, wrong = np.mean(
            [(likely == true, likely not in (true, None)) for true, likely in pairs], axis=0
        )
        work = f"{told} runs told, judged {'whole' if first_s is None else 'by 10 min'}"
        yield Row(work, f"{right:.4f} right, {wrong:.4f} wrong", target=f"≥ {target}")
    causes, chance = sorted({run.cause for run in runs}), random.Random(0)
    for told in (160, 800):
        hardest = sorted(causes, key=lambda cause: silent(told, [cause]))[:7]
        drawn = [silent(told, chance.sample(causes, 4)) for _ in range(30)]
        worst = min(*drawn, *(silent(told, four) for four in combinations(hardest, 4)))
        ours = f"{np.mean(drawn):.1%}, at worst {worst:.1%}"
        yield Row(f"{told} runs told, 4 causes untold: their runs left unnamed", ours, target="≥ 70%")
    yield recognition_ms(incidents)


if __name__ == "__main__":
    gc.set_threshold(50_000, 2, 2)  # As `fdep` does.
    for row in labelled_rows(*map(Path, sys.argv[1:])) if sys.argv[1:] else rows():
        print("|", " | ".join(row), "|", flush=True)
