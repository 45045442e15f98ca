"""What a model watches: the options of `attach`, with every name resolved."""

import json
import shlex
from dataclasses import asdict, dataclass, field
from functools import cache
from typing import Any, NamedTuple, Self

from psycopg import sql

from incdb.errors import Error
from incdb.postgres.database import Database, fill

PRINTING = {
    "DateStyle": "ISO, MDY",
    "IntervalStyle": "postgres",
    "extra_float_digits": "1",
    "bytea_output": "hex",
    "lc_monetary": "C",
    "lc_numeric": "C",
    "lc_time": "C",
}
"""With the time zone, the settings that change how a value is printed or read."""
LOOKUPS = ("names", "sellable", "pins")
"""The options that are read when a question is asked. No refresh reads them."""
ABOUT_ITEMS = (*LOOKUPS, "categories")
"""The options that are `Columns`."""


class Unfollowable(Error):
    """The source, as it is now, cannot be followed exactly."""


class BadRow(Error):
    """A row of the source cannot be counted. Refreshes fail, and lose nothing, until it is corrected."""


class Redefined(Error):
    """`set` has changed the definition since it was read."""


class Name(NamedTuple):
    """Of a table or a view. Names are stored rather than OIDs, which a restore changes."""

    schema: str
    name: str

    @property
    def sql(self) -> sql.Identifier:
        return sql.Identifier(*self)

    @property
    def text(self) -> str:
        return f"{spell(self.schema)}.{spell(self.name)}"

    @property
    def tables(self) -> list["Name"]:
        return [self]

    def column_names(self, db: Database) -> list[str]:
        """Empty if there is no such table. It takes no lock, and needs no right."""
        return [row.name for row in db.run("capture/options.column_names", *self)]

    def __str__(self) -> str:
        return self.text


class Columns(NamedTuple):
    table: "Name | Query"
    names: list[str]

    @classmethod
    def load(cls, stored: Any) -> Self:
        return cls(_load_source(stored[0]), stored[1])

    def __str__(self) -> str:
        return f"{self.table.text}({','.join(map(spell, self.names))})"


@dataclass(frozen=True)
class Expression:
    """`--where` or `--value`."""

    text: str
    resolved: str
    """As PostgreSQL prints it, which means the same under any connection's settings."""
    columns: list[str]
    """Those of the source that it reads."""
    functions: list[str]
    """The signatures of the user's functions that it calls."""
    tables: list[Name] = field(default_factory=list)
    """The tables and views that it names."""
    used: list[Columns] = field(default_factory=list)
    """What of those its result depends on. An empty name stands for the whole row."""

    @classmethod
    def load(cls, stored: dict[str, Any]) -> Self:
        tables = [Name(*table) for table in stored.pop("tables", [])]
        used = [Columns.load(each) for each in stored.pop("used", [])]
        return cls(**stored, tables=tables, used=used)


class Query(Expression):
    """It stands where a `Name` can, and `columns` are its own. Only a followed one lists what it uses."""

    name = "source"
    """By which `--where` and `--value` can qualify its columns."""

    @property
    def sql(self) -> sql.SQL:
        return sql.SQL(f"({self.resolved})")

    def __str__(self) -> str:
        return "the query"


def _load_source(stored: Any) -> Name | Query:
    return Query.load(stored) if isinstance(stored, dict) else Name(*stored)


@dataclass(frozen=True)
class Definition:
    source: Name | Query
    basket: list[str]
    item: str
    time_zone: str
    """Times without a zone are read in it, and keys printed in it."""
    names: Columns | None = None
    where: Expression | None = None
    keys: list[Columns] = field(default_factory=list)
    time: str | None = None
    window: str | None = None
    max_basket_size: int | None = None
    value: Expression | None = None
    quantity: str | None = None
    customer: str | None = None
    group: str | None = None
    categories: Columns | None = None
    """The column of the item's code, and then the levels."""
    sellable: Columns | None = None
    pins: Columns | None = None
    proved_keys: list[Columns] | None = field(default_factory=list)
    """Like `keys`, but found by incdb, and used for as long as their proof holds. None after `--key none`."""

    @classmethod
    def read(cls, db: Database) -> Self:
        # As text, since the driver's JSON loader expects UTF-8 and a refresh may speak another encoding.
        fields = json.loads(db.value("SELECT definition::text FROM source"))
        fields["source"] = _load_source(fields["source"])
        for name, stored in fields.items():
            if stored and name in ABOUT_ITEMS:
                fields[name] = Columns.load(stored)
            elif stored and name in ("keys", "proved_keys"):
                fields[name] = [Columns.load(each) for each in stored]
            elif stored and name in ("where", "value"):
                fields[name] = Expression.load(stored)
        return cls(**fields)

    def write(self, db: Database) -> None:
        db.run("capture/options.define", json.dumps(asdict(self), ensure_ascii=False))

    def confirm(self, db: Database) -> None:
        """Call it after waiting for the model's turn, which a `set` may have had first."""
        if self != self.read(db):
            raise Redefined("`incdb set` has just changed the model's options. Run this again.")

    @property
    def basket_key(self) -> Columns:
        return Columns(self.source, self.basket)

    @property
    def levels(self) -> list[str]:
        return self.categories.names[1:] if self.categories else []

    @property
    def relations(self) -> list[Name]:
        """The tables and views that a refresh names."""
        parts = self.source, self.where, self.categories.table if self.categories else None
        return list(dict.fromkeys(table for part in parts if part for table in part.tables))

    @property
    def columns(self) -> list[str]:
        """The columns of the source that are in use."""
        named = [*self.basket, self.item, self.time, self.quantity, self.customer, self.group]
        named += [name for expression in self.expressions.values() for name in expression.columns]
        return list(dict.fromkeys(filter(None, named)))

    @property
    def expressions(self) -> dict[str, Expression]:
        """By their options."""
        return {option: each for option, each in (("--where", self.where), ("--value", self.value)) if each}

    def command(self) -> str:
        """The command line that attaches this source."""
        options = [("--basket", ",".join(map(spell, self.basket))), ("--item", spell(self.item))]
        for option in ABOUT_ITEMS:
            if columns := getattr(self, option):
                options.append((f"--{option}", str(columns)))
        options += [(option, expression.text) for option, expression in self.expressions.items()]
        options += [("--key", f"{table}.{spell(name)}") for table, names in self.keys for name in names]
        if self.proved_keys is None:
            options.append(("--key", "none"))
        for option in ("quantity", "customer", "group", "time"):
            if column := getattr(self, option):
                options.append((f"--{option}", spell(column)))
        # A zone that is spelled as an offset can only come from the connection.
        if self.time and self.time_zone[0].isalpha():
            options.append(("--time-zone", self.time_zone))
        if self.window:
            options.append(("--window", self.window))
        if self.max_basket_size:
            options.append(("--max-basket-size", str(self.max_basket_size)))
        return shlex.join(["attach", self.source.text, *(word for option in options for word in option)])


def spell(name: str) -> str:
    """A name as a user would type it."""
    return name if name.isidentifier() and name == name.lower() else sql.Identifier(name).as_string()


def unquote(name: str) -> str:
    return name[1:-1].replace('""', '"') if name.startswith('"') else name


@cache
def pinned_settings(time_zone: str, form: str = "SET LOCAL {} = {};") -> sql.SQL:
    settings = {**PRINTING, "TimeZone": time_zone}.items()
    return sql.SQL(" ".join(fill(form, sql.SQL(name), value).as_string() for name, value in settings))


def publications(db: Database) -> list[str]:
    """Those that take in the model's tables."""
    query = "SELECT DISTINCT pubname::text FROM pg_publication_tables WHERE schemaname = $1 ORDER BY 1"
    return [spell(name) for (name,) in db.execute(query, [db.schema])]


def invocation(db: Database) -> str:
    return "incdb" if db.schema == "incdb" else f"incdb --model {shlex.quote(db.schema)}"
