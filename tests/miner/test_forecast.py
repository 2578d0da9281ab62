"""What the miner learns is what a plain count arrives at, and what the monitor then knows."""

from random import Random

import msgspec
import numpy as np
import pytest
from msgspec.structs import replace

from alarmbus.alarm import Alarm
from alarmbus.forecast import Memory
from alarmbus.model import Model
from alarmbus.settings import Settings
from alarmbus.times import DAY_MS, HOUR_MS, MINUTE_MS
from alarmcast.forecaster import Forecaster
from alarmcast.signals import Signals
from fdep.simulation.plant import simulate
from miner.learning import Learning
from miner.mining import mine
from monitor.matcher import Matcher
from tests.support.plants import INTERVAL_MS, TODAY_MS, log_of, past, random_alarms


def random_log(seed):
    return log_of(*(random_alarms(seed + part, intervals=3000) for part in (0, 50, 100)))


@pytest.mark.parametrize("seed", range(8))
def test_pairs_count_the_cases_in_which_the_follower_could_have_begun(seed):
    log = random_log(seed)
    alarms, pairs = list(log), mine(log, Settings(mining={"links": "none"})).forecast.pairs

    def fired(name, site, after_ms, until_ms):
        return any(a.name == name and a.site == site and after_ms < a.time_ms <= until_ms for a in alarms)

    assert pairs
    for pair in pairs[::3]:
        outcomes = [
            fired(pair.follower, site, time_ms, time_ms + INTERVAL_MS)
            for time_ms, site in ((a.time_ms, a.site) for a in alarms if a.name == pair.leader)
            if not fired(pair.leader, site, time_ms - INTERVAL_MS - 1, time_ms - 1)
            and not fired(pair.follower, site, time_ms - INTERVAL_MS - 1, time_ms)
            and time_ms + INTERVAL_MS < alarms[-1].time_ms
        ]
        assert (pair.followed, pair.cases) == (sum(outcomes), len(outcomes))


def messy_plant(seed):
    """With floods, faults that travel, and clears for most activations."""
    log, chance = simulate(seed, days=90, scale=0.1, blackouts=12, sites=4, neighbours=2).log, Random(seed)
    clears = [
        Alarm(each.time_ms + chance.randrange(20 * MINUTE_MS), each.name, each.site, active=False)
        for each in log
        if chance.random() < 0.8
    ]
    return log_of(log, clears)


@pytest.fixture
def spoken_signals(monkeypatch):
    """Gathers the signals of every prediction that any forecaster makes."""
    gathered, observe = [], Forecaster.observe

    def listening(self, rows):
        cases = observe(self, rows)
        gathered.append(cases["signals"][cases["speaks"]])
        return cases

    def take():
        taken = np.concatenate(gathered)
        gathered.clear()
        return taken

    monkeypatch.setattr(Forecaster, "observe", listening)
    return take


@pytest.mark.parametrize("seed", range(2))
def test_learning_and_live_use_see_the_same_signals(seed, spoken_signals):
    log = messy_plant(seed)
    model = mine(log, Settings(), described=False)
    rows = log[np.isin(log.names, sum(model.forecast.clusters, ()))[log.alarm]]
    learnt = spoken_signals()
    assert len(learnt) > 10_000
    assert learnt.any(axis=0).all(), "every signal is exercised"

    # The monitor starts from nothing, and each midnight is given what the miner has learnt by then.
    forecast, matcher = replace(model.forecast, memory=Memory()), Matcher(Settings())
    live = []
    for version, day in enumerate(np.unique(rows.time_ms // DAY_MS).tolist()):
        today = rows.between(day * DAY_MS, (day + 1) * DAY_MS)
        matcher.use(replace(model, version=version, forecast=forecast))
        for hour in range(0, 24, 4):
            matcher.observe(log.between(day * DAY_MS + hour * HOUR_MS, day * DAY_MS + (hour + 4) * HOUR_MS))
        live.append(spoken_signals())
        forecast = Learning(forecast, model.links, today, int(today.time_ms[-1]), DAY_MS).carried_on()
        spoken_signals()
    assert np.array_equal(np.concatenate(live), learnt)


@pytest.mark.parametrize("ends_in_chatter", [False, True])
def test_skimming_the_early_cases_changes_nothing(ends_in_chatter, monkeypatch):
    """Chatter opens no cases, so then there are fewer to come than it seemed, and it has to start again."""
    log = messy_plant(0)
    member = mine(log, Settings(), forecast=False).groups[0].alarms[0]
    chatter = [Alarm(int(log.time_ms[-1]) + DAY_MS + 1000 * each, member) for each in range(len(log))]
    log = log_of(log, chatter if ends_in_chatter else [])
    monkeypatch.setattr("miner.learning._MOST_EXAMPLES", 2000)
    afresh, runs = Learning.afresh, []
    monkeypatch.setattr(Learning, "afresh", lambda self, skim=True: runs.append(skim) or afresh(self, skim))
    skimmed = mine(log, Settings(), described=False)
    assert runs == ([True, False] if ends_in_chatter else [True])
    monkeypatch.setattr(Learning, "afresh", lambda self: afresh(self, skim=False))
    assert mine(log, Settings(), described=False) == skimmed


def test_a_group_that_comes_and_goes_is_learnt_afresh_only_once():
    # A and B begin together, so no pair can explain their group.
    log = log_of(past({"A": 0, "B": 0}, {"X": 0, "Y": 60}, times=60))

    def mined_after_it_was_gone(model):
        others = [group for group in model.groups if "A" not in group.alarms]
        gone = replace(model, groups=others, forecast=replace(model.forecast, rows_since=1))
        return mine(log, Settings(), gone, carry_on=True)

    once = mined_after_it_was_gone(mine(log, Settings()))
    assert (once.forecast.rows_since, mined_after_it_was_gone(once).forecast.rows_since) == (0, 1)


def test_a_forecast_that_is_carried_on_counts_what_a_new_one_does():
    log = log_of(past({"A": 0, "B": 60, "C": 200}, {"A": 0}, times=60))
    earlier = mine(log[:-20], Settings())
    carried, afresh = (mine(log, Settings(), earlier, carry_on=each).forecast for each in (True, False))
    assert (carried.rows_since, afresh.rows_since, carried.weights) == (20, 0, earlier.forecast.weights)
    assert {(each.followed, each.cases) for each in carried.pairs} == {
        (each.followed, each.cases) for each in afresh.pairs
    }


def test_a_new_cascade_or_much_new_history_is_learnt_afresh():
    old = [Alarm(each.time_ms - 30 * DAY_MS, each.name) for each in past({"A": 0, "B": 60}, times=200)]
    earlier = mine(log_of(old), Settings())
    for new in (past({"X": 0, "Y": 60}, times=6), past({"A": 0, "B": 60}, times=60)):
        assert mine(log_of(old, new), Settings(), earlier, carry_on=True) == mine(
            log_of(old, new), Settings(), earlier
        )


def test_the_weights_have_the_signals_names_and_the_model_survives_json():
    model = mine(random_log(0), Settings())
    assert tuple(model.forecast.weights) == tuple(model.forecast.notice_weights) == Signals._fields
    assert msgspec.json.decode(msgspec.json.encode(model), type=Model) == model


def test_small_batches_give_the_same_model(monkeypatch):
    whole = mine(random_log(0), Settings())
    monkeypatch.setattr("miner.pairs._AT_ONCE", 50)
    monkeypatch.setattr("miner.products.PAIRS_AT_ONCE", 1)
    assert mine(random_log(0), Settings()) == whole


def test_a_standing_follower_is_no_case():
    cascades = past({"A": 0, "B": 60}, times=20)
    clears = [Alarm(each.time_ms + 1000, "B", active=False) for each in cascades if each.name == "B"]
    today = [Alarm(TODAY_MS, "B"), Alarm(TODAY_MS + HOUR_MS, "A"), Alarm(TODAY_MS + DAY_MS, "end")]

    def cases(*more):
        (pair,) = mine(log_of(cascades, clears, today, more), Settings()).forecast.pairs
        return pair.cases

    assert (cases(), cases(Alarm(TODAY_MS + MINUTE_MS, "B", active=False))) == (20, 21)


def test_history_carries_over_when_an_alarm_is_renamed():
    log = log_of(past({"OLD": 0, "B": 60}, {"NEW": 0, "B": 60}, times=10))
    (group,) = mine(log, Settings(source={"aliases": {"OLD": "NEW"}})).groups
    assert (group.alarms, group.count) == (["NEW", "B"], 20)
