"""Every count of how often something was seen, or what started it, is a count of incidents."""

from alarmbus.alarm import Alarm, AlarmInfo
from alarmbus.model import Family, Group, Model
from alarmbus.settings import Settings
from fdep.report.initiators import initiators
from fdep.simulation.plant import simulate
from miner.description import describe
from miner.mining import mine
from tests.support.plants import at, log_of, past


def test_a_family_counts_each_incident_once_and_its_initiator_is_first_in_its_order():
    log = log_of(
        past(
            {"C": 0, "A": 60, "B": 200},
            {"C": 0, "A": 60, "D": 90},
            {"A": 0, "C": 5, "B": 9, "D": 99},
            times=10,
        )
    )
    groups = [
        Group(
            id=each,
            alarms=list(each),
            family="f",
            count=20,
            log10_i_fdep=1,
            dependence_factors=[0.1, 0.2, 0.3],
        )
        for each in ("ABC", "ACD")
    ]
    family = Family(id="f", groups=["ABC", "ACD"], alarms=list("ABCD"))
    model = describe(log, Model(interval_s=1800, alpha=0, intervals=99, groups=groups, families=[family]))
    [family] = model.families
    assert (family.alarms, family.delays_s, family.initiated) == (
        list("CADB"),
        [0, 60, 90, 200],
        [20, 10, 0, 0],
    )
    assert (family.seen, family.seen_whole, [each.seen for each in model.groups]) == (30, 10, [20, 20])
    assert dict(zip(model.groups[0].alarms, model.groups[0].dependence_factors, strict=True)) == {
        "A": 0.1,
        "B": 0.2,
        "C": 0.3,
    }
    assert family.occurrences[0] == model.groups[0].occurrences[0]
    assert family.occurrences[0].time > family.occurrences[1].time


def test_a_family_is_whole_only_on_one_site_as_its_groups_are():
    groups = [Group(id=each, alarms=list(each), family="f", count=5, log10_i_fdep=1) for each in ("AB", "AC")]
    groups.append(Group(id="across", alarms=list("AC"), count=5, log10_i_fdep=1, across=True))
    family = Family(id="f", groups=["AB", "AC"], alarms=list("ABC"))
    model = Model(interval_s=1800, alpha=0, intervals=9, groups=groups, families=[family], links=[("n", "s")])
    model = describe(log_of(at(0, "A", "B", site="n"), at(9, "C", site="s")), model)
    assert [(each.seen, each.seen_whole) for each in model.groups] == [(1, 1), (0, 0), (1, 1)]
    assert (model.families[0].seen, model.families[0].seen_whole) == (1, 0)


def test_the_counts_of_a_simulated_plant_agree_with_each_other():
    log = simulate(days=120, scale=0.2, blackouts=12).log
    model = describe(log, mine(log, Settings(), forecast=False))
    started = {each.component: each.incidents for each in initiators(log, model)}
    seen = {each.id: each.seen for each in model.groups}
    assert model.families
    for entry in (*model.groups, *model.families):
        assert entry.delays_s == sorted(entry.delays_s)
        assert entry.initiated[0] == max(entry.initiated) <= entry.seen > 0
        assert all(
            count <= started.get(alarm, 0) for alarm, count in zip(entry.alarms, entry.initiated, strict=True)
        )
    for family in model.families:
        assert (
            max(seen[each] for each in family.groups)
            <= family.seen
            <= sum(seen[each] for each in family.groups)
        )


def test_a_rare_start_of_serious_alarms_ranks_above_a_routine_one_and_counts_once_for_its_component():
    words = {
        "A": AlarmInfo(component="PUMP"),
        "A2": AlarmInfo(component="PUMP"),
        "TRIP": AlarmInfo(priority="critical"),
    }
    words["DONE"] = AlarmInfo(priority="low")
    routine = {"STATUS": 0, "DONE": 5}
    alarms = past({"A": 0, "A2": 0, "TRIP": 60}, *[routine] * 9, times=6)
    log = log_of(Alarm(each.time_ms, each.name, info=words.get(each.name)) for each in alarms)
    found = initiators(log, describe(log, mine(log, Settings(), forecast=False)))
    assert [(each.component, each.incidents, each.followers) for each in found] == [
        ("PUMP", 6, {"critical": 6}),
        ("STATUS", 54, {"low": 54}),
    ]
