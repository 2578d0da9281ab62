import subprocess
from collections import Counter
from random import Random
from zoneinfo import ZoneInfo

import pytest
from playwright.sync_api import expect

from alarmbus.alarm import Alarm, AlarmInfo
from alarmbus.log import AlarmLog
from alarmbus.settings import Settings
from alarmbus.times import DAY_MS, HOUR_MS, SECOND_MS, to_ms
from fdep.analysis.backtest import backtest
from fdep.analysis.load import PERIOD_MS, alarm_load
from fdep.report import default_since, report
from fdep.report.activity import activity
from fdep.report.sensitivity import sensitivity
from tests.fdep.terminal import on_a_terminal
from tests.support.browser import Screens, chromium
from tests.support.history import COOLING, POWER, history, write_log
from tests.support.plants import past
from tests.support.system import FDEP

END_MS = 1_772_352_000_000
HOSTILE = "</style></svg><img src=x onerror=alert(1)><script>alert(2)</script>"


def run(*arguments):
    return subprocess.run(
        [*FDEP, "report", *map(str, arguments)], capture_output=True, text=True, check=False
    )


def test_the_report_is_one_inert_file_with_every_part(tmp_path):
    words = AlarmInfo(HOSTILE, "high", HOSTILE, HOSTILE)
    alarms = history((HOSTILE, *COOLING), 90, END_MS) + history(POWER, 60, END_MS, seed=1)
    alarms = [Alarm(each.time_ms, each.name, info=words) if each.name == HOSTILE else each for each in alarms]
    _, shown = on_a_terminal(
        "report", write_log(tmp_path / "log.jsonl", alarms), "-o", tmp_path / "report.html"
    )
    assert "Reporting" in shown
    log = AlarmLog.from_alarms(alarms)
    tested = backtest(log, Settings(), default_since(log), thresholds=())
    with chromium() as browser, Screens(browser) as screens:
        page = screens.open((tmp_path / "report.html").as_uri())
        expect(page.locator("script, img, link, [src]")).to_have_count(0)
        expect(page.locator("#cascades summary b")).to_have_text([HOSTILE, POWER[0]])
        expect(page.locator("#cascades .diagram .arrow")).to_have_count(4)
        expect(page.locator("#initiators tbody th")).to_have_text([HOSTILE, POWER[0]])
        expect(page.locator("#backtest .chosen td").first).to_have_text(f"{tested.announcements_per_day:.2f}")
        expect(page.locator("#backtest .point")).to_have_count(len(tested.calibration))
        expect(page.locator(".plot")).to_have_count(5)
        expect(page.locator("#cascades summary").first).to_contain_text("100% of")
        expect(page.locator("#coverage tbody th").first).to_contain_text("All of high priority")
        expect(page.locator("#incidents tbody th").first).to_contain_text(HOSTILE)
        expect(page.locator("#advice tbody")).to_contain_text(f"followed {POWER[0]}", ignore_case=True)
        expect(page.locator("#links")).to_have_count(0)


def test_a_flood_on_linked_sites_fits_a_phone_and_is_open_on_paper(tmp_path):
    flood = [f"SUBSTATION_NORTH.FEEDER_{number:02}.UNDERVOLTAGE" for number in range(40)]
    alarms = past(dict(zip(flood, range(0, 200, 5), strict=True)), times=12, site="north")
    alarms += past({"LINK_DOWN": 240}, times=12, site="south")
    (tmp_path / "links.csv").write_text("site,neighbour\nnorth,south\n")
    settings = Settings(mining={"links": str(tmp_path / "links.csv")})
    (tmp_path / "report.html").write_text(report(AlarmLog.from_alarms(alarms), settings, ["log"]), "utf-8")
    with chromium() as browser, Screens(browser) as screens:
        page = screens.open((tmp_path / "report.html").as_uri(), width=390)
        expect(page.locator("#links dd")).to_have_text(["south", "north"])
        expect(page.locator("#links")).to_contain_text("as given")
        expect(page.locator("#cascades").get_by_text("crosses a link").first).to_be_attached()
        too_wide = "all => all.filter(each => each.scrollWidth > each.clientWidth + 1).length"
        assert page.locator("html, .panel").evaluate_all(too_wide) == 0
        assert page.locator(".plot text").first.bounding_box()["height"] >= 11
        page.emulate_media(media="print")
        expect(page.locator("#cascades .timeline").first).to_be_visible()
        expect(page.locator("main")).to_have_css("display", "block")


@pytest.mark.parametrize("times_ms", [[END_MS], [END_MS, END_MS + 1], [0, END_MS]])
def test_a_log_with_nothing_to_find_still_gets_its_load(times_ms):
    page = report(AlarmLog.from_alarms(Alarm(time_ms, "LONELY") for time_ms in times_ms), Settings(), ["log"])
    assert "No alarms fired together" in page and "LONELY" in page


def activity_of(times_ms, zone="UTC"):
    return activity(AlarmLog.from_alarms(Alarm(time_ms, "A") for time_ms in times_ms), ZoneInfo(zone))


@pytest.mark.parametrize("strays_ms", [[0], [END_MS + 9000 * DAY_MS], [0, 5000, END_MS + 40 * DAY_MS]])
def test_stray_dates_are_named_and_leave_the_plot_as_it_was(strays_ms):
    times_ms = range(END_MS - 30 * DAY_MS, END_MS, HOUR_MS)
    clean, found = activity_of(times_ms), activity_of([*times_ms, *strays_ms])
    assert (found.per, found.bars, found.ticks, found.last) == ("day", clean.bars, clean.ticks, clean.last)
    assert (clean.strays, list(map(to_ms, found.strays))) == ([], strays_ms)


def test_the_plot_keeps_both_sides_of_a_long_shutdown():
    found = activity_of([END_MS + day * DAY_MS for day in (*range(100), *range(900, 920))])
    assert (found.strays, sum(count for *_, count in found.bars)) == ([], 120)


def test_the_plot_follows_the_plants_calendar():
    # From midnight in Zurich on 20 March 2026. The clocks go forward on the 29th.
    midnight_ms = END_MS + 19 * DAY_MS - 9 * HOUR_MS
    found = activity_of(range(midnight_ms, midnight_ms + 12 * DAY_MS - HOUR_MS, HOUR_MS), "Europe/Zurich")
    assert [count for *_, count in found.bars] == [24] * 9 + [23, 24, 24]
    assert (50, "2026-03-26") in found.ticks


def test_it_never_writes_over_the_log_and_checks_the_folder_first(tmp_path):
    log = write_log(tmp_path / "log.jsonl", history())
    before = log.read_bytes()
    assert "is one of the logs" in run(log, "-o", log).stderr
    assert log.read_bytes() == before
    assert "there is no folder" in run(log, "-o", tmp_path / "missing" / "report.html").stderr


@pytest.mark.parametrize("seed", range(20))
def test_the_load_agrees_with_a_walk_through_every_period(seed):
    random = Random(seed)
    alarms = {
        Alarm(period * PERIOD_MS + random.randrange(600) * SECOND_MS, f"A{random.randrange(12)}", site)
        for site in ("north", "south")
        for period in range(random.randrange(5), random.randrange(20, 40))
        for _ in range(random.choice([0, 0, 1, 4, 5, 10, 11, 60]))
    }
    counts = Counter((each.site, each.time_ms // PERIOD_MS) for each in alarms)
    periods = floods = flooded = 0
    for site in "north", "south":
        own, flooding = [period for where, period in counts if where == site], False
        for period in range(min(own), max(own) + 1):
            was, flooding = flooding, counts[site, period] >= 5 if flooding else counts[site, period] > 10
            periods, floods, flooded = periods + 1, floods + (flooding and not was), flooded + flooding
    load = alarm_load(AlarmLog.from_alarms(alarms))
    assert (load.periods, load.floods, load.flood_periods) == (periods, floods, flooded)
    assert (load.peak, load.activations) == (max(counts.values()), len(alarms))
    worst = Counter(each.name for each in alarms).most_common(10)
    assert [each.activations for each in load.worst] == [count for _, count in worst]


def test_chatter_is_counted_for_its_own_alarm():
    alarms = [Alarm(seconds * SECOND_MS, "FLAPPING") for seconds in (0, 20, 40, 500)]
    alarms += [Alarm(seconds * SECOND_MS, "ANOTHER") for seconds in (1, 41, 81)]
    load = alarm_load(AlarmLog.from_alarms(alarms))
    assert [(each.alarm, each.chatter) for each in load.worst] == [("FLAPPING", 3), ("ANOTHER", 0)]


def test_sensitivity_shows_where_a_cascade_is_lost():
    alarms = history(POWER, 200, END_MS)
    # The second alarm now follows one dip in five, so it passes the α test only below 0.2.
    followers = [each for each in alarms if each.name == POWER[1]]
    kept = set(alarms) - set(followers) | set(followers[::5])
    found = sensitivity(AlarmLog.from_alarms(kept), Settings().mining)
    assert [(each.value, each.same) for each in found.alpha[2:]] == [
        (0.03, 1),
        (0.05, 1),
        (0.08, 1),
        (0.15, 1),
        (0.3, 0),
    ]
    assert [each.value for each in found.interval_s if each.chosen] == [1800]
