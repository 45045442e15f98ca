"""The routes. Each checks the token, hands a job to a lane, and returns what that has written."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial
from time import perf_counter
from typing import TypeAlias

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Route

from incdb import report
from incdb.errors import Error
from incdb.server import access, metrics, openapi, parameters, refusals
from incdb.server.bodies import FORMATS
from incdb.server.lanes import Lane
from incdb.server.limits import Limits
from incdb.server.reader import SERVED, STATES, Reader

Endpoint: TypeAlias = Callable[[Request], Awaitable[Response]]

CLIENT_LEFT = 499


class Routes:
    def __init__(self, url: str, schema: str, tokens: access.Tokens, limits: Limits) -> None:
        self._tokens, self._limits = tokens, limits
        new_reader = partial(Reader, url, schema, limits)
        self._questions, self._offers, self._checks = self._lanes = (
            Lane("questions", new_reader, limits.questions),
            Lane("offers", new_reader, limits.offers),
            Lane("checks", new_reader, limits.checks),
        )
        self._lane_of = {access.OFFERS: self._offers, **dict.fromkeys(STATES, self._checks)}
        self._metrics = metrics.Metrics(self._lanes)

    def application(self) -> Starlette:
        endpoints: dict[str, Endpoint] = {
            "/api/{file}": self.question,
            "/": self.page,
            "/health": self.health,
            "/metrics": self.metrics,
            "/openapi.json": self.openapi,
        }
        application = Starlette(
            routes=[Route(path, partial(self._attend, endpoint)) for path, endpoint in endpoints.items()],
            exception_handlers={HTTPException: lambda _, error: refusals.response(error)},
            lifespan=self._lifespan,
        )
        application.router.redirect_slashes = False
        return application

    async def question(self, request: Request) -> Response:
        name, suffix = _question_of(request)
        is_storefront = self._admit(request, name)
        if name not in SERVED or suffix not in FORMATS:
            raise refusals.NotFound(f"There is no question {name + suffix!r}. /openapi.json lists them.")
        question, format = SERVED[name], FORMATS[suffix]
        access.check_question(question)
        given = parameters.parse(question, request.scope["query_string"], self._limits)
        access.check_arguments(given, is_storefront)
        names = given.pop(parameters.NAMES.name, format.names)

        def job(reader: Reader) -> bytes:
            answer = reader.answer(question, given, names)
            return format.body(answer, reader.while_wanted(answer.rows))

        body = await self._lane_of.get(name, self._questions).run(job)
        headers = {"Content-Disposition": f'attachment; filename="{name}{suffix}"'} if suffix else None
        return Response(body, headers=headers, media_type=format.media_type)

    async def page(self, _: Request) -> Response:
        """A browser sends no token for an address, so the page is open. It holds nothing of the shop."""
        html, policy = report.live_page()
        return HTMLResponse(html, headers={"Content-Security-Policy": policy, "X-Frame-Options": "DENY"})

    async def health(self, _: Request) -> Response:
        def job(reader: Reader) -> None:
            with reader.plainly():
                pass

        try:
            await self._checks.run(job)
        except Error:
            raise Error("The server cannot read its model. With a token, /api/health says why.") from None
        return JSONResponse({"status": "ok"})

    async def metrics(self, request: Request) -> Response:
        self._admit(request)
        try:
            of_model = await self._checks.run(metrics.of_model)
        except Error:
            of_model = metrics.DOWN
        return Response("".join(self._metrics.lines(of_model)), media_type=metrics.MEDIA_TYPE)

    async def openapi(self, request: Request) -> Response:
        self._admit(request)
        return JSONResponse(await self._questions.run(openapi.document))

    def _admit(self, request: Request, name: str = "") -> bool:
        return self._tokens.admit(request.headers.get("Authorization", ""), name)

    async def _attend(self, endpoint: Endpoint, request: Request) -> Response:
        """Run an endpoint for as long as its client stays, and count how it ended."""
        started = perf_counter()
        try:
            response = await _unless_left(endpoint, request)
        except Exception as error:
            response = refusals.response(error)
        name, _ = _question_of(request)
        route = f"/api/{name}" if name in SERVED else request.scope["route"].path
        self._metrics.count(route, response.status_code, perf_counter() - started)
        return response

    @asynccontextmanager
    async def _lifespan(self, _: Starlette) -> AsyncIterator[None]:
        yield
        for lane in self._lanes:
            await lane.close()


def _question_of(request: Request) -> tuple[str, str]:
    """Its name, and the suffix of its format."""
    name, dot, suffix = request.path_params.get("file", "").partition(".")
    return name, dot + suffix


async def _unless_left(endpoint: Endpoint, request: Request) -> Response:
    async def leaving() -> Response:
        while (await request.receive())["type"] != "http.disconnect":
            pass
        return Response(status_code=CLIENT_LEFT)

    work, left = asyncio.ensure_future(endpoint(request)), asyncio.ensure_future(leaving())
    try:
        await asyncio.wait([work, left], return_when=asyncio.FIRST_COMPLETED)
        return work.result() if work.done() else left.result()
    finally:
        work.cancel()
        left.cancel()
