"""The speed targets. The benchmarks record their figures here, and `make bench` ends with the table."""

from enum import Enum

from benchmarks.harness import heading, row, seconds

SPEED, TIME, SIZE, SECONDS = "the speed", "the time", "the size", "seconds"


class Target(Enum):
    """The work, its goal and the unit. A speed must reach its goal, and the others stay under theirs."""

    SLOWEST = "The slowest of 3,000 refreshes of 100 changes, beside their median", 10, TIME
    LATENCY = "Commit to `rules` at 200 baskets a second, 99th percentile", 0.2, SECONDS
    DISK = "Disk in use under autovacuum, beside the first build", 1.5, SIZE
    REFRESH = "100 changes in a running worker, beside the recompute", 200, SPEED
    TEN_MILLION = "The same at ten million, beside a million", 3, TIME
    BUILD = "First build, start to exit, beside the recompute", 1.2, SPEED
    NOT_REDUNDANT = "`rules(redundant => false, top => 10)`, beside pyfim", 3, SPEED
    NOT_REDUNDANT_CUT = "`rules(redundant => false) LIMIT 10`, beside pyfim", 3, SPEED
    SIGNIFICANT = "`significant_rules()`, beside pyfim", 1, SPEED
    SIGNIFICANT_TOP = "`incdb rules --no-redundant --significant --top 3`, beside pyfim", 1, SPEED
    TOP_TEN = "The top ten rules by any measure, by command or Python, beside pyfim", 10, SPEED
    RECOMMEND = "`recommend` on three shops, beside the last release", 0.7, TIME
    PRODUCT = "Companions, substitutes, trend or next purchases of a product in 5,000 baskets", 0.1, SECONDS
    REPORT = "`incdb report` on two shops with all options, beside the last release", 1 / 3, TIME
    VERIFY = "`incdb verify`, beside the first build", 4, TIME

    def record(self, figure: float) -> None:
        _figures.setdefault(self, []).append(figure)


_figures: dict[Target, list[float]] = {}


def show() -> None:
    """Of several figures for one target, the worst counts."""
    if _figures:
        heading("Targets", "Work", "Measured", "Target", "Met")
    for target in filter(_figures.__contains__, Target):
        work, goal, unit = target.value
        worst = min(_figures[target]) if unit == SPEED else max(_figures[target])
        shown = (seconds(each) if unit == SECONDS else f"{each:.3g}x {unit}" for each in (worst, goal))
        row(work, *shown, "yes" if (worst >= goal if unit == SPEED else worst <= goal) else "no")
