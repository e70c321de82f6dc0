"""Reads the report of a run: kvclass's own, or the one that Puppet's `reports = http` posts."""

from typing import Annotated, Any, Literal, NamedTuple

import msgspec
import yaml

from kvclass.errors import Invalid, Malformed, OverLimit
from kvclass.formats.structs import told
from kvclass.model import limits, names
from kvclass.model.runs import FAILED, Run

_ERROR_LEVELS = ("err", "alert", "emerg", "crit")
_CUT = " [cut]"
_LONGEST_SECONDS = 30 * 86_400
Status = Literal["changed", "unchanged", "failed"]


class RunReport(msgspec.Struct, forbid_unknown_fields=True):
    """One run of a host. Only a failed or stale one may lack a revision."""

    status: Status
    revision: Annotated[int, told("its lookup's X-Kvclass-Revision", ge=0, le=2**53)] | None = None
    store: Annotated[str, told("its lookup's X-Kvclass-Store")] | None = None
    noop: Annotated[bool, told("whether it only tried things out")] = False
    stale: Annotated[bool, told("whether it used a cached answer or catalog")] = False
    duration: (
        Annotated[float, told("seconds from its start to this report", ge=0, le=_LONGEST_SECONDS)]
        | None
    ) = None
    failed_class: Annotated[list[str], told(f"the first {limits.FAILED_CLASSES} are kept")] = []
    message: Annotated[str, told(f"{limits.RUN_MESSAGE_BYTES} bytes are kept")] | None = None

    def run(self) -> Run:
        classes = tuple(dict.fromkeys(map(names.class_name, self.failed_class)))
        duration = None if self.duration is None else round(self.duration, 3)
        kept = classes[: limits.FAILED_CLASSES]
        message = _cut(self.message) if self.message else None
        return Run(self.status, self.revision, duration, self.noop, self.stale, kept, message)


def _cut(message: str) -> str:
    data = message.encode(errors="replace")
    if len(data) <= limits.RUN_MESSAGE_BYTES:
        return data.decode()
    return data[: limits.RUN_MESSAGE_BYTES - len(_CUT)].decode(errors="ignore") + _CUT


class _Resource(msgspec.Struct):
    failed: bool = False
    failed_to_restart: bool = False
    containment_path: list[str] | None = None


class _Log(msgspec.Struct):
    level: str = ""
    source: str | None = None
    message: str | None = None


class _Metric(msgspec.Struct):
    values: list[tuple[str, str, float]] = []


class _PuppetReport(msgspec.Struct):
    host: str
    status: Status
    noop: bool = False
    cached_catalog_status: str | None = None
    resource_statuses: dict[str, _Resource] = {}
    logs: list[_Log] = []
    metrics: dict[str, _Metric] = {}


class PuppetRun(NamedTuple):
    host: str
    run: Run  # Without a revision: Puppet does not know it.
    applying_seconds: float  # The end of the run, in which it had its catalog already.


def read_puppet_report(data: bytes) -> PuppetRun:
    try:
        given = msgspec.convert(_plain_yaml(data), _PuppetReport, strict=False)
        seconds = {name: n for name, _, n in given.metrics.get("time", _Metric()).values}
        errors = [log for log in given.logs if log.level.lstrip(":") in _ERROR_LEVELS]
        failed = [
            it for it in given.resource_statuses.values() if it.failed or it.failed_to_restart
        ]
        cached = given.cached_catalog_status
        report = {
            "status": FAILED if failed or cached == "on_failure" else given.status,
            "noop": given.noop,
            "stale": cached == "explicitly_requested",
            "duration": seconds.get("total"),
            "failed_class": [name for it in failed for name in _class_of(it)],
            "message": "\n".join(
                ": ".join(filter(None, (log.source, log.message))) for log in errors
            ),
        }
        run = msgspec.convert(report, RunReport).run()
    except msgspec.ValidationError as error:
        raise Invalid(f"this is not a Puppet report: {error!s:.300}") from None
    if not 0 <= (applying := seconds.get("catalog_application", 0)) <= _LONGEST_SECONDS:
        raise Invalid(f"the report's catalog_application time cannot be {applying}")
    return PuppetRun(names.node_id(given.host), run, applying)


def _class_of(resource: _Resource) -> list[str]:
    """The innermost. Stages and resources have brackets."""
    return [step.lower() for step in resource.containment_path or () if "[" not in step][-1:]


def _plain_yaml(data: bytes) -> Any:
    """Hashes, lists, text and null, from the parser's events: no tag is ever looked at.

    Aliases stand only for text and for lists of text, so they cannot multiply the work.
    """
    open_lists: list[list[Any]] = [[]]
    open_anchors: list[str | None] = []
    anchored: dict[str | None, Any] = {}
    try:
        for count, event in enumerate(yaml.parse(data, yaml.CSafeLoader)):
            if count > limits.RUN_REPORT_VALUES:
                raise OverLimit(f"the report is over the limit of {count - 1:,} values")
            if isinstance(event, yaml.CollectionStartEvent):
                if len(open_lists) > limits.VALUE_NESTING * 2:
                    raise OverLimit("the report is nested too deeply")
                open_lists.append([])
                open_anchors.append(event.anchor)
            elif isinstance(event, yaml.CollectionEndEvent):
                items, anchor = open_lists.pop(), open_anchors.pop()
                is_hash = isinstance(event, yaml.MappingEndEvent)
                pairs = zip(items[::2], items[1::2], strict=True)
                value = {k: v for k, v in pairs if isinstance(k, str)} if is_hash else items
                open_lists[-1].append(value)
                if anchor and len(items) < 100 and all(isinstance(it, str) for it in items):
                    anchored[anchor] = value
            elif isinstance(event, yaml.ScalarEvent):
                is_null = event.value in ("", "~", "null") and not event.style
                open_lists[-1].append(None if is_null else event.value)
                if event.anchor:
                    anchored[event.anchor] = event.value[: limits.RUN_MESSAGE_BYTES]
            elif isinstance(event, yaml.AliasEvent):
                open_lists[-1].append(anchored.get(event.anchor, {}))
    except yaml.YAMLError as error:
        raise Malformed(f"the report is not YAML: {' '.join(str(error).split()):.300}") from None
    if len(open_lists[0]) != 1:
        raise Malformed("the body must hold one report")
    return open_lists[0][0]
