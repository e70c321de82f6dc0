"""Retiring and reinstating hosts, and creating them with the scope provision:."""

import contextlib
import json
import os
import subprocess
import time
import urllib.request

import pytest

from kvclass.changes.batch import Batch
from kvclass.changes.staging import Complete, Reach, Stage
from kvclass.client import Client
from kvclass.errors import Retired
from tests.access.office import holder, using
from tests.checks import group
from tests.model.writers import Writer
from tests.support import BIN, PREFIX, wait_until

WEB1 = {"node_id": "web1", "parent": "web", "class": ["own"], "attribute": {"big": 2**63 + 1}}
LOOKUPS = (
    "/enc/web1", "/v1/classify/web1", "/cfengine/web1", "/salt/pillar/web1", "/salt/top/web1",
    "/terraform/web1", "/node/web1", "/classifier-api/v1/classified/nodes/web1",
)  # fmt: skip


def load(gateway):
    gateway.load(
        group("default", **{"class": ["base"]}),
        group("web", **{"class": ["nginx"]}),
        group("debian", match="fact.os:debian", **{"class": ["apt"]}),
        WEB1,
        {"node_id": "web2", "parent": "web"},
    )
    gateway.put("/node/web1/facts", {"os": "debian"}).ok()
    return gateway


@pytest.fixture
def site(gateway):
    return load(gateway)


def hosts(gateway, q=""):
    return gateway.get("/search", q=q, view="names").ok()


def test_a_retired_host_is_gone_and_nothing_it_sends_brings_it_back(site):
    site.get("/enc/web1")
    revision = site.post("/node/web1/retire", comment="scrapped").ok()["revision"]
    replies = [
        *map(site.get, LOOKUPS),
        site.get("/inventory/ansible", host="web1"),
        site.post("/enc/web1", {"os": "debian"}),
        site.post("/puppet/node/web1", {"facts": {"os": "debian"}}),
        site.put("/node/web1/facts", {"os": "debian"}),
        site.post("/api/hosts/facts", {"name": "web1", "facts": {"os": "debian"}}),
        site.post("/node/web1/run", {"status": "failed"}),
        site.put("/node/web1", {}),
        site.post("/node/web2/rename", {"to": "web1"}),
    ]
    assert [(it.status, "retired" in it.text) for it in replies] == [(410, True)] * len(replies)
    assert hosts(site) == site.get("/class/nginx").ok()["member"] == ["web2"]
    [row] = site.get("/retired").ok()
    assert (row["name"], row["revision"], row["comment"]) == ("web1", revision, "scrapped")
    assert site.post("/node/web1/retire").ok()["changed"] is False
    assert site.get("/enc/web1", at=revision - 1).status == 200
    assert site.get("/enc/web1", at=revision).status == 410
    assert site.post("/node/web/retire").status == 422
    assert "kvclass_retired_hosts 1" in site.get("/metrics").text
    with pytest.raises(Retired), Client(site.url) as client:
        client.node("web1")


@pytest.mark.parametrize("way", ["reinstate", "revert"])
def test_it_comes_back_whole_when_history_and_former_facts_would_have_expired(site, store, way):
    site.post("/node/web1/run", {"status": "failed"}).ok()
    store.client.hset(f"{PREFIX}:created", "web1", 1000)
    paths = ("/node/web1", "/node/web1/facts", "/node/web1/run")
    before = [site.get(path).text for path in paths]
    revision = site.post("/node/web1/retire").ok()["revision"]
    assert {store.client.ttl(key) for key in store.client.keys(f"{PREFIX}:former:*")} == {-1}
    path = "/node/web1/reinstate" if way == "reinstate" else f"/history/{revision}/revert"
    back = site.post(path).ok()["revision"]
    assert [site.get(path).text for path in paths] == before
    assert hosts(site, "created:>9w is:failing class:apt") == ["web1"]
    assert site.get("/retired").ok() == store.client.keys(f"{PREFIX}:former:*") == []
    site.post(f"/history/{back}/revert").ok()
    assert site.get("/enc/web1").status == 410


def test_a_running_agent_drops_its_copies(start_gateway, tmp_path):
    admin = load(holder(start_gateway(), "admin", "admin"))
    (tmp_path / "facts").write_text("{}")
    env = {"KVCLASS_URL": admin.url, "KVCLASS_TOKEN": holder(admin, "web1", "host:web1").secret}
    folders = ("--facts", "facts", "--cache-dir", "cache", "--state-dir", "state")
    command = [BIN / "kvclass", "agent", "--name", "web1", *folders]
    with subprocess.Popen(command, env=env, cwd=tmp_path) as agent:
        try:
            wait_until(lambda: len(list(tmp_path.glob("cache/*web1*"))) >= 3, "the copies")
            admin.post("/node/web1/retire").ok()
            wait_until(lambda: not list(tmp_path.glob("cache/*web1*")), "their removal")
        finally:
            agent.terminate()


def test_reinstating_without_a_parent_takes_force(site):
    site.post("/node/web1/retire").ok()
    site.delete("/node/web2").ok(), site.delete("/node/web").ok(), site.delete("/node/debian").ok()
    assert "web, which is gone" in site.post("/node/web1/reinstate").text
    assert site.post("/node/web2/reinstate").status == 404
    site.post("/node/web1/reinstate", force="true").ok()
    assert site.get("/node/web1").ok()["class"] == ["base", "own"]


def test_a_sync_and_an_import_skip_it_and_say_so(site, tmp_path):
    site.post("/node/web1/retire").ok()
    file = tmp_path / "fleet.json"
    file.write_text(json.dumps([WEB1, {"node_id": "web3"}]))
    said = [
        site.put("/class/pci", {"member": ["web1", "web2"]}).text,
        site.put("/class/pci", {"member": ["web1", "web2"]}, unknown="create").text,
        site.put("/class/pci", {"member": ["web1", "web2"]}, source="cmdb").text,
        site.post("/host-list", raw="web1 web2").text,
        site.patch("/class/pci", {"add": ["web1"]}).text,
        site.run("kvclass", "class", "set", "pci", "web1", "web2").stderr,
        site.run("kvclass", "import", file, "--dry-run").stderr,
        site.run("kvclass", "import", file).stderr,
    ]
    assert ["they are retired: web1" in text for text in said] == [True] * len(said), said
    assert (hosts(site), hosts(site, "class:pci")) == (["web2", "web3"], ["web2"])


def test_idle_hosts_are_retired_by_a_search_but_never_one_without_a_lookup(site, store):
    site.load({"node_id": "ansible-only"})
    for name, age in (("web1", 40 * 86_400), ("web2", 60)):
        store.client.hset(f"{PREFIX}:looked_up", name, f"{int(time.time()) - age} 1 -")
    command = ("kvclass", "node", "retire", "--search")
    assert site.run(*command, "looked_up:>30d").returncode == 2
    for doubtful in ("", "-rakc:1"):
        assert site.run(*command, doubtful, "--yes").returncode != 0
    assert "1 host retired" in site.run(*command, "looked_up:>30d", "--yes").stdout
    assert hosts(site) == ["ansible-only", "web2"]
    assert "web1" in site.run("kvclass", "node", "retired").stdout
    assert "web1: reinstated" in site.run("kvclass", "node", "reinstate", "web1").stdout
    assert "0 hosts retired" in site.run(*command, "looked_up:>30d", "--yes").stdout


def test_programs_drop_their_copies_also_when_the_hosts_token_has_ended(start_gateway, tmp_path):
    admin = load(holder(start_gateway(), "admin", "admin"))
    own = holder(admin, "web1", "host:web1")
    facts = tmp_path / "facts.json"
    facts.write_text(json.dumps({"os": "debian"}))
    programs = {
        "enc": (own, "kvclass-enc", "web1"),
        "cfengine": (own, "kvclass-cfengine", "web1"),
        "mirror": (admin, "kvclass", "mirror", tmp_path / "mirror", "--once"),
        "agent": (own, "kvclass", "agent", "--once", "--name", "web1", "--facts", facts),
    }

    def copies(key):
        caller, *command = programs[key]
        state = ("--state-dir", tmp_path / "state") if key == "agent" else ()
        env = {"KVCLASS_TOKEN": caller.secret, "KVCLASS_CACHE_DIR": str(tmp_path / key)}
        ended = caller.run(*command, *state, env=env)
        print(ended.stderr)
        return len(list((tmp_path / key).glob("*web1*")))

    assert all(map(copies, programs))
    admin.post("/node/web1/retire").ok()
    assert not any(map(copies, programs))
    assert own.get("/enc/web2").status == using(own, "kvc_other").get("/enc/web1").status == 401
    admin.post("/node/web1/reinstate").ok()
    assert own.get("/enc/web1").status == 401


def test_retirement_survives_a_restore_and_holds_in_an_outage(
    start_gateway, redis_server, tmp_path
):
    site = load(start_gateway())
    site.post("/node/web1/retire").ok()
    for command in (("backup", tmp_path / "b"), ("restore", tmp_path / "b", "--force"), ("check",)):
        assert site.run("kvclass", *command).returncode == 0
    assert site.get("/enc/web1").status == 410
    site.post("/node/web1/reinstate").ok()
    assert "apt" in site.get("/node/web1").ok()["class"]
    site.post("/node/web1/retire").ok()
    site.get("/node").ok()
    redis_server.kill()
    wait_until(lambda: "X-Kvclass-Stale" in site.get("/enc/web2").headers, "the outage")
    assert {site.get(path).status for path in LOOKUPS[:5]} == {410}
    assert site.post("/enc/web1", {"os": "debian"}).status == 410


def test_provisioning_creates_hosts_and_can_do_nothing_else(start_gateway):
    admin = load(holder(start_gateway(), "admin", "admin"))
    admin.put("/attribute/key", {"sensitive": True}).ok()
    admin.put("/node/web/attribute/key", "hush").ok()
    admin.put("/node/checked-in/facts", {"os": "plan9"}).ok()
    admin.post("/node/web2/retire").ok()
    tool = holder(admin, "tool", "provision:web*", "host:own", "node:team-*")
    new = {"parent": "web", "attribute": {"rack": 1}}
    preview = json.dumps(tool.put("/node/new", new, dry_run="true").ok())
    assert [word for word in ("hush", "nginx") if word in preview] == []
    assert tool.put("/node/new", new).status == tool.put("/node/team-1", new).status == 201
    made = tool.run(
        "kvclass", "node", "set", "new2", "--parent", "web", env={"KVCLASS_TOKEN": tool.secret}
    )
    assert made.returncode == 0, made.stderr
    assert hosts(admin, "under:web") == ["new", "new2", "team-1", "web1"]
    tool.put("/node/team-2", {}).ok()
    more = ({"class": "x"}, {"cancel": "nginx"}, {"unset": "key"}, {"kind": "group"})
    refused = [
        *(tool.put(f"/node/{name}", new) for name in ("new", "web1", "checked-in", "own", "web")),
        *(tool.put("/node/other", new | it) for it in more),
        *(tool.put("/node/other", {"parent": it}) for it in ([], "debian", "web1", "web9")),
        *map(tool.get, ("/enc/new", "/enc/team-1", "/node/new", "/node/web")),
        tool.put("/node/team-2", new),
        tool.post("/node/team-2/rename", {"to": "other"}),
        tool.post("/node/web2/reinstate"),
        tool.delete("/node/new"),
    ]
    assert [reply.status for reply in refused] == [403] * len(refused)
    assert tool.put("/node/web2", new).status == 410


def test_a_source_that_still_has_the_host_imports_and_has_no_drift(site, tmp_path):
    file = tmp_path / "fleet.json"
    file.write_text(json.dumps([{"node_id": "git1", "class": "a"}, {"node_id": "git2"}]))
    assert site.run("kvclass", "import", "--source", "git", file).returncode == 0
    site.post("/node/git1/retire").ok()
    counted = site.run("kvclass", "import", "--source", "git", file).stdout
    assert "0 created, 0 updated, 1 unchanged" in counted
    for command in ("import", "diff"):
        ended = site.run("kvclass", command, "--source", "git", file)
        assert (ended.returncode, "they are retired: git1" in ended.stderr) == (0, True), ended


def test_it_comes_back_under_its_parents_present_name(site):
    site.post("/node/web1/retire").ok()
    site.post("/node/web/rename", {"to": "frontend"}).ok()
    site.load(group("web", **{"class": ["other"]}))
    site.post("/node/web1/reinstate").ok()
    assert site.get("/node/web1").ok()["class"] == ["apt", "nginx", "own"]


def test_a_host_is_told_in_an_outage_with_either_secret_of_its_token(start_gateway, redis_server):
    admin = holder(load(start_gateway()), "admin", "admin")
    old = holder(admin, "web1", "host:web1")
    new = using(admin, admin.post("/token/web1/rotate", {"overlap": "1h"}).ok()["token"])
    admin.post("/node/web1/retire").ok()
    late = using(start_gateway(), old.secret)
    assert late.get("/enc/web1").status == 410
    redis_server.kill()
    wait_until(lambda: "X-Kvclass-Stale" in admin.get("/enc/web2").headers, "the outage")
    callers = (old, new, using(admin, "stranger"))
    assert [caller.get("/enc/web1").status for caller in callers] == [410, 410, 401]
    assert new.get("/enc/web2").status == 401


def test_a_backup_has_a_host_that_is_reinstated_while_it_runs(start_gateway, redis_server):
    site = load(start_gateway())
    site.post("/node/web1/retire").ok()
    # More than the sockets hold, so that the backup waits for its reader.
    for _ in range(6):
        site.load(
            *({"node_id": f"n{n}", "attribute": {"a": os.urandom(30_000).hex()}} for n in range(50))
        )
    with urllib.request.urlopen(f"{site.url}/backup") as reply:
        site.post("/node/web1/reinstate").ok()
        backup = reply.read()
    site.post("/restore", raw=backup, force="true").ok()
    assert site.get("/enc/web1").status == 410
    site.post("/node/web1/reinstate").ok()


def test_no_waiting_temporary_or_staged_change_brings_it_back(start_gateway, redis_server):
    admin = holder(load(start_gateway()), "admin", "admin")
    lead = holder(admin, "lead", "admin")
    both = [WEB1 | {"description": "new"}, {"node_id": "web2", "parent": "web", "class": "new"}]
    proposed = lead.post("/batch", both, propose="true").ok()["change_id"]
    temporary = admin.put("/node/web1/attribute/debug", 1, until="2h").ok()["change_id"]
    with contextlib.closing(Writer(redis_server.url)) as writer:
        writer.submit(Stage("rollout", Batch([group("web", **{"class": ["nginx", "canary"]})])))
        writer.submit(Reach("rollout", ["web1"]))
        admin.post("/node/web1/retire").ok()
        assert hosts(admin, "class:canary") == []
        writer.submit(Complete("rollout"))
    admin.post(f"/change/{proposed}/approve").ok()
    wait_until(lambda: hosts(admin, "class:new") == ["web2"], "the approved change")
    admin.post(f"/change/{temporary}/abort")
    assert admin.get("/enc/web1").status == 410
    admin.post("/node/web1/reinstate").ok()
    back = admin.get("/node/web1").ok()
    assert "canary" in back["class"]
    assert "debug" not in back["attribute"]
    assert admin.get("/check").ok()["problem"] == []


def test_a_preview_tells_a_retirement_from_a_deletion(site):
    [retired] = site.post("/node/web1/retire", dry_run="true").ok()["difference"]
    [deleted] = site.delete("/node/web1", dry_run="true").ok()["difference"]
    assert (retired["summary"], deleted["summary"]) == ("1 is retired", "1 is deleted")
