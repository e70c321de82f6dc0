"""Leases, order and retries, on a real Redis and on `--memory`."""

import contextlib
import time

import pytest

from tests.jobs.by_http import claim, define, passed, report, sha256, start, store_file
from tests.support import PREFIX, Gateway, RedisServer, wait_until

LEASE_SECONDS = 0.4


@pytest.fixture(scope="module", params=["redis", "memory"])
def _brief(request):
    with contextlib.ExitStack() as running:
        options = ["--memory"]
        if request.param == "redis":
            options = ["--redis", running.enter_context(contextlib.closing(RedisServer())).url]
        env = {"KVCLASS_JOB_LEASE_SECONDS": str(LEASE_SECONDS)}
        gateway = running.enter_context(contextlib.closing(Gateway(*options, env=env)))
        gateway.load(*({"node_id": name, "class": ["app"]} for name in ("web1", "web10", "web2")))
        yield gateway


@pytest.fixture
def brief(_brief):
    """A gateway whose leases are short."""
    yield _brief
    for queue in _brief.get("/queue").ok():
        _brief.delete(f"/queue/{queue['name']}").ok()


def ids(jobs):
    return [job["job_id"] for job in jobs]


def held(job):
    return {"job_id": job["job_id"], "lease": job["lease"]}


def failed(job):
    return passed(job) | {"status": "FAILED"}


def tell(gateway, **lists):
    return gateway.post("/work/report", {"worker": "w", **lists}).ok()["lost"]


def shown(gateway, job_id):
    return gateway.get(f"/job/{job_id}").ok()


def test_a_hosts_jobs_run_in_order_beside_other_hosts(brief):
    define(brief, "dns").ok()
    first, second, third = (start(brief, "dns") for _ in range(3))
    other = start(brief, "dns", "web10")
    jobs = claim(brief)
    assert ids(jobs) == [first, other]
    assert report(brief, *map(passed, jobs)) == []
    assert report(brief, *map(passed, jobs)) == []
    brief.delete(f"/job/{second}").ok()
    assert ids(claim(brief)) == [third]
    counts = {"WAITING": 0, "RUNNING": 1, "PASSED": 2, "FAILED": 0}
    assert brief.get("/queue/dns").ok()["count"] == counts


def test_a_failed_job_is_tried_again_later_and_then_holds_its_host(brief):
    define(brief, "dns", retries=1).ok()
    first, second = start(brief, "dns"), start(brief, "dns")
    report(brief, *map(failed, claim(brief)))
    assert shown(brief, first)["status"] == "WAITING"
    (job,) = claim(brief, wait=10)
    assert (job["job_id"], job["attempt"]) == (first, 2)
    report(brief, failed(job))
    assert shown(brief, first)["status"] == "FAILED"
    assert claim(brief) == []
    assert brief.post(f"/job/{second}/retry").status == 409
    brief.post(f"/job/{first}/retry").ok()
    report(brief, *map(passed, claim(brief)))
    assert ids(claim(brief)) == [second]


def test_a_failed_dry_run_holds_nothing(brief):
    define(brief, "dns").ok()
    checking, real = start(brief, "dns", check=True), start(brief, "dns")
    report(brief, *map(failed, claim(brief)))
    assert shown(brief, checking)["status"] == "FAILED"
    assert brief.post(f"/job/{checking}/retry").status == 409
    assert ids(claim(brief)) == [real]


def test_a_lease_lasts_while_it_is_extended_and_no_longer(brief):
    define(brief, "dns", retries=0).ok()
    start(brief, "dns")
    (job,) = claim(brief)
    time.sleep(LEASE_SECONDS * 1.2)
    assert tell(brief, extend=[held(job)]) == []
    assert claim(brief) == []
    (again,) = claim(brief, wait=10)
    assert (again["job_id"], again["attempt"]) == (job["job_id"], 2)
    assert tell(brief, extend=[held(job)]) == report(brief, passed(job)) == ids([job])
    assert tell(brief, release=[held(again)]) == []
    assert [job["attempt"] for job in claim(brief)] == [2]


def test_a_job_that_kills_its_workers_fails_alone(start_gateway):
    gateway = start_gateway(env={"KVCLASS_JOB_LEASE_SECONDS": "0.001"})
    gateway.load({"node_id": "web1"}, {"node_id": "web2"})
    define(gateway, "dns", retries=0).ok()
    deadly, healthy = start(gateway, "dns"), start(gateway, "dns", "web2")
    while jobs := claim(gateway, wait=0.1):
        if deadly not in ids(jobs):
            report(gateway, *map(passed, jobs))
        time.sleep(0.005)
    assert shown(gateway, healthy)["status"] == "PASSED"
    job = shown(gateway, deadly)
    assert (job["status"], job["attempt"]) == ("FAILED", 9)
    assert "stopped answering" in job["message"]


def test_listing_filters_and_pages(brief):
    define(brief, "dns").ok()
    define(brief, "lb").ok()
    made = [start(brief, queue, host) for host in ("web1", "web10") for queue in ("dns", "lb")]
    brief.post("/queue/dns/pause").ok()
    report(brief, *map(passed, claim(brief)))

    def listed(**filters):
        return [made.index(job_id) for job_id in ids(brief.get("/job", **filters).ok())]

    assert listed() == [3, 2, 1, 0]
    assert listed(queue="dns") == listed(status="WAITING") == [2, 0]
    assert listed(host="web1") == [1, 0]
    assert listed(host="web10", queue="lb") == listed(host="web10", status="PASSED") == [3]
    assert listed(limit=2, before=made[3]) == [2, 1]
    assert listed(host="web1", before=made[1]) == [0]
    assert f"before={made[2]}" in brief.get("/job", limit=2).headers["Link"]


def test_a_change_makes_a_job(brief):
    define(brief, "dns").ok()
    brief.load({"node_id": "web2", "class": ["app"], "attribute": {"big": 2**62, "none": []}})
    (job,) = claim(brief, wait=10)
    assert (job["event"], job["after"]["attribute"]) == ("change", {"big": 2**62, "none": []})


def test_a_deleted_queue_leaves_no_jobs_behind(gateway, store):
    define(gateway, "dns", limit=1000).ok()
    gateway.load(*({"node_id": f"web{n}", "class": ["app"]} for n in range(600)))
    wait_until(lambda: gateway.get("/queue/dns").ok()["count"]["WAITING"] == 600, "the jobs")
    report(gateway, *map(passed, claim(gateway)[:5]))
    gateway.delete("/queue/dns").ok()
    left = {key.split(":")[2] for key in store.client.scan_iter(f"{PREFIX}:jobs:*")}
    assert left <= {"meta", "files", "loose_files", "dispatcher"}
    assert not store.client.exists(f"{PREFIX}:cursors")


def test_files_that_no_queue_uses_go_after_a_while(gateway, store):
    define(gateway, "dns", "old").ok()
    define(gateway, "dns", "new").ok()
    loose = f"{PREFIX}:jobs:loose_files"
    store.client.zadd(loose, dict.fromkeys(store.client.zrange(loose, 0, -1), 0))
    store_file(gateway, b"on its way")
    found = [gateway.get(f"/handler/{sha256(data)}") for data in (b"old", b"new", b"on its way")]
    assert [reply.status for reply in found] == [404, 200, 200]


def test_the_jobs_that_passed_first_make_room(gateway, store):
    gateway.load({"node_id": "web1"})
    define(gateway, "dns").ok()
    made = [start(gateway, "dns") for _ in range(3)]
    report(gateway, *map(passed, claim(gateway)))
    report(gateway, *map(passed, claim(gateway)))
    store.client.hset(f"{PREFIX}:jobs:ended_bytes", "dns", 64 * 1024 * 1024)
    report(gateway, *map(passed, claim(gateway)))
    assert ids(gateway.get("/job").ok()) == [made[2], made[1]]
    assert store.client.hlen(f"{PREFIX}:jobs:packs") == 2
