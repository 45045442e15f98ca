"""Reading the page as its user does."""

import io

from openpyxl import load_workbook

TOKEN = "a-token-for-the-page"
TABS = ("Overview", "Products", "Rules", "Categories", "Rising", "Groups")


def settle(page):
    page.wait_for_function(
        """() => shownHash === location.hash && document.querySelector("main[aria-busy=false]")
            && !document.querySelector("[aria-busy=true]")"""
    )


def click(target):
    target.first.click()
    settle(target.page)


def go(page, tab):
    click(page.locator("nav").get_by_text(tab))


def find(page, text):
    page.fill("#search", text)
    settle(page)


def visit(page, text):
    find(page, text)
    page.press("#search", "Enter")
    page.wait_for_selector(".subject")
    settle(page)


def panel(page, title):
    return page.locator(f'section[aria-label="{title}"]')


def press(section, label):
    click(section.locator("button").filter(has_text=label))


def rows(section):
    """The cells on the screen, by their columns' headings."""
    return section.locator("tbody tr:not(.details)").evaluate_all(
        """(rows) => rows.map((row) => [...row.querySelectorAll("[data-heading]")])
            .map((cells) => cells.map((td) => [td.dataset.heading, td.textContent.replaceAll("\\xa0", " ")]))
            .map(Object.fromEntries)"""
    )


def column(section, heading):
    return [row[heading] for row in rows(section)]


def figures(section):
    return dict(
        section.locator("dl div").evaluate_all(
            "(all) => all.map((one) => [one.firstChild.textContent, one.lastChild.firstChild.textContent])"
        )
    )


def download(section):
    with section.page.expect_download() as started:
        press(section, "Download")
    return started.value


def sheet(section):
    return load_workbook(io.BytesIO(download(section).path().read_bytes()))["List"]


def downloaded(section):
    headings, *lines = sheet(section).values
    return [dict(zip(headings, line, strict=True)) for line in lines]


def pairs(section):
    return [{row["Who buys (code)"], row["Also buys (code)"]} for row in downloaded(section)]


def cut_off(page):
    """The texts that reach beyond the screen or their panel, or that spill out of their cell."""
    return page.evaluate(
        """(width) => [...document.querySelectorAll("section, a, td, th, dd, button, input, select")]
            .filter((node) => {
                const box = node.getBoundingClientRect();
                const edge = node.closest("section")?.getBoundingClientRect().right ?? width;
                const spills = node.matches("td, th") && node.scrollWidth > node.clientWidth + 1;
                return box.width && (box.left < 0 || box.right > Math.min(width, edge) + 0.5 || spills);
            }).map((node) => node.textContent.slice(0, 60))""",
        page.viewport_size["width"],
    )


def broken_words(page):
    """The words of the tables that are set on more than one line."""
    return page.evaluate(
        """() => [...document.querySelectorAll("main :is(bdi, code, td, th button)")]
            .flatMap((node) => [...node.childNodes].filter((child) => child.nodeType === Node.TEXT_NODE))
            .flatMap((text) => [...text.data.matchAll(/\\w+/g)].filter(({ 0: word, index }) => {
                const range = new Range();
                range.setStart(text, index);
                range.setEnd(text, index + word.length);
                return range.getClientRects().length > 1;
            }).map(([word]) => word))"""
    )
