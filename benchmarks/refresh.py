"""Builds and refreshes beside the recompute, under default options."""

from dataclasses import dataclass, field
from statistics import mean, median

from benchmarks import datasets, live
from benchmarks.harness import heading, megabytes, row, run, seconds, times
from benchmarks.shop import Shop, shop

MILLION = 1_000_000
ROUNDS = 40
ATTACH = "attach", "sales", "--basket", "basket", "--item", "item"
SIZES = """
SELECT sum(pg_total_relation_size(oid))::float8, pg_total_relation_size('sales')
FROM pg_class WHERE relnamespace = 'incdb'::regnamespace AND relkind = 'r'
"""
WAL = "SELECT (pg_current_wal_insert_lsn() - '0/0')::float8"


@dataclass
class Curves:
    """Seconds of a refresh and of the recompute."""

    by_change: dict[int, tuple[float, float]] = field(default_factory=dict)
    by_history: dict[int, tuple[float, float]] = field(default_factory=dict)


def main(large: bool) -> Curves:
    curves = Curves()
    heading("Refresh beside the recompute", "Work", "incdb", "Beside", "Ratio")
    curves.by_history[datasets.fimi("retail").size] = small_shop("retail")
    small_shop("mushroom")
    command = million(curves)
    if large:
        ten_million(curves, command)
    return curves


def faster(work: str, ours: float, theirs: float) -> None:
    row(work, seconds(ours), seconds(theirs), f"{times(theirs / ours)} the speed")


def longer(work: str, ours: float, other: float) -> None:
    row(work, seconds(ours), seconds(other), f"{times(ours / other)} the time")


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


def million(curves: Curves) -> float:
    """Returns the seconds of a scheduled refresh."""
    base = datasets.fimi("retail")
    with shop(datasets.resampled(base, MILLION)) as sales:
        builds, recomputes = [], []
        for number in range(3):
            if number:
                sales.model.detach()
            sales.rest()
            builds.append(sales.command(*ATTACH)[0])
            sales.rest()
            recomputes.append(sales.recompute())
        recompute = median(recomputes)
        faster(f"`incdb attach`, start to exit, floors {sales.floors()}", median(builds), recompute)
        [(model, source)] = sales.connection.execute(SIZES)
        sizes = megabytes(model), megabytes(source), times(model / source)
        row("The model on disk as first built, beside the sales", *sizes)

        command, peak, wal = scheduled(sales)
        faster("`incdb refresh`, 100 changes, start to exit", command, recompute)
        row("Its own memory, and its WAL", megabytes(peak), megabytes(wal), "")
        pairs = [(sales.command("refresh")[0], run("-c", "import psycopg")[0]) for _ in range(11)]
        longer("`incdb refresh`, idle, beside `import psycopg`", *map(median, zip(*pairs, strict=True)))

        hundred, one = small_refresh(sales, 100), small_refresh(sales, 1)
        recompute = sales.recompute()
        faster("100 changes, running worker", hundred, recompute)
        faster("One new basket, running worker", one, recompute)
        curves.by_history[MILLION] = curves.by_change[100] = hundred, recompute
        long_run = sales.refreshes(base, 100, 3000)  # Long enough for most blocks to be rewritten.
        sales.check()
        faster("100 changes, mean of 3,000 in a row", mean(long_run), recompute)
        longer("The slowest of those, beside their median", max(long_run), median(long_run))
        [(in_use, _)] = sales.connection.execute(SIZES)
        sizes = megabytes(in_use), megabytes(model), times(in_use / model)
        row("The model on disk after those, beside as first built", *sizes)

        middle, tail = live.latencies(sales, base, floor=sales.floors()[0])
        row("Commit to `rules`, 200 baskets a second: median, 99th", seconds(middle), seconds(tail), "")

    with shop(datasets.resampled(base, MILLION)) as sales:
        sales.build()
        for size, rounds in (1000, 5), (10_000, 1), (100_000, 1), (MILLION, 1):
            sales.rest()
            took = median(sales.refreshes(base, size, rounds))
            sales.rest()
            curves.by_change[size] = took, sales.recompute()
            faster(f"{size / MILLION:.1%} of the baskets changed", *curves.by_change[size])
    return command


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
        longer("The same, beside a million", hundred, curves.by_history[MILLION][0])
        work = f"Ten million: `incdb refresh`, in {megabytes(command_peak)}, beside a million"
        longer(work, command, command_at_a_million)
