"""The console as a process beside the real miner and monitor."""

from playwright.sync_api import expect

from alarmbus.times import MINUTE_MS, now_ms
from tests.support.browser import Screens, chromium
from tests.support.history import COOLING, cascade, history, messages, write_log
from tests.support.waiting import wait_until


def test_an_alarm_on_kafka_reaches_the_screen_and_a_shelf_reaches_the_topic(system, tmp_path):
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
        system.kafka.send(system.topic, messages(cascade(COOLING, now_ms() - MINUTE_MS)[:1]))
        expect(page.locator(".warning .awaited .alarm")).to_have_text(list(COOLING[1:]))

        page.get_by_role("button", name="Shelve").click()
        page.keyboard.type("trip test\n")
        expect(page.locator(".warning")).to_have_count(0)
        wait_until(lambda: system.warnings()[-1]["silenced"] == "shelved")
        monitor.kill()
        expect(banner).to_contain_text("The monitor is down")

    assert console.stop() == 0
    again = system.start("console").wait_ready()
    assert again.get("/api/shelves").json()["hidden"] == 1
