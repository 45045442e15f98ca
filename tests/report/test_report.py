"""The report's options and refusals, and small shops whose answers are known."""

import shutil
import subprocess

import pytest

import incdb
from tests import oracle
from tests.report.conftest import serving
from tests.report.reading import (
    click,
    column,
    cut_off,
    download,
    downloaded,
    figures,
    go,
    pairs,
    panel,
    rows,
    visit,
)
from tests.shops import sell

# a goes with b and c with d, and either pair keeps away from the other.
SHOP = "ab " * 60 + "cd " * 50 + "a c abe cde " * 5
NAMES = {
    "a": "</script><script>document.title = 'run'</script><!--",
    "b": '=HYPERLINK("x"), <b>&amp;$data`',
    "c": "Crème brûlée",
    "d": "0012345678901234",
    "e": "Søren's " + "W" * 200,
}


@pytest.fixture
def shown(opened, tmp_path):
    def shown(model, width=1280, **options):
        model.report(tmp_path / "report.html", **options)
        return opened((tmp_path / "report.html").as_uri(), width)

    return shown


@pytest.mark.parametrize("keep", ["all", "closed"])
def test_the_rules_are_those_of_the_baskets(mined, shown, keep):
    page = shown(mined(SHOP, keep=keep))
    assert page.get_by_role("alert").count() == 0
    assert pairs(panel(page, "Pairs to act on")) == [{"a", "b"}, {"c", "d"}]
    go(page, "Rules")
    click(page.get_by_role("link", name="All rules"))
    assert {
        (tuple(row["Who buys"].split(" + ")), (row["Also buys"],)): (row["Baskets"], row["Confidence"])
        for row in downloaded(panel(page, "All rules"))
    } == {
        sides: (count, pytest.approx(count / left_count, rel=1e-5))
        for sides, (count, left_count, _) in oracle.rules(oracle.parse(SHOP)).items()
    }
    go(page, "Products")
    assert page.locator(".heat tbody tr").first.locator("td").all_inner_texts()[1::3] == ["1.9", "0.9"]
    click(page.get_by_text("Recent updates"))
    assert column(panel(page, "Updates"), "Baskets added") == ["130"]


def test_a_report_can_be_about_a_segment(grocer, opened, command_line, tmp_path):
    file = tmp_path / "south.html"
    segment = ["--in-group", "south", "--since", "2026-02-05", "--until", "2026-02-23"]
    assert command_line("--db", grocer.url, "report", file, *segment).code == 0
    page = opened(file.as_uri())
    [(baskets, tea)] = grocer.sql(
        "SELECT count(DISTINCT basket), count(*) FILTER (WHERE item = 'tea') FROM sales"
        " WHERE branch = 'south' AND day >= '2026-02-05' AND day < '2026-02-23'"
    )
    assert "Only the baskets of south from 5 February 2026 before 23 February 2026." in page.inner_text(
        "header"
    )
    assert figures(page.locator("header")) == {"Baskets": str(baskets)}
    best = {row["Who buys"]: row["Baskets"] for row in downloaded(panel(page, "Pairs to act on"))}
    assert best["cake"] == tea and not {"fish", "chips"} & set(best)
    visit(page, "tea")
    assert figures(page.locator(".subject"))["Baskets"] == str(tea)
    assert "This counts all groups and all dates." in panel(page, "If it were delisted").inner_text()
    for small in (["--since", "2030-01-01"], ["--in-group", "kiosk"]):
        assert "too few baskets" in command_line("--db", grocer.url, "report", file, *small).err


@pytest.fixture
def oddly_named(mined, shop):
    shop.execute("CREATE TABLE products (code text, name text)")
    shop.cursor().executemany("INSERT INTO products VALUES (%s, %s)", NAMES.items())
    return mined(SHOP, names="products(code,name)")


def test_names_stay_text(oddly_named, url, shown, opened, form):
    with serving(url) as address:
        page = shown(oddly_named, 390) if form == "report" else opened(address, 390)
        for tab in ("Overview", "Rules", "Products"):
            go(page, tab)
            assert cut_off(page) == []
        listed = panel(page, "Products")
        assert column(listed, "Product") == [f"{name} {code}" for code, name in NAMES.items()]
        assert [row["Product"] for row in downloaded(listed)] == [*NAMES.values()]
        for name in NAMES.values():
            visit(page, name)
            assert (page.title(), cut_off(page)) == (f"{name} - incdb", [])


def test_libreoffice_reads_a_download_as_it_was_shown(oddly_named, shop, shown, tmp_path):
    if not shutil.which("soffice"):
        pytest.skip("needs LibreOffice")
    shop.execute("UPDATE products SET name = E'a\\x01_x0041_' WHERE code = 'e'")
    page = shown(oddly_named)
    download(panel(page, "Best-sellers")).save_as(tmp_path / "list.xlsx")
    convert = ["soffice", f"-env:UserInstallation={tmp_path.as_uri()}", "--headless", "--convert-to"]
    subprocess.run([*convert, "csv:Text - txt - csv (StarCalc):9,,76", "list.xlsx"], cwd=tmp_path, check=True)
    names = [line.split("\t")[0] for line in (tmp_path / "list.csv").read_text().splitlines()]
    assert names == ["Product", *[*NAMES.values()][:4], "a\x01_x0041_"]


@pytest.mark.parametrize(("baskets", "options"), [("", {}), ("ab ab", {"max_length": 1})])
def test_an_empty_panel_says_why(mined, shown, baskets, options):
    page = shown(mined(baskets, **options))
    for tab, reason in {
        "Overview": "No pair stands out from chance." if baskets else "There are no sales yet.",
        "Categories": "incdb set --categories",
        "Rising": "incdb set --time",
        "Groups": "incdb set --group",
    }.items():
        go(page, tab)
        assert reason in page.inner_text("main")


def test_a_closed_set_too_long_to_expand_does_not_stop_the_report(mined, shown):
    standing_order = "".join(map(chr, range(0x430, 0x430 + 40)))
    page = shown(mined(f"{standing_order} " * 3 + SHOP, keep="closed"))
    go(page, "Rules")
    assert rows(panel(page, "Pairs"))
    click(page.get_by_role("link", name="All rules"))
    assert "The same 40 items" in panel(page, "All rules").inner_text()


def test_a_reader_can_make_one_with_thresholds_and_is_warned_if_it_is_behind(
    mined, shop, role, shown, caplog
):
    reader = role("reader")
    mined(SHOP).grant(reader.name)
    sell(shop, "ab", first=1000)
    with incdb.connect(reader.url) as model:
        page = shown(model, min_support=0.45, min_confidence=0.95, top=1)
    assert "These figures are behind" in page.get_by_role("alert").inner_text()
    assert "The model is behind" in caplog.text
    assert "at least 45.0% of the baskets and 95.0% confidence" in page.inner_text("header")
    assert pairs(panel(page, "Pairs to act on")) == [{"a", "b"}]
    go(page, "Rules")
    assert [(row["Baskets"], row["Confidence"]) for row in downloaded(panel(page, "Pairs"))] == [(65, 1)]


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
