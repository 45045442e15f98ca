"""What a storefront asks."""

from incdb.query.arguments import Items
from incdb.query.asking import Asking
from incdb.query.rows import Rows


class Storefront(Asking):
    def offers(
        self,
        kind: str,
        items: Items | None = None,
        top: int = 10,
        customer: object = None,
        channel: object = None,
        exclude: Items | None = None,
    ) -> Rows:
        """What to show on a "page", in a "cart", "instead" of a product, or to buy "again"."""
        return self._ask("offers", locals())

    def all_pages(self, top: int = 10, channel: object = None, exclude: Items | None = None) -> Rows:
        """The offers on every product's page."""
        return self._ask("all_pages", locals())

    def evaluate(self, top: int = 10, carts: int = 1000) -> Rows:
        """How often each method offers an item hidden in the latest baskets, knowing only earlier ones."""
        from incdb.storefront.evaluation import evaluate

        return evaluate(self.db, top, carts)
