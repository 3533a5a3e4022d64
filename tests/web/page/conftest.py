"""The system's Chromium."""

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support import program

_OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    chromium = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=_OFFLINE)


@pytest.fixture
def page(browser):
    """A tab. The test fails on any error or warning in its console, unless `page.expected` has some of its words.

    Chromium itself logs every request that fails, so a test that causes one must expect it.
    """
    with browser.new_context() as context:
        page, logged = context.new_page(), []
        page.expected, page.requested = [], []
        page.on(
            "console", lambda message: logged.append(message.text) if message.type in ("error", "warning") else None
        )
        page.on("pageerror", lambda error: logged.append(error.stack))
        page.on("request", lambda request: page.requested.append(request.url))
        yield page
    assert [line for line in logged if not any(words in line for words in page.expected)] == []
