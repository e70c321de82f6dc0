"""Queues meet changes that end, and the policy."""

import pytest

from tests.jobs.by_http import claim, define, passed, report, running_job
from tests.jobs.test_dispatch import paused


@pytest.mark.parametrize("discard", [False, True])
def test_the_limit_holds_an_undo_only_if_the_change_had_no_jobs(gateway, store, discard):
    gateway.load(*({"node_id": f"web{n}"} for n in range(5)))
    define(gateway, "dns", limit=3).ok()
    sent = gateway.post("/class/app", until="1h", q="name:*").ok()
    assert "5 jobs" in paused(gateway, store)
    gateway.post("/queue/dns/confirm", discard=str(discard)).ok()
    if not discard:
        report(gateway, *map(passed, claim(gateway)))
    gateway.post(f"/change/{sent['change_id']}/abort").ok()
    assert bool(paused(gateway, store)) == discard
    assert [job["event"] for job in claim(gateway)] == ["leave"] * 5 * (not discard)


def test_a_jobs_outputs_are_held_to_the_policy(gateway):
    gateway.load({"node_id": "web1", "class": ["app"]})
    job = running_job(gateway, gateway)
    gateway.put("/policy", {"approve": {"node": "web*"}}).ok()
    report(gateway, passed(job, ip="10.0.0.1"))
    assert "needs approval" in gateway.get(f"/job/{job['job_id']}").text
    assert gateway.get("/node/web1").ok()["attribute"] == {}
