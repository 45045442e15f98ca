"""The source options that `load` chooses by itself, where the columns leave no doubt."""

from incdb.capture.definition import ABOUT_ITEMS, Columns, Name
from incdb.errors import UsageError
from incdb.load.catalogue import is_catalogue, names_table
from incdb.load.header import ITEM_NAMES, matching, squash
from incdb.load.sales import Sales
from incdb.load.staging import StagedFile
from incdb.load.table import Table
from incdb.load.target import Target
from incdb.postgres.database import statement

QUANTITY_NAMES = ["(item|lineitem|order|sales)?(quantity|qty)(ordered|sold)?|units(sold)?"]
NAME_NAMES = [
    "(item|product|article|lineitem)(name|title)?",
    "(item|product|article|lineitem)?desc(ription)?",
]


def choose_quantity(target: Target, sales: Sales) -> None:
    """A new model takes a clear quantity column, unless --where has a say about it."""
    found = _named(list(sales.columns), QUANTITY_NAMES)
    if target.definition or "quantity" in target.given or not found or target.mentions("where", found[0]):
        return
    numbers = len(found) == 1 and sales.columns[found[0]] in ("int8", "numeric")
    if numbers and sales.value(statement("load/load.often_positive"), column=found[0]):
        target.choose(
            "quantity", found[0], f"A return cancels a sale in its own basket, by the column {found[0]}."
        )
    else:
        target.notes.append(f"Every line counts, as {found[0]} is not clearly the quantity. See --quantity.")


def choose_from_catalogues(target: Target, catalogues: list[Table], item: str) -> None:
    """A catalogue takes the place of the model's last one, whatever it is called, or else gives the names."""
    model, loaded = target.definition, [each.name for each in catalogues]
    for catalogue in catalogues:
        for option in ABOUT_ITEMS:
            old = getattr(model, option, None)
            table = old and old.table
            outdated = isinstance(table, Name) and table not in loaded and is_catalogue(target.db, table)
            if old and outdated and option not in target.given:
                if missing := [name for name in old.names if name not in catalogue.columns]:
                    target.notes.append(f"It has no column {missing[0]}, so {old} still gives the {option}.")
                else:
                    target.given[option] = str(old._replace(table=catalogue.name))
                    target.notes.append(f"The {option} now come from {catalogue}, in place of {old.table}.")
        _choose_names(target, catalogue, item)


def _choose_names(target: Target, catalogue: Table, item: str) -> None:
    """A catalogue with the item's column and a name gives the names, if it or the model is new."""
    model = target.definition
    source = model.names.table if model and model.names else None
    if "names" in target.given or source == catalogue.name:
        return
    free = not model or (catalogue.created and source in (None, names_table(model.source.tables[0])))
    codes = [name for name in catalogue.columns if squash(name) == squash(item)]
    found = _named([name for name in catalogue.columns if name not in codes], ["name|title", *NAME_NAMES])
    if free and codes and len(found) == 1:
        names = Columns(catalogue.name, [codes[0], found[0]])
        target.choose(
            "names", str(names), f"Items take their names from the column {found[0]} of {catalogue}."
        )
    else:
        target.notes.append(f"It gave no names. For those, give --names '{catalogue.name}(ID_COL,NAME_COL)'.")


def choose_own_names(target: Target, sales: Sales, file: StagedFile) -> str | None:
    """The column of the sales that names the items: by --names COL, as before, or by default."""
    given, model, table = target.given.get("names"), target.definition, names_table(sales.name)
    columns = [name for name in sales.columns if name not in (*file.basket, file.item)]
    if given is None and model:
        return model.names.names[1] if model.names and model.names.table == table else None
    if given is None:
        digits = any(character.isdigit() for _, items in file.sample[:5] for character in items[0])
        found = _named(columns, NAME_NAMES) if digits or matching([file.item], ITEM_NAMES[:1]) else []
    elif given == "none" or "(" in given:
        return None
    elif not (found := [name for name in columns if squash(name) == squash(given)][:1]):
        raise UsageError(f"--names is 'TABLE(ID_COL,NAME_COL)', or one of {', '.join(columns)}.")
    if len(found) != 1:
        return None
    names = Columns(table, [file.item, found[0]])
    target.choose("names", str(names), f"Items take their names from the column {found[0]}.")
    return found[0]


def _named(columns: list[str], patterns: list[str]) -> list[str]:
    return [columns[i] for i in matching(columns, patterns)]
