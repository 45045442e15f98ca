"""What a table's triggers log: the keys of changed baskets, or the changed rows of `--categories`."""

from psycopg import sql

from incdb.capture.catalog.tables import Relation
from incdb.postgres.database import Database, commas, compose, digest, fill

PROTECTED_WRITES = 16
"""So many of a transaction's writes to the log are each made in a subtransaction."""


def for_baskets(db: Database, table: Relation, zone: str | None) -> str:
    """Keys are printed in the zone, if one is given."""

    def key(record: str) -> sql.Composable:
        if not table.key:
            return sql.SQL("NULL::text[]")
        values = _fields(record, table.key)
        texts = commas(fill("concat({})", value) for value in values)
        return compose("capture/triggers.key", values=commas(values), texts=texts)

    keys = [*_fields("OLD", table.key or []), *_fields("NEW", table.key or [])]
    replanned = fill("SELECT {}, {}, {}", _unchanged(table, "($1)", "($2)"), key("($1)"), key("($2)"))
    keyless = None if table.key else f"{table.name} changed, and it has no basket key"
    return compose(
        "capture/triggers.body",
        write=_safely(db, "capture/triggers.write", keyless=keyless),
        entry=fill("concat(TG_OP, ROW({}))", commas(keys)),
        zone=zone,
        keyless=keyless,
        unchanged=_unchanged(table, "OLD", "NEW"),
        old_key=key("OLD"),
        new_key=key("NEW"),
        replanned=replanned.as_string(),
        truncated=f"{table.name} was truncated",
        unreadable=f"a column of {table.name} was renamed or dropped",
        last_entry=f"incdb.logged_{digest(db.schema)}",
    ).as_string()


def for_categories(db: Database, table: Relation) -> str:
    """A write to a table with no `key` has the whole of `--categories` read again."""

    def row(record: str) -> sql.Composable:
        if not table.key:
            return sql.NULL
        values = _fields(record, table.key)
        texts = commas(compose("capture/categories.logged_value", value) for value in values)
        return compose("capture/triggers.key", values=values[0], texts=texts)

    return compose(
        "capture/categories.trigger_body",
        unchanged=_unchanged(table, "OLD", "NEW"),
        has_votes=bool(table.key),
        old_row=row("OLD"),
        new_row=row("NEW"),
        asked=f"incdb.categories_{digest(db.schema)}",
        write=_safely(db, "capture/categories.write"),
    ).as_string()


def _fields(record: str, names: list[str]) -> list[sql.Composed]:
    return [fill("{}.{}", sql.SQL(record), sql.Identifier(name)) for name in names]


def _unchanged(table: Relation, old: str, new: str) -> sql.Composed:
    used = [column.name for column in table.used_columns]
    return compose(
        "capture/triggers.unchanged", old=commas(_fields(old, used)), new=commas(_fields(new, used))
    )


def _safely(db: Database, write: str, **parts: object) -> sql.Composed:
    """The end of a body: it runs these INSERTs into the log, and counts a failure as `missed` describes."""
    log = sql.Identifier(db.schema, "change")
    return compose(
        "capture/triggers.safely",
        write=compose(write, log=log, **parts),
        writes=f"incdb.writes_{digest(db.schema)}",
        protected=PROTECTED_WRITES,
        log_name=log.as_string(),
    )
