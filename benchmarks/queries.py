"""How fast questions are answered, and how good the recommendations are: `python -m benchmarks.queries`."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from random import Random
from statistics import mean, median, quantiles, stdev
from typing import Any

import fim
import numpy as np

from benchmarks import datasets, recompute
from benchmarks.harness import heading, row, seconds, timed, times
from benchmarks.shop import Shop, shop
from incdb.mining.ragged import Ragged

Ranking = list[tuple[float, str]]

CARTS = 1000
HELD_OUT = 0.1
LONGEST_CART = 50
TOP = 10
RECOMMEND = "SELECT * FROM incdb.recommend(%s::text[], 10)"
TENTH = "ARRAY(SELECT basket FROM incdb.baskets WHERE tid % 10 = 0)"
COMPARED = (
    "rules(0.001, 0.5)",
    f"rules_in({TENTH}, 0.01, 0.5)",
    f"rules_in({TENTH}, min_confidence => 0.5)",
)
SPARSE = (
    "rules(0.01, 0.5)",
    "rules(containing => '{1000}')",
    *COMPARED,
    "rules(0.001, 0.5, redundant => false)",
    "significant_rules(0.001, 0.5)",
    "best_rules()",
    "negative_rules(0.01, 0.5)",
    "substitutes()",
    "closed_itemsets(0.001)",
)
DENSE = ("rules(0.25, 0.9)", "maximal_itemsets(0.25)", "best_rules()", "recommend('{1,3,9,85,86}')")


def main() -> None:
    retail = datasets.fimi("retail")
    with shop(retail) as made:
        made.build(min_count=10)
        made.rest()
        floor = -(-retail.size // 1000)
        peer = partial(mine_rules, made, floor)
        theirs = {(frozenset(map(str, left)), str(right), n) for right, left, n in peer()}
        if theirs != {
            (frozenset(r.antecedent), *r.consequent, r.count) for r in made.model.rules(0.001, 0.5)
        }:
            raise AssertionError("rules(0.001, 0.5) differs from pyfim's rules.")
        both_stores(made, "Questions on retail at floor 10", SPARSE, retail, peer)
        took = seconds(median(timed(peer) for _ in range(5)))
        print(f"\nReading the baskets and mining the rules of rules(0.001, 0.5) with pyfim: {took}.")
    with shop(datasets.fimi("mushroom")) as made:
        made.build(min_support=0.2)
        made.rest()
        both_stores(made, "Questions on mushroom at a support of 0.2", DENSE)

    heading(
        f"Hit rate at {TOP} on the last tenth of the baskets",
        *("Data", "Floor", "Carts", "Best-sellers", "Pair confidence", "recommend", "Gain on pairs, 95%"),
        "Pair confidence with no floor",
    )
    hit_rates("retail", retail, min_count=10)
    hit_rates("Online Retail", datasets.online_retail())
    hit_rates("Online Retail, --max-length 2", datasets.online_retail(), max_length=2)
    hit_rates("bakery (not tuned on)", datasets.shop_file("bakery-75000-lines", [0], 2, header=False))
    hit_rates("T10I4D100K (not tuned on)", datasets.fimi("T10I4D100K"), min_count=10)


def fetch(made: Shop, select: str, source: str) -> list[Any]:
    return made.connection.execute(f"{select} FROM incdb.{source}", binary=True).fetchall()


def mine_rules(made: Shop, floor: int) -> Any:
    return fim.arules(recompute.read(made.connection), supp=-floor, conf=50, zmin=2, mode="o", report="a")


def both_stores(
    made: Shop,
    title: str,
    questions: Sequence[str],
    carts_from: Ragged | None = None,
    peer: Callable[[], object] | None = None,
) -> None:
    """Medians, with the rows fetched into Python. Those of the whole view are only computed."""
    took: dict[str, list[float]] = defaultdict(list)
    sizes: dict[str, int] = {}
    ratios: dict[str, str] = {}
    for keep in ("all", "closed"):
        made.model.set(keep=keep)
        made.rest()
        for question in questions:
            name = f"`{question.replace(TENTH, 'a tenth')}`"
            ask = partial(fetch, made, "SELECT *", question)
            size = len(ask())
            if sizes.setdefault(name, size) != size:
                raise AssertionError(f"The two stores differ on {name}.")
            took[name].append(median(timed(ask) for _ in range(5)))
            if peer and keep == "all" and question in COMPARED:
                # Taking turns, so that both sides meet the same noise.
                ratios[name] = times(median(timed(peer) / timed(ask) for _ in range(7)))
        everything = partial(fetch, made, "SELECT count(*), max(r.lift), count(r)", "rules AS r")
        sizes["all of `rules`"] = everything()[0][0]
        took["all of `rules`"].append(timed(everything))
        if carts_from:
            each = [timed(partial(recommend, made, cart)) for cart in five_item_carts(carts_from)]
            took["`recommend`, five items, median"].append(median(each))
            took["`recommend`, five items, 99th percentile"].append(quantiles(each, n=100)[-1])
    heading(title, "Question", "Rows", "--keep all", "--keep closed", *["pyfim / all"] * bool(peer))
    for name, (full, closed) in took.items():
        row(name, sizes.get(name, TOP), seconds(full), seconds(closed), *[ratios.get(name, "")] * bool(peer))


def lists(baskets: Ragged) -> list[list[str]]:
    return [list(map(str, items)) for items in np.split(baskets.values, np.cumsum(baskets.lengths)[:-1])]


def five_item_carts(baskets: Ragged) -> list[list[str]]:
    """Drawn from real baskets, so most hold a best-seller."""
    dice = Random(0)
    return [dice.sample(items, 5) for items in dice.sample([b for b in lists(baskets) if len(b) >= 5], CARTS)]


def recommend(made: Shop, cart: list[str]) -> list[str]:
    return [item for item, *_ in made.connection.execute(RECOMMEND, [cart])]


def hit_rates(name: str, baskets: Ragged, **storage: Any) -> None:
    """Hide one item of each later basket, and see if it is among the suggestions for the rest."""
    seen = baskets.take(np.arange(int(baskets.size * (1 - HELD_OUT))))
    dice = Random(0)
    later = [dice.sample(items, len(items)) for items in lists(baskets)[seen.size :] if len(items) > 1]
    with shop(seen) as made:
        made.build(**storage)
        made.rest()
        floor = made.model.status().min_count
        ways: list[Callable[[list[str]], list[str]]] = [
            partial(first_ten, leaders(np.bincount(seen.values))),
            partial(by_pairs, partners(seen, floor)),
            partial(recommend, made),
            partial(by_pairs, partners(seen, 1)),
        ]
        hits = [[hidden in way(rest[:LONGEST_CART]) for hidden, *rest in later] for way in ways]
    gains = [ours - theirs for ours, theirs in zip(hits[2], hits[1], strict=True)]
    gain = f"{100 * mean(gains):+.2f} ± {196 * stdev(gains) / len(gains) ** 0.5:.2f}"
    *rates, floorless = (f"{mean(found):.2%}" for found in hits)
    row(name, floor, len(later), *rates, gain, floorless)


def leaders(scores: Any) -> Ranking:
    """Enough of the highest scores to fill a list, whatever the cart holds."""
    best = np.argsort(-scores, kind="stable")[: TOP + LONGEST_CART]
    return [(-float(scores[item]), str(item)) for item in best if scores[item]]


def partners(baskets: Ragged, floor: int) -> dict[str, Ranking]:
    """Each item's most confident consequents, among the pairs that reach the floor."""
    owners = np.repeat(np.arange(baskets.size), baskets.lengths)
    found = {}
    for item in np.unique(baskets.values):
        together = np.bincount(baskets.take(owners[baskets.values == item]).values)
        found[str(item)] = leaders(together * (together >= floor) / together[item])
    return found


def first_ten(ranked: Ranking, cart: list[str]) -> list[str]:
    return list(dict.fromkeys(item for _, item in ranked if item not in cart))[:TOP]


def by_pairs(ranked: dict[str, Ranking], cart: list[str]) -> list[str]:
    """By the highest confidence from any one item of the cart."""
    return first_ten(sorted(pair for item in cart for pair in ranked.get(item, ())), cart)


if __name__ == "__main__":
    main()
