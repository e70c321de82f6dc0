"""/check: whether the store's indexes agree with its declarations, and their repair."""

from aiohttp import web

from kvclass.fleet import check
from kvclass.model import Document
from kvclass.web.call import Call
from kvclass.web.replies import reply
from kvclass.web.routing import Routes
from kvclass.web.writes import note_of

routes = Routes()

_MOST_PROBLEMS = 100


@routes.read("/check")
async def check_store(call: Call) -> web.Response:
    return reply(call, _document(call, await check.check(call.gateway.follower)))


@routes.write("POST", "/check")
async def repair_store(call: Call) -> web.Response:
    note = note_of(call)
    if call.dry_run:
        report = await check.check(call.gateway.follower)
        # A repair follows the declarations, so it changes no host's entry.
        outcome = {"dry_run": True, "repaired": 0, "changed": False, "warning": [], "affected": 0}
        return reply(call, {**_document(call, report), **outcome})
    repaired, report = await check.repair(call.gateway.follower, note)
    if any(problem.blocks_repair for problem in report.problems):
        call.warnings.append("no repair can be made until all declarations can be read")
    outcome = {"repaired": repaired, "changed": repaired > 0, "warning": call.warnings}
    return reply(call, {**_document(call, report), **outcome})


def _document(call: Call, report: check.Report) -> Document:
    call.revision = report.revision
    sentences = [_printable(problem.sentence) for problem in report.problems[:_MOST_PROBLEMS]]
    if more := len(report.problems) - len(sentences):
        sentences.append(f"and {more} more")
    return {"revision": report.revision, "nodes": report.nodes, "problem": sentences}


def _printable(sentence: str) -> str:
    """A raw edit can put any bytes in a name."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in sentence[:1000])
