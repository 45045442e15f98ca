"""With --time, an answer depends on the source's rows alone: not on its keys, nor on when the rows came."""

import random
from datetime import UTC, datetime, timedelta
from uuid import UUID

import pytest

import incdb
from incdb.query.questions import QUESTIONS

OPTIONS = {"value": "price", "customer": "customer", "time": "at", "group": "store", "min_count": 5}
GIVEN = {
    "kind": "page",
    "items": ["printer"],
    "antecedent": ["printer"],
    "cart": ["printer", "p3"],
    "itemsets": [["printer", "new ink"], ["p1", "p2"]],
}
SHOW_KEYS = {name for name, question in QUESTIONS.items() if question.needs_baskets}


def lines(dice, baskets=2600):
    """A printer that sold with old ink, and then with new ink. No two baskets have one time."""
    for number in range(baskets):
        items = {f"p{int(dice.paretovariate(0.8)) % 30}" for _ in range(dice.randint(1, 4))}
        if dice.random() < 0.9:
            items |= {"printer", "old ink" if number < baskets / 3 else "new ink"}
        at = datetime(2024, 1, 1, tzinfo=UTC) + timedelta(minutes=37 * number)
        facts = dice.choice([None, *range(150)]), at, dice.choice("NS")
        yield [(item, len(item), *facts) for item in sorted(items)]


def answers(model):
    found = {
        name: model.ask(name, **{each.name: GIVEN[each.name] for each in question.arguments if each.required})
        for name, question in QUESTIONS.items()
        if name not in {*SHOW_KEYS, "refreshes"}
    }
    found["for a customer"] = model.recommend("p1", customer=7)
    found["of one product"] = model.substitutes(containing="p5")
    return {name: [tuple(map(repr, row)) for row in rows] for name, rows in found.items()}


@pytest.mark.parametrize("seed", [1])
def test_renamed_keys_and_reordered_rows_change_no_answer(url, shop, seed):
    dice = random.Random(seed)
    baskets = list(lines(dice))

    def sell(table, keyed):
        with shop.cursor().copy(f"COPY {table} FROM STDIN") as copy:
            for key, basket in keyed:
                for line in basket:
                    copy.write_row((key, *line))

    for table in ("tidy", "untidy"):
        columns = "basket text, item text, price int, customer int, at timestamptz, store text"
        shop.execute(f"CREATE TABLE {table} ({columns})")
    shop.execute(
        "CREATE TABLE aisles AS SELECT 'p' || n AS item, n % 4 AS aisle FROM generate_series(0, 20) AS n"
    )
    options = OPTIONS | {"categories": "aisles(item, aisle)"}
    with incdb.connect(url, "fresh") as fresh, incdb.connect(url, "used") as used:
        sell("tidy", enumerate(baskets))
        fresh.attach("public.tidy", "basket", "item", **options)

        keyed = [(str(UUID(int=dice.getrandbits(128))), basket) for basket in baskets]
        dice.shuffle(keyed)
        sell("untidy", keyed[:1000])
        used.attach("public.untidy", "basket", "item", **options)
        for start, end in ((1000, 2500), (2500, 2560), (2560, None)):
            sell("untidy", keyed[start:end])
            used.refresh()
        for change in (
            "basket = basket || 'x'",
            "at = at + interval '1 year'",
            "at = at - interval '1 year'",
        ):
            shop.execute(f"UPDATE untidy SET {change} WHERE basket < '2'")
            used.refresh()

        expected = answers(fresh)
        assert fresh.recommend("printer", 1)[0].item == "new ink"
        assert [name for name, rows in answers(used).items() if rows != expected[name]] == []
