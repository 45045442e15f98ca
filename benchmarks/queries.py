"""How fast questions are answered, beside mining afresh with pyfim: `python -m benchmarks.queries`."""

import argparse
import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from math import ceil
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import fim
import numpy as np
import psycopg
from psycopg.rows import namedtuple_row

import incdb
from benchmarks import answers, backend, datasets, recompute
from benchmarks.answers import Answers, Check, Rows, Rule, same_itemsets, same_rules
from benchmarks.harness import heading, megabytes, row, seconds, timed, times
from benchmarks.shop import Shop, shop
from benchmarks.targets import Target
from incdb.mining.ragged import Ragged
from incdb.query.questions import QUESTIONS

Questions = Iterator[tuple[str, Check]]

BASKETS = 1_000_000
PRODUCT = "1000"
"""No best-seller, but in more baskets than 98 products of a hundred."""
BEST_SELLER = "39"
REFRESHES = 300
TENTH = "ARRAY(SELECT generate_series(10, {}, 10)::text)"
READ_SEGMENT = "SELECT array_agg(item) FROM sales WHERE basket = ANY ({}::bigint[]) GROUP BY basket"
MEDIAN_PRODUCT = """
    SELECT item FROM incdb.item_counts ORDER BY count, item
    OFFSET (SELECT items / 2 FROM incdb.status) LIMIT 1
"""
DETAILS = f"""
    CREATE VIEW detailed AS
    SELECT *, basket % {answers.CUSTOMERS} AS customer, basket % {answers.GROUPS} AS branch,
        date '{answers.FIRST_DAY}' + (basket / {answers.BASKETS_A_DAY})::int AS day
    FROM sales
"""
# Drawn baskets have no seasons and no local tastes. So two products take off together of late, in one group.
SEASON = f"""
    INSERT INTO sales SELECT DISTINCT basket, planted FROM sales, unnest('{{2000,3000}}'::int[]) AS planted
    WHERE basket % {20 * answers.GROUPS} = 0
        AND basket > (SELECT max(basket) FROM sales) - 20 * {answers.BASKETS_A_DAY}
"""
READ_NUMBERED = """
    SELECT coalesce(items, '{}') FROM generate_series(1, (SELECT max(basket) FROM sales)) AS basket
        LEFT JOIN (SELECT basket, array_agg(item) AS items FROM sales GROUP BY basket) AS sold USING (basket)
    ORDER BY basket
"""
COLUMNS = "Question", "Rows", "Time", "pyfim / incdb", "Server's memory"
TARGETS = {
    "rules(redundant => false, top => 10)": Target.NOT_REDUNDANT,
    "rules(redundant => false) LIMIT 10": Target.NOT_REDUNDANT_CUT,
    "significant_rules()": Target.SIGNIFICANT,
    "incdb rules --no-redundant --significant --top 3": Target.SIGNIFICANT_TOP,
}
OF_THE_PRODUCT = re.compile(rf"(companions|substitutes|trend|next_purchases)\(\D*{PRODUCT}\D")


def rules_of_product(true: Answers, item: str) -> Questions:
    one = frozenset([item])
    own = [rule for rule in answers.rules(true.counts) if item in rule[0] | rule[1]]
    yield f"rules(containing => '{{{item}}}')", same_rules(own)
    yield f"rules WHERE antecedent = '{{{item}}}'", same_rules(rule for rule in own if rule[0] == one)
    yield f"rules WHERE consequent = '{{{item}}}'", same_rules(rule for rule in own if rule[1] == one)
    yield (
        f"rules(min_count => 5, containing => '{{{item}}}', max_length => 2)",
        same_rules(true.pairs_of(item, 5)),
    )


def suggestions_for(true: Answers, item: str) -> Questions:
    yield f"companions('{item}')", partial(_companions, true, item)
    yield f"substitutes(containing => '{{{item}}}')", partial(_itemsets, true)
    yield (
        f"recommend('{{{item},39,48}}')",
        lambda rows: true.counts_are(([*each.antecedent, each.item], each.count) for each in rows),
    )


def details_of(true: Answers, item: str) -> Questions:
    yield f"value_of('{{{item}}}')", lambda rows: rows[0][0] == true.value([item])
    yield f"customers_of('{{{item}}}')", lambda rows: rows[0][0] == true.customers(item)
    yield f"trend('{{{item}}}')", partial(true.trend, item)
    yield f"next_purchases('{{{item}}}')", partial(true.next_purchases, item)


def of_the_shop(true: Answers) -> Questions:
    counts, common = true.counts, ceil(true.size / 1000)
    yield "count_of('{39,48}')", lambda rows: rows[0][0] == counts[frozenset(["39", "48"])]
    yield (
        "pairs('{32,36,38,39,41,48,65,89,170,225}')",
        lambda rows: true.counts_are((each.antecedent + each.consequent, each.count) for each in rows),
    )
    yield "best_rules()", true.some_rules
    yield "negative_rules()", true.negative_rules
    yield "substitutes()", partial(_itemsets, true)
    yield "rules(0.001, 0.5)", same_rules(answers.rules(counts, common, 0.5))
    yield "rules(0.001, redundant => false)", same_rules(filter(true.improves, answers.rules(counts, common)))
    yield "significant_rules(0.001)", true.some_rules
    for name, measure in ("lift", _lift), ("confidence", _confidence):
        yield f"rules ORDER BY {name} DESC LIMIT 10", true.top_rules(measure)
        yield f"rules(order_by => '{name}', top => 10)", true.top_rules(measure)
    yield "frequent_itemsets", same_itemsets(lambda: counts)
    yield "closed_itemsets", same_itemsets(partial(true.at_floor, target="c"))
    yield "maximal_itemsets", same_itemsets(partial(true.at_floor, target="m"))
    yield "generators()", same_itemsets(partial(true.at_floor, target="g"))


def of_the_shop_in_detail(true: Answers) -> Questions:
    yield "rules ORDER BY value DESC LIMIT 10", true.valued_rules
    yield "rules(order_by => 'value', top => 10)", true.valued_rules
    yield "rising()", true.rising
    yield "rising_pairs()", true.rising
    yield "group_differences()", true.group_differences
    yield "range_review()", true.range_review


def of_every_rule(true: Answers) -> Questions:
    yield "rules", same_rules(answers.rules(true.counts))
    yield "rules(redundant => false) LIMIT 10", true.improving_rules
    yield "rules(redundant => false, top => 10)", true.top_rules(_confidence, redundant=False)
    yield "significant_rules()", true.some_rules
    yield "significant_rules(redundant => false, top => 3)", true.improving_rules


def _lift(rule: Rule) -> float:
    """Divided by the number of baskets."""
    return rule[2] / (rule[3] * rule[4])


def _confidence(rule: Rule) -> float:
    return rule[2] / rule[3]


def _companions(true: Answers, item: str, rows: Rows) -> bool:
    return true.counts_are(([item, each.companion], each.count) for each in rows if each.item == item)


def _itemsets(true: Answers, rows: Rows) -> bool:
    return true.counts_are((each.items, each.count) for each in rows)


def main(baskets: int = BASKETS, brief: bool = False) -> None:
    retail = datasets.fimi("retail")
    # A change adds seven baskets for every ten that it touches.
    with (
        shop(datasets.resampled(retail, (baskets - 70 * REFRESHES) * 100 // 107)) as made,
        incdb.connect(made.url, "details") as details,
    ):
        lines = use(made, details, retail)
        true, peer = _mined(made, lines, f"Questions at {np.count_nonzero(lines.lengths):,} baskets, in use")
        [[typical]] = made.connection.execute(MEDIAN_PRODUCT)
        for item in PRODUCT, typical:
            ask(made, peer, "incdb", rules_of_product(true, item), suggestions_for(true, item))
            ask(made, peer, "details", details_of(true, item))
        ask(made, peer, "incdb", suggestions_for(true, BEST_SELLER))
        ask(made, peer, "details", details_of(true, BEST_SELLER))
        ask(made, peer, "incdb", of_the_shop(true))
        ask(made, peer, "details", of_the_shop_in_detail(true))
        ask(made, peer, "incdb", of_every_rule(true))
        if not brief:
            ask(made, peer, "incdb", iter([("companions()", partial(_companions, true, PRODUCT))]))
        commands(made, details, peer, brief)
        if not brief:
            segments(made, baskets, (0.01, 0.001))
    if not brief:
        small_shop(retail)


def use(made: Shop, details: incdb.Model, base: Ragged) -> Ragged:
    """Build both models, and put them through one large change and many small. Gives the baskets."""
    made.build()
    made.connection.execute(DETAILS)
    price = f"1 + item % {answers.PRICES}"
    details.attach("detailed", "basket", "item", value=price, customer="customer", time="day", group="branch")
    for size in made.last // 10, *[100] * REFRESHES:
        made.change(base, size)
        made.model.refresh()
        details.refresh()
    made.connection.execute(SEASON)
    made.model.refresh()
    details.refresh()
    baskets = [items for (items,) in made.connection.execute(READ_NUMBERED, binary=True)]
    return Ragged.of_lengths(
        np.array([*map(len, baskets)]), np.fromiter(chain.from_iterable(baskets), np.uint32)
    )


def small_shop(retail: Ragged) -> None:
    with shop(retail) as made:
        made.build(min_count=10)
        made.rest()
        segments(made, retail.size, (0.01, 0.002, 0.001, 0.0005))
        made.model.set(keep="closed")
        true, peer = _mined(made, retail, "Questions on retail, with --keep closed at floor 10")
        whole_shop = [
            ("rules(0.001, 0.5)", same_rules(answers.rules(true.counts, retail.size // 1000 + 1, 0.5))),
            ("closed_itemsets", same_itemsets(partial(true.at_floor, target="c"))),
        ]
        ask(made, peer, "incdb", rules_of_product(true, PRODUCT), iter(whole_shop))


def _mined(made: Shop, lines: Ragged, title: str) -> tuple[Answers, float]:
    """Start a table with pyfim's time to read and mine everything."""
    made.rest()
    mined: list[recompute.Itemsets] = []

    def read_and_mine() -> None:
        mined[:] = [recompute.mine(recompute.read(made.connection), made.floors())]

    peer = median(timed(read_and_mine) for _ in range(3))
    heading(title, *COLUMNS)
    row("Read the baskets and mine them with pyfim", "", seconds(peer), "", "")
    return Answers(lines, answers.by_text(mined[0]), made.floors()[-1]), peer


def ask(made: Shop, peer: float, model: str, *lists: Questions) -> None:
    """Time each question. Then ask it on a new connection, for its memory, and check those rows."""
    for question, check in chain(*lists):
        size, took = clock(made, f"{model}.{question}")
        with psycopg.connect(made.url, autocommit=True, row_factory=namedtuple_row) as reader:
            query = partial(reader.execute, f"SELECT * FROM {model}.{question}")
            cursor, peak = backend.with_peak(made.connection, reader.info.backend_pid, query)
            if not check(cursor.fetchall()):
                raise AssertionError(f"The answer to {question} is not pyfim's.")
        row(f"`{question}`", size, seconds(took), times(peer / took), megabytes(peak))
        record(question, took, peer)


def record(question: str, took: float, peer: float) -> None:
    if question in TARGETS:
        TARGETS[question].record(peer / took)
    elif question.startswith(("model.rules(order_by", "incdb rules --order-by")):
        Target.TOP_TEN.record(peer / took)
    elif OF_THE_PRODUCT.match(question):
        Target.PRODUCT.record(took)


def commands(made: Shop, details: incdb.Model, peer: float, brief: bool) -> None:
    def show(question: str, work: Callable[[], object]) -> None:
        took = usual_time(work)
        row(f"`{question}`", seconds(took), times(peer / took))
        record(question, took, peer)

    def command(line: str, *more: str) -> None:
        show(f"incdb {line}", partial(made.command, *line.split(), *more))

    heading("Through Python and the command line", "Question", "Time", "pyfim / incdb")
    for order in QUESTIONS["rules"]["order_by"].choices:
        name, model = ("details", details) if "value" in order else ("incdb", made.model)
        show(f'model.rules(order_by="{order}", top=10)', partial(model.rules, order_by=order, top=10))
        command(f"rules --order-by {order} --top 10", "--model", name)
    for line in (
        f"companions {PRODUCT}",
        "rules",
        "rules --no-redundant --top 10",
        "rules --no-redundant --significant --top 3",
    ):
        command(line)
    if not brief:
        with TemporaryDirectory() as folder:
            command("report", str(Path(folder, "report.html")))
        show("model.substitutes_by_item()", made.model.substitutes_by_item)


def usual_time(work: Callable[[], object]) -> float:
    """Seconds. Quick work is done again."""
    took = timed(work)
    return took if took > 1 else median(timed(work) for _ in range(3))


def clock(made: Shop, source: str) -> tuple[int, float]:
    """The rows, and the seconds to work them out without sending them."""
    query = f"SELECT count(*) FROM (SELECT * FROM {source} OFFSET 0) AS answer"
    sizes: list[int] = []
    took = usual_time(lambda: sizes.append(made.connection.execute(query).fetchall()[0][0]))
    return sizes[0], took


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
    parser = argparse.ArgumentParser(prog="python -m benchmarks.queries", description=__doc__)
    parser.add_argument("--baskets", type=int, default=BASKETS, help="from 200,000 up")
    parser.add_argument(
        "--brief", action="store_true", help="no lists of every product, segments or closed store"
    )
    main(**vars(parser.parse_args()))
