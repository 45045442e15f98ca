"""Every public sales file loads with one command. A length of 1 keeps the mining out of the way."""

import pytest

BAKERY = {
    "lines": "--basket 1 --item 3",
    "baskets": "--layout baskets --basket 1",
    "matrix": "--layout matrix --basket 1 --first-item 0",
}


@pytest.mark.parametrize(
    ("file", "options", "baskets"),
    [
        ("fimi/retail.dat.gz", "", 88_162),
        ("fimi/T10I4D100K.dat.gz", "", 100_000),
        ("fimi/mushroom.dat.gz", "", 8_124),
        ("fimi/connect.dat.gz", "", 500),
        ("fimi/pumsb_star.dat.gz", "", 200),
        ("fimi/pumsb.dat.gz", "", 80),
        ("shops/online-retail.csv.gz", "--quantity none", 25_900),
        ("shops/groceries.csv.gz", "", 9_835),
        ("shops/groceries-by-member.csv.gz", "--basket Member_number,Date", 14_963),
        ("shops/bakery-75000-lines.csv.gz", BAKERY["lines"], 75_000),
        ("shops/foodmart-sales.csv.gz", "--basket customer_id,time_id", 20_522),
    ],
)
def test_a_public_file_loads_to_its_basket_count(cli, shop, data, file, options, baskets):
    done = cli("load", data / file, *options.split(), "--max-length", 1)
    assert done.code == 0, done.err
    assert shop.execute("SELECT baskets FROM incdb.status").fetchone() == (baskets,)


def test_the_three_bakery_layouts_give_the_same_rules(cli, shop, data):
    rules = []
    for layout, options in BAKERY.items():
        file = data / f"shops/bakery-5000-{layout}.csv.gz"
        assert (
            cli("--model", layout, "load", file, "--table", layout, *options.split(), "--min-count", 20).code
            == 0
        )
        assert shop.execute(f"SELECT baskets FROM {layout}.status").fetchone() == (5_000,)
        rules.append(shop.execute(f"SELECT * FROM {layout}.rules ORDER BY antecedent, consequent").fetchall())
    assert len(rules[0]) > 100
    assert rules[0] == rules[1] == rules[2]
