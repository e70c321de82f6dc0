"""Each step of a stored change is one message."""

from types import SimpleNamespace

from tests.access.office import holder
from tests.checks import group
from tests.rollouts.support import run


def test_a_proposal_its_approval_and_its_undoing(hook, start_gateway):
    admin = holder(start_gateway(), "root", "admin")
    approver = holder(admin, "second", "approve", "read")
    admin.load(group("web"), {"node_id": "web1", "parent": "web"}, {"node_id": "db1"})
    everything, revisions = hook(admin, "all"), hook(admin, "revisions", event="revision")
    slack = hook(admin, "slack", format="slack", event="change.proposed", node="web")
    others = [hook(admin, key, **{key: "db1"}) for key in ("node", "class")]
    options = {"propose": "true", "until": "1h", "comment": "try it"}
    change = admin.put("/class/nginx/member/web", **options).ok()["change_id"]
    [proposed] = everything.taken(1)
    assert (proposed["revision"], proposed["comment"]) == (None, "try it")
    assert [each["summary"] for each in proposed["difference"]] == ["1 gains nginx"]

    approver.post(f"/change/{change}/approve").ok()
    everything.taken(3)
    admin.post(f"/change/{change}/abort").ok()
    told = everything.taken(4)
    assert [(it["event"], it["actor"]) for it in told] == [
        ("change.proposed", "root"),
        ("change.approved", "second"),
        ("change.temporary", None),
        ("change.aborted", "root"),
    ]
    assert {(it["change_id"], it["proposer"]) for it in told} == {(change, "root")}
    assert told[3]["difference"][0]["summary"] == "1 loses nginx"
    assert [it["revision"] for it in revisions.taken(2)] == [it["revision"] for it in told[2:]]
    [text] = [it["text"] for it in slack.taken(1)]
    assert f"Change {change}: now proposed; sent by `root`, 1 host affected" in text
    last = admin.put("/class/db1/member/db1").ok()["revision"]
    assert [[it["revision"] for it in other.taken(1)] for other in others] == [[last], [last]]
    assert len(everything.taken(5)) == 5


def test_each_stage_and_the_roll_back_are_one_message(gateway, hook):
    hosts = [f"web{number}" for number in range(4)]
    gateway.load(group("web"), *({"node_id": name, "parent": "web"} for name in hosts))
    site = SimpleNamespace(admin=gateway)
    run(site, hosts)
    everything = hook(gateway, "all")
    alarm = hook(gateway, "alarm", format="slack", event="change.rolled_back", **{"class": "nginx"})
    gateway.put("/class/nginx/member/web", stages="2").ok()
    begun, reached = everything.taken(2)
    assert (begun["event"], reached["step"], reached["affected"]) == (
        "change.rolling",
        "reached",
        2,
    )
    run(site, reached["host"], "failed", message="hush")

    [text] = [it["text"] for it in alarm.taken(1)]
    assert "rolled back, 2 hosts affected" in text and "`2 lose nginx`" in text
    gateway.post("/webhook/all/test").ok()
    _, _, undone, last = everything.taken(4)
    assert (undone["event"], undone["host"]) == ("change.rolled_back", reached["host"])
    assert "2 hosts failed" in undone["cause"] and "hush" not in str(undone)
    assert last["event"] == "test"
