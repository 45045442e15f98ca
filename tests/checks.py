"""Compares everything that a model on `sales(basket, item)` shows with the brute-force oracle."""

from collections import Counter

from tests import oracle


def source_baskets(shop):
    rows = shop.execute(
        "SELECT basket::text, array_agg(item::text) FROM sales WHERE sales IS NOT NULL GROUP BY basket"
    )
    return {key: set(items) for key, items in rows}


def counts(shop, view):
    rows = shop.execute(f"SELECT items, count FROM incdb.{view}").fetchall()
    assert len(rows) == len({tuple(items) for items, _ in rows})
    return {tuple(items): count for items, count in rows}


def assert_bands(shop):
    """At every level, against the model's own baskets."""

    def by_band(figures):
        totals = Counter()
        for size, figure in figures:
            totals[oracle.size_band(size)] += figure
        return [totals[band] for band in range(1, max(totals, default=0) + 1)]

    for level, *totals in shop.execute(
        "SELECT level, band_baskets, band_lines, band_pairs FROM incdb.levels"
    ):
        baskets = [
            row[0] for row in shop.execute("SELECT items FROM incdb.contents WHERE level = %s", [level])
        ]
        sizes = [len(items) for items in baskets]
        assert totals == [
            by_band((size, 1) for size in sizes),
            by_band((size, size) for size in sizes),
            by_band((size, size * (size - 1)) for size in sizes),
        ]
        assert dict(
            shop.execute("SELECT id, bands FROM incdb.item WHERE level = %s", [level]).fetchall()
        ) == {
            item: by_band((len(items), 1) for items in baskets if item in items)
            for item in set().union(*baskets)
        }


def assert_exact(shop):
    """Returns the source's baskets."""
    baskets = source_baskets(shop)
    keep, max_length, support, floors, stored, *sizes = shop.execute(
        "SELECT keep, max_length, pinned_support, floors, stored_floors, baskets, items"
        " FROM incdb.model, incdb.level WHERE level = 0"
    ).fetchone()
    assert floors == sorted(floors)
    floor = floors[-1]
    if support and baskets:
        assert floors == [min(n for n in range(1, len(baskets) + 1) if n / len(baskets) >= support)]
    assert sizes == [len(baskets), len(set().union(*baskets.values()))]

    assert_bands(shop)

    listed = shop.execute("SELECT basket, tid, items FROM incdb.baskets").fetchall()
    assert sorted((key, items) for key, _, items in listed) == sorted(
        (k, sorted(v)) for k, v in baskets.items()
    )
    tid_of = {key: tid for key, tid, _ in listed}
    kept = (
        oracle.closed(baskets, stored[0])
        if keep == "closed"
        else oracle.frequent(baskets, stored, max_length)
    )
    expected = {
        items: (len(keys), sorted(tid_of[key] for key in keys))
        for items, keys in oracle.covers(baskets, max_length).items()
        if len(items) == 1 or items in kept
    }
    rows = shop.execute("SELECT items, count, tids FROM incdb.stored_tids WHERE level = 0").fetchall()
    assert sorted((tuple(items), (count, tids)) for items, count, tids in rows) == sorted(expected.items())
    for items, count, tids in shop.execute("SELECT items, count, tids FROM incdb.complete_itemsets"):
        assert (count, tids) == expected[tuple(items)]

    assert counts(shop, "frequent_itemsets") == oracle.frequent(baskets, floors, max_length)
    for view in ("closed", "maximal"):
        true = getattr(oracle, view)(baskets, floor)
        short = {items: count for items, count in true.items() if len(items) <= (max_length or len(items))}
        assert counts(shop, f"{view}_itemsets") == short
    rules = shop.execute(
        "SELECT antecedent, consequent, count, antecedent_count, consequent_count FROM incdb.rules"
    )
    assert sorted(((tuple(a), tuple(c)), tuple(rest)) for a, c, *rest in rules) == sorted(
        oracle.rules(baskets, floors, max_length).items()
    )
    return baskets
