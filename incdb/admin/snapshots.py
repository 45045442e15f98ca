"""A saved view that keeps its rows: a table, and the view from which that is renewed.

All readers share the table. Where it has rows that rest on a single basket, a row-level policy hides those
from plain readers. Other snapshots go without, since a policy keeps those readers off the index on the items.
"""

import re
from dataclasses import dataclass
from typing import Any, Self

from psycopg import Cursor, sql

from incdb.postgres.database import Database, compose, digest, statement


@dataclass
class Snapshot:
    db: Database
    name: str
    of: str
    """The function that gives its rows."""

    @classmethod
    def saved(cls, db: Database, name: str, definition: str) -> Self:
        return cls(db, name, re.findall(r"\w+", definition)[0])

    @property
    def source(self) -> str:
        return f"snapshot_{digest(self.name)}"

    def create(self, rows: sql.Composable, comment: str) -> None:
        if self.of == "companions":
            shape, rank = "companions", sql.Composed([])
        else:
            shape = "rules" if self.of.endswith("rules") else "itemsets"
            rank = self._compose("rank", order=sql.SQL(statement(f"admin/snapshots.order_of_{shape}")))
        self._fill("create", rows=rows, rank=rank, comment=comment, indexes=self._compose(f"index_{shape}"))

    def renew(self) -> None:
        self._fill("renew")

    def drop(self) -> None:
        self._run("drop")

    def add_policy(self) -> None:
        """If it has rows that a plain reader may not see."""
        if self._run("needs_policy").rowcount:
            self.db.run("admin/schema.wait_briefly")
            self._run("add_policy")

    def drop_policy(self) -> None:
        """For an upgrade, which replaces the function that the policy calls."""
        if self._run("has_policy").rowcount:
            self._run("drop_policy")

    def _fill(self, label: str, **parts: object) -> None:
        if self.of == "companions":
            # These lists are for a storefront, and hiding rows afterwards would leave them short.
            self._run("as_plain_reader")
        self._run(label, **parts)
        self.add_policy()

    def _run(self, label: str, **parts: object) -> Cursor[Any]:
        return self.db.execute(self._compose(label, **parts))

    def _compose(self, label: str, **parts: object) -> sql.Composed:
        name = sql.Identifier(self.name)
        negative = self.of == "negative_rules"
        return compose(
            f"admin/snapshots.{label}",
            name=name,
            quoted=name.as_string(),
            source=sql.Identifier(self.source),
            together=sql.SQL(statement("admin/snapshots.together_despite_negation") if negative else "count"),
            **parts,
        )
