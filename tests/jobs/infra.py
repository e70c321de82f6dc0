"""What the tests of the Ansible and Terraform configurators share."""

import uuid

from kvclass.jobs.configurators import check_handler
from kvclass.jobs.worker.tasks import run_job
from tests.jobs.support import write_queue

TRICKY = {"shell": "$(touch x); rm y", "jinja": "{{ 6*7 }}", "hcl": "${x} %{ if y }"}


def mistakes(text):
    return "\n".join(check_handler("10.yaml", text.encode()))


def run_alone(folder, files, attribute=None, **changes):
    """The report on a queue's handlers, for those that need no gateway."""
    entry = {"node_id": "web1", "parent": ["ams"], "class": ["app::web"]}
    job = {
        **{"job_id": "1", "lease": uuid.uuid4().hex, "queue": "q", "host": "web1", "revision": 1},
        **{"event": "enter", "attempt": 1, "dry_run": False, "timeout": 120, "before": None},
        "after": {**entry, "attribute": attribute or {}},
        **changes,
    }
    handlers = sorted(name for name in files if name[0].isdigit())
    report = run_job(job, write_queue(folder, files), handlers, None)
    return {**report["handler"][-1], "outputs": report.get("outputs")}
