"""Rollouts through the API and the command line."""

import contextlib
import json
import time

import pytest
from click.testing import CliRunner

from kvclass.cli.main import main
from kvclass.client import Client
from kvclass.model import limits
from tests.checks import problem, unchanged
from tests.jobs.by_http import claim, define, passed, report
from tests.jobs.test_dispatch import paused
from tests.rollouts.support import (
    HOSTS,
    PORT,
    comes_to_stage,
    finish,
    having,
    leftovers,
    looked_at,
    roll,
    run,
)
from tests.support import Gateway, wait_until


def test_a_healthy_change_goes_through_every_stage_past_a_host_that_failed_before(site):
    run(site, HOSTS)
    run(site, ["db1"], "failed")
    sent = roll(site, comment="new port")
    for stage, reached in enumerate((2, 6, 11), 1):
        comes_to_stage(site, sent, stage)
        change, hosts = looked_at(site, sent), having(site)
        assert (change["state"], change["reached"], len(hosts)) == ("rolling", reached, reached)
        assert ("db1" in hosts) == (stage == 3)
        assert '"port":22' + "22" not in site.export().replace(" ", "")
        run(site, hosts - {"db1"})
        run(site, ["db1"], "failed")
    change = site.comes_to(sent, "done")
    stages = [
        (it["size"], it["applied"], it["failing_before"]) for it in change["rollout"]["stages"]
    ]
    assert stages == [("2", 2, 0), ("50%", 4, 0), ("100%", 4, 1)]
    revisions = site.admin.get("/history", change_id=sent["change_id"]).ok()
    assert [it["actor"] for it in revisions] == ["admin"] * 5
    assert (site.node("base")["attribute"]["port"], leftovers(site)) == (2222, [])
    assert site.cli(site.admin, "check").returncode == 0


def test_a_failure_in_the_last_stage_rolls_back_and_names_hosts_and_classes(site):
    run(site, HOSTS)
    before, sent = site.export(), roll(site, stages="10")
    first = having(site)
    run(site, first)
    comes_to_stage(site, sent, 2)
    (last,) = set(HOSTS) - first
    run(site, [last], "failed", failed_class=["ssh"], message="hush")
    change = site.comes_to(sent, "rolled_back")
    assert change["rollout"]["failure"] == [
        {"node_id": last, "status": "failed", "failed_class": ["ssh"]}
    ]
    assert last in change["cause"] and "ssh" in change["cause"]
    assert "hush" not in json.dumps(site.reader.get(f"/change/{sent['change_id']}").ok())
    assert (change["reached"], having(site), site.export(), leftovers(site)) == (
        0,
        set(),
        before,
        [],
    )
    assert 'kvclass_changes{state="rolled_back"} 1' in site.admin.get("/metrics").text
    watched = site.cli(site.admin, "change", "watch", sent["change_id"])
    assert (watched.returncode, last in watched.stdout) == (1, True)


def test_hosts_that_go_silent_after_one_good_run_roll_it_back(site):
    for _ in range(2):
        run(site, HOSTS)
    sent = site.admin.put(PORT, 2222, stages="2").ok()
    run(site, having(site))
    assert "second good run" in looked_at(site, sent)["rollout"]["waits_for"]
    assert "2 hosts went silent" in site.comes_to(sent, "rolled_back")["cause"]


def test_silence_waits_for_promote_and_a_pause_holds(site):
    sent = roll(site)
    change = looked_at(site, sent)
    assert (change["reached"], change["may"]) == (2, ["pause", "promote", "abort"])
    assert 'kvclass_rollout_hosts{change_id="%s",state="reached"} 2' % sent["change_id"] in (  # noqa: UP031
        site.admin.get("/metrics").text
    )
    assert site.act(site.reader, sent, "promote").status == 403
    promoted = site.act(site.approver, sent, "promote", if_version=change["version"]).ok()
    assert (promoted["reached"], promoted["event"][-1]["actor"]) == (6, "approver")
    assert site.act(site.admin, sent, "pause").ok()["state"] == "paused"
    run(site, having(site))
    wait_until(lambda: site.change(sent)["rollout"]["stages"][1]["applied"] == 4, "the counts")
    assert len(having(site)) == 6
    site.act(site.admin, sent, "resume").ok()
    comes_to_stage(site, sent, 3)
    assert site.act(site.admin, sent, "promote").ok()["state"] == "done"


@pytest.mark.parametrize("verbs", [["abort"], ["pause", "abort"]])
def test_an_abort_leaves_nothing(site, verbs):
    before, sent = site.export(), roll(site)
    revision = site.change(sent)["event"][-1]["revision"]
    problem(site.admin.post(f"/history/{revision}/revert"), 409, "abort")
    for verb in verbs:
        site.act(site.admin, sent, verb).ok()
    assert site.change(sent)["state"] == "aborted"
    assert (having(site), site.export(), leftovers(site)) == (set(), before, [])


def test_it_combines_with_approval_a_start_and_an_end(site):
    run(site, HOSTS)
    before, sent = site.export(), roll(site, propose="true", start="1h", until="2h")
    assert (site.approve(sent)["state"], having(site)) == ("scheduled", set())
    site.make_due(sent)
    comes_to_stage(site, sent, 1)
    assert site.act(site.admin, sent, "promote").status == 403
    assert finish(site, sent)["state"] == "temporary"
    assert (having(site), site.export()) == (set(HOSTS), before)
    revisions = site.admin.get("/history", change_id=sent["change_id"]).ok()
    assert {(it["actor"], it["approved_by"]) for it in revisions} == {("admin", "approver")}
    site.expire(sent)
    assert (having(site), leftovers(site)) == (set(), [])


def test_an_end_that_comes_in_the_middle_takes_it_back(site):
    end = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + 2))
    site.comes_to(roll(site, until=end), "expired")
    assert (having(site), leftovers(site)) == (set(), [])


def test_an_expiry_waits_for_a_rollout_of_the_same_declaration(site):
    exception = site.admin.put(PORT, 1, until="1h").ok()
    sent = roll(site)
    site.make_due(exception)
    looked_at(site, sent)
    assert site.change(exception)["state"] == "temporary"
    site.act(site.admin, sent, "abort").ok()
    site.comes_to(exception, "expired")
    assert having(site, "port:22") == set(HOSTS)


def test_a_write_of_the_same_declaration_needs_override(site):
    sent = roll(site)
    problem(site.admin.put(PORT, 1), 409, sent["change_id"])
    problem(site.admin.put(PORT, 1, stages="1"), 409, sent["change_id"])
    site.admin.put("/node/base/attribute/other", 1).ok()
    written = site.admin.put(PORT, 1, override="true", comment="urgent").ok()
    change = site.change(sent)
    assert (change["state"], change["event"][-1]["revision"]) == ("aborted", written["revision"])
    assert (having(site, "port:1"), leftovers(site)) == (set(HOSTS), [])


def test_a_freeze_holds_promotion_but_no_roll_back(site):
    run(site, HOSTS)
    sent = roll(site)
    site.admin.put("/freeze", {"reason": "holiday"}).ok()
    run(site, hosts := having(site))
    assert "freeze" in looked_at(site, sent)["rollout"]["waits_for"]
    problem(site.act(site.admin, sent, "promote"), 409, "holds every promotion")
    assert having(site) == hosts
    run(site, hosts, "failed")
    site.comes_to(sent, "rolled_back")


def test_after_a_restore_it_is_paused_and_only_later_runs_count(site):
    run(site, HOSTS)
    sent = roll(site, soak="1h")
    run(site, hosts := having(site))
    assert looked_at(site, sent)["rollout"]["stages"][0]["applied"] == 2
    site.admin.post("/restore", raw=site.admin.get("/backup").body, force="true").ok()
    assert (site.change(sent)["state"], having(site)) == ("paused", hosts)
    site.act(site.admin, sent, "resume").ok()
    assert looked_at(site, sent)["rollout"]["stages"][0]["applied"] == 0
    run(site, hosts)
    assert looked_at(site, sent)["rollout"]["stages"][0]["applied"] == 2
    run(site, hosts, "failed")
    site.comes_to(sent, "rolled_back")


def test_hosts_that_leave_arrive_or_are_renamed(site):
    run(site, HOSTS)
    sent = roll(site)
    for host in having(site):
        site.admin.delete(f"/node/{host}").ok()
    wait_until(lambda: len(having(site)) == 2, "other hosts in the first stage")
    site.admin.load(*({"node_id": f"new{n}", "parent": "base"} for n in range(5)))
    site.admin.post(f"/node/{min(having(site))}/rename", {"to": "renamed"}).ok()
    assert looked_at(site, sent)["rollout"]["stage"] == 1
    run(site, having(site))
    comes_to_stage(site, sent, 2)
    assert (site.change(sent)["affected"], len(having(site))) == (14, 7)
    run(site, ["renamed"], "failed")
    assert "renamed" in site.comes_to(sent, "rolled_back")["cause"]


def test_spread_takes_from_every_value(site):
    site.admin.patch("/node/web1", {"attribute": {"rack": 2}}).ok()
    roll(site, stages="1%", spread="rack")
    assert len(having(site)) == 3 and having(site) > {"db1", "web1"}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"stages": "10%,5%"}, "must grow"),
        ({"stages": "5,5"}, "must grow"),
        ({"stages": "5,10%"}, "must grow"),
        ({"stages": "100%,5"}, "must grow"),
        ({"stages": "0"}, "cannot be 0"),
        ({"stages": "101%"}, "up to 100%"),
        ({"stages": ""}, "each of stages"),
        ({"stages": "1", "quorum": "0%"}, "silence"),
        ({"stages": "1", "soak": "long"}, "soak"),
        ({"stages": "1", "max_failed": "-1"}, "max_failed"),
        ({"stages": "1", "spread": "rakc"}, "no affected host has"),
        ({"stages": "1%", "spread": "name"}, "all 11 hosts"),
        ({"soak": "1h"}, "stages"),
    ],
)
def test_a_bad_plan_is_refused_with_the_cause(site, options, cause):
    with unchanged(site.store):
        problem(site.admin.put(PORT, 2222, **options), 422, cause)


@pytest.mark.parametrize("more", [{}, {"propose": "true"}, {"dry_run": "true"}])
def test_what_cannot_be_staged_is_refused_at_once(site, more):
    with unchanged(site.store):
        problem(site.admin.put("/node/new", {}, stages="1", **more), 422, "cannot go in stages")
        problem(site.admin.delete("/class/ntp", stages="1", **more), 422, "cannot go in stages")


def test_a_secret_cannot_be_spread_by(site):
    reply = site.team.put("/node/web/attribute/a", 1, stages="1", spread="key")
    problem(reply, 403, "sensitive")


def test_a_write_that_affects_no_host_is_whole_at_once(site):
    for reply in (
        site.admin.put(PORT, 22, stages="1"),
        site.admin.put("/node/db1/attribute/port", 22, stages="1"),
    ):
        assert (reply.status, reply.ok()["state"], leftovers(site)) == (200, "done", [])


def test_the_policy_stages_a_large_write_or_asks_for_approval(site):
    site.admin.put("/policy", {"stage": {"above": 10, "stages": ["10%", 5], "soak": "0s"}}).ok()
    assert site.admin.put("/node/web/attribute/a", 1).status == 200
    assert site.admin.put(PORT, 2222, dry_run="true").ok()["stages"] == ["10%", "5"]
    reply = site.admin.put(PORT, 2222, max_failed="1")
    rollout = site.change(reply.ok())["rollout"]
    assert (reply.status, len(having(site))) == (202, 2)
    assert (rollout["soak"], rollout["max_failed"]) == ("0s", "1")
    refused = problem(site.admin.delete("/class/ntp"), 409, "cannot go in stages")
    assert refused["code"] == "needs-approval"
    assert site.approve(site.admin.delete("/class/ntp", propose="true").ok())["state"] == "done"
    later = site.admin.put("/node/base/attribute/b", 1, propose="true").ok()
    assert site.approve(later)["state"] == "rolling"
    assert site.admin.put("/node/base/attribute/c", 1, override="true", comment="now").status == 200
    problem(site.admin.put("/policy", {"stage": {"above": 1, "stages": [2, 1]}}), 422, "must grow")


def test_the_policys_stages_are_a_default_and_its_approval_is_the_limit(site):
    stage = {"above": 3, "stages": [1]}
    site.admin.put("/policy", {"stage": stage, "approve": {"above": 10}}).ok()
    assert problem(site.admin.put(PORT, 2222, stages="100%"), 409)["code"] == "needs-approval"
    own = site.team.put("/node/web/attribute/a", 1, stages="100%").ok()
    assert (own["state"], len(having(site, "a:1"))) == ("rolling", 10)
    usual = site.team.put("/node/web/attribute/b", 1).ok()
    assert len(having(site, "b:1")) == 1
    assert site.act(site.team, usual, "promote").ok()["reached"] == 10


def test_a_queues_limit_does_not_hold_the_jobs_of_a_roll_back(site):
    run(site, HOSTS)
    define(site.admin, "dns", limit=3).ok()
    sent = site.admin.patch("/node/web", {"class": ["app"]}, stages="5").ok()
    assert "5 jobs" in paused(site.admin, site.store)
    site.admin.post("/queue/dns/confirm").ok()
    report(site.admin, *map(passed, claim(site.admin)))
    reached = having(site, "class:app")
    run(site, reached, "failed")
    site.comes_to(sent, "rolled_back")
    assert paused(site.admin, site.store) is None
    jobs = {(job["host"], job["event"]) for job in claim(site.admin)}
    assert (len(jobs), jobs) == (5, {(host, "leave") for host in reached})


def test_two_gateways_make_each_step_once(site):
    with contextlib.closing(Gateway("--redis", site.store.url)):
        run(site, HOSTS)
        sent = roll(site, stages="1,2,4")
        events = finish(site, sent)["event"]
    assert [it.get("hosts") for it in events] == [None, 1, 1, 2, 7, None]


def test_the_command_line_and_the_client(site, tmp_path):
    options = ("--stages", "1,50%", "--soak", "0s", "--quorum", "100%", "--max-failed", "1")
    done = site.cli(site.admin, "node", "set", "base", "--attribute", "port=2222", *options)
    assert done.returncode == 0, done.stderr
    (sent,) = site.admin.get("/change").ok()
    shown = site.cli(site.admin, "change", "show", sent["change_id"]).stdout
    assert "stage 1 of 3" in shown and "1 reached" in shown
    finish(site, sent)
    assert site.cli(site.admin, "change", "watch", sent["change_id"]).returncode == 0

    documents = [{"node_id": f"web{n}", "parent": "web", "class": ["x"]} for n in range(1, 5)]
    (file := tmp_path / "hosts.json").write_text(json.dumps(documents))
    done = site.cli(site.admin, "import", file, "--stages", "50%")
    assert (done.returncode, len(having(site, "class:x"))) == (0, 2), done.stderr

    client = Client(site.gateway.url, token=site.admin.secret)
    reply = client.batch([{"node_id": "db1", "parent": "web"}], stages=["10%", 5], max_failed=0)
    assert reply["state"] == "rolling"


@pytest.mark.parametrize("per_batch", [5000, 2])
def test_the_policy_stages_an_import_as_a_whole(site, monkeypatch, per_batch):
    done = site.cli(site.admin, "policy", "stage", "--above", "3", "--stages", "50%")
    assert done.returncode == 0, done.stderr
    monkeypatch.setattr(limits, "BATCH_DOCUMENTS", per_batch)
    documents = [{"node_id": f"web{n}", "parent": "web", "class": ["x"]} for n in range(1, 5)]
    env = {"KVCLASS_URL": site.gateway.url, "KVCLASS_TOKEN": site.admin.secret}
    done = CliRunner().invoke(main, ["import", "-"], json.dumps(documents), env=env)
    assert "is rolling for 4 hosts" in done.output
    assert len(having(site, "class:x")) == 2


def test_a_finished_rollout_is_reverted_as_one_change(site):
    before, sent = site.export(), roll(site)
    revision = finish(site, sent)["event"][-1]["revision"]
    site.admin.post(f"/history/{revision}/revert").ok()
    assert (having(site), site.export(), leftovers(site)) == (set(), before, [])


def test_reverting_a_roll_back_rolls_it_out_again(site):
    sent = roll(site)
    revision = site.act(site.admin, sent, "abort").ok()["event"][-1]["revision"]
    again = site.admin.post(f"/history/{revision}/revert").ok()
    assert (again["state"], len(having(site))) == ("rolling", 2)
    assert (finish(site, again)["state"], having(site)) == ("done", set(HOSTS))


def test_a_stage_that_is_undecided_for_a_day_pauses_until_it_is_resumed(site):
    sent = roll(site)
    key, client = f"{{kvclass}}:change:{sent['change_id']}", site.store.client
    events = json.loads(f"[{client.hget(key, 'events')}]")
    earlier = [event | {"time": event["time"] - 86_401} for event in events]
    client.hset(key, "events", json.dumps(earlier)[1:-1])
    assert "undecided for a day" in site.comes_to(sent, "paused")["cause"]
    site.act(site.admin, sent, "resume").ok()
    assert looked_at(site, sent)["state"] == "rolling"
