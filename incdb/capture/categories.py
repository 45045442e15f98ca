"""`--categories`: keeps the table `category` equal to the user's table, view or query.

Each row there is a vote for its item's categories, and `category_vote` counts them. Triggers log the votes
that come and go (`triggers.bodies`), so a write costs the same in a catalogue as in the sales table. Under
a view, and after what fires no trigger, the rows are counted again. The worker follows the items that moved.
"""

from dataclasses import dataclass

from psycopg import DataError, sql

from incdb.capture.catalog.fingerprint import Fingerprint
from incdb.capture.catalog.key import Key
from incdb.capture.definition import Columns, Definition
from incdb.capture.read.contents import abridged
from incdb.capture.read.source_lock import plan_freely
from incdb.postgres.database import Database, commas, compose, fill
from incdb.words import plural

ALL_CODES = sql.SQL("SELECT code FROM category_vote UNION SELECT code FROM category")
NET = "SELECT code, names, sum(votes) AS votes FROM ({}) AS each GROUP BY code, names HAVING sum(votes) <> 0"


@dataclass
class Votes:
    """How the user's table differs from the model's count of it."""

    net: str | None
    """JSON that only the server reads."""
    recheck: bool
    """Every item's categories are to be worked out again, and not only those with new votes."""

    def write(self, db: Database) -> None:
        """Call it after the source is released, and before the worker reads `category`."""
        # The tables may have been filled since they were last analysed.
        db.execute("SET LOCAL enable_seqscan = off")
        [(codes,)] = db.run("capture/categories.count_votes", self.net)
        which = ALL_CODES if self.recheck else fill("SELECT unnest({}::text[]) AS code", codes)
        db.execute(compose("capture/categories.move", _outvoted(which)))
        db.execute("SET LOCAL enable_seqscan TO DEFAULT")


def read(db: Database, definition: Definition, *, whole: bool) -> Votes | None:
    """Call it while the source is locked, and before the log is consumed. It writes nothing."""
    if not (categories := definition.categories):
        return None
    [logged] = db.run("capture/categories.logged")
    if not (whole or logged.entries):
        return None
    if not (whole or logged.whole):
        try:
            return Votes(_fetch(db, _in_log(db, categories)), recheck=False)
        except DataError:
            pass  # An open transaction has logged an enum's old label.
    return Votes(_fetch(db, _uncounted(categories), one_pass=True), recheck=whole)


def ask_for_whole(db: Database) -> None:
    """Have the next refresh count the user's rows again."""
    db.execute("INSERT INTO change (changed_at, action) VALUES (clock_timestamp(), 'category {NULL,NULL}')")


def clear(db: Database) -> None:
    db.execute("DELETE FROM category; DELETE FROM category_vote")


def remark(db: Database) -> str | None:
    """What to tell the user if some items have rows that disagree."""
    [several] = db.run("capture/categories.in_several")
    if not several.items:
        return None
    return (
        f"--categories has several different rows for {plural(several.items, 'product')}, such as"
        f" {several.first!r}. Each takes one whole row: the most common, or else the first in byte order."
    )


def differences(db: Database, definition: Definition, limit: int) -> list[str]:
    """For `verify`, while the source is locked. Changes that wait in the log are no fault."""
    if not (categories := definition.categories):
        return []
    wrong = [_outvoted(ALL_CODES)]
    [logged], recorded = db.run("capture/categories.logged"), Fingerprint.read(db)
    if not logged.whole and recorded and recorded.is_current(db):
        waiting = fill("SELECT code, names, -votes FROM ({}) AS logged", _in_log(db, categories))
        wrong.append(fill(NET, fill("{} UNION ALL {}", _uncounted(categories), waiting)))
    queries = (
        compose("capture/categories.differences", each, table=str(categories.table), limit=limit)
        for each in wrong
    )
    return list(dict.fromkeys(text for query in queries for (text,) in db.execute(query)))


def _fetch(db: Database, votes: sql.Composable, *, one_pass: bool = False) -> str | None:
    with db.savepoint(keep=False):
        if one_pass:
            plan_freely(db)
        net = db.value(fill("SELECT json_agg(net)::text FROM ({}) AS net", fill(NET, votes)))
        return None if net is None else str(net)


def _uncounted(categories: Columns) -> sql.Composed:
    """The votes in the user's table, less those in `category_vote`."""
    columns = [sql.Identifier("line", name) for name in categories.names]
    code, *names = (abridged(fill("entry[{}]", place + 1)) for place in range(len(columns)))
    return compose(
        "capture/categories.uncounted",
        code=code,
        names=commas(names),
        texts=commas(sql.SQL('{}::text COLLATE "C"').format(column) for column in columns),
        table=categories.table.sql,
        code_column=columns[0],
    )


def _in_log(db: Database, categories: Columns) -> sql.Composed:
    """A trigger prints a value, which is not always the same as casting it. So it is parsed and cast."""
    code, *names = map(abridged, Key(db, categories).parse(sql.Identifier("entry")))
    return compose("capture/categories.in_log", code=code, names=commas(names))


def _outvoted(codes: sql.Composable) -> sql.Composed:
    return compose("capture/categories.outvoted", codes=codes)
