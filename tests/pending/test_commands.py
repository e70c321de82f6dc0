"""Stored changes and the policy, on the command line."""

import json
import re

from kvclass.model import limits
from tests.checks import declared, revision


def ran(site, caller, *arguments, status=0, **more):
    done = site.cli(caller, *arguments, **more)
    assert done.returncode == status, done.stderr
    return done.stdout + done.stderr


def id_in(text):
    return re.search(r"chg-[0-9a-f]{12}", text)[0]


def test_a_refused_write_is_proposed_reviewed_and_approved(site):
    assert "updated" in ran(site, site.admin, "policy", "approve", "--above", 5, "--node", "db*")
    policy = ran(site, site.reader, "policy")
    assert "unchanged" in ran(site, site.admin, "policy", "put", "-", input=policy)
    edit = ("node", "set", "web", "-a", "port=2222", "-m", "audit")
    assert "--propose" in ran(site, site.team, *edit, status=1)
    told = ran(site, site.team, *edit, "--propose")
    change = id_in(told)
    assert f"for 10 hosts; someone else can approve it: kvclass change approve {change}" in told
    listed = ran(site, site.approver, "change", "list", "--unfinished")
    assert listed == f"{change}\tproposed\tteam\t10\t\t\taudit\n"
    shown = ran(site, site.approver, "change", "show", change)
    assert "web: + attribute port = 2222" in shown
    assert "web1: 22 -> 2222" in shown
    assert "approve" in ran(site, site.team, "change", "approve", change, status=1)
    assert "is done" in ran(site, site.approver, "change", "approve", change)
    assert "approved by approver (a token made by admin)" in ran(
        site, site.team, "change", "watch", change
    )
    assert "(approved by approver)" in ran(site, site.reader, "history", "--limit", 1)
    ran(site, site.admin, "node", "delete", "db1", "--override", "-m", "burnt")


def test_watch_follows_a_start_and_fails_for_a_change_that_stopped(site):
    later = site.admin.put("/node/db1/attribute/a", 1, start="1.5s").ok()["change_id"]
    assert "made in revision 2" in ran(site, site.admin, "change", "watch", later)
    dropped = id_in(ran(site, site.admin, "class", "add", "mail", "db1", "--start", "1h"))
    assert "is aborted" in ran(site, site.admin, "change", "abort", dropped)
    ran(site, site.admin, "change", "watch", dropped, status=1)


def test_an_exception_is_shown_and_extended_by_itself(site):
    cancel = ("node", "set", "db1", "--cancel", "selinux", "-m", "vendor debugging", "--until")
    first = id_in(ran(site, site.admin, *cancel, "48h"))
    other = site.admin.put("/node/db1/attribute/port", 2, until="1h").ok()
    second = id_in(ran(site, site.second, *cancel, "2999-01-01"))
    assert [site.change({"change_id": it})["state"] for it in (first, other["change_id"])] == [
        "done",
        "temporary",
    ]
    note = f"until 2999-01-01T00:00:00Z, in the change {second} by second: vendor debugging"
    assert note in ran(site, site.reader, "explain", "db1", "selinux")
    assert "\tsecond\tvendor debugging" in ran(site, site.reader, "report", "exceptions")
    assert ",second,vendor debugging" in site.reader.get("/report/exceptions", format="csv").text
    own = site.reader.get("/node/db1/temporary").ok()
    assert [it["declaration"] for it in own] == ["the attribute port", "the class selinux"]
    ran(site, site.admin, "node", "set", "db1", "-a", "port=2")
    assert site.change(other)["state"] == "done"


def test_an_import_from_a_source_leaves_an_exception_in_place(site, tmp_path):
    file = tmp_path / "hosts.json"
    importing = ("import", "--source", "git", "--prune", file)
    file.write_text(json.dumps({"node_id": "git1", "parent": "web", "attribute": {"a": 1, "b": 1}}))
    ran(site, site.admin, *importing)
    sent = site.admin.put("/node/git1/attribute/a", 2, until="1h").ok()
    ran(site, site.admin, "diff", "--source", "git", file)
    file.write_text(json.dumps({"node_id": "git1", "parent": "web", "attribute": {"a": 1, "b": 3}}))
    proposed = {"change_id": id_in(ran(site, site.admin, *importing, "--propose"))}
    assert site.approve(proposed)["state"] == "done"
    assert declared(site.admin, "git1")["attribute"] == {"a": 2, "b": 3}
    site.expire(sent)
    assert declared(site.admin, "git1")["attribute"] == {"a": 1, "b": 3}
    ran(site, site.admin, "diff", "--source", "git", file)


def test_an_import_of_several_batches_is_one_change(site):
    count = limits.BATCH_DOCUMENTS + 1
    hosts = "".join(f'{{"node_id": "h{n}", "parent": "web"}}\n' for n in range(count))
    site.admin.put("/policy", {"approve": {"above": count - 1}}).ok()
    assert "needs approval" in ran(site, site.admin, "import", "-", input=hosts, status=1)
    told = ran(site, site.admin, "import", "-", "--propose", "--until", "1h", input=hosts)
    sent = {"change_id": id_in(told)}
    assert (revision(site.store), site.change(sent)["affected"]) == (1, count)
    assert site.approve(sent)["state"] == "temporary"
    assert site.store.client.scard("{kvclass}:members:ntp") == count + 11
    site.expire(sent)
    assert (site.store.client.scard("{kvclass}:members:ntp"), site.leftovers()) == (11, [])
