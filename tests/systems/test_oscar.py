"""docs/oscar.md, run against Oscar itself."""

import importlib
import re
from decimal import Decimal
from types import SimpleNamespace

import pytest

from tests.systems.guide import Watch, block, empty_shop, save, shell

pytest.importorskip("oscar", reason="needs django-oscar; run `make test-systems`")

import django
from django.apps import apps
from django.db import connection, connections, migrations, models, transaction
from django.db.migrations.loader import MigrationLoader
from django.template import RequestContext, Template
from django.test import RequestFactory

PAGE = "oscar.md"
SETTINGS = """
import oscar
from oscar.defaults import *

SECRET_KEY, SITE_ID, STATIC_URL, ROOT_URLCONF = "tests", 1, "/static/", "shop.urls"
INSTALLED_APPS = [*oscar.INSTALLED_APPS, "sorl.thumbnail", "shop"]
TEMPLATES = [{"BACKEND": "django.template.backends.django.DjangoTemplates", "APP_DIRS": True}]
HAYSTACK_CONNECTIONS = {"default": {"ENGINE": "haystack.backends.simple_backend.SimpleEngine"}}
DATABASES = {"default": {"ENGINE": "django.db.backends.postgresql", "NAME": "shop"}}
OSCAR_INITIAL_ORDER_STATUS = "Pending"
OSCAR_ORDER_STATUS_PIPELINE = {"Pending": ["Paid"], "Paid": ["Complete", "Cancelled"]}
"""
URLS = "from django.apps import apps\nurlpatterns = apps.get_app_config('oscar').urls[0]\n"


@pytest.fixture(scope="module")
def database(tmp_path_factory):
    folder = tmp_path_factory.mktemp("oscar")
    save(PAGE, "shop/templatetags/offers.py", folder)
    (folder / "shop/__init__.py").touch()
    (folder / "shop/urls.py").write_text(URLS)
    (folder / "settings.py").write_text(
        f"MEDIA_ROOT = {str(folder)!r}{SETTINGS}{block(PAGE, '# settings.py')}"
    )
    with empty_shop(folder) as database, pytest.MonkeyPatch.context() as patch:
        patch.setenv("DJANGO_SETTINGS_MODULE", "settings")
        shell("django-admin migrate --skip-checks")
        django.setup()
        yield database
        connections.close_all()


@pytest.fixture(scope="module")
def goods(database):
    """Tea sells with the pot and with two products that cannot be sold now. Jam 0 to 7 have never sold."""
    from oscar.apps.catalogue.categories import create_from_breadcrumbs
    from oscar.test.factories import create_product

    def product(title, **options):
        return create_product(title=title, **{"price": Decimal(5), "num_in_stock": 1000} | options)

    goods = SimpleNamespace(tea=product("Tea"), cup=product("Cup"), hidden=product("Hidden"))
    goods.pot = create_product(title="Pot", structure="parent")
    goods.red_pot, goods.blue_pot = product("Red", parent=goods.pot), product("Blue", parent=goods.pot)
    goods.sold_out = product("Sold out", num_in_stock=6)
    goods.jams = [product(f"Jam {number}") for number in range(8)]
    goods.in_euros = product("In euros")
    goods.in_euros.stockrecords.update(price_currency="EUR")
    goods.sellable = {goods.tea, goods.cup, goods.pot, *goods.jams}
    for path, members in {
        "Food > Drinks": [goods.tea, goods.in_euros],
        "Home": [goods.pot, goods.tea],
    }.items():
        create_from_breadcrumbs(path).product_set.add(*members)

    for number in range(6):
        order(goods.tea, goods.red_pot, goods.hidden, goods.sold_out, buyer=f"early {number}").set_status(
            "Paid"
        )
    for number in range(18):
        order(goods.cup, buyer=f"other {number}").set_status("Paid")
    goods.hidden.is_public = False
    goods.hidden.save()
    for ranking, other in enumerate([goods.jams[6], goods.jams[7], goods.sold_out]):
        goods.tea.primary_recommendations.create(recommendation=other, ranking=ranking)
    return goods


@pytest.fixture(scope="module")
def watch(database, goods):
    database.execute(block(PAGE, "CREATE TABLE"))
    shell(block(PAGE, "incdb attach"))
    with Watch(PAGE, database) as watch:
        yield watch


def basket_of(*products):
    from oscar.test.factories import create_basket

    basket = create_basket(empty=True)
    for product in products:
        basket.add_product(product)
    return basket


def order(*products, buyer="Ann"):
    """Oscar's helper hands the basket to its OrderCreator."""
    from oscar.test.factories import create_order

    user, _ = apps.get_model("auth.User").objects.get_or_create(username=buyer)
    return create_order(basket=basket_of(*products), user=user)


def shown(template, product=None, cart=()):
    """The products that the template links to."""
    request = RequestFactory().get("/")
    request.user, request.basket = apps.get_model("auth.User").objects.first(), basket_of(*cart)
    request.strategy, request.session = request.basket.strategy, {}
    html = Template(template).render(RequestContext(request, {"request": request, "product": product}))
    ids = dict.fromkeys(re.findall(r'href="/catalogue/[\w-]+_(\d+)/"', html))
    return [apps.get_model("catalogue.Product").objects.get(id=key) for key in ids]


def page(product):
    return shown(block(PAGE, "{% load"), product)


def cart(*products):
    return shown(block(PAGE, "{% load").replace("page_offers product", "cart_offers"), cart=products)


def migrate(app, operations):
    migration = migrations.Migration("by_the_test", app)
    migration.operations = operations
    with connection.schema_editor() as editor:
        migration.apply(MigrationLoader(connection).project_state(), editor)


def test_an_order_counts_from_payment_to_cancellation(watch, goods, database):
    placed = order(goods.tea, goods.red_pot, goods.blue_pot)
    assert placed.id not in watch.baskets()
    placed.set_status("Paid")
    assert watch.baskets()[placed.id] == {goods.tea.id, goods.pot.id}
    pair = [str(goods.tea.id), str(goods.pot.id)]
    asked = database.execute("SELECT incdb.names(%s), incdb.value_of(%s)", [pair, pair])
    assert asked.fetchone() == (["Tea", "Pot"], 6 * 10 + 15)
    placed.set_status("Cancelled")
    assert placed.id not in watch.baskets()
    watch.verify()


def test_pages_and_carts_are_full_of_what_can_be_sold(watch, goods):
    assert page(goods.tea)[:3] == [goods.jams[7], goods.jams[6], goods.pot]
    assert cart(goods.blue_pot)[0] == goods.tea
    for product in (goods.tea, goods.red_pot, goods.jams[0]):
        for offered in (page(product), cart(product)):
            assert len(offered) == 6
            assert set(offered) <= goods.sellable - {product.parent or product}
    assert len(cart()) == 6


def test_the_page_is_served_when_offers_fail(watch, goods, database):
    database.execute("ALTER TABLE filled_recommendation RENAME TO away")
    with transaction.atomic():
        offered = page(goods.tea)
    database.execute("ALTER TABLE away RENAME TO filled_recommendation")
    assert offered == []
    assert len(page(goods.tea)) == 6


def test_the_fill_keeps_what_was_made_by_hand_and_pins_nothing(watch, goods, database):
    table = apps.get_model("catalogue.ProductRecommendation").objects
    pinned = "SELECT page::int, item::int FROM incdb.all_pages() WHERE reason = 'pinned'"
    by_hand, pins = set(table.values_list()), set(database.execute(pinned))
    for _ in range(2):
        database.execute(block(PAGE, "BEGIN"))
        assert by_hand < set(table.values_list())
        assert set(database.execute(pinned)) == pins
        assert all(len(product.sorted_recommended_products) == 6 for product in goods.sellable)
        assert goods.pot in goods.tea.sorted_recommended_products
        assert set(goods.pot.sorted_recommended_products) <= goods.sellable | {goods.in_euros}

    edited = goods.cup.primary_recommendations.filter(recommendation=goods.tea)
    edited.update(ranking=5)
    database.execute(block(PAGE, "BEGIN"))
    assert edited.get().ranking == 5
    assert set(database.execute(pinned)) == pins | {(goods.cup.id, goods.tea.id)}


def test_migrations_pass_under_watch(watch, goods, database):
    def big(model):
        return migrations.AlterField(model, "id", models.BigAutoField(primary_key=True))

    retyping = importlib.import_module("oscar.apps.order.migrations.0005_update_email_length").Migration
    before = migrations.AlterField("order", "guest_email", models.EmailField(blank=True, max_length=75))
    # Oscar's own view would refuse the new ids of products and categories.
    database.execute("DROP MATERIALIZED VIEW catalogue_product_category_hierarchy")
    for app, operations in [
        ("order", [before, *retyping.operations]),
        ("order", [migrations.AlterField("order", "status", models.CharField(blank=True, max_length=200))]),
        ("order", [big("order"), big("line")]),
        ("catalogue", [big("product"), big("category"), big("productrecommendation")]),
    ]:
        migrate(app, operations)
        placed = order(goods.cup, goods.blue_pot)
        placed.set_status("Paid")
        assert watch.baskets()[placed.id] == {goods.cup.id, goods.pot.id}
        assert len(page(goods.cup)) == 6
    types = "SELECT pg_typeof(order_id)::text, pg_typeof(product_id)::text FROM order_line LIMIT 1"
    assert database.execute(types).fetchone() == ("bigint", "bigint")
    watch.verify()
