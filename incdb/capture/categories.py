"""`--categories`: keeps the table `category` equal to the user's table or view.

Each row there is a vote for its item's categories, and `category_vote` counts them. Triggers log the votes
that come and go (`category_triggers`), so a write costs the same in a catalogue as in the sales table. Under
a view, and after what fires no trigger, the rows are counted again. The worker follows the items that moved.
"""

from dataclasses import dataclass

from psycopg import DataError, sql

from incdb.capture.catalog.fingerprint import Fingerprint
from incdb.capture.contents import abridged
from incdb.capture.definition import Columns, Definition
from incdb.capture.key import Key
from incdb.postgres.database import Database, commas, compose


@dataclass
class Votes:
    """How the user's table differs from the model's count of it."""

    net: str | None
    """JSON that only the server reads."""
    levels: int
    recheck: bool
    """Every item's categories are to be worked out again, and not only those with new votes."""

    def write(self, db: Database) -> None:
        """Call it after the source is released, and before the worker reads `category`."""
        db.run("capture/categories.by_code")
        [(codes,)] = db.run("capture/categories.count_votes", self.net)
        which = compose(f"capture/categories.{'all_codes' if self.recheck else 'given_codes'}", codes)
        db.execute(compose("capture/categories.move", _outvoted(which, self.levels)))
        db.run("capture/categories.plan_as_before")


def read(db: Database, definition: Definition, *, whole: bool) -> Votes | None:
    """Call it while the source is held, and before the log is consumed. It writes nothing."""
    if not (categories := definition.categories):
        return None
    [logged] = db.run("capture/categories.logged")
    if not (whole or logged.entries):
        return None
    if not (whole or logged.whole):
        try:
            return Votes(_fetch(db, _in_log(db, categories)), len(definition.levels), recheck=False)
        except DataError:
            pass  # An open transaction has logged an enum's old label.
    recounted = compose("capture/categories.less_counted", _in_table(categories))
    return Votes(_fetch(db, recounted, one_pass=True), len(definition.levels), recheck=whole)


def ask_for_whole(db: Database) -> None:
    """Have the next refresh count the user's rows again."""
    db.run("capture/categories.ask_for_whole")


def clear(db: Database) -> None:
    db.run("capture/categories.clear")


def differences(db: Database, definition: Definition, limit: int) -> list[str]:
    """For `verify`, while the source is held. Changes that wait in the log are no fault."""
    if not (categories := definition.categories):
        return []
    wrong = [_outvoted(compose("capture/categories.all_codes"), len(definition.levels))]
    [logged], recorded = db.run("capture/categories.logged"), Fingerprint.read(db)
    if not logged.whole and recorded and recorded.stamp == recorded.current_stamp(db, definition):
        recounted = compose("capture/categories.less_counted", _in_table(categories))
        votes = compose("capture/categories.less_logged", recounted, _in_log(db, categories))
        wrong.append(compose("capture/categories.net", votes))
    queries = (
        compose("capture/categories.differences", each, table=str(categories.table), limit=limit)
        for each in wrong
    )
    return list(dict.fromkeys(text for query in queries for (text,) in db.execute(query)))


def _fetch(db: Database, votes: sql.Composable, *, one_pass: bool = False) -> str | None:
    with db.savepoint(keep=False):
        if one_pass:
            db.run("capture/categories.plan_one_pass")
        [(net,)] = db.execute(compose("capture/categories.as_json", compose("capture/categories.net", votes)))
        return None if net is None else str(net)


def _in_table(categories: Columns) -> sql.Composed:
    columns = [sql.Identifier("line", name) for name in categories.names]
    code, *names = map(abridged, _entry(categories))
    return compose(
        "capture/categories.in_table",
        code=code,
        names=commas(names),
        texts=commas(sql.SQL('{}::text COLLATE "C"').format(column) for column in columns),
        table=categories.table.sql,
        code_column=columns[0],
    )


def _in_log(db: Database, categories: Columns) -> sql.Composed:
    """A trigger prints a value, which is not always the same as casting it. So it is parsed and cast."""
    code, *names = map(abridged, Key.read(db, categories).parse(sql.Identifier("entry")))
    return compose("capture/categories.in_log", code=code, names=commas(names))


def _entry(categories: Columns) -> list[sql.Composed]:
    return [sql.SQL("entry[{}]").format(place + 1) for place in range(len(categories.names))]


def _outvoted(codes: sql.Composable, levels: int) -> sql.Composed:
    return compose("capture/categories.outvoted", codes=codes, levels=levels)
