"""What a storefront waits for, and how well it foresees a next trip: `python -m benchmarks.offers [PART...]`.

The parts are `carts`, `pages` and `again`. Times are the server's CPU time, so it must be on this Linux.
"""

import sys
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import mean, median, quantiles

import psycopg

from benchmarks import datasets, histories, suggestions
from benchmarks.harness import database, heading, row, run, seconds
from benchmarks.histories import TOP, Basket
from benchmarks.refresh import MILLION
from benchmarks.shop import Shop, shop
from benchmarks.targets import Target
from benchmarks.upgrade import RELEASED, unpacked

SELLABLE = 50_000
CARTS = 1000
REFRESHES, EACH = 40, 25
FOR_A_CART = {
    f"`recommend` at {RELEASED['0002']}": "SELECT item FROM released.recommend(%s)",
    "`recommend`": "SELECT item FROM incdb.recommend(%s)",
    "`offers`": "SELECT item FROM incdb.offers('cart', %s)",
}
STOCK = f"""
    CREATE TABLE stock (item text PRIMARY KEY);
    INSERT INTO stock SELECT code FROM incdb.item WHERE level = 0 UNION ALL
    SELECT 'new ' || n FROM generate_series(1, {SELLABLE}) AS n LIMIT {SELLABLE}
"""


def main(parts: Sequence[str] = ()) -> None:
    for part in (carts, pages, again):
        if part.__name__ in parts or not parts:
            part()


def put_in_stock(made: Shop) -> None:
    made.connection.execute(STOCK)
    made.model.set(sellable="stock(item)")
    made.rest()


def ask(made: Shop, query: str, items: list[str]) -> tuple[list[str], float]:
    """The items that are offered, and the seconds."""
    clock = Path(f"/proc/{made.connection.info.backend_pid}/schedstat")
    started = int(clock.read_text().split()[0])
    offered = [item for (item,) in made.connection.execute(query, [items])]
    return offered, (int(clock.read_text().split()[0]) - started) / 1e9


def carts() -> None:
    title = f"A cart, on models in use, with {SELLABLE:,} sellable items"
    heading(title, "Data", "Question", "Median", "Of the released time", f"Hit rate at {TOP}")
    for name, history in suggestions.SHOPS.items():
        split = histories.testing(history())
        with database() as url, psycopg.connect(url, autocommit=True) as connection:
            made = Shop(url, connection, item="text")
            with made.model:
                build_both(made, split.seen)
                took, hits = defaultdict(list), defaultdict(list)
                for cart, hidden, _ in split.trials[:: len(split.trials) // CARTS][:CARTS]:
                    for question, query in FOR_A_CART.items():
                        offered, spent = ask(made, query, cart)
                        took[question].append(spent)
                        hits[question].append(hidden in offered)
        medians = [median(each) for each in took.values()]
        Target.RECOMMEND.record(medians[1] / medians[0])
        for question, middle in zip(took, medians, strict=True):
            row(name, question, seconds(middle), f"{middle / medians[0]:.2f}", f"{mean(hits[question]):.1%}")


def build_both(made: Shop, history: list[Basket]) -> None:
    """This version's model and the released one. The last baskets come in by refreshes."""

    def sell(start: int, stop: int) -> None:
        with made.connection.cursor().copy("COPY sales (basket, item) FROM STDIN") as copy:
            for number in range(start, stop):
                for item in history[number].items:
                    copy.write_row((number, item))

    made.connection.execute(
        "ALTER TABLE sales ADD at timestamptz GENERATED ALWAYS AS (to_timestamp(basket)) STORED"
    )
    first = len(history) - REFRESHES * EACH
    sell(0, first)
    made.connection.execute("CREATE INDEX ON sales (basket)")
    made.build(time="at")
    attach = ("attach", "sales", "--basket", "basket", "--item", "item", "--time", "at")
    run("-m", "incdb", *attach, "--model", "released", url=made.url, folder=unpacked("0002"))
    for start in range(first, len(history), EACH):
        sell(start, start + EACH)
        made.model.refresh()
    run("-m", "incdb", "refresh", "--model", "released", url=made.url, folder=unpacked("0002"))
    put_in_stock(made)


def pages() -> None:
    title = f"A page at a million baskets, in use, with {SELLABLE:,} sellable items"
    heading(title, "Products", "Out of stock", "Median", "99th percentile")
    base = datasets.fimi("retail")
    with shop(datasets.resampled(base, MILLION), item="text") as made:
        made.build()
        made.refreshes(base, 100, REFRESHES)
        put_in_stock(made)
        ranked = [each.item for each in made.model.item_counts()]
        for quarters in (0, 1):
            made.connection.execute("DELETE FROM stock WHERE hashtext(item) & 3 < %s", [quarters])
            for name, items in (("The best-seller", ranked[:1] * 100), ("Every 50th", ranked[::50])):
                took = [ask(made, "SELECT item FROM incdb.offers('page', %s)", [item])[1] for item in items]
                row(name, f"{quarters / 4:.0%}", seconds(median(took)), seconds(quantiles(took, n=100)[-1]))


def again() -> None:
    title = f"Recall at {TOP} on each customer's first trip in the last tenth"
    heading(title, "Data", "Customers", "Their most bought", "`'again'`", "Gain, 95%")
    for name in ("Online Retail", "Ta-Feng"):
        history = suggestions.SHOPS[name]()
        seen = histories.testing(history).seen
        recent = Counter(item for basket in seen[-len(seen) // 10 :] for item in basket.items)
        bought: dict[str | None, Counter[str]] = defaultdict(Counter)
        for basket in seen:
            bought[basket.customer].update(basket.items)
        trips = {customer: {*items} for items, customer in reversed(history[len(seen) :]) if customer}
        theirs, ours = [], []
        with suggestions.shop(seen, customers=True) as made:
            for customer in trips.keys() & bought.keys():
                trip = trips[customer]
                ranked = sorted((-count, -recent[item], item) for item, count in bought[customer].items())
                theirs.append(sum(item in trip for *_, item in ranked[:TOP]) / len(trip))
                offered = made.model.offers("again", top=TOP, customer=customer)
                ours.append(sum(offer.item in trip for offer in offered) / len(trip))
        row(name, len(ours), *suggestions.percent(theirs, ours), suggestions.gain(ours, theirs))


if __name__ == "__main__":
    main(sys.argv[1:])
