"""Forming incidents from a stream."""

import random

import pytest
from msgspec import msgpack
from msgspec.structs import replace

from alarmbus.alarm import Alarm
from alarmbus.incident import FirstOut, Relations
from alarmbus.model import Group, Model
from alarmbus.times import DAY_MS, HOUR_MS, MINUTE_MS
from alarmcast.incidents.history import form_incidents, incidents_under
from alarmcast.incidents.relations import learn_relations
from alarmcast.incidents.tracker import IncidentTracker
from alarmcast.onsets import NEVER
from fdep.simulation.plant import simulate
from tests.support.plants import TODAY_MS, at, log_of, past


def group(alarms, across=False):
    return Group(id="".join(alarms), alarms=list(alarms), count=9, log10_i_fdep=1, across=across)


def model(*groups, links=(), clears=False):
    """A plant whose background never stops, so that time alone joins nothing."""
    relations = Relations(unfamiliar_reach_s=0, clears=clears)
    return Model(
        interval_s=1800, alpha=0, intervals=9, groups=list(groups), links=list(links), relations=relations
    )


def formed(by, *alarms):
    return form_incidents([(by, log_of(*alarms))])


def test_related_alarms_are_one_incident_with_chatter_folded_in_and_the_background_left_out():
    [incident] = formed(
        model(group("ABC")),
        at(-5, "noise"),
        at(0, "A"),
        at(9, "A", "other"),
        at(60, "B"),
        at(70, "B"),
        at(200, "C"),
    )
    assert (incident.alarms, incident.activations, incident.groups) == (["A", "B", "C"], 5, ["ABC"])
    assert (incident.first, incident.duration_s) == ([FirstOut("", "A")], 200)
    assert [(each.after_s, each.activations) for each in incident.timeline] == [(0, 2), (60, 2), (200, 1)]


def test_two_upsets_at_once_stay_apart_as_do_two_sites():
    found = formed(
        model(group("AB"), group("XY")),
        at(0, "A"),
        at(1, "X"),
        at(2, "B"),
        at(3, "Y"),
        at(4, "A", site="far"),
    )
    assert [each.alarms for each in found] == [["A", "B"], ["X", "Y"]]


def test_an_incident_crosses_only_a_link_and_only_from_leader_to_follower():
    by = model(group("AB", across=True), links=[("one", "two")])
    [incident] = formed(by, at(0, "A", site="one"), at(30, "B", site="two"), at(30, "B", site="three"))
    assert (incident.sites, incident.groups) == (["one", "two"], ["AB"])
    assert formed(by, at(0, "B", site="one"), at(30, "A", site="two")) == []


def test_a_leader_that_began_under_the_old_model_is_joined_under_the_new():
    tracker = IncidentTracker(model())
    tracker.observe(at(0, "A", site="one"))
    tracker.use(model(group("AB", across=True), links=[("one", "two")]))
    tracker.observe(at(30, "B", site="two"))
    assert [each.sites for each in tracker.take_incidents()] == [["one", "two"]]


def test_a_flood_of_unknown_alarms_is_one_incident():
    [incident] = formed(model(), *(at(number / 2, f"T{number}") for number in range(300)))
    assert len(incident.alarms) == 300


@pytest.mark.parametrize(
    ("cleared", "alarms"), [([], ["A", "B", "C"]), (at(100, "A", "B", active=False), ["A", "B"])]
)
def test_a_standing_alarm_holds_its_incident_open_past_the_horizon(cleared, alarms):
    [incident] = formed(model(group("ABC"), clears=True), at(0, "A", "B"), cleared, at(45 * 60, "C"))
    assert incident.alarms == alarms


def test_a_cascade_that_clears_and_comes_again_is_a_new_incident_each_time():
    starts = range(0, 12 * 1500, 1500)
    alarms = [at(each, "A") + at(each + 60, "B") + at(each + 200, "A", "B", active=False) for each in starts]
    assert [each.activations for each in formed(model(group("AB")), *alarms)] == [2] * 12


def test_endless_chatter_neither_keeps_an_incident_open_nor_starts_another():
    [incident] = formed(model(group("AB")), *(at(seconds, "A", "B") for seconds in range(0, 86_400, 20)))
    assert incident.duration_s == 1800
    assert len(incident.timeline[0].spans) == 8


def test_a_merged_incident_says_where_it_went():
    tracker = IncidentTracker(model(group("AB"), group("XY"), group("BZ"), group("YZ")))
    tracker.observe(at(0, "A", "B") + at(5, "X", "Y"))
    older, newer = tracker.take_incidents()
    tracker.observe(at(9, "Z"))
    gone, kept = tracker.take_incidents()
    assert (gone.id, gone.merged_into, gone.open) == (newer.id, older.id, False)
    assert (kept.id, kept.alarms, kept.open) == (older.id, list("ABXYZ"), True)
    assert tracker.take_incidents() == []


def test_a_site_whose_clock_is_behind_keeps_its_incident_open():
    tracker = IncidentTracker(model(group("AB")))
    tracker.observe(at(0, "A", "B", site="slow") + at(0, "A", "B", site="true"))
    tracker.advance(TODAY_MS + HOUR_MS, {"slow": HOUR_MS})
    assert [each.sites for each in tracker.take_ended()] == [["true"]]


@pytest.mark.parametrize("seed", range(15))
def test_a_stream_with_restarts_gives_the_incidents_of_its_log_and_leaves_nothing_behind(seed):
    chance = random.Random(seed)
    by = model(group("ABC"), group("CD"), group("EF", across=True), links=[("n", "s")], clears=True)
    by = replace(by, relations=replace(by.relations, unfamiliar_reach_s=chance.choice([0, 60])))
    alarms = []
    for burst in range(12):
        for _ in range(chance.randrange(30)):
            time_ms = TODAY_MS + burst * 3 * HOUR_MS + chance.randrange(25) * MINUTE_MS
            alarms.append(
                Alarm(time_ms, chance.choice("ABCDEFG"), chance.choice("ns"), chance.random() < 0.7)
            )
    log, tracker, fields, shown = log_of(alarms), IncidentTracker(by), {}, {}

    def checkpoint():
        fields.update(tracker.take_changes())
        shown.update((each.id, each) for each in tracker.take_incidents())

    for alarm in log:
        tracker.advance(alarm.time_ms)
        tracker.observe([alarm])
        if chance.random() < 0.3:
            checkpoint()
            tracker = IncidentTracker(by)
            tracker.restore({field: value for field, value in fields.items() if value} | {"clock": b"?"})
    tracker.advance(TODAY_MS + 9 * DAY_MS)
    checkpoint()
    expected = {each.id: each for each in form_incidents([(by, log)])}
    assert {key: each for key, each in shown.items() if not each.merged_into} == expected != {}
    assert not any(fields.values())
    assert tracker.next_closing_ms is None


def test_the_saved_state_stays_near_the_size_of_what_is_open_though_time_never_advances():
    tracker, fields, most = IncidentTracker(model()), {}, 0
    for hour in range(200):
        tracker.observe(at(hour * 3600 + 15 * number, f"N{number}")[0] for number in range(100))
        fields = {name: value for name, value in (fields | tracker.take_changes()).items() if value}
        most = max(most, sum(map(len, fields.values())))
    assert most < 120_000


def test_a_state_saved_by_0_2_0_is_taken_up_and_replaced():
    def saved(*names):
        members = [["", name, "medium", TODAY_MS, [TODAY_MS, NEVER], 1] for name in names]
        return msgpack.encode((1, msgpack.encode([members, "", names[0], *[TODAY_MS] * 4, len(names)])))

    old = {"incident:9e1b4052859fe3dc": saved("A", "B"), "incident:07c3a1f6d2b8e455": saved("X")}
    by = model(group("ABC"), group("XY"))
    first, second = IncidentTracker(by), IncidentTracker(by)
    first.restore(old)
    fields = {name: value for name, value in (old | first.take_changes()).items() if value}
    second.restore(fields)
    second.observe(at(9, "C", "Y"))
    assert sorted(each.alarms for each in second.take_incidents()) == [list("ABC"), list("XY")]
    assert fields.keys().isdisjoint(old)


@pytest.mark.parametrize("reach_s", [0, 2, 60, 1800])
@pytest.mark.parametrize("rows", [0, 5, 8_000])
def test_skipping_the_background_changes_no_incident(reach_s, rows):
    plant = simulate(days=10, scale=1, sites=4, neighbours=1, blackouts=3)
    clears = [Alarm(each.time_ms + 20_000, each.name, each.site, False) for each in plant.log[::2]]
    log = log_of(plant.log, clears)[:rows]
    relations = replace(learn_relations(log, 30 * MINUTE_MS, plant.links), unfamiliar_reach_s=reach_s)
    travelling = [group((each.leader, each.follower), across=True) for each in plant.travelling]
    by = replace(model(*travelling, links=plant.links), relations=relations)
    found = incidents_under(by, log)
    assert found == form_incidents([(by, log)])
    assert found or rows < 10


def test_partners_are_learnt_from_few_cases_and_independent_alarms_get_almost_none():
    noise = simulate(cascades=0, blackouts=0, days=60).log
    cascades = [
        Alarm(int(noise.time_ms[0]) + day * DAY_MS + late, name)
        for day in (9, 40)
        for late, name in enumerate("AB")
    ]
    relations = learn_relations(log_of(noise, cascades), 30 * MINUTE_MS)
    assert (relations.partners["A"], relations.unfamiliar_reach_s) == (("B",), 0)
    assert len(relations.partners) < 0.05 * len(noise.names)


def test_a_fault_that_travels_is_one_incident_on_the_sites_that_it_reached():
    plant = simulate(days=120, scale=0.2, sites=12, neighbours=2, cascades=0, blackouts=0, travelling=3)
    relations = learn_relations(plant.log, 30 * MINUTE_MS, plant.links)
    assert all(each.leader in relations.partners_across[each.follower] for each in plant.travelling)
    found = incidents_under(replace(model(links=plant.links), relations=relations), plant.log)
    reached = sum(len(each.sites) - 1 for each in found)
    assert 0.85 < reached / len(plant.crossings) < 1.1


@pytest.mark.parametrize("times", [40, 10])
def test_in_a_quiet_plant_two_known_cascades_that_interleave_stay_apart(times):
    relations = learn_relations(
        log_of(past({"A": 0, "B": 200}, {"X": 0, "Y": 200}, times=times)), 30 * MINUTE_MS
    )
    found = formed(replace(model(), relations=relations), at(0, "A"), at(9, "X"), at(200, "B"), at(209, "Y"))
    assert [each.alarms for each in found] == [["A", "B"], ["X", "Y"]]


def test_in_a_quiet_plant_an_alarm_never_seen_before_joins_by_time():
    relations = learn_relations(log_of(past({"A": 0, "B": 200, "C": 900})), 30 * MINUTE_MS)
    [incident] = formed(replace(model(), relations=relations), at(0, "A"), at(200, "B"), at(1200, "new"))
    assert incident.alarms == ["A", "B", "new"]
