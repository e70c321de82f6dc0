from concurrent.futures import ThreadPoolExecutor

import pytest

from kvclass.query.format_1 import respelled
from tests.access.office import holder
from tests.jobs.by_http import define
from tests.runs.support import converge, edit, found, load, looked_up, report, state
from tests.support import PREFIX, wait_until


@pytest.fixture
def site(gateway):
    load(gateway)
    return gateway


def test_the_last_twenty_are_kept_and_make_no_revision(site):
    revision = looked_up(site)
    for number in range(22):
        report(site, revision=revision, duration=number)
    report(site, status="failed", failed_class=["::ntp"], message="é" * 900)
    runs = site.get("/node/web1/run").ok()
    assert [run["duration"] for run in runs] == [None, *range(21, 2, -1)]
    assert runs[0]["failed_class"] == ["ntp"]
    assert runs[0]["message"] == "é" * 509 + " [cut]"
    assert looked_up(site) == revision


@pytest.mark.parametrize(
    ("host", "body", "status", "cause"),
    [
        ("web1", {"status": "changed"}, 422, "needs revision"),
        ("web1", {"status": "fine"}, 422, "changed, unchanged, failed"),
        ("web1", {"status": "failed", "revison": 1}, 422, "revison"),
        ("web1", {"status": "failed", "duration": -1}, 422, "duration"),
        ("web1", {"status": "failed", "message": "x" * 2**21}, 413, "limit"),
        ("base", {"status": "failed"}, 404, "is a group"),
        ("web9", {"status": "failed"}, 404, "no node"),
    ],
)
def test_a_bad_run_is_refused_with_its_cause(site, store, host, body, status, cause):
    reply = site.post(f"/node/{host}/run", body)
    assert (reply.status, cause in reply.text) == (status, True), reply.text
    assert not store.client.keys(f"{PREFIX}:run*")


def test_only_an_admin_reads_messages(start_gateway):
    admin = holder(start_gateway(), "admin", "admin")
    load(admin)
    reader, host = holder(admin, "reader", "read"), holder(admin, "web1", "host:web1")
    admin.put("/freeze").ok()
    report(host, status="failed", message="hunter2")
    shown = ["hunter2" in each.get("/node/web1/run").text for each in (admin, reader, host)]
    assert shown == [True, False, False]


def test_a_host_is_behind_only_while_its_classification_differs(site):
    assert state(site) == set()
    converge(site), converge(site, "web2")
    edit(site, "b")
    assert (state(site), state(site, "web2")) == ({"behind"}, {"applied"})
    edit(site, "a")
    site.patch("/node/web1", {"description": "no host is told this"}).ok()
    assert state(site) == {"applied"}
    report(site, status="failed")
    assert state(site) == {"applied", "failing"}
    site.put("/class/ntp", {"puppet": False}).ok()
    assert state(site) == {"behind", "failing"}


def test_a_run_is_tied_to_the_revision_that_it_names(site):
    edit(site, "b")
    old = looked_up(site)
    assert looked_up(site, "web2") == old
    edit(site, "c")
    new = looked_up(site)
    report(site, revision=old), report(site, "web2", revision=old)
    assert (state(site), state(site, "web2")) == ({"behind"}, {"applied"})
    for not_good in ({"noop": True}, {"stale": True}, {"status": "failed"}):
        report(site, revision=new, **not_good)
        assert "applied" not in state(site)
    edit(site, "b")
    assert "applied" in state(site)
    assert "cannot tell" in report(site, revision=999)["warning"][0]
    assert state(site) == set()


def test_trimmed_history_and_another_gateway_change_nothing(start_gateway, redis_server):
    first = start_gateway("--history-revisions", 2)
    load(first)
    revision = looked_up(first)
    wait_until(lambda: redis_server.client.exists(f"{PREFIX}:looked_up"), "the lookup's note")
    for value in "bcda":
        edit(first, value)
    second = start_gateway("--history-revisions", 2)
    assert state(first) == set()
    report(second, revision=revision)
    assert state(first) == state(second) == {"applied"}


def test_runs_survive_a_restore_whose_revisions_are_reused(site, tmp_path):
    converge(site), converge(site, "web2")
    assert site.run("kvclass", "backup", tmp_path / "backup").returncode == 0
    lost = edit(site, "b")
    old_store = site.get("/enc/web1").headers["X-Kvclass-Store"]
    assert site.run("kvclass", "restore", "--force", tmp_path / "backup").returncode == 0
    assert (state(site), len(site.get("/node/web1/run").ok())) == ({"applied"}, 1)
    assert edit(site, "c") == lost
    for more in ({}, {"store": old_store, "duration": 0.001}):
        assert report(site, revision=lost, **more)["warning"]
        assert "applied" not in state(site)
    converge(site)
    assert state(site) == state(site, "web2") == {"applied"}


def test_runs_follow_a_rename_and_go_with_a_deletion(site, store):
    converge(site)
    store.client.hset(f"{PREFIX}:created", "web1", 1)
    assert state(site) == {"applied"}
    site.post("/node/web1/rename", {"to": "www"}).ok()
    assert found(site, "is:applied") == found(site, "created:>1d looked_up:<1h") == ["www"]
    site.delete("/node/www").ok()
    site.load({"node_id": "www", "parent": "base"})
    assert found(site, "is:applied OR created:>1d OR looked_up:>=0s") == []
    assert site.get("/node/www/run").ok() == []


def test_the_terms_in_searches_reports_tables_and_completion(site):
    converge(site, "web2")
    report(site, status="failed", failed_class=["ntp", "app"])
    for query in ("last_run.status:failed", "last_run.failed_class:n*", "-looked_up:>=0s"):
        assert found(site, query) == ["web1"]
    assert found(site, "last_run.age:<1h created:<1d") == ["web1", "web2"]
    assert found(site, "last_run.age:>2h OR looked_up:>30d") == []
    for by in ("is", "last_run.status", "last_run.failed_class", "looked_up", "last_run.age"):
        counted = site.get("/report", by=by, terms="true").ok()
        counts = [len(found(site, term)) for term in counted["term"]]
        assert counts == [row["count"] for row in counted["row"]]
        assert site.get("/search/values", field=by).ok()["value"]
    one, two = site.get("/search", fields="is,last_run.failed_class,looked_up").ok()
    assert list(one.values()) == ["web1", ["failing", "behind"], ["ntp", "app"], None]
    assert (two["is"], two["looked_up"][-1]) == ("applied", "Z")
    assert len(site.get("/search/fields", prefix="last_run").ok()["field"]) == 3
    assert "changed or" in site.get("/search", q="last_run.status:faild").text
    assert 'kvclass_run_hosts{state="failing"} 1.0' in site.get("/metrics").text


@pytest.mark.parametrize("query", ["is:behind", "-last_run.status:failed", "created:<1d"])
def test_watches_and_queues_refuse_the_terms(site, query):
    assert "cannot be followed" in site.get("/watch", q=query).text
    assert "cannot be followed" in define(site, "dns", when=query).text


def test_older_queries_keep_meaning_their_attributes():
    old = 'created:2020 -"looked_up":x last_run.age:3 last_run:y'
    new = "attribute.created:2020 -attribute.looked_up:x attribute.last_run.age:3 last_run:y"
    assert respelled(old) == new


def test_only_a_hosts_own_lookups_count(site):
    site.get("/enc/web1", dry_run="true"), site.get("/enc/web1", at=1)
    site.get("/cfengine/web1", headers={"X-Kvclass-Copy": "true"})
    site.get("/cfengine/web2")
    assert found(site, "looked_up:<1h") == ["web2"]


def test_a_revisions_uptake(site):
    site.load(*({"node_id": name, "parent": "base"} for name in ("web3", "web4", "web5")))
    report(site, "web4", status="failed")
    revision = edit(site, "b")
    converge(site), converge(site, "web2"), report(site, "web3", status="failed")
    edit(site, "c")
    counts = {"hosts": 4, "reporting": 3, "applied": 1, "failing": 1}
    assert site.get(f"/history/{revision}/runs").ok() == counts
    for old, new in ("web1", "web8"), ("web8", "web9"):
        site.post(f"/node/{old}/rename", {"to": new}).ok()
    assert site.get(f"/history/{revision}/runs").ok() == counts


def test_runs_that_arrive_together_each_keep_their_own_outcome(site):
    names = [f"many{number}" for number in range(30)]
    site.load(*({"node_id": name, "parent": "base"} for name in names))
    [revision] = {looked_up(site, name) for name in names}

    def send(number):
        given = [{"revision": revision}, {"status": "failed"}, {"revision": revision + 9}]
        return report(site, names[number], **given[number % 3])

    with ThreadPoolExecutor(15) as pool:
        assert [len(run["warning"]) for run in pool.map(send, range(30))] == [0, 0, 1] * 10
    assert found(site, "is:applied") == sorted(names[::3])
    assert found(site, "is:failing") == sorted(names[1::3])


def test_a_lookup_ahead_of_the_stored_matches_is_tied_to_what_it_gave(site, store):
    site.load({"node_id": "new", "kind": "group", "match": "name:new*", "class": ["app"]})
    store.client.set(f"{PREFIX}:rule_lease", "another gateway")
    store.call("kvclass_put", "new1", "{}")
    lookup = site.get("/enc/new1")
    assert "app" in lookup.text
    assert store.client.smembers(f"{PREFIX}:unsettled") == {"new1"}
    store.client.delete(f"{PREFIX}:rule_lease")
    wait_until(lambda: found(site, "class:app"), "the matching")
    report(site, "new1", revision=int(lookup.headers["X-Kvclass-Revision"]))
    assert state(site, "new1") == {"applied"}


def test_a_failover_that_reuses_a_revision_applies_nothing(start_gateway, redis_server):
    gateway, client = start_gateway(), redis_server.client
    load(gateway)
    replica = {key: client.dump(key) for key in redis_server.lasting_keys()}
    lost = edit(gateway, "b")
    assert looked_up(gateway) == lost
    assert found(gateway, "looked_up:<1h") == ["web1"]
    with client.pipeline(transaction=True) as failover:
        failover.flushall()
        for key, dumped in replica.items():
            failover.restore(key, 0, dumped)
        failover.execute()
    assert edit(gateway, "c") == lost
    assert report(gateway, revision=lost, duration=60)["warning"]
    assert state(gateway) == set()
    converge(gateway, duration=60)
    assert state(gateway) == {"applied"}
