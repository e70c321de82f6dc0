"""The table of routes, and what happens around every handler.

A route states its parameters, access rule, body and reply where it is defined, and /openapi.json
follows from that. server/app.py takes the `routes` of every module under web/routes/.

    @routes.write("PUT", "/thing/{node}", params.FORCE, access=policy.edit_node, body=NewThing)

Use `routes.read`, `routes.change` for a write that submits a change, or `routes.write` for any
other. Write options and `format` are added for you. A rule of web/access/policy.py holds the scope
that its 403 names. A flat body is a subclass of `Body` (formats/structs.py), which is both the
check and the schema, and `call.struct` reads it.

Each route also needs a row in tests/access/test_scopes.py, which is written apart from the rules.
"""

import logging
import re
import time
from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import NamedTuple, TypedDict, Unpack

from aiohttp import web

from kvclass.errors import (
    KvclassError,
    Malformed,
    MethodNotAllowed,
    NoRoute,
    Unauthenticated,
    did_you_mean,
)
from kvclass.model.names import ORDINARY_ID
from kvclass.web.access.gate import Foresee, Handler, admitted
from kvclass.web.access.policy import Rule, admin, dry_run, signed_in
from kvclass.web.access.retired_hosts import retirement_of_caller
from kvclass.web.body_limits import let_go
from kvclass.web.gateway import Gateway
from kvclass.web.http.call import Call
from kvclass.web.http.outages import as_told_to
from kvclass.web.http.pe_replies import PREFIX as PE_PREFIX
from kvclass.web.http.pe_replies import pe_problem
from kvclass.web.http.replies import REVISION, STORE, problem, store_mark
from kvclass.web.openapi.params import CHANGE_OPTIONS, WRITE_OPTIONS, Param

log = logging.getLogger(__name__)

AiohttpHandler = Callable[[web.Request], Awaitable[web.StreamResponse]]
Dispatch = Callable[..., Awaitable[web.StreamResponse]]  # Also takes a node, if not routed.

Params = tuple[Param, ...]

# By what stands before and after the node in the path.
BUSIEST: web.AppKey[dict[tuple[str, ...], Dispatch]] = web.AppKey("busiest")
_CUT_OFF = 499  # As nginx logs a request whose connection closed before its reply was whole.
_BUSIEST_PATHS = ("/enc/{node}", "/node/{node}", "/node/{node}/facts")
_BUSIEST_TARGET = re.compile(f"(/enc/|/node/)({ORDINARY_ID.pattern})(/facts|)").fullmatch


class About(TypedDict, total=False):
    """What a route's description holds besides its parameters. Schemas are as in schemas.py."""

    summary: str  # Unless it is the first line of the handler's docstring.
    body: object
    optional_body: object
    upload: bool  # The body is a file.
    reply: object  # As JSON or YAML. That of a write is WRITTEN unless given.
    media: Mapping[str, object]  # Other replies, by media type.
    formats: str  # The values of `format`, unless they are "json yaml".
    status: int  # A success besides 200.
    etag: bool  # It takes If-None-Match, and as a write also If-Match.
    any_query: bool  # Another program adds parameters of its own, which are passed over.
    needs: Foresee  # Saves it a second question to Redis.
    endless: bool  # It streams or waits, so it is not fuzzed.


class Route(NamedTuple):
    method: str
    path: str
    handler: Handler
    access: Rule
    writes: bool
    parameters: Params
    in_path: Params
    about: About
    query: tuple[str, ...]


class Routes(list[Route]):
    """The routes of one file. Each is for admins alone unless `access` says otherwise.

    A request with a parameter that is not in `query` is refused: a mistyped option must not make
    a write, or a read, mean something else."""

    def __init__(self, *in_path: Param) -> None:
        self._in_path = in_path

    def read(
        self,
        path: str,
        *query: Param,
        methods: str = "GET",
        access: Rule = admin,
        **about: Unpack[About],
    ) -> Callable[[Handler], Handler]:
        return self._adder(methods, path, access, False, query, about)

    def write(
        self, methods: str, path: str, *query: Param, access: Rule = admin, **about: Unpack[About]
    ) -> Callable[[Handler], Handler]:
        """A route that also takes the options of a write, such as dry_run."""
        return self._adder(methods, path, access, True, (*query, *WRITE_OPTIONS), about)

    def change(
        self, methods: str, path: str, *query: Param, access: Rule = admin, **about: Unpack[About]
    ) -> Callable[[Handler], Handler]:
        """A write that submits a change, which may wait or end. The scope plan may dry-run it."""
        return self.write(methods, path, *query, *CHANGE_OPTIONS, access=access | dry_run, **about)

    def _adder(
        self, methods: str, path: str, access: Rule, writes: bool, query: Params, about: About
    ) -> Callable[[Handler], Handler]:
        def add(handler: Handler) -> Handler:
            names = (*(each.name for each in query), "format")
            rest = (path, handler, access, writes, query, self._in_path, about, names)
            self.extend(Route(method, *rest) for method in methods.split())
            return handler

        return add


def install(app: web.Application, gateway: Gateway, routes: Iterable[Route]) -> None:
    by_path: dict[str, dict[str, Route]] = {}
    for route in routes:
        if route.method in by_path.get(route.path, ()):
            raise ValueError(f"{route.method} {route.path} is declared twice")
        by_path.setdefault(route.path, {})[route.method] = route
    # A fixed segment goes before a variable one in the same place, which would also match it.
    for path, by_method in sorted(by_path.items()):
        if "GET" in by_method:
            by_method["HEAD"] = by_method["GET"]
        # aiohttp's own pattern for a name leaves out braces.
        pattern = re.sub(r"\{(\w+)\}", r"{\1:[^/]+}", path)
        dispatch = _dispatcher(gateway, by_method)
        app.router.add_route("*", pattern, dispatch)
        if path in _BUSIEST_PATHS:
            app.setdefault(BUSIEST, {})[tuple(path.split("{node}"))] = dispatch
    app.router.add_route("*", r"/{rest:[\s\S]*}", _dispatcher(gateway, {}))


def with_shortcut(app: web.Application, routed: AiohttpHandler) -> AiohttpHandler:
    """Spares the busiest requests the router, which takes a tenth of a lookup's time."""
    dispatchers = app[BUSIEST]

    def handle(request: web.Request) -> Awaitable[web.StreamResponse]:
        found = _BUSIEST_TARGET(request.raw_path)
        dispatch = found and dispatchers.get(found.group(1, 3))
        if not (found and dispatch) or "Expect" in request.headers:
            return routed(request)
        return dispatch(request, found[2])

    return handle


def _dispatcher(gateway: Gateway, by_method: dict[str, Route]) -> Dispatch:
    """Stands in for middleware, which would cost each lookup several more calls."""

    async def dispatch(
        request: web.Request, node: str = "", call: Call | None = None
    ) -> web.StreamResponse:
        call = call or Call(request, gateway, node)
        try:
            try:
                route = by_method.get(request.method) or _refuse_route(request, by_method)
                if request.query_string and "any_query" not in route.about:
                    _check_query(request, route)
                    call.read_write_options()
            except KvclassError:
                await admitted(call, signed_in, _nothing)  # Strangers learn nothing of routes.
                raise
            response = await admitted(call, route.access, route.handler, route.about.get("needs"))
        except Exception as error:
            if request.writer.output_size:
                raise  # Half of a reply is out, and only a cut connection can say so.
            refusal = as_told_to(call.who, _as_refusal(request, error))
            gateway.counters.count_refusal(refusal.status)
            if isinstance(refusal, Unauthenticated):
                refusal = await retirement_of_caller(call) or refusal
            is_pe = request.path.startswith(PE_PREFIX)
            response = pe_problem(request, refusal) if is_pe else problem(refusal)
            if request.body_exists:
                let_go(error)
        if not response.prepared:
            revision = gateway.follower.revision if call.revision is None else call.revision
            response.headers[REVISION] = str(revision)
            response.headers[STORE] = store_mark(call, response.status)
        return response

    if (access_log := gateway.access_log) is None:
        return dispatch

    async def logged(request: web.Request, node: str = "") -> web.StreamResponse:
        call, began, status = Call(request, gateway, node), time.time_ns(), _CUT_OFF
        try:
            response = await dispatch(request, node, call)
            status = response.status
            return response
        finally:
            now, address, actor = time.time_ns(), request.remote, call.who.name
            access_log.add(
                (now, address, actor, request.method, request.raw_path, status, now - began)
            )

    return logged


async def _nothing(call: Call) -> web.StreamResponse:
    return web.Response()


def _refuse_route(request: web.Request, by_method: dict[str, Route]) -> Route:
    if not by_method:
        raise NoRoute(f"there is no route {request.path!r:.200}")
    allowed = sorted(by_method)
    raise MethodNotAllowed(f"this route takes {', '.join(allowed)}", allow=allowed)


def _check_query(request: web.Request, route: Route) -> None:
    for name in request.query:
        if name not in route.query:
            advice = did_you_mean(name, route.query) or f"; it takes {', '.join(route.query)}"
            raise Malformed(f"this route has no parameter {name!r:.60}{advice}")


def _as_refusal(request: web.Request, error: Exception) -> KvclassError:
    if isinstance(error, KvclassError):
        return error
    log.error("%s %s failed", request.method, request.rel_url.raw_path, exc_info=error)
    return KvclassError("the gateway failed; its log has the cause")
