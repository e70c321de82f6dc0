"""Queues and jobs through their routes alone. Nothing here runs a handler."""

import hashlib
import json


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def store_file(admin, data):
    return admin.put(f"/handler/{sha256(data)}", raw=data).ok()["sha256"]


def define(admin, name, code=None, **settings):
    """Its one handler holds `code`, or else the queue's name."""
    file = {"path": "10-a.py", "sha256": store_file(admin, (code or name).encode())}
    manifest = {"handler": ["10-a.py"], "file": [file | {"executable": False}]}
    stored = store_file(admin, json.dumps(manifest).encode())
    return admin.put(f"/queue/{name}", {"when": "class:app", "manifest": stored, **settings})


def start(admin, queue, host="web1", check=False):
    return admin.post(f"/queue/{queue}/run", {"host": [host], "check": check}).ok()["job"][0]


def claim(worker, **terms):
    return worker.post("/work/claim", {"worker": "w", "count": 10, **terms}).ok()["job"]


def running_job(admin, worker, check=False, **settings):
    define(admin, "dns", **settings).ok()
    start(admin, "dns", check=check)
    (job,) = claim(worker)
    return job


def passed(job, /, **outputs):
    row = {"name": "10-a.py", "status": "PASSED", "message": "", "output": "", "seconds": 0.1}
    lease = {"job_id": job["job_id"], "lease": job["lease"]}
    return {**lease, "status": "PASSED", "handler": [row], "outputs": outputs}


def report(worker, *reports):
    return worker.post("/work/report", {"worker": "w", "report": reports}).ok()["lost"]
