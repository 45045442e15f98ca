"""Companions: exact at any count, about the product and not about best-sellers, and helped by categories."""

from collections import Counter
from math import sqrt

import numpy as np
import pytest

import incdb
from benchmarks import datasets
from benchmarks.shop import Shop
from tests.planted import figures, plain_reader, plant
from tests.questions import random_text


def released(rows):
    """The columns up to `via`. `test_evidence` holds the others."""
    return [row[:7] for row in rows]


def listed(baskets, item):
    """The companions of an item, from the definition in docs/suggestions.md."""
    ranked, n = [], len(baskets)
    for other in set().union(*baskets.values()) - {item}:
        a, c, k = (
            sum(side <= items for items in baskets.values()) for side in ({item}, {other}, {item, other})
        )
        if k > 1:
            expected = a * c / n
            affinity = (k * k / (k + 2) - expected) / sqrt((a + 30) * (c + 30))
            by_chance = affinity <= 0 or k - expected <= 3 * sqrt(expected * (1 - a / n) * (1 - c / n))
            ranked.append((by_chance, -affinity, other))
    return [other for place, (by_chance, _, other) in enumerate(sorted(ranked)) if not by_chance or not place]


@pytest.mark.parametrize("options", [{"min_count": 30}, {"keep": "closed"}])
def test_companions_equal_brute_force(model, shop, options):
    baskets = plant(model, shop, random_text(5, 90) + " xyz xyz xy xz az ay" + " w" * 150, **options)
    shop.execute("DELETE FROM sales WHERE basket IN (1, 7, 92); INSERT INTO sales VALUES (3, 'z'), (4, 'z')")
    model.refresh()
    baskets = {
        key: items | {"z"} if key in (3, 4) else items
        for key, items in baskets.items()
        if key not in (1, 7, 92)
    }
    expected = [
        (item, rank, other, *figures(baskets, item, other), None)
        for item in sorted(set().union(*baskets.values()))
        for rank, other in enumerate(listed(baskets, item), 1)
    ]
    assert max(row[1] for row in expected) > 3
    assert released(model.companions()) == expected
    assert released(model.companions("b")) == [row for row in expected if row[0] == "b"]
    assert released(model.companions(top=1)) == [row for row in expected if row[1] == 1]
    assert model.companions("unknown") == model.companions("a", 0) == []
    with pytest.raises(incdb.Error, match="--categories"):
        model.companions("a", level="shelf")


def test_a_best_seller_leads_no_page_that_has_anything_else(model, shop, role):
    plant(model, shop, "Mps " * 6 + "Mp " * 8 + "ps " * 2 + "M " * 200 + "x " * 40 + "Mr Mr rq", min_count=50)
    assert [row.companion for row in model.companions("p")] == ["s"]
    assert [row.companion for row in model.companions("r")] == ["M"]
    assert model.companions("q") == []
    with plain_reader(model, role) as reader:
        assert reader.companions(names=True) == model.companions(names=True)


def test_categories_cross_levels_and_fill_short_lists(model, shop):
    categories = {
        **dict.fromkeys("pqrn", ("pasta", "dry")),
        **dict.fromkeys("st", ("sauce", "dry")),
        "w": ("wine", "drink"),
        "u": (None, "drink"),
    }
    text = "ps " * 9 + "pt " * 3 + "pqw " * 4 + "qt " * 5 + "r u " + "x " * 200
    baskets = plant(model, shop, text, categories)
    assert released(model.companions("p", level="shelf")) == [
        ("p", 1, "sauce", *figures(baskets, "p", "st"), None),
        ("p", 2, "wine", *figures(baskets, "p", "w"), None),
    ]
    assert [row.companion for row in model.companions("p", level="aisle")] == ["drink"]
    borrowed = [(other, *figures(baskets, "pqr", other), "pasta") for other in "stw"]
    assert [row[2:7] for row in model.companions("r")] == borrowed
    assert [row[2:7] for row in model.companions("n", 2)] == borrowed[:2]
    assert [(row.companion, row.via) for row in model.companions("q")] == [
        *((other, None) for other in "twp"),
        ("s", "pasta"),
    ]
    assert [(row.companion, row.via) for row in model.companions("r", level="shelf")] == [
        ("sauce", "pasta"),
        ("wine", "pasta"),
    ]
    assert {row.via for row in model.companions("u")} == {"drink"}
    for level in (None, "shelf"):
        each = [row for item in sorted("pqrstwux") for row in model.companions(item, 3, level)]
        assert model.companions(top=3, level=level) == each


def test_a_product_with_enough_sales_borrows_nothing(model, shop):
    plant(model, shop, "ps " * 100 + "qt " * 99 + "x " * 400, dict.fromkeys("pq", ("pasta", "dry")))
    assert [(row.companion, row.via) for row in model.companions("p")] == [("s", None)]
    assert [(row.companion, row.via) for row in model.companions("q")] == [("t", None), ("s", "pasta")]


def test_on_a_real_shop_every_product_that_shares_two_baskets_has_a_list(data, url, shop):
    sales = Shop(url, shop)
    sales.insert(datasets.fimi("retail").take(np.arange(8000)))
    sharing = shop.execute(
        "SELECT DISTINCT a.item::text FROM sales AS a JOIN sales AS b USING (basket) WHERE a.item <> b.item"
        " GROUP BY a.item, b.item HAVING count(*) > 1"
    )
    with sales.model as model:
        sales.build(min_count=20)
        leaders = {row.item: row.companion for row in model.companions(top=1)}
    assert leaders.keys() == {item for (item,) in sharing}
    assert max(Counter(leaders.values()).values()) <= len(leaders) / 10
