"""One page for managers. Live, it asks the server. As a report, it holds its answers, and works offline."""

import base64
import hashlib
import json
import os
from datetime import date
from functools import cache
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import TYPE_CHECKING

from incdb.errors import Error, UsageError
from incdb.progress import progress
from incdb.query.arguments import Items, texts
from incdb.query.columns import COLUMNS
from incdb.query.questions import QUESTIONS
from incdb.query.rows import NAME_COLUMNS
from incdb.report.answers import gather

if TYPE_CHECKING:
    from incdb.model import Model

DEFAULT_RULES, MAX_RULES = 1000, 10_000
SCRIPTS = ("text", "address", "answers", "search", "workbook", "panels", "charts", "lists", "views", "page")
"""Each uses only those before it."""


@cache
def live_page() -> tuple[str, str]:
    """The page for a server, with no data of the shop, and its Content-Security-Policy."""
    return _render(None)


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
    """Write the report. It lists the `top` rules by each measure, of those that reach the thresholds.

    With `groups`, `since` or `until`, it is about that segment of the baskets.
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
    segment = {"groups": texts(groups) or None, "since": since, "until": until}
    filters = {**segment, "min_support": min_support, "min_confidence": min_confidence}
    with progress("Making the report"):
        page, _ = _render(gather(model, filters, top))
    try:
        path.write_text(page, encoding="utf-8")
    except OSError as error:
        raise Error(f"Cannot write {path}: {error.strerror}. Name another file.") from error


def _render(report: dict[str, object] | None) -> tuple[str, str]:
    """The page and its policy: the browser runs this script and no other, and a report fetches nothing."""

    def read(name: str) -> str:
        return files(__name__).joinpath(name).read_text(encoding="utf-8")

    script = "\n".join(read(f"{name}.js") for name in SCRIPTS)
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = (
        f"default-src 'none'; script-src 'sha256-{digest}'; style-src 'unsafe-inline'; img-src data:;"
        f" base-uri 'none'; form-action 'none'; connect-src '{'none' if report else 'self'}'"
    )
    questions = {
        name: {
            "takes": [argument.name for argument in question.arguments],
            "why_none": "" if callable(question.why_none) else question.why_none,
        }
        for name, question in QUESTIONS.items()
    }
    data = {"columns": COLUMNS, "name_columns": NAME_COLUMNS, "questions": questions, "report": report}
    embedded = json.dumps(data, default=str).replace("<", "\\u003c")
    page = Template(read("page.html"))
    return page.substitute(policy=policy, style=read("page.css"), data=embedded, script=script), policy
