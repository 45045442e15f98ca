"""`load` against PostgreSQL: appending, repeats, ownership, and all or nothing."""

import csv
import gzip
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import pytest

import incdb
from incdb import Error, LimitError, UsageError
from tests import oracle
from tests.load.makers import parquet, workbook

HUGE_BASKET = ",".join(f"item{number}" for number in range(40))


def baskets(shop):
    return {key: "".join(items) for key, items in shop.execute("SELECT basket, items FROM incdb.baskets")}


def relations(shop):
    query = "SELECT relname FROM pg_class WHERE relnamespace::regnamespace::text IN ('public', 'incdb')"
    return {name for (name,) in shop.execute(query)}


def types(shop):
    query = "SELECT column_name, udt_name FROM information_schema.columns WHERE table_name = 'sales'"
    return dict(shop.execute(query).fetchall())


def test_the_next_file_appends_and_the_same_lines_never_double(model, shop, file, tmp_path):
    first = file("1.csv", "a,b,c / a,, / b, a ,")
    (tmp_path / "copy.csv.gz").write_bytes(gzip.compress(first.read_bytes().replace(b"\n", b"\r\n")))
    loaded = model.load(first, first)
    assert (loaded.files, loaded.lines, loaded.refresh.added) == ([str(first)], 6, 3)
    loaded = model.load(tmp_path / "copy.csv.gz", file("2.csv", "b,c / b,c"))
    assert (loaded.lines, loaded.refresh.added, loaded.refresh.reason) == (4, 2, None)
    assert baskets(shop) == {"1": "abc", "2": "a", "3": "ab", "4": "bc", "5": "bc"}
    mined = {tuple(items): n for items, n in shop.execute("SELECT items, count FROM incdb.frequent_itemsets")}
    assert mined == oracle.frequent(oracle.parse("abc a ab bc bc"))

    model.detach()
    assert model.load(first).refresh.baskets == 5
    shop.execute("TRUNCATE sales")
    assert model.load(first).refresh.baskets == 3


def test_text_that_means_something_to_copy_stays_text(model, shop, tmp_path):
    notes = ["\\N", "\\.", "a\\", "a\\tb", "a\tb", "a\n\\.\nb", '"', ""]
    with (tmp_path / "sales.csv").open("w") as file:
        csv.writer(file).writerows([("receipt", "item", "note"), *((1, "a", note) for note in notes)])
    model.load(tmp_path / "sales.csv")
    assert [note for (note,) in shop.execute("SELECT note FROM sales")] == [*notes[:-1], None]


def test_a_file_of_another_layout_is_not_taken_for_more_baskets(model, file):
    model.load(file("1.csv", "a,b / a"))
    for text in ("member,date,item / 7,2025-01-31,a", " / ".join(f"{number // 2},a" for number in range(20))):
        with pytest.raises(Error, match="--basket"):
            model.load(file("2.csv", text))


def test_later_files_are_read_like_the_first_and_columns_follow_them(model, shop, file):
    first = file("1.csv", "Member;Day;What;Qty;Note / 007;31/01/2024;a;1; / 007;31/01/2024;b;-1;")
    model.load(first, basket="member,DAY", item="what", where="Qty > 0")
    texts = dict.fromkeys(("member", "what", "note"), "text")
    assert types(shop) == texts | {"day": "date", "qty": "int8", "load_id": "int4"}
    model.load(file("2.csv", "member;day;what;qty;note;Till / 7;01/02/2024;c;0,5;3;x"), where="Qty > 0")
    assert baskets(shop) == {"(007,2024-01-31)": "a", "(7,2024-02-01)": "c"}
    assert types(shop).items() >= {"qty": "numeric", "note": "int8", "till": "text"}.items()

    refusals = [
        ("member;day;what;qty / 8;01/02/2024;c;1 / 8;01/02/2024;c;many", {}, "line 3, has 'many'"),
        ("member;day;what / 8;01/02/2024;c", {}, "no column 'qty'"),
        ("member;day;what;qty / 7;2024-02-01;d;1", {}, "repeats baskets"),
        ("member;day;what;qty / 8;01/02/2024;c;1", {"item": "qty"}, "unlike the other sales"),
        ("member;day;what;qty / 8;01/02/2024;c;1", {"table": "other"}, "watches public.sales"),
        ("a,b / a", {"layout": "baskets"}, "no basket keys"),
    ]
    for text, options, message in refusals:
        with pytest.raises(Error, match=message):
            model.load(file("3.csv", text), **options)
    assert shop.execute("SELECT count(*) FROM sales").fetchone() == (3,)


def test_load_writes_to_no_table_that_it_did_not_create(model, shop, file):
    sales = file("1.csv", "receipt,item / 1,a")
    shop.execute("CREATE TABLE mine (receipt text, item text); CREATE TABLE other_loads (note text)")
    for table in ("mine", "other"):
        with pytest.raises(Error, match="not created by `incdb load`"):
            model.load(sales, table=table)
    model.load(sales)
    with pytest.raises(Error, match="not a model's"):
        incdb.connect(model.db.url, "second").load(sales, table="incdb.sales")
    model.detach()
    shop.execute("DROP TABLE sales; CREATE TABLE sales (receipt text, item text, load_id int)")
    with pytest.raises(Error, match="not created by `incdb load`"):
        model.load(sales)
    model.attach("mine", basket="receipt", item="item")
    with pytest.raises(Error, match="not created by `incdb load`"):
        model.load(sales)
    assert shop.execute(
        "SELECT count(*) FROM (TABLE mine UNION ALL SELECT receipt, item FROM sales) t"
    ).fetchone() == (0,)


def test_a_second_model_shares_the_table_only_when_told(model, url, shop, file):
    first = file("1.csv", "a,b / a")
    model.load(first)
    with incdb.connect(url, "second") as second:
        with pytest.raises(Error, match="source of the model 'incdb'"):
            second.load(file("2.csv", "c"))
        assert second.load(first, max_basket_size=1).refresh.baskets == 1


def test_a_refused_build_or_refresh_leaves_everything_as_it_was(model, shop, file):
    huge = file("huge.csv", HUGE_BASKET)
    with pytest.raises(LimitError):
        model.load(huge, layout="baskets", min_count=1)
    assert relations(shop) == set()
    model.load(file("1.csv", "a,b / a"), min_count=2)
    with pytest.raises(LimitError):
        model.load(huge, min_count=1)
    assert (model.refresh().min_count, baskets(shop)) == (2, {"1": "ab", "2": "a"})
    model.detach()
    with pytest.raises(UsageError, match="--where"):
        model.load(huge, where="nothing > 0")
    assert model.load(huge, min_count=2).refresh.baskets == 3


def test_loads_at_the_same_time_take_turns(url, shop, file):
    def load(path):
        with incdb.connect(url) as model:
            return model.load(path).lines

    first, second = file("1.dat", "a b / a"), file("2.dat", "c d")
    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(load, [first, second, first, second])) == 5
    assert sorted(baskets(shop).values()) == ["a", "ab", "cd"]


def test_after_detach_the_same_file_attaches_by_another_key(model, shop, file):
    sales = file("1.csv", "receipt,customer,item / 1,x,a / 2,x,b")
    model.load(sales)
    model.detach()
    assert model.load(sales, basket="customer").files == []
    assert baskets(shop) == {"x": "ab"}


def test_a_window_follows_the_dates_in_a_file_of_baskets(model, shop, file):
    today = f"{date.today():%d.%m.%Y}"
    model.load(file("1.csv", f"31.01.2001,a,b / {today},a,c"), layout="baskets", time=1, window="30 days")
    model.load(file("2.csv", f"01.02.2001,d / {today},e"))
    assert baskets(shop) == {"2": "ac", "4": "e"}


def test_a_plain_role_named_like_the_model_loads_with_odd_names(role, shop, file):
    clerk = role("clerk")
    shop.execute(f'GRANT CREATE ON DATABASE {shop.info.dbname} TO "{clerk.name}"')
    shop.execute(f'GRANT CREATE ON SCHEMA public TO "{clerk.name}"')
    table, item = '"Ventes 100% {x}; ""a"""', '\\. %s \'); "x" \\N'
    with incdb.connect(clerk.url, clerk.name) as model:
        for number in (1, 2):
            quoted = item.replace('"', '""')
            model.load(
                file("1.csv", f'"n° $1",商品 / {number},"{quoted}"'), table=table, basket=1, item="商品"
            )
    assert shop.execute(f"SELECT n_1, 商品 FROM public.{table}").fetchall() == [("1", item), ("2", item)]


def test_a_publication_of_all_tables_never_sees_a_loaded_row(model, shop, file):
    shop.execute("CREATE PUBLICATION everything FOR ALL TABLES")
    with pytest.raises(Error, match=r"would take in public\.sales"):
        model.load(file("1.dat", "a b"))
    assert relations(shop) == set()


def test_the_command_says_what_it_did(cli, file):
    sales = file("1.csv", "1,2,a / 1,-1,b / 2,1,")
    assert cli("load", sales, "--layout", "baskets", "--item", "3").code == 2
    assert 'write "2"' in cli("load", sales, "--basket", "1", "--item", "3", "--where", "2 > 0").err
    done = cli("load", sales, "--basket", "1", "--item", "3", "--where", '"2" > 0')
    assert (done.code, done.out.split("\n")[0]) == (0, f"Loaded 3 lines from {sales} into public.sales.")
    assert "1 line that lacks a basket or an item" in done.err
    again = cli("load", sales)
    assert "Skipped" in again.err
    assert again.out.startswith("Nothing new to load.")


def test_the_command_loads_in_a_process_of_its_own(url, shop, file):
    subprocess.run([sys.executable, "-m", "incdb", "--db", url, "load", file("1.csv", "a,b / a")], check=True)
    assert baskets(shop) == {"1": "ab", "2": "a"}


def test_only_load_imports_the_readers():
    code = "import sys, incdb.cli; incdb.cli.parser(); print({'pyarrow', 'openpyxl'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_the_same_lines_in_another_format_are_skipped(model, file, tmp_path):
    model.load(file("1.csv", "order_id,sku / 1,tea / 1,milk"))
    (tmp_path / "2.xlsx").write_bytes(workbook(Sales=[["order_id", "sku"], [1, "tea"], [1, "milk"]]))
    (tmp_path / "3.parquet").write_bytes(parquet(order_id=[1, 1], sku=["tea", "milk"]))
    assert model.load(tmp_path / "2.xlsx", tmp_path / "3.parquet").files == []
