"""The page as a category manager uses it: as a report and live, on a phone, a tablet and a desktop."""

import re
import shutil
import subprocess

import pytest

from tests.report.reading import (
    TABS,
    broken_words,
    click,
    column,
    cut_off,
    download,
    downloaded,
    figures,
    find,
    go,
    pairs,
    panel,
    press,
    rows,
    settle,
    sheet,
    visit,
)
from tests.report.shops import GIN


@pytest.fixture
def at(opened, grocer, form, width):
    return lambda parts="": opened(getattr(grocer, form), width, parts)


def sides(listed):
    return [(row["Who buys (code)"].split(" + "), [row["Also buys (code)"]]) for row in listed]


def test_the_rules_are_the_commands_leaders_and_pairs_come_first(opened, retail, form, width):
    page = opened(getattr(retail, form), width, "view=rules")
    found = retail.model.rules(max_length=2, order_by="extra_value", top=50)
    assert pairs(panel(page, "Pairs"))[:25] == [{*rule.antecedent, *rule.consequent} for rule in found[::2]]
    assert cut_off(page) == broken_words(page) == []

    click(page.get_by_role("link", name="All rules"))
    rules = panel(page, "All rules")
    press(rules, "Next")
    press(rules, "Lift")
    assert rules.get_by_role("status").inner_text() == "1 to 25 of 1,000"
    leaders = retail.model.rules(order_by="lift", top=1000)
    assert sides(downloaded(rules)) == [(rule.antecedent, rule.consequent) for rule in leaders]
    assert cut_off(page) == broken_words(page) == []


def test_a_real_shops_lists_are_those_of_the_questions(opened, retail, form):
    page = opened(getattr(retail, form))
    best = retail.sql(
        "SELECT antecedent, consequent, count, customers, excess::float8 FROM best_rules()"
    ).fetchall()
    listed = downloaded(panel(page, "Pairs to act on"))
    assert len(best) > 5
    assert [
        (*both, row["Baskets"], row["Customers"], row["Excess value"])
        for both, row in zip(sides(listed), listed, strict=True)
    ] == best

    [product] = best[0][0]
    visit(page, product)
    for title, question in {
        "Companions": "SELECT companion, count, customers, weak FROM companions(%s)",
        "Next purchases": "SELECT item, count, customers, weak FROM next_purchases(ARRAY[%s], 5)",
    }.items():
        expected = retail.sql(question, [product]).fetchall()
        assert [
            (row["Product (code)"], row["Baskets"], row["Customers"], row["Weak"] == "yes")
            for row in downloaded(panel(page, title))
        ] == expected
        assert panel(page, title).locator(".tag").count() == sum(weak for *_, weak in expected)


def test_a_printed_list_has_whole_words_and_headings_on_each_page(opened, retail, form, tmp_path):
    if not shutil.which("pdftotext"):
        pytest.skip("needs pdftotext, of poppler-utils")
    page = opened(getattr(retail, form), 768, "view=rules")
    listed = downloaded(panel(page, "Pairs"))
    page.pdf(path=tmp_path / "rules.pdf", format="A4")
    text = subprocess.run(
        ["pdftotext", "-layout", tmp_path / "rules.pdf", "-"], capture_output=True, text=True
    ).stdout
    papers = [paper for paper in text.split("\f") if paper.count("→") > 0]
    assert 3 < len(papers) < len(listed) / 20
    assert all("Confidence" in paper and "Customers" in paper for paper in papers)
    assert text.count("→") == len(listed) + len(papers)
    assert {word for row in listed for word in re.findall(r"\w+", row["Who buys"])} <= {
        *re.findall(r"\w+", text)
    }
    assert len(rows(panel(page, "Pairs"))) == 25


def test_delisting_shows_what_replaces_a_product_what_depends_on_it_and_the_risk(at, grocer):
    page = at("view=product&code=cola")
    [(at_risk, customers)] = grocer.sql(
        "SELECT at_risk, customers FROM range_review('soft drinks') WHERE item = 'cola'"
    )
    [(shared,)] = grocer.sql("SELECT shared_customers FROM substitutes(containing => '{cola}')")
    delisted = panel(page, "If it were delisted")
    assert (
        figures(delisted).items() >= {"At risk": f"{at_risk:,.2f}", "Its customers": str(customers)}.items()
    )
    assert rows(delisted) == [
        {"Substitute": "lemonade", "In the same": "aisle", "Customers who buy both": str(shared)}
    ]
    visit(page, "london dry gin")
    assert (
        rows(panel(page, "What depends on it"))[0].items()
        >= {"Product": "Tonic  water tonic", "Dependence": "100.0%"}.items()
    )
    [(net,)] = grocer.sql("SELECT sum(price) FROM sales WHERE item = %s", [GIN])
    assert figures(page.locator(".subject"))["Net sales"] == f"{net:,.2f}"
    assert cut_off(page) == []


def test_a_category_is_found_by_search_and_from_a_list(at, grocer):
    page = at()
    visit(page, "Bakery")
    [(baskets, net)] = grocer.sql(
        "SELECT count(DISTINCT basket), sum(price) FROM sales WHERE item IN ('bread', 'cake')"
    )
    assert (
        figures(page.locator(".subject")).items()
        >= {"Baskets": str(baskets), "Net sales": f"{net:,.2f}"}.items()
    )
    assert column(panel(page, "Partners"), "Category") == ["preserves"]
    assert column(panel(page, "Its products"), "Product") == ["bread", "cake"]
    press(panel(page, "Trend"), "Show the figures")
    assert column(panel(page, "Trend"), "Baskets") == [
        str(row.count) for row in grocer.model.trend("bakery", level="aisle")
    ]
    assert cut_off(page) == []

    go(page, "Categories")
    assert rows(panel(page, "Categories that go together"))[0]["Who buys → also buys"] == "mixers → spirits"
    click(panel(page, "Categories").get_by_role("link", name="spirits"))
    assert column(panel(page, "Its products"), "Product") == [f"London dry gin {GIN}"]


def test_a_trend_labels_its_weeks_marks_a_part_and_calls_a_new_product_new(at, width):
    page = at()
    chart = panel(page, "Baskets a day")
    assert chart.locator(".labels span").all_inner_texts() == ["5 Jan", "19 Jan", "2 Feb", "16 Feb"]
    assert (
        chart.locator("figcaption").inner_text()
        == "The week of 2 March 2026 (only 2 of its 7 days): 80 baskets, or 40 a day."
    )
    heights = chart.locator(".columns i").evaluate_all(
        "(all) => all.map((one) => [one.offsetHeight, one.className])"
    )
    assert heights == [[heights[0][0], ""]] * 8 + [[heights[0][0], "part"]]
    second = chart.locator(".columns button").nth(1)
    second.tap() if width < 1000 else second.click()
    assert (
        chart.locator("figcaption").inner_text() == "The week of 12 January 2026: 280 baskets, or 40 a day."
    )

    ice = rows(panel(page, "Rising products"))[0]
    assert (ice["Product"], ice["Share before"].strip()) == ("ice", "new")
    visit(page, "ice")
    assert "new First sold in the week of 2 February 2026." in panel(page, "Trend").inner_text()
    visit(page, "soap")
    assert "First sold" not in panel(page, "Trend").inner_text()
    assert column(panel(page, "Next purchases"), "Product")[0] == "towel"


def test_the_search_forgives(at):
    page = at()
    for typed, code in {
        "doormats": "p2",
        "50s christmas": "p3",
        f"London dry gin ({GIN})": GIN,
        "BRULEE  creme": "p4",
        "sorens strawberries": "p5",
    }.items():
        find(page, typed)
        assert [text.split()[-1] for text in column(panel(page, "Products found"), "Product")] == [code]
    visit(page, "tonic water")
    assert figures(page.locator(".subject"))["Code"] == "tonic"
    page.go_back()
    settle(page)
    assert (page.input_value("#search"), len(rows(panel(page, "Products found")))) == ("tonic water", 2)


def test_every_view_fits_labels_each_figure_and_speaks_plainly(at, width):
    page = at()
    for step in (*TABS, "north", "tea"):
        if step in TABS:
            go(page, step)
        else:
            click(page.get_by_role("link", name=step)) if step == "north" else visit(page, step)
        assert cut_off(page) == broken_words(page) == [], step
        assert not re.search(r"itemset|floor|model|--\w|`|undefined|null|NaN", page.inner_text("body")), step
        for table in page.locator("table.list").all():
            labels = table.evaluate(
                """(table) => [...table.tBodies[0].rows[0].querySelectorAll(".number")].map((cell) => {
                    const own = getComputedStyle(cell, "::before").content;
                    return own !== "none" ? own : table.tHead.rows[0].cells[cell.cellIndex].innerText;
                })"""
            )
            assert all(labels) and len(set(labels)) == len(labels), step
    assert re.fullmatch(
        r"Sales of 5 January 2026 to 3 March 2026\. Updated on \d+ \w+ \d{4} at .*\.",
        page.inner_text("#scope"),
    )
    assert re.fullmatch(r"[\d,]+\.00", figures(page.locator("header"))["Net sales, in your currency"])


def test_a_group_has_its_size_or_is_too_small_to_judge(at, grocer):
    page = at("view=groups")
    assert {row["Group"]: row["Sells more of"].strip() for row in rows(page.locator("section"))}[
        "kiosk"
    ] == "too small to judge"
    click(page.get_by_role("link", name="north"))
    [(baskets, customers)] = grocer.sql(
        "SELECT count(DISTINCT basket), count(DISTINCT customer) FROM sales"
        " WHERE branch = 'north' AND quantity > 0"
    )
    assert (
        figures(page.locator(".subject")).items()
        >= {"Baskets": f"{baskets:,}", "Customers": str(customers)}.items()
    )
    assert column(panel(page, "Products that stand out"), "Product")[0] == "scarf"
    assert column(panel(page, "Pairs that stand out"), "Pair") == ["chips + fish"]
    page = at("view=groups&group=kiosk")
    assert "too small to judge" in page.locator(".subject").inner_text()
    assert "caviar" not in page.inner_text("main")


def test_a_download_is_a_workbook_named_for_its_list(at):
    page = at("view=rising")
    assert download(panel(page, "Rising pairs")).suggested_filename == "Rising pairs.xlsx"
    headings, first = [*sheet(panel(page, "Rising products")).rows][:2]
    assert [cell.value for cell in headings] == [
        "Product",
        "Product (code)",
        "Share before",
        "Share now",
        "Baskets now",
        "Customers",
    ]
    assert [cell.number_format for cell in first] == ["@", "@", "0.00%", "0.00%", "#,##0", "#,##0"]
    visit(page, "tonic water")
    assert download(panel(page, "Companions")).suggested_filename == "Tonic  water - Companions.xlsx"
    assert downloaded(panel(page, "Companions"))[0]["Product (code)"] == GIN


def test_an_edited_address_gives_the_nearest_view(at):
    page = at()
    for parts, title in {
        "view=Rule&Pairs.sort=nonsense&Pairs.page=-4": "Pairs",
        "groups": "How the groups differ",
        "view=groups&group=nowhere": "How the groups differ",
        "view=product&code=doormat": "Products found",
        "view=product": "Products",
        "view=category&level=constructor&name=bakery": "Products found",
        "view=__proto__&since=2026-13-45&Best-sellers.page=99": "Pairs to act on",
    }.items():
        page.evaluate("(parts) => (location.hash = parts)", parts)
        settle(page)
        assert page.locator("h2").first.inner_text() == title
        assert rows(page.locator("main")), parts


def test_back_returns_to_the_open_rule_and_the_keyboards_place(at):
    page = at("view=rules")
    page.get_by_label("Details").nth(20).press("Enter")
    page.keyboard.press("Tab")
    place = "[document.activeElement.href, document.activeElement.closest('tr')?.className, scrollY]"
    before = page.evaluate(place)
    assert before[1] == "details" and before[2] > 0
    page.keyboard.press("Enter")
    page.wait_for_selector(".subject")
    settle(page)
    assert page.evaluate("scrollY") == 0
    page.go_back()
    settle(page)
    assert page.evaluate(place) == before


def test_a_few_customers_habit_is_marked_and_one_basket_is_not_shown(opened, grocer, form):
    page = opened(getattr(grocer, form))
    best = pairs(panel(page, "Pairs to act on"))
    assert best[:2] == [{GIN, "tonic"}, {"bread", "jam"}] and {"caviar", "truffles"} not in best
    go(page, "Rules")
    first = rows(panel(page, "Pairs"))[0]
    assert (first["Who buys → also buys"], first["Customers"]) == (
        "caviar → truffles few customers",
        "\N{EN DASH}",
    )
    visit(page, "ring")
    assert "rose" not in page.inner_text("main")


def test_one_list_is_printed_alone(opened, grocer):
    page = opened(grocer.report, parts="view=product&code=tea")
    page.evaluate("void (window.print = () => {})")
    press(panel(page, "Companions"), "Print")
    page.emulate_media(media="print")
    titles = page.locator("h2:visible").all_inner_texts()
    page.emulate_media(media="null")
    assert titles == ["tea", "Companions"]
