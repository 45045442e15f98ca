"""Shops as released versions of incdb left them: one for each storage format.

A shop's module says what it holds and what to ask it. Beside the module, `make.py` writes the shop's dump and
the answers that the release gave.
"""

import json
import lzma
from pathlib import Path

ROLES = ("released_owner", "released_reader", "released_analyst", "released_worker", "released_guest")


def dump_file(release):
    return Path(release.__file__).with_suffix(".sql.xz")


def answers_file(release):
    return Path(release.__file__).with_suffix(".json.xz")


def answers(release, connection):
    """The rows of every question, by column name."""
    found = {}
    asked = [*((model, release.QUESTIONS) for model in release.MODELS), *release.ALSO_ASKED.items()]
    for schema, queries in asked:
        with connection.transaction():
            connection.execute(f"SET LOCAL search_path = {schema}; SET LOCAL TimeZone = UTC")
            for query in queries:
                rows = connection.execute(f"SELECT to_json(answer) FROM ({query}) AS answer")
                found[f"{schema}: {query}"] = [row for (row,) in rows]
    return found


def recorded(release):
    """The answers as dumped, and after a refresh of each model."""
    return json.loads(lzma.decompress(answers_file(release).read_bytes()))
