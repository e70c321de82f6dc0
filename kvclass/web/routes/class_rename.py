"""/class/ID/rename"""

from aiohttp import web

from kvclass.changes.class_rename import RenameClass
from kvclass.errors import Conflict, some
from kvclass.formats import documents
from kvclass.model import names
from kvclass.query.parser import parse_stored
from kvclass.query.tree import terms
from kvclass.web.http.call import Call
from kvclass.web.openapi import params
from kvclass.web.routing import Routes
from kvclass.web.writes import submit, written

routes = Routes()


@routes.change("POST", "/class/{class}/rename", params.FORCE, etag=True, body=documents.Rename)
async def rename_class(call: Call) -> web.Response:
    """Rename a class; its declarations, cancels, parameters and settings follow."""
    old, new = call.class_id, names.class_name((await call.struct(documents.Rename)).to)
    if asking := await _queries_that_differ(call, old, new):
        told = f"the rename changes which hosts are found by {some(asking)}"
        if not call.flag("force"):
            raise Conflict(f"{told}; let the query take both names first, or add force=true")
        call.warnings.append(told)
    return written(call, await submit(call, RenameClass(old, new)))


async def _queries_that_differ(call: Call, old: str, new: str) -> list[str]:
    """A queue would take the rename for hosts that leave, and run its handlers on them all."""
    queues, reports = await call.gateway.jobs.queues(), await call.gateway.saved_reports.all()
    stored = {f"the queue {queue['name']}": queue["when"] for queue in queues}
    stored |= {f"the saved report {name}": report.q for name, report in reports.items()}
    return [name for name, text in stored.items() if _tells_apart(text, old, new)]


def _tells_apart(text: str, old: str, new: str) -> bool:
    """A term that fits both names does not make up for one that fits only one."""
    found = {
        (bool(term.matcher.pick([old])), bool(term.matcher.pick([new])))
        for term in terms(parse_stored(text))
        if term.field.kind == "class"
    }
    return ((True, False) in found) != ((False, True) in found)
