"""docs/tryton.md, run against Tryton itself."""

import sys
from decimal import Decimal
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.systems.guide import ROOT, Watch, block, empty_shop, save, shell

pytestmark = pytest.mark.skipif(not find_spec("trytond"), reason="needs Tryton; run `make test-systems`")

PAGE = "tryton.md"


@pytest.fixture(scope="module")
def database(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tryton")
    for name in ("tryton.cfg", "offers.py", "rules.py"):
        save(PAGE, f"shop_offers/{name}", folder)
    (folder / "shop_offers/__init__.py").touch()
    # What pip would leave of the module, and where Tryton looks for it.
    installed = folder / "shop_offers-1.dist-info"
    installed.mkdir()
    (installed / "METADATA").write_text("Name: shop_offers\n")
    (installed / "entry_points.txt").write_text("[trytond.modules]\nshop_offers = shop_offers\n")
    (folder / "password").write_text("only for the tests")
    with empty_shop(folder) as database, pytest.MonkeyPatch.context() as patch:
        patch.setenv("TRYTOND_DATABASE__URI", "postgresql://")
        patch.setenv("TRYTONPASSFILE", str(folder / "password"))
        shell("trytond-admin -d shop -u shop_offers --activate-dependencies --email admin@example.com")

        # Tryton reads its settings on import. It needs a package `sql`, which our folder would hide.
        patch.setattr(sys, "path", [entry for entry in sys.path if Path(entry).resolve() != ROOT])
        from trytond import backend
        from trytond.pool import Pool

        Pool("shop").init()
        yield database
        backend.Database("shop").close()
        from shop_offers.offers import storefront

        storefront("shop").close()


@pytest.fixture(scope="module")
def goods(database):
    """Tea sells with the pot, and the cup with three products that are now withdrawn. Ids are of variants."""
    with transaction(company=None):
        currency = create("currency.currency", name="Euro", code="EUR")
        create("company.company", party=create("party.party", name="Shop"), currency=currency)
    with transaction():
        [unit] = model("product.uom").search([("name", "=", "Unit")])
        drinks = create("product.category", name="Drinks", parent=create("product.category", name="Food"))

        def variants(name, count=1, **values):
            template = create(
                "product.template", name=name, default_uom=unit, sale_uom=unit, salable=True, **values
            )
            return [create("product.product", template=template).id for _ in range(count)]

        goods = SimpleNamespace()
        goods.old_pot, goods.red_pot, goods.blue_pot = variants("Pot", 3)
        goods.tea, goods.cup = variants("Tea", categories=[drinks]) + variants("Cup")
        goods.jams = [variants(f"Jam {number}")[0] for number in range(7)]
        withdrawn = {
            flag: variants(flag, categories=[drinks])[0] for flag in ("active", "salable", "recommendable")
        }
        goods.template = {variant.id: variant.template.id for variant in model("product.product").search([])}
        goods.sellable = {goods.red_pot, goods.tea, goods.cup, *goods.jams}

        for other in [*withdrawn.values()] * 10:
            confirm([draft(goods.cup, other)])
        confirm([draft(goods.tea, goods.blue_pot) for _ in range(10)])
        for flag, variant in withdrawn.items():
            model("product.template").write([model("product.product")(variant).template], {flag: False})
        model("product.product").write([model("product.product")(goods.old_pot)], {"active": False})
    return goods


@pytest.fixture(scope="module")
def watch(database, goods):
    shell(block(PAGE, "incdb attach"))
    with Watch(PAGE, database) as watch:
        yield watch


def transaction(user=0, company=1):
    """The locks are those that Tryton's server would take on its second try."""
    from trytond.transaction import Transaction

    locks = ["sale_sale", "sale_configuration"]
    return Transaction().start("shop", user, context={"company": company}, _lock_tables=locks)


def model(name):
    from trytond.pool import Pool

    return Pool().get(name)


def create(kind, **values):
    record = model(kind)(**values)
    record.save()
    return record


def draft(*variants, quantity=1):
    party = create("party.party", name="Ann")
    address = create("party.address", party=party)
    lines = [
        model("sale.line")(product=product, unit=product.sale_uom, quantity=quantity, unit_price=Decimal(5))
        for product in model("product.product").browse(variants)
    ]
    addresses = {"invoice_address": address, "shipment_address": address}
    return create("sale.sale", party=party, lines=lines, invoice_method="manual", **addresses)


def confirm(sales):
    model("sale.sale").quote(sales)
    model("sale.sale").confirm(sales)


def recommend_by(method):
    configuration = model("sale.configuration")(1)
    configuration.product_recommendation_method = method
    configuration.save()


def cart(*variants):
    return [product.id for product in draft(*variants).recommended_products]


def test_a_sale_counts_from_confirmation_to_cancellation(watch, goods):
    def step(*buttons):
        with transaction():
            for button in buttons:
                getattr(model("sale.sale"), button)([model("sale.sale")(sale)])
        return watch.baskets().get(sale)

    with transaction():
        sale = draft(goods.tea, goods.red_pot, goods.blue_pot).id
    bought = {goods.template[goods.tea], goods.template[goods.red_pot]}
    assert step("quote") is None
    assert step("confirm") == bought
    assert step("draft", "cancel") is None
    assert step("draft", "quote", "confirm", "process") == bought
    watch.verify()


def test_a_return_is_no_basket(watch, goods):
    before = watch.baskets()
    with transaction():
        confirm([draft(goods.tea, goods.cup, quantity=-1)])
    assert watch.baskets() == before


def test_pages_and_carts_are_full_of_what_can_be_sold(watch, goods):
    with transaction():
        recommend_by("incdb")
        assert cart(goods.tea)[0] == goods.red_pot
        assert len(cart()) == 5
        for variant in (goods.tea, goods.cup, goods.blue_pot, goods.jams[0]):
            own = goods.template[variant]
            others = {other for other in goods.sellable if goods.template[other] != own}
            page = {template.id for template in model("product.template")(own).offered}
            assert len(page & {goods.template[other] for other in others}) == len(page) == 6
            offered = cart(variant)
            assert len(others.intersection(offered)) == len(offered) == 5


def test_the_fill_keeps_what_was_made_by_hand(watch, goods):
    name, sizes = "sale.product.association.rule", set()
    with transaction():
        recommend_by("association_rule")
        admin = model("res.user").search([("login", "=", "admin")])[0].id
    with transaction(admin):
        create(name, antecedents=[goods.tea], consequents=[goods.jams[0]], lift=100)
    for _ in range(2):
        with transaction(admin):
            model(name).compute()
        with transaction():
            assert cart(goods.tea) == [goods.jams[0], goods.red_pot]
            assert cart(goods.red_pot) == cart(goods.blue_pot) == [goods.tea]
            sizes.add(model(name).search_count([]))
    assert len(sizes) == 1


def test_an_update_of_the_modules_passes_under_watch(watch, goods):
    shell("trytond-admin -d shop -u sale")
    with transaction():
        confirm([sale := draft(goods.cup)])
    assert watch.baskets()[sale.id] == {goods.template[goods.cup]}
    watch.verify()
