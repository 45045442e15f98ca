"""A worker finds each itemset's count, whoever wrote it, and however often it has come and gone."""

import incdb
from tests.checks import assert_exact


def test_two_workers_find_the_itemsets_that_the_other_wrote_anew(mined, shop, url):
    first = mined("ab ab ac", min_count=2)
    changes = [
        "DELETE FROM sales WHERE basket = 2",
        "INSERT INTO sales VALUES (2, 'a'), (2, 'b'), (2, 'c')",
        "INSERT INTO sales VALUES (4, 'a'), (4, 'b'), (4, 'c')",
        "DELETE FROM sales WHERE basket IN (2, 4)",
        "INSERT INTO sales VALUES (2, 'a'), (2, 'b')",
    ]
    with incdb.connect(url) as second:
        for number, change in enumerate(changes * 2):
            shop.execute(change)
            (first, second)[number % 2].refresh()
            assert_exact(shop)


def test_the_directory_grows_with_the_store(mined, shop):
    model = mined("a", min_count=1)
    for basket, items in enumerate(["abcdefgh", "abcdefghij", "abcdefgh", "bcdefghij"], 2):
        shop.execute("INSERT INTO sales SELECT %s, unnest(%s::text[])", [basket, list(items)])
        model.refresh()
    assert_exact(shop)
