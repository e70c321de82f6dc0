import pytest

from tests.runs.support import edit, load, looked_up, state
from tests.support import wait_until

REPORT = "--- !ruby/object:Puppet::Transaction::Report\nhost: web1\nstatus: unchanged\n"
APPLYING = "metrics: {time: {values: [[catalog_application, Applying, %s]]}}\n"


@pytest.mark.parametrize(
    ("cached", "expected"),
    [
        ("not_used", {"applied"}),
        ("explicitly_requested", {"behind"}),
        ("on_failure", {"behind", "failing"}),
    ],
)
def test_a_cached_catalog_is_never_applied(gateway, cached, expected):
    load(gateway), looked_up(gateway)
    gateway.post("/puppet/report", raw=f"{REPORT}cached_catalog_status: {cached}\n").ok()
    assert state(gateway) == expected


def test_only_a_lookup_for_puppet_before_the_catalog_was_applied_counts(gateway):
    load(gateway)
    assert gateway.post("/puppet/report", raw=REPORT).ok()["stale"]
    revision = looked_up(gateway)
    assert gateway.post("/puppet/report", raw=REPORT + APPLYING % 60).ok()["stale"]
    edit(gateway, "b")
    gateway.get("/cfengine/web1"), gateway.get("/enc/web1", dry_run="true")
    assert gateway.post("/puppet/report", raw=REPORT).ok()["revision"] == revision
    assert state(gateway) == {"behind"}


def test_a_stale_answer_is_never_applied(start_gateway, redis_server):
    gateway = start_gateway()
    load(gateway), looked_up(gateway)
    redis_server.kill()
    assert gateway.get("/enc/web1").headers["X-Kvclass-Stale"]
    redis_server.start()
    wait_until(lambda: gateway.get("/node/web1").status == 200, "the store")
    assert gateway.post("/puppet/report", raw=REPORT).ok()["stale"]


def test_a_log_entry_may_lack_its_source_or_message(gateway):
    load(gateway)
    logs = "logs: [{level: err, message: broken}, {level: err, source: Puppet}]\n"
    gateway.post("/puppet/report", raw=REPORT + logs).ok()
    assert gateway.get("/node/web1/run").ok()[0]["message"] == "broken\nPuppet"


def test_tags_build_no_objects(gateway, tmp_path):
    load(gateway)
    tagged = f"{REPORT}x: !!python/object/apply:os.mkdir ['{tmp_path}/made']\n"
    gateway.post("/puppet/report", raw=tagged).ok()
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("", "one report"),
        ("a: [", "not YAML"),
        (b"\xff\xff", "not YAML"),
        ("host: web1", "status"),
        (REPORT + "logs: 3", "logs"),
        (REPORT + APPLYING % "nan", "catalog_application"),
        ("[" * 100_000, "nest"),
        ("[" * 99 + "]" * 99, "nested too deeply"),
        ("#" * (16 * 2**20 + 1), "limit"),
    ],
    ids=range(9),
)
def test_a_bad_report_is_refused_with_its_cause(gateway, body, cause):
    load(gateway)
    reply = gateway.post("/puppet/report", raw=body)
    assert (400 <= reply.status < 500, cause in reply.text) == (True, True), reply.text
    assert gateway.get("/node/web1/run").ok() == []
