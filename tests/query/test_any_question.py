"""Random questions equal brute force: above the floors and below, in segments and at levels, with values."""

import random
from collections import Counter, defaultdict
from decimal import Decimal
from fractions import Fraction
from functools import cache

import pytest

from incdb.mining.batch import Size
from incdb.refresh import floor
from tests import oracle
from tests.questions import random_text, select, sides

ITEMS = "abcdeFGh"
CATEGORIES = dict(zip("abcdeFG", "wxxyyzZ", strict=True))
ORDERS = "confidence", "lift", "support", "leverage", "conviction", "value", "extra_value"
STORES = {
    "floors by length": {},
    "pinned": {"min_count": 7},
    "closed": {"min_count": 5, "keep": "closed"},
    "capped": {"min_count": 3, "max_length": 3},
}


@pytest.fixture(params=STORES)
def sold(request, shop, model, monkeypatch):
    """The amounts by level, basket and item, of a model after inserts, updates and deletes."""
    monkeypatch.setattr(floor, "budget", lambda lines: Size(60, 10**6))
    dice = random.Random(request.param)
    shop.execute("CREATE TABLE sales (basket int, item text, price numeric)")
    shop.execute("CREATE TABLE products (item text, aisle text)")
    with shop.cursor() as cursor:
        cursor.executemany("INSERT INTO products VALUES (%s, %s)", CATEGORIES.items())
        cursor.executemany(
            "INSERT INTO sales VALUES (%s, %s, %s)",
            [
                (key, item, Decimal(dice.randint(-50, 900)) / 100)
                for key, items in oracle.parse(random_text(request.param, 60, ITEMS) + " h").items()
                for item in sorted(items)
            ],
        )
    options = {"value": "price", "categories": "products(item, aisle)", **STORES[request.param]}
    model.attach("sales", basket="basket", item="item", **options)
    shop.execute(
        "DELETE FROM sales WHERE basket IN (1, 7); UPDATE sales SET price = price + 1 WHERE basket = 2;"
        " INSERT INTO sales VALUES (3, 'G', 2), (3, 'G', NULL), (70, 'c', 0.5), (70, 'a', 1)"
    )
    model.refresh()
    assert (len(select(model, "TABLE floors")) > 1) == (request.param == "floors by length")
    amounts = {None: defaultdict(Counter), "aisle": defaultdict(Counter)}
    for key, item, price in shop.execute("SELECT basket, item, coalesce(price, 0) FROM sales"):
        amounts[None][key][item] += price
        if item in CATEGORIES:
            amounts["aisle"][key][CATEGORIES[item]] += price
    return amounts


class Question:
    """A random question, and by brute force the itemsets that reach its threshold."""

    def __init__(self, dice, model, sold, segments=True):
        self.level = dice.choice([None, None, "aisle"])
        self.keys = dice.sample(range(75), dice.randint(0, 60)) if segments and dice.random() < 0.4 else None
        everything = sold[self.level]
        self.baskets = {
            key: held for key, held in everything.items() if self.keys is None or key in self.keys
        }
        self.items = sorted(set().union(*everything.values()))
        self.threshold = dice.choice(
            [{}, {"min_count": dice.randint(1, 9)}, {"min_support": dice.random() / 4}]
        )
        self.max_length = dice.choice([None, None, 1, 2, 3, 4])
        self.containing = dice.sample([*self.items, "?"], dice.choice([0, 0, 0, 1, 1, 2]))
        self.covers = oracle.covers(self.baskets)
        ((self.floors, self.cap),) = select(
            model, "SELECT floors, max_length FROM levels WHERE name IS NOT DISTINCT FROM $1", self.level
        )
        if self.threshold:
            self.floors = [self.least(**self.threshold)]
        elif self.keys is not None:
            self.floors = [self.least(self.floors[-1] / len(everything), min(5, self.floors[-1]))]

    def least(self, min_support=0, min_count=1):
        size = len(self.baskets) or 1
        return min(count for count in range(min_count, 99) if count / size >= min_support)

    def frequent(self, max_length):
        return {
            items: len(keys)
            for items, keys in self.covers.items()
            if len(keys) >= self.floors[: max(len(items) - 1, 1)][-1]
            and len(items) <= (max_length or self.cap or 99)
        }

    def value(self, items):
        return sum(self.baskets[key][item] for key in self.covers[items] for item in items)

    def arguments(self):
        narrowed = {"max_length": self.max_length, "containing": self.containing, "baskets": self.keys}
        return {"level": self.level, **self.threshold, **narrowed}


def check_itemsets(model, question):
    expected = [
        (list(items), len(items), count, count / len(question.baskets), question.value(items))
        for items, count in question.frequent(question.max_length).items()
        if set(items) >= set(question.containing)
    ]
    assert sorted(model.itemsets(**question.arguments())) == sorted(expected), question.arguments()
    return len(expected)


def check_rules(dice, model, question):
    options = {
        "min_confidence": dice.choice([0, 0.5]),
        "max_consequent": dice.choice([1, 1, 2, 99]),
        "redundant": dice.random() < 0.6,
        "consequent": dice.choice([None, None, dice.sample(question.items, dice.randint(1, 3))]),
    }
    frequent = question.frequent(question.max_length)
    rules = oracle.rules(question.baskets, question.floors[0], max_consequent=options["max_consequent"])

    @cache
    def best_below(left, right):
        parts = [tuple(other for other in left if other != item) for item in left if len(left) > 1]
        return max(
            (max(Fraction(*rules[part, right][:2]), best_below(part, right)) for part in parts), default=0
        )

    expected = {
        (left, right): (*counts, question.value(items))
        for (left, right), counts in rules.items()
        if (items := tuple(sorted(left + right))) in frequent
        and set(items) >= set(question.containing)
        and set(right) <= set(options["consequent"] or right)
        and counts[0] / counts[1] >= options["min_confidence"]
        and (options["redundant"] or Fraction(*counts[:2]) > best_below(left, right))
    }
    found = model.rules(**question.arguments(), **options)
    assert sorted((sides(row), (*row[2:5], row.value)) for row in found) == sorted(expected.items()), options
    for row in found:
        assert row.support == row.count / len(question.baskets)
        assert float(row.extra_value) == pytest.approx(float(row.value) * (1 - 1 / row.lift), abs=1e-6)
    check_head(model, found, dice.choice(ORDERS), dice.choice([0, 1, 9]), **question.arguments(), **options)
    return len(expected)


def check_head(model, rules, order, top, **arguments):
    def place(row):
        figure = getattr(row, order)
        return figure is None, -(figure or 0), -row.count, sides(row)

    assert model.rules(**arguments, order_by=order, top=top) == sorted(rules, key=place)[:top], arguments


def check_kinds(model, question):
    question.floors = question.floors[-1:]
    frequent, needed = question.frequent(None), question.floors[0]
    generators = [
        items
        for items, count in frequent.items()
        if all(frequent.get(items[:place] + items[place + 1 :]) != count for place in range(len(items)))
    ]
    for kind, chosen in (
        ("closed", oracle.closed(question.baskets, needed)),
        ("maximal", oracle.maximal(question.baskets, needed)),
        ("generators", generators),
    ):
        found = model.itemsets(**question.threshold, kind=kind, level=question.level)
        assert sorted((tuple(row.items), row.count, row.value) for row in found) == sorted(
            (items, frequent[items], question.value(items)) for items in chosen if items in frequent
        ), (kind, question.threshold)


def test_every_question_equals_brute_force(model, sold, request):
    dice = random.Random(request.node.name)
    rows = 0
    for _ in range(40):
        question = Question(dice, model, sold)
        rows += check_itemsets(model, question) + check_rules(dice, model, question)
    assert rows > 1000
    for _ in range(8):
        check_kinds(model, Question(dice, model, sold, segments=False))

    for view in ("frequent_itemsets", "rules"):
        assert sorted(select(model, f"TABLE {view}")) == sorted(select(model, f"SELECT * FROM {view}()"))
    for side in ("antecedent", "consequent"):
        filtered = select(model, f"SELECT * FROM rules WHERE {side} = '{{b}}'")
        assert sorted(row for row in model.rules() if getattr(row, side) == ["b"]) == sorted(filtered) != []
    for order in ("support", "value", "extra_value"):
        ordered = model.rules(order_by=order)
        assert [getattr(row, order) for row in ordered] == sorted(getattr(row, order) for row in ordered)[
            ::-1
        ]
        assert model.rules(order_by=order, top=7) == ordered[:7]


def test_a_short_list_of_rules_is_the_head_of_the_whole(model, sold):
    for options in (
        {},
        {"min_lift": 1.1},
        {"containing": "b"},
        {"redundant": False},
        {"redundant": False, "alpha": 1},
    ):
        rules = model.rules(**options)
        assert rules
        for order in ORDERS:
            for top in (7, 999):
                check_head(model, rules, order, top, **options)
    assert model.rules(min_lift=1.1) == [row for row in model.rules() if row.lift >= 1.1]
    in_sql = select(model, "SELECT * FROM rules(redundant => false, order_by => 'lift', top => 20)")
    assert list(map(sides, in_sql)) == list(map(sides, model.rules(redundant=False, order_by="lift")[:20]))
