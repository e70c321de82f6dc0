"""Facts and rule groups, seen from outside."""

import contextlib
import json
import random
from concurrent.futures import ThreadPoolExecutor

import pytest
import redis

from tests.checks import declared, group, members, problem, revision
from tests.support import PREFIX, wait_until

WARNING = "X-Kvclass-Warning"
LEASE = f"{PREFIX}:rule_lease"


def rule(name, match, **keys):
    """A rule group that gives the class of its own name."""
    return group(name, match=match, **{"class": [name], **keys})


DEBIAN, REDHAT = rule("debian", "fact.os:Debian"), rule("redhat", "fact.os:RedHat")


def send(gateway, host, trusted=None, **facts):
    body = facts if trusted is None else {"fact": facts, "trusted": trusted}
    return gateway.put(f"/node/{host}/facts", body).ok()


def parents(gateway, host):
    given = gateway.get(f"/node/{host}").ok()["parent"]
    return [uri.rsplit("/", 1)[1] for uri in ([given] if isinstance(given, str) else given)]


def classes(reply):
    return sorted(reply.ok()["classes"])


def look_up(gateway, host):
    return gateway.get(f"/enc/{host}", format="json")


def post_lookup(gateway, host, *body, **options):
    return gateway.post(f"/enc/{host}", *body, format="json", **options)


def revert(gateway, written, **options):
    return gateway.post(f"/history/{written['revision']}/revert", **options).ok()


def rename(gateway, old, new, **options):
    return gateway.post(f"/node/{old}/rename", {"to": new}, **options).ok()


def assert_sound(gateway):
    assert gateway.get("/check").ok()["problem"] == []


@contextlib.contextmanager
def untouched(store):
    """Compares dumps, since facts are not text. The lease is only a gateway's passing note."""

    def dumps():
        return {key: store.client.dump(key) for key in store.client.scan_iter() if key != LEASE}

    before = dumps()
    yield
    assert dumps() == before


@pytest.fixture
def fleet(gateway):
    gateway.load(DEBIAN, REDHAT)
    for host, system in {"d1": "Debian", "d2": "Debian", "r1": "RedHat"}.items():
        send(gateway, host, os=system)
    yield gateway
    assert_sound(gateway)


def test_matches_come_by_priority_then_name_and_before_declared_parents(gateway):
    ranks = {"b": 0, "a": 0, "high": 10, "nine": 9, "z": -1}
    gateway.load(
        *(rule(name, "name:*", priority=n, attribute={"by": name}) for name, n in ranks.items()),
        group("chosen", attribute={"by": "chosen"}, cancel=["high"]),
        {"node_id": "free"},
        {"node_id": "placed", "parent": "chosen"},
    )
    assert parents(gateway, "free") == ["z", "a", "b", "nine", "high"]
    assert look_up(gateway, "free").ok()["parameters"]["by"] == "high"
    assert parents(gateway, "placed") == ["z", "a", "b", "nine", "high", "chosen"]
    assert look_up(gateway, "placed").ok()["parameters"]["by"] == "chosen"
    assert "high" not in classes(look_up(gateway, "placed"))
    assert declared(gateway, "placed")["parent"] == ["chosen"]
    gateway.patch("/node/a", {"priority": 11}).ok()
    assert look_up(gateway, "free").ok()["parameters"]["by"] == "a"


def test_a_group_both_matched_and_declared_counts_once_as_declared(fleet):
    fleet.load(rule("all", "name:*", priority=5), {"node_id": "d1", "parent": "debian"})
    assert parents(fleet, "d1") == ["all", "debian"]
    send(fleet, "d1", os="Other")
    assert parents(fleet, "d1") == ["all", "debian"]


def test_a_match_above_another_is_skipped_for_as_long_as_it_is_above(fleet):
    fleet.load(rule("all", "name:*", priority=9), group("between", parent="all"))
    assert parents(fleet, "d1") == ["debian", "all"]
    fleet.patch("/node/debian", {"parent": ["between"]}).ok()
    assert parents(fleet, "d1") == ["debian"]
    fleet.patch("/node/between", {"parent": []}).ok()
    assert parents(fleet, "d1") == ["debian", "all"]


def test_membership_follows_the_facts_both_ways(fleet, store):
    assert classes(look_up(fleet, "d1")) == ["debian"]
    assert send(fleet, "d1", os="RedHat")["matched"] == ["redhat"]
    assert classes(look_up(fleet, "d1")) == ["redhat"]
    assert (members(store, "debian"), members(store, "redhat")) == ({"d2"}, {"d1", "r1"})
    send(fleet, "d1", os="Debian")
    assert members(store, "debian") == {"d1", "d2"}


def test_facts_make_a_revision_only_to_register_or_move_and_are_no_attributes(fleet, store):
    start = revision(store)
    assert fleet.put("/node/new/facts", {"os": "Debian"}).status == 201
    assert send(fleet, "new", os="Debian", uptime=7)["changed"] is False
    assert revision(store) == start + 1
    assert fleet.get("/node/new/facts").ok() == {"os": "Debian", "uptime": 7}
    assert fleet.get("/node/new").ok()["attribute"] == {}
    assert "uptime" not in look_up(fleet, "new").text
    fleet.load({"node_id": "guest", "parent": "new"})
    assert fleet.get("/node/guest/facts").status == 404
    problem(fleet.put("/node/debian/facts", {"os": "Debian"}), 422, "group")


def test_trusted_facts_are_apart_from_facts_and_outlast_an_upload_without_them(gateway):
    gateway.load(rule("db", "trusted.extensions.role:db"))
    assert send(gateway, "h", extensions={"role": "db"})["matched"] == []
    assert send(gateway, "h", {"extensions": {"role": "db"}}, os="x")["matched"] == ["db"]
    assert send(gateway, "h", os="y")["matched"] == ["db"]
    assert send(gateway, "h", {"extensions": {"role": "web"}}, os="y")["matched"] == []
    gateway.patch("/node/db", {"match": "trusted.extensions.role:web"}).ok()
    assert parents(gateway, "h") == ["db"]


@pytest.mark.parametrize(
    "match", ["", "  ", "()", "class:ntp", "site:ams", "word", "seen:>1h", "fact.a:/(/", 7, []]
)
def test_a_match_that_is_empty_or_not_about_the_host_is_refused(fleet, store, match):
    with untouched(store):
        assert fleet.patch("/node/debian", {"match": match}).status in (400, 422)
        assert fleet.put("/node/new", group("new", match=match)).status in (400, 422)


def test_only_a_group_has_a_match(fleet, store):
    with untouched(store):
        problem(fleet.put("/node/new", {"match": "name:*"}), 422, "group")
        problem(fleet.patch("/node/d1", {"match": "name:*"}), 422, "group")
        problem(fleet.patch("/node/debian", {"kind": "host"}), 422, "group")


def test_a_rule_edit_answers_once_the_known_hosts_have_moved(fleet, store):
    start = revision(store)
    edit = fleet.patch("/node/debian", {"match": "fact.os:RedHat"}).ok()
    assert members(store, "debian") == {"r1"}
    assert (edit["revision"], edit["moved"]) == (start + 1, 3)
    assert fleet.get("/history").ok()[0]["actor"] == "rules"
    revert(fleet, edit)
    assert members(store, "debian") == {"d1", "d2"}
    fleet.patch("/node/debian", {"match": None}).ok()
    assert members(store, "debian") == set()


def test_a_rule_edit_has_a_dry_run_and_a_limit(fleet, store):
    wider = {"match": "name:* -name:d1"}
    with untouched(store):
        foreseen = fleet.patch("/node/debian", wider, dry_run="true").ok()
        problem(fleet.patch("/node/debian", wider, max_affected=1), 409, "2 hosts")
        assert fleet.put("/node/a", rule("a", "name:*"), dry_run="true").ok()["affected"] == 3
        assert fleet.delete("/node/debian", dry_run="true").ok()["affected"] == 2
    assert foreseen["affected"] == 2
    assert {"1 gains debian", "1 loses debian"} <= {d["summary"] for d in foreseen["difference"]}
    fleet.patch("/node/debian", wider, max_affected=2).ok()
    assert members(store, "debian") == {"d2", "r1"}


def test_facts_have_a_dry_run_and_a_limit(fleet, store):
    with untouched(store):
        foreseen = fleet.put("/node/d1/facts", {"os": "RedHat"}, dry_run="true").ok()
        problem(fleet.put("/node/d1/facts", {"os": "RedHat"}, max_affected=0), 409)
    assert (foreseen["affected"], foreseen["matched"]) == (1, ["redhat"])


def test_deleting_a_rule_group_frees_its_hosts_and_a_revert_goes_by_todays_facts(fleet, store):
    fleet.load(rule("all", "name:*"), {**DEBIAN, "parent": "all"})
    deletion = fleet.delete("/node/debian").ok()
    assert parents(fleet, "d1") == ["all"]
    send(fleet, "d2", os="Other")
    send(fleet, "r1", os="Debian")
    revert(fleet, deletion)
    assert members(store, "debian") == {"d1", "r1"}
    fleet.patch("/node/d1", {"parent": ["debian"]}).ok()
    problem(fleet.delete("/node/debian"), 409, "d1")


def test_a_deleted_host_comes_back_with_its_facts_and_under_todays_rules(fleet):
    send(fleet, "d1", {"role": "db"}, os="Debian")
    before = fleet.get("/node/d1/facts", view="full").ok()
    deletion = fleet.delete("/node/d1").ok()
    assert fleet.get("/node/d1/facts").status == look_up(fleet, "d1").status == 404
    fleet.load(rule("db", "trusted.role:db"))
    revert(fleet, deletion)
    assert fleet.get("/node/d1/facts", view="full").ok() == before
    assert parents(fleet, "d1") == ["db", "debian"]


def test_a_deleted_host_comes_back_after_its_rule_group_went_too(fleet):
    deletion = fleet.delete("/node/d1").ok()
    rename(fleet, "debian", "apt")
    revert(fleet, deletion)
    assert parents(fleet, "d1") == ["apt"]


@pytest.mark.parametrize("way", ["created", "renamed", "reverted"])
def test_a_deleted_hosts_trusted_facts_never_pass_to_another_of_its_name(fleet, way):
    fleet.load(rule("secret", "trusted.role:db"))
    send(fleet, "old", {"role": "db"}, os="RedHat")
    fleet.delete("/node/old").ok()
    if way == "renamed":
        rename(fleet, "d1", "old")
    else:
        send(fleet, "old", os="Debian")
    if way == "reverted":
        revert(fleet, fleet.delete("/node/old").ok())
    assert fleet.get("/node/old/facts", view="full").ok()["trusted"] == {}
    assert parents(fleet, "old") == ["debian"]


def test_a_renamed_host_keeps_its_facts_and_is_matched_by_its_new_name(fleet):
    fleet.load(rule("web", "name:web*"))
    renaming = rename(fleet, "d1", "web1")
    assert parents(fleet, "web1") == ["debian", "web"]
    assert fleet.get("/node/web1/facts").ok() == {"os": "Debian"}
    revert(fleet, renaming)
    assert parents(fleet, "d1") == ["debian"]
    assert fleet.get("/node/d1/facts").ok() == {"os": "Debian"}


def test_a_renamed_rule_group_keeps_its_hosts_and_takes_its_new_place(fleet):
    fleet.load(rule("every", "name:*"))
    renaming = rename(fleet, "debian", "zebian")
    assert parents(fleet, "d1") == ["every", "zebian"]
    assert send(fleet, "new", os="Debian")["matched"] == ["every", "zebian"]
    revert(fleet, renaming)
    assert parents(fleet, "d1") == parents(fleet, "new") == ["debian", "every"]


@pytest.mark.parametrize("has_facts", [False, True])
def test_a_host_nobody_classified_gets_its_matches_else_default_else_404(fleet, has_facts):
    if has_facts:
        send(fleet, "web1", os="Other")
    assert look_up(fleet, "web1").status == fleet.get("/cfengine/web1").status == 404
    fleet.load(group("default", **{"class": ["base"]}))
    assert classes(look_up(fleet, "web1")) == ["base"]
    fleet.load(rule("web", "name:web*"))
    assert classes(look_up(fleet, "WEB1.")) == ["web"]
    assert "+web\n" in fleet.get("/cfengine/web1").text
    assert fleet.get("/node/web1").status == (200 if has_facts else 404)


def test_a_host_that_only_sent_facts_is_classified_once_someone_writes_it(fleet):
    for host in ("put", "member"):
        send(fleet, host, os="Other")
    writes = [fleet.put("/node/put", {}).ok(), fleet.put("/class/ntp/member/member").ok()]
    assert classes(look_up(fleet, "put")) == []
    assert classes(look_up(fleet, "member")) == ["ntp"]
    for written in writes:
        revert(fleet, written)
    assert look_up(fleet, "put").status == look_up(fleet, "member").status == 404
    send(fleet, "d1", os="Other")
    assert look_up(fleet, "d1").status == 404


def test_a_lookup_stores_its_facts_and_answers_by_them(fleet):
    body = {"certname": "new", "facts": {"os": "RedHat"}}
    assert classes(post_lookup(fleet, "new", body)) == ["redhat"]
    assert fleet.get("/node/new/facts").ok() == {"os": "RedHat"}
    assert classes(post_lookup(fleet, "new", {"fact": {"os": "Debian"}})) == ["debian"]


def test_a_lookup_stores_no_empty_facts_and_none_on_a_dry_run(fleet, store):
    with untouched(store):
        for raw in ("", "{}", '{"certname": "d1"}', '{"certname": "d1", "facts": {}}'):
            assert classes(post_lookup(fleet, "d1", raw=raw)) == ["debian"]
            assert post_lookup(fleet, "new", raw=raw).status == 404
        for host in ("d1", "new"):
            tried = post_lookup(fleet, host, {"os": "RedHat"}, dry_run="true")
            assert classes(tried) == ["redhat"]
    assert classes(look_up(fleet, "d1")) == ["debian"]


@pytest.mark.parametrize(
    "raw",
    ['{"os": ', "[1]", '{"a":' * 99 + "1" + "}" * 99, json.dumps({"a": "x" * 9 * 2**20})],
    ids=["cut", "list", "deep", "large"],
)
def test_a_lookup_whose_facts_are_refused_still_classifies(fleet, store, raw):
    with untouched(store):
        assert fleet.put("/node/d1/facts", raw=raw).status in (400, 413, 422)
        answer = post_lookup(fleet, "d1", raw=raw)
    assert classes(answer) == ["debian"]
    assert "not stored" in answer.headers[WARNING]


def test_a_lookup_with_facts_outlives_redis(start_gateway, redis_server):
    gateway = start_gateway()
    gateway.load(DEBIAN, REDHAT, group("default"))
    send(gateway, "d1", os="Debian")
    look_up(gateway, "d1").ok()
    redis_server.kill()
    answer = post_lookup(gateway, "d1", {"os": "Debian"})
    assert classes(answer) == ["debian"]
    assert answer.headers["X-Kvclass-Stale"] == "true"
    assert "not stored" in answer.headers[WARNING]
    problem(post_lookup(gateway, "new", {"os": "Debian"}), 503)
    problem(gateway.put("/node/d1/facts", {"os": "RedHat"}), 503)


def test_bad_bytes_are_replaced_and_huge_facts_are_stored(fleet):
    reply = fleet.put("/node/h/facts", raw=b'{"os": "Debian", "serial": "a\xff\xfeb"}').ok()
    assert reply["warning"]
    assert fleet.get("/node/h/facts").ok()["serial"] == "a\ufffd\ufffdb"
    huge = {"os": "RedHat", "long": "x" * 10**6, "leaf": {f"k{n}": n for n in range(12_000)}}
    assert classes(post_lookup(fleet, "h", huge)) == ["redhat"]
    assert fleet.get("/node/h/facts").ok() == huge
    fleet.load(rule("last", "fact.leaf.k11999:11999"))
    assert parents(fleet, "h") == ["last", "redhat"]


def test_hosts_made_later_in_any_way_fall_under_a_name_rule(fleet, store):
    fleet.load(rule("web", "name:web*"), group("web_group"))
    assert fleet.put("/node/web1", {}, dry_run="true").ok()["affected"] == 1
    fleet.put("/node/web1", {}).ok()
    fleet.load({"node_id": "web2"})
    fleet.put("/class/ntp", {"member": ["web3"]}, unknown="create").ok()
    assert members(store, "web") == {"web1", "web2", "web3"}
    store.call("kvclass_put", "web4", "{}")
    assert classes(look_up(fleet, "web4")) == ["web"]
    wait_until(lambda: "web4" in members(store, "web"), "web4 to be matched")
    fleet.patch("/node/web_group", {"kind": "host"}).ok()
    fleet.patch("/node/web1", {"kind": "group"}).ok()
    assert members(store, "web") == {"web2", "web3", "web4", "web_group"}


def test_redis_cli_may_edit_a_rule_group_but_not_its_match(fleet, store):
    refused = [
        ("kvclass_put", "new", json.dumps(rule("new", "name:*"))),
        ("kvclass_put", "debian", json.dumps(rule("debian", "name:*"))),
        ("kvclass_put", "debian", json.dumps(group("debian"))),
        ("kvclass_put", "debian", json.dumps({**DEBIAN, "kind": "host"})),
        ("kvclass_put", "d1", '{"matched": ["redhat"]}'),
        ("kvclass_delete", "debian"),
    ]
    for call in refused:
        with untouched(store), pytest.raises(redis.ResponseError, match="match"):
            store.call(*call)
    fleet.load(rule("every", "name:*"))
    store.call("kvclass_put", "d1", "{}")
    store.call("kvclass_put", "debian", json.dumps({**DEBIAN, "priority": 1}))
    wait_until(lambda: parents(fleet, "d1") == ["every", "debian"], "the new order")


def test_a_host_never_goes_under_its_own_descendant(fleet):
    fleet.load(rule("guests", "name:*", parent="d1"))
    assert parents(fleet, "d1") == ["debian"]
    assert parents(fleet, "d2") == ["guests"]
    send(fleet, "d1", os="RedHat")
    wait_until(lambda: parents(fleet, "d2") == ["debian", "guests"], "d2 to follow", 10)
    assert parents(fleet, "r1") == ["guests"]


def test_a_host_that_would_be_too_deep_keeps_its_groups_while_others_move(fleet):
    line = [group(f"c{n}", parent=[f"c{n - 1}"] if n else []) for n in range(63)]
    fleet.load(*line, {"node_id": "guest", "parent": "d1"})
    fleet.load(rule("deep", "name:d*", parent="c62"))
    assert parents(fleet, "d1") == ["debian"]
    assert parents(fleet, "d2") == ["debian", "deep"]
    answer = post_lookup(fleet, "d1", {"os": "Debian"})
    assert classes(answer) == ["debian"]
    assert "depth" in answer.headers[WARNING]


def test_two_gateways_agree_while_facts_and_rules_change_at_once(start_gateway, redis_server):
    one, two = start_gateway(), start_gateway()
    hosts = [f"h{n}" for n in range(20)]

    def keep_sending():
        for turn in range(5):
            for n, host in enumerate(hosts):
                send(two, host, n=(n + turn) % 5)

    with ThreadPoolExecutor() as pool:
        sending = pool.submit(keep_sending)
        for wanted in range(10):
            (one, two)[wanted % 2].load(rule("picked", f"fact.n:{wanted % 5}"))
        sending.result()
    assert members(redis_server, "picked") == set(hosts[::5])
    assert classes(look_up(two, "h0")) == ["picked"]
    one.load(rule("picked", "fact.n:0"))
    assert look_up(two, "h0").status == 404
    assert classes(look_up(two, "h1")) == ["picked"]
    assert_sound(two)


def test_another_gateway_finishes_what_a_dead_one_left(start_gateway, redis_server):
    dying = start_gateway()
    send(dying, "d1", os="Debian")
    redis_server.client.set(LEASE, "held")  # Stops it between the edit and the moves.
    with ThreadPoolExecutor() as pool:
        edit = pool.submit(dying.load, DEBIAN)
        wait_until(lambda: revision(redis_server) == 2, "the edit")
        dying.kill()
        assert isinstance(edit.exception(), OSError)
    redis_server.call("kvclass_put", "later", "{}")
    heir = start_gateway()
    assert members(redis_server, "debian") == set()
    redis_server.client.pexpire(LEASE, 100)
    wait_until(lambda: members(redis_server, "debian") == {"d1"}, "the moves")
    assert_sound(heir)


def test_a_restore_brings_back_facts_and_rules_that_still_work(fleet, store):
    fleet.load(rule("web", "name:web*"))
    send(fleet, "idle", {"role": "db"}, os="Other")
    before, backup = fleet.get("/node/idle/facts", view="full").ok(), fleet.get("/backup").body
    send(fleet, "idle", os="Debian")
    fleet.patch("/node/debian", {"match": "name:*"}).ok()
    fleet.delete("/node/web").ok()
    fleet.post("/restore", raw=backup, force="true").ok()
    assert members(store, "debian") == {"d1", "d2"}
    assert fleet.get("/node/idle/facts", view="full").ok() == before
    assert look_up(fleet, "idle").status == 404
    fleet.put("/node/web1", {}).ok()
    assert parents(fleet, "web1") == ["web"]
    fleet.load(rule("db", "trusted.role:db"))
    assert parents(fleet, "idle") == ["db"]


def test_a_backup_taken_before_the_hosts_moved_is_finished_on_restore(fleet, store):
    start = revision(store)
    store.client.set(LEASE, "held", px=30_000)
    with ThreadPoolExecutor() as pool:
        edit = pool.submit(fleet.load, rule("debian", "name:r1"))
        wait_until(lambda: revision(store) > start, "the edit")
        backup = fleet.get("/backup").body
        store.client.delete(LEASE)
        edit.result()
    fleet.post("/restore", raw=backup, force="true").ok()
    store.client.delete(LEASE)
    wait_until(lambda: members(store, "debian") == {"r1"}, "the moves", 10)


CONDITIONS = {
    "name:*": lambda name, fact, trusted: True,
    "name:a*": lambda name, fact, trusted: name.startswith("a"),
    "fact.n:1": lambda name, fact, trusted: fact.get("n") == 1,
    "-fact.n:>0": lambda name, fact, trusted: not fact.get("n", 0) > 0,
    "trusted.t:1": lambda name, fact, trusted: trusted.get("t") == 1,
    "fact.n:2 OR name:/1$/": lambda name, fact, trusted: fact.get("n") == 2 or name[-1] == "1",
}
HOSTS, GROUPS = ["a1", "a2", "b1", "b2"], ["g1", "g2", "g3", "g4"]


def random_write(chance, newest):
    host, other = chance.sample(HOSTS, 2)
    name, above = chance.sample(GROUPS, 2)
    match, fact = chance.choice(list(CONDITIONS)), {"n": chance.randrange(3)}
    writes = [
        ("PUT", f"/node/{name}", rule(name, match, priority=chance.randrange(2))),
        ("PUT", f"/node/{name}", rule(name, match, parent=[above])),
        ("PATCH", f"/node/{name}", {"parent": chance.choice([[], [above]])}),
        ("PATCH", f"/node/{name}", {"match": chance.choice([None, match])}),
        ("PUT", f"/node/{host}", {"parent": chance.choice([[], [name]])}),
        ("PUT", f"/node/{host}/facts", fact),
        ("PUT", f"/node/{host}/facts", {"fact": fact, "trusted": {"t": chance.randrange(2)}}),
        ("DELETE", f"/node/{chance.choice([host, name])}"),
        ("POST", f"/node/{host}/rename", {"to": other}),
        ("POST", f"/node/{name}/rename", {"to": above}),
        ("POST", f"/history/{max(1, newest - chance.randrange(6))}/revert"),
    ]
    return chance.choice(writes)


def parents_by_brute_force(gateway):
    lines = map(json.loads, gateway.get("/export").text.splitlines())
    nodes = {name: {} for name in gateway.get("/node", view="names").ok()}
    nodes |= {line["node_id"]: line for line in lines if "node_id" in line}

    def ancestors(name):
        return {a for p in nodes[name].get("parent", []) for a in (p, *ancestors(p))}

    expected = {}
    for host in nodes.keys() & HOSTS:
        sent = gateway.get(f"/node/{host}/facts", view="full").json()
        about = host, sent.get("fact", {}), sent.get("trusted", {})
        held = [n for n, node in nodes.items() if "match" in node]
        held = [n for n in held if CONDITIONS[nodes[n]["match"]](*about)]
        own = nodes[host].get("parent", [])
        kept = set(held).difference(own, *map(ancestors, held))
        expected[host] = sorted(kept, key=lambda n: (nodes[n].get("priority", 0), n)) + own
    return expected


def resolved_hosts(gateway):
    return {entry["node_id"]: entry for entry in gateway.get("/search", q="").ok()}


@pytest.mark.parametrize("seed", range(3))
def test_membership_always_equals_brute_force_and_dry_runs_foresee_it(gateway, store, seed):
    chance, moves = random.Random(seed), 0
    for step in range(80):
        write, before = random_write(chance, revision(store)), resolved_hosts(gateway)
        foreseen, reply = gateway.request(*write, dry_run="true"), gateway.request(*write)
        where = f"step {step}: {write}: {reply.text}"
        assert reply.status < 500, where
        assert (foreseen.status < 300) == (reply.status < 300), where
        expected, after = parents_by_brute_force(gateway), resolved_hosts(gateway)
        assert {host: parents(gateway, host) for host in after} == expected, where
        changed = sum(before.get(host) != after.get(host) for host in HOSTS)
        assert foreseen.json().get("affected", 0) == changed, where
        moves += reply.json().get("moved", 0)
    assert moves
    assert_sound(gateway)


def test_an_export_does_not_classify_a_host_that_only_sent_facts(gateway):
    gateway.put("/node/newcomer/facts", {"kernel": "Linux"}).ok()
    assert "newcomer" not in gateway.get("/export").text
