"""The report on small shops whose answers are known."""

import json
import random
import re
from datetime import date, timedelta

import pytest

import incdb
from incdb.report import products
from tests import oracle
from tests.report.reading import TABS, column, cut_off, downloaded, go, panel, press, rows

# a goes with b and c with d, and either pair keeps away from the other.
SHOP = "ab " * 60 + "cd " * 50 + "a c abe cde " * 5
NAMES = {
    "a": "</script><script>document.title = 'run'</script><!--",
    "b": '=HYPERLINK("x"), <b>&amp;$data`',
    "c": "Crème brûlée",
    "d": "Crème brûlée",
    "e": "Søren's " + "W" * 200,
}


@pytest.fixture
def shown(opened, tmp_path):
    def shown(model, screen="desktop", **options):
        model.report(tmp_path / "report.html", **options)
        return opened(tmp_path / "report.html", screen)

    return shown


@pytest.fixture
def grocer(shop, model):
    """Eight weeks in two branches, among 40 products that sell at random.

    Gin and tonic earn most, though bread and jam are in more baskets. Who buys soap buys a towel next time.
    Ice sells in the last four weeks, when tea comes to go with cake. In the north, fish goes with chips and
    scarves sell. One customer buys caviar and truffles every day, and one basket holds a ring and a rose.
    """
    dice, lines, wants_towel = random.Random(1), [], set()
    for basket in range(2240):
        day, customer = basket // 40, dice.randrange(150)
        late, north = day >= 28, customer % 2 == 0
        items = {f"p{dice.randrange(40)}" for _ in range(2)}
        habits = {
            "gin tonic": 0.05,
            "bread jam": 0.15,
            "soap": 0.05,
            "ice": 0.15 * late,
            "scarf": 0.1 * north,
        }
        habits |= {"tea cake": 0.08} if late else {"tea": 0.08, "cake": 0.08}
        habits |= {"fish chips": 0.08} if north else {"fish": 0.08, "chips": 0.08}
        items.update(*(habit.split() for habit, chance in habits.items() if dice.random() < chance))
        if customer in wants_towel:
            items.add("towel")
        wants_towel = wants_towel | {customer} if "soap" in items else wants_towel - {customer}
        if basket % 40 == 0:
            items, customer, north = {"caviar", "truffles"}, 1000, True
        if basket == 1001:
            items = {"ring", "rose"}
        sold = date(2026, 1, 5) + timedelta(days=day)
        for item in items:
            price = {"gin": 20, "caviar": 90}.get(item, 1)
            lines.append((basket, item, price, customer, sold, "north" if north else "south"))
    shop.execute("CREATE TABLE sales (basket int, item text, price int, customer int, day date, branch text)")
    with shop.cursor().copy("COPY sales FROM STDIN") as copy:
        for line in lines:
            copy.write_row(line)
    shop.execute(
        "CREATE TABLE kinds (item, aisle) AS"
        " VALUES ('gin', 'spirits'), ('tonic', 'mixers'), ('bread', 'bakery'), ('cake', 'bakery')"
        " UNION SELECT item, 'other' FROM sales WHERE item LIKE 'p%'"
    )
    options = {"value": "price", "customer": "customer", "time": "day", "group": "branch"}
    model.attach("sales", "basket", "item", categories="kinds(item, aisle)", **options)
    return model


def data_of(model, file, **options):
    model.report(file, **options)
    return json.loads(re.search(r'type="application/json">(.*?)</script>', file.read_text())[1])


def pairs(section):
    return [{row["Who buys"], row["also buys"]} for row in downloaded(section)]


def visit(page, product):
    page.fill("#search", product)
    page.press("#search", "Enter")


@pytest.mark.parametrize("keep", ["all", "closed"])
def test_the_rules_are_those_of_the_baskets(mined, shown, keep):
    page = shown(mined(SHOP, keep=keep))
    assert page.get_by_role("alert").count() == 0
    assert rows(panel(page, "Pairs to act on"))[0] == {
        "#": "1",
        "Who buys → also buys": "d → cThe second is in 100.0% of the first's baskets, and in 46.2% of all.",
        "Extra baskets": "30",
        "Baskets": "55",
        "Lift": "2.2\N{MULTIPLICATION SIGN}",
    }
    go(page, "Rules")
    assert {
        (tuple(row["Who buys"].split(" + ")), (row["also buys"],)): (
            int(row["Baskets"]),
            float(row["Confidence"]),
        )
        for row in downloaded(panel(page, "Rules"))
    } == {
        (left, right): (count, count / left_count)
        for (left, right), (count, left_count, right_count) in oracle.rules(oracle.parse(SHOP)).items()
        if len(left) > 1 or left_count < right_count
    }
    go(page, "Products")
    assert page.locator(".heat tbody tr").first.locator("td").all_inner_texts()[1::3] == ["1.9", "0.9"]
    page.get_by_text("Its refreshes").click()
    assert column(panel(page, "Refreshes"), "Added") == ["130"]


def test_money_customers_time_groups_and_categories(grocer, shop, shown, opened, tmp_path):
    page = shown(grocer)
    best = panel(page, "Pairs to act on")
    assert pairs(best)[:2] == [{"gin", "tonic"}, {"bread", "jam"}]
    [(gin,)] = shop.execute("SELECT count(*) FROM sales WHERE item = 'gin'")
    assert downloaded(best)[0]["Sales"] == str(21 * gin)
    assert {"caviar", "truffles"} not in pairs(best)
    go(page, "Rules")
    assert pairs(panel(page, "Rules"))[0] == {"gin", "tonic"}
    assert {"caviar", "truffles"} not in pairs(panel(page, "Rules"))

    go(page, "Rising")
    assert column(panel(page, "Rising products"), "Product")[0] == "ice"
    assert pairs(panel(page, "Rising pairs"))[0] == {"tea", "cake"}
    go(page, "Groups")
    page.get_by_role("link", name="north").click()
    assert column(panel(page, "Products that stand out in north"), "Product")[0] == "scarf"
    assert pairs(panel(page, "Pairs that stand out in north")) == [{"fish", "chips"}]
    go(page, "Categories")
    assert pairs(page.locator("section"))[0] == {"spirits", "mixers"}
    page.get_by_role("link", name="spirits").first.click()
    assert column(page.locator("section"), "Product") == ["gin"]

    visit(page, "soap")
    assert column(panel(page, "Next purchases"), "Product")[0] == "towel"
    visit(page, "ice")
    trend = panel(page, "Trend")
    trend.get_by_text("The figures").click()
    weeks = shop.execute(
        "SELECT count(*) FILTER (WHERE item = 'ice') FROM sales"
        " GROUP BY date_trunc('week', day) ORDER BY min(day)"
    )
    assert column(trend, "Baskets") == [str(count) for (count,) in weeks]
    visit(page, "ring")
    assert "rose" not in page.inner_text("main")

    page = opened(tmp_path / "report.html", "phone")
    assert page.locator("tbody tr").first.bounding_box()["y"] < 600
    for tab in TABS:
        go(page, tab)
        assert cut_off(page) == [], tab


def test_a_segment_needs_no_sql_and_a_plain_reader_is_told_what_needs_more(
    grocer, shop, shown, opened, cli, role, tmp_path
):
    file = tmp_path / "south.html"
    assert (
        cli("report", file, "--in-group", "south", "--since", "2026-02-02", "--until", "2026-02-23").code == 0
    )
    page = opened(file)
    [(baskets, tea)] = shop.execute(
        "SELECT count(DISTINCT basket), count(*) FILTER (WHERE item = 'tea') FROM sales"
        " WHERE branch = 'south' AND day >= '2026-02-02' AND day < '2026-02-23'"
    )
    assert "Only the baskets of south since 2026-02-02 before 2026-02-23." in page.inner_text("header")
    assert page.locator("header dd").all_inner_texts() == [str(baskets)]
    best = {row["Who buys"]: row["Baskets"] for row in downloaded(panel(page, "Pairs to act on"))}
    assert best["cake"] == str(tea)
    assert not {"fish", "chips"} & set(best)
    assert "no baskets since 2030-01-01" in cli("report", file, "--since", "2030-01-01").err

    reader = role("reader")
    grocer.grant(reader.name)
    with incdb.connect(reader.url) as model:
        page = shown(model)
        with pytest.raises(incdb.Error, match="--baskets"):
            model.report(file, groups="south")
    go(page, "Rising")
    assert column(panel(page, "Rising products"), "Product")[0] == "ice"
    assert "incdb grant ROLE --baskets" in panel(page, "Rising pairs").inner_text()
    visit(page, "ring")
    assert "rose" not in page.inner_text("main")

    grocer.grant(reader.name, baskets=True)
    with incdb.connect(reader.url) as model:
        data = data_of(model, file, until="2026-01-20")
    assert [len(group["pairs"]) for group in data["groups"]] == [1, 0]
    assert "more than four weeks" in data["rising"]


def test_names_stay_text_and_are_found_without_case_or_accents(mined, shop, shown):
    shop.execute("CREATE TABLE products (code text, name text)")
    shop.cursor().executemany("INSERT INTO products VALUES (%s, %s)", NAMES.items())
    page = shown(mined(SHOP, names="products(code,name)"), "phone")
    for tab in ("Overview", "Rules", "Products"):
        go(page, tab)
        assert cut_off(page) == []
    listed = panel(page, "Products")
    assert column(listed, "Product") == [
        NAMES["a"],
        NAMES["b"],
        "Crème brûlée (c)",
        "Crème brûlée (d)",
        NAMES["e"],
    ]
    assert [row["Product"] for row in downloaded(listed)][:2] == [NAMES["a"], f"'{NAMES['b']}"]
    assert page.title() == "Products - incdb"

    page.fill("#search", "BRULEE  creme")
    assert len(rows(panel(page, "Products found"))) == 2
    page.fill("#search", "soren's")
    assert page.locator("h2").first.inner_text() == NAMES["e"]


def test_it_works_by_keyboard_and_prints_one_list(mined, shown):
    page = shown(mined(SHOP))
    page.keyboard.press("Tab")
    page.keyboard.type("b\n")
    while page.evaluate("document.activeElement.tagName") != "A":
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    page.wait_for_selector('section[aria-label="a"]')

    page.evaluate("void (window.print = () => {})")
    press(panel(page, "Companions"), "Print")
    page.emulate_media(media="print")
    titles = page.locator("h2:visible").all_inner_texts()
    page.emulate_media(media="null")
    assert titles == ["a", "Companions"]


@pytest.mark.parametrize(("baskets", "options"), [("", {}), ("ab ab", {"max_length": 1})])
def test_an_empty_panel_says_why(mined, shown, baskets, options):
    page = shown(mined(baskets, **options))
    for tab, reason in {
        "Overview": "No pair stands out from chance.",
        "Rules": "There is no such rule.",
        "Categories": "incdb set --categories",
        "Rising": "incdb set --time",
        "Groups": "incdb set --group",
    }.items():
        go(page, tab)
        assert reason in page.inner_text("main")


def test_products_beyond_the_limit_have_no_lists(mined, shown, monkeypatch):
    monkeypatch.setattr(products, "MAX_PRODUCTS", 2)
    page = shown(mined(SHOP))
    visit(page, "a")
    assert column(panel(page, "Companions"), "Product") == ["b"]
    visit(page, "d")
    assert "the 2 best-sellers" in panel(page, "Companions").inner_text()


def test_a_closed_set_too_long_to_expand_does_not_stop_the_report(mined, tmp_path):
    standing_order = "".join(map(chr, range(0x430, 0x430 + 40)))
    data = data_of(mined(f"{standing_order} " * 3 + SHOP, keep="closed"), tmp_path / "report.html")
    assert "three or more products are too many" in data["rules_scope"]
    assert data["rules"]


def test_a_reader_can_make_one_with_thresholds(mined, role, tmp_path):
    reader = role("reader")
    mined(SHOP).grant(reader.name)
    with incdb.connect(reader.url) as model:
        data = data_of(model, tmp_path / "report.html", min_support=0.45, min_confidence=0.95, top=1)
    for rules in (data["rules"], data["best"]):
        assert [(rule["count"], rule["confidence"]) for rule in rules] == [(65, 1)]


def test_a_refused_report_overwrites_nothing(mined, cli, tmp_path):
    mined("ab ab a", min_count=2)
    for name, options, code in [
        ("sales.csv", [], 2),
        ("old.html", ["--top", "0"], 2),
        ("old.html", ["--min-support", "20"], 2),
        ("old.html", ["--since", "2026-01-01"], 1),
    ]:
        (tmp_path / name).write_text("kept")
        assert cli("report", tmp_path / name, *options).code == code
        assert (tmp_path / name).read_text() == "kept"
    assert "Cannot write" in cli("report", tmp_path / "no folder" / "a.html").err
    assert cli("report", tmp_path / "new.html").code == 0


@pytest.mark.parametrize("copies", [100, 300], ids=["the smaller group", "the larger group"])
def test_a_groups_pairs_are_compared_with_all_other_baskets(shop, model, tmp_path, copies):
    shop.execute(f"""
        CREATE TABLE sales AS
        SELECT basket, branch, unnest(string_to_array(items, NULL)) AS item FROM (
            SELECT row_number() OVER () AS basket, * FROM (VALUES
                ('home', 'ab', {copies}), ('home', 'c', 3 * {copies}),
                ('away', 'ab', 10), ('away', 'a', 190), ('away', 'b', 190), (NULL, 'c', 410)
            ) AS kinds (branch, items, copies), generate_series(1, copies)
        ) AS baskets
    """)
    model.attach("sales", "basket", "item", group="branch")
    groups = {group["name"]: group["pairs"] for group in data_of(model, tmp_path / "page.html")["groups"]}
    [pair] = groups["home"]
    assert (pair["count_after"], pair["lift_after"]) == (copies, 4)
    assert pair["lift_before"] == pytest.approx(10 * 800 / 200**2)
    assert groups["away"] == []
