"""The report, as a browser shows it."""

import json
import re
import shutil

import pytest

import incdb
from incdb.report import content
from tests import oracle

# a goes with b and c with d, and either pair keeps away from the other.
SHOP = "ab " * 60 + "cd " * 50 + "a c abe cde " * 5
HOSTILE_NAMES = {
    "a": "</script><script>document.title = 'run'</script><!--",
    "b": "<b>x</b>&amp;%{x}",
    "c": "007",
    "d": "007",
    "e": "<a href='#'>$data</a>",
}


@pytest.fixture(scope="module")
def browser():
    chromium = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not chromium:
        pytest.skip("needs Chromium on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def shown(browser, tmp_path):
    """Opens a model's report offline. It must fetch nothing, and log no error."""
    file, complaints = tmp_path / "report.html", []
    page = browser.new_page(offline=True)
    page.on("pageerror", complaints.append)
    page.on("console", lambda message: message.type == "error" and complaints.append(message.text))
    page.on("request", lambda request: request.url == file.as_uri() or complaints.append(request.url))

    def shown(model):
        model.report(file)
        page.goto(file.as_uri())
        page.wait_for_selector("body.drawn")
        return page

    yield shown
    page.close()
    assert complaints == []


def table(page):
    return [row.split("\t") for row in page.locator("tbody tr").all_inner_texts()]


def data_of(model, file, **options):
    model.report(file, **options)
    return json.loads(re.search(r'type="application/json">(.*?)</script>', file.read_text())[1])


@pytest.mark.parametrize("keep", ["all", "closed"])
def test_every_chart_shows_the_model(mined, shop, shown, keep):
    model = mined(SHOP, keep=keep)
    shop.execute("DELETE FROM sales WHERE basket = 1")
    model.refresh()
    page = shown(model)

    assert page.locator("dd").first.inner_text() == "129"
    assert table(page)[0] in (
        ["a", "b", "64", "49.6%", "92.8%", "1.87", "30"],
        ["b", "a", "64", "49.6%", "100.0%", "1.87", "30"],
    )
    assert page.locator("#scatter .point").count() == len(table(page)) == len(model.rules(redundant=False))
    assert sorted(page.locator("#network .textpoint").all_text_contents()) == list("abcd")
    assert page.locator("#heatmap .hm image").count() == 1
    assert page.locator("#heatmap .ytick").all_text_contents() == list("abcde")
    assert page.locator("#substitutes .ytick").first.text_content() == "a or c"
    assert page.evaluate("byId('history').data.slice(0, 3).map((bars) => bars.y)") == [
        [130, 0],
        [0, 0],
        [0, 1],
    ]


def test_the_table_is_searched_and_sorted(mined, shown):
    page = shown(mined(SHOP))
    every = table(page)
    page.fill("#search", "E b")
    assert 0 < len(table(page)) < len(every)
    assert table(page) == [row for row in every if {"b", "e"} <= set(row[0] + row[1])]

    page.fill("#search", "")
    counts = sorted(int(row[2]) for row in every)
    for expected in (counts[::-1], counts):
        page.get_by_role("button", name="Baskets").click()
        assert [int(row[2]) for row in table(page)] == expected


def test_names_stay_text(mined, shop, shown):
    shop.execute("CREATE TABLE products (code text, name text)")
    shop.cursor().executemany("INSERT INTO products VALUES (%s, %s)", HOSTILE_NAMES.items())
    page = shown(mined(SHOP, names="products(code,name)"))

    assert page.title() == "What sells together: incdb"
    assert {row[1] for row in table(page)} == set(HOSTILE_NAMES.values())
    assert page.locator("#heatmap .ytick").all_text_contents()[1:] == list(HOSTILE_NAMES.values())[1:]
    assert HOSTILE_NAMES["b"] in page.locator("#network .textpoint").all_text_contents()
    assert page.locator("main a, main b").count() == 0


@pytest.mark.parametrize(("baskets", "options"), [("", {}), ("ab ab", {"max_length": 1})])
def test_a_model_with_no_rules_says_so(mined, shown, baskets, options):
    page = shown(mined(baskets, **options))
    assert page.locator("#rules").inner_text() == "There is no such rule."


def test_a_large_model_is_searched_from_its_most_frequent_itemsets(mined, tmp_path, monkeypatch):
    monkeypatch.setattr(content, "ITEMSETS_SEARCHED", 3)
    data = data_of(mined(SHOP), tmp_path / "report.html")
    assert "at least 6 baskets" in data["scope"]
    found = {
        tuple(tuple(data["codes"][item] for item in rule[side]) for side in ("antecedent", "consequent"))
        for rule in data["rules"]
    }
    assert found == set(oracle.rules(oracle.parse(SHOP), floor=6))


def test_a_closed_set_too_long_to_expand_does_not_stop_the_report(mined, tmp_path):
    standing_order = "".join(map(chr, range(0x430, 0x430 + 40)))
    data = data_of(mined(f"{standing_order} " * 3 + SHOP, keep="closed"), tmp_path / "report.html")
    assert "at least 4 baskets" in data["scope"]
    assert data["rules"]


def test_a_reader_can_make_one_with_thresholds(mined, role, tmp_path):
    reader = role("reader")
    mined(SHOP).grant(reader.name)
    with incdb.connect(reader.url) as model:
        data = data_of(model, tmp_path / "report.html", min_support=0.1, min_confidence=0.95, top=1)
    assert [(rule["count"], rule["confidence"]) for rule in data["rules"]] == [(65, 1)]


def test_a_refused_report_overwrites_nothing(mined, cli, tmp_path):
    mined("ab ab a", min_count=2)
    for name, options, code in [
        ("sales.csv", [], 2),
        ("old.html", ["--top", "0"], 2),
        ("old.html", ["--min-support", "20"], 2),
    ]:
        (tmp_path / name).write_text("kept")
        assert cli("report", tmp_path / name, *options).code == code
        assert (tmp_path / name).read_text() == "kept"
    assert "Cannot write" in cli("report", tmp_path / "no folder" / "a.html").err
    assert cli("report", tmp_path / "new.html").code == 0
