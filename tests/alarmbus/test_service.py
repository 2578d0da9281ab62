import json
import logging
import socket
import sys

import httpx
import pytest

from alarmbus.errors import FdepError
from alarmbus.service import Service
from alarmbus.service.http import serving
from alarmbus.service.logs import JsonFormat, TextFormat, log_lines
from alarmbus.settings.service import ServiceSettings
from tests.support.waiting import wait_until


@pytest.fixture
def service():
    return Service("miner", ServiceSettings(stall_after="1s"))


def test_readiness_names_each_problem_and_logs_it_once(service, caplog):
    assert service.answer("/readyz").body == b"starting: the service is starting\n"
    service.beat()
    for _ in range(3):
        service.problems.report("redis", "away\nfor now")

    assert service.answer("/readyz")[::2] == (503, b"redis: away\\x0afor now\n")
    assert service.answer("/healthz").status == 200
    assert service.registry.get_sample_value("fdep_problem", {"problem": "redis"}) == 1
    assert len(caplog.records) == 1

    service.problems.clear("redis")

    assert service.answer("/readyz").status == 200
    assert service.registry.get_sample_value("fdep_ready") == 1


def test_a_problem_that_is_held_outlasts_its_cause(service):
    service.problems.report("offsets_lost", "gone", hold_s=3600)
    service.problems.clear("offsets_lost")
    assert service.problems.current() == {"offsets_lost": "gone"}

    service.problems.report("offsets_lost", "gone", hold_s=0.01)
    wait_until(
        lambda: service.problems.clear("offsets_lost") or "offsets_lost" not in service.problems.current()
    )


def test_a_loop_that_stops_turning_is_unhealthy_and_unready(service):
    service.beat()

    wait_until(lambda: service.answer("/healthz").status == 503)

    assert service.answer("/readyz").body.startswith(b"stalled")
    assert service.registry.get_sample_value("fdep_ready") == 0
    service.beat()
    assert service.answer("/healthz").status == 200


def test_a_silent_client_does_not_hold_up_a_scrape(service):
    with serving(ServiceSettings().host, 0, service.answer) as url:
        assert url.startswith("http://127.0.0.1:")
        with socket.create_connection(("127.0.0.1", httpx.URL(url).port)):
            assert "fdep_ready 0.0" in httpx.get(f"{url}/metrics?x=1").text
        assert httpx.get(f"{url}/other").status_code == 404


def test_a_port_in_use_is_a_clear_error(service):
    with serving("127.0.0.1", 0, service.answer) as url, pytest.raises(FdepError, match="in use; see --port"):
        serving("127.0.0.1", httpx.URL(url).port, service.answer).__enter__()


def test_the_plants_text_cannot_forge_a_log_line():
    text = "PUMP\n2026 ERROR forged\x1b[2J"
    try:
        raise ValueError(text)
    except ValueError:
        record = logging.makeLogRecord(
            {
                "msg": "saw %s",
                "args": (text,),
                "levelname": "INFO",
                "site": "north",
                "exc_info": sys.exc_info(),
            }
        )

    first, *rest = TextFormat().format(record).split("\n")
    assert first.endswith("saw PUMP\\x0a2026 ERROR forged\\x1b[2J")
    assert all(line.startswith("    ") and "\x1b" not in line for line in rest)
    [line] = JsonFormat("miner").format(record).splitlines()
    assert json.loads(line).items() >= {"message": f"saw {text}", "site": "north", "level": "info"}.items()


def test_lines_logged_together_read_as_if_logged_one_by_one(caplog):
    logger, lines = logging.getLogger("monitor"), [("first\nforged", {"seq": 0}), ("100%s", {"seq": 1})]
    with caplog.at_level(logging.INFO, logger.name):
        log_lines(logger, [])
        log_lines(logger, lines)
        for message, fields in lines:
            logger.info("%s", message, extra=fields)
    together, *apart = caplog.records
    for record in apart:
        record.created = together.created

    for form in (TextFormat(), JsonFormat("monitor")):
        assert form.format(together).split("\n") == [form.format(record) for record in apart]
