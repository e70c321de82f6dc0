"""Salt's answers by wire format, and through a real masterless Salt."""

import json
import shlex
import shutil
import subprocess

import pytest
import yaml

from tests.consumers.agents import documented
from tests.support import HARD_VALUES, ROOT, exact, require_found

WEB1 = {
    "node_id": "web1",
    "environment": "production",
    "class": ["role::web"],
    "attribute": {"rack": "{{ 7 * 7 }} é", "schedule": "nightly", "_errors": ["no"]},
}


@pytest.fixture
def ask(tmp_path):
    def run(gateway, mode, *arguments, **env):
        cache = ["--cache-dir", tmp_path / "cache"]
        return gateway.run("kvclass-salt", mode, *cache, *arguments, env=env)

    return run


def test_only_classes_that_name_one_state_are_states(gateway, ask):
    classes = ["role::web", "role.web", "ldap-auth", "tag", "*", "a[bc]", "../x", "a b", "no"]
    gateway.load({"node_id": "web1", "class": classes})
    gateway.put("/class/tag", {"puppet": False}).ok()
    top = yaml.safe_load(ask(gateway, "top", "--", "web1").stdout)
    assert sorted(top["classes"]) == ["ldap-auth", "no", "role.web"]
    assert yaml.safe_load(gateway.get("/salt/top/web1", format="yaml").text) == top
    assert gateway.get("/salt/pillar/web1").ok()["kvclass"]["class"] == sorted(classes)


def test_environments(gateway, ask):
    declared = ["production", "staging", "agent-specified"]
    gateway.load({"node_id": "none"}, *({"node_id": e, "environment": e} for e in declared))
    for options, expected in [
        ([], ["base", "production", "staging", "base"]),
        (["--production", "base"], ["base", "base", "staging", "base"]),
        (["--saltenv", "a&b"], ["a&b"] * 4),
    ]:
        answers = [ask(gateway, "top", *options, name).stdout for name in ["none", *declared]]
        assert [json.loads(answer)["environment"] for answer in answers] == expected
    assert "saltenv is empty" in gateway.get("/salt/top/none", saltenv="").json()["detail"]


def test_the_pillar_keeps_every_value_and_follows_changes(gateway, ask):
    for attribute in ({"hard": HARD_VALUES}, WEB1["attribute"]):
        gateway.load({"node_id": "web1", "attribute": attribute})
        result = ask(gateway, "pillar", "web1")
        assert result.stdout.isascii()
        pillar = json.loads(result.stdout)
        assert list(pillar) == ["kvclass"]
        assert pillar["kvclass"]["classified"] is True
        assert exact(pillar["kvclass"]["attribute"]) == exact(attribute)


@pytest.mark.parametrize(
    ("arguments", "status", "reason"),
    [(["nobody"], 1, "404"), (["--", "a", "--url=b"], 2, "one minion"), (["--ulr=a"], 2, "--ulr")],
)
def test_a_failure_is_never_an_empty_answer(gateway, ask, arguments, status, reason):
    top, pillar = ask(gateway, "top", *arguments), ask(gateway, "pillar", *arguments)
    assert (top.returncode, top.stdout) == (status, "")
    assert reason in top.stderr
    assert (pillar.returncode, pillar.stderr) == (status, "")
    assert reason in json.loads(pillar.stdout)["_errors"][0]


def test_outages(redis_server, start_gateway, ask):
    gateway = start_gateway()
    gateway.load(WEB1)
    top, pillar = (ask(gateway, mode, "web1").stdout for mode in ("top", "pillar"))
    for take_away, note in [(redis_server.kill, "may be stale"), (gateway.stop, "cached answer")]:
        take_away()
        assert ask(gateway, "top", "web1").stdout == top
        result = ask(gateway, "pillar", "web1")
        assert (result.returncode, result.stderr) == (0, "")
        served = json.loads(result.stdout)
        assert note in served["kvclass"].pop("warning")[0]
        assert served == json.loads(pillar)
        assert ask(gateway, "pillar", "stranger").returncode == 3
    assert ask(gateway, "top", "--saltenv=other", "web1").returncode == 3


def test_a_minion_reads_only_itself(start_gateway, ask):
    gateway = start_gateway()
    gateway.load(WEB1, {"node_id": "db1"})
    admin = gateway.post("/token", {"name": "admin", "scope": ["admin"]}).ok()["token"]
    gateway.headers["Authorization"] = f"Bearer {admin}"
    token = gateway.post("/token", {"name": "web1", "scope": ["host:web1"]}).ok()["token"]
    for mode in ("top", "pillar"):
        assert ask(gateway, mode, "web1", KVCLASS_TOKEN=token).returncode == 0
        other = ask(gateway, mode, "db1", KVCLASS_TOKEN=token)
        assert "answered 403" in other.stdout + other.stderr


def test_an_id_that_matches_only_when_folded(redis_server, start_gateway, ask):
    gateway = start_gateway()
    gateway.load(
        WEB1,
        {"node_id": "default", "kind": "group", "class": ["base"]},
        {"node_id": "dbs", "kind": "group", "match": "name:db1"},
    )
    for mode in ("top", "pillar"):
        own = ask(gateway, mode, "web1").stdout
        for minion in ("WEB1", "web1.", "DB1"):
            refused = ask(gateway, mode, "--", minion)
            assert refused.returncode == 1
            assert "--fold" in refused.stdout + refused.stderr
        assert ask(gateway, mode, "--fold", "--", "WEB1.").stdout == own
        assert '"base"' in ask(gateway, mode, "STRANGER").stdout
    redis_server.kill()
    assert "--fold" in ask(gateway, "pillar", "WEB1").stdout
    gateway.stop()
    for mode in ("top", "pillar"):
        assert ask(gateway, mode, "WEB1").returncode == 3
        assert ask(gateway, mode, "--fold", "WEB1").returncode == 0


@pytest.mark.parametrize("minion", ["'web1'", '"web1"', "web1 ", "w''e\"\"b1", r"w\eb1"])
def test_quotes_in_an_id_do_not_reach_another_pillar(gateway, ask, minion):
    gateway.load(WEB1)
    [pillar] = yaml.safe_load(documented("salt.md", "yaml", gateway.url))["ext_pillar"]
    result = ask(gateway, *shlex.split(pillar["cmd_json"].replace("%s", minion))[1:])
    assert list(json.loads(result.stdout)) == ["_errors"]


def test_real_salt(start_gateway, tmp_path):
    salt_call = require_found("salt-call", shutil.which("salt-call", path=ROOT / ".tools/salt/bin"))
    gateway = start_gateway()
    gateway.load(WEB1, {**WEB1, "node_id": "wéb2", "attribute": {"rack": "r2"}})
    states, written = tmp_path / "states", tmp_path / "written"
    (states / "role").mkdir(parents=True)
    (states / "top.sls").write_text("base: {'*': [guard]}")
    (states / "guard.sls").write_text(documented("salt.md", "sls", gateway.url))
    (states / "role/web.sls").write_text(
        f"{written}:\n  file.managed:\n    - contents: "
        "{{ (pillar.kvclass.attribute.rack if 'kvclass' in pillar else 'lost') | json }}"
    )
    config = {
        **yaml.safe_load(documented("salt.md", "yaml", gateway.url)),
        "id": "web1",
        "root_dir": str(tmp_path),
        "file_client": "local",
        "master_type": "disable",
        "file_roots": {"base": [str(states)]},
        "pillar_roots": {"base": []},
        # Grains ask DNS, and some ask cloud metadata addresses.
        "skip_grains": True,
        "autoload_dynamic_modules": False,
    }

    def highstate():
        written.unlink(missing_ok=True)
        (tmp_path / "minion").write_text(yaml.safe_dump(config))
        command = [salt_call, "--local", "-c", tmp_path, "state.apply"]
        env = {"KVCLASS_CACHE_DIR": str(tmp_path / "cache"), "LC_ALL": "C.UTF-8"}
        result = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
        assert (result.returncode == 0) == written.exists(), result.stdout + result.stderr
        return written.read_text() if written.exists() else result.stdout

    assert highstate() == "{{ 7 * 7 }} é\n"
    config["id"] = "wéb2"
    assert highstate() == "r2\n"
    config["id"] = "WEB1"
    assert "--fold" in highstate()

    config["id"] = "web1"
    gateway.stop()
    assert highstate() == "{{ 7 * 7 }} é\n"

    working, config["ext_pillar"] = config["ext_pillar"], [{"cmd_json": "/missing/kvclass-salt"}]
    assert '"kvclass:classified" is missing' in highstate()

    config["ext_pillar"] = working
    shutil.rmtree(tmp_path / "cache")
    assert "no answer for web1 is cached" in highstate()
