"""`verify` passes every exact model, and catches each kind of damaged, missing or surplus row."""

import random
from itertools import pairwise

import psycopg
import pytest

import incdb
from incdb.admin import recount

SHOP = "abc abc abd ab cd cd e"


def row(items):
    return f"key = (SELECT key FROM itemset WHERE items = '{{{items}}}')"


def number(code):
    return f"(SELECT id FROM item WHERE code = '{code}')"


def remove(items):
    return f"DELETE FROM itemset WHERE {row(items)}"


def block(items):
    return f"block = (SELECT block FROM itemset WHERE {row(items)})"


def tally(items, column, figure):
    return f"""
        UPDATE tally SET {column}[(SELECT slot FROM itemset WHERE {row(items)})] = {figure}
        WHERE {block(items)}
    """


def relist(items, tids):
    """A consistent lie, in a block of its own: the count and the array agree."""
    packed = "".join(f"{tid - last:04x}" for last, tid in pairwise([0, *tids]))
    return f"""
        UPDATE model SET last_block = 99;
        UPDATE itemset SET block = 99, slot = 1 WHERE {row(items)};
        INSERT INTO tally VALUES (99, {len(tids)}, 0, '{{{len(tids)}}}');
        INSERT INTO tid_array VALUES (99, 0, '{{{len(packed) // 2}}}', '\\x{packed}');
        UPDATE item_tids SET tids = ARRAY{tids}::int[] WHERE id = {number(items)}
    """


def add(items, tids):
    return f"""
        INSERT INTO itemset SELECT bit_xor(hashtextextended(item, seed)), 0, count(*), 0, 0, '{{{items}}}'
        FROM model, unnest('{{{items}}}'::text[]) AS item;
        {relist(items, tids)}
    """


DAMAGE = [
    (tally("a,b", "counts", 5), "{a,b} has count 5, but 4 TIDs"),
    (tally("e", "counts", 2), "{e} has count 2, not 1"),
    (
        f"INSERT INTO tid_journal SELECT block, set_byte('\\x0000000005', 0, slot)"
        f" FROM itemset WHERE {row('a,b')}",
        "{a,b} has a wrong TID array",
    ),
    ("UPDATE item SET bands = '{0,1}' WHERE code = 'e'", "{e} has wrong counts by the size"),
    (
        f"UPDATE item_tids SET tids = '{{2,1,3,4}}' WHERE id = {number('a')}",
        "{a} has its TIDs out of the order",
    ),
    (
        f"INSERT INTO item_latest VALUES ({number('a')}, 0, '{{2,4}}')",
        "{a} has its TIDs out of the order",
    ),
    ("INSERT INTO item_latest VALUES (77, 0, '{}')", "number 77 belongs to no item"),
    (
        "UPDATE tally SET flips = '\\xffffffffff00'; UPDATE tid_array SET packed = '\\xff'",
        "{a,b} has a wrong TID",
    ),
    ("UPDATE level SET band_baskets[2] = 9", "number of baskets by size is {1,9,3}, not {1,3,3}"),
    ("UPDATE level SET band_lines[2] = 9", "number of lines by size is {1,9,9}, not {1,6,9}"),
    ("UPDATE level SET band_pairs[2] = 9", "number of pairs by size is {0,9,18}, not {0,6,18}"),
    (remove("c,d"), "has counts that belong to no itemset"),
    ("UPDATE item SET flips = '{1,7}' WHERE code = 'e'", "{e} has a wrong TID array"),
    ("UPDATE item SET count = 3 WHERE code = 'e'", "{e} has count 3, not 1"),
    ("DELETE FROM item WHERE code = 'e'", "has no code"),
    ("UPDATE model SET seed = 7", "{a,b} has the wrong key"),
    (f"UPDATE itemset SET length = 3 WHERE {row('a,b')}", "{a,b} has the wrong length"),
    ("UPDATE tally SET highest = 3", "{a,b} has a count above its block's highest"),
    ("UPDATE itemset SET slot = 1", "{a,b} shares its slot"),
    ("UPDATE model SET last_block = 0", "{a,b} is in a block that was never given out"),
    (tally("a,b", "amounts", 1), "{a,b} has a wrong value"),
    (f"DELETE FROM tally WHERE {block('a,b')}", "{a,b} has no count"),
    (tally("a,b", "counts", "NULL"), "{a,b} has no count"),
    (f"UPDATE itemset SET items = '{{b,a}}' WHERE {row('a,b')}", "{b,a} has items that are repeated or out"),
    (f"UPDATE itemset SET items = '{{a,NULL}}' WHERE {row('a,b')}", "{a,NULL} has items that are repeated"),
    (f"UPDATE itemset SET items = '{{}}' WHERE {row('a,b')}", "{} has items that are repeated"),
    (tally("a,b", "extension_counts", 3), "{a,b} has extension count 3"),
    (relist("a,b", [1, 2, 3]), "{a,b} is missing or lacks TIDs; its count is 4"),
    (relist("a,b", [1, 2, 3, 5]), "{a,b} has a wrong TID array"),
    (relist("a,b", [1, 2, 3, 3]), "{a,b} has a wrong TID array"),
    (relist("a,b", [1, 2, 3, 4, 99]), "{a,b} has a wrong TID array"),
    (relist("a,b", []), "{a,b} is stored below the floor"),
    (relist("e", [6]), "{e} has a wrong TID array"),
    (remove("a,b"), "{a,b} is missing"),
    (remove("a,b,c"), "{a,b,c} is missing"),
    (remove("e"), "{e} is missing"),
    ("DELETE FROM itemset; DELETE FROM tid_array", "{a} is missing"),
    (add("a,b,d", [3]), "{a,b,d} is stored below the floor"),
    (add("a,e", [1, 2]), "{a,e} has a wrong TID array"),
    (add("z", [1]), "{z} has count 1, not 0"),
    (f"DELETE FROM tid_array WHERE {block('a,b')}", "{a,b} has no TID array"),
    ("UPDATE tid_array SET ends = array_fill(-2, '{32}')", "{a,b} has a wrong TID array"),
    (f"DELETE FROM item_tids WHERE id = {number('e')}", "{e} has 0 TID arrays"),
    (f"INSERT INTO item_tids SELECT * FROM item_tids WHERE id = {number('e')}", "{e} has 2 TID arrays"),
    ("INSERT INTO item_tids VALUES (77, 0, '{}')", "number 77 belongs to no item"),
    (
        f"UPDATE basket SET items = ARRAY[{number('a')}] WHERE tid = 4",
        "Basket 4 is {a,b} in the source, but {a} in the model",
    ),
    (
        "UPDATE basket SET items = ARRAY[items[2], items[1]] WHERE tid = 4",
        "Basket 4 has items that are repeated or out",
    ),
    ("UPDATE basket SET basket = '9' WHERE tid = 4", "Basket 9"),
    ("UPDATE basket SET basket = '3' WHERE tid = 4", "Basket 3 is listed twice"),
    ("UPDATE basket SET digest = 7 WHERE tid = 4", "Basket 4"),
    ("UPDATE basket SET tid = 3 WHERE tid = 4", "Basket 4 shares its TID"),
    ("DELETE FROM basket WHERE tid = 7", "Basket 7 is {e} in the source, but absent in the model"),
    ("DELETE FROM basket", "{a} has count 4, not 0"),
    ("DELETE FROM public.sales WHERE basket = 7; DELETE FROM change", "Basket 7 is absent in the source"),
    ("INSERT INTO public.sales VALUES (8, 'a'); DELETE FROM change", "Basket 8 is {a} in the source"),
    ("UPDATE level SET baskets = 8", "number of baskets is 8, not 7"),
    ("UPDATE level SET items = 4", "number of items is 4, not 5"),
    ("UPDATE level SET itemsets[1] = 99", "number of itemsets by length is {99"),
    ("UPDATE level SET cells[1] = 99", "number of cells by length is {99"),
    ("UPDATE model SET last_tid = 6", "Basket 7 has a TID that was never given out"),
    ("UPDATE level SET floors = '{3}'", "floor is {3}, not {2}"),
    ("UPDATE level SET stored_floors = '{1}'", "{a,d} is missing"),
    ("UPDATE model SET max_length = 2", "{a,b,c} is longer than --max-length"),
]
CLOSED_DAMAGE = [
    (add("a,c", [1, 2]), "{a,c} is stored, but is not closed"),
    (tally("a,b", "extension_counts", 0), "{a,b} has extension count 0, not 2"),
    (tally("a", "extension_counts", 0), "{a} has extension count 0, not 4"),
]
TABLES = (
    "basket",
    "item",
    "item_tids",
    "item_latest",
    "itemset",
    "tally",
    "tid_array",
    "tid_journal",
    "level",
    "model",
)


@pytest.mark.parametrize("keep", ["all", "closed"])
def test_each_kind_of_damage_is_caught(shop, mined, keep):
    model = mined(SHOP, min_count=2, keep=keep)
    shop.execute("SET search_path = incdb; CREATE TEMP TABLE good_sales AS TABLE public.sales")
    restore = "DELETE FROM public.sales; INSERT INTO public.sales TABLE good_sales; DELETE FROM change;"
    for table in TABLES:
        shop.execute(f"CREATE TEMP TABLE good_{table} AS TABLE {table}")
        restore += f"DELETE FROM {table}; INSERT INTO {table} TABLE good_{table};"
    for damage, complaint in DAMAGE + CLOSED_DAMAGE * (keep == "closed"):
        shop.execute(damage)
        assert complaint in "\n".join(model.verify()), damage
        shop.execute(restore)
    assert model.verify() == []


def test_a_faulty_reader_of_tid_arrays_is_caught(shop, mined):
    model = mined(SHOP)
    shop.execute("CREATE OR REPLACE FUNCTION incdb._unpacked(packed bytea) RETURNS int[] RETURN '{9}'::int[]")
    assert "has a wrong TID array" in model.verify()[0]


@pytest.mark.parametrize(
    "damage", ["returned_amounts = '{-1}'", "returned_items = '{c}'", "returned_items = NULL"]
)
def test_returned_lines_are_checked(shop, model, damage):
    shop.execute("""
        CREATE TABLE sales (basket, item, n, paid) AS VALUES (1, 'a', 1, 2), (1, 'b', -1, -3)
    """)
    model.attach("sales", "basket", "item", quantity="n", value="paid")
    assert model.verify() == []
    shop.execute(f"UPDATE incdb.basket SET {damage}")
    assert model.verify() == ["Basket 1 has a wrong key, time, customer, group or return."]


def test_each_length_is_checked_down_to_its_own_floor(shop, mined):
    model = mined(SHOP, min_count=1)
    shop.execute(
        "SET search_path = incdb;"
        " UPDATE level SET automatic = true, floors = '{1,2}', stored_floors = '{1,2}'"
    )
    assert model.verify() == ["Itemset {a,b,d} is stored below the floor."]
    shop.execute(remove("a,d"))
    assert "Itemset {a,d} is missing or lacks TIDs; its count is 1." in model.verify()


def test_the_command_exits_1_on_a_difference(shop, mined, cli):
    mined(SHOP)
    assert (cli("verify").code, cli("verify").out) == (0, "The model is exact.\n")
    shop.execute(f"SET search_path = incdb; {tally('a,b', 'counts', 9)}")
    result = cli("verify")
    assert result.code == 1
    assert "{a,b} has count 9" in result.out


def test_a_wrecked_model_gets_a_short_report(shop, mined):
    model = mined("abcdefghij abcdefghij", min_count=1)
    shop.execute("UPDATE incdb.tally SET counts = array_fill(3, '{32}')")
    *named, last = model.verify()
    assert (len(named), last) == (100, "There are more differences.")


@pytest.mark.parametrize(
    "options",
    [{"min_count": 1}, {"min_support": 0.07}, {"max_length": 2}, {"keep": "closed"}, {"max_basket_size": 3}],
    ids=str,
)
def test_an_exact_model_passes_with_or_without_pending_changes(shop, mined, monkeypatch, options):
    monkeypatch.setattr(recount, "BATCH_TIDS", 17)
    choices = random.Random(1)
    model = mined("", **options)
    for _ in range(4):
        assert model.verify() == []
        shop.execute("DELETE FROM sales WHERE basket %% 4 = %s", [choices.randrange(4)])
        lines = [(choices.randrange(40), choices.choice("abcdefg")) for _ in range(60)]
        shop.cursor().executemany("INSERT INTO sales VALUES (%s, %s)", lines)
        assert model.verify() == []
        model.refresh()


@pytest.mark.parametrize(
    ("kind", "first", "respelled"),
    [
        ("numeric", "1.00", "1.0"),
        ("timestamptz", "2020-01-01 12:00+00", "2020-01-01 14:00+02"),
        ('text COLLATE "POSIX"', 'a "b"', 'a "b"'),
    ],
)
def test_a_pending_basket_is_known_by_its_keys_value(shop, model, kind, first, respelled):
    shop.execute(f"CREATE TABLE sales (store int, receipt {kind}, item text)")
    shop.execute("INSERT INTO sales VALUES (1, %(key)s, 'a'), (2, %(key)s, 'a')", {"key": first})
    model.attach("sales", ["store", "receipt"], "item")
    model.db.execute("SET TimeZone = 'Asia/Tokyo'")
    shop.execute("SET TimeZone = 'America/Lima'; DELETE FROM sales WHERE store = 1")
    shop.execute("INSERT INTO sales VALUES (1, %s, 'b')", [respelled])
    assert model.verify() == []
    model.refresh()
    assert model.verify() == []


def test_pending_changes_hide_no_damage_elsewhere(shop, mined):
    model = mined(SHOP)
    shop.execute(
        "INSERT INTO sales VALUES (1, 'z'); DELETE FROM incdb.change; INSERT INTO sales VALUES (2, 'z')"
    )
    assert model.verify() == ["Basket 1 is {a,b,c,z} in the source, but {a,b,c} in the model."]


def test_a_window_is_checked_as_of_the_knowledge_date(shop, model):
    shop.execute("""
        CREATE TABLE sales AS SELECT 1 AS basket, 'a' AS item, now() - interval '25 hours' AS at;
        INSERT INTO sales VALUES (2, 'b', now() - interval '23:59:59')
    """)
    assert model.attach("sales", "basket", "item", time="at", window="1 day").baskets <= 1
    shop.execute("SELECT pg_sleep_until(max(at) + interval '1 day') FROM sales")
    assert model.verify() == []


def test_a_source_that_must_be_compared_anew_is_not_called_exact(shop, mined):
    model = mined(SHOP)
    shop.execute("TRUNCATE sales")
    with pytest.raises(incdb.Error, match="incdb refresh"):
        model.verify()


def test_the_recount_holds_no_lock_on_the_source_and_ignores_later_refreshes(url, mined, monkeypatch):
    model = mined(SHOP)
    differences, migrated = recount.Recount.differences, []

    def after_a_migration(self):
        with psycopg.connect(url) as shop:
            shop.execute("LOCK sales NOWAIT; ALTER TABLE sales ADD note text; DELETE FROM sales")
        with incdb.connect(url) as other:
            migrated.append(other.refresh().deleted)
        return differences(self)

    monkeypatch.setattr(recount.Recount, "differences", after_a_migration)
    assert model.verify() == []
    assert migrated == [7]
