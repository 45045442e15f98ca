"""How fast questions are answered, beside mining afresh with pyfim: `python -m benchmarks.queries`."""

from functools import partial
from statistics import median
from typing import Any

import fim

import incdb
from benchmarks import datasets, recompute
from benchmarks.harness import heading, row, seconds, timed, times
from benchmarks.shop import Shop, shop

BASKETS = 1_000_000
PRODUCT = "1000"
"""An ordinary product, and no best-seller."""
TENTH = "ARRAY(SELECT generate_series(10, {}, 10)::text)"
READ_SEGMENT = "SELECT array_agg(item) FROM sales WHERE basket = ANY ({}::bigint[]) GROUP BY basket"
ONE_PRODUCT = (
    f"rules(containing => '{{{PRODUCT}}}')",
    f"rules WHERE antecedent = '{{{PRODUCT}}}'",
    f"rules(min_count => 5, containing => '{{{PRODUCT}}}', max_length => 2)",
)
DEFAULTS = (
    f"companions('{PRODUCT}')",
    f"substitutes(containing => '{{{PRODUCT}}}')",
    f"recommend('{{{PRODUCT},39,48}}')",
    "count_of('{39,48}')",
    "pairs('{32,36,38,39,41,48,65,89,170,225}')",
    "best_rules()",
    "negative_rules()",
    "substitutes()",
    "rules(0.001, 0.5)",
    "rules ORDER BY lift DESC LIMIT 10",
    "rules(0.001, redundant => false)",
    "significant_rules(0.001)",
    "frequent_itemsets",
    "closed_itemsets",
    "maximal_itemsets",
    "generators()",
    "rules(redundant => false) LIMIT 10",
)
WITH_DETAILS = (
    "rules ORDER BY value DESC LIMIT 10",
    *(f"{name}('{{{PRODUCT}}}')" for name in ("value_of", "customers_of", "trend", "next_purchases")),
    "rising()",
)
DETAILS = """
    CREATE VIEW detailed AS
    SELECT *, basket % 50000 AS customer, date '2025-01-01' + (basket / 2800)::int AS day FROM sales
"""


def main(baskets: int = BASKETS) -> None:
    retail = datasets.fimi("retail")
    with shop(datasets.resampled(retail, baskets)) as made:
        made.build()
        made.rest()
        mined: list[recompute.Itemsets] = []
        peer = timed(lambda: mined.append(recompute.mine(recompute.read(made.connection), made.floors())))
        recompute.check(made.connection, mined.pop())
        heading(f"Questions at {baskets:,} baskets", "Question", "Rows", "Time", "pyfim / incdb")
        row("Read the baskets and mine them with pyfim", "", seconds(peer), "")
        for question in (*ONE_PRODUCT, *DEFAULTS):
            measure(made, question, peer)
        made.connection.execute(DETAILS)
        with incdb.connect(made.url, "details") as model:
            model.attach("detailed", "basket", "item", value="1 + item % 7", customer="customer", time="day")
        made.rest()
        for question in WITH_DETAILS:
            measure(made, question, peer, "details")
        segments(made, baskets, (0.01, 0.001))

    with shop(retail) as made:
        made.build(min_count=10)
        made.rest()
        segments(made, retail.size, (0.01, 0.002, 0.001, 0.0005))
        made.model.set(keep="closed")
        made.rest()
        heading("Questions on retail, with --keep closed at floor 10", "Question", "Rows", "Time")
        for question in (*ONE_PRODUCT, "rules(0.001, 0.5)", "closed_itemsets"):
            measure(made, question)


def clock(made: Shop, source: str) -> tuple[int, float]:
    """The rows, and the seconds to work them out without sending them. A quick question is asked again."""
    sizes: list[int] = []

    def ask() -> None:
        query = f"SELECT count(*) FROM (SELECT * FROM {source} OFFSET 0) AS answer"
        sizes.append(made.connection.execute(query).fetchall()[0][0])

    took = timed(ask)
    return sizes[0], took if took > 1 else median(timed(ask) for _ in range(3))


def measure(made: Shop, question: str, peer: float | None = None, model: str = "incdb") -> None:
    size, took = clock(made, f"{model}.{question}")
    row(f"`{question}`", size, seconds(took), *([times(peer / took)] if peer else []))


def segments(made: Shop, baskets: int, supports: tuple[float, ...]) -> None:
    tenth = TENTH.format(baskets)

    def mine(count: int) -> Any:
        lines = made.connection.execute(READ_SEGMENT.format(tenth), binary=True).fetchall()
        return fim.arules([items for (items,) in lines], supp=-count, conf=0, zmin=2, mode="o", report="a")

    heading(
        f"The rules of a tenth of {baskets:,} baskets, at floor {made.floors()[-1]}",
        *("min_count", "Rules", "`rules_in`", "Read and mine with pyfim", "incdb / pyfim"),
    )
    for support in supports:
        count = max(5, round(support * baskets / 10))
        source = f"incdb.rules_in({tenth}, min_count => {count})"
        found = made.connection.execute(f"SELECT antecedent, consequent, count FROM {source}")
        theirs = {(frozenset(map(str, left)), str(right), n) for right, left, n in mine(count)}
        if theirs != {(frozenset(left), right, n) for left, (right,), n in found}:
            raise AssertionError(f"rules_in differs from pyfim's rules at a count of {count}.")
        size, took = clock(made, source)
        peer = median(timed(partial(mine, count)) for _ in range(3))
        row(count, size, seconds(took), seconds(peer), times(took / peer))


if __name__ == "__main__":
    main()
