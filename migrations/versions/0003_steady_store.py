"""A journal by block, items' TIDs in order of sale, and what the test of evidence and net sales need.

The scripts in the folder `0003` run in the order of their names.
"""

from pathlib import Path

from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    for script in sorted(Path(__file__).with_name("0003").glob("*.sql")):
        op.get_bind().exec_driver_sql(
            script.read_text(encoding="utf-8"), execution_options={"no_parameters": True}
        )
