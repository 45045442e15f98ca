"""The report on real shops, as a category manager uses it on a desktop and on a phone."""

import fcntl
import gzip
import os
import pickle
import re
from types import SimpleNamespace

import psycopg
import pytest

import incdb
from tests.conftest import database
from tests.report.reading import TABS, column, cut_off, downloaded, go, panel, press, rows, sort, swipe_down

# Online Retail without its longest invoices, and two weeks of Ta-Feng. The whole shops would take minutes.
SHOPS = {
    "online-retail": SimpleNamespace(
        columns="basket text, code text, item text, quantity int, sold_at timestamp, price numeric,"
        " customer text, country text",
        options={"basket": "basket", "time": "sold_at", "max_basket_size": 30},
    ),
    "ta-feng": SimpleNamespace(
        columns="day date, customer text, district text, subclass text, item text, quantity int, price int",
        options={"basket": ["day", "customer"], "value": "price", "where": "day < '2000-11-15'"},
    ),
}


def attached(model, connection, data, name, **more):
    connection.execute(f"CREATE TABLE sales ({SHOPS[name].columns})")
    with connection.cursor().copy("COPY sales FROM STDIN (FORMAT csv, HEADER)") as copy:
        copy.write(gzip.decompress((data / f"shops/{name}.csv.gz").read_bytes()))
    model.attach("sales", item="item", **SHOPS[name].options, **more)


def by_default(model, connection, data, name, file):
    """Writes the report, and gives what the model's own questions answer."""
    attached(model, connection, data, name)
    model.report(file)
    [(slow_seller,)] = connection.execute(
        "SELECT item FROM incdb.item_counts WHERE count <= 40 ORDER BY count DESC, item LIMIT 1"
    )
    return {
        "products": model.status().items,
        "slow_seller": slow_seller,
        "companions": [(row.companion, row.count) for row in model.companions(slow_seller)],
        "best": [rule._asdict() for rule in model.best_rules()],
        "leaders": {
            measure: [rule._asdict() for rule in model.rules(order_by=measure, top=20)]
            for measure in ("lift", "confidence")
        },
    }


def month_behind(model, connection, data, name, file):
    """One month's confident rules, from a model that lacks the latest sale."""
    attached(model, connection, data, name, where="sold_at >= '2011-02-01' AND sold_at < '2011-03-01'")
    connection.execute("INSERT INTO sales (basket, item, sold_at) VALUES ('new', 'POSTAGE', '2011-02-28')")
    model.report(file, min_confidence=0.8)
    return {"best_unfiltered": [rule._asdict() for rule in model.best_rules()]}


@pytest.fixture(scope="session")
def made(data, tmp_path_factory):
    """Makes a report once, however many processes run the tests."""
    folder = tmp_path_factory.getbasetemp()
    folder = folder.parent if "PYTEST_XDIST_WORKER" in os.environ else folder

    def made(make, name):
        file = folder / f"{make.__name__}-{name}.html"
        answers = file.with_suffix(".pickle")
        with file.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not answers.exists():
                with (
                    database() as url,
                    incdb.connect(url, "incdb") as model,
                    psycopg.connect(url, autocommit=True) as connection,
                ):
                    answers.write_bytes(pickle.dumps(make(model, connection, data, name, file)))
        return SimpleNamespace(file=file, **pickle.loads(answers.read_bytes()))

    return made


@pytest.fixture(params=SHOPS)
def report(request, browser, made):
    return made(by_default, request.param)


@pytest.fixture(params=["desktop", "phone"])
def screen(request):
    return request.param


@pytest.fixture
def page(opened, report, screen):
    return opened(report.file, screen)


def products_of(row):
    return frozenset([*row["Who buys (code)"].split(" + "), row["also buys (code)"]])


def test_a_slow_seller_is_found_with_its_companions(page, report):
    page.fill("#search", report.slow_seller.lower())
    page.press("#search", "Enter")
    shown = rows(panel(page, "Companions"))
    assert len(shown) >= 5
    assert [(row["Product"], int(row["Baskets"])) for row in shown] == report.companions

    panel(page, "Companions").locator("a").first.click()
    assert page.locator("h2").first.text_content() == report.companions[0][0]
    go(page, "Products")
    assert panel(page, "Products").get_by_role("status").inner_text() == f"1 to 25 of {report.products:,}"


def test_it_opens_with_the_pairs_to_act_on_in_whole_names(page, report):
    first = page.locator("section").first
    assert first.locator("tbody a").all_text_contents() == [
        rule[side][0] for rule in report.best for side in ("antecedent", "consequent")
    ]
    assert column(first, "Baskets") == [f"{rule['count']:,}" for rule in report.best]
    assert ("Extra sales" in rows(first)[0]) == (report.best[0]["value"] is not None)
    assert first.locator("tbody tr").first.bounding_box()["y"] < page.viewport_size["height"]
    assert cut_off(page) == []
    assert not re.search("itemset|floor", page.inner_text("body"))

    leading_pair = downloaded(first)[0]
    go(page, "Rules")
    listed = {products_of(row): row for row in downloaded(panel(page, "Rules"))}
    assert listed[products_of(leading_pair)].items() >= leading_pair.items() - {("#", "1")}


def test_sorting_gives_the_leaders_of_all_rules(page, report):
    go(page, "Rules")
    rules = panel(page, "Rules")
    for measure, leaders in report.leaders.items():
        sort(rules, measure.title())
        listed = downloaded(rules)
        assert float(listed[0][measure.title()]) == leaders[0][measure]
        assert {frozenset(rule["antecedent"] + rule["consequent"]) for rule in leaders} <= {
            products_of(row) for row in listed[:40]
        }


def test_a_rules_details_stay_open(page, report):
    rule = report.best[0]
    page.locator("tbody td.number").first.click()
    page.mouse.move(0, 0)
    details = page.locator(".details").text_content()
    assert f"Of the {rule['antecedent_count']:,} baskets with {rule['antecedent'][0]}," in details
    assert f"Of the {rule['consequent_count']:,} baskets with {rule['consequent'][0]}," in details
    assert cut_off(page) == []

    page.get_by_label("Details").first.press("Enter")
    assert page.locator(".details").count() == 0


def test_a_list_is_downloaded_and_printed_whole(page):
    go(page, "Rules")
    rules = panel(page, "Rules")
    on_screen, listed = rows(rules), downloaded(rules)
    assert len(listed) == 1000
    assert [row["Who buys"] for row in listed[:25]] == [row["Who buys"] for row in on_screen]

    go(page, "Overview")
    page.evaluate(
        "addEventListener('beforeprint', () => (shown = document.querySelector('.stack tbody').rows.length))"
    )
    assert page.pdf().count(b"/Type /Page\n") > 1
    assert (page.evaluate("shown"), len(rows(panel(page, "Best-sellers")))) == (100, 5)


def test_a_least_confidence_gives_the_pairs_that_reach_it(opened, made, screen):
    report = made(month_behind, "online-retail")
    confidences = [
        float(row["Confidence"]) for row in downloaded(panel(opened(report.file, screen), "Pairs to act on"))
    ]
    assert min(confidences) >= 0.8
    assert len(confidences) > sum(rule["confidence"] >= 0.8 for rule in report.best_unfiltered)


def test_every_view_fits_the_screen_and_scrolls(page, screen):
    page.locator("tbody a").first.click()
    assert cut_off(page) == []
    for tab in TABS:
        go(page, tab)
        assert cut_off(page) == [], tab

    go(page, "Products")
    heat_map = page.locator(".heat")
    assert heat_map.bounding_box()["width"] > 330
    heat_map.evaluate("(table) => table.scrollIntoView()")
    before, box = page.evaluate("scrollY"), heat_map.bounding_box()
    assert before > 0
    swipe_down(page, box["x"] + 200, box["y"] + 100, by_touch=screen == "phone")
    page.wait_for_function("(before) => scrollY < before", arg=before)


def test_the_table_has_each_pair_once_and_more_pages(page, report):
    go(page, "Rules")
    rules = panel(page, "Rules")
    listed = downloaded(rules)
    pairs = [products for products in map(products_of, listed) if len(products) == 2]
    assert len(pairs) == len(set(pairs)) > 50
    for _ in range(8):
        press(rules, "Next")
    assert column(rules, "Who buys") == [row["Who buys"] for row in listed[200:225]]

    one, other = report.best[0]["antecedent"][0], report.best[0]["consequent"][0]
    page.fill("#search", f"{one} {other}")
    assert page.inner_text("main").endswith("No product's name or code holds all these words.")


def test_a_sorted_list_shows_its_top_and_back_restores_the_search(page, report):
    go(page, "Rules")
    rules = panel(page, "Rules")
    press(rules, "Next")
    page.evaluate("scrollTo(0, 900)")
    sort(rules, "Lift")
    assert rules.get_by_role("status").inner_text() == "1 to 25 of 1,000"
    assert 0 < rules.locator("tbody tr").first.bounding_box()["y"] < page.viewport_size["height"]
    by_lift = rows(rules)

    typed = report.slow_seller[:3]
    page.locator("#search").press_sequentially(typed)
    found = rows(panel(page, "Products found"))
    page.locator("tbody a").first.click()
    assert page.input_value("#search") == ""
    page.go_back()
    assert (page.input_value("#search"), rows(panel(page, "Products found"))) == (typed, found)
    page.go_back()
    assert (page.input_value("#search"), rows(rules)) == ("", by_lift)


def test_a_model_that_is_behind_warns_and_names_its_period(opened, made, screen):
    page = opened(made(month_behind, "online-retail").file, screen)
    assert "The model is behind" in page.get_by_role("alert").inner_text()
    assert "1 February 2011 to 28 February 2011" in page.inner_text("header")
