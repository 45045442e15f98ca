"""The tables of a model. They are private: users read the views in `sql/installed/`."""

from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import ARRAY, INTERVAL, JSONB

revision = "0001"
down_revision = None

MOMENT = sa.DateTime(timezone=True)
ITEMS = ARRAY(sa.Text)
TIDS = ARRAY(sa.Integer)
UNSAMPLED = {"basket": ["items", "basket", "key_parts"], "itemset": ["flips"], "tid_array": ["tids"]}
TIER = "1 << (ln(greatest(count, 16) + 0.5::float8) / ln(2::float8) - 0.5)::int"


def required(name: str, kind: Any, default: str | None = None) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False, server_default=sa.text(default) if default else None)


def upgrade() -> None:
    create_capture()
    create_store()
    create_bookkeeping()


def create_capture() -> None:
    # One row: what the model watches, and how the catalogs looked when it was last read.
    op.create_table("source", required("definition", JSONB), sa.Column("fingerprint", JSONB))

    # The log. A NULL key asks for the whole source to be compared, and `cause` says why.
    op.create_table(
        "change",
        required("changed_at", MOMENT),
        required("action", sa.Text),
        sa.Column("key", ARRAY(sa.Text)),
        sa.Column("cause", sa.Text),
    )
    # Giving pages back would lock the tills out, so the log keeps them and is read through this index.
    op.create_index("change_by_time", "change", ["changed_at"])
    op.execute("ALTER TABLE change REPLICA IDENTITY FULL")
    op.execute(
        "ALTER TABLE change SET"
        " (vacuum_truncate = off, autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000)"
    )

    # Holds no rows. Workers take turns by locking it.
    op.create_table("turn")


def create_store() -> None:
    # `digest` hashes the key in the source's type, and `key_parts` has the columns of a compound key.
    # `oldest` is the time of the basket's first row to leave the window. A basket that is left out for its
    # size has a row with no items, and counts nowhere.
    op.create_table(
        "basket",
        required("tid", sa.Integer),
        required("items", ITEMS),
        required("digest", sa.BigInteger),
        required("basket", sa.Text),
        sa.Column("key_parts", ARRAY(sa.Text)),
        sa.Column("oldest", MOMENT),
    )
    op.create_index("basket_by_tid", "basket", ["tid"])
    op.create_index("basket_by_digest", "basket", ["digest"])
    op.create_index("basket_left_out", "basket", ["tid"], postgresql_where=sa.text("cardinality(items) = 0"))
    op.create_index("basket_by_age", "basket", ["oldest"], postgresql_where=sa.text("oldest IS NOT NULL"))

    # `key` is the XOR of hashtextextended(item, model.seed) over the items; its index detects collisions.
    # `tier` is a power of two with count < 2 * tier. It seldom changes, so most updates stay HOT.
    # `extension_count`, in a closed store, is the highest count of a proper superset, or less than the
    # floor if that is. A TID belongs to the itemset if it is in `tid_array.tids || flips` an odd
    # number of times: a refresh appends to this short array instead of rewriting that long one.
    op.create_table(
        "itemset",
        required("key", sa.BigInteger),
        required("count", sa.Integer),
        sa.Column("tier", sa.Integer, sa.Computed(TIER, persisted=True)),
        required("extension_count", sa.Integer),
        required("items", ITEMS),
        required("flips", TIDS, "'{}'"),
    )
    op.create_index("itemset_by_key", "itemset", ["key"], unique=True)
    op.create_index("itemset_by_tier", "itemset", ["tier"])
    op.create_index(
        "itemset_by_item",
        "itemset",
        ["items"],
        postgresql_using="gin",
        postgresql_with={"gin_pending_list_limit": 256},
    )
    op.create_index("itemset_singles", "itemset", ["key"], postgresql_where=sa.text("cardinality(items) = 1"))
    # Old versions of a row are pruned in place if it fits its page twice, and is not TOASTed.
    op.execute("ALTER TABLE itemset SET (fillfactor = 50, toast_tuple_target = 8160)")
    op.execute("ALTER TABLE itemset ALTER flips SET STORAGE EXTERNAL")

    op.create_table("tid_array", required("key", sa.BigInteger), required("tids", TIDS))
    op.create_index("tid_array_by_key", "tid_array", ["key"])
    op.execute("ALTER TABLE tid_array ALTER tids SET STORAGE EXTERNAL")

    # Vacuum's truncation would make readers wait.
    for table in ("basket", "itemset", "tid_array"):
        op.execute(f"ALTER TABLE {table} SET (vacuum_truncate = off, autovacuum_vacuum_scale_factor = 0.05)")

    # No plan depends on these columns' values, and they would be most of ANALYZE's work.
    for table, columns in UNSAMPLED.items():
        op.execute(f"ALTER TABLE {table} " + ", ".join(f"ALTER {name} SET STATISTICS 0" for name in columns))


def create_bookkeeping() -> None:
    # One row. `incdb.store.state.State` says what the columns mean.
    op.create_table(
        "model",
        sa.Column("knowledge_date", MOMENT),
        required("stamp", sa.BigInteger, "0"),
        required("seed", sa.BigInteger, "0"),
        required("keep", sa.Text, "'all'"),
        sa.Column("max_length", sa.Integer),
        sa.Column("pinned_count", sa.Integer),
        sa.Column("pinned_support", sa.Double),
        required("min_count", sa.Integer, "1"),
        required("stored_count", sa.Integer, "1"),
        required("baskets", sa.Integer, "0"),
        required("last_tid", sa.Integer, "0"),
        required("items", sa.Integer, "0"),
        required("itemsets", sa.BigInteger, "0"),
        required("cells", sa.BigInteger, "0"),
        required("churn", sa.BigInteger, "0"),
    )
    op.execute("INSERT INTO model DEFAULT VALUES")

    op.create_table(
        "history",
        sa.Column("id", sa.BigInteger, primary_key=True, autoincrement=False),
        required("knowledge_date", MOMENT),
        required("added", sa.Integer),
        required("updated", sa.Integer),
        required("deleted", sa.Integer),
        required("duration", INTERVAL),
        sa.Column("reason", sa.Text),
    )
