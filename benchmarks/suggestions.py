"""How good and how fast the suggestions are: `python -m benchmarks.suggestions [PART...]`.

The parts are `recommend`, `companions` and `substitutes`. The first tunes its peers, which takes minutes.
"""

import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import compress
from statistics import mean, median, quantiles, stdev
from time import perf_counter
from typing import Any

import psycopg

from benchmarks import histories
from benchmarks.harness import database, heading, row, seconds, timed, times
from benchmarks.histories import TOP, Basket, Split
from benchmarks.shop import Shop
from incdb.storefront.evaluation import LONGEST_CART, before_latest

SHOPS = {"retail": histories.retail, "Online Retail": histories.online_retail, "Ta-Feng": histories.ta_feng}
SELF_JOIN = """
    SELECT count(*) FROM (
        SELECT a.item, b.item, count(*)
        FROM sales AS a JOIN sales AS b ON a.basket = b.basket AND a.item <> b.item
        GROUP BY 1, 2 HAVING count(*) > 1
    ) AS pair
"""
JUDGED_FROM = 100


def main(parts: Sequence[str] = ()) -> None:
    for part in (recommend, companions, substitutes):
        if part.__name__ in parts or not parts:
            part()


@contextmanager
def shop(history: list[Basket], *, customers: bool = False) -> Iterator[Shop]:
    """A model of these baskets under default settings."""
    with database() as url, psycopg.connect(url, autocommit=True) as connection:
        made = Shop(url, connection, item="text")
        connection.execute("ALTER TABLE sales ADD customer text")
        with connection.cursor().copy("COPY sales FROM STDIN") as copy:
            for number, basket in enumerate(history):
                for item in basket.items:
                    copy.write_row((number, item, basket.customer))
        with made.model:
            made.build(customer="customer" if customers else None)
            made.rest()
            yield made


def recommend() -> None:
    from benchmarks.recommenders import PEERS, hits, tuned

    rates, personal, constants = [], [], []
    for name, history in SHOPS.items():
        split = histories.testing(history())
        theirs = []
        for peer in PEERS:
            settings = tuned(peer, histories.tuning(history()))
            constants.append(
                (name, peer.name, ", ".join(f"{key} {value}" for key, value in settings.items()))
            )
            theirs.append(hits(peer, settings, split))
        best = max(theirs, key=sum)
        known = [bool(trial.customer) for trial in split.trials]
        with (
            shop(history(), customers=any(known)) as made,
            before_latest(made.model.db, len(split.trials)) as past,
        ):
            assert [trial.cart for trial in past.trials] == [trial.cart for trial in split.trials]
            ours = past.hits(past.offers(TOP))
            if any(known):
                found = past.hits(past.offers(TOP, personal=True))
                own, without, found = (
                    [*compress(each, known)] for each in (own_favourites(split), ours, found)
                )
                personal.append((name, sum(known), *percent(own, without, found), gain(found, without)))
            past.db.execute("SET LOCAL incdb.plain_reader = on")
            plain = past.hits(past.offers(TOP))
        rates.append(
            (name, len(ours), *percent(*theirs, ours), gain(ours, best), *percent(plain), gain(plain, best))
        )
    ahead = "Gain on the best peer, 95%"
    table(
        f"Hit rate at {TOP} on the last tenth of the baskets",
        ("Data", "Carts", *(peer.name for peer in PEERS), "`offers`", ahead, "For a plain reader", ahead),
        rates,
    )
    table(
        f"Hit rate at {TOP} on the carts that have a customer",
        ("Data", "Carts", "The customer's most bought", "Without `customer`", "With", "Gain, 95%"),
        personal,
    )
    table("The peers' constants, as chosen on the ninth tenth", ("Data", "Peer", "Constants"), constants)


def own_favourites(split: Split) -> list[bool]:
    """The hits of a customer's most bought items. The shop's best-sellers break ties and fill the list."""
    sold = Counter(item for basket in split.seen for item in basket.items)
    best_sellers = {item for item, _ in sold.most_common(TOP + LONGEST_CART)}
    bought: dict[str | None, Counter[str]] = defaultdict(Counter)
    for basket in split.seen:
        bought[basket.customer].update(basket.items)
    found = []
    for cart, hidden, customer in split.trials:
        own = bought[customer]
        ranked = sorted((-own[item], -sold[item], item) for item in {*own, *best_sellers} - {*cart})
        found.append(any(item == hidden for *_, item in ranked[:TOP]))
    return found


def companions() -> None:
    heading(
        "`companions` for the whole catalogue",
        *("Data", "Products that share two baskets", "With a list", "Most pages that one item leads"),
        *("All lists", "Self-join", "Ratio", "One product, median"),
    )
    for name, history in SHOPS.items():
        with shop(history()) as made:
            run = made.connection.execute
            run("SET work_mem = '32MB'")  # as much as `companions` takes
            started = perf_counter()
            leaders = dict(run("SELECT item, companion FROM incdb.companions() WHERE rank = 1").fetchall())
            ours = perf_counter() - started
            plain = timed(partial(run, SELF_JOIN))
            one = median(timed(partial(made.model.companions, item)) for item in list(leaders)[::50])
        due = sharing_two_baskets(history())
        most = max(Counter(leaders.values()).values()) / len(leaders)
        figures = (seconds(ours), seconds(plain), times(ours / plain), seconds(one))
        row(name, len(due), len(due & {*leaders}), f"{most:.1%}", *figures)


def sharing_two_baskets(history: list[Basket]) -> set[str]:
    seen: dict[str, set[str]] = defaultdict(set)
    found: set[str] = set()
    for basket in history:
        for item in {*basket.items} - found:
            if len(seen[item].intersection(basket.items)) > 1:
                found.add(item)
            seen[item].update(basket.items)
    return found


def substitutes() -> None:
    history, subclass = histories.ta_feng(), histories.subclasses()
    sold = Counter(item for basket in history for item in basket.items)
    judged = sorted(item for item, count in sold.items() if count >= JUDGED_FROM)
    heading(
        f"`substitutes` for Ta-Feng's {len(judged):,} products in {JUDGED_FROM} baskets or more",
        *("Model", "First three in the product's subclass", "One product, median", "99th percentile"),
        "Every product's",
    )
    for name, customers in (("With `--customer`", True), ("Without", False)):
        with shop(history, customers=customers) as made:
            started = perf_counter()
            lists = made.model.substitutes_by_item(3)
            whole = perf_counter() - started
            took = [timed(partial(made.model.substitutes, containing=item)) for item in judged[::10]]
        # A list that is too short counts as wrong for what it lacks.
        right = sum(subclass[r.item] == subclass[r.substitute] for r in lists if sold[r.item] >= JUDGED_FROM)
        share = f"{right / 3 / len(judged):.1%}"
        row(name, share, seconds(median(took)), seconds(quantiles(took, n=100)[-1]), seconds(whole))


def percent(*hits: Sequence[float]) -> list[str]:
    return [f"{mean(found):.2%}" for found in hits]


def gain(ours: Sequence[float], theirs: Sequence[float]) -> str:
    """The difference in points, paired by cart."""
    gains = [one - other for one, other in zip(ours, theirs, strict=True)]
    return f"{100 * mean(gains):+.2f} ± {196 * stdev(gains) / len(gains) ** 0.5:.2f}"


def table(title: str, columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    heading(title, *columns)
    for cells in rows:
        row(*cells)


if __name__ == "__main__":
    main(sys.argv[1:])
