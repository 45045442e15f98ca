"""The tables under a source, and what of them it uses."""

from dataclasses import dataclass, field
from typing import Any

from incdb.capture.catalog.expressions import FIRST_USER_OID, WHOLE_ROW, Uses
from incdb.capture.definition import Columns, Definition, Expression, Name, Query, Unfollowable, spell
from incdb.postgres.database import Database

NOT_FOLLOWED = {
    "m": "is a materialized view, whose refresh fires no trigger. Use a plain view of the same query.",
    "f": "is a foreign table, whose rows change elsewhere. Copy them to a local table, and attach to that.",
}


@dataclass
class Relation:
    """A table, a partition or a view."""

    row: Any
    """Of `capture/catalog.relations`."""
    partitions: list["Relation"] = field(default_factory=list)
    """At every depth, parents first."""
    columns: dict[int, Any] = field(default_factory=dict)
    """The rows of `capture/catalog.columns`, by number."""
    used: set[int] = field(default_factory=set)
    key_candidates: list[set[str]] = field(default_factory=list)
    """For each column of the basket key, the columns that are proved to equal it. Empty if any has none."""
    key: list[str] | None = None
    """The columns that its trigger logs. Without them, any change has the whole source compared."""

    @property
    def name(self) -> Name:
        return Name(self.row.schema, self.row.name)

    @property
    def used_columns(self) -> list[Any]:
        # A trigger sees NULL in a virtual column, so any other may be the one that changed it.
        everything = WHOLE_ROW in self.used or any(self.columns[number].virtual for number in self.used)
        return [column for number, column in self.columns.items() if everything or number in self.used]

    @property
    def leaves(self) -> list["Relation"]:
        return [each for each in (self, *self.partitions) if each.row.kind == "r"]

    @property
    def proved_key(self) -> list[str] | None:
        """Columns that would do for `key`."""
        return [min(names) for names in self.key_candidates] if self.key_candidates else None

    def column(self, name: str) -> Any:
        return next((column for column in self.columns.values() if column.name == name), None)

    def require(self, names: list[str]) -> None:
        if missing := [name for name in names if not self.column(name)]:
            present = ", ".join(spell(column.name) for column in self.columns.values())
            raise Unfollowable(
                f"The column {spell(missing[0])} of {self.name} was renamed or dropped: it now has {present}."
            )


class Tree:
    """Everything that the source is made of. Building it refuses what cannot be followed."""

    def __init__(self, db: Database, definition: Definition) -> None:
        self._db = db
        self.relations: dict[int, Relation] = {}
        self.functions: set[int] = set()
        self.types: set[int] = set()
        self.readable = {*definition.source.tables, *(definition.where.tables if definition.where else [])}
        self.source: Relation | None = None
        """None if it is a query, or if `--where` looks at other rows of it."""
        for option, expression in definition.expressions.items():
            self._follow(expression, option)
        if isinstance(definition.source, Query):
            self._follow(definition.source, "the query")
        else:
            under_filter = set(self.relations)
            source = self._use_named(Columns(definition.source, definition.columns))
            self.source = None if source.row.oid in under_filter else source

    @property
    def tables(self) -> list[Relation]:
        return [relation for relation in self.relations.values() if relation.row.kind != "v"]

    def _follow(self, expression: Expression, owner: str) -> None:
        uses = Uses(owner)
        for signature in expression.functions:
            if not (oid := self._db.value("SELECT to_regprocedure($1)::oid", signature)):
                raise Unfollowable(f"The function {signature} of {owner} was renamed or dropped.")
            uses.functions[oid] = False
        self._note(uses)
        for columns in expression.used:
            self._use_named(columns)

    def _use_named(self, columns: Columns) -> Relation:
        table, names = columns
        if not (oid := self._db.value("SELECT to_regclass($1)::oid", table.sql.as_string())):
            raise vanished(table)
        relation = self._load(oid)
        relation.require([name for name in names if name])
        self._use(relation, {relation.column(name).number if name else WHOLE_ROW for name in names})
        return relation

    def _load(self, oid: int) -> Relation:
        if oid not in self.relations:
            relation, *partitions = map(Relation, self._db.run("capture/catalog.relations", oid))
            for each in (relation, *partitions):
                _check(each, self._db.schema)
            relation.partitions = partitions
            relation.columns = {
                row.number: row for row in self._db.run("capture/catalog.columns", str(oid), None)
            }
            self.relations[oid] = relation
        return self.relations[oid]

    def _use(self, relation: Relation, numbers: set[int]) -> None:
        relation.used |= numbers
        self.types.update(column.type for column in relation.used_columns)
        if relation.row.kind != "v":
            return
        uses = Uses(f"The view {relation.name}")
        uses.add_view(relation.row.tree, relation.used)
        self._note(uses)
        for oid, used in uses.columns.items():
            self._use(self._load(oid), used)
        if relation.row.security_invoker:
            self.readable.update(
                Name(*row) for row in self._db.run("capture/catalog.under_view", relation.row.oid)
            )

    def _note(self, uses: Uses) -> None:
        self.functions.update(function.oid for function in uses.check_functions(self._db))
        self.types |= uses.types


def categories_tree(db: Database, definition: Definition) -> Tree | None:
    """What `--categories` is made of. A `key` here is the code and the levels, if a trigger can log them."""
    if not definition.categories:
        return None
    table, names = definition.categories
    try:
        tree = Tree(db, Definition(table, names, names[0], definition.time_zone))
    except Unfollowable as error:
        raise Unfollowable(f"--categories cannot be followed. {error}") from None
    if tree.source and not any(tree.source.column(name).virtual for name in names):
        tree.source.key = names
    return tree


def vanished(table: object) -> Unfollowable:
    return Unfollowable(f"{table} no longer exists: it was renamed or dropped.")


def _check(relation: Relation, model: str) -> None:
    row, name = relation.row, relation.name
    if row.kind in NOT_FOLLOWED:
        raise Unfollowable(f"{name} {NOT_FOLLOWED[row.kind]}")
    if row.kind not in "rpv" or row.oid < FIRST_USER_OID or row.schema == model:
        raise Unfollowable(f"{name} is not one of the shop's tables or views. Attach to one that is.")
    if row.kind == "r" and row.child:
        raise Unfollowable(
            f"{name} has the inheritance child {row.child}, whose rows its triggers do not see. Use"
            " declarative partitions, or a view with UNION ALL of tables that have no children."
        )
    if row.persistence == "t":
        raise Unfollowable(f"{name} is temporary, so no worker can read it. Attach to a lasting one.")
    if row.persistence == "u" and row.kind == "r":
        raise Unfollowable(
            f"{name} is unlogged, so a crash would empty it without a trace. "
            f"Run ALTER TABLE {name} SET LOGGED."
        )
