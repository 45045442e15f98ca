"""Carries grants and comments over, from the objects that an upgrade drops to those that replace them."""

from dataclasses import dataclass, replace
from typing import Any, Self

from psycopg import sql

from incdb.postgres import rights
from incdb.postgres.database import Database


@dataclass
class GrantsAndComments:
    """Of one relation or routine. In each row, a column of None stands for the whole object."""

    grants: list[Any]
    comments: list[Any]
    columns: list[str | None]

    @classmethod
    def read(cls, db: Database, found: Any) -> Self:
        [row] = db.run("admin/grants_and_comments.read", found.identity, _is_routine(found))
        return cls(row.grants or [], row.comments or [], [None, *row.columns])

    @classmethod
    def given_by_users(cls, db: Database, found: Any) -> Self:
        """Of one of the model's own objects."""
        given = cls.read(db, found)
        if found.open_by_default:
            given.grants = []  # A restore without privileges left it so, and not anybody's choice.
        if not found.recommented:
            given.comments = [comment for comment in given.comments if comment["column"]]
        return given

    def put_on(self, db: Database, found: Any) -> None:
        """Give the object these comments, and exactly these grants. Those of columns that it lacks lapse."""
        now = self.read(db, found)
        target = f"{'ROUTINE' if _is_routine(found) else 'TABLE'} {found.identity}"
        commands = [_comment(found, **each) for each in self.comments if each["column"] in now.columns]
        commands += [rights.revoke(target, role) for role in {grant["role"] for grant in now.grants}]
        commands += [_grant(target, **grant) for grant in self.grants if grant["column"] in now.columns]
        db.execute(sql.SQL("; ").join(commands))


def carry_over(db: Database, old: list[tuple[Any, GrantsAndComments]], objects: list[Any]) -> None:
    """Each of the model's new `objects` takes after the old one of its name, whatever its arguments."""
    by_name = {_bare_name(found): (found, given) for found, given in old}
    by_signature = {(_is_routine(found), found.name): (found, given) for found, given in old}
    for new in objects:
        predecessor = by_signature.get((_is_routine(new), new.name)) or by_name.get(_bare_name(new))
        if predecessor and new.target and predecessor[0].oid != new.oid:
            found, given = predecessor
            if new.level != found.level:
                # It has the grants of its new level. The old ones would give too much, unless that is lower.
                kept = given.grants if new.level is not None and new.level < found.level else []
                given = replace(given, grants=GrantsAndComments.read(db, new).grants + kept)
            given.put_on(db, new)


def _is_routine(found: Any) -> bool:
    return found.kind in ("function", "procedure", "aggregate")


def _bare_name(found: Any) -> tuple[bool, str]:
    return _is_routine(found), found.name.partition("(")[0] if _is_routine(found) else found.name


def _grant(target: str, privilege: str, column: str | None, role: str, grantable: bool) -> sql.Composed:
    part = sql.SQL("") if column is None else sql.SQL("({})").format(sql.Identifier(column))
    option = " WITH GRANT OPTION" if grantable else ""
    return sql.SQL(f"GRANT {privilege} ") + part + sql.SQL(f" ON {target} TO {role}{option}")


def _comment(found: Any, column: str | None, text: str) -> sql.Composed:
    if column is None:
        return sql.SQL("COMMENT ON {} IS {}").format(sql.SQL(f"{found.kind} {found.identity}"), text)
    return sql.SQL("COMMENT ON COLUMN {}.{} IS {}").format(
        sql.SQL(found.identity), sql.Identifier(column), text
    )
