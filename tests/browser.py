"""Drives the system's Chromium with Playwright. Tests take the `tab` fixture of conftest.py."""

import shutil
from contextlib import contextmanager

UNWANTED = ("gpu", "quic", "background-networking", "component-update", "sync")
ONLY_LOOPBACK = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"
PATIENCE = 30_000  # milliseconds, for a busy machine
FILE_ADDRESS = "http://localhost/page.html"


@contextmanager
def chromium():
    from playwright.sync_api import expect, sync_playwright

    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "these tests need Chromium, which scripts/test installs"
    expect.set_options(timeout=PATIENCE)
    flags = [ONLY_LOOPBACK, "--no-proxy-server", *(f"--disable-{each}" for each in UNWANTED)]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=flags)


class Tab:
    """Playwright's `page`, with the `errors` that it has logged and the addresses `requested`."""

    def __init__(self, browser, width=1280, height=800):
        self.page = browser.new_page(viewport={"width": width, "height": height})
        self.errors, self.requested = [], []
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))
        self.page.on("console", self._note_if_error)
        self.page.on("request", lambda request: self.requested.append(request.url))

    def _note_if_error(self, message):
        if message.type == "error":
            self.errors.append(message.text)

    def show(self, html):
        """Open a page's text, with no server. Ubuntu's Chromium, a snap, cannot read our files."""
        kind = "text/html; charset=utf-8"
        self.page.route(FILE_ADDRESS, lambda route: route.fulfill(body=html, content_type=kind))
        self.page.goto(FILE_ADDRESS)
        return self.page

    def overflow(self):
        """The pixels by which the page is wider than its window."""
        return self.page.evaluate("document.documentElement.scrollWidth - window.innerWidth")

    def middle_of(self, selector):
        box = self.page.locator(selector).first.bounding_box()
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
