"""One page that holds its data and its code, and so works offline."""

import base64
import hashlib
import json
import os
from datetime import date
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import TYPE_CHECKING

from incdb.errors import Error, UsageError
from incdb.progress import progress
from incdb.query.arguments import Items, texts
from incdb.report.content import gather
from incdb.report.request import Request

if TYPE_CHECKING:
    from incdb.model import Model

DEFAULT_RULES, MAX_RULES = 1000, 10_000
SCRIPTS = ("text", "products", "lists", "charts", "panels", "views", "page")
"""Each uses only those before it."""


def write(
    model: "Model",
    file: str | os.PathLike[str],
    *,
    min_support: float | None = None,
    min_confidence: float | None = None,
    top: int | None = None,
    groups: Items | None = None,
    since: date | str | None = None,
    until: date | str | None = None,
) -> None:
    """Write the page. It lists the `top` rules by each measure, of those that reach the thresholds.

    With `groups`, `since` or `until`, its rules are those of that segment of the baskets.
    """
    path, top = Path(file), DEFAULT_RULES if top is None else top
    if path.suffix.lower() not in (".html", ".htm"):
        # So that a slip of the hand cannot overwrite a sales file.
        raise UsageError(f"A report's name ends in .html, and {str(path)!r} does not. Try report.html.")
    if not path.parent.is_dir():
        raise Error(f"Cannot write {path}: there is no folder {path.parent}. Name another file.")
    if not 1 <= top <= MAX_RULES:
        raise UsageError(
            f"--top is from 1 to {MAX_RULES:,} for a report. For more, use `incdb rules --format csv`."
        )
    request = Request(min_support, min_confidence, top, texts(groups) or None, since, until)
    with progress("Making the report"):
        page = _render(gather(model, request))
    try:
        path.write_text(page, encoding="utf-8")
    except OSError as error:
        raise Error(f"Cannot write {path}: {error.strerror}. Name another file.") from error


def live_page() -> tuple[str, str]:
    """The page for a server, with no data of the shop, and its Content-Security-Policy."""
    return "<!doctype html><title>What sells together</title>", "default-src 'none'"


def _render(content: dict[str, object]) -> str:
    def read(name: str) -> str:
        return files(__name__).joinpath(name).read_text(encoding="utf-8")

    script = "\n".join(read(f"{name}.js") for name in SCRIPTS)
    data = json.dumps(content, allow_nan=False, separators=(",", ":"), default=float)
    return Template(read("page.html")).substitute(
        # The browser runs this script and no other, and fetches nothing.
        script_hash=f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'",
        style=read("page.css"),
        data=data.replace("<", "\\u003c"),
        script=script,
    )
