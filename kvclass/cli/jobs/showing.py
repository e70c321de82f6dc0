"""Jobs as people read them. What a handler printed is only shown, never obeyed."""

import re
from collections.abc import Iterable

from kvclass.cli import output
from kvclass.client.shapes import Document

# Colours say nothing once they are spelled out. Any other sequence is shown as an escape.
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_LONGEST_MESSAGE = 200


def show_jobs(found: Iterable[Document]) -> None:
    headings = ["job", "queue", "host", "event", "status", "created", "message"]
    rows = (
        (
            *(job[key] for key in ("job_id", "queue", "host")),
            _event(job),
            job["status"],
            job["created"],
            _one_line(job["message"] or ""),
        )
        for job in found
    )
    output.show_table(headings, rows, empty="no jobs")


def show_job(job: Document) -> None:
    output.say(f"job {job['job_id']}: {job['status']}")
    fields = {key: job.get(key) for key in ("queue", "host")} | {"event": _event(job)}
    for key in ("revision", "attempt", "worker", "created", "started", "finished"):
        fields[key] = job.get(key)
    for key, value in fields.items():
        if value:
            output.say(f"  {key:9} {value}")
    show_work(job)


def show_work(job: Document) -> None:
    if job.get("withheld"):
        output.note("this queue is given secrets, so only an admin sees what its handlers say")
    last = (job.get("handler") or [None])[-1]
    if not last or job["message"] not in (last["message"], f"{last['name']}: {last['message']}"):
        _show_text(job["message"] or "", "  ")
    for handler in job.get("handler") or ():
        output.say(f"{handler['name']}: {handler['status']} in {handler['seconds']:.2f} s")
        _show_text(handler["message"], "  ")
        _show_text(handler.get("output") or "", "  | ")
    if outputs := job.get("outputs"):
        output.say("outputs, not written:" if job["dry_run"] else "outputs:")
        for key, value in outputs.items():
            output.say(f"  {key} = {output.value_text(value)}")


def pause_advice(name: str, paused: Document) -> str:
    return (
        f"{name} is paused since {paused['since']} ({paused['reason']}); "
        f"`kvclass queue confirm {name}` runs the jobs that it holds, and --discard drops them"
    )


def _event(job: Document) -> str:
    return f"{job['event']} (check)" if job["dry_run"] else str(job["event"])


def _lines(text: str) -> list[str]:
    return re.split(r"\r*\n", _COLOUR.sub("", text).rstrip("\r\n")) if text else []


def _show_text(text: str, prefix: str) -> None:
    for line in _lines(text):
        output.say((prefix + line.expandtabs()).rstrip(" "))


def _one_line(text: str) -> str:
    line = " ".join(_lines(text))
    return line if len(line) <= _LONGEST_MESSAGE else line[: _LONGEST_MESSAGE - 3] + "..."
