"""A close look at the catalogs: what the source is made of, how to read it, and what to compare next time."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import psycopg
from psycopg import errors, sql

from incdb.capture import category_triggers, columns, indexes, missed, triggers
from incdb.capture.catalog.expressions import FIRST_USER_OID
from incdb.capture.catalog.fingerprint import Fingerprint
from incdb.capture.catalog.tables import Relation, Tree
from incdb.capture.definition import Columns, Definition, Unfollowable, spell
from incdb.capture.key import Key
from incdb.capture.plans import Scan, scans_for_one_basket
from incdb.capture.reading import Reader
from incdb.errors import Error
from incdb.postgres.database import Database, compose, describe, digest

CONVERTIBLE = {"int2", "int4", "int8", "numeric", "text", "varchar", "uuid"}
"""A cast between these types gives what a cast of the value's text gives."""


class HiddenRows(Error):
    """Row-level security applies to this role."""


@dataclass
class Survey:
    tables: list[Relation]
    key: Key
    fingerprint: Fingerprint
    installed: list[Any]
    """The model's triggers, wherever they are: rows of `capture/catalog.triggers`."""
    unindexed: list[tuple[Relation, indexes.Shape | None]]
    """The tables that need an index or a safer one, each with the index to build."""
    category_tables: list[Relation] = field(default_factory=list)

    @property
    def watched(self) -> list[Relation]:
        """The tables that need triggers."""
        return self.tables + self.category_tables


def survey(db: Database, definition: Definition) -> Survey:
    """Writes nothing. The caller holds the source, as `holds` does it."""
    tree = Tree(db, definition)
    columns.check(db, tree.source, definition)
    key = Key.read(db, definition.basket_key)
    [item] = Key.read(db, Columns(definition.source, [definition.item])).columns
    hashable = [_works(db, compose("capture/catalog.try_hash", type=column.type)) for column in key.columns]
    scans, as_typed = _plan(db, definition, key, hashable)
    for table in tree.tables:
        _find_key(table, scans, definition, key, is_source=table is tree.source)
    for named, _ in definition.keys:
        if all(table.name != named for table in tree.tables):
            raise Unfollowable(f"--key names {named}, which is not one of the tables under the source.")

    holders = [
        (table, [min(names) for names in table.holds_key]) for table in tree.tables if all(table.holds_key)
    ]
    unindexed = [(table, names) for table, names in holders if not indexes.exists(db, table, names, scans)]
    # Without a key or a window, nothing ever looks one basket up.
    wanted = unindexed if definition.window or any(table.key for table in tree.tables) else []
    risky = {table.name: indexes.risky(db, table) for table, _ in holders}
    installed = db.run("capture/catalog.triggers", db.schema).fetchall()
    functions = db.run("capture/catalog.called_functions", list(tree.functions)).fetchall()
    types = db.run("capture/catalog.types", list(tree.types)).fetchall()
    relations = [each for relation in tree.relations.values() for each in (relation, *relation.partitions)]
    leaves = {each.name: each.row.oid for each in relations}
    fingerprint = Fingerprint(
        facts=[*_facts(tree, installed), *_code_facts(functions, types), *missed.facts(db)],
        relations=[each.row.oid for each in relations] + [row.relation for row in types if row.relation],
        functions=sorted({row.oid for row in functions} | {row.function for row in installed}),
        types=[row.oid for row in types],
        partitions=[each.row.oid for table in tree.tables for each in table.partitions],
        slow_tables=[str(table.name) for table in tree.tables if not table.key],
        readable=sorted(tree.readable),
        hashable=hashable,
        short_items=item.type_name in ("int2", "int4", "int8", "uuid"),
        indexed=bool(holders) and not unindexed and not any(scan.converted for scan in scans),
        missing_indexes=[f"{table.name} ({', '.join(map(spell, names))})" for table, names in wanted],
        scanned_whole=[leaves[scan.table] for scan in scans if not (scan.indexed or all(scan.key))],
        recast=any(_needs_recast(table, key) for table in tree.tables),
        filter_as_typed=as_typed,
        by_digest=any(scan.digest == "indexed" for scan in scans),
        trimmings={
            _altered(table, column): [column.meaning, column.trimmings]
            for table in tree.tables
            for column in table.used_columns
        },
        risky_indexes=[str(index) for each in risky.values() for index in each],
    )
    _check_readable(db, Reader(definition, fingerprint, key))
    shapes = [
        (table, indexes.safe_shape(table, names, hashable, scans))
        for table, names in holders
        if (table, names) in wanted or risky[table.name]
    ]
    found = Survey(tree.tables, key, fingerprint, installed, shapes)
    if categories := category_triggers.tree(db, definition):
        _add_categories(db, found, categories)
    return found


def _add_categories(db: Database, found: Survey, tree: Tree) -> None:
    functions = db.run("capture/catalog.called_functions", list(tree.functions)).fetchall()
    types = db.run("capture/catalog.types", list(tree.types)).fetchall()
    partitions = [each.row.oid for table in tree.tables for each in table.partitions]
    composites = [row.relation for row in types if row.relation]
    found.category_tables, fingerprint = tree.tables, found.fingerprint
    fingerprint.category_facts = digest(
        repr([*_facts(tree, found.installed), *_code_facts(functions, types)])
    )
    fingerprint.relations = sorted({*fingerprint.relations, *tree.relations, *partitions, *composites})
    fingerprint.functions += [row.oid for row in functions]
    fingerprint.types += [row.oid for row in types]
    fingerprint.partitions += partitions
    fingerprint.readable = sorted({*fingerprint.readable, *tree.readable})


def _plan(db: Database, definition: Definition, key: Key, hashable: list[bool]) -> tuple[list[Scan], bool]:
    """The scans for one basket, and whether they need `--where` as it was typed."""
    complaints = []
    for as_typed in (False, True) if definition.expressions else (False,):
        try:
            with db.savepoint():
                return scans_for_one_basket(db, definition, key, hashable, as_typed), as_typed
        except (psycopg.ProgrammingError, psycopg.DataError) as error:
            complaints.append(error)
    raise _unreadable(definition, complaints[0])


def _check_readable(db: Database, reader: Reader) -> None:
    try:
        db.execute(sql.SQL("EXPLAIN {}").format(reader.probed_baskets(sql.NULL)))
    except psycopg.ProgrammingError as error:
        raise _unreadable(reader.definition, error) from error


def _unreadable(definition: Definition, error: psycopg.Error) -> Exception:
    if error.diag.source_function == "check_enable_rls":
        return HiddenRows(
            f"This role cannot see every row of {definition.source}, so its counts would be wrong:"
            f" {describe(error)} Use a role that no policy applies to, such as one with BYPASSRLS."
        )
    if isinstance(error, errors.InsufficientPrivilege):
        return error
    return Unfollowable(f"Baskets cannot be read from {definition.source}: {describe(error)}")


def _find_key(table: Relation, scans: list[Scan], definition: Definition, key: Key, is_source: bool) -> None:
    leaves = {leaf.name for leaf in table.leaves}
    own = [scan for scan in scans if scan.table in leaves]
    named = dict(definition.keys).get(table.name, definition.basket if is_source else None)
    table.require(named or [])
    if any(table.column(name).virtual for name in named or []):
        # A trigger cannot read such a column, and no index can be built on it.
        table.holds_key = [set() for _ in key.columns]
        return
    if is_source:
        table.holds_key = [{name} for name in definition.basket]
    elif own:
        table.holds_key = [
            {
                name
                for name in set.intersection(*(scan.key[position] for scan in own))
                if _carries(table.column(name), column.type_oid, column.type_name)
            }
            for position, column in enumerate(key.columns)
        ]
    elif named and len(named) == len(key.columns):
        # Nothing of the table is read, as when it has no partition yet. Then the next survey decides.
        table.holds_key = [{name} for name in named]
    else:
        table.holds_key = [set() for _ in key.columns]
    if not named:
        return
    chosen = [min(names & set(named), default="") for names in table.holds_key]
    if not all(chosen):
        raise Unfollowable(_wrong_key(table, named))
    table.key = chosen


def _carries(column: Any, type_oid: int, type_name: str) -> bool:
    return bool(column.base_oid == type_oid or {column.base, type_name} <= CONVERTIBLE)


def _wrong_key(table: Relation, named: list[str]) -> str:
    def options(names: list[str]) -> str:
        return " ".join(f"--key {table.name}.{spell(name)}" for name in names)

    if all(table.holds_key):
        right = [min(names) for names in table.holds_key]
        return f"{options(named)} does not give the basket key. Use {options(right)}."
    return (
        f"{options(named)} cannot be used: a basket may depend on rows of that table that have another value"
        " there. Either that is not the basket key, or the view's rows depend on other baskets (a window"
        " function, LIMIT, a self-join, a total). Leave that --key out."
    )


def _needs_recast(table: Relation, key: Key) -> bool:
    """An open transaction can log an enum's old label, and a table's key can be wider than the view's."""
    return any(
        table.column(name).base_oid != column.type_oid or column.type_oid >= FIRST_USER_OID
        for name, column in zip(table.key or [], key.columns, strict=False)
    )


def _works(db: Database, query: sql.Composed) -> bool:
    try:
        with db.savepoint():
            db.execute(query)
    except psycopg.ProgrammingError:
        return False
    return True


def _facts(tree: Tree, installed: list[Any]) -> Iterator[tuple[str, Any]]:
    """A catalog row's xmin shows a change even if it has since been undone."""
    for relation in tree.relations.values():
        yield f"{relation.name} was replaced, renamed or restored", relation.row.oid
        for column in relation.used_columns:
            if version := column.collation_version:
                yield f"ICU changed the collation of {relation.name}.{spell(column.name)}", version
    for view in tree.views:
        yield f"the view {view.name} was redefined", view.row.tree_digest
    for table in tree.tables:
        for partition in table.partitions:
            yield f"the partition {partition.name} was detached, dropped or renamed", partition.row.membership
        for column in table.used_columns:
            yield _altered(table, column), column.version
        for leaf in table.leaves:
            yield f"{leaf.name} was truncated or rewritten", leaf.row.file
    versions = triggers.by_table(installed)
    for table in tree.tables:
        for each in (table, *table.partitions):
            own = [
                row.version for row in versions[each.row.oid] if row.function_name == triggers.function(table)
            ]
            yield f"the triggers on {each.name} were disabled or replaced", sorted(own)


def _altered(table: Relation, column: Any) -> str:
    return f"the column {table.name}.{spell(column.name)} was altered"


def _code_facts(functions: list[Any], types: list[Any]) -> Iterator[tuple[str, Any]]:
    for function in functions:
        yield f"the function {function.signature} was redefined", function.version
    for row in types:
        if row.relation:
            yield f"the type {row.name} was altered", row.attributes
        # A new label changes no row.
        for oid, label in row.labels:
            yield f"the label {label!r} of {row.name} was renamed", oid
