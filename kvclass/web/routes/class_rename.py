"""/class/ID/rename"""

from aiohttp import web

from kvclass.changes.class_rename import RenameClass
from kvclass.formats import documents
from kvclass.model import names
from kvclass.web.http.call import Call
from kvclass.web.openapi import params
from kvclass.web.routing import Routes
from kvclass.web.writes import submit, written

routes = Routes()


@routes.change("POST", "/class/{class}/rename", params.FORCE, etag=True, body=documents.Rename)
async def rename_class(call: Call) -> web.Response:
    """Rename a class; its declarations, cancels, parameters and settings follow."""
    new = names.class_name((await call.struct(documents.Rename)).to)
    return written(call, await submit(call, RenameClass(call.class_id, new)))
