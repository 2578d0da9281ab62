import csv
import io
from datetime import UTC, datetime

import pytest

from alarmbus.redis.journal import Journal
from tests.fdep.console.scenes import closed, console, warning


def ids(client, **params):
    return [each["id"] for each in client.json("/api/history", **params)["warnings"]]


def exported(client, delimiter=",", **params):
    text = client.get("/api/history.csv", params=params).raise_for_status().content.decode("utf-8-sig")
    return list(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter))


def test_an_empty_history_can_be_searched(client):
    assert client.json("/api/history", q="fan") == {"total": 0, "warnings": [], "next": None, "matched": {}}
    assert len(exported(client)) == 1


def test_pages_hold_still_while_more_warnings_close(plant, client):
    plant.tell(*(closed(f"w{number}") for number in range(5)), warning("open"))
    first = client.json("/api/history", limit=2)
    plant.tell(closed("newer"))
    second = client.json("/api/history", limit=3, before=first["next"])
    assert [each["id"] for each in first["warnings"] + second["warnings"]] == ["w4", "w3", "w2", "w1", "w0"]
    assert (first["total"], second["total"], second["next"]) == (5, 6, None)


def test_the_latest_to_be_raised_comes_first_whenever_it_closed(plant, client):
    hours = {"a": 9, "b": 7, "c": 9, "d": 8}
    plant.tell(*(closed(name, raised=datetime(2026, 3, 1, hour, tzinfo=UTC)) for name, hour in hours.items()))
    first = client.json("/api/history", limit=1)
    assert (first["warnings"][0]["id"], ids(client, before=first["next"])) == ("c", ["a", "d", "b"])


def test_search_finds_the_plants_words_names_sites_and_days(plant):
    late_evening = datetime(2026, 3, 1, 23, 30, tzinfo=UTC)
    plant.tell(
        closed("a", time=late_evening),
        closed("b", ["DIP"], "expired", missed=["UPS"], groups=["mains"], site="south", priority="low"),
    )
    with console(plant, timezone="Europe/Zurich") as client:
        client.patch("/api/groups/mains", json={"name": "Brown-out"})
        for asked in {"q": "BATTERY"}, {"q": "brown south"}, {"outcome": "expired"}, {"group": "mains"}:
            assert ids(client, **asked) == ["b"]
        for asked in {"q": "compressors"}, {"site": "north"}, {"priority": "high"}, {"q": "confirmed"}:
            assert ids(client, **asked) == ["a"]
        assert ids(client, q="brown north") == ids(client, until="2026-03-01") == []
        assert ids(client, since="2026-03-02", until="2026-03-02") == ["a"]
        assert ids(client, since="0001-01-01", until="9999-12-31", q="") == ["b", "a"]
        assert client.json("/api/warnings/b")["missed"][0]["text"] == "UPS on battery"
        assert client.get("/api/history?before=junk").status_code == 422


def test_a_numeric_alarm_is_found_exactly_and_each_row_says_why(plant, client):
    plant.tell(
        closed("fired", ["3", "17"], groups=["g3f"]),
        closed("missed", ["8"], "expired", missed=["3"]),
        closed("others", ["13", "31"], groups=["g3f"]),
        closed("sited", ["FAN", "OIL"], site="point3"),
    )
    assert ids(client, alarm="3") == ["missed", "fired"]
    assert client.json("/api/history", q="3")["matched"] == {
        "fired": ["alarm 3, which fired"],
        "missed": ["alarm 3, which never came"],
        "sited": ["site point3"],
    }
    assert (
        "Matched alarm OIL (Oil too hot, Compressors, HP1), which fired" in client.get("/history?q=hp1").text
    )
    assert ids(client, q="g3f") == ["others", "fired"]


def test_a_warning_is_filed_under_its_peak_priority(plant, client):
    plant.tell(closed(priority="low", peak_priority="critical"))
    assert (ids(client, priority="critical"), ids(client, priority="low")) == (["w1"], [])
    assert client.json("/api/warnings/w1")["priority"] == exported(client)[1][5] == "critical"


def test_a_cascades_history_holds_the_warnings_of_its_former_ids(plant, client):
    plant.tell(
        closed("former", ["FAN", "OIL", "UPS"], groups=["gone"]),
        closed("unlike", ["DIP", "OIL"], groups=["gone too"]),
        closed("another's", ["FAN", "OIL"], groups=["mains"]),
        closed("own"),
    )
    assert ids(client, group="cooling") == ["own", "former"]


def test_the_export_holds_every_match(plant, client):
    plant.tell(*(closed(f"w{number}", site=f"site{number % 2}") for number in range(1200)))
    assert [row[0] for row in exported(client, site="site1")[1:]] == [
        f"w{each}" for each in range(1199, 0, -2)
    ]
    plant.tell(
        closed("rare", site="far"), *(closed(f"x{number}") for number in range(20)), closed(site="far")
    )
    assert [row[0] for row in exported(client, site="far")[1:]] == ["w1", "rare"]


def test_the_export_lists_alarms_in_order_of_time(plant, client):
    plant.tell(closed(seen=["FAN", "TRIP", "OIL"], seen_after_s=[0, 9, 4], missed=["UPS"]))
    assert exported(client)[1][8:12] == ["cooling", "FAN | OIL | TRIP", "OIL | TRIP", "UPS"]


@pytest.mark.parametrize("delimiter", ",;\t")
def test_no_cell_of_the_export_is_a_formula(plant, client, delimiter):
    texts = [
        "=1+1",
        "+1",
        "-1",
        "@SUM(A1)",
        " =1",
        "\t=1",
        "\r=1",
        "a\n=1",
        "a;=1",
        'a;"=1',
        "a\t=1",
        "\uff1d1",
    ]
    for number, text in enumerate(texts):
        plant.tell(warning(f"w{number}", [text]))
        client.post(f"/api/warnings/w{number}/acknowledge", json={"note": text}).raise_for_status()
        plant.tell(closed(f"w{number}", [text, text + "2"], site=text))
    rows = exported(client, delimiter)
    assert len(rows) == len(texts) + 1
    assert [cell for row in rows for cell in row if cell.lstrip().startswith(tuple("=+-@\uff1d"))] == []
    assert exported(client)[-1][-1] == "'=1+1"


def test_the_index_follows_retention_a_restore_and_an_emptied_redis(redis_plant, store):
    key = Journal(store).closed.key
    with console(redis_plant) as client, store.access() as redis:
        redis_plant.tell(closed("a", site="south"), closed("b"), closed("c", site="south"))
        backup = redis.dump(key)
        redis_plant.tell(closed("d"))
        assert ids(client) == ["d", "c", "b", "a"]
        redis.xtrim(key, maxlen=2, approximate=False)
        assert (ids(client, site="south"), client.json("/api/history")["total"]) == (["c"], 2)
        redis.restore(key, 0, backup, replace=True)
        assert (ids(client, site="south"), client.json("/api/history")["total"]) == (["c", "a"], 3)
        redis.delete(key)
        redis_plant.tell(closed("e"))
        assert (ids(client), client.json("/api/history")["total"]) == (["e"], 1)
