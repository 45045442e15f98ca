import pytest

from tests.conftest import create_sales


@pytest.fixture
def source():
    """`shops.also_on_a_query` has a test run again, with a query in its place."""
    return "sales"


@pytest.fixture
def mined(shop, model, source):
    def mined(text, **options):
        create_sales(shop, text)
        model.attach(source, basket="basket", item="item", **options)
        return model

    return mined
