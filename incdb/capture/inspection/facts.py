"""The facts whose change means that rows may have changed with no trigger fired."""

from collections.abc import Iterator
from typing import Any

from incdb.capture.catalog.fingerprint import Fingerprint
from incdb.capture.catalog.tables import Relation, Tree
from incdb.capture.definition import spell
from incdb.capture.triggers import pairs
from incdb.postgres.database import Database


def cover(
    db: Database, fingerprint: Fingerprint, tree: Tree, triggers: list[pairs.Pair], installed: list[Any]
) -> list[tuple[str, Any]]:
    """Have the fingerprint's stamp cover all that the tree is made of, and return the facts about that."""
    functions = db.run("capture/catalog.called_functions", list(tree.functions)).fetchall()
    types = db.run("capture/catalog.types", list(tree.types)).fetchall()
    partitions = [each.row.oid for table in tree.tables for each in table.partitions]
    fingerprint.partitions += partitions
    fingerprint.relations += [*tree.relations, *partitions, *(row.relation for row in types if row.relation)]
    fingerprint.functions += {row.oid for row in functions} | {row.function for row in installed}
    fingerprint.types += [row.oid for row in types]
    for table in tree.tables:
        for column in table.used_columns:
            fingerprint.properties[_altered(table, column)] = [column.meaning, column.properties]
    return [*_table_facts(tree), *_trigger_facts(triggers, installed), *_code_facts(functions, types)]


def _table_facts(tree: Tree) -> Iterator[tuple[str, Any]]:
    """A catalog row's xmin shows a change even if it has since been undone."""
    for relation in tree.relations.values():
        yield f"{relation.name} was replaced, renamed or restored", relation.row.oid
        for column in relation.used_columns:
            if version := column.collation_version:
                yield f"ICU changed the collation of {relation.name}.{spell(column.name)}", version
    for view in tree.relations.values():
        if view.row.kind == "v":
            yield f"the view {view.name} was redefined", view.row.tree_digest
    for table in tree.tables:
        for partition in table.partitions:
            yield f"the partition {partition.name} was detached, dropped or renamed", partition.row.membership
        for column in table.used_columns:
            yield _altered(table, column), column.version
        for leaf in table.leaves:
            yield f"{leaf.name} was truncated or rewritten", leaf.row.file


def _trigger_facts(triggers: list[pairs.Pair], installed: list[Any]) -> Iterator[tuple[str, Any]]:
    versions: dict[tuple[int, str], list[str]] = {}
    for row in installed:
        versions.setdefault((row.relation, row.function_name), []).append(row.version)
    for pair in triggers:
        for each in (pair.table, *pair.table.partitions):
            own = versions.get((each.row.oid, pair.function), [])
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
