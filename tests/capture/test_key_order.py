"""New baskets get their TIDs in the order of their keys, and keys that are numbers sort as numbers."""

import pytest

KEYS = ["-10", "-2", "2", "007", "9", "9.5", "10", "10000", "9" * 30, "9" * 1001, "a", "b"]


def by_tid(shop):
    return [key for (key,) in shop.execute("SELECT basket FROM incdb.baskets ORDER BY tid")]


@pytest.mark.parametrize("kind", ["text", "varchar(2000)"])
@pytest.mark.parametrize("read", ["first", "changed", "whole"])
def test_text_keys_sort_as_numbers(shop, model, kind, read):
    shop.execute(f"CREATE TABLE sales (basket {kind}, item text)")
    if read != "first":
        shop.execute("INSERT INTO sales VALUES ('-99', 'a')")
        model.attach("sales", "basket", "item")
    shop.execute("INSERT INTO sales SELECT unnest(%s::text[]), 'a'", [KEYS[::-1]])
    if read == "whole":
        shop.execute("VACUUM FULL sales")
    model.attach("sales", "basket", "item") if read == "first" else model.refresh()
    assert by_tid(shop)[-len(KEYS) :] == KEYS


def test_each_part_of_a_compound_key_sorts_as_a_number(shop, model):
    shop.execute("""
        CREATE TABLE sales AS SELECT store, receipt, 'a' AS item
        FROM unnest('{10,9,north}'::text[]) AS store, unnest('{100,20}'::text[]) AS receipt
    """)
    model.attach("sales", ["store", "receipt"], "item")
    assert by_tid(shop) == [f"({store},{receipt})" for store in (9, 10, "north") for receipt in (20, 100)]
