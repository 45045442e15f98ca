"""`--redo`, and any sequence of loads: no line and no grant is ever lost."""

import random
from collections import Counter

import pytest

from incdb import Error

HUGE_BASKET = " / ".join(f"9,x,item{number}" for number in range(40))
GRANTS = """
SELECT oid::regclass::text, relacl::text FROM pg_class WHERE relacl::text ~ 'reader'
UNION ALL SELECT oid::regprocedure::text, proacl::text FROM pg_proc WHERE proacl::text ~ 'reader'
UNION ALL SELECT attname, attacl::text FROM pg_attribute WHERE attacl::text ~ 'reader'
UNION ALL SELECT nspname, nspacl::text FROM pg_namespace WHERE nspname !~ '^pg_'
ORDER BY 1
"""


def baskets(shop):
    return {key: "".join(items) for key, items in shop.execute("SELECT basket, items FROM incdb.baskets")}


def everything(shop):
    tables = ("sales", "sales_loads", "incdb.baskets", "incdb.frequent_itemsets", f"({GRANTS})")
    return [shop.execute(f"SELECT t::text FROM {table} t ORDER BY 1").fetchall() for table in tables]


@pytest.fixture
def grant(model, shop, role):
    def grant():
        reader = role("reader").name
        model.grant(reader)
        shop.execute(
            f"GRANT SELECT ON sales_loads TO {reader}; GRANT DELETE, SELECT (item) ON sales TO {reader}"
        )
        return shop.execute(GRANTS).fetchall()

    return grant


def test_an_overwritten_file_does_not_stand_for_its_earlier_nights(model, shop, file):
    for night in "123":
        export = file("export.csv", f"receipt,item / {night},a / {night},b")
        model.load(export, repeats="replace")
    with pytest.raises(Error, match=r"discard the sales of .*export.csv as it was on"):
        model.load(export, redo=True)
    assert baskets(shop) == dict.fromkeys("123", "ab")


def test_a_refused_redo_changes_nothing_and_one_that_works_keeps_the_grants(model, shop, file, grant):
    sales = file("1.csv", f"receipt,customer,item / 1,y,a / 2,y,b / {HUGE_BASKET}")
    products = file("products.csv", "item,name,aisle / a,Tea,x")
    model.load(sales, catalogue=products, categories="products(item,aisle)", min_count=2)
    grants, before = grant(), everything(shop)
    file("products.csv", "item,name / a,Chai")
    for options in (
        {"catalogue": "prodcuts.csv"},
        {"where": "nothing > 0"},
        {"names": "nowhere(a,b)"},
        {"catalogue": products, "min_count": 1},
    ):
        with pytest.raises(Error):
            model.load(sales, basket="customer", redo=True, **options)
        assert everything(shop) == before
        assert (model.names(["a"]), model.refresh().reason) == (["Tea"], None)

    model.load(sales, basket="customer", ignore="receipt", catalogue=products, max_basket_size=5, redo=True)
    assert (baskets(shop), model.names(["a"])) == ({"y": "ab"}, ["Chai"])
    assert shop.execute(GRANTS).fetchall() == grants
    model.load(file("2.csv", "customer,item / z,a"))
    assert (model.refresh().baskets, model.verify(), model.status().health) == (2, [], "ok")


def test_a_correction_stays_whatever_the_order_of_the_files(model, shop, file):
    sales, fix = file("sales.csv", "receipt,item / 1,a / 1,b / 2,c"), file("fix.csv", "receipt,item / 1,d")
    model.load(sales)
    model.load(fix, repeats="replace")
    for repeats in (None, "replace"):
        model.load(fix, sales, redo=True, repeats=repeats)
        assert baskets(shop) == {"1": "d", "2": "c"}


def test_another_key_brings_back_what_was_wrongly_replaced_and_loses_nothing(model, shop, file):
    monday = file("1.csv", "receipt,till,shop,item / 1,p,s,a / 1,p,s,b / 2,p,s,e")
    tuesday = file("2.csv", "receipt,till,shop,item / 1,q,s,c")
    model.load(monday, tuesday, repeats="replace")
    with pytest.raises(Error, match="would now replace them"):
        model.load(monday, tuesday, basket="shop", redo=True)
    model.load(monday, tuesday, basket="receipt,till", redo=True)
    assert baskets(shop) == {"(1,p)": "ab", "(2,p)": "e", "(1,q)": "c"}


def test_a_redo_works_without_the_model_or_the_table_but_not_over_lines_of_no_file(model, shop, file):
    sales = file("1.dat", "a b / a")
    model.load(sales)
    shop.execute("INSERT INTO sales (basket, item) VALUES (7, 'z')")
    with pytest.raises(Error, match="came from no file"):
        model.load(sales, redo=True)
    shop.execute("DROP TABLE sales")
    assert model.load(sales, redo=True).refresh.baskets == 2
    model.detach()
    assert model.load(sales, redo=True).refresh.baskets == 2


@pytest.mark.parametrize(("keyed", "seed"), [(True, 1), (True, 3), (False, 3)])
def test_no_sequence_of_loads_loses_a_line_or_a_grant(model, shop, tmp_path, grant, keyed, seed):
    """Every item is sold once, so an item stands for its line. Only `replace` may take one away."""
    generator, files, items, versions = random.Random(seed), {}, (f"i{n}" for n in range(9999)), []
    (suffix, key_column), outcomes = ("csv", "receipt") if keyed else ("dat", "basket"), Counter()

    def held():
        return {item: key for key, item in shop.execute(f"SELECT {key_column}::text, item FROM sales")}

    def new_baskets():
        return [(str(key), [next(items), next(items)]) for key in generator.sample(range(1, 14), 4)]

    def write(name, content):
        pairs = [f"{key},{item}" for key, basket in content for item in basket]
        lines = ["receipt,item", *pairs] if keyed else [" ".join(basket) for _, basket in content]
        (path := tmp_path / f"{name}.{suffix}").write_text("\n".join(lines))
        return path

    def load(*paths, **options):
        before = everything(shop)
        try:
            model.load(*paths, **options)
        except Error:
            assert everything(shop) == before
            return False
        return True

    files["a"] = new_baskets()
    model.load(write("a", files["a"]))
    versions.append(write("version0", files["a"]))
    grants = grant()
    for step in range(1, 19):
        name, before = generator.choice("abc"), held()
        old = files.get(name, [])
        content = generator.choice([new_baskets(), old + new_baskets(), old[:-1] + new_baskets()[:1]])
        repeats = [None, "replace", "extend", "apart"][step % 4]
        worked = load(write(name, content), repeats=repeats)
        outcomes[repeats if worked else "refused"] += 1
        if worked:
            files[name], now = content, held()
            versions.append(write(f"version{step}", content))
            assert {item for _, basket in content for item in basket} - before.keys() - {
                item for _, basket in old for item in basket
            } <= now.keys()
            lost = before.keys() - now.keys()
            if repeats != "replace":
                assert not lost
            elif keyed:
                assert {before[item].split()[0] for item in lost} <= {key for key, _ in content}
        if step % 3 == 0:
            complete, before = step % 6 == 0, sorted(baskets(shop).items())
            named = versions if complete else [write(each, files[each]) for each in files]
            worked = load(*generator.sample(named, len(named)), redo=True, repeats=repeats)
            outcomes["redo" if worked else "refused redo"] += 1
            assert worked or not complete
            after = sorted(baskets(shop).items())
            assert after == before if keyed else sorted(b for _, b in after) == sorted(b for _, b in before)
        assert shop.execute(GRANTS).fetchall() == grants
    assert model.verify() == []
    assert outcomes.keys() >= {"replace", "extend", "apart", "refused", "redo"}
