"""`incdb upgrade` from each released storage format, and `incdb verify`, at a million baskets."""

import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import datasets
from benchmarks.harness import heading, megabytes, row, run, seconds
from benchmarks.refresh import ATTACH, MILLION
from benchmarks.shop import shop

RELEASED = {"0001": "b42022c", "0002": "e4e6020"}


def unpack_release(commit: str, folder: Path) -> None:
    """From this repository's history, laid out as it would be installed."""
    archive = subprocess.run(["git", "archive", commit], capture_output=True, check=True).stdout
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    for name in ("sql", "migrations"):
        (folder / name).rename(folder / "incdb" / name)


def upgrade_from(storage_format: str) -> None:
    base = datasets.fimi("retail")
    with shop(datasets.resampled(base, MILLION)) as sales, TemporaryDirectory() as folder:
        unpack_release(RELEASED[storage_format], Path(folder))
        run("-m", "incdb", *ATTACH, url=sales.url, folder=Path(folder))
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
