"""One browser for all the report's tests."""

import shutil

import pytest

SCREENS = {
    "desktop": {"viewport": {"width": 1320, "height": 800}},
    "phone": {"viewport": {"width": 390, "height": 800}, "has_touch": True, "is_mobile": True},
}


@pytest.fixture(scope="session")
def browser():
    chromium = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not chromium:
        pytest.skip("needs Chromium on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="session")
def _tabs():
    return {}


@pytest.fixture
def opened(browser, _tabs):
    """Opens a report offline, in the one tab of that screen. It must fetch nothing, and log no error."""
    all_complaints = []

    def new_tab(screen):
        page, complaints = browser.new_page(offline=True, **SCREENS[screen]), []
        page.on("pageerror", complaints.append)
        page.on("console", lambda message: message.type == "error" and complaints.append(message.text))
        page.on("request", lambda request: request.is_navigation_request() or complaints.append(request.url))
        return page, complaints

    def opened(file, screen="desktop"):
        if screen not in _tabs:
            _tabs[screen] = new_tab(screen)
        page, complaints = _tabs[screen]
        complaints.clear()
        all_complaints.append(complaints)
        page.goto(file.as_uri())
        return page

    yield opened
    assert not any(all_complaints), all_complaints
