"""Reads what workers send."""

import json
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from kvclass.errors import Invalid, KvclassError, Malformed, OverLimit
from kvclass.formats import documents, reading
from kvclass.jobs import limits
from kvclass.jobs.settings import check_queue_name
from kvclass.jobs.shapes import HandlerReport, Report
from kvclass.model import names, values
from kvclass.model.nodes import Document
from kvclass.model.values import Json

T = TypeVar("T")

_CUT = "[cut]"
_MOST = 10**9


class Claim(NamedTuple):
    worker: str
    jobs: int
    wait: float
    queues: list[str]
    local: bool


class Reports(NamedTuple):
    worker: str
    reports: list[Report]
    extend: list[Document]
    release: list[Document]


def read_claim(document: Json) -> Claim:
    documents.expect_keys(document, ("worker", "count", "wait", "queue", "local"), "a claim")
    count = document.get("count", 1)
    if type(count) is not int or not 1 <= count <= _MOST:
        raise Invalid(f"count must be a whole number from 1 up, not {count!r:.60}")
    return Claim(
        _worker(document),
        count,
        min(_seconds(document, "wait"), limits.WAIT_SECONDS),
        _list(document, "queue", lambda it: check_queue_name(names.plain_name(it, "a queue"))),
        bool(documents.optional_flag(document, "local")),
    )


def read_reports(data: bytes) -> Reports:
    """Not by the usual reader, which would refuse all reports for one bad value in one."""
    try:
        document = json.loads(data)
    except RecursionError:
        raise Malformed("the body is nested too deeply") from None
    except ValueError:
        document = reading.parse(data, text_keys=("job_id", "lease", "worker")).value
    documents.expect_keys(document, ("worker", "report", "extend", "release"), "the body")
    return Reports(
        _worker(document),
        _list(document, "report", _report),
        _list(document, "extend", _lease),
        _list(document, "release", _lease),
    )


def with_outputs_refused(report: Report, error: KvclassError) -> Report:
    handlers = report["handler"]
    if report["status"] == "PASSED":
        message = _cut(f"the outputs were refused: {error.detail}", limits.MESSAGE_BYTES)
        row = HandlerReport(name="outputs", status="FAILED", message=message, output="", seconds=0)
        handlers = [*handlers, row]
    return Report(job_id=report["job_id"], lease=report["lease"], status="FAILED", handler=handlers)


def _report(given: Json) -> Report:
    documents.expect_keys(given, Report.__annotations__, "a report")
    rows = _list(given, "handler", lambda row: row, limits.HANDLERS)
    room = min(limits.HANDLER_OUTPUT_BYTES, limits.JOB_OUTPUT_BYTES // max(len(rows), 1))
    report = Report(
        job_id=names.plain_name(given.get("job_id"), "job_id"),
        lease=names.plain_name(given.get("lease"), "lease"),
        status=_status(given),
        handler=[_handler(row, room) for row in rows],
    )
    try:
        if given.get("outputs") is not None:
            report["outputs"] = _outputs(given["outputs"])
    except Invalid as error:
        return with_outputs_refused(report, error)
    return report


def _outputs(given: Json) -> dict[str, Json]:
    if not isinstance(given, dict):
        raise Invalid("outputs must be a mapping of attributes")
    for name, value in given.items():
        values.check(value, names.attribute_name(name))
    if len(values.text(given).encode()) > limits.OUTPUTS_BYTES:
        raise OverLimit(f"they are over the limit of {limits.OUTPUTS_BYTES // 1024} KiB")
    return given


def _handler(given: Json, room: int) -> HandlerReport:
    documents.expect_keys(given, HandlerReport.__annotations__, "a handler's report")
    return HandlerReport(
        name=_cut(_text(given, "name"), limits.MESSAGE_BYTES),
        status=_status(given),
        message=_cut(_text(given, "message"), limits.MESSAGE_BYTES),
        output=_cut(_text(given, "output"), room),
        seconds=_seconds(given, "seconds"),
    )


def _cut(text: str, most: int) -> str:
    """Keeps both ends: one says what was run, and the other how it ended."""
    data = text.encode(errors="replace")
    if len(data) > most:
        half = (most - len(_CUT)) // 2
        data = data[:half] + _CUT.encode() + data[-half:]
    return data.decode(errors="ignore")


def _lease(given: Json) -> Document:
    documents.expect_keys(given, ("job_id", "lease"), "a lease")
    return {key: names.plain_name(given.get(key), key) for key in ("job_id", "lease")}


def _worker(document: Document) -> str:
    return names.plain_name(document.get("worker", ""), "the worker's name")


def _list(
    document: Document, key: str, read: Callable[[Json], T], most: int = limits.REPORT_ITEMS
) -> list[T]:
    items = documents.one_or_list(document.get(key))
    if len(items) > most:
        raise OverLimit(f"{key} is over the limit of {most:,} items")
    return [read(item) for item in items]


def _status(document: Document) -> Json:
    if (status := document.get("status")) not in ("PASSED", "FAILED"):
        raise Invalid(f"status must be PASSED or FAILED, not {status!r:.60}")
    return status


def _text(document: Document, key: str) -> str:
    if not isinstance(text := document.get(key, ""), str):
        raise Invalid(f"{key} must be text, not {text!r:.60}")
    return text


def _seconds(document: Document, key: str) -> float:
    given: float = document.get(key, 0)
    if type(given) not in (int, float) or not 0 <= given <= _MOST:
        raise Invalid(f"{key} must be a number of seconds from 0 up, not {given!r:.60}")
    return given
