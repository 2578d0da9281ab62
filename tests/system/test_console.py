"""The console as a process beside the real miner and monitor."""

import httpx
from playwright.sync_api import expect

from alarmbus.times import now_ms
from tests.support.browser import Screens, chromium
from tests.support.history import COOLING, cascade, history, messages, write_log
from tests.support.waiting import wait_until


def test_an_alarm_on_kafka_reaches_the_screen_and_maintenance_and_a_shelf_reach_the_topic(system, tmp_path):
    system.create_topic()
    console = system.start("console", console__max_feed_silence="4s").wait_ready()
    with chromium() as browser, Screens(browser) as screens:
        page = screens.open(console.url)
        banner = page.locator("#banner")
        expect(banner).to_contain_text("No model")
        expect(banner).to_contain_text("The monitor is down")

        system.run("import", write_log(tmp_path / "past.jsonl", history()))
        system.run("run", "miner", "--once")
        monitor = system.start("monitor").wait_ready()
        expect(banner.locator("li")).to_contain_text(["The alarm feed is silent"])

        def calm_after_a_heartbeat():
            system.kafka.send(system.topic, [{"value": b'{"heartbeat": true}'}])
            return page.get_by_text("No open warnings").is_visible()

        wait_until(calm_after_a_heartbeat, every=0.5)
        system.kafka.send(system.topic, messages(cascade(COOLING, now_ms())[:1]))
        expect(page.locator(".warning .awaited .alarm")).to_have_text(list(COOLING[1:]))

        with httpx.Client(base_url=console.url, trust_env=False) as api:
            work = {"alarms": list(COOLING), "duration": "1h", "reason": "overhaul"}
            declared = api.post("/api/maintenance", json=work).raise_for_status().json()
            wait_until(lambda: system.warnings()[-1]["silenced"] == "maintenance")
            expect(page.locator(".warning")).to_have_count(0)
            api.delete(f"/api/maintenance/{declared['id']}").raise_for_status()
            wait_until(lambda: system.warnings()[-1]["silenced"] != "maintenance")

        page.get_by_role("button", name="Shelve").click()
        page.keyboard.type("trip test\n")
        expect(page.locator(".warning")).to_have_count(0)
        wait_until(lambda: system.warnings()[-1]["silenced"] == "shelved")
        monitor.kill()
        expect(banner).to_contain_text("The monitor is down")

    assert console.stop() == 0
    again = system.start("console").wait_ready()
    assert again.get("/api/shelves").json()["hidden"] == 1
