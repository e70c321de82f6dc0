"""/audit: who did what to tokens, sessions, the freeze and all else that makes no revision."""

from aiohttp import web

from kvclass.model.nodes import Document
from kvclass.model.times import parse_time
from kvclass.web.http.call import Call
from kvclass.web.http.tables import table_reply
from kvclass.web.openapi import params
from kvclass.web.openapi.params import Param
from kvclass.web.openapi.schemas import COUNT
from kvclass.web.routing import Routes

routes = Routes()

_COLUMNS = ("id", "time", "actor", "action", "subject", "comment", "detail")
_PAGE = 100


@routes.read(
    "/audit",
    Param("action", "An action such as token.revoke, or a family such as token"),
    Param("actor", "Only what this token or person did"),
    Param("subject", "Only what was done to this name"),
    Param("since", "An ISO 8601 time, or an age such as 2h", example="7d"),
    Param("before", "The last id of the previous page", COUNT),
    params.LIMIT,
    reply=[{"id": COUNT, "time": str, "actor": str, "action": str, "subject": str, "comment": str}],
    formats="json yaml csv",
)
async def read_audit(call: Call) -> web.Response:
    """The audit trail, newest first; 100 events unless limit says otherwise."""
    limit, since = call.number("limit", least=1) or _PAGE, call.text("since")
    wanted = {key: text for key in ("actor", "subject") if (text := call.text(key)) is not None}
    family = f"{action}." if (action := call.text("action")) else ""
    earliest = parse_time(since, "since") if since else 0
    rows: list[Document] = []
    headers = {}
    async for event in call.gateway.audit.events(call.number("before"), earliest):
        fits = all(event[key] == text for key, text in wanted.items())
        if not (fits and f"{event['action']}.".startswith(family)):
            continue
        if len(rows) == limit:
            following = call.request.rel_url.update_query(before=rows[-1]["id"])
            headers["Link"] = f'<{call.origin}{following}>; rel="next"'
            break
        rows.append(event)
    return await table_reply(call, _COLUMNS, rows, headers=headers)
