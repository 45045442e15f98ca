"""A journal by block, items' TIDs in order of sale, and what the test of evidence and net sales need."""

from pathlib import Path

from incdb.admin.schema import run_scripts

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    run_scripts(Path(__file__).with_name("0003"))
