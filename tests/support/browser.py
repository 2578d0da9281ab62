"""The Chromium on PATH, driven by Playwright."""

from contextlib import contextmanager
from urllib.parse import urlsplit

from playwright.sync_api import expect, sync_playwright

from tests.support.programs import program

_QUIET = (
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
)
expect.set_options(timeout=20_000)


@contextmanager
def chromium():
    path = program("chromium", "chromium-browser", "google-chrome")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=path, args=_QUIET) as browser,
    ):
        yield browser


class Screens:
    """Opens pages, and on leaving fails if any had a script error, broke its policy or asked another host."""

    def __init__(self, browser):
        self._browser, self._pages, self._faults = browser, [], []

    def open(self, url, width=1366, height=768, script=None):
        page = self._browser.new_page(viewport={"width": width, "height": height})
        self._pages.append(page)
        home = urlsplit(str(url)).netloc
        page.on("pageerror", self._faults.append)
        page.on("dialog", lambda dialog: (self._faults.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda line: "Content Security" in line.text and self._faults.append(line.text))
        page.on("request", lambda sent: urlsplit(sent.url).netloc != home and self._faults.append(sent.url))
        if script:
            page.add_init_script(script)
        page.goto(str(url))
        return page

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for page in self._pages:
            page.close()
        assert self._faults == []
