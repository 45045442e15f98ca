"""This version and the last release in turns, on the same sales: `python -m benchmarks.release [PART...]`.

The parts are `million` and `reports`.
"""

import gzip
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import psycopg

from benchmarks import analysis, datasets
from benchmarks.harness import database, heading, row, run, seconds, timed, times
from benchmarks.queries import DETAILS, PRODUCT
from benchmarks.refresh import MILLION
from benchmarks.shop import Shop, shop, warm_up
from benchmarks.targets import Target
from benchmarks.upgrade import RELEASED, unpacked

MODELS = "incdb", "released"
COLUMNS = "Work", "This version", RELEASED["0002"], "Of its time"
REFRESHES = 150
WORKER = """
import sys, incdb
with incdb.connect(*sys.argv[1:]) as model:
    for _ in sys.stdin:
        model.refresh()
        print(flush=True)
"""
QUESTIONS = (
    f"rules(containing => '{{{PRODUCT}}}')",
    f"rules WHERE antecedent = '{{{PRODUCT}}}'",
    f"companions('{PRODUCT}')",
    f"substitutes(containing => '{{{PRODUCT}}}')",
    f"trend('{{{PRODUCT}}}')",
    f"next_purchases('{{{PRODUCT}}}')",
    *("best_rules()", "negative_rules()", "substitutes()", "rising()", "rules(0.001, 0.5)"),
    *("rules ORDER BY lift DESC LIMIT 10", "frequent_itemsets", "closed_itemsets", "rules"),
)
ONLINE_RETAIL = """
    CREATE TABLE sales (
        invoice text, product text, name text, quantity int, at timestamp, price numeric, customer text,
        country text
    )
"""
SHOPS = {
    "Online Retail": (
        ONLINE_RETAIL,
        "CREATE INDEX ON sales (invoice); CREATE INDEX ON sales (product);"
        " CREATE TABLE names AS SELECT DISTINCT product, name FROM sales; CREATE INDEX ON names (product)",
        "--basket invoice --value quantity*price --time at --group country --names names(product,name)"
        " --where product<'A'",
    ),
    "Ta-Feng": (
        analysis.CREATE,
        analysis.PREPARE,
        "--basket day,customer --value price --time day --group district"
        " --categories products(product,subclass)",
    ),
}


def main(parts: Sequence[str] = ()) -> None:
    for part in (million, reports):
        if part.__name__ in parts or not parts:
            part()


def _folder(model: str) -> Path | None:
    """Python finds the package in the folder that it runs in."""
    return unpacked("0002") if model == "released" else None


def command(url: str, arguments: Sequence[str], model: str) -> None:
    run("-m", "incdb", "--model", model, *arguments, url=url, folder=_folder(model))


def in_turns(title: str, work: Callable[[str], object], rounds: int, between: Callable[[], object]) -> float:
    """Prints the medians, and returns their ratio. Each side goes first in every other round."""
    took: dict[str, list[float]] = {model: [] for model in MODELS}
    for number in range(rounds):
        between()
        for model in MODELS[:: (-1) ** number]:
            took[model].append(timed(partial(work, model)))
    ours, theirs = map(median, took.values())
    row(title, seconds(ours), seconds(theirs), times(ours / theirs))
    return ours / theirs


@contextmanager
def workers(url: str) -> Iterator[Callable[[str], None]]:
    """Gives what has a model's running worker refresh it."""
    with ExitStack() as stack:
        running = {
            model: stack.enter_context(
                subprocess.Popen(
                    [sys.executable, "-c", WORKER, url, model],
                    cwd=_folder(model),
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    bufsize=0,
                )
            )
            for model in MODELS
        }

        def refresh(model: str) -> None:
            worker = running[model]
            assert worker.stdin and worker.stdout
            worker.stdin.write(b"\n")
            if not worker.stdout.read(1):
                raise RuntimeError(f"The worker of {model} ended.")

        yield refresh


def million() -> None:
    heading("A million baskets with values, customers, times and groups", *COLUMNS)
    base = datasets.fimi("retail")
    with shop(datasets.resampled(base, MILLION)) as sales:
        sales.connection.execute(DETAILS)
        attach = "attach detailed --basket basket --item item --value item --customer customer --time day"
        for model in MODELS:
            command(sales.url, [*attach.split(), "--group", "branch", "--key", "sales.basket"], model)
        sales.rest()
        with workers(sales.url) as refresh:
            for size, rounds in (100, REFRESHES), (MILLION // 10, 2), (100, REFRESHES), (1, REFRESHES):
                in_turns(f"A refresh of {size:,}", refresh, rounds, partial(sales.change, base, size))
        sales.rest()
        for question in QUESTIONS:
            in_turns(f"`{question}`", partial(_ask, sales, question), 3, lambda: None)


def _ask(sales: Shop, question: str, model: str) -> None:
    sales.connection.execute(f"SELECT count(*) FROM (SELECT * FROM {model}.{question} OFFSET 0) AS answer")


def reports() -> None:
    heading("Real shops with all options", *COLUMNS)
    for name, (create, prepare, options) in SHOPS.items():
        file = datasets.folder() / "shops" / f"{name.lower().replace(' ', '-')}.csv.gz"
        with (
            database() as url,
            psycopg.connect(url, autocommit=True) as sales,
            TemporaryDirectory() as folder,
        ):
            sales.execute(create)
            with sales.cursor().copy("COPY sales FROM STDIN (FORMAT csv, HEADER)") as copy:
                copy.write(gzip.decompress(file.read_bytes()))
            sales.execute(prepare)
            # The models get every tenth customer's lines by refreshes, a hundredth of them at a time.
            sales.execute("CREATE TABLE held AS SELECT * FROM sales WHERE hashtext(customer) % 10 = 0")
            sales.execute("DELETE FROM sales WHERE hashtext(customer) % 10 = 0")
            attach = f"attach sales --item product --quantity quantity --customer customer {options}"
            for model in MODELS:
                command(url, attach.split(), model)
            sales.execute("VACUUM ANALYZE")
            sell = "INSERT INTO sales SELECT * FROM held WHERE abs(hashtext(customer)) / 10 % 100 = {}"
            batches = map(sales.execute, map(sell.format, range(100)))
            with workers(url) as refresh:
                in_turns(f"{name}: a refresh", refresh, 100, batches.__next__)
            report = partial(command, url, ["report", f"{folder}/report.html"])
            rest = partial(sales.execute, "VACUUM ANALYZE")
            Target.REPORT.record(in_turns(f"{name}: `incdb report`", report, 1, rest))


if __name__ == "__main__":
    warm_up()
    main(sys.argv[1:])
