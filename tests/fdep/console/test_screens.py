"""A screen that is left on: outages, sign-ins that end, other tabs, chimes and filters."""

import re

import pytest
from playwright.sync_api import expect

from alarmbus.redis.client import Store
from alarmbus.settings.redis import RedisSettings
from tests.fdep.console.scenes import RedisPlant, closed, console, model, warning
from tests.fdep.console.test_access import PASSWORD, USERS
from tests.support.hosts import free_port

COUNT_CHIMES = """
    window.chimes = 0;
    const start = OscillatorNode.prototype.start;
    OscillatorNode.prototype.start = function (when) { window.chimes += 0.5; start.call(this, when); };
"""


@pytest.fixture
def tabs(browser):
    """Opens pages that share their cookies and storage, as the tabs of one browser do."""
    errors = []
    with browser.new_context() as context:
        context.add_init_script(COUNT_CHIMES)
        context.on("weberror", lambda failed: errors.append(failed.error))

        def open_tab(url):
            page = context.new_page()
            page.goto(str(url))
            return page

        yield open_tab
    assert errors == []


def sign_in(page, name):
    page.get_by_label("Name").fill(name)
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")
    expect(page.locator("#person")).to_contain_text(name)
    # The clock shows that the page has its scripts.
    expect(page.locator("#clock")).not_to_be_empty()


def switch_sound_on(page):
    page.locator("#sound").click()
    expect(page.locator("#sound")).to_have_text("Sound on")
    page.evaluate("chimes = 0")


def test_a_page_whose_scripts_did_not_load_says_so(redis_plant, screens):
    with redis_plant.beating(), console(redis_plant) as client:
        page = screens.open(client.base_url)
        expect(page.locator(".watching")).to_be_visible()
        expect(page.locator("#not-live")).to_be_hidden()
        page.route("**/patch.js", lambda route: route.abort())
        page.reload()
        expect(page.locator(".watching")).to_be_hidden()
        expect(page.locator("#not-live")).to_be_visible()


def test_screens_come_back_after_a_restart_of_the_console_while_redis_is_away(private_redis, tabs):
    plant, port = RedisPlant(Store(RedisSettings(url=private_redis.url))), free_port()
    plant.publish(model())
    plant.tell(warning())
    with console(plant, port, users=USERS) as client:
        wall = tabs(client.base_url)
        sign_in(wall, "viewer")
    private_redis.stop()
    with console(plant, port, users=USERS) as client:
        reloaded = tabs(client.base_url)
        for page in wall, reloaded:
            expect(page.locator("#banner")).to_contain_text("No data from Redis")
        expect(wall.locator("#warning-w1")).to_be_visible()
        private_redis.start()
        with plant.beating():
            for page in wall, reloaded:
                expect(page.locator("#banner")).to_be_hidden()
                expect(page.locator("#warning-w1")).to_be_visible()


def test_a_sign_in_that_ends_is_as_loud_as_an_outage_and_the_next_one_reaches_every_tab(redis_plant, tabs):
    redis_plant.tell(warning())
    with redis_plant.beating(), console(redis_plant, users=USERS) as client:
        wall = tabs(client.base_url)
        sign_in(wall, "viewer")
        switch_sound_on(wall)
        desk = tabs(client.base_url)
        desk.get_by_role("button", name="Sign out").click()
        expect(desk.locator("#banner")).to_contain_text("Nobody is signed in")
        expect(wall.locator("#banner")).to_contain_text("This screen is signed out")
        expect(wall).to_have_title(re.compile("^⚠"))
        assert wall.evaluate("chimes") == 1

        sign_in(desk, "operator")
        expect(wall.locator("#person")).to_have_text("operator operator")
        expect(wall.locator("#banner")).to_be_hidden()
        wall.get_by_role("button", name="Shelve").click()
        expect(wall.locator("dialog[open]")).to_be_visible()


def test_a_warning_chimes_when_it_is_first_announced_and_when_it_rises_and_at_no_other_time(
    redis_plant, tabs
):
    with redis_plant.beating(), console(redis_plant) as client:
        page = tabs(client.base_url)
        switch_sound_on(page)

        def chimes_after(asking, **changes):
            redis_plant.tell(warning(**changes))
            expect(page.locator("#nav")).to_have_attribute("data-asking", asking)
            expect(page.locator("#nav")).to_have_attribute("data-unhandled", re.compile(changes["name"]))
            return page.evaluate("chimes")

        assert chimes_after("", name="a", silenced="too_soon") == 0
        assert chimes_after("", name="b", silenced="maintenance") == 0
        assert chimes_after("a/2 ", name="a", seq=1) == 1
        assert chimes_after("a/0 ", name="a", seq=2, priority="low") == 1
        assert chimes_after("", name="a", seq=3, silenced="too_soon") == 1
        assert chimes_after("a/2 ", name="a", seq=4) == 1
        assert chimes_after("a/3 ", name="a", seq=5, priority="critical") == 2
        assert chimes_after("a/3 b/2 ", name="b", seq=1) == 3

        other = tabs(client.base_url)
        other.locator("#sound").click()
        if (
            other.locator("#sound").inner_text() != "Sound off"
        ):  # The first click may only have allowed sound.
            other.locator("#sound").click()
        expect(page.locator("#sound")).to_have_text("Sound off")


def test_the_site_follows_a_tab_between_pages_and_back(redis_plant, tabs):
    redis_plant.tell(warning(), warning("far", site="south"), closed("past"), closed("old", site="south"))
    with redis_plant.beating(), console(redis_plant) as client:
        page = tabs(client.base_url)
        site, nav = page.locator("main").get_by_label("Site"), page.locator("#nav")
        for name in "north", "south":
            site.select_option(name)
            page.wait_for_url(f"**/?site={name}*")
        page.go_back()
        expect(site).to_have_value("north")
        for name in "Audit", "History":
            nav.get_by_role("link", name=name).click()
            expect(page).to_have_title(re.compile(name))
        expect(site).to_have_value("north")
        expect(page.locator("#total")).to_have_text("1 warning")

        site.fill("south")
        with page.expect_download() as download:
            page.get_by_role("button", name="Export CSV").click()
        assert [line.partition(",")[0] for line in download.value.path().read_text().splitlines()[1:]] == [
            "old"
        ]
        nav.get_by_role("link", name="Now").click()
        page.wait_for_url("**/?site=north")
