"""/report/saved: reports with a name."""

from operator import itemgetter

from aiohttp import web

from kvclass import documents, limits, names
from kvclass.errors import Invalid, NotFound, OverLimit
from kvclass.model import GROUP, HOST, Document
from kvclass.query.parser import parse, parse_stored
from kvclass.store.saved_reports import SavedReport
from kvclass.values import Json
from kvclass.web.call import Call
from kvclass.web.replies import page, reply, wants_yaml
from kvclass.web.routing import PAGING, Routes
from kvclass.web.search import report_reply
from kvclass.web.tables import table_reply

routes = Routes()

_KEYS = ("name", "by", "q", "kind", "description")


@routes.read("/report/saved", *PAGING)
async def list_saved_reports(call: Call) -> web.Response:
    reports = await call.gateway.saved_reports.all()
    rows = [_document(name, report) for name, report in reports.items()]
    shown, headers = page(call, rows, itemgetter("name"))
    return await table_reply(call, _KEYS, shown, headers=headers)


@routes.read("/report/saved/{report}")
async def read_saved_report(call: Call) -> web.Response:
    return reply(call, _document(_name(call), await _existing(call)))


@routes.read("/report/saved/{report}/result", "limit", "terms")
async def run_saved_report(call: Call) -> web.StreamResponse:
    report = await _existing(call)
    return await report_reply(call, report.by.split(","), parse_stored(report.q), report.kind)


@routes.write("PUT", "/report/saved/{report}")
async def save_report(call: Call) -> web.Response:
    name, dry_run = _name(call), _checked_dry_run(call)
    report = await call.body(lambda document: _read_report(document, name), text_keys=_KEYS)
    # Running it once refuses exactly what a later run would.
    await report_reply(call, report.by.split(","), parse(report.q), report.kind)
    before = await call.gateway.saved_reports.get(name)
    if not dry_run:  # Even if it is the same, since the replicas may not have it yet.
        await call.gateway.saved_reports.put(name, report)
    return await _written(call, changed=report != before, created=before is None)


@routes.write("DELETE", "/report/saved/{report}")
async def delete_saved_report(call: Call) -> web.Response:
    name, reports = _name(call), call.gateway.saved_reports
    remove = reports.exists if _checked_dry_run(call) else reports.delete
    await call.current()
    if not await remove(name):
        raise _missing(name)
    return await _written(call, changed=True)


def _name(call: Call) -> str:
    return names.plain_name(call.request.match_info["report"], "a report's name")


def _missing(name: str) -> NotFound:
    return NotFound(f"there is no saved report {name!r}")


async def _existing(call: Call) -> SavedReport:
    report = await call.gateway.saved_reports.get(_name(call))
    if report is None:
        raise _missing(_name(call))
    return report


def _document(name: str, report: SavedReport) -> Document:
    return {"name": name, **vars(report), "by": report.by.split(",")}


def _read_report(document: Json, name: str) -> SavedReport:
    documents.expect_keys(document, _KEYS, "a saved report")
    if document.get("name", name) != name:
        raise Invalid(f"the document names {document['name']!r:.80}, but the URL names {name!r}")
    given = [
        names.plain_name(item, "a field") for item in documents.one_or_list(document.get("by"))
    ]
    fields = [field.strip() for item in given for field in item.split(",")]
    if not fields or not all(fields):
        raise Invalid("by must name the fields to group by")
    kind = (documents.optional_text(document, "kind") or HOST).lower()
    if kind not in (HOST, GROUP, "all"):
        raise Invalid(f"kind must be one of host, group, all, not {kind!r:.60}")
    description = documents.optional_text(document, "description") or ""
    if len(description.encode()) > limits.COMMENT_BYTES:
        raise OverLimit(f"description is over the limit of {limits.COMMENT_BYTES} bytes")
    query = documents.optional_text(document, "q") or ""
    return SavedReport(",".join(fields), query, kind, description)


def _checked_dry_run(call: Call) -> bool:
    """A bad option must be refused before the write, not after."""
    wants_yaml(call)
    call.number("max_affected")
    return call.flag("dry_run")


async def _written(call: Call, *, changed: bool, created: bool = False) -> web.Response:
    document: Document = {"revision": call.revision, "changed": changed, "warning": call.warnings}
    if call.flag("dry_run"):
        hosts = len((await call.current()).graph.of_kind(HOST))
        document |= {"dry_run": True, "affected": 0, "unaffected": hosts, "difference": []}
        return reply(call, document)
    return reply(call, document, 201 if created else 200)
