"""The demo's shop: its tables, and a day of changes to them."""

from datetime import timedelta
from itertools import islice

from incdb.capture.definition import Definition
from incdb.demo import shelves, shoppers
from incdb.errors import Error, NoModel, UsageError
from incdb.model import Model
from incdb.postgres.database import Database, compose, statement
from incdb.progress import progress
from incdb.refresh.worker import Refresh

MODEL = "demo"
SOURCE = (
    "(SELECT transaction_id, sku, quantity, quantity * unit_price AS amount, sold_at, store, customer_id"
    " FROM demo_shop.sales JOIN demo_shop.transactions ON id = transaction_id)"
)
# An older incdb's demo has the view sale_lines too.
RELATIONS = ["demo_shop.items", "demo_shop.transactions", "demo_shop.sales", "demo_shop.sale_lines"]
MIN_BASKETS, MAX_BASKETS = 100, 50_000_000
BASKETS_PER_WRITE = 10_000
# The comment on the demo's schema and tables. It drops nothing that lacks it.
LABEL = "Synthetic data, made by `incdb demo`, which replaces it on its next run."


def open_shop(model: Model, baskets: int) -> int:
    """Make the shop anew, in place of an earlier demo and its model. Returns the number of sales lines."""
    db = model.db
    if not MIN_BASKETS <= baskets <= MAX_BASKETS:
        raise UsageError(f"--baskets is a number from {MIN_BASKETS} to {MAX_BASKETS:,}, not {baskets:,}.")
    with db.transaction():
        if strangers := [row.name for row in db.run("demo/demo.strangers", LABEL, RELATIONS)]:
            raise Error(
                f"The demo needs the name {strangers[0]}, and did not create what has that name."
                " Rename it, or run the demo in another database with --db."
            )
        if users := [row.name for row in db.run("demo/demo.dependents", RELATIONS)]:
            raise Error(
                f"The demo would replace its tables, and {users[0]} depends on them. Drop that first."
            )
    _detach_earlier_demo(model)
    with db.transaction(), progress("Making the shop", baskets) as advance:
        db.execute(compose("demo/demo.create", label=LABEL))
        with db.connection.cursor().copy(statement("demo/demo.copy_items")) as copy:
            for product in shelves.products():
                copy.write_row(product)
        lines, queue = 0, shoppers.trips(baskets)
        while batch := list(islice(queue, BASKETS_PER_WRITE)):
            lines += _sell(db, batch)
            advance(len(batch))
        db.run("demo/demo.finish")
    return lines


def mine(model: Model) -> Refresh:
    return model.attach(
        SOURCE,
        "transaction_id",
        "sku",
        names="demo_shop.items(sku,name)",
        categories="demo_shop.items(sku,category,department)",
        value="amount",
        quantity="quantity",
        customer="customer_id",
        time="sold_at",
        group="store",
    )


def trade(db: Database, baskets: int) -> list[str]:
    """Delete, update and insert sales, and describe each."""
    promoted = list(shoppers.trips(baskets // 50, timedelta(0), promotion=("strawberries", "cream")))
    with db.transaction():
        cancelled = db.run("demo/demo.cancel", "diapers", "beer").rowcount
        corrected = db.run("demo/demo.correct", "tortilla-chips", "salsa", "guacamole").rowcount
        _sell(db, promoted)
    return [
        f"DELETE  {cancelled:,} baskets: orders of diapers and beer are cancelled",
        f"UPDATE  {corrected:,} lines: guacamole had been scanned as salsa",
        f"INSERT  {len(promoted):,} baskets: strawberries are on offer with cream",
    ]


def _detach_earlier_demo(model: Model) -> None:
    try:
        with model.db.model():
            source = Definition.read(model.db).source
    except NoModel:
        return
    if any(str(table) not in RELATIONS for table in source.tables):
        raise Error(
            f"The model {MODEL!r} is not the demo's. Run the demo in another database with --db, or remove"
            f" that model with `incdb --model {MODEL} detach`."
        )
    model.detach()


def _sell(db: Database, trips: list[shoppers.Trip]) -> int:
    """Write the trips, and return their number of lines."""
    ages, stores, customers, baskets = map(list, zip(*trips, strict=True))
    [(first,)] = db.run("demo/demo.add_transactions", ages, stores, customers)
    prices = {product.sku: product.price for product in shelves.products()}
    lines = [f"{key}\t{sku}\t{prices[sku]}\n" for key, skus in enumerate(baskets, first) for sku in skus]
    with db.connection.cursor().copy(statement("demo/demo.copy_sales")) as copy:
        copy.write("".join(lines))
    return len(lines)
