"""Offers: full lists of what can be sold, in the order that docs/storefront.md states."""

import json
from collections import Counter
from random import Random

import pytest

import incdb
from tests.planted import bought_by, plain_reader, plant
from tests.questions import random_text, select

SHELVES = {item: (shelf, "all") for shelf in ("aef", "bcd", "xyz") for item in shelf}
HABITS = (
    bought_by(range(30), "ab")
    + bought_by(range(30, 38), "ac")
    + bought_by(range(10), "e")
    + bought_by(range(40, 240), "x")
    + bought_by(range(40, 140), "y")
    + "d:300 d:301 z:302"
)


def stock(model, shop, items):
    """The first call names the table. Later ones only change its rows."""
    shop.execute("CREATE TABLE IF NOT EXISTS stock (item text, channel text); TRUNCATE stock")
    shop.execute("INSERT INTO stock SELECT unnest(%s::text[]), 'web'", [list(items)])
    if not select(model, "SELECT _has_option('sellable')")[0][0]:
        model.set(sellable="stock(item, channel)")


def listed(rows):
    assert [row.rank for row in rows] == list(range(1, len(rows) + 1))
    return " ".join(f"{row.item}:{row.reason}" for row in rows)


def test_each_kind_gives_its_reasons_in_order(model, shop):
    plant(model, shop, HABITS, SHELVES)
    shop.execute(
        "CREATE TABLE pins (item, other, rank) AS VALUES ('a', 'z', 2), ('a', 'c', 1), ('a', 'q', 0)"
    )
    model.set(pins="pins(item, other, rank)")
    stock(model, shop, "abcdefxyzN")
    rest = "e:category f:category x:popular y:popular d:popular"
    assert listed(model.offers("page", "a")) == f"c:pinned z:pinned b:companion {rest} N:popular"
    assert listed(model.offers("cart", "a", 8)) == f"b:cart c:cart {rest} z:popular"
    assert listed(model.offers("instead", "a")) == "e:substitute f:category"
    assert listed(model.offers("again", customer=1)) == "a:bought b:bought e:bought"
    assert listed(model.offers("again", "a", customer=1, exclude="e")) == "b:bought"
    assert model.offers("again", customer="stranger") == model.offers("again") == []
    assert listed(model.offers("page", "f", 2)) == "a:category e:category"
    for nothing in (None, [], "unknown"):
        assert listed(model.offers("page", nothing, 2)) == "x:popular y:popular"
        assert model.offers("instead", nothing) == []
    odd = "SELECT item FROM offers('cart', '{{a},{NULL}}', 1, NULL, NULL, '{{b},{NULL}}')"
    assert select(model, odd) == [("c",)]
    pages = model.all_pages(3, exclude="x")
    assert pages == [
        (page, *row) for page in "Nabcdefxyz" for row in model.offers("page", page, 3, exclude="x")
    ]


def test_a_list_is_full_whatever_is_out_of_stock(model, shop):
    dice, products = Random(0), [chr(0x100 + number) for number in range(400)]
    baskets = [{*dice.choices(products[:300], [1 / n for n in range(1, 301)], k=8)} for _ in range(600)]
    shelves = {item: (str(number % 7), "all") for number, item in enumerate(products)}
    plant(model, shop, " ".join(map("".join, baskets)), shelves, min_count=50)
    for size in (400, 300, 40, 12, 3, 0):
        sellable = set(dice.sample(products, size))
        stock(model, shop, sellable)
        for kind in ("page", "cart") * 4:
            items, exclude = dice.sample(products[:40], dice.randint(1, 3)), dice.sample(products, 30)
            top = dice.choice([1, 10, 100])
            offered = [row.item for row in model.offers(kind, items, top, exclude=exclude)]
            allowed = sellable - {*items, *exclude}
            assert set(offered) <= allowed
            assert len(offered) == len(set(offered)) == min(top, len(allowed))


def test_the_stock_is_applied_before_a_ranking_is_cut(model, shop):
    many = "".join(chr(0x100 + number) for number in range(150))
    plant(model, shop, f"a{many} " * 12 + "az " * 12 + "z " * 5 + "x " * 300, min_count=400)
    stock(model, shop, "xz" + many[-1])
    assert listed(model.offers("page", "a", 3)) == f"{many[-1]}:companion z:companion x:popular"
    assert listed(model.offers("cart", many[0], 1)) == f"{many[-1]}:cart"


def test_a_cart_is_ranked_as_recommend_ranks_it(mined, shop):
    model = mined(random_text(1, 500))
    for sellable in ("abcdeFgh", "bdg"):
        stock(model, shop, sellable)
        for cart in ("a", ["a", "c"]):
            offered = [row.item for row in model.offers("cart", cart) if row.reason == "cart"]
            assert offered == [row.item for row in model.recommend(cart, among=[*sellable])] != []


def test_channels_and_a_stock_that_cannot_be_read(mined, shop):
    model = mined("ab ab ac ac")
    stock(model, shop, "ab")
    shop.execute("INSERT INTO stock VALUES ('c', 'till')")
    for channel, expected in ((None, "bc"), ("web", "b"), ("till", "c"), ("post", "")):
        assert "".join(row.item for row in model.offers("cart", "a", channel=channel)) == expected
    shop.execute("DROP TABLE stock")
    for kind in ("page", "cart", "instead"):
        with pytest.raises(incdb.Error, match="--sellable"):
            model.offers(kind, "a")


def test_buying_again_follows_its_score(model, shop):
    dice = Random(2)
    trips = [({*dice.choices("abcdefghijkl", range(1, 13), k=3)}, dice.randrange(3)) for _ in range(400)]
    plant(model, shop, " ".join(f"{''.join(items)}:{customer}" for items, customer in trips))
    sold = Counter(item for items, _ in trips for item in items)
    own = [items for items, customer in reversed(trips) if customer == 1][:100]
    score = {
        item: sum(0.95**age for age, items in enumerate(own) if item in items) * (sold[item] + 1) ** 0.25
        for item in set().union(*own)
    }
    offered = [row.item for row in model.offers("again", top=100, customer=1)]
    assert offered == sorted(score, key=score.get, reverse=True)


@pytest.mark.parametrize(
    ("given", "error", "words"),
    [
        ({"kind": "shelf"}, incdb.UsageError, "page"),
        ({"kind": "page", "top": 101}, incdb.LimitError, "100 offers"),
        ({"kind": "cart", "items": range(1001)}, incdb.LimitError, "1,000 items"),
        ({"kind": "cart", "exclude": range(10_001)}, incdb.LimitError, "10,000 items"),
        ({"kind": "again", "customer": 1}, incdb.Error, "--customer"),
    ],
)
def test_refusals(mined, given, error, words):
    with pytest.raises(error, match=words):
        mined("ab a").offers(**given)


def test_only_a_storefront_or_a_reader_of_baskets_may_name_a_customer(model, shop, role):
    plant(model, shop, HABITS)
    front, member, both, trusted = map(role, ("front", "member", "both", "trusted"))
    model.grant(front.name, storefront=True)
    model.grant(trusted.name, baskets=True)
    model.grant(both.name)
    shop.execute(f'GRANT "{front.name}" TO "{member.name}", "{both.name}"')
    for allowed in (front, member, both, trusted):
        with incdb.connect(allowed.url) as theirs:
            assert theirs.offers("again", customer=1) == model.offers("again", customer=1) != []
    with plain_reader(model, role) as reader:
        assert reader.offers("page", "a") == model.offers("page", "a")
        for kind in ("again", "cart"):
            with pytest.raises(incdb.Error, match="--storefront"):
                reader.offers(kind, customer=1)


def test_a_storefront_cannot_tell_what_one_basket_holds(mined, shop, role):
    """Two sales swap an item, which leaves every item's count as it was."""
    model, front = mined("sp tq ap aq " + "ax " * 6 + "bx " * 30), role("front")
    model.grant(front.name, storefront=True)

    def seen():
        with incdb.connect(front.url) as theirs:
            asked = (["s"], ["t"], ["s", "a"], ["t", "a"], [])
            return [theirs.offers(kind, items) for kind in ("page", "cart", "instead") for items in asked]

    before = seen()
    shop.execute("UPDATE sales SET item = translate(item, 'pq', 'qp') WHERE basket < 3")
    assert model.refresh().updated == 2
    assert seen() == before


def test_the_command_line_and_integer_items(model, shop, role, cli, command_line):
    shop.execute("CREATE TABLE sales (basket, item) AS VALUES (1, 7), (1, 8), (2, 7), (2, 8), (3, 9)")
    shop.execute("CREATE TABLE products (id, name) AS VALUES (7, 'tea'), (8, 'milk'), (9, 'gin')")
    model.attach("sales", "basket", "item", names="products(id, name)")
    assert model.offers("cart", 7, exclude=[9]) == [(1, "8", "milk", "cart")]
    assert model.ask("offers", kind="cart", top=100, names=True, notes=True) == model.offers("cart")
    front = role("front")
    model.grant(front.name, storefront=True)
    by_name = cli("offers", "cart", "tea", "--format", "json").out
    assert by_name == command_line("--db", front.url, "offers", "cart", 7, "--format", "json").out
    assert [row["name"] for row in json.loads(by_name)] == ["milk", "gin"]
    assert len(json.loads(cli("offers", "page", "--all", "--format", "json").out)) == 6
    assert "--all" in cli("offers", "cart", "--all").err
    assert "--customer" in cli("offers", "again").err
