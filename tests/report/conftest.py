"""One browser, and two shops that are built once. Each is read as a report and live."""

import shutil
from contextlib import ExitStack, contextmanager
from threading import Thread
from types import SimpleNamespace

import psycopg
import pytest

import incdb
from incdb import server
from tests.conftest import database
from tests.report import shops
from tests.report.reading import TOKEN, settle

WIDTHS = (390, 768, 1280)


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
    """Opens an address in the one tab of that width. The page must raise no error and break no policy."""
    all_complaints = []

    def new_tab(width):
        page = browser.new_page(viewport={"width": width, "height": 800}, has_touch=width < 1000)
        complaints = []
        page.on("pageerror", complaints.append)
        page.on(
            "console", lambda message: "Security Policy" in message.text and complaints.append(message.text)
        )
        return page, complaints

    def opened(address, width=1280, parts=""):
        if width not in _tabs:
            _tabs[width] = new_tab(width)
        page, complaints = _tabs[width]
        complaints.clear()
        all_complaints.append(complaints)
        page.goto("about:blank")
        page.goto(f"{address}#{f'token={TOKEN}&' * address.startswith('http')}{parts}")
        settle(page)
        return page

    yield opened
    for page, _ in _tabs.values():
        page.goto("about:blank")
    assert not any(all_complaints), all_complaints


@contextmanager
def serving(url):
    with server.listen("127.0.0.1", 0) as listener:
        running = server.Server(url, "incdb", server.Tokens(TOKEN))
        thread = Thread(target=running.run, args=([listener],))
        thread.start()
        try:
            yield "http://{}:{}/".format(*listener.getsockname())
        finally:
            running.stop()
            thread.join()


@contextmanager
def published(build, folder):
    with ExitStack() as stack:
        url = stack.enter_context(database())
        model = stack.enter_context(incdb.connect(url, "incdb"))
        connection = stack.enter_context(psycopg.connect(url, autocommit=True))
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("INCDB_CACHE", str(folder))
            build(connection, model)
        model.report(folder / "report.html")
        addresses = {"report": (folder / "report.html").as_uri(), "live": stack.enter_context(serving(url))}
        connection.execute("SET search_path = incdb, public; SET incdb.plain_reader = on")
        yield SimpleNamespace(model=model, url=url, sql=connection.execute, **addresses)


@pytest.fixture(scope="session")
def grocer(browser, tmp_path_factory):
    with published(shops.grocer, tmp_path_factory.mktemp("grocer")) as shop:
        yield shop


@pytest.fixture(scope="session")
def retail(browser, data, tmp_path_factory):
    with published(lambda *both: shops.retail(*both, data), tmp_path_factory.mktemp("retail")) as shop:
        yield shop


@pytest.fixture(params=["report", "live"])
def form(request):
    return request.param


@pytest.fixture(params=WIDTHS)
def width(request):
    return request.param
