"""Database URLs, as libpq reads them."""

import re
from contextlib import suppress
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from incdb.errors import UsageError


def for_libpq(url: str) -> str:
    """Without SQLAlchemy's name of a driver, and without Prisma's `pgbouncer`: incdb suits any pooler."""
    url = re.sub(r"^postgres(ql)?\+\w+://", "postgresql://", url)
    return re.sub(r"(?<=[?&])pgbouncer=\w*(&|$)", "", url).rstrip("?&") if "://" in url else url


def options(url: str) -> dict[str, Any]:
    """A URL's options. libpq's own complaints would quote a password, or a part of it taken for the host."""
    with suppress(psycopg.ProgrammingError):
        found = conninfo_to_dict(url)
        host, port, name = (str(found.get(key, "")) for key in ("host", "port", "dbname"))
        stray_at = "://" in url and "@" in host[1:] + name and "%40" not in url.rpartition("/")[2]
        if not stray_at and re.fullmatch(r"[\d,]*", port):
            return found
    if unknown := _unknown_parameters(url):
        raise UsageError(f"PostgreSQL's client does not know {unknown[0]!r} in the database URL. Remove it.")
    raise UsageError(
        "The database URL cannot be read. Write it as postgresql://user:password@host/name, with any @ or /"
        " in the password percent-encoded, or as key=value pairs."
    )


def _unknown_parameters(url: str) -> list[str]:
    """Only of a query that cannot hold any part of a password."""
    query = url.partition("?")[2]
    if "://" not in url or "@" in query or "password=" in query:
        return []
    known = {option.keyword.decode() for option in psycopg.pq.Conninfo.parse(b"")} | {"ssl"}
    return [name for name in re.findall(r"(?:^|&)(\w+)=", query) if name not in known]
