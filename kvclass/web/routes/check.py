"""/check: whether the store's indexes agree with its declarations, and their repair."""

from aiohttp import web

from kvclass.analysis import check
from kvclass.changes.base import Result
from kvclass.history.preview import nothing
from kvclass.inheritance.graph import Graph
from kvclass.model.nodes import Document
from kvclass.store.records import Note, Position
from kvclass.web.access import policy
from kvclass.web.http.call import Call
from kvclass.web.http.replies import reply
from kvclass.web.openapi.schemas import COUNT, WRITTEN, Schema, all_of
from kvclass.web.routing import Routes
from kvclass.web.writes import options_of, written

_CHECKED = Schema({"revision": COUNT, "nodes": COUNT, "problem": [str]}, name="Checked")

routes = Routes()

_MOST_PROBLEMS = 100


@routes.read("/check", access=policy.read, reply=_CHECKED)
async def check_store(call: Call) -> web.Response:
    """Compare the store's indexes with its declarations."""
    return reply(call, _document(call, await check.check(call.gateway.follower)))


@routes.write("POST", "/check", reply=all_of(_CHECKED, WRITTEN, {"repaired": COUNT}))
async def repair_store(call: Call) -> web.Response:
    """Repair the store's indexes."""
    options, follower, repaired = options_of(call), call.gateway.follower, 0
    if call.dry_run:
        report = await check.check(follower)
    else:
        note = Note(call.who.name, options.comment, options.change_id, admin=True)
        repaired, report = await check.repair(follower, note)
        if any(problem.blocks_repair for problem in report.problems):
            call.warnings.append("no repair can be made until all declarations can be read")
    # A repair follows the declarations, so it changes no host's entry.
    effect = (
        nothing(follower.replica.graph if follower.replica else Graph()) if call.dry_run else None
    )
    result = Result(Position(report.revision, ""), repaired > 0, effect=effect)
    return written(call, result, repaired=repaired, **_document(call, report))


def _document(call: Call, report: check.Report) -> Document:
    call.revision = report.revision
    sentences = [_printable(problem.sentence) for problem in report.problems[:_MOST_PROBLEMS]]
    if more := len(report.problems) - len(sentences):
        sentences.append(f"and {more} more")
    return {"revision": report.revision, "nodes": report.nodes, "problem": sentences}


def _printable(sentence: str) -> str:
    """A raw edit can put any bytes in a name."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in sentence[:1000])
