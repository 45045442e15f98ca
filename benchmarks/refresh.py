"""Builds and refreshes beside the recompute, under default options.

`python -m benchmarks.refresh` runs just the part on a million baskets in use.
"""

from dataclasses import dataclass, field
from statistics import mean, median

import incdb
from benchmarks import datasets, live
from benchmarks.harness import heading, megabytes, row, run, seconds, times
from benchmarks.shop import Shop, shop, warm_up
from benchmarks.targets import Target

MILLION = 1_000_000
ROUNDS = 40
COLUMNS = "Work", "incdb", "Beside", "Ratio"
ATTACH = "attach", "sales", "--basket", "basket", "--item", "item"
SIZES = """
SELECT sum(pg_total_relation_size(oid))::float8, pg_total_relation_size('sales')
FROM pg_class WHERE relnamespace = %s::regnamespace AND relkind = 'r'
"""
WAL = "SELECT (pg_current_wal_insert_lsn() - '0/0')::float8"


@dataclass
class Curves:
    """Seconds of a refresh and of the recompute."""

    by_change: dict[int, tuple[float, float]] = field(default_factory=dict)
    by_history: dict[int, tuple[float, float]] = field(default_factory=dict)


def main(large: bool) -> Curves:
    curves = Curves()
    heading("Refresh beside the recompute", *COLUMNS)
    curves.by_history[datasets.fimi("retail").size] = small_shop("retail")
    small_shop("mushroom")
    command = million(curves)
    large_changes(curves)
    if large:
        ten_million(curves, command)
    return curves


def faster(work: str, ours: float, theirs: float) -> float:
    """Prints a row, and like the next two returns its ratio."""
    row(work, seconds(ours), seconds(theirs), f"{times(theirs / ours)} the speed")
    return theirs / ours


def longer(work: str, ours: float, other: float) -> float:
    row(work, seconds(ours), seconds(other), f"{times(ours / other)} the time")
    return ours / other


def larger(work: str, ours: float, other: float) -> float:
    row(work, megabytes(ours), megabytes(other), f"{times(ours / other)} the size")
    return ours / other


def small_refresh(sales: Shop, size: int, base: str = "retail") -> float:
    sales.rest()
    return median(sales.refreshes(datasets.fimi(base), size, ROUNDS))


def scheduled(sales: Shop) -> tuple[float, int, float]:
    """The median seconds, peak memory and median WAL of `incdb refresh`, each time after a checkpoint."""
    runs = []
    for _ in range(7):
        sales.change(datasets.fimi("retail"), 100)
        sales.connection.execute("CHECKPOINT")
        [[before]] = sales.connection.execute(WAL)
        took, peak = sales.command("refresh")
        [[after]] = sales.connection.execute(WAL)
        runs.append((took, peak, after - before))
    all_took, peaks, wal = zip(*runs, strict=True)
    return median(all_took), max(peaks), median(wal)


def small_shop(name: str) -> tuple[float, float]:
    with shop(datasets.fimi(name)) as sales:
        sales.build()
        took = small_refresh(sales, 100, name), sales.recompute(rounds=3)
        faster(f"100 changes, {name}, floors {sales.floors()}", *took)
    return took


def on_disk(sales: Shop, model: str = "incdb") -> tuple[float, float]:
    """The bytes of the model, and of the sales."""
    [(ours, source)] = sales.connection.execute(SIZES, [model])
    return ours, source


def million(curves: Curves) -> float:
    """One model from its first build through long use. Returns the seconds of a scheduled refresh."""
    base = datasets.fimi("retail")
    with shop(datasets.resampled(base, MILLION)) as sales:
        build, recompute = first_builds(sales)
        first, source = on_disk(sales)
        larger("The model on disk as first built, beside the sales", first, source)
        curves.by_history[MILLION] = curves.by_change[100] = small_refresh(sales, 100), recompute
        faster("100 changes, running worker, new model", *curves.by_history[MILLION])
        long_use(sales, first)

        [tenth] = sales.refreshes(base, MILLION // 10, 1)
        hundred, one = small_refresh(sales, 100), small_refresh(sales, 1)
        recompute = sales.recompute()
        faster("In use: 100,000 changes", tenth, recompute)
        Target.REFRESH.record(faster("In use: 100 changes, running worker", hundred, recompute))
        faster("In use: one new basket, running worker", one, recompute)
        command, peak, wal = scheduled(sales)
        faster("In use: `incdb refresh`, 100 changes, start to exit", command, recompute)
        row("Its own memory, and its WAL after a checkpoint", megabytes(peak), megabytes(wal), "")
        pairs = [(sales.command("refresh")[0], run("-c", "import psycopg")[0]) for _ in range(11)]
        longer("`incdb refresh`, idle, beside `import psycopg`", *map(median, zip(*pairs, strict=True)))
        latencies = live.latencies(sales, base, floor=sales.floors()[0])
        row("In use: commit to `rules`, 200 baskets a second: median, 99th", *map(seconds, latencies), "")
        Target.LATENCY.record(latencies[1])
        took, peak = sales.command("verify")
        work = f"In use: `incdb verify`, in {megabytes(peak)}, beside the first build"
        Target.VERIFY.record(longer(work, took, build))
    return command


def first_builds(sales: Shop) -> tuple[float, float]:
    """The median seconds of a build and of the recompute. The last model stays."""
    builds, recomputes = [], []
    for number in range(3):
        if number:
            sales.model.detach()
        sales.rest()
        builds.append(sales.command(*ATTACH)[0])
        sales.rest()
        recomputes.append(sales.recompute())
    took = median(builds), median(recomputes)
    Target.BUILD.record(faster(f"`incdb attach`, start to exit, floors {sales.floors()}", *took))
    return took


def long_use(sales: Shop, first: float) -> None:
    """Enough refreshes for most blocks to be rewritten, back to back, with only autovacuum to tidy up."""
    took = sales.refreshes(datasets.fimi("retail"), 100, 3000)
    in_use, _ = on_disk(sales)
    longer("100 changes, mean of 3,000 in a row, beside their median", mean(took), median(took))
    Target.SLOWEST.record(longer("The slowest of those, beside their median", max(took), median(took)))
    Target.DISK.record(larger("The model on disk after those, beside as first built", in_use, first))
    with incdb.connect(sales.url, "fresh") as fresh:
        fresh.attach("sales", basket="basket", item="item")
        larger("The same, beside a new model of the same baskets", in_use, on_disk(sales, "fresh")[0])
        fresh.detach()


def large_changes(curves: Curves) -> None:
    base = datasets.fimi("retail")
    with shop(datasets.resampled(base, MILLION)) as sales:
        sales.build()
        for size, rounds in (1000, 5), (10_000, 1), (100_000, 1), (MILLION, 1):
            sales.rest()
            took = median(sales.refreshes(base, size, rounds))
            sales.rest()
            curves.by_change[size] = took, sales.recompute()
            faster(f"{size / MILLION:.1%} of the baskets changed", *curves.by_change[size])


def ten_million(curves: Curves, command_at_a_million: float) -> None:
    with shop(datasets.resampled(datasets.fimi("retail"), 10 * MILLION)) as sales:
        build, peak = sales.command(*ATTACH)
        sales.rest()
        command, command_peak, _ = scheduled(sales)
        hundred = small_refresh(sales, 100)
        recompute = sales.recompute()
        curves.by_history[10 * MILLION] = hundred, recompute
        faster(
            f"Ten million: `incdb attach`, floors {sales.floors()}, in {megabytes(peak)}", build, recompute
        )
        faster("Ten million: 100 changes, running worker", hundred, recompute)
        at_a_million, _ = curves.by_history[MILLION]
        Target.TEN_MILLION.record(longer("The same, beside a million", hundred, at_a_million))
        work = f"Ten million: `incdb refresh`, in {megabytes(command_peak)}, beside a million"
        longer(work, command, command_at_a_million)


if __name__ == "__main__":
    warm_up()
    heading("A million baskets in use", *COLUMNS)
    million(Curves())
