"""The routes, with the test in the place of a worker."""

import contextlib
import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from kvclass.access.secrets import REDACTED
from tests import checks
from tests.access.office import holder
from tests.checks import declared
from tests.jobs.by_http import claim, define, passed, report, running_job, sha256, start, store_file
from tests.support import Gateway, RedisServer, wait_until

SECRET = "hunter2"
FLEET = [
    {"attribute_id": "pw", "sensitive": True},
    {"node_id": "web", "kind": "group", "class": ["app"], "attribute": {"site": "lon"}},
    {"node_id": "web1", "parent": "web", "attribute": {"pw": SECRET, "old": 1}, "unset": ["site"]},
    {"node_id": "web2", "parent": "web"},
    {"node_id": "db1"},
]


@pytest.fixture(scope="module")
def _site():
    with (
        contextlib.closing(RedisServer()) as server,
        contextlib.closing(Gateway("--redis", server.url)) as gateway,
    ):
        admin = holder(gateway, "root", "admin")
        scopes = ("read", "worker", "worker:dns*")
        yield admin, {scope: holder(admin, scope, scope) for scope in scopes}, server


@pytest.fixture
def admin(_site):
    admin = _site[0]
    admin.delete("/freeze").ok()
    for queue in admin.get("/queue").ok():
        admin.delete(f"/queue/{queue['name']}").ok()
    admin.load(*FLEET, {"attribute_id": "old", "sensitive": False})
    return admin


@pytest.fixture
def worker(_site):
    return _site[1]["worker"]


@pytest.fixture
def reader(_site):
    return _site[1]["read"]


def refusal(reply):
    return reply.status, reply.json()["code"]


def revision(admin):
    return int(admin.get("/node").headers["X-Kvclass-Revision"])


def test_a_file_must_have_its_hash_and_size(admin):
    assert refusal(admin.put(f"/handler/{sha256(b'a')}", raw=b"b")) == (422, "invalid")
    assert admin.get(f"/handler/{sha256(b'b')}").status == 404
    assert admin.get("/handler/abc").status == 422
    too_long = {"Content-Length": str(17 * 2**20)}
    assert admin.put(f"/handler/{sha256(b'a')}", headers=too_long).status == 413
    assert admin.get(f"/handler/{store_file(admin, bytes(range(256)))}").body == bytes(range(256))


def test_a_queue_needs_its_files(admin):
    reply = admin.put("/queue/dns", {"when": "class:app", "manifest": sha256(b"none")})
    assert (reply.status, reply.json()["missing"]) == (422, [sha256(b"none")])
    assert define(admin, "dns").status == 201
    assert define(admin, "dns").ok()["changed"] is False
    assert define(admin, "dns", retries=5).ok()["changed"] is True


def test_a_worker_gets_only_the_files_and_jobs_of_its_queues(admin, worker, _site):
    narrow = _site[1]["worker:dns*"]
    for name in ("dns", "lb", "vault"):
        define(admin, name, remote=name != "vault").ok()
        start(admin, name)

    def files_for(caller):
        names = ("dns", "lb", "vault")
        return [n for n in names if caller.get(f"/handler/{sha256(n.encode())}").status == 200]

    assert files_for(narrow) == ["dns"]
    assert files_for(worker) == ["dns", "lb"]
    assert narrow.post("/work/claim", {"worker": "w", "queue": ["lb"]}).status == 403
    assert worker.post("/work/claim", {"worker": "w", "local": True}).status == 403
    assert claim(worker, queue=["vault"]) == []
    assert [job["queue"] for job in claim(narrow)] == ["dns"]
    assert [job["queue"] for job in claim(worker)] == ["lb"]
    assert [job["queue"] for job in claim(admin, local=True)] == ["vault"]


def test_a_push_does_not_take_the_files_from_a_running_job(admin, worker):
    job = running_job(admin, worker)
    define(admin, "dns", code="newer").ok()
    assert worker.get(f"/handler/{job['manifest']}").status == 200
    assert worker.get(f"/handler/{sha256(b'dns')}").body == b"dns"


def test_a_run_takes_hosts_a_search_or_the_queues_own(admin):
    define(admin, "dns").ok()

    def hosts_of(body):
        jobs = admin.post("/queue/dns/run", body).ok()["job"]
        return [admin.get(f"/job/{job_id}").ok()["host"] for job_id in jobs]

    assert hosts_of({}) == ["web1", "web2"]
    assert hosts_of({"host": ["DB1", "db1"]}) == ["db1"]
    assert hosts_of({"q": "site:lon"}) == ["web2"]
    bad = [{"host": []}, {"q": " "}, {"q": "NOT sight:lon"}, {"host": ["web"]}, {"event": "x"}]
    assert [admin.post("/queue/dns/run", body).status for body in bad] == [422] * len(bad)
    assert refusal(admin.post("/queue/dns/run", max_affected=1)) == (409, "too-many-affected")
    assert admin.post("/queue/dns/run", dry_run="true").ok()["affected"] == 2
    first = admin.get("/job", limit=3)
    rest = admin.get(first.headers["Link"][1:].partition(">")[0].removeprefix(admin.url))
    assert [job["host"] for job in first.ok() + rest.ok()] == ["web2", "db1", "web2", "web1"]
    assert 'kvclass_jobs{queue="dns",status="WAITING"} 4.0' in admin.get("/metrics").text


def test_a_dry_run_changes_nothing(admin, worker):
    job = running_job(admin, worker, retries=0)
    report(worker, passed(job) | {"status": "FAILED"})

    def everything():
        return admin.get("/queue").ok(), admin.get("/job").ok()

    before, path = everything(), f"/job/{job['job_id']}"
    for route in ("DELETE /queue/dns", "POST /queue/dns/pause", f"POST {path}/retry"):
        assert admin.request(*route.split(), dry_run="true").ok()["dry_run"]
    assert admin.delete(path, dry_run="true").ok()["dry_run"]
    assert everything() == before


def test_a_pause_holds_jobs_until_it_is_confirmed(admin, worker):
    define(admin, "dns").ok()
    admin.post("/queue/dns/pause", comment="lunch").ok()
    start(admin, "dns")
    assert admin.get("/queue/dns").ok()["paused"]["reason"] == "paused by root: lunch"
    assert claim(worker) == []
    assert admin.post("/queue/dns/confirm").ok()["jobs"] == 1
    assert len(claim(worker)) == 1


def test_outputs_are_one_revision_however_often_they_are_sent(admin, worker):
    job, before = running_job(admin, worker, on=["change"]), revision(admin)
    sent = passed(job, ip="10.0.0.1", site="ams", old=None, never=None)
    assert report(worker, sent) == report(worker, sent) == []
    assert revision(admin) == before + 1
    assert declared(admin, "web1")["attribute"] == {"ip": "10.0.0.1", "pw": SECRET, "site": "ams"}
    entry = admin.get(f"/history/{before + 1}").ok()
    assert entry["actor"] == f"job:{job['job_id']}"
    assert entry["comment"] == f"Outputs of job {job['job_id']} in the queue dns"
    assert [item["node_id"] for item in entry["change"]] == ["web1"]
    admin.put("/node/web2/attribute/later", 1).ok()
    assert [each["host"] for each in claim(worker, wait=10)] == ["web2"]  # And no loop on web1.


def test_outputs_outlive_a_gateway_that_dies_while_writing_them(start_gateway, redis_server):
    gateway, count = start_gateway(), 500
    gateway.load(*({"node_id": f"h{n}", "class": ["app"]} for n in range(count)))
    define(gateway, "dns").ok()
    gateway.post("/queue/dns/run").ok()
    sent = [passed(job, ip=job["host"]) for job in claim(gateway, count=count)]
    with ThreadPoolExecutor() as pool:
        reporting = pool.submit(report, gateway, *sent)
        wait_until(lambda: checks.revision(redis_server) > 1, "the first outputs")
        gateway.kill()
        assert isinstance(reporting.exception(), ConnectionError)
    other = start_gateway()
    assert report(other, *sent) == []
    assert other.get("/queue/dns").ok()["count"]["PASSED"] == count
    assert len(other.get("/attribute/ip").ok()["value"]) == count
    assert revision(other) == 1 + count


def test_outputs_that_the_host_has_already_make_no_revision(admin, worker):
    job, before = running_job(admin, worker), revision(admin)
    admin.put("/freeze").ok()
    report(worker, passed(job, old=1))
    assert (admin.get(f"/job/{job['job_id']}").ok()["status"], revision(admin)) == (
        "PASSED",
        before,
    )


@pytest.mark.parametrize("case", ["failed", "check", "other lease", "gone"])
def test_outputs_that_are_not_written(admin, worker, case):
    job = running_job(admin, worker, check=case == "check")
    if case == "gone":
        admin.delete("/node/web1").ok()
    changes = {"failed": {"status": "FAILED"}, "other lease": {"lease": "other"}}.get(case, {})
    before = revision(admin)
    lost = report(worker, passed(job, ip="10.0.0.1") | changes)
    assert revision(admin) == before
    assert lost == ([job["job_id"]] if case == "other lease" else [])
    assert (admin.get(f"/job/{job['job_id']}").ok()["status"] == "PASSED") == (not changes)


@pytest.mark.parametrize(
    ("outputs", "cause"),
    [
        ({"pw": "mine"}, "secrets: true"),
        ({"pw": None}, "secrets: true"),
        ({"n": 2**70}, "64 bits"),
        ({"n": float("nan")}, "not a JSON number"),
        ({"n": "\ud800"}, "surrogate"),
        ({"": 1}, "empty"),
        ({"n": REDACTED}, "marker"),
        ({"n": "x" * 300_000}, "256 KiB"),
    ],
)
def test_refused_outputs_fail_their_job_alone(admin, worker, outputs, cause):
    define(admin, "dns", retries=0).ok()
    admin.post("/queue/dns/run").ok()
    bad, good = sorted(claim(worker), key=lambda job: job["host"])
    before = declared(admin, "web1")
    assert report(worker, passed(bad, ip="1", **outputs), passed(good, ip="2")) == []
    failed = admin.get(f"/job/{bad['job_id']}").ok()
    assert failed["status"] == "FAILED"
    assert cause in failed["message"]
    assert declared(admin, "web1") == before
    assert declared(admin, "web2")["attribute"] == {"ip": "2"}


def test_outputs_do_not_reach_other_nodes(admin, worker):
    job = running_job(admin, worker, retries=0)
    admin.put("/node/db1", {"parent": "web1"}).ok()
    report(worker, passed(job, ip="1"))
    assert "db1 would inherit" in admin.get(f"/job/{job['job_id']}").ok()["message"]
    assert "ip" not in declared(admin, "web1")["attribute"]


def test_outputs_do_not_classify_a_host_that_only_sent_facts(admin, worker):
    admin.put("/node/new1/facts", {"os": "plan9"}).ok()
    define(admin, "dns").ok()
    admin.post("/queue/dns/run", {"host": "new1"}).ok()
    report(worker, passed(claim(worker)[0], ip="1"))
    assert admin.get("/enc/new1").status == 404


def test_a_freeze_stops_outputs_and_claims_even_of_an_admins_worker(admin):
    job = running_job(admin, admin, retries=0)
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(claim, admin, wait=20)
        time.sleep(0.2)
        admin.put("/freeze", comment="hands off").ok()
        start(admin, "dns", "web2")
        report(admin, passed(job, ip="1"))
        assert claim(admin, wait=0.5) == []
        assert not waiting.done()
        admin.delete("/freeze").ok()
        assert [(each["host"], each["attempt"]) for each in waiting.result()] == [("web2", 1)]
    assert "hands off" in admin.get(f"/job/{job['job_id']}").ok()["message"]
    assert "ip" not in declared(admin, "web1")["attribute"]


def test_waiting_claims_hold_no_connections_and_end_with_their_token(admin, _site):
    client, doomed = _site[2].client, holder(admin, "doomed", "worker")
    define(admin, "dns").ok()
    with ThreadPoolExecutor(100) as pool:
        body = {"worker": "w", "wait": 20}
        waiting = [pool.submit(doomed.post, "/work/claim", body) for _ in range(100)]
        time.sleep(0.5)
        assert client.info("clients")["blocked_clients"] < 5
        assert admin.get("/enc/web1").status == 200
        admin.delete("/token/doomed").ok()
        job_id = start(admin, "dns")
        assert {each.result().status for each in waiting} == {401}
    assert [(job["job_id"], job["attempt"]) for job in claim(admin, wait=5)] == [(job_id, 1)]


def test_a_worker_that_hangs_up_costs_no_attempt(admin, worker):
    define(admin, "dns").ok()
    with contextlib.closing(worker.connect()) as link:
        link.request("POST", "/work/claim", json.dumps({"worker": "w", "wait": 20}), worker.headers)
        time.sleep(0.2)
    start(admin, "dns")
    assert [job["attempt"] for job in claim(worker, wait=5)] == [1]


def test_a_stopping_gateway_answers_its_claims(start_gateway):
    gateway = start_gateway()
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(claim, gateway, wait=30)
        time.sleep(0.3)
        gateway.stop()
        assert waiting.result() == []


def test_only_admins_see_what_a_queue_with_secrets_did(admin, worker, reader):
    job = running_job(admin, worker, secrets=True)
    assert (job["after"]["attribute"]["pw"], job["secrets"]) == (SECRET, True)
    sent = passed(job, pw=f"{SECRET}-new")
    sent["handler"][0] |= {"message": SECRET, "output": SECRET}
    report(worker, sent)
    assert declared(admin, "web1")["attribute"]["pw"] == f"{SECRET}-new"
    define(admin, "dns", secrets=False).ok()
    for path in ("/job", f"/job/{job['job_id']}"):
        assert SECRET in admin.get(path).text
        assert SECRET not in json.dumps(reader.get(path).ok())


def test_a_mark_covers_jobs_made_before_it(admin, worker, reader):
    define(admin, "dns").ok()
    job_id = start(admin, "dns")
    admin.put("/attribute/old", {"sensitive": True}).ok()
    assert claim(worker)[0]["after"]["attribute"] == {}
    assert reader.get(f"/job/{job_id}").ok()["after"]["attribute"] == {"old": REDACTED}


def test_long_text_is_cut_and_not_refused(admin, worker):
    sent = passed(job := running_job(admin, worker))
    sent["handler"][0] |= {"message": "é" * 9000, "output": "first\udc80" + "é" * 10**5 + "last"}
    report(worker, sent)
    (row,) = admin.get(f"/job/{job['job_id']}").ok()["handler"]
    assert (row["output"][:6], row["output"][-4:]) == ("first?", "last")
    assert len(row["output"].encode()) <= 64 * 1024
    assert len(row["message"].encode()) <= 2000


def test_state_is_for_the_holder_of_the_lease(admin, worker):
    job = running_job(admin, worker)
    path, place = f"/work/state/{job['job_id']}", {"lease": job["lease"], "handler": "10-a.py"}
    assert worker.get(path, **place).status == 404
    worker.put(path, raw=b"\xff\0", **place).ok()
    assert worker.get(path, **place).body == b"\xff\0"
    for method in ("GET", "PUT", "DELETE"):
        assert worker.request(method, path, **place | {"lease": "other"}).status == 409
    assert job["lease"] not in admin.get("/job").text + admin.get(f"/job/{job['job_id']}").text
    worker.delete(path, **place).ok()
    assert worker.get(path, **place).status == 404
