"""The row trigger and the TRUNCATE trigger that each table gets, and the function that they share."""

from typing import Any

from psycopg import sql

from incdb.capture import locks
from incdb.capture.catalog.tables import Relation
from incdb.capture.definition import Name, pinned_settings
from incdb.capture.triggers import bodies
from incdb.postgres import rights
from incdb.postgres.database import Database, compose, digest, fill
from incdb.postgres.version import code

PRINTED_ALIKE = {"bool", "int2", "int4", "int8", "numeric", "text", "varchar", "bpchar", "citext", "uuid"}
"""No setting changes the text of these, so the trigger need not pay for pinning any."""
BUILT_IN_ZONE = "GMT"
"""It needs no file. A function that pinned any other zone would fail every sale if that left the server."""


class Pair:
    """A pair as it should be. `installed`, here and below, is the rows of `capture/catalog.triggers`."""

    def __init__(self, db: Database, table: Relation, body: str, *purpose: str) -> None:
        """A table that has both sales and categories has a pair for each, and `purpose` names them apart."""
        self.db, self.table, self.body = db, table, body
        self.function = f"log_{digest(*table.name, *purpose)}"
        model = db.schema.encode()[:30].decode(errors="ignore")
        self.on_rows = f"incdb_{model}_{digest(db.schema, *table.name, *purpose)}"
        self.on_truncate = f"{self.on_rows}_truncate"

    def is_sound(self, installed: list[Any]) -> bool:
        """Whether the table and each of its partitions log every write, in the way that is needed now."""
        expected = (self.function, code(self.body), BUILT_IN_ZONE if _pins_settings(self.table) else None)
        codes = {body: code(body) for body in {row.body for row in installed}}
        sound = {
            (row.relation, row.name)
            for row in installed
            if row.always and (row.function_name, codes[row.body], row.pinned_zone) == expected
        }
        needed = {(each.row.oid, self.on_rows) for each in (self.table, *self.table.partitions)}
        return needed | {(self.table.row.oid, self.on_truncate)} <= sound

    def install(self) -> None:
        """Lock the table last, so that sales wait for as little as can be.

        The lock also waits out the transactions that have written without these triggers.
        """
        names = {"on_rows": sql.Identifier(self.on_rows), "on_truncate": sql.Identifier(self.on_truncate)}
        function, table = self.write_function(), self.table.name
        locks.stop_writes(self.db, table)
        self.db.execute(compose("capture/triggers.install", table=table.sql, function=function, **names))

    def write_function(self) -> sql.Identifier:
        """Create or replace it, which takes no lock on the table."""
        db, name = self.db, sql.Identifier(self.db.schema, self.function)
        settings = (
            pinned_settings(BUILT_IN_ZONE, "SET {} = {}") if _pins_settings(self.table) else sql.SQL("")
        )
        with rights.new_objects(db):
            db.execute(compose("capture/triggers.function", name=name, settings=settings, body=self.body))
            # A superuser who repairs a model must not lend it a superuser's rights.
            owner = db.run("postgres/rights.owner", db.schema).fetchall()[0].name
            db.execute(fill("ALTER FUNCTION {}() OWNER TO {}", name, sql.Identifier(owner)))
        if self.table.row.kind == "p":
            # Whoever creates a partition needs this right, for the trigger that the partition inherits.
            db.execute(fill("GRANT EXECUTE ON FUNCTION {}() TO PUBLIC", name))
        return name


def for_baskets(db: Database, table: Relation, zone: str) -> Pair:
    return Pair(db, table, bodies.for_baskets(db, table, zone if _pins_settings(table) else None))


def for_categories(db: Database, table: Relation) -> Pair:
    return Pair(db, table, bodies.for_categories(db, table), "categories")


def find_installed(db: Database) -> list[Any]:
    return db.run("capture/catalog.triggers", db.schema).fetchall()


def strays(pairs: list[Pair], installed: list[Any]) -> list[Any]:
    """The model's triggers on tables that are no longer under the source, such as one swapped out."""
    expected = {(pair.table.row.oid, name) for pair in pairs for name in (pair.on_rows, pair.on_truncate)}
    return [row for row in installed if not row.cloned and (row.relation, row.name) not in expected]


def remove(db: Database, installed: list[Any]) -> None:
    """Drop those of the triggers that are on the first one's table: one table's sales wait at a time."""
    table = Name(installed[0].schema, installed[0].table)
    locks.stop_writes(db, table, and_reads=True)
    for row in installed:
        if row.relation == installed[0].relation:
            db.execute(fill("DROP TRIGGER {} ON {}", sql.Identifier(row.name), table.sql))


def recompile(db: Database, installed: list[Any]) -> None:
    """Have open connections plan their functions afresh, if this role may. Old plans are right but slow."""
    for name in {row.function_name for row in installed if row.owned}:
        db.execute(fill("ALTER FUNCTION {}() VOLATILE", sql.Identifier(db.schema, name)))


def _pins_settings(table: Relation) -> bool:
    return any(table.column(name).base not in PRINTED_ALIKE for name in table.key or [])
