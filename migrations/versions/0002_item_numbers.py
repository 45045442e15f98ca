"""Item numbers, packed TID arrays, floors by length, and a record of what was installed.

The scripts in the folder `0002` run in the order of their names.
"""

from pathlib import Path

from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    for script in sorted(Path(__file__).with_name("0002").glob("*.sql")):
        op.get_bind().exec_driver_sql(
            script.read_text(encoding="utf-8"), execution_options={"no_parameters": True}
        )
