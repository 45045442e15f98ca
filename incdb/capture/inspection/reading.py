"""How one basket can be read: which column of each table is its key, and which indexes lead to it."""

from typing import Any

import psycopg
from psycopg import errors, sql

from incdb.capture import indexes
from incdb.capture.catalog.expressions import FIRST_USER_OID
from incdb.capture.catalog.fingerprint import Fingerprint
from incdb.capture.catalog.key import Key
from incdb.capture.catalog.tables import Relation, Tree
from incdb.capture.definition import Definition, Name, Query, Unfollowable, spell
from incdb.capture.read.plans import Scan, scans_for_one_basket
from incdb.capture.read.queries import Reader
from incdb.errors import Error
from incdb.postgres.database import Database, describe, fill

CONVERTIBLE = {"int2", "int4", "int8", "numeric", "text", "varchar", "uuid"}
"""A cast between these types gives what a cast of the value's text gives."""


class HiddenRows(Error):
    """Row-level security applies to this role."""


def plan_reading(
    db: Database, definition: Definition, tree: Tree, item: Any
) -> tuple[Reader, list[tuple[Relation, indexes.Shape | None]]]:
    """Gives each table its key. Returns the reader, and `Inspection.unindexed`."""
    key = Key(db, definition.basket_key)
    hashable = [
        works(db, fill("SELECT hash_array_extended(ARRAY[NULL::{}], 0)", c.type)) for c in key.columns
    ]
    scans, as_typed = _scans(db, definition, key, hashable)
    for table in tree.tables:
        _find_key(table, scans, definition, key, is_source=table is tree.source)
    for named, _ in definition.keys:
        if all(table.name != named for table in tree.tables):
            raise Unfollowable(f"--key names {named}, which is not one of the tables under the source.")

    keyed = [(table, names) for table in tree.tables if (names := table.proved_key)]
    unindexed = [(table, names) for table, names in keyed if not indexes.exists(db, table, names, scans)]
    # Without a key or a window, nothing ever looks one basket up.
    wanted = unindexed if definition.window or any(table.key for table in tree.tables) else []
    risky = {table.name: indexes.risky(db, table) for table, _ in keyed}
    leaves = {leaf.name: leaf.row.oid for table in tree.tables for leaf in table.leaves}
    fingerprint = Fingerprint(
        slow_tables=[str(table.name) for table in tree.tables if not table.key],
        hashable=hashable,
        short_items=item.base in ("int2", "int4", "int8", "uuid"),
        indexed=bool(keyed) and not unindexed and not any(scan.converted for scan in scans),
        missing_indexes=[f"{table.name} ({', '.join(map(spell, names))})" for table, names in wanted],
        scanned_whole=[leaves[scan.table] for scan in scans if not (scan.indexed or all(scan.key))],
        recast=any(_needs_recast(table, key) for table in tree.tables),
        filter_as_typed=as_typed,
        by_digest=any(scan.digest == "indexed" for scan in scans),
        risky_indexes=[str(index) for each in risky.values() for index in each],
    )
    reader = Reader(definition, fingerprint, key)
    try:
        db.execute(fill("EXPLAIN {}", reader.probed_baskets(sql.NULL)))
    except psycopg.ProgrammingError as error:
        raise unreadable(definition.source, error) from error
    return reader, [
        (table, indexes.safe_shape(table, names, hashable, scans))
        for table, names in keyed
        if (table, names) in wanted or risky[table.name]
    ]


def _scans(db: Database, definition: Definition, key: Key, hashable: list[bool]) -> tuple[list[Scan], bool]:
    """The scans for one basket, and whether they need `--where` as it was typed."""
    complaints = []
    for as_typed in (False, True) if definition.expressions else (False,):
        try:
            with db.savepoint():
                return scans_for_one_basket(db, definition, key, hashable, as_typed), as_typed
        except (psycopg.ProgrammingError, psycopg.DataError) as error:
            complaints.append(error)
    raise unreadable(definition.source, complaints[0])


def unreadable(source: Name | Query, error: psycopg.Error, what: str = "Baskets") -> Exception:
    if error.diag.source_function == "check_enable_rls":
        return HiddenRows(
            f"This role cannot see every row of {source}, so its counts would be wrong:"
            f" {describe(error)} Use a role that no policy applies to, such as one with BYPASSRLS."
        )
    if isinstance(error, errors.InsufficientPrivilege):
        return error
    return Unfollowable(f"{what} cannot be read from {source}: {describe(error)}")


def _find_key(table: Relation, scans: list[Scan], definition: Definition, key: Key, is_source: bool) -> None:
    leaves = {leaf.name for leaf in table.leaves}
    own = [scan for scan in scans if scan.table in leaves]
    required = dict(definition.keys).get(table.name, definition.basket if is_source else [])
    table.require(required)
    named = required or list(filter(table.column, dict(definition.proved_keys or []).get(table.name, [])))
    if any(table.column(name).virtual for name in named):
        return  # A trigger cannot read such a column, and no index can be built on it.
    if is_source:
        candidates = [{name} for name in definition.basket]
    elif own:
        candidates = [
            {name for name in set.intersection(*found) if _carries(table.column(name), column.row)}
            for column, *found in zip(key.columns, *(scan.key for scan in own), strict=True)
        ]
    else:
        # Nothing of the table is read, as when it has no partition yet. Then the next inspection decides.
        candidates = [{name} for name in named] if len(named) == len(key.columns) else [set()]
    table.key_candidates = candidates if all(candidates) else []
    if all(chosen := [min(names & set(named), default="") for names in candidates]):
        table.key = chosen
    elif required:
        raise Unfollowable(_wrong_key(table, named))


def _carries(column: Any, key_column: Any) -> bool:
    return bool(column.base_oid == key_column.base_oid or {column.base, key_column.base} <= CONVERTIBLE)


def _key_options(table: Relation, names: list[str]) -> str:
    return " ".join(f"--key {table.name}.{spell(name)}" for name in names)


def _wrong_key(table: Relation, named: list[str]) -> str:
    given = _key_options(table, named)
    if table.proved_key:
        return f"{given} does not give the basket key. Use {_key_options(table, table.proved_key)}."
    return (
        f"{given} cannot be used: a basket may depend on rows of that table that have another value"
        " there. Either that is not the basket key, or the source's rows depend on other baskets (a window"
        " function, LIMIT, a self-join, a total). Leave that --key out."
    )


def _needs_recast(table: Relation, key: Key) -> bool:
    """An open transaction can log an enum's old label, and a table's key can be wider than the view's."""
    return any(
        table.column(name).base_oid != column.row.base_oid or column.row.base_oid >= FIRST_USER_OID
        for name, column in zip(table.key or [], key.columns, strict=False)
    )


def works(db: Database, query: sql.Composed) -> bool:
    try:
        with db.savepoint():
            db.execute(query)
    except psycopg.ProgrammingError:
        return False
    return True
