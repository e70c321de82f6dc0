"""Replies in PE's form. Its clients parse the body before they look at the status."""

import orjson
from aiohttp import web

from kvclass import errors
from kvclass.errors import KvclassError
from kvclass.model.values import Json
from kvclass.pe.errors import Refusal
from kvclass.web.http.call import Call
from kvclass.web.http.replies import JSON_TYPE, problem, reply, warning_headers

PREFIX = "/classifier-api/"
BASE = PREFIX + "v1"

# Any other refusal keeps its status, and has its code as its kind.
_KINDS: dict[type[KvclassError], tuple[int, str]] = {
    KvclassError: (500, "application-error"),
    errors.Malformed: (400, "malformed-request"),
    errors.Invalid: (400, "schema-violation"),
    errors.Unauthenticated: (401, "puppetlabs.rbac/user-unauthenticated"),
    errors.Forbidden: (403, "permission-denied"),
    errors.NoRoute: (404, "not-found"),
    errors.Cycle: (422, "inheritance-cycle"),
    errors.HasChildren: (422, "children-present"),
    errors.UnknownParent: (422, "missing-parent"),
}


def pe_reply(call: Call, value: Json = None, status: int = 200) -> web.Response:
    response = web.Response(status=status) if value is None else reply(call, value, status)
    response.headers.extend(warning_headers(call))
    return response


def pe_problem(request: web.Request, error: KvclassError) -> web.Response:
    status, kind = _KINDS.get(type(error), (error.status, error.code))
    details: Json = request.rel_url.raw_path if status == 404 else error.extra
    if isinstance(error, Refusal):
        kind, details = error.kind, error.details
    response = problem(error)  # For its headers.
    document = {"kind": kind, "msg": error.detail.encode(errors="backslashreplace").decode()}
    try:
        response.body = orjson.dumps({**document, "details": details})
    except orjson.JSONEncodeError:  # The details repeat what was refused.
        response.body = orjson.dumps({**document, "details": {}})
    response.set_status(status)
    response.headers["Content-Type"] = JSON_TYPE
    return response
