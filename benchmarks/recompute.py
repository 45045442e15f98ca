"""The best recompute that we know: read the baskets, mine with pyfim's eclat, write the itemsets back."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import psycopg

Itemsets = list[tuple[tuple[Any, ...], int]]
Floors = int | Sequence[int]
"""One for all lengths; or for pairs, for triples and so on."""
READ = "SELECT array_agg(item) FROM sales GROUP BY basket"


def read(connection: psycopg.Connection[Any]) -> list[list[Any]]:
    return [items for (items,) in connection.execute(READ, binary=True).fetchall()]


def eclat(baskets: list[list[Any]], floor: int, **options: Any) -> Itemsets:
    import fim

    # pyfim leaves out the sets that are in every basket, unless one basket is empty.
    return fim.eclat([*baskets, []], supp=-floor, report="a", **options)  # type: ignore[no-any-return]


def mine(baskets: list[list[Any]], floors: Floors, closed: bool = False, at_once: bool = False) -> Itemsets:
    """One run for each floor. Or, `at_once`, one at the lowest floor, whose result is then filtered."""
    run = partial(eclat, baskets, target="c" if closed else "s")
    by_length = [floors] * 2 if isinstance(floors, int) else [floors[0], *floors]
    if at_once:
        found = run(by_length[0], zmin=1)
        return [each for each in found if each[1] >= by_length[min(len(each[0]), len(by_length)) - 1]]
    found = []
    for floor in sorted(set(by_length)):
        shortest = by_length.index(floor) + 1
        longest = {"zmax": shortest + by_length.count(floor) - 1} if floor < by_length[-1] else {}
        found += run(floor, zmin=shortest, **longest)
    return found


def recompute(
    connection: psycopg.Connection[Any], floors: Floors, closed: bool = False, at_once: bool = False
) -> Itemsets:
    """It writes no TID arrays and builds one index, so it does less than a first build."""
    itemsets = mine(read(connection), floors, closed, at_once)
    element = "text" if itemsets and isinstance(itemsets[0][0][0], str) else "int4"
    with connection.transaction(), connection.cursor() as cursor:
        cursor.execute("DROP TABLE IF EXISTS recomputed")
        cursor.execute(
            "CREATE TABLE recomputed AS SELECT ARRAY[item] AS items, 0 AS count FROM sales LIMIT 0"
        )
        with cursor.copy("COPY recomputed FROM STDIN (FORMAT binary)") as copy:
            copy.set_types([f"{element}[]", "int4"])
            for items, count in itemsets:
                copy.write_row((list(items), count))
        cursor.execute("CREATE INDEX ON recomputed (items)")
    return itemsets


def check(connection: psycopg.Connection[Any], itemsets: Itemsets, closed: bool = False) -> None:
    """Stop unless the model has exactly these itemsets and counts."""
    view = (
        "SELECT items, count FROM incdb.closed_itemsets"
        if closed
        else "SELECT items, count FROM incdb.frequent_itemsets"
    )
    ours = sorted((",".join(items), count) for items, count in connection.cursor().stream(view, size=10_000))
    theirs = sorted((",".join(sorted(map(str, items))), count) for items, count in itemsets)
    if ours != theirs:
        raise AssertionError(f"incdb has {len(ours):,} itemsets and pyfim {len(theirs):,}, and they differ.")
