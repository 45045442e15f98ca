"""Whether a model is the one that this program would have installed."""

import hashlib
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

from incdb.errors import Error

FORMAT = "0003"
"""The last migration of the tables."""

TEMPLATES = ("capture/categories.sql", "capture/names.sql", "capture/triggers.sql")
"""Of the functions that are written anew for each source."""


def scripts() -> list[str]:
    """The scripts that create the views and functions, in the order in which they run."""
    found = sorted(Path(str(files("incdb.sql")), "installed").glob("*/*.sql"))
    return [file.read_text(encoding="utf-8") for file in found]


@cache
def digest() -> str:
    """Changes with any view or function."""
    templates = [files("incdb.sql").joinpath(name).read_text(encoding="utf-8") for name in TEMPLATES]
    return hashlib.sha256("\0".join([*scripts(), *templates]).encode()).hexdigest()


def refuse_newer(schema: str, found: Any) -> None:
    """`found` is the model's row of `incdb_version`, here and below."""
    if found.version_num > FORMAT:
        raise Error(f"A newer incdb made the model {schema!r}. Install that version of incdb.")


def difference(schema: str, found: Any) -> str | None:
    """Why the model needs an upgrade, if it does."""
    if found.version_num < FORMAT:
        return f"An older incdb made the model {schema!r}."
    if found.scripts != digest():
        return f"Another version of incdb installed the views and functions of the model {schema!r}."
    if found.installed_in != schema:
        return f"The model {found.installed_in!r} was renamed to {schema!r}, which its functions must follow."
    return None


def check(schema: str, found: Any) -> None:
    refuse_newer(schema, found)
    if reason := difference(schema, found):
        raise Error(f"{reason} Run `incdb upgrade`.")
