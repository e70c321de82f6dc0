"""/report/saved: reports with a name."""

from operator import itemgetter
from typing import Annotated

from aiohttp import web
from msgspec import UNSET, UnsetType

from kvclass.errors import Invalid, NotFound, OverLimit
from kvclass.formats.structs import Body, Name, told
from kvclass.model import limits, names
from kvclass.model.nodes import GROUP, HOST, Document
from kvclass.query.parser import parse, parse_stored
from kvclass.store.saved_reports import SavedReport
from kvclass.web.access import policy
from kvclass.web.http.call import Call
from kvclass.web.http.replies import page, reply
from kvclass.web.http.tables import table_reply
from kvclass.web.openapi import params
from kvclass.web.openapi.params import Param
from kvclass.web.openapi.schemas import NAME, REPORT, Schema, enum
from kvclass.web.routes.search import report_reply
from kvclass.web.routing import Routes
from kvclass.web.writes import without_revision, written

_SAVED_REPORT = Schema({
    "name": NAME, "by": [NAME], "q": str, "kind": enum("host", "group", "all"), "description": str,
}, name="SavedReport")  # fmt: skip

routes = Routes(Param("report", "", NAME, example="racks"))

_KEYS = ("name", "by", "q", "kind", "description")


class NewReport(Body):
    what = "a saved report"
    by: Annotated[list[Name], told("the fields to group by")]
    name: Name | UnsetType = UNSET
    q: str | None = None
    kind: Annotated[str | None, told("host, group or all")] = None
    description: str | None = None

    def saved_as(self, name: str) -> SavedReport:
        if self.name not in (name, UNSET):
            raise Invalid(f"the document names {self.name!r:.80}, but the URL names {name!r}")
        given = [names.plain_name(item, "a field") for item in self.by]
        fields = [each.strip() for item in given for each in item.split(",")]
        if not fields or not all(fields):
            raise Invalid("by must name the fields to group by")
        kind, description = (self.kind or HOST).lower(), self.description or ""
        if kind not in (HOST, GROUP, "all"):
            raise Invalid(f"kind must be one of host, group, all, not {kind!r:.60}")
        if len(description.encode()) > limits.COMMENT_BYTES:
            raise OverLimit(f"description is over the limit of {limits.COMMENT_BYTES} bytes")
        return SavedReport(",".join(fields), self.q or "", kind, description)


@routes.read(
    "/report/saved",
    *params.PAGING,
    access=policy.read,
    reply=[_SAVED_REPORT],
    formats="json yaml csv",
)
async def list_saved_reports(call: Call) -> web.Response:
    """List saved reports."""
    reports = await call.gateway.saved_reports.all()
    rows = [_document(name, report) for name, report in reports.items()]
    shown, headers = page(call, rows, itemgetter("name"))
    return await table_reply(call, _KEYS, shown, headers=headers)


@routes.read("/report/saved/{report}", access=policy.read, reply=_SAVED_REPORT)
async def read_saved_report(call: Call) -> web.Response:
    """Read a saved report's definition."""
    return reply(call, _document(_name(call), await _existing(call)))


@routes.read(
    "/report/saved/{report}/result",
    params.AT,
    params.ROW_LIMIT,
    params.ROW_TERMS,
    access=policy.read,
    reply=REPORT,
    formats="json yaml csv",
)
async def run_saved_report(call: Call) -> web.StreamResponse:
    """Run a saved report."""
    report = await _existing(call)
    return await report_reply(call, report.by.split(","), parse_stored(report.q), report.kind)


@routes.write(
    "PUT", "/report/saved/{report}", body=Schema(NewReport, examples=[{"by": ["rack"]}]), status=201
)
async def save_report(call: Call) -> web.Response:
    """Save a report under a name."""
    name = _name(call)
    report = (await call.struct(NewReport)).saved_as(name)
    result = await without_revision(call)
    # Running it once refuses exactly what a later run would.
    await report_reply(call, report.by.split(","), parse(report.q), report.kind)
    before = await call.gateway.saved_reports.get(name)
    if not call.dry_run:  # Even if it is the same, since the replicas may not have it yet.
        await call.gateway.saved_reports.put(name, report)
    return written(call, result, changed=report != before, created=before is None)


@routes.write("DELETE", "/report/saved/{report}")
async def delete_saved_report(call: Call) -> web.Response:
    """Remove a saved report."""
    name, reports = _name(call), call.gateway.saved_reports
    remove = reports.exists if call.dry_run else reports.delete
    result = await without_revision(call)
    if not await remove(name):
        raise _missing(name)
    return written(call, result)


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
