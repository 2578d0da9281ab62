"""Recognising an incident, and giving it a cause."""

import random

import pytest
from msgspec.structs import replace

from alarmbus.incident import FirstOut, Incident, IncidentAlarm, RecordedCause
from alarmbus.times import DAY_MS, HOUR_MS, MINUTE_MS, to_datetime
from alarmcast.incidents.causes import match_causes
from alarmcast.incidents.differences import Differences, differences
from alarmcast.incidents.library import IncidentLibrary

BELT = {"fan": 0, "basin": 120, "oil": 400, "trip": 1500}
PUMP = {"fan": 0, "basin": 120, "oil": 400, "flow": 900, "seal": 1000, "leak": 1500}


def incident(day, script, cause=None, remedy=None, site=""):
    return Incident(
        id=f"day{day}",
        start=to_datetime(day * DAY_MS),
        end=to_datetime(day * DAY_MS + 1000 * max(script.values())),
        sites=[site],
        first=[FirstOut(site, next(iter(script)))],
        activations=len(script),
        alarms=list(script),
        cause=cause,
        remedy=remedy,
        timeline=[
            IncidentAlarm(site=site, alarm=alarm, spans=[(after_s, None)])
            for alarm, after_s in script.items()
        ],
    )


def test_only_earlier_incidents_are_similar_the_closest_and_latest_first():
    incidents = [
        incident(day, each) for day, each in enumerate([BELT, BELT, PUMP, {"x": 0, "y": 1}, BELT, BELT])
    ]
    found = IncidentLibrary(incidents).recognise(incidents[4])
    assert [each.id for each in found.similar] == ["day1", "day0", "day2"]
    assert (found.similar[0].similarity, found.likely_cause) == (1, None)
    assert IncidentLibrary(incidents).recognise(incidents[0]).similar == []


def test_a_cause_counts_at_once_and_can_be_taken_back():
    library, today = IncidentLibrary([incident(0, BELT), incident(1, PUMP, "Seal")]), incident(9, BELT)
    library.set_cause("day0", "Belt", "Tighten it")
    likely = library.recognise(today).likely_cause
    assert (likely.cause, likely.remedy) == ("Belt", "Tighten it")
    library.set_cause("day0", None)
    library.remove(["day1"])
    assert library.recognise(today).likely_cause is None


def test_an_unlike_incident_gets_no_cause():
    library = IncidentLibrary(incident(day, BELT, "Belt") for day in range(20))
    assert library.recognise(incident(30, {"fan": 0, "door": 5, "smoke": 9})).likely_cause is None


def test_a_kind_that_people_never_gave_a_cause_does_not_borrow_that_of_its_neighbour():
    told = [incident(day, BELT, "Belt") for day in range(0, 40, 2)]
    untold = [incident(day, PUMP) for day in range(1, 40, 2)]
    assert IncidentLibrary(told).recognise(incident(50, PUMP)).likely_cause.cause == "Belt"
    assert IncidentLibrary(told + untold).recognise(incident(50, PUMP)).likely_cause is None


def test_judging_by_the_first_minutes_sees_nothing_later():
    library = IncidentLibrary([incident(0, BELT, "Belt"), incident(1, PUMP | {"oil": 500}, "Seal")])
    belt, pump = (library.recognise(incident(9, each), first_s=600) for each in (BELT, PUMP))
    assert (belt.similar, belt.likely_cause) == (pump.similar, pump.likely_cause)
    assert library.recognise(incident(9, PUMP)).likely_cause.cause == "Seal"


def test_answers_stay_the_same_after_most_incidents_are_removed():
    incidents = [incident(day, BELT | {f"extra{day % 7}": 1500}, f"cause{day % 7}") for day in range(400)]
    library, today = IncidentLibrary(incidents), replace(incidents[3], start=to_datetime(500 * DAY_MS))
    library.remove(each.id for each in incidents[:380])
    assert len(library) == 20
    assert library.recognise(today) == IncidentLibrary(incidents[380:]).recognise(today)


@pytest.mark.parametrize("first_s", [None, 300])
@pytest.mark.parametrize("max_kept", [None, 40])
def test_many_at_once_are_each_recognised_as_by_a_library_of_what_was_then_kept(first_s, max_kept):
    chance, incidents = random.Random(0), []
    for day in range(300):
        cause, script = chance.choice([("Belt", BELT), ("Seal", PUMP), (None, {"x": 0, "y": 90})])
        script = {alarm: after_s * chance.choice([1, 2]) for alarm, after_s in script.items()}
        script = dict(sorted((script | {f"extra{day % 9}": 50}).items(), key=lambda each: each[1]))
        incidents.append(incident(day, script, cause if day % 4 == 0 else None))
    found = {each.id: each for each in IncidentLibrary(incidents).recognise_all(incidents, first_s, max_kept)}
    assert len(found) == 300 and sum(bool(each.likely_cause) for each in found.values()) > 50
    for day in range(0, 300, 7):
        untold = [each for each in incidents[:day] if not each.cause][-(max_kept or day) :]
        kept = [each for each in incidents[:day] if each.cause or each in untold]
        alone, together = IncidentLibrary(kept).recognise(incidents[day], first_s), found[f"day{day}"]
        assert [each.similarity for each in together.similar] == [each.similarity for each in alone.similar]
        assert {each.id for each in together.similar} <= {each.id for each in kept}
        assert max_kept or together == replace(alone, similar=together.similar)


def test_differences():
    assert differences(incident(1, BELT | {"oil": 1400}), incident(0, PUMP)) == Differences(
        ["trip"], ["flow", "seal", "leak"], {"oil": 1000}
    )


@pytest.mark.parametrize(
    ("start_min", "end_min", "site", "matches"),
    [
        (-60, 1, None, True),
        (28, 90, "north", True),
        (31, 90, None, False),
        (-9, -1, None, False),
        (0, 9, "south", False),
    ],
)
def test_a_row_of_the_downtime_log_goes_to_the_incidents_that_it_touches(start_min, end_min, site, matches):
    row = RecordedCause(DAY_MS + start_min * MINUTE_MS, DAY_MS + end_min * MINUTE_MS, "Belt", site)
    assert match_causes([incident(1, BELT, site="north")], [row]) == ({"day1": row} if matches else {})


def test_of_two_rows_the_one_that_starts_nearer_wins():
    rows = [RecordedCause(0, 9 * DAY_MS, "Overhaul"), RecordedCause(DAY_MS, DAY_MS + HOUR_MS, "Belt")]
    found = match_causes([incident(1, BELT), incident(2, BELT)], rows)
    assert {key: row.cause for key, row in found.items()} == {"day1": "Belt", "day2": "Overhaul"}
