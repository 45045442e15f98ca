"""`make bench`: run the benchmarks one after another, and print their tables and the targets."""

import argparse
import runpy
import sys
from pathlib import Path

from benchmarks import chart, datasets, refresh, targets, wide
from benchmarks.shop import warm_up

PARTS = [
    "refresh",
    "ten-million",
    "shapes",
    "peers",
    "queries",
    "suggestions",
    "analysis",
    "evidence",
    "offers",
    "release",
    "serve",
    "checkout",
    "sources",
    "load",
    "upgrade",
]

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS, help="ten-million extends refresh")
parser.add_argument("--chart", type=Path, help="draw the refresh curves in this SVG or PNG file")
options = parser.parse_args()

datasets.folder()
warm_up()
if {"refresh", "ten-million"} & set(options.only):
    curves = refresh.main(large="ten-million" in options.only)
    if options.chart:
        chart.draw(curves, options.chart)
if "shapes" in options.only:
    wide.shapes()
if "peers" in options.only:
    wide.peers()
for part in PARTS[PARTS.index("queries") :]:
    if part in options.only:
        del sys.argv[1:]
        runpy.run_module(f"benchmarks.{part}", run_name="__main__")
targets.show()
