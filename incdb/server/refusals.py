"""From what went wrong to a status and a sentence."""

import logging

import psycopg
from psycopg import errors
from starlette.exceptions import HTTPException
from starlette.responses import Response

from incdb.errors import Error, Forbidden, LacksOption, LimitError, OtherVersion, UsageError
from incdb.formats.cells import to_json
from incdb.postgres.database import describe
from incdb.server.access import Unauthorized

log = logging.getLogger("incdb")

STATUSES = {
    400: "An argument is wrong.",
    401: "The request has no valid token.",
    403: "The token or the server's role does not open this, or it would show a basket or a customer.",
    422: "The question is past a limit, or the model lacks an option for it.",
    503: "There is no database, no free connection or no time.",
}
UNREADABLE = (
    errors.InvalidTextRepresentation,
    errors.UntranslatableCharacter,
    errors.DatetimeFieldOverflow,
    errors.InvalidTimeZoneDisplacementValue,
)
"""What PostgreSQL says of a value that it cannot take."""


class NotFound(Error):
    """There is no such question."""


def response(error: Exception) -> Response:
    status, sentence = _explain(error)
    headers = {401: {"WWW-Authenticate": "Bearer"}, 405: {"Allow": "GET, HEAD"}, 503: {"Retry-After": "1"}}
    return Response(to_json({"error": sentence}) + "\n", status, headers.get(status), "application/json")


def _explain(error: Exception) -> tuple[int, str]:
    match error, error.__cause__:
        case UsageError(), _:
            return 400, str(error)
        case Error(), cause if isinstance(cause, UNREADABLE):
            return 400, f"PostgreSQL cannot read an argument: {error} /openapi.json describes each."
        case Unauthorized(), _:
            return 401, str(error)
        case Forbidden(), psycopg.Error() as cause:
            return (
                403,
                f"{describe(cause)} The server shows no more than a plain reader and its role may see.",
            )
        case Forbidden(), _:
            return 403, str(error)
        case NotFound(), _:
            return 404, str(error)
        case HTTPException() as refusal, _:
            return (
                refusal.status_code,
                f"{refusal.detail}. /openapi.json lists the routes, which all take GET.",
            )
        case LimitError() | LacksOption(), _:
            return 422, str(error)
        case OtherVersion(), _:
            return 503, f"{error} If that is done, restart `incdb serve`, so that it has the same version."
        case Error(), errors.LockNotAvailable():
            return 503, "A table is locked, as during `incdb upgrade` or a migration. Try again soon."
        case Error(), None | psycopg.OperationalError():
            return 503, str(error)
    # The database's own words might quote a row, so they go to the log alone.
    log.error(f"A request failed: {type(error).__name__}: {error}")
    return 500, "The question failed in a way that incdb did not foresee. The server's log has the cause."
