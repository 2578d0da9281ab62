"""The stream of events, the OpenAPI document, and the probes."""

import json
import re
from contextlib import contextmanager
from itertools import islice

from tests.fdep.console.scenes import closed, warning
from tests.support.programs import ROOT


@contextmanager
def following(client, **headers):
    """Yields the stream's events, as (kind, cursor, data)."""

    def events(lines):
        for first in lines:
            kind, cursor, data = (line.partition(": ")[2] for line in (first, next(lines), next(lines)))
            next(lines)
            yield kind, cursor, json.loads(data)

    with client.stream("GET", "/api/events", headers=headers) as answer:
        yield events(answer.iter_lines())


def news(events, count):
    found = islice((each for each in islice(events, 30) if each[0] != "status"), count)
    return [(data.get("id", kind), cursor) for kind, cursor, data in found]


def test_the_stream_resumes_where_it_was_cut_off(plant, client):
    plant.tell(warning("before"))
    client.wait_open("before")
    with following(client) as events:
        assert next(events)[0] == "status"
        plant.tell(warning("a"))
        [(first, cursor)] = news(events, 1)
    plant.tell(warning("b", silenced="stale"), closed("a"))
    with following(client, **{"Last-Event-ID": cursor}) as events:
        assert [first, *(name for name, _ in news(events, 2))] == ["a", "b", "a"]


def test_a_cursor_that_is_no_longer_kept_is_told_of_the_gap(plant, client):
    plant.tell(warning())
    with following(client, **{"Last-Event-ID": "99-0"}) as events:
        assert [name for name, _ in news(events, 2)] == ["gap", "w1"]


def test_openapi_describes_what_is_answered(plant, client):
    plant.tell(warning())
    client.wait_open("w1")
    spec = client.json("/openapi.json")
    records = spec["components"]["schemas"]
    assert set(re.findall(r'"#/components/schemas/(\w+)"', json.dumps(spec))) <= set(records)
    checked = 0
    for path, operations in spec["paths"].items():
        assert all(operation["description"] for operation in operations.values())
        content = operations["get"]["responses"]["200"]["content"] if "get" in operations else {}
        # This plant has no incident to ask for.
        if (described := content.get("application/json")) and not path.startswith("/api/incidents/"):
            answer = client.json(path.replace("{id}", "w1" if "warnings" in path else "cooling"))
            if record := described["schema"].get("$ref"):
                assert set(answer) == set(records[record.split("/")[-1]]["properties"])
                checked += 1
    assert checked >= 10


def test_the_docs_list_every_request(client):
    pages = "\n".join((ROOT / "docs" / name).read_text() for name in ("api.md", "incident-records.md"))
    documented = set(re.findall(r"^\| `(\w+) (/api/[^`?]+)", pages, re.MULTILINE))
    paths = client.json("/openapi.json")["paths"]
    assert documented == {(method.upper(), path) for path in paths for method in paths[path]}


def test_probes_and_metrics(plant, client):
    plant.tell(warning())
    client.wait_open("w1")
    assert (client.get("/healthz").text, client.get("/readyz").text) == ("ok\n", "ok\n")
    assert "fdep_console_unacknowledged_warnings 1.0" in client.get("/metrics").text


def test_an_unknown_address_gets_a_page_or_json(client):
    page, answer = client.get("/groups/unknown"), client.get("/api/unknown")
    assert (page.status_code, answer.status_code) == (404, 404)
    assert "no such group" in page.text and "data-status" in page.text
    assert answer.json() == {"detail": "Not Found"}


def test_every_tab_leads_to_a_page_and_the_api_page_names_every_record(client):
    tabs = re.findall(r'href="(/\w*)"', client.get("/").text.partition("</nav>")[0])
    assert "/api" in tabs
    assert {client.get(tab).status_code for tab in tabs} == {200}
    records = re.findall(r'id="record-(\w+)"', client.get("/api").text)
    assert set(records) == set(client.json("/openapi.json")["components"]["schemas"])
