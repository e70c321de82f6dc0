import json

import pytest

from tests.support import HARD_VALUES

ANSIBLE, PROMETHEUS = "/inventory/ansible", "/inventory/prometheus"
FLEET = [
    {"node_id": "base", "kind": "group", "class": ["ntp"], "attribute": {"site": "ams"}},
    {"node_id": "web1", "parent": "base", "class": ["app::web"], "environment": "staging"},
    {"node_id": "db1", "parent": "base", "attribute": {"site": "fra", "disks": [1, 2]}},
]


def variables(gateway, attribute, **query):
    gateway.put("/node/h", {"attribute": attribute}).ok()
    return gateway.get(ANSIBLE, **query).ok()["_meta"]["hostvars"]["h"]


def test_the_program_lists_selects_and_gives_one_host(gateway):
    gateway.load(*FLEET)
    web1 = {"site": "ams", "kvclass_classes": ["app::web", "ntp"], "kvclass_environment": "staging"}
    only = {"hosts": ["web1"]}
    done = gateway.run("kvclass-inventory", "--list", env={"KVCLASS_INVENTORY_QUERY": "site:ams"})
    assert json.loads(done.stdout) == {
        "_meta": {"hostvars": {"web1": web1}},
        **dict.fromkeys(["all", "class_app__web", "class_ntp", "group_base"], only),
    }
    assert json.loads(gateway.run("kvclass-inventory", "--host", "WEB1").stdout) == web1

    done = gateway.run("kvclass-inventory", "--list", "--query", "site:tokyo")
    assert json.loads(done.stdout)["all"] == {"hosts": []}
    assert "no host matches" in done.stderr


@pytest.mark.parametrize("path", [ANSIBLE, PROMETHEUS])
@pytest.mark.parametrize(("query", "meant"), [("stie:ams", "'site'"), ("-class:ntpp", "'ntp'")])
def test_a_doubtful_query_is_refused(gateway, path, query, meant):
    gateway.load(*FLEET)
    reply = gateway.get(path, q=query)
    assert (reply.status, meant in reply.json()["detail"]) == (422, True)


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        ([], 2),
        (["--list", "--host", "web1"], 2),
        (["--host", "nobody"], 1),
        (["--host", "base"], 1),
        (["--host", "db1", "--query", "site:ams"], 1),
        (["--list", "--query", "(site:"], 1),
        (["--list", "--allow", "ansible_*"], 1),
    ],
)
def test_the_program_prints_nothing_when_it_fails(gateway, arguments, status):
    gateway.load(*FLEET)
    done = gateway.run("kvclass-inventory", *arguments)
    assert (done.returncode, done.stdout) == (status, "")
    assert done.stderr.startswith("kvclass-inventory: ")


def test_a_store_without_hosts_is_an_error(gateway):
    gateway.load(FLEET[0])
    assert [gateway.get(path).status for path in (ANSIBLE, PROMETHEUS)] == [404, 404]
    done = gateway.run("kvclass-inventory", "--list")
    assert (done.returncode, done.stdout) == (1, "")


def test_only_harmless_settings_pass_unless_allowed(gateway):
    harmless = {"ansible_host": "2001:db8::7", "ansible_port": 2200, "ansible_user": "deploy"}
    assert variables(gateway, harmless) == harmless | {"kvclass_classes": []}
    risky = {
        "ansible_connection": "local",
        "ansible_host": "-oProxyCommand=id",
        "ansible_python_interpreter": "/usr/bin/python3 -c pass",
        "ansible-ssh-common-args": "{{ x }}",
        "ansible_user": "a\n",
        "inventory_dir": "/tmp",
    }
    assert variables(gateway, risky) == {"kvclass_classes": [], "kvclass_omitted": sorted(risky)}
    allowed = variables(gateway, risky, allow="ansible_connection, ansible_ssh_common_args")
    assert allowed["ansible_connection"] == "local"
    assert allowed["ansible_ssh_common_args"] == {"__ansible_unsafe": "{{ x }}"}
    assert "ansible_host" not in allowed


def test_keys_that_cannot_stay_text_cost_only_their_own_value(gateway):
    given = {"bad": [{"{{ k }}": 1}], "good": "{{ v }}", "{{ p }}": 1}
    document = {"attribute": given, "class": ["c"], "class_parameter": {"c": given}}
    warnings = gateway.put("/node/h", document).ok()["warning"]
    assert any("Ansible will not get the attribute 'bad'" in text for text in warnings)
    good = {"good": {"__ansible_unsafe": "{{ v }}"}}
    assert gateway.get(ANSIBLE).ok()["_meta"]["hostvars"]["h"] == good | {
        "___p___": 1,
        "kvclass_classes": ["c"],
        "kvclass_class_parameters": {"c": good},
        "kvclass_omitted": ["bad", "c::bad", {"__ansible_unsafe": "c::{{ p }}"}],
    }


def test_hosts_that_ansible_would_misread_are_left_out_and_linted(gateway):
    odd = ["{{6*7}}", "-oproxycommand=id", "all", "class_ntp", "localhost", "fe80::1%{{x}}"]
    gateway.load(*({"node_id": name} for name in [*odd, "ok.test", "2001:db8::7"]))
    gateway.put("/node/only-facts/facts", {"kernel": "Linux"}).ok()
    assert gateway.get(ANSIBLE).ok()["all"] == {"hosts": ["2001:db8::7", "ok.test"]}
    findings = [f for f in gateway.get("/lint").ok() if "not get this host" in f["message"]]
    assert {name for finding in findings for name in finding["node"]} == set(odd)


def test_names_that_become_one_are_linted(gateway):
    gateway.load(
        {"node_id": "a", "class": ["edge-proxy"], "attribute": {"x-y": 1, "x_y": 2}},
        {"node_id": "b", "class": ["edge_proxy"]},
    )
    listed = gateway.get(ANSIBLE).ok()
    assert listed["class_edge_proxy"] == {"hosts": ["a", "b"]}
    assert listed["_meta"]["hostvars"]["a"]["x_y"] == 2
    assert {
        "'edge-proxy' and 'edge_proxy' both become the Ansible group class_edge_proxy",
        "Ansible will not get the attribute 'x-y': 'x_y' also becomes x_y",
    } <= {finding["message"] for finding in gateway.get("/lint").ok()}


def test_prometheus_gets_a_target_and_text_labels_for_each_host(gateway):
    hard = {f"v{number}": value for number, value in enumerate(HARD_VALUES)}
    odd = {"node_id": "2001:db8::7", "class": ["a,ntp"], "attribute": hard}
    gateway.load(*FLEET, {"class_id": "a,ntp"}, odd, {"node_id": "user@elsewhere"})
    reply = gateway.get(PROMETHEUS, q="site:fra", port=9187)
    assert reply.headers["Content-Type"] == "application/json"
    labels = {"name": "db1", "classes": ",ntp,", "groups": ",base,"}
    labels |= {"attribute_site": "fra", "attribute_disks": "[1,2]"}
    assert reply.ok() == [
        {"targets": ["db1:9187"], "labels": {f"__meta_kvclass_{k}": v for k, v in labels.items()}}
    ]
    groups = gateway.get(PROMETHEUS).ok()
    assert [g["targets"] for g in groups] == [["[2001:db8::7]:9100"], ["db1:9100"], ["web1:9100"]]
    assert groups[0]["labels"]["__meta_kvclass_classes"] == ",a%2Cntp,"
    for name, value in hard.items():
        label = groups[0]["labels"].get(f"__meta_kvclass_attribute_{name}", "null")
        assert (label if isinstance(value, str) else json.loads(label)) == value
    assert gateway.get(PROMETHEUS, q="site:nowhere").ok() == []
    assert {gateway.get(PROMETHEUS, port=port).status for port in (0, 65_536, "x")} == {400}


def test_secrets_wrong_tokens_and_outages(start_gateway, redis_server):
    gateway = start_gateway()
    secret = {"db_password": "hunter2"}
    attribute = secret | {"db-password": "decoy", "site": "ams"}
    document = {"attribute": attribute, "class": ["db"], "class_parameter": {"db": secret}}
    gateway.put("/node/db1", document).ok()
    gateway.put("/attribute/db_password", {"sensitive": True}).ok()

    def token(*scopes):
        return gateway.post("/token", {"name": "-".join(scopes), "scope": scopes}).ok()["token"]

    def run(token, *arguments):
        return gateway.run("kvclass-inventory", "--list", *arguments, env={"KVCLASS_TOKEN": token})

    gateway.headers = {"Authorization": f"Bearer {token('admin')}"}
    reader = token("read")
    done = run(reader)
    assert json.loads(done.stdout)["_meta"]["hostvars"]["db1"] == {
        "site": "ams",
        "kvclass_classes": ["db"],
        "kvclass_class_parameters": {"db": {}},
        "kvclass_omitted": ["db-password", "db::db_password", "db_password"],
    }
    assert "sensitive values are left out" in done.stderr
    assert "db1" not in run(reader, "--query", "db_password:hunter*").stdout
    assert run(token("read", "enc")).stdout.count("hunter2") == 2
    targets = gateway.get(PROMETHEUS).text
    assert "ams" in targets
    assert "hunter2" not in targets
    assert "redacted" not in targets

    for wrong in ("wrong", "", token("enc")):
        done = run(wrong)
        assert (done.returncode, done.stdout) == (1, "")

    redis_server.kill()
    done = run(reader)
    assert (done.returncode, done.stdout) == (3, "")
    assert gateway.get(PROMETHEUS).status == 503
