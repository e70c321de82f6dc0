"""Runs a YAML handler as a worker does, without a gateway."""

import json
from types import SimpleNamespace

from kvclass.jobs.configurators import check_handler
from kvclass.jobs.worker.tasks import run_job
from tests.jobs.support import write_queue


def as_text(handler):
    return handler if isinstance(handler, str) else json.dumps(handler)


def mistakes(handler):
    return "\n".join(check_handler("10.yaml", as_text(handler).encode()))


def entry(**attribute):
    return {"node_id": "web1", "parent": [], "class": ["ntp", "web"], "attribute": attribute}


def run(folder, handler, attribute=None, files=None, **job):
    """Gives the last handler's report, with the job's outputs."""
    files = {"10.yaml": handler, **(files or {})}
    write_queue(folder, {name: as_text(text) for name, text in files.items()})
    job = {
        "job_id": "7",
        "lease": "lease",
        "queue": "test",
        "host": "web1",
        "event": "enter",
        "revision": 3,
        "before": None,
        "after": entry(**(attribute or {})),
        "attempt": 1,
        "dry_run": False,
        "timeout": 20,
        **job,
    }
    report = run_job(job, folder, sorted(name for name in files if name[0].isdigit()), None)
    return SimpleNamespace(**report["handler"][-1], outputs=report.get("outputs", {}))


def outputs(*arguments, **keywords):
    report = run(*arguments, **keywords)
    assert report.status == "PASSED", report
    return report.outputs


def failure(*arguments, **keywords):
    report = run(*arguments, **keywords)
    assert (report.status, report.outputs) == ("FAILED", {}), report
    return report.message
