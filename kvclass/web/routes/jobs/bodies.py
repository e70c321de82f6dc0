"""Reads what workers send."""

import json
from typing import Annotated, Any, Literal, NamedTuple

from msgspec import Meta, field

from kvclass.errors import Invalid, KvclassError, Malformed, OverLimit
from kvclass.formats import reading
from kvclass.formats.structs import Body, Name, told
from kvclass.jobs import limits
from kvclass.jobs.settings import check_queue_name
from kvclass.jobs.shapes import HandlerReport, Report
from kvclass.model import names, values
from kvclass.model.nodes import Document
from kvclass.model.values import Json

_CUT = "[cut]"
_ITEMS = Meta(max_length=limits.REPORT_ITEMS)

Seconds = Annotated[float, Meta(ge=0, le=10**9)]
Outcome = Literal["PASSED", "FAILED"]


class _FromWorker(Body):
    worker: Name

    def __post_init__(self) -> None:
        names.plain_name(self.worker, "the worker's name")


class Claim(_FromWorker):
    what = "a claim"
    jobs: Annotated[int, Meta(ge=1, le=10**9)] = field(default=1, name="count")
    wait: Seconds = 0
    queues: Annotated[list[Name], _ITEMS] = field(default_factory=list, name="queue")
    local: bool | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.wait = min(self.wait, limits.WAIT_SECONDS)
        for name in self.queues:
            check_queue_name(names.plain_name(name, "a queue"))


class Lease(Body):
    what = "a lease"
    job_id: Name
    lease: Name

    def document(self) -> Document:
        return {key: names.plain_name(getattr(self, key), key) for key in ("job_id", "lease")}


class HandlerResult(Body):
    what = "a handler's report"
    checks_text = False  # A handler may print anything.
    status: Outcome
    name: str = ""
    message: str = ""
    output: str = ""
    seconds: Seconds = 0

    def cut_to(self, room: int) -> HandlerReport:
        return HandlerReport(
            name=_cut(self.name, limits.MESSAGE_BYTES),
            status=self.status,
            message=_cut(self.message, limits.MESSAGE_BYTES),
            output=_cut(self.output, room),
            seconds=self.seconds,
        )


class JobReport(Lease):
    what = "a report"
    checks_text = False
    status: Outcome
    handler: Annotated[list[HandlerResult], Meta(max_length=limits.HANDLERS)] = field(
        default_factory=list
    )
    outputs: Annotated[Any, told("attributes for the host; bad ones fail only this job")] = None

    def report(self) -> Report:
        share = limits.JOB_OUTPUT_BYTES // max(len(self.handler), 1)
        rows = [row.cut_to(min(limits.HANDLER_OUTPUT_BYTES, share)) for row in self.handler]
        job_id, lease = self.document().values()
        report = Report(job_id=job_id, lease=lease, status=self.status, handler=rows)
        try:
            if self.outputs is not None:
                report["outputs"] = _outputs(self.outputs)
        except Invalid as error:
            return with_outputs_refused(report, error)
        return report


class WorkReport(_FromWorker):
    report: Annotated[list[JobReport], _ITEMS] = field(default_factory=list)
    extend: Annotated[list[Lease], _ITEMS] = field(default_factory=list)
    release: Annotated[list[Lease], _ITEMS] = field(default_factory=list)


class Reports(NamedTuple):
    worker: str
    reports: list[Report]
    extend: list[Document]
    release: list[Document]


def read_reports(data: bytes) -> Reports:
    """Not by the usual reader, which would refuse all reports for one bad value in one."""
    try:
        document = json.loads(data)
    except RecursionError:
        raise Malformed("the body is nested too deeply") from None
    except ValueError:
        document = reading.parse(data, text_keys=("job_id", "lease", "worker")).value
    sent = WorkReport.read(document)
    extend, release = ([each.document() for each in them] for them in (sent.extend, sent.release))
    return Reports(sent.worker, [each.report() for each in sent.report], extend, release)


def with_outputs_refused(report: Report, error: KvclassError) -> Report:
    handlers = report["handler"]
    if report["status"] == "PASSED":
        message = _cut(f"the outputs were refused: {error.detail}", limits.MESSAGE_BYTES)
        row = HandlerReport(name="outputs", status="FAILED", message=message, output="", seconds=0)
        handlers = [*handlers, row]
    return Report(job_id=report["job_id"], lease=report["lease"], status="FAILED", handler=handlers)


def _outputs(given: Json) -> dict[str, Json]:
    if not isinstance(given, dict):
        raise Invalid("outputs must be a mapping of attributes")
    for name, value in given.items():
        values.check(value, names.attribute_name(name))
    if len(values.text(given).encode()) > limits.OUTPUTS_BYTES:
        raise OverLimit(f"they are over the limit of {limits.OUTPUTS_BYTES // 1024} KiB")
    return given


def _cut(text: str, most: int) -> str:
    """Keeps both ends: one says what was run, and the other how it ended."""
    data = text.encode(errors="replace")
    if len(data) > most:
        half = (most - len(_CUT)) // 2
        data = data[:half] + _CUT.encode() + data[-half:]
    return data.decode(errors="ignore")
