"""Whether a model is the one that this program would have installed."""

import hashlib
import re
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

from incdb.errors import Error

FORMAT = "0003"
"""The last migration of the tables."""

TEMPLATES = ("capture/categories.sql", "capture/names.sql", "capture/triggers.sql")
"""Of the functions that are written anew for each source."""

TOKEN = re.compile(
    r"""
    \s* (?:
        --.* | /\*(?s:.*?)\*/            # Comments, which are dropped like white space.
      | ( [Ee]'(?:[^'\\]|\\.|'')*'       # A string with escapes,
        | (?:'[^']*')+ | (?:"[^"]*")+    # a plain one, or a quoted name: each is one token.
        | \w+ | \S ) )
    """,
    re.VERBOSE,
)
DESCRIPTION = re.compile(r"\bCOMMENT\0ON\0.*?\0;(\0|$)", re.DOTALL)


def scripts() -> list[str]:
    """The scripts that create the views and functions, in the order in which they run."""
    found = sorted(Path(str(files("incdb.sql")), "installed").glob("*/*.sql"))
    return [file.read_text(encoding="utf-8") for file in found]


@cache
def digest() -> str:
    """Changes with the code of any view or function."""
    templates = [files("incdb.sql").joinpath(name).read_text(encoding="utf-8") for name in TEMPLATES]
    return hashlib.sha256(code("\n".join([*scripts(), *templates])).encode()).hexdigest()


def code(script: str) -> str:
    """What a script does, without its layout, its comments and its COMMENT ON statements.

    Text between dollar quotes is taken for code, since the scripts use those only for functions' bodies.
    """
    return DESCRIPTION.sub("", "\0".join(filter(None, TOKEN.findall(script)))).rstrip("\0")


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
