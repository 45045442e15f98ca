"""The HTTP server. A request passes `access`, waits in one of the `lanes`, and is answered by a `reader`."""

import socket

import uvicorn

from incdb.errors import Error, UsageError
from incdb.server.access import Tokens as Tokens
from incdb.server.limits import DEFAULT_LIMITS, Limits
from incdb.server.routes import Routes

GRACE_SECONDS = 3
"""For the requests that are open when the server is stopped."""


def listen(host: str, port: int) -> socket.socket:
    if not (host and 0 <= port < 2**16):
        raise UsageError("--host is an address of this machine, and --port a number from 0 to 65535.")
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        listener = socket.create_server(address, family=family)
    except OSError as error:
        raise Error(
            f"Cannot listen on {host}, port {port}: {error.strerror}. Choose another --host or --port."
        ) from error
    # Connections inherit it. Without it, each answer's body would wait 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return listener


class Server(uvicorn.Server):
    """`run([listener])` serves until `stop()`."""

    def __init__(self, url: str, schema: str, tokens: Tokens, limits: Limits = DEFAULT_LIMITS) -> None:
        config = uvicorn.Config(
            Routes(url, schema, tokens, limits).application(),
            access_log=False,  # An address can hold a customer, or a token that was put there by mistake.
            log_config=None,
            server_header=False,
            proxy_headers=False,
            ws="none",
            headers=[("Cache-Control", "no-store"), ("X-Content-Type-Options", "nosniff")],
            limit_concurrency=limits.clients,
            timeout_graceful_shutdown=GRACE_SECONDS,
        )
        super().__init__(config)

    def stop(self) -> None:
        self.should_exit = True
