"""What tests/model/test_stages.py leaves out: refusals, rights, and what follows a rollout."""

import contextlib
import json

import pytest

from kvclass.access.scopes import Principal
from kvclass.changes.batch import Batch, Import
from kvclass.changes.classes import AddMember, DeleteClass
from kvclass.changes.nodes import DeleteNode, PatchNode, PutNode, SetAttribute
from kvclass.changes.rename import RenameNode
from kvclass.changes.staging import Complete, Reach, Stage, Withdraw
from kvclass.errors import Conflict, Forbidden, Frozen, Invalid, NotFound
from kvclass.model import limits
from tests.access.office import holder
from tests.checks import declared, group, members, problem, revision, unchanged
from tests.jobs.by_http import define
from tests.model.writers import Writer
from tests.support import PREFIX, wait_until
from tests.web.test_watch import watch

EDIT = PatchNode("base", {"class": ["ntp", "new"], "attribute": {"port": 2222}})


@pytest.fixture
def writer(gateway, store):
    gateway.load(
        group("base", attribute={"port": 22}, **{"class": ["ntp"]}),
        group("other"),
        *({"node_id": name, "parent": "base"} for name in ("a", "b", "c")),
        {"node_id": "guest", "parent": "c"},
    )
    with contextlib.closing(Writer(store.url)) as writer:
        yield writer


@pytest.fixture
def rollout(writer):
    writer.submit(Stage("one", EDIT))
    return writer.submit(Reach("one", ["a"])).position.revision


def port(gateway, host):
    return gateway.get(f"/enc/{host}", format="json").ok()["parameters"].get("port")


def without_history(store):
    skipped = ("history", "history_sizes", "meta", "revision")
    return {k: v for k, v in store.contents().items() if k.partition(":")[2] not in skipped}


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (PutNode("new", {}), "creating new"),
        (DeleteNode("a"), "deleting a"),
        (RenameNode("a", "z"), "a rename"),
        (PatchNode("a", {"kind": "group"}), "the kind of a"),
        (PatchNode("base", {"parent": ["other"]}), "the parent of base"),
        (PatchNode("base", {"description": "x"}), "the description of base"),
        (PatchNode("other", {"match": "name:a"}), "the match of other"),
        (PatchNode("c", {"parent": ["other"]}), "other nodes inherit from it"),
        (Batch([{"class_id": "ntp", "puppet": False}]), "the class ntp"),
        (Batch([{"attribute_id": "port", "merge": "deep"}]), "the attribute port"),
        (DeleteClass("ntp"), "deleting or renaming a class"),
    ],
)
@pytest.mark.parametrize("dry_run", [False, True])
def test_what_cannot_be_staged_is_refused(writer, store, change, words, dry_run):
    with unchanged(store), pytest.raises(Invalid, match=words):
        writer.submit(Stage("one", change), dry_run=dry_run)


def test_a_withdrawal_leaves_every_key_as_it_was(writer, store):
    before = without_history(store)
    edits = [group("other", **{"class": ["new"]}), {"node_id": "a", "parent": "other"}]
    assert len(writer.submit(Stage("one", Batch(edits)), dry_run=True).effect.affected) == 1
    assert not writer.submit(Stage("none", SetAttribute("base", "port", 22))).changed
    assert without_history(store) == before
    writer.submit(Stage("one", Batch(edits)))
    writer.submit(Reach("one", ["a", "b"]))
    assert members(store, "new") == {"a"}
    writer.submit(Withdraw("one"))
    assert without_history(store) == before
    for change in (Withdraw("one"), Complete("one"), Reach("one", ["a"])):
        with pytest.raises(NotFound):
            writer.submit(change)


def test_a_staged_class_is_listed_with_its_members(gateway, rollout):
    assert {"class_id": "new", "count": 1} in gateway.get("/class").ok()
    assert gateway.get("/class/new").ok()["member"] == ["a"]
    listed = gateway.get("/class/new/member").ok()
    assert (listed["direct"], listed["inherited"]) == (0, 1)
    assert listed["member"] == [
        {"name": "a", "how": "inherited", "inherits": True, "source": "base"}
    ]


def test_explain_and_history_name_the_change(gateway, rollout):
    explained = gateway.get("/node/a/explain", key="port").ok()
    assert explained["staged"] == [{"change_id": "one", "node": ["base"]}]
    assert explained["attribute"][0]["winner"]["staged"] == "one"
    assert "staged" not in gateway.get("/node/b/explain").ok()
    assert "by base in the staged change one" in gateway.run("kvclass", "explain", "a").stdout
    assert "staged change one: reached a" in gateway.run("kvclass", "history").stdout
    assert gateway.get("/history", node="a").ok()[0]["revision"] == rollout
    assert gateway.get("/history", node="b").ok()[0]["revision"] == 1


def test_explaining_a_key_names_only_the_changes_that_bear_on_it(gateway, writer):
    ntp = {"class_parameter": {"ntp": {"iburst": True, "servers": ["old"]}}}
    gateway.patch("/node/base", ntp | {"attribute": {"rack": 1, "old": 1}}).ok()
    gateway.patch("/node/other", {"attribute": {"site": "ams"}}).ok()
    for change_id, change in {
        "port": SetAttribute("base", "port", 2222),
        "removal": PatchNode("base", {"attribute": {"old": None}}),
        "servers": PatchNode("base", {"class_parameter": {"ntp": {"servers": ["new"]}}}),
        "move": PatchNode("a", {"parent": ["base", "other"]}),
    }.items():
        writer.submit(Stage(change_id, change))
        writer.submit(Reach(change_id, ["a"]))

    def named(**query):
        explained = gateway.get("/node/a/explain", **query).ok()
        return [it["change_id"] for it in explained.get("staged", [])]

    assert named() == ["move", "port", "removal", "servers"]
    assert named(key="port") == ["port"]
    assert named(key="old") == ["removal"]
    assert named(key="site") == ["move"]
    assert named(key="ntp::servers") == named(key="ntp") == ["servers"]
    for key in ("rack", "ntp::iburst"):
        assert "staged" not in gateway.run("kvclass", "explain", "a", key).stdout


def test_explaining_a_key_names_the_change_that_took_it_away(gateway, writer):
    given = {"class_parameter": {"ntp": {"iburst": True}}, "environment": "live"}
    gateway.patch("/node/base", given).ok()
    removal = {"class_parameter": {"ntp": {"iburst": None}}, "environment": None}
    writer.submit(Stage("removal", PatchNode("base", removal)))
    writer.submit(Reach("removal", ["a"]))
    for key in ("ntp", "ntp::iburst", "environment"):
        explained = gateway.get("/node/a/explain", key=key).ok()
        assert explained["staged"] == [{"change_id": "removal", "node": ["base"]}]


def test_writes_in_the_way_name_the_change(gateway, store, writer, rollout):
    writer.submit(Stage("two", PatchNode("b", {"parent": ["other"], "cancel": ["ntp"]})))
    with unchanged(store):
        for reply, change in [
            (gateway.put("/node/base/attribute/port", 1), "one"),
            (gateway.post(f"/history/{rollout}/revert"), "one"),
            (gateway.delete("/node/other"), "two"),
            (gateway.put("/node/new", {"parent": "b"}), "two"),
            (gateway.delete("/class/ntp"), "two"),
        ]:
            assert problem(reply, 409, "abort")["change_id"] == change
        with pytest.raises(Forbidden):
            writer.submit(SetAttribute("base", "port", 1), Principal("x", ()), override=True)
    before = revision(store)
    result = writer.submit(Stage("three", SetAttribute("base", "port", 1)), override=True)
    assert (result.withdrawn, result.position.revision) == (["one"], before + 1)
    assert port(gateway, "a") == 22


def test_a_class_that_a_staged_change_would_give_back_is_still_inherited(gateway, rollout):
    gateway.put("/class/new/member/b").ok()
    problem(gateway.delete("/class/new/member/b"), 409, "still inherit")


def test_a_completed_change_is_reverted_whole(gateway, writer, rollout):
    writer.submit(Complete("one"))
    assert [port(gateway, host) for host in "ab"] == [2222, 2222]
    gateway.post(f"/history/{rollout}/revert").ok()
    assert [port(gateway, host) for host in "ab"] == [22, 22]


def test_an_import_of_the_export_leaves_the_change_in_place(gateway, store, rollout):
    with unchanged(store):
        done = gateway.run("kvclass", "import", "-", input=gateway.get("/export").text)
    assert done.returncode == 0
    assert declared(gateway, "base")["attribute"] == {"port": 22}


def test_a_write_in_several_revisions_is_staged_whole_and_refused_whole(
    gateway, store, writer, monkeypatch
):
    monkeypatch.setattr(limits, "BATCH_DOCUMENTS", 1)
    edits = [{"node_id": name, "parent": "base", "attribute": {"port": 1}} for name in "ab"]
    writer.submit(Stage("one", Import(edits)))
    writer.submit(Reach("one", ["b"]))
    assert [port(gateway, host) for host in "ab"] == [22, 1]
    with unchanged(store), pytest.raises(Conflict, match="staged change one"):
        writer.submit(Import(edits))
    assert writer.submit(Import(edits), override=True).withdrawn == ["one"]
    assert [port(gateway, host) for host in "ab"] == [1, 1]


def test_a_host_that_only_sent_facts_is_classified_when_reached(gateway, writer):
    gateway.put("/node/ghost/facts", {"a": 1}).ok()
    writer.submit(Stage("one", AddMember("ntp", "ghost")))
    for step, status in (
        (Reach("one", []), 404),
        (Reach("one", ["ghost"]), 200),
        (Complete("one"), 200),
    ):
        writer.submit(step)
        assert gateway.get("/enc/ghost").status == status
        found = gateway.get("/search", q="is:unclassified", fields="name").ok()
        assert len(found) == (status == 404)
    assert gateway.get("/check").ok()["problem"] == []


def test_a_reached_host_follows_its_rules_on_its_own_side(gateway, store, writer):
    gateway.load(group("debian", match="fact.os:Debian"))
    writer.submit(Stage("one", AddMember("apt", "debian")))
    writer.submit(Reach("one", ["a"]))
    for facts, expected in (({"os": "Debian"}, {"a"}), ({"os": "Other"}, set())):
        for host in "ab":
            gateway.put(f"/node/{host}/facts", facts).ok()
        assert members(store, "apt") == expected


def test_a_freeze_holds_all_but_a_withdrawal(gateway, writer, rollout):
    gateway.put("/freeze").ok()
    for change in (Reach("one", ["b"]), Complete("one")):
        with pytest.raises(Frozen):
            writer.submit(change, Principal("x", ()))
    assert writer.submit(Withdraw("one"), Principal("x", ())).changed


def test_history_hides_a_staged_secret(start_gateway, redis_server):
    gateway = start_gateway()  # Of its own, since a token closes it for good.
    gateway.load(group("base"), {"attribute_id": "password", "sensitive": True})
    with contextlib.closing(Writer(redis_server.url)) as writer:
        writer.submit(Stage("one", SetAttribute("base", "password", "hunter2")))
        writer.submit(Withdraw("one"))
    admin = holder(gateway, "admin", "admin")
    assert "hunter2" in admin.get("/history").text
    assert "hunter2" not in holder(admin, "reader", "read").get("/history").text


def test_a_later_write_is_checked_with_the_staged_edits_too(gateway, writer):
    gateway.put("/attribute/password", {"sensitive": True}).ok()
    writer.submit(Stage("one", SetAttribute("other", "password", "hunter2")))
    reply = gateway.patch("/node/other", {"match": "fact.os:Debian"}, force="true")
    assert reply.json()["code"] == "exposed-secret"


def test_a_reached_host_is_behind_until_it_runs_with_the_change(gateway, store, writer):
    def run(host):
        gateway.get(f"/enc/{host}", format="json").ok()
        report = {"status": "unchanged", "revision": revision(store)}
        gateway.post(f"/node/{host}/run", report).ok()

    def behind():
        return [it["name"] for it in gateway.get("/search", q="is:behind", fields="name").ok()]

    run("a"), run("b")
    writer.submit(Stage("one", EDIT))
    assert behind() == []
    writer.submit(Reach("one", ["a"]))
    assert behind() == ["a"]
    run("a")
    assert behind() == []
    writer.submit(Complete("one"))
    assert behind() == ["b"]


def test_queues_get_jobs_for_the_hosts_of_each_step(gateway, writer):
    define(gateway, "q", when="class:ntp").ok()
    steps = (Stage("one", EDIT), Reach("one", ["a"]), Complete("one"))
    _, reach, complete = (writer.submit(step).position.revision for step in steps)
    wait_until(lambda: len(gateway.get("/job").ok()) >= 4, "the jobs")
    jobs = sorted((job["revision"], job["host"]) for job in gateway.get("/job").ok())
    assert jobs == [(reach, "a"), (complete, "b"), (complete, "c"), (complete, "guest")]


def test_check_repairs_what_follows_from_a_staged_change(gateway, store, writer, rollout):
    writer.submit(Stage("two", PatchNode("b", {"parent": ["other"]})))
    before, client = without_history(store), store.client
    client.delete(f"{PREFIX}:members:new", f"{PREFIX}:staged_parents:two")
    client.sadd(f"{PREFIX}:reached:one", "nobody")
    client.sadd(f"{PREFIX}:reached:gone", "a")
    client.hset(f"{PREFIX}:staged_edits:one", "nobody", json.dumps({"before": {}, "after": {}}))
    assert len(gateway.get("/check").ok()["problem"]) == 6
    assert gateway.run("kvclass", "check", "--repair").returncode == 0
    assert without_history(store) == before
    client.hset(f"{PREFIX}:staged_edits:one", "base", "oops")
    assert "the staged change one cannot be read" in gateway.get("/check").text


def test_default_stays_while_a_staged_move_needs_it(gateway, writer):
    gateway.load(group("default"))
    writer.submit(Stage("one", PatchNode("a", {"parent": []})))
    problem(gateway.delete("/node/default"), 409, "staged change one")
    gateway.delete("/node/default", force="true").ok()


def test_facts_alone_let_no_host_in_to_a_staged_value_that_is_marked_later(gateway, writer):
    gateway.load(group("debian", match="fact.os:Debian"))
    writer.submit(Stage("one", SetAttribute("debian", "password", "hunter2")))
    writer.submit(Reach("one", ["a"]))
    gateway.put("/attribute/password", {"sensitive": True}).ok()
    gateway.put("/node/a/facts", {"os": "Debian"})
    problem(gateway.get("/enc/a"), 409, "by its own facts alone")


def test_watches_are_told_of_each_step(gateway, writer):
    of_host, of_search = watch(gateway, node="a"), watch(gateway, q="class:new")
    next(of_host), next(of_search)
    writer.submit(Stage("one", EDIT))
    writer.submit(Reach("one", ["a", "c"]))
    assert next(of_host).data["entry"]["attribute"] == {"port": 2222}
    assert next(of_search).data["enter"] == ["a", "c"]
    writer.submit(Withdraw("one"))
    assert next(of_host).data["entry"]["attribute"] == {"port": 22}
    assert next(of_search).data["leave"] == ["a", "c"]


def test_reports_count_each_host_on_its_side(gateway, writer, rollout):
    rows = gateway.get("/report", by="port").ok()["row"]
    assert {row["port"]: row["count"] for row in rows} == {22: 3, 2222: 1}
    writer.submit(Stage("two", SetAttribute("a", "port", 1)))
    assert gateway.get("/report/exceptions").ok() == []
    writer.submit(Reach("two", ["a"]))
    (row,) = gateway.get("/report/exceptions").ok()
    assert (row["host"], row["value"], row["inherited"]) == ("a", 1, 2222)
