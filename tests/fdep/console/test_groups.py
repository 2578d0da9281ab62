from msgspec.structs import replace

from alarmbus.warning import Tally
from tests.fdep.console.scenes import GROUPS, model, warning
from tests.support.waiting import wait_until


def ids(client, **params):
    return [each["id"] for each in client.json("/api/groups", **params)["groups"]]


def test_groups_are_ranked_searched_and_paged(client):
    client.patch("/api/groups/mains", json={"name": "Brown-out"})
    assert ids(client) == ["cooling", "mains"]
    assert ids(client, limit=1, offset=1) == ids(client, q="BROWN ups") == ["mains"]
    assert ids(client, q="hp1 cooling") == ids(client, q="too hot") == ["cooling"]
    assert ids(client, q="brown oil") == []
    assert client.get("/api/groups?limit=501").status_code == 422


def test_a_group_shows_its_initiator_its_systems_and_its_live_score(plant, client):
    plant.score("cooling", Tally(3, 1))
    wait_until(lambda: client.json("/api/groups/cooling")["hits"])
    group = client.json("/api/groups/cooling")
    assert (group["hits"], group["misses"], group["priority"]) == (3, 1, "critical")
    assert (group["initiator"]["component"], group["systems"]) == ("TOWER", ["Cooling", "Compressors"])
    assert [each["after"] for each in group["members"]] == [None, "FAN", "OIL"]
    assert "75%" in client.get("/groups/cooling").text


def test_a_group_lists_and_is_found_by_its_rare_companions(plant, client):
    published = model()
    published.groups[1] = replace(published.groups[1], companions=["LIFT.STUCK"])
    plant.publish(published)
    client.wait_model(2)
    assert ids(client, q="lift") == ["mains"]
    assert "LIFT.STUCK" in client.get("/groups/mains").text


def test_a_family_stands_in_place_of_its_groups(plant, client):
    plant.publish(model(families={"flood": ["cooling", "mains"]}))
    plant.score("cooling", Tally(3, 1))
    plant.score("mains", Tally(2, 0))
    client.wait_model(2)
    wait_until(lambda: client.json("/api/groups/flood")["hits"] == 5)
    assert ids(client) == ids(client, q="battery") == ["flood"]
    assert ids(client, family="flood") == ["cooling", "mains"]
    assert client.json("/api/groups/flood")["size"] == 5


def test_notes_survive_a_mining_that_adds_and_drops_groups(plant, client):
    assert client.json("/api/changes") == {"version": 1, "previous": None, "added": [], "dropped": []}
    client.put("/api/groups/mains/mute", json={"muted": True})
    client.patch("/api/groups/cooling", json={"name": "Loss of cooling", "guidance": "Start fan 2."})
    client.patch("/api/groups/cooling", json={"guidance": "Start fan 3."})
    plant.publish(model({"cooling": [*GROUPS["cooling"], "VALVE"], "air": ["DRYER", "AIR"]}))
    plant.tell(warning())
    client.wait_model(2)
    client.wait_open("w1")
    changes = client.json("/api/changes")
    assert [[each["title"] for each in changes[kind]] for kind in ("added", "dropped")] == [
        ["DRYER"],
        ["Voltage dip"],
    ]
    shown = client.json("/api/warnings/w1")
    assert (shown["title"], shown["guidance"]) == ("Loss of cooling", ["Start fan 3."])
    assert client.get("/api/groups/mains").status_code == 404
    assert client.put("/api/groups/mains/mute", json={"muted": False}).is_success


def test_a_number_finds_that_alarm_and_not_every_name_or_id_with_the_digit(plant, client):
    plant.publish(model({"g1": ["3", "8"], "g3f": ["13", "31"]}))
    client.wait_model(2)
    assert (ids(client, q="3"), ids(client, q="g3f")) == (["g1"], ["g3f"])
