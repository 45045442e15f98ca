"""Reading a report's page as its user does."""

import csv

TABS = ("Overview", "Products", "Rules", "Categories", "Rising", "Groups")


def go(page, tab):
    page.locator("nav").get_by_text(tab).click()


def panel(page, title):
    return page.locator(f'section[aria-label="{title}"]')


def press(section, label):
    section.locator("button").filter(has_text=label).first.click()


def sort(section, title):
    section.locator("th button").filter(has_text=title).first.click()


def rows(section):
    """The cells on the screen, by their columns' titles."""
    return section.locator("tbody tr:not(.details)").evaluate_all(
        """(rows) => rows.map((row) => [...row.querySelectorAll("[data-title]")])
            .map((cells) => cells.map((cell) => [cell.dataset.title, cell.textContent]))
            .map(Object.fromEntries)"""
    )


def column(section, title):
    return [row[title] for row in rows(section)]


def downloaded(section):
    with section.page.expect_download() as download:
        press(section, "Download CSV")
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def cut_off(page):
    """The texts that reach beyond the screen or their panel, or that spill out of their cell."""
    return page.evaluate(
        """(width) => [...document.querySelectorAll("main :is(section, a, td, th, dd, button), nav a, input")]
            .filter((node) => {
                const box = node.getBoundingClientRect();
                const edge = node.closest("section")?.getBoundingClientRect().right ?? width;
                const spills = node.matches("td, th") && node.scrollWidth > node.clientWidth + 1;
                return box.width && (box.left < 0 || box.right > Math.min(width, edge) + 0.5 || spills);
            }).map((node) => node.textContent.slice(0, 60))""",
        page.viewport_size["width"],
    )


def swipe_down(page, x, y, by_touch):
    if not by_touch:
        page.mouse.move(x, y)
        page.mouse.wheel(0, -100)
        return
    device = page.context.new_cdp_session(page)
    for kind, distance in [("touchStart", 0), ("touchMove", 40), ("touchMove", 80), ("touchMove", 120)]:
        device.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x, "y": y + distance}]})
    device.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
