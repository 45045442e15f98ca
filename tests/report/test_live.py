"""What only the live page does: signing in, the filters, the cart, and keeping up with the sales."""

from incdb import report
from tests.report.conftest import serving
from tests.report.reading import (
    TOKEN,
    click,
    column,
    cut_off,
    downloaded,
    figures,
    go,
    panel,
    press,
    rows,
    settle,
)
from tests.report.shops import GIN
from tests.shops import sell


def test_it_asks_for_the_token_once_and_keeps_it_out_of_the_address(opened, grocer):
    page = opened(grocer.live, parts="view=rules")
    assert page.url == f"{grocer.live}#view=rules"
    page.get_by_text("Sign out").click()
    for token in ("wrong", TOKEN):
        page.get_by_label("Token").fill(token)
        page.get_by_text("Sign in").click()
        if token == "wrong":
            page.get_by_text("did not accept that token").wait_for()
            assert not page.inner_text("#figures")
    page.wait_for_selector("tbody")
    page.reload()
    settle(page)
    assert rows(panel(page, "Pairs"))
    html, policy = report.live_page()
    assert '"report": null' in html and "connect-src 'self'" in policy


def test_a_group_a_period_and_a_category_can_be_chosen(opened, grocer, width):
    page = opened(grocer.live, width)
    page.get_by_label("Group").select_option("north")
    page.get_by_label("From").fill("2026-01-26")
    page.locator("[name=last]").fill("2026-02-22")
    settle(page)
    segment = {"groups": "north", "since": "2026-01-26", "until": "2026-02-23"}
    assert [
        (row["Who buys (code)"], row["Baskets"]) for row in downloaded(panel(page, "Pairs to act on"))
    ] == [(rule.antecedent[0], rule.count) for rule in grocer.model.best_rules(**segment)]
    assert "This counts all dates." in panel(page, "Baskets a day").inner_text()
    [(baskets, gin, net)] = grocer.sql(
        "SELECT count(DISTINCT basket) FILTER (WHERE quantity > 0),"
        " count(*) FILTER (WHERE item = %(gin)s AND quantity > 0),"
        " sum(price) FILTER (WHERE item = %(gin)s) FROM sales"
        " WHERE branch = %(groups)s AND day >= %(since)s AND day < %(until)s",
        {"gin": GIN, **segment},
    )
    assert figures(page.locator("header")) == {"Baskets": str(baskets)}
    assert cut_off(page) == []

    page.locator("[name=within]").select_option("spirits")
    go(page, "Products")
    assert [(row["Baskets"], row["Net sales"]) for row in rows(panel(page, "Products"))] == [
        (str(gin), f"{net:,.2f}")
    ]

    page.get_by_label("Group").first.select_option("kiosk")
    settle(page)
    assert (
        "fewer than 20 baskets or five customers. Choose a wider one." in panel(page, "Products").inner_text()
    )
    assert "incdb grant" not in page.inner_text("body")
    click(page.get_by_text("Show all"))
    assert len(rows(panel(page, "Products"))) == 10


def test_a_cart_can_be_tried(opened, grocer, width):
    page = opened(grocer.live, width, "view=product&code=bread")
    click(page.get_by_text("Try it in a cart"))
    page.get_by_label("Add a product").fill("dry gin")
    page.keyboard.press("Enter")
    panel(page, "The cart").get_by_text("London dry gin").wait_for()
    settle(page)
    offered = grocer.sql("SELECT item FROM recommend(%s)", [["bread", GIN]])
    assert [
        (row["Product (code)"],) for row in downloaded(panel(page, "What to offer with it"))
    ] == offered.fetchall()
    assert cut_off(page) == []
    click(page.get_by_text("Remove"))
    assert column(panel(page, "The cart"), "Product") == [f"London dry gin {GIN}"]


def test_a_refresh_shows_without_losing_the_readers_place(mined, shop, url, opened):
    letters = "abcdefghijklmnopqrstuvwxyz"
    model = mined(" ".join(letters[start : start + 4] for start in range(23)) + " ", min_count=2)
    with serving(url) as address:
        page = opened(address, parts="view=rules")
        listed = panel(page, "Pairs")
        press(listed, "Baskets")
        press(listed, "Next")
        listed.get_by_label("Details").last.press("Enter")
        place = "((at) => [at.closest('tr').dataset.key, at.ariaExpanded, scrollY])(document.activeElement)"
        before, share = page.evaluate(place), figures(listed)["Share of all baskets"]
        sell(shop, "1 " * 23, first=100)
        model.refresh()
        page.locator("header").get_by_text("46", exact=True).wait_for()
        settle(page)
        assert figures(listed)["Share of all baskets"] != share
        assert page.evaluate(place) == before
        assert before[1] == "true" and before[2] > 0
    page.get_by_text("The server does not answer. This page keeps trying.").wait_for()
    assert rows(listed)
