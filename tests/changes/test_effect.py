"""`effect` and `if_effect`: a write does what was previewed, or nothing."""

import json

import pytest
from click.testing import CliRunner

from kvclass.cli.main import main
from kvclass.client import Client
from kvclass.errors import EffectChanged
from kvclass.model import limits
from tests.access.office import holder
from tests.checks import group, members, problem, unchanged
from tests.cli.test_changes import converse
from tests.pe import support as pe

AUDIT = "/class/audit/member/base"


def load_site(gateway):
    hosts = ({"node_id": f"h{number}", "parent": "base"} for number in range(101))
    gateway.load(
        group("base"),
        {"node_id": "alone", "attribute": {"key": "hush"}, "class": ["db"]},
        {"attribute_id": "key", "sensitive": True},
        *hosts,
    )


@pytest.fixture
def site(gateway):
    load_site(gateway)


@pytest.fixture
def callers(start_gateway):
    """On a gateway of their own, since a token closes it for good."""
    gateway = start_gateway()
    load_site(gateway)
    admin = holder(gateway, "ops", "admin")
    return admin, holder(admin, "ci", "plan")


def swap(gateway):
    gateway.load({"node_id": "h0"}, {"node_id": "alone", "parent": "base"})


def kv(caller, *arguments, text=None, status=0):
    env = {"KVCLASS_URL": caller.url, "KVCLASS_TOKEN": getattr(caller, "secret", None)}
    result = CliRunner().invoke(main, arguments, input=text, env=env, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def test_unrelated_writes_keep_the_effect(gateway, store, site):
    effect = gateway.put(AUDIT, dry_run="true").ok()["effect"]
    gateway.load({"node_id": "other"}, {"node_id": "h1", "parent": "base", "class": ["db"]})
    assert gateway.put(AUDIT, dry_run="true", examples=0).ok()["effect"] == effect
    gateway.put(AUDIT, if_effect=effect).ok()
    assert len(members(store, "audit")) == 101


def test_another_host_or_value_is_another_effect(gateway, store, site):
    with Client(gateway.url) as client:
        joining = client.add_member("audit", "base", dry_run=True, examples=5)
        assert len(joining["difference"][0]["example"]) == 5
        setting = client.put_attribute("base", "port", 1, dry_run=True)
        with unchanged(store), pytest.raises(EffectChanged):
            client.put_attribute("base", "port", 2, if_effect=setting["effect"])
    swap(gateway)
    with unchanged(store):
        refusal = problem(gateway.put(AUDIT, if_effect=joining["effect"]), 409, "101 gain audit")
    assert (refusal["code"], refusal["affected"]) == ("effect-changed", joining["affected"])


def test_a_write_with_nothing_to_do_is_held_to_its_effect_too(gateway, site):
    problem(gateway.post("/class/db/rename", {"to": "db"}, if_effect="0" * 32), 409, "no host")


def test_the_question_holds_the_write_to_the_hosts_that_it_showed(gateway, store, site):
    command = ("class", "add", "audit", "base")
    status, shown = converse(gateway, *command, answer=lambda: swap(gateway) or "y")
    assert (status, members(store, "audit")) == (1, set())
    assert "no longer do what was previewed" in shown


def test_the_command_line_shows_the_effect_and_examples(gateway, store, site):
    shown = kv(gateway, "class", "add", "audit", "base", "--dry-run", "--examples", "7")
    assert "and 94 more" in shown.stdout
    kv(gateway, "class", "add", "audit", "base", *shown.stderr.split()[-2:])
    assert len(members(store, "audit")) == 101


@pytest.mark.parametrize("batch_size", [2, 100])
def test_a_planned_import_holds_for_an_admin(callers, redis_server, monkeypatch, batch_size):
    store = redis_server
    monkeypatch.setattr(limits, "BATCH_DOCUMENTS", batch_size)
    admin, plan = callers
    hosts = [{"node_id": name, "attribute": {"key": "new"}} for name in ("alone", "h1", "n1", "n2")]
    text = json.dumps(
        [*hosts, group("base", **{"class": ["a"]}), {"class_id": "a", "puppet": False}]
    )
    command = ("import", "-", "--source", "git", "--adopt")
    with unchanged(store):
        shown = kv(plan, *command, "--dry-run", "--json", text=text).stdout
        kv(plan, *command, text=text, status=1)
        kv(admin, *command, "--if-effect", "0" * 32, text=text, status=1)
    assert "hush" not in shown
    kv(admin, *command, "--if-effect", json.loads(shown)["effect"], text=text)
    assert len(members(store, "a")) == 101


def test_no_preview_confirms_a_guess(callers):
    admin, plan = callers
    pe.put(admin, 1, config_data={"db": {"key": "hush"}})
    stored = admin.get(f"/node/pe-{pe.uid(1)}", view="declared").ok()

    def previews(guess):
        node = {"node_id": "alone", "attribute": {"key": guess}, "class": ["db"]}
        pe_node = json.loads(json.dumps(stored).replace("hush", guess))
        asked = [
            ("PUT", "/node/alone/attribute/key", guess),
            ("PUT", "/attribute/key/value?q=name:alone", guess),
            ("POST", "/batch", [node, {"attribute_id": "key", "sensitive": False}]),
            ("POST", "/batch/preview", [node]),
            ("POST", "/batch", [pe_node]),
            ("POST", "/batch/preview", [pe_node]),
        ]
        return [
            plan.request(method, f"{path}{'&' if '?' in path else '?'}dry_run", body).ok()
            for method, path, body in asked
        ]

    assert previews("hush") == previews("wrong")
    deletion = plan.delete("/node/alone/attribute/key", dry_run="true").ok()
    admin.put("/node/alone/attribute/key", "other").ok()
    assert (
        plan.delete("/node/alone/attribute/key", dry_run="true").ok()["effect"]
        == deletion["effect"]
    )
    assert "hush" not in json.dumps([deletion, previews("wrong")])


def test_a_pe_group_with_secrets_can_be_planned(callers):
    admin, plan = callers
    secrets = {"config_data": {"db": {"key": "hush"}}, "classes": {"db": {"key": "other"}}}
    pe.put(admin, 1, **secrets)
    delta = {"variables": {"port": 1}}
    preview = plan.post(pe.url(1), delta, dry_run="true")
    assert preview.status == 200, preview.text
    assert "hush" not in preview.text
    admin.post(pe.url(1), delta, if_effect=preview.json()["effect"]).ok()

    shown = plan.get(pe.url(1)).ok()
    admin.put(pe.url(1), shown).ok()
    assert admin.get(pe.url(1)).ok().items() >= secrets.items()
    moved = shown | {"config_data": {"web": shown["config_data"]["db"]}}
    assert "config_data.web.key" in admin.put(pe.url(1), moved).json()["msg"]


def test_a_planned_revert_holds_and_works_in_a_freeze(callers):
    admin, plan = callers
    number = admin.put("/node/alone/attribute/port", 1).ok()["revision"]
    admin.put("/freeze").ok()
    preview = plan.post(f"/history/{number}/revert", dry_run="true").ok()
    assert [it["name"] for it in preview["difference"]] == ["port"]
    assert admin.post(f"/history/{number}/revert", if_effect=preview["effect"]).ok()["changed"]


def test_a_restore_is_previewed_like_any_write(gateway, site):
    backup = gateway.get("/backup").body
    gateway.put(AUDIT).ok()
    gateway.load({"node_id": "late"})
    found = gateway.request("POST", "/restore", raw=backup, force="true", dry_run="true").ok()
    assert [it["summary"] for it in found["difference"]] == ["101 lose audit", "1 is deleted"]
    assert (found["changed"], found["affected"], found["unaffected"]) == (True, 102, 1)


def test_a_dry_run_says_whether_the_node_would_be_new(gateway, site):
    for words, verb in [
        (["new"], "created"),
        (["new", "--kind", "group"], "created"),
        (["h1"], "updated"),
    ]:
        shown = kv(gateway, "node", "set", *words, "-c", "audit", "--dry-run", "--examples", "0")
        assert shown.stdout.endswith(f"{words[0]}: {verb}\n")
        assert "more" not in shown.stdout
