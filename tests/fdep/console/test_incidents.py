"""Incidents on the console: found, explained, and shown."""

import re
from datetime import UTC, datetime, timedelta

import msgspec
import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from alarmbus.incident import RecordedCause
from alarmbus.log import AlarmLog
from alarmbus.redis.checkpoints import Checkpoint, Checkpoints, open_field, open_value
from alarmbus.settings import Settings
from alarmbus.times import HOUR_MS, MINUTE_MS, now_ms
from fdep.analysis.replay import Replay
from fdep.console.rehearsal import Rehearsal
from tests.fdep.console.scenes import MemoryPlant, closed, console, now, warning
from tests.support.history import COOLING, cascade, history
from tests.support.incidents import incident
from tests.support.waiting import wait_until

FAN, DIP = ["FAN", "OIL", "TRIP"], ["DIP", "UPS"]
MARCH_3, MARCH_17 = (datetime(2026, 3, day, 3, 12, tzinfo=UTC) for day in (3, 17))
BELT = {"cause": "Tower fan belt", "remedy": "Start the standby fan"}
HOSTILE = """<img src=x onerror=alert(1)>"'{{7*7}}"""


def tell(plant, *incidents):
    """As a monitor or a replay does."""
    if isinstance(plant, MemoryPlant):
        plant.backend().incidents.update(incidents)
        return
    checkpoint, checkpoints = Checkpoint(1), Checkpoints(plant.store)
    for each in incidents:
        data = msgspec.json.encode(each)
        checkpoint.open_incidents[open_field("0", each.id)] = open_value(data) if each.open else None
        checkpoint.ended_incidents += [] if each.open else [data]
    assert checkpoints.write("0", checkpoints.claim("0").token, checkpoint) == "written"


def explain(client, incident, **body):
    return client.put(f"/api/incidents/{incident.id}/cause", json=body).raise_for_status().json()


def ids(client, **params):
    return [each["id"] for each in client.json("/api/incidents", **params)["incidents"]]


def test_a_recorded_cause_counts_at_once_is_audited_and_can_be_taken_back(plant, client):
    earlier, present = incident(FAN, MARCH_3), incident(FAN[:2], now(), is_open=True)
    tell(plant, earlier, incident(DIP, MARCH_17), present)

    def shown():
        return client.json(f"/api/incidents/{present.id}")

    assert (shown()["likely_cause"], [each["id"] for each in shown()["similar"]]) == (None, [earlier.id])
    assert explain(client, earlier, **BELT).items() >= BELT.items()
    assert shown()["likely_cause"].items() >= BELT.items()
    assert re.search(
        "Looks like: Tower fan belt.*as on.*03 Mar.*standby fan", client.get("/").text, re.DOTALL
    )
    (entry,) = client.json("/api/audit")["entries"]
    assert (entry["action"], entry["incident"], entry["user"]) == ("record_cause", earlier.id, "local")

    assert explain(client, present, cause=" tower  FAN belt")["cause"] == "Tower fan belt"
    assert client.json("/api/causes") == [BELT | {"incidents": 2}]
    explain(client, earlier, cause="")
    assert shown()["likely_cause"] is None


def test_a_cause_outlives_the_console_and_follows_its_incident_through_a_merger(plant):
    small, large = incident(DIP, now(), is_open=True), incident(FAN, now(), is_open=True)
    tell(plant, small, large)
    with console(plant) as client:
        explain(client, small, cause="Storm")
    tell(plant, replace(small, open=False, merged_into=large.id), replace(large, open=False))
    with console(plant) as client:
        assert ids(client) == ids(client, cause="Storm") == [large.id]
        assert client.get(f"/incidents/{small.id}").headers["location"] == f"/incidents/{large.id}"
        assert client.json("/api/causes")[0]["incidents"] == 1


def test_incidents_are_found_by_time_words_and_exact_names(plant):
    fan, dip = incident(FAN, MARCH_3), incident(DIP, MARCH_17, "south")
    numeric = incident(["3", "31"], now() - timedelta(hours=20), is_open=True)
    tell(plant, dip, fan, numeric)
    with console(plant, timezone="Europe/Zurich") as client:
        explain(client, fan, **BELT)
        for asked in (
            {"day": "2026-03-03"},
            {"day": "2026-03-03", "at": "04:40"},
            {"q": "standby compressors"},
        ):
            assert ids(client, **asked) == [fan.id]
        for asked in {"site": "south"}, {"alarm": "UPS"}, {"q": "BATTERY south"}:
            assert ids(client, **asked) == [dip.id]
        for asked in {"open": True}, {"alarm": "3"}, {"at": numeric.start.strftime("%H:%MZ")}:
            assert ids(client, **asked) == [numeric.id]
        assert ids(client, day="2026-03-03", at="03:12") == ids(client, alarm="1") == []
        assert "under way then" in client.get("/incidents?day=2026-03-03&at=04:13").text

        first = client.json("/api/incidents", limit=2)
        assert (first["total"], ids(client, before=first["next"])) == (3, [fan.id])


def test_bad_requests_are_refused_with_the_reason(plant, client):
    tell(plant, known := incident(FAN, MARCH_3))
    refused = client.put(f"/api/incidents/{known.id}/cause", json={"cause": " ", "remedy": "Kick it"})
    assert "a remedy needs a cause" in refused.json()["detail"]
    assert client.put("/api/incidents/nothing/cause", json=BELT).status_code == 404
    for query in "before=junk", "at=noon", "day=0001-01-01&at=00:00":
        assert client.get(f"/api/incidents?{query}").status_code == 422


def test_it_tells_what_was_foreseen_and_how_a_similar_incident_differs(plant, client):
    earlier, later = incident(FAN, MARCH_3), incident([*FAN, "UPS"], MARCH_17)
    tell(plant, earlier, later)
    its_own = {"raised": MARCH_17, "seen_after_s": [0, 60], "missed": ["DIP", "TRIP"]}
    plant.tell(
        closed("own", outcome="partial", **its_own),
        closed("elsewhere", site="south", **its_own),
        closed("before", ["FAN", "TRIP"], raised=MARCH_17 - timedelta(hours=1)),
    )
    assert client.json(f"/api/incidents/{later.id}/warnings") == {
        "ids": ["own"],
        "foreseen": [{"site": "north", "alarm": "OIL"}],
        "missed": [{"site": "north", "alarm": "DIP"}],
    }
    page = client.get(f"/incidents/{later.id}").text
    assert re.findall("✓ foreseen|not foreseen|first out", page) == [
        "first out",
        "✓ foreseen",
        *["not foreseen"] * 2,
    ]
    differing = [row for row in page.split('<tr id="compared-')[1:] if "<mark>–" in row]
    assert len(differing) == 1 and "UPS on battery" in differing[0]


def test_a_rehearsal_knows_the_incidents_before_it_and_no_cause_ahead_of_its_time():
    start_ms = now_ms()
    past = history()
    log = AlarmLog.from_alarms([*past, *cascade(COOLING, start_ms)])
    firsts_ms = [each.time_ms for each in past if each.name == COOLING[0]]
    causes = [RecordedCause(at, at + MINUTE_MS, "Belt") for at in firsts_ms]
    causes.append(RecordedCause(start_ms, start_ms + MINUTE_MS, "Bearing"))
    rehearsal, plant = Rehearsal(Replay(log, Settings(), start_ms), 1, causes), MemoryPlant()
    plant.backend = lambda: rehearsal.backend
    with console(plant) as client:
        rehearsal.run_until(start_ms + 3 * MINUTE_MS)
        (present,) = client.json("/api/incidents", open=True)["incidents"]
        assert (present["cause"], present["likely_cause"]["cause"]) == (None, "Belt")
        assert not rehearsal.ended
        rehearsal.run_until(start_ms + 24 * HOUR_MS)
        assert rehearsal.ended and ids(client, cause="Bearing") == [present["id"]]


@pytest.mark.parametrize("width", [1366, 390])
def test_an_operator_opens_a_line_and_records_an_earlier_cause_in_a_few_clicks(redis_plant, screens, width):
    start = now() - timedelta(minutes=2)
    earlier, other = incident(FAN, MARCH_3), incident([HOSTILE, "UPS"], MARCH_17, HOSTILE)
    tell(redis_plant, earlier, other, present := incident(FAN[:2], start, is_open=True))
    redis_plant.tell(warning(raised=start))
    with redis_plant.beating(), console(redis_plant) as client:
        explain(client, earlier, **BELT)
        explain(client, other, cause=HOSTILE, remedy=f"No {HOSTILE}")
        page = screens.open(client.base_url, width)
        line = page.locator(".incident")
        line.locator("summary").click()
        expect(line).to_contain_text(re.compile("Looks like: Tower fan belt.*1 open warning", re.DOTALL))
        button = line.get_by_role("button", name="Record cause")
        button.hover()
        place = button.bounding_box()

        tell(redis_plant, incident(FAN, start, is_open=True), incident(DIP, now(), "south", is_open=True))
        expect(line).to_have_count(2)
        expect(line.first).to_contain_text("Compressor tripped")
        assert page.locator(f"#incident-{present.id} button").bounding_box() == place

        page.mouse.down()
        page.mouse.up()
        expect(page.get_by_label("What helped")).to_have_value(BELT["remedy"])
        page.locator("#cause").get_by_role("button", name=HOSTILE).click()
        expect(page.get_by_label("What helped")).to_have_value(f"No {HOSTILE}")
        page.keyboard.press("Enter")
        wait_until(lambda: ids(client, cause=HOSTILE) == [present.id, other.id])

        for path in "/", "/incidents", f"/incidents/{present.id}", f"/incidents/{other.id}", "/audit":
            page.goto(str(client.base_url.join(path)))
            expect(page.locator("main")).to_contain_text(HOSTILE)
            expect(page.locator("[onerror]")).to_have_count(0)
            assert page.evaluate("document.documentElement.scrollWidth") == width, path


def test_alarms_and_sites_that_are_numbers_are_told_apart(plant, client):
    numbered = incident(["10", "5"], MARCH_3, site="122")
    tell(plant, replace(numbered, sites=["122", "397"]))
    words = " ".join(re.sub("<.*?>", "", client.get(f"/incidents/{numbered.id}").text).split())
    assert "Alarm 5 on site 122" in words
