"""The grants and comments of an object, kept while an upgrade drops it and creates its successor."""

from dataclasses import dataclass
from typing import Any, Self

from psycopg import sql

from incdb.postgres import rights
from incdb.postgres.database import Database, compose


@dataclass
class Labels:
    """In each row, a column of None stands for the whole object."""

    grants: list[Any]
    comments: list[Any]
    columns: list[str | None]

    @classmethod
    def read(cls, db: Database, found: Any) -> Self:
        """Of a relation or a routine, which is looked up by its name."""
        [row] = db.run("admin/labels.read", found.identity, _is_routine(found))
        return cls(row.grants or [], row.comments or [], [None, *row.columns])

    def put_on(self, db: Database, found: Any, *, with_grants: bool = True) -> None:
        """Give the object these comments, and exactly these grants. Those of columns that it lacks lapse."""
        now = self.read(db, found)
        target = f"{'ROUTINE' if _is_routine(found) else 'TABLE'} {found.identity}"
        commands = [_comment(found, **each) for each in self.comments if each["column"] in now.columns]
        if with_grants:
            commands += [rights.revoke(target, role) for role in {grant["role"] for grant in now.grants}]
            commands += [_grant(target, **grant) for grant in self.grants if grant["column"] in now.columns]
        db.execute(sql.SQL("; ").join(commands))


def _is_routine(found: Any) -> bool:
    return found.kind in ("function", "procedure", "aggregate")


def _grant(target: str, privilege: str, column: str | None, role: str, grantable: bool) -> sql.Composed:
    return compose(
        "admin/labels.grant",
        privilege=sql.SQL(privilege),
        column=sql.SQL("") if column is None else sql.SQL("({})").format(sql.Identifier(column)),
        target=sql.SQL(target),
        role=sql.SQL(role),
        option=sql.SQL("WITH GRANT OPTION" * grantable),
    )


def _comment(found: Any, column: str | None, text: str) -> sql.Composed:
    name = sql.SQL(found.identity)
    if column is None:
        return compose("admin/labels.comment", sql.SQL(found.kind), name, text)
    return compose("admin/labels.column_comment", name, sql.Identifier(column), text)
