from collections import Counter, defaultdict

import msgspec
import polars as pl
import pytest

from alarmbus.alarm import Alarm, AlarmInfo
from alarmbus.errors import FdepError
from alarmbus.settings import Settings
from alarmbus.times import DAY_MS, HOUR_MS, MINUTE_MS, iso, to_ms
from alarmcast.onsets import onsets_of
from fdep.analysis.backtest import backtest
from fdep.analysis.coverage import Hindsight
from fdep.analysis.replay import Replay
from fdep.analysis.running_time import RunningTime
from fdep.analysis.scores import judge, predictions_of
from fdep.analysis.tables import activation_table
from miner.mining import mine
from tests.support.plants import INTERVAL_MS, TODAY_MS, at, log_of, past, random_alarms


def daily(days, names, first_day=0):
    """One alarm a minute, from eight in the morning."""
    return [
        Alarm(TODAY_MS + day * DAY_MS + 8 * HOUR_MS + place * MINUTE_MS, name)
        for day in range(first_day, first_day + days)
        for place, name in enumerate(names)
    ]


def mentions(*rows):
    """Each row is a warning's id, the minutes into today, and the alarm that it announced."""
    table = pl.DataFrame(rows, ["warning", "minutes", "alarm"], orient="row").select(
        pl.col("warning", "alarm").cast(pl.Categorical),
        time_ms=TODAY_MS + pl.col("minutes") * MINUTE_MS,
        site=pl.lit("", pl.Categorical),
    )
    return table.with_columns(policy=0, probability=0.5, group=pl.lit("g"), announced=True)


def hindsight(log, told, links=()):
    activations = activation_table(log, Settings())
    judged = judge(told, activations.filter("onset"), INTERVAL_MS)
    return Hindsight(log, activations, judged, links, TODAY_MS, INTERVAL_MS, days=2)


@pytest.mark.parametrize("seed", range(2))
def test_announcements_agree_with_a_walk_through_the_events(seed):
    log = log_of(*(random_alarms(seed + part, intervals=1500) for part in range(0, 400, 50)))
    settings, since_ms = Settings(mining={"every": "5d"}), TODAY_MS + 15 * DAY_MS
    onsets = list(log[onsets_of(log, INTERVAL_MS)])
    first_ms, named, foretold = {}, defaultdict(set), set()
    for event in Replay(log, settings, since_ms):
        now_ms = to_ms(event.time)
        for alarm in event.expected_alarms if event.announced else ():
            announcement = event.id, (now_ms - first_ms.setdefault(event.id, now_ms)) // INTERVAL_MS
            own = (each for each in onsets if (each.site, each.name) == (event.site, alarm))
            onset = next((each for each in own if each.time_ms >= now_ms), None)
            in_time = onset and MINUTE_MS <= onset.time_ms - now_ms <= INTERVAL_MS
            named[announcement].update([onset] if in_time else [])
            foretold |= named[announcement]
    result = backtest(log, settings, since_ms, thresholds=())
    assert (result.announcements, result.announced_a_minute_ahead) == (len(named), len(foretold))
    assert 0 < result.useful_share == round(sum(map(bool, named.values())) / len(named), 3)
    by_alarm = Counter({each.name: each.announced_a_minute_ahead for each in result.alarms})
    assert by_alarm == Counter(each.name for each in foretold)
    assert (
        sum(each.occurrences for each in result.alarms) == result.priorities[0].occurrences == result.onsets
    )
    predictions = result.frame("predictions")
    assert (predictions["hit"].sum(), predictions["misses"].sum()) == (result.hits, result.misses)


@pytest.mark.parametrize(
    ("minutes", "verdicts"),
    [
        ([70], [(30, 0)]),
        ([69], [(None, 1)]),
        ([100], []),
        ([30, 55, 80, 100], [(20, 2)]),
        ([0, 30, 90], [(None, 2), (10, 0)]),
    ],
)
def test_a_repeated_prediction_is_one_and_misses_once_a_horizon(minutes, verdicts):
    onsets = activation_table(log_of(at(100 * 60, "B")), Settings())
    judged = judge(mentions(*(("w", each, "B") for each in minutes)), onsets, INTERVAL_MS)
    found = predictions_of(judged, INTERVAL_MS).sort("time_ms")
    assert found.select(pl.col("lead_ms") // MINUTE_MS, "misses").rows() == verdicts


def test_a_group_that_shrinks_is_scored_on_all_that_it_held():
    log = log_of(daily(12, "ABCDEF"), daily(3, "ABCD", 12), daily(3, "ABC", 15), daily(5, "AB", 18))
    result = backtest(log, Settings(mining={"min_count": 2, "window": "3d"}), TODAY_MS + 4 * DAY_MS)
    assert set(result.groups[0].alarms) == set("ABCDEF")
    assert all(0 <= group.recall <= 1 for each in (result, result.paper) for group in each.groups)


@pytest.mark.parametrize(
    "strays",
    [
        [Alarm(0, "BOOT")],
        [Alarm(TODAY_MS - 20 * DAY_MS, "BOOT"), Alarm(TODAY_MS + 90 * DAY_MS, "BOOT")],
        [Alarm(second * 1000, "NO CLOCK") for second in range(60)],
        [Alarm(TODAY_MS + 9 * DAY_MS, "A", active=False)],
    ],
)
def test_stray_dates_and_late_clears_do_not_thin_the_load(strays):
    result = backtest(log_of(daily(7, "AB"), strays), Settings(mining={"min_count": 2}), thresholds=())
    assert result.days == pytest.approx(6, abs=0.01)
    assert result.warnings_per_day == round(result.warnings / 6, 2) > 0


def test_a_quiet_plant_keeps_its_quiet_time():
    monthly = log_of(*(daily(1, "AB", 30 * month) for month in range(8)))
    shut_down = log_of(daily(10, "AB"), daily(10, "AB", 200))
    assert [RunningTime(log).total_ms // DAY_MS for log in (monthly, shut_down)] == [210, 209]


def test_until_is_the_same_as_a_log_that_ends_there_and_a_given_model_is_kept():
    log, until_ms = log_of(daily(12, "AB")), TODAY_MS + 9 * DAY_MS
    assert backtest(log, Settings(), until_ms=until_ms) == backtest(log_of(daily(9, "AB")), Settings())
    elsewhere = mine(log_of(past({"A": 0, "NEVER HERE": 300})), Settings())
    result = backtest(log, Settings(), until_ms=TODAY_MS + DAY_MS, model=elsewhere)
    assert (result.hits, result.misses, result.alarms[-1].name) == (0, 1, "NEVER HERE")
    with pytest.raises(FdepError, match=r"no activations from .* before"):
        backtest(log, Settings(), until_ms, until_ms=until_ms)


def test_alarms_under_maintenance_are_neither_due_nor_missed():
    log = log_of(past({"A": 0, "B": 300}), at(0, "A"), at(300, "B"))
    period = {"start": iso(TODAY_MS + MINUTE_MS), "end": iso(TODAY_MS + HOUR_MS)}
    result = backtest(log, Settings(maintenance={"periods": [period]}), TODAY_MS)
    assert (result.onsets, result.hits, result.misses) == (1, 0, 0)
    assert backtest(log, Settings(), TODAY_MS).hits == 1


@pytest.mark.parametrize("kind", ["periods", "while_active"])
def test_maintenance_that_names_an_alarm_by_its_old_name_applies_to_the_new_one(kind):
    log = log_of(past({"A": 0, "B": 300}), at(-60, "KEY"), at(0, "A"), at(300, "B"))
    declared = {
        "periods": {"start": iso(TODAY_MS), "end": iso(TODAY_MS + HOUR_MS), "alarms": ["OLD_B"]},
        "while_active": {"alarm": "OLD_KEY", "alarms": ["B"]},
    }
    settings = Settings(
        maintenance={kind: [declared[kind]]}, source={"aliases": {"OLD_B": "B", "OLD_KEY": "KEY"}}
    )
    result = backtest(log, settings, TODAY_MS)
    assert (result.onsets, result.hits, result.announcements) == (1, 0, 0)
    assert not any(event.announced for event in Replay(log, settings, TODAY_MS))


def test_trips_are_counted_by_alarm_priority_and_class():
    grave = AlarmInfo("Emergency stop", "critical")
    trips = [(20, "E1"), (22, "E2"), (200, "E2"), (400, "E1")]
    log = log_of(
        [Alarm(TODAY_MS + minutes * MINUTE_MS, name, info=grave) for minutes, name in trips],
        *(at(minutes * 60, "HOT") for minutes in (5, 198, 300)),
    )
    found = hindsight(log, mentions(("w1", 5, "E1"), ("w2", 198, "E1"), ("w3", 300, "E1"), ("w3", 300, "E2")))

    def figures(each):
        ahead = each.announced_a_minute_ahead, each.announced_10_minutes_ahead
        return each.name, each.occurrences, *ahead, each.false_announcements, each.preceded

    assert [figures(each) for each in found.by_alarm()] == [
        ("E1", 2, 1, 1, 2, 1),
        ("E2", 2, 0, 0, 1, 2),
        ("HOT", 3, 0, 0, 0, 0),
    ]
    assert figures(found.by_priority()[0]) == ("critical", 4, 1, 1, 2, 3)
    stops, nothing = found.by_class({"any stop": ("* stop",), "nothing": ("?",)})
    assert (figures(stops), nothing.occurrences) == (("any stop", 3, 2, 1, 1, 2), 0)
    assert (stops.share_a_minute_ahead, stops.false_announcements_per_day) == (0.667, 0.5)
    assert msgspec.structs.astuple(stops.precursor) == ("HOT", False, 2, 3, 510)


def test_a_precursor_may_be_the_same_alarm_on_a_linked_site():
    alarms = [
        at(hour * 3600 + delay, "DOWN", site=site)
        for hour in range(3)
        for site, delay in (("a", 0), ("b", 90))
    ]
    told = mentions(("w", 0, "DOWN")).clear()
    alone, linked = (hindsight(log_of(*alarms), told, links).by_alarm()[0] for links in ([], [("a", "b")]))
    assert (alone.preceded, alone.precursor) == (0, None)
    assert (linked.preceded, msgspec.structs.astuple(linked.precursor)) == (3, ("DOWN", True, 3, 6, 90))


def test_a_precursor_s_onsets_are_counted_over_the_same_period_as_its_occurrences():
    log = log_of(
        *(at(hour * 3600 + delay, name) for hour in range(3) for name, delay in (("HOT", -60), ("STOP", 60)))
    )
    stop, hot = hindsight(log, mentions(("w", 0, "STOP")).clear()).by_alarm()
    assert (stop.precursor.alarm, stop.precursor.onsets, hot.occurrences) == ("HOT", 2, 2)
