"""Changes that wait for someone else, or for their time."""

import json
import time

import pytest

from tests.access.office import holder, using
from tests.checks import declared, group, problem, revision, unchanged
from tests.pe import support as pe

PORT = "/node/base/attribute/port"
WRITES = [
    ("PUT", "/node/new", {"parent": "web"}),
    ("PATCH", "/node/web", {"class": ["nginx"], "class_parameter": {"ntp": {"a": [1, {}]}}}),
    ("DELETE", "/node/db1", None),
    ("POST", "/node/db1/retire", None),
    ("POST", "/node/web/rename", {"to": "www"}),
    ("DELETE", "/node/db1/attribute/rack", None),
    ("PUT", "/class/mail", {"member": ["web1", "db1"], "description": "Sends mail"}),
    ("PATCH", "/class/ntp?cancel=true", {"remove": ["web1"]}),
    ("DELETE", "/class/selinux", None),
    ("POST", "/class/ntp/rename", {"to": "chrony"}),
    ("PUT", "/class/mail/member/db1", None),
    ("PUT", "/attribute/port", {"merge": "deep"}),
    ("PUT", "/attribute/zone/value?q=name:web*", "dmz"),
    ("POST", "/batch", [group("db", parent="base"), {"node_id": "db1", "parent": "db"}]),
    ("POST", "/import", [{"node_id": "db1", "delete": True}, {"node_id": "db2", "parent": "web"}]),
    ("POST", "/history/1/revert", None),
]


def send(caller, write, **query):
    method, path, body = write
    return caller.request(method, path, *([] if body is None else [body]), **query)


@pytest.mark.parametrize("write", WRITES, ids=lambda it: " ".join(it[:2]))
def test_an_approved_write_is_the_direct_one(site, write):
    send(site.admin, write).ok()
    wanted = site.export()
    site.rewind()
    before = site.export()
    reply = send(site.admin, write, propose="true", comment="why")
    sent = reply.ok()
    assert (reply.status, sent["state"], sent["changed"]) == (202, "proposed", False)
    assert reply.headers["Location"].endswith(f"/change/{sent['change_id']}")
    assert site.export() == before != wanted
    assert site.approve(sent)["state"] == "done"
    assert site.export() == wanted
    newest = site.admin.get("/history", limit=1).ok()[0]
    told = [newest[key] for key in ("actor", "comment", "change_id", "approved_by")]
    assert told == ["admin", "why", sent["change_id"], "approver"]


def test_the_record_tells_the_effect_and_what_has_happened(site):
    sent = site.admin.put(PORT, 2222, propose="true", comment="audit").ok()
    shown = site.reader.get(f"/change/{sent['change_id']}").ok()
    assert (shown["actor"], shown["affected"], shown["reached"]) == ("admin", 11, 0)
    assert [it["summary"] for it in shown["difference"]] == ["11 get another port"]
    assert shown["edit"] == [
        {
            "node_id": "base",
            "before": {"attribute": {"port": 22}},
            "after": {"attribute": {"port": 2222}},
        }
    ]
    assert (shown["may"], site.change(sent)["may"]) == ([], ["reject", "abort"])
    done = site.approve(sent)
    assert (done["reached"], done["approver_token_made_by"]) == (11, "admin")
    assert [it["event"] for it in done["event"]] == ["sent", "approved", "made"]
    assert done["event"][-1]["revision"] == revision(site.store)
    assert [it["change_id"] for it in site.reader.get("/change", state="done").ok()] == [
        sent["change_id"]
    ]
    assert site.reader.get("/change", state="proposed,paused").ok() == []
    assert 'kvclass_changes{state="done"} 1' in site.reader.get("/metrics").text


def test_nobody_approves_their_own_change(site):
    sent = site.admin.put(PORT, 1, propose="true", start="1h").ok()
    problem(site.act(site.admin, sent, "approve"), 403, "their own")
    problem(site.act(site.approver, sent, "approve", if_version=7), 409, "moved on")
    assert site.act(site.second, sent, "approve").ok()["state"] == "scheduled"
    problem(site.act(site.approver, sent, "approve"), 409, "is scheduled")
    assert site.act(site.admin, sent, "pause").ok()["state"] == "paused"
    problem(site.act(site.admin, sent, "resume"), 403, "their own")
    assert site.act(site.approver, sent, "resume").ok()["state"] == "scheduled"
    assert site.node("db1")["attribute"]["port"] == 22


def test_a_verb_replies_with_the_whole_record(site):
    sent = site.admin.put(PORT, 1, propose="true").ok()
    reply = site.act(site.second, sent, "approve")
    assert reply.status == 200
    assert reply.ok().keys() >= site.change(sent).keys()


def test_the_record_names_whoever_rotated_the_approvers_token(site):
    sent = site.second.put(PORT, 1, propose="true").ok()
    secret = site.second.post("/token/approver/rotate", {}).ok()["token"]
    approved = site.act(using(site.admin, secret), sent, "approve").ok()
    assert approved["approver_token_made_by"] == "second"


@pytest.mark.parametrize(("verb", "state"), [("reject", "rejected"), ("abort", "aborted")])
def test_a_dropped_change_is_never_made(site, verb, state):
    sent = site.admin.put(PORT, 1, propose="true").ok()
    assert site.act(site.approver, sent, verb, comment="no").ok()["event"][-1]["comment"] == "no"
    assert problem(site.act(site.approver, sent, "approve"), 409)["state"] == state
    assert revision(site.store) == 1


def test_a_narrow_scope_proposes_only_what_it_may_write_and_sees_only_its_own(site):
    planner = holder(site.admin, "planner", "plan", "node:web*")
    problem(planner.post("/batch", [{"node_id": "db1"}], propose="true"), 403)
    other = site.admin.put(PORT, 1, propose="true").ok()
    own = site.team.put("/node/web1/attribute/a", 1, propose="true").ok()
    assert [it["change_id"] for it in site.team.get("/change").ok()] == [own["change_id"]]
    problem(site.act(site.team, other, "abort"), 403)
    assert site.act(site.team, own, "abort").ok()["state"] == "aborted"


def test_a_change_is_made_with_the_rights_of_that_time(site):
    sent = site.team.put("/node/web1/attribute/a", 1, propose="true").ok()
    site.admin.delete("/token/team").ok()
    refused = site.approve(sent)
    assert (refused["state"], revision(site.store)) == ("conflict", 1)
    assert "no rights any more" in site.change(sent)["cause"]


def test_only_a_change_of_the_same_declarations_is_a_conflict(site):
    whole = declared(site.admin, "db1") | {"attribute": {"rack": 2}}
    first, second = (site.admin.put("/node/db1", whole, propose="true").ok() for _ in range(2))
    site.admin.put("/node/db1/attribute/row", "a").ok()
    assert site.approve(first)["state"] == "done"
    assert declared(site.admin, "db1")["attribute"] == {"rack": 2, "row": "a"}
    site.admin.put("/node/db1/attribute/rack", 3).ok()
    assert site.approve(second)["state"] == "conflict"
    assert "the attribute rack of db1 changed" in site.change(second)["cause"]
    assert declared(site.admin, "db1")["attribute"]["rack"] == 3


def test_a_deletion_does_not_take_later_work_with_it(site):
    sent = site.admin.delete("/node/db1", propose="true").ok()
    site.admin.put("/node/db1/attribute/row", "a").ok()
    assert site.approve(sent)["state"] == "conflict"


@pytest.mark.parametrize(("more", "state"), [(1, "done"), (2, "proposed")])
def test_a_change_that_has_grown_by_over_a_tenth_is_proposed_again(site, more, state):
    sent = site.admin.put("/node/web/attribute/port", 1, propose="true").ok()
    site.admin.load(*({"node_id": f"new{n}", "parent": "web"} for n in range(more)))
    after = site.approve(sent)
    assert (after["state"], after["affected"]) == (state, 10 + more)
    if state == "proposed":
        assert (after["approved_by"], site.node("web1")["attribute"]["port"]) == (None, 22)
        assert site.approve(sent)["state"] == "done"


def test_a_new_kind_of_difference_is_proposed_again(site):
    sent = site.admin.patch("/node/db1", {"parent": "web"}, propose="true").ok()
    site.admin.put("/class/nginx/member/web").ok()
    again = site.approve(sent)
    assert again["state"] == "proposed"
    assert "1 gains nginx" in again["cause"]


def test_a_waiting_change_follows_a_rename_and_drops_a_deleted_host(site):
    hosts = [{"node_id": name, "parent": ["base", "web"]} for name in ("web1", "web2")]
    batch = site.admin.post("/batch", hosts, propose="true").ok()
    members = site.admin.post("/class/mail", {"member": ["web1", "web2"]}, propose="true").ok()
    lone = site.admin.put("/node/web2/attribute/a", 1, propose="true").ok()
    site.admin.post("/node/web1/rename", {"to": "www1"}).ok()
    site.admin.post("/node/web/rename", {"to": "www"}).ok()
    site.admin.delete("/node/web2").ok()
    assert [site.approve(it)["state"] for it in (batch, members, lone)] == ["done"] * 3
    assert [declared(site.admin, "www1")[key] for key in ("parent", "class")] == [
        ["base", "www"],
        ["mail"],
    ]
    assert [site.admin.get(f"/node/{name}").status for name in ("web1", "web2")] == [404, 404]


def test_a_waiting_change_follows_the_renames_of_its_class(site):
    document = {"class": ["ntp"], "class_parameter": {"ntp": {"port": 1}}}
    sent = [
        site.admin.patch("/node/web1", document, propose="true").ok(),
        site.admin.delete("/class/ntp/member/web2", cancel="true", propose="true").ok(),
        site.admin.put("/class/ntp/member/web3", propose="true").ok(),
        site.admin.post("/batch", [{"class_id": "ntp", "description": "Time"}], start="1h").ok(),
    ]
    site.admin.post("/class/ntp/rename", {"to": "time"}).ok()
    site.admin.post("/class/time/rename", {"to": "chrony"}).ok()
    assert [site.approve(it)["state"] for it in sent[:3]] == ["done"] * 3
    site.make_due(sent[3])
    site.comes_to(sent[3], "done")
    assert declared(site.admin, "web1")["class_parameter"] == {"chrony": {"port": 1}}
    assert declared(site.admin, "web2")["cancel"] == ["chrony"]
    assert declared(site.admin, "web3")["class"] == ["chrony"]
    assert site.admin.get("/class/chrony").ok()["description"] == "Time"
    assert site.admin.get("/class/ntp").status == 404


def test_a_waiting_change_whose_class_is_deleted_is_a_conflict(site):
    sent = site.admin.put("/class/ntp/member/web1", propose="true").ok()
    site.admin.delete("/class/ntp").ok()
    site.act(site.approver, sent, "approve")
    site.comes_to(sent, "conflict")
    assert site.admin.get("/class/ntp").status == 404


def test_a_host_may_check_in_while_its_creation_waits(site):
    sent = site.admin.put("/node/new", {"parent": "web"}, start="1h").ok()
    site.admin.put("/node/new/facts", {"os": "plan9"}).ok()
    site.make_due(sent)
    site.comes_to(sent, "done")
    assert "ntp" in site.admin.get("/enc/new", format="json").ok()["classes"]


def test_a_start_is_made_within_two_seconds_and_not_before(site):
    began = time.time()
    reply = site.admin.put(PORT, 1, start="1.5s", until="1h")
    assert (reply.status, reply.ok()["state"]) == (202, "scheduled")
    site.comes_to(reply.ok(), "temporary")
    made = site.store.client.xrevrange("{kvclass}:history", count=1)[0][1]
    assert float(made["time"]) >= began + 1.5
    assert site.store.client.zscore("{kvclass}:change_due", made["change_id"]) > began + 3601


def test_a_start_that_was_missed_by_an_hour_waits_for_a_person(site):
    sent = site.team.put("/node/web1/attribute/a", 1, start="0.2s", propose="true").ok()
    late = site.team.put("/node/web2/attribute/a", 1, start="1h").ok()
    site.make_due(late, ago=3700)
    assert "missed" in site.comes_to(late, "paused")["cause"]
    assert revision(site.store) == 1
    time.sleep(0.2)
    assert site.approve(sent)["state"] == "done"
    assert site.act(site.team, late, "resume").ok()["state"] == "scheduled"


def test_a_freeze_holds_starts_and_expiries_but_not_an_abort(site):
    ending, aborted = (
        site.admin.put(f"/node/web{n}/attribute/a", 1, until="1h").ok() for n in (1, 2)
    )
    starting = site.admin.put(PORT, 1, propose="true").ok()
    site.admin.put("/freeze").ok()
    site.make_due(ending)
    assert site.approve(starting)["state"] == "scheduled"
    assert site.act(site.approver, aborted, "abort").ok()["state"] == "aborted"
    time.sleep(1.3)
    assert [site.change(it)["state"] for it in (starting, ending)] == ["scheduled", "temporary"]
    site.admin.delete("/freeze").ok()
    site.comes_to(starting, "done")
    site.comes_to(ending, "expired")


@pytest.mark.parametrize(
    ("query", "status", "words"),
    [
        ({"start": "2001-01-01T00:00Z"}, 422, "start must be in the future"),
        ({"until": "0s"}, 422, "until must be in the future"),
        ({"start": "2999-01-02", "until": "2999-01-01"}, 422, "must be after start"),
        ({"start": "soon"}, 400, "start must be a time"),
        ({"until": "999999999w"}, 422, "9999"),
        ({"until": "1h", "change_id": "mine"}, 422, "the gateway makes the id"),
        ({"change_id": "chg-0123456789ab"}, 422, "the gateway's own"),
    ],
)
def test_bad_terms_are_refused_with_their_cause(site, query, status, words):
    with unchanged(site.store):
        problem(site.admin.put(PORT, 1, **query), status, words)


def test_a_dry_run_and_a_refused_write_store_nothing(site):
    with unchanged(site.store):
        assert (
            site.admin.put(PORT, 1, propose="true", until="1h", dry_run="true").ok()["affected"]
            == 11
        )
        problem(site.admin.patch("/node/web", {"parent": "nowhere"}, propose="true"), 422)
        problem(site.admin.put("/node/web1/facts", {"a": 1}, start="1h"), 422, "facts")


def test_a_proposal_shows_no_secret_that_its_reader_may_not_see(site):
    marking = [
        {"attribute_id": "pin", "sensitive": True},
        {"node_id": "x", "attribute": {"pin": "tell"}},
    ]
    sent = [
        site.admin.put("/node/base/attribute/key", "tell", propose="true").ok(),
        site.admin.post("/batch", marking, propose="true").ok(),
        site.team.put("/node/web1/attribute/key", "tell", propose="true").ok(),
    ]
    paths = ["/change", *(f"/change/{it['change_id']}" for it in sent)]
    for caller in (site.reader, site.approver, site.team):
        shown = "".join(caller.get(path).text for path in paths)
        assert "redacted" in shown
        assert "tell" not in shown
        assert "hush" not in shown
    assert "tell" in json.dumps(site.change(sent[0]))
    site.approve(sent[2])
    assert site.node("web1")["attribute"]["key"] == "tell"


def test_a_proposal_confirms_no_guess_at_a_secret(site):
    site.admin.put("/node/web1/attribute/key", "right").ok()
    guesses = [
        site.team.put("/node/web1/attribute/key", it, propose="true").ok() for it in ("right", "no")
    ]
    right, wrong = (site.team.get(f"/change/{it['change_id']}").ok() for it in guesses)
    for key in ("state", "affected", "difference", "edit"):
        assert right[key] == wrong[key]


def test_a_pe_write_can_be_proposed(site):
    groups = "/classifier-api/v1/groups"
    site.admin.put(f"{groups}/{pe.ROOT['id']}", pe.ROOT).ok()
    reply = site.admin.post(groups, pe.group(1), propose="true")
    assert (reply.status, len(site.admin.get(groups).ok())) == (202, 1)
    assert site.approve(reply.ok())["state"] == "done"
    assert len(site.admin.get(groups).ok()) == 2
