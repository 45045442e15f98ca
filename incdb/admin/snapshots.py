"""A saved view that keeps its rows, and the view from which those are renewed.

Rows that rest on a single basket are not for plain readers. So a snapshot is a view of two tables, `shared`
and `singles`, and it reads the second only for a role that may see baskets. One table with a row-level policy
would make pg_dump fail, and one with a filter would let a reader's own conditions see the hidden rows.

A snapshot of companions has no such rows, and is one table.
"""

import re
from dataclasses import dataclass
from typing import Any

from psycopg import sql

from incdb.errors import Error
from incdb.postgres.database import Database, compose, digest, statement


@dataclass
class Snapshot:
    db: Database
    name: str
    definition: str
    """The call that gives its rows."""

    @property
    def of(self) -> str:
        return str(re.findall(r"\w+", self.definition)[0])

    @property
    def hides_rows(self) -> bool:
        return self.of != "companions"

    @property
    def parts(self) -> dict[str, str]:
        """The names of the relations behind it."""
        source = f"snapshot_{digest(self.name)}"
        return {"source": source, **{part: f"{source}_{part}" for part in ("shared", "singles", "old")}}

    def create(self) -> None:
        if self.of == "companions":
            shape, rank = "companions", sql.Composed([])
        else:
            shape = "rules" if self.of.endswith("rules") else "itemsets"
            rank = self._compose("rank", order=sql.SQL(statement(f"admin/snapshots.order_of_{shape}")))
        self._run("create", rank=rank, indexes=self._compose(f"index_{shape}"))
        if self.hides_rows:
            self._split()
        self.renew()

    def renew(self) -> None:
        self._run("renew" if self.hides_rows else "renew_companions")

    def drop(self) -> None:
        self._run("drop" if self.hides_rows else "drop_companions")

    def drop_policy(self) -> None:
        """Of an `outdated` snapshot, before the function that the policy calls is dropped."""
        self._run("drop_policy")
        if found := self.db.run("admin/snapshots.policies", self.db.schema, self.name).fetchone():
            raise Error(
                f"The upgrade changed nothing, since the snapshot {self.name!r} becomes a view, which cannot"
                f" have the policy {found.name!r}. Drop that, and run `incdb upgrade` again."
            )

    def convert(self) -> None:
        """Share the rows of an `outdated` snapshot out between two tables."""
        old = sql.Identifier(self.parts["old"])
        self._run("set_rows_aside")
        self._split()
        self._run("renew", source=old)
        self.db.execute(sql.SQL("DROP TABLE {}").format(old))

    def _split(self) -> None:
        """Put the view and its two tables in the place of one empty table."""
        self._run("split")
        # A reader's operator could be called on the values that ANALYZE samples.
        columns = self.db.execute(sql.SQL("TABLE {}").format(sql.Identifier(self.name))).description or []
        for column in {column.name for column in columns} - {"rank"}:
            self._run("keep_no_statistics", column=sql.Identifier(column))
        self.db.run("admin/snapshots.record_split", self.name, [self.parts["shared"], self.parts["singles"]])

    def _run(self, label: str, **given: object) -> None:
        self.db.execute(self._compose(label, **given))

    def _compose(self, label: str, **given: object) -> sql.Composed:
        negative = self.of == "negative_rules"
        usual = {
            **{part: sql.Identifier(name) for part, name in self.parts.items()},
            "name": sql.Identifier(self.name),
            "rows": sql.SQL(self.definition),
            "comment": f"A saved view of {self.definition}.",
            "together": sql.SQL(
                statement("admin/snapshots.together_despite_negation") if negative else "count"
            ),
        }
        return compose(f"admin/snapshots.{label}", **usual | given)


def outdated(db: Database, tables: list[Any]) -> dict[str, Snapshot]:
    """By name, the snapshots among these tables that should be views. Up to format 0002, none was."""
    saved = [Snapshot(db, found.name, found.saved_as) for found in tables if found.saved_as is not None]
    return {snapshot.name: snapshot for snapshot in saved if snapshot.hides_rows}
