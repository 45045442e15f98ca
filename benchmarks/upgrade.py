"""`incdb upgrade` from each released storage format, and `incdb verify`, at a million baskets."""

import atexit
import shutil
import subprocess
from functools import cache
from pathlib import Path
from tempfile import mkdtemp

from benchmarks import datasets
from benchmarks.harness import heading, megabytes, row, run, seconds
from benchmarks.refresh import ATTACH, MILLION
from benchmarks.shop import shop

RELEASED = {"0001": "b42022c", "0002": "e4e6020"}


@cache
def unpacked(storage_format: str) -> Path:
    """Its release, from this repository's history, laid out as it would be installed."""
    folder = Path(mkdtemp(prefix="incdb-release-"))
    atexit.register(shutil.rmtree, folder)
    archive = subprocess.check_output(["git", "archive", RELEASED[storage_format]])
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    for name in ("sql", "migrations"):
        (folder / name).rename(folder / "incdb" / name)
    return folder


def upgrade_from(storage_format: str) -> None:
    base = datasets.fimi("retail")
    with shop(datasets.resampled(base, MILLION)) as sales:
        run("-m", "incdb", *ATTACH, url=sales.url, folder=unpacked(storage_format))
        sales.rest()

        def measure(title: str, command: str) -> None:
            took, peak = sales.command(command)
            row(title, seconds(took), megabytes(peak))

        measure(f"`incdb upgrade`, from format {storage_format}", "upgrade")
        sales.check()
        sales.change(base, 100)
        measure("The first `incdb refresh` after it", "refresh")
        sales.check()
        measure("`incdb verify`", "verify")


def main() -> None:
    heading("Upgrading and verifying a million baskets", "Command", "Time", "Its own memory")
    for storage_format in RELEASED:
        upgrade_from(storage_format)


if __name__ == "__main__":
    main()
