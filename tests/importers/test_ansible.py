"""The importer against the real `ansible-inventory`."""

import json
import os
import random
import subprocess

import pytest
import yaml

from kvclass.formats.source import Mistake
from kvclass.importers import ansible
from kvclass.importers.ansible.scanning import scan_yaml
from kvclass.importers.reading import Request
from tests.importers.support import mangled, sample
from tests.support import exact, require_program

VALUES = [1, 0, -7, 2.5, True, None, "", "a b", "0750", "żółć", "{{ x }}", [], [1, "x"], {"k": {}}]


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    require_program("ansible-inventory")
    monkeypatch.chdir(tmp_path)


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def real(program, *arguments):
    env = {"PATH": os.environ["PATH"], "HOME": os.getcwd(), "LC_ALL": "C.UTF-8"}
    command = [require_program(program), *map(str, arguments)]
    return subprocess.run(
        command, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=True
    ).stdout


def read(*paths):
    return ansible.read(Request(paths))


def nodes(site):
    assert site.errors == []
    return {document["node_id"]: document for document, _ in site.items}


def assert_imports_as_ansible_lists(gateway, path):
    listed = json.loads(real("ansible-inventory", "--list", "-i", path))
    variables = listed.pop("_meta")["hostvars"]
    hosts = {host for group in listed.values() for host in group.get("hosts", ())}
    done = gateway.run("kvclass", "import", path)
    assert done.returncode == 0, done.stderr
    uris = gateway.get("/node", kind="host").json()
    stored = [gateway.get(uri[uri.index("/node/") :]).json() for uri in uris]
    assert {entry["node_id"]: exact(entry["attribute"]) for entry in stored} == {
        host.lower(): exact(variables.get(host, {})) for host in hosts
    }
    again = gateway.run("kvclass", "import", path)
    assert "0 created, 0 updated" in again.stdout + again.stderr


def generated(seed):
    """Groups in diamonds, half in INI and half in YAML, that fight over a few variables."""
    chance = random.Random(seed)

    def some():
        return {
            f"v{n}": chance.choice(VALUES) for n in chance.sample(range(8), chance.randrange(4))
        }

    groups = [f"{chance.choice('aZm_')}-g{number}" for number in range(14)]
    hosts = [f"Host{number}.test" for number in range(40)]
    ini, tree = [*hosts[:3]], {"all": {"vars": some()}}
    for number, group in enumerate(groups):
        below = groups[number + 1 :]
        children = chance.sample(below, min(len(below), chance.randrange(3)))
        members = {host: some() for host in chance.sample(hosts, chance.randrange(12))}
        own = some() | ({"ansible_group_priority": chance.randrange(9)} if number % 3 else {})
        if number % 2:
            tree[group] = {"hosts": members, "vars": own, "children": dict.fromkeys(children)}
            ini.append(f"[{group}]")
            continue
        ini += [f"[{group}:vars]", *(f"{key}={value!r}" for key, value in own.items())]
        ini += [f"[{group}:children]", *children, f"[{group}]"]
        for host, given in members.items():
            ini.append(" ".join([host, *(f'{key}="{value!r}"' for key, value in given.items())]))
    files = {"hosts": "\n".join(ini), "more/hosts.yml": yaml.safe_dump(tree)}
    for kind, owners in (("group", ["all", "ungrouped", *groups]), ("host", hosts)):
        for owner in chance.sample(owners, 10):
            for ending in chance.sample(["/a.yml", "/b/c", ".yml", ".yaml", ".json"], 2):
                files[f"{kind}_vars/{owner}{ending}"] = json.dumps(some())
    return files


@pytest.mark.parametrize("seed", range(int(os.environ.get("KVCLASS_ANSIBLE_SEEDS", "2"))))
def test_a_generated_inventory_resolves_as_in_ansible(gateway, tmp_path, seed):
    assert_imports_as_ansible_lists(gateway, write(tmp_path / "site", generated(seed)))


@pytest.mark.parametrize(
    "name",
    [
        "ansible-rke2-yaml/hosts.yml",
        "ansible-openshift-ini/hosts.example",
        "ansible-openshift-ini/hosts.glusterfs.mixed.example",
    ],
)
def test_a_sample_resolves_as_in_ansible(gateway, name):
    assert_imports_as_ansible_lists(gateway, sample(name))
    for node_id, document in nodes(read(sample(name))).items():  # No override was needed.
        declared = gateway.get(f"/node/{node_id}", view="declared").json()
        assert declared["attribute"] == document["attribute"]


def test_the_hierarchy_ranges_ports_and_priorities_in_ini(tmp_path):
    text = (
        "2001:db8::7\n[prod:vars]\ntier=1\n[prod:children]\nweb\n[web]\nr[1:2]-n[08:10].test:2200\n"
        "[a]\nweb\n[a:vars]\nansible_group_priority=5\n[default]\nweb\n[c]\nweb\n[empty]\n"
    )
    files = {
        "a,b/hosts.ini": text.replace("\n", "\r\n").encode("utf-16"),
        "a,b/group_vars/c.yml": "ansible_group_priority: 9",
        "a,b/group_vars/c.yaml": "hidden: [",
        "a,b/host_vars/gone.yml": "x: 1",
        "a,b/README.md": "Our hosts",
    }
    site = read(write(tmp_path, files) / "a,b")
    found = nodes(site)
    assert found["web_group"]["parent"] == ["prod"]
    assert found["prod"]["attribute"] == {"tier": 1}
    assert found["web"]["parent"] == ["all", "c", "default_group", "a"]
    assert (found["a"]["attribute"], found["empty"]["kind"]) == ({}, "group")
    assert found["c"]["attribute"] == {"ansible_group_priority": 9}
    assert found["2001:db8::7"]["parent"] == ["all"]
    assert len(site.expected) == 8
    assert site.expected["r2-n09.test"] == {"attribute": {"ansible_port": 2200, "tier": 1}}
    assert next(at for node, at in site.items if node["node_id"] == "r2-n09.test").endswith("ini:7")
    skipped = sorted(os.path.basename(line.partition(":")[0]) for line in site.skipped)
    assert skipped == ["README.md", "c.yaml", "gone.yml"]


def test_names_stay_text_and_values_are_typed_by_ansible(tmp_path):
    text = (
        "# żółć 😀\r\n2031:\n  hosts:\n    0417:\n    no: {mode: 0750, raw: !unsafe '{{ x }}'}\n"
        "  children: {1.10: {hosts: 007}}\n"
        "  vars: {retire: 2031-04-09, windows: {2031-05-01: patch}, ports: {80: a, b: c}}\n"
    )
    site = read(write(tmp_path, {"hosts": text}) / "hosts")
    found = nodes(site)
    assert set(found) == {"all", "2031", "1.10", "0417", "no", "007"}
    assert found["no"]["attribute"] == {"mode": 488, "raw": "{{ x }}"}
    assert site.expected["0417"]["attribute"] == {
        "ports": {"80": "a", "b": "c"},
        "retire": "2031-04-09",
        "windows": {"2031-05-01": "patch"},
    }
    assert f"{tmp_path}/hosts:5: Ansible reads 0750 as a number" in site.warnings
    assert "Jinja templates are stored as text, and never evaluated: raw" in site.warnings


def test_every_bad_file_is_an_error_and_no_script_runs(tmp_path):
    bad = {
        "cycle": ("[a:children]\nb\n[b:children]\na\n", 1, "recursive dependency loop"),
        "line": ("[c]\nc1\nc2 oops\n", 3, "key=value"),
        "part.yml": ("ok: {hosts: {d1: }}\nd:\n  host: {d2: }\n", 2, "unexpected key (host)"),
        "twice.yml": ("e:\n  vars: {}\n  hosts: {e1: , e1: }\n", 3, "duplicate"),
        "word.yml": ("hello\n", 1, "invalid structure"),
        "syntax.yml": ("f:\n\thosts:\n", 2, "tabs"),
        "host.yml": ("g:\n  hosts:\n    g1: 10.0.0.1\n", 3, "must be a mapping"),
        "tag.yml": ("h:\n  vars:\n    a: !odd 1\n", 3, "!odd"),
        "host_vars/c1": ("# a list\n- x\n", 2, "must be a mapping"),
        "cloud.yml": ("plugin: constructed\n", 1, "inventory plugin"),
        "script": (f"#!/bin/sh\n>{tmp_path}/ran\n", 1, "script"),
        "secret": ("$ANSIBLE_VAULT;1.1;AES256\n6162\n", 1, "Vault"),
        "group_vars/all.yml": ("a: 1\nb: }\n", 2, "not YAML"),
    }
    folder = write(tmp_path / "site", {name: case[0] for name, case in bad.items()})
    (folder / "script").chmod(0o755)
    errors = read(folder).errors
    for name, (_, line, cause) in bad.items():
        assert any(e.startswith(f"{folder / name}:{line}: ") and cause in e for e in errors), errors
    assert len(errors) == len(bad)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("text", ["", "# none\n", "[web]\n"])
def test_an_inventory_without_hosts_is_refused(tmp_path, text):
    assert "no hosts" in read(write(tmp_path, {"hosts": text}) / "hosts").errors[0]


def test_a_comment_that_becomes_part_of_a_value_is_pointed_out(tmp_path):
    site = read(write(tmp_path, {"hosts": "a\n[all:vars]\nntp=n1 # old\nn=1 # fine\n"}) / "hosts")
    assert site.expected["a"]["attribute"] == {"n": 1, "ntp": "n1 # old"}
    assert [warning.partition(": ")[0] for warning in site.warnings] == [f"{tmp_path}/hosts:3"]


def test_a_missing_program_or_file_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    errors = read(tmp_path / "gone", write(tmp_path, {"hosts": "a\n"}) / "hosts").errors
    assert "gone:1: cannot be read" in errors[0]
    assert "install ansible-core" in errors[1]


def test_the_rest_of_a_repository_is_listed_and_gives_no_hosts(tmp_path):
    others = {
        "LICENSE": "Apache License\n",
        "README": "Hosts\n",
        "VERSION": "1.2\n",
        "site.yml": "---\n- name: All\n  hosts: all\n",
    }
    files = {"hosts": "w1\n", "version-2": "[new]\nw2\n", "roles/a/tasks/main.yml": "- ping:"}
    site = read(write(tmp_path / "site", files | others))
    assert (site.errors, set(site.expected)) == ([], {"w1", "w2"})
    assert {os.path.basename(line.partition(":")[0]) for line in site.skipped} == {*others, "roles"}


def test_variables_in_a_subfolder_are_not_lost(tmp_path):
    folder = write(tmp_path / "site", {"prod/hosts": "w1\n", "prod/group_vars/all": "a: 1"})
    (error,) = read(folder).errors
    assert error.endswith(f"give {folder}/prod as the PATH")


def test_an_encrypted_file_is_refused_unless_it_may_be_skipped(gateway, tmp_path):
    files = {
        "hosts": "w1\n[all:vars]\npassword=changeme\n",
        "host_vars/w1.yml": "$ANSIBLE_VAULT;1.1;AES256\n6162\n",
    }
    folder = write(tmp_path / "site", files)
    refused = gateway.run("kvclass", "import", folder)
    assert refused.returncode != 0
    assert "w1.yml:1: it is encrypted" in refused.stderr and "--skip-vaulted" in refused.stderr
    assert gateway.get("/node", kind="host").json() == []
    assert gateway.run("kvclass", "import", folder, "--skip-vaulted").returncode == 0
    assert gateway.get("/node/w1").json()["attribute"] == {"password": "changeme"}


def test_a_host_in_more_groups_than_a_node_has_parents(gateway, tmp_path):
    text = "".join(f"[g{n}]\nw1\n[g{n}:vars]\nv{n % 9}={n}\n" for n in range(70))
    assert_imports_as_ansible_lists(gateway, write(tmp_path, {"hosts": text}) / "hosts")


def test_two_spellings_of_one_name(tmp_path):
    write(tmp_path, {"hosts": "[web]\nOAK-01 x=1\noak-01 x=2\nELM\nelm\n[Web]\n"})
    group, host = read(tmp_path / "hosts").errors
    assert all(part in group for part in ("'web'", "'Web'", "hosts:1", "hosts:6"))
    assert all(part in host for part in ("'OAK-01'", "'oak-01'", "hosts:2", "hosts:3"))


def test_nothing_is_decrypted_and_only_hash_behaviour_is_followed(tmp_path, monkeypatch):
    files = {
        "password": "sesame",
        "ansible.cfg": "[defaults]\nvault_password_file=password\nhash_behaviour=merge\n"
        "precedence=all_inventory\n",
        "group_vars/all.yml": "from_the_playbook: 1",
        "site/hosts": "[web]\nw1\n[all:vars]\nlimits={'a': 1}\n",
        "site/group_vars/web/vault.yml": "whole: hunter2",
    }
    vault = write(tmp_path, files) / "site/group_vars/web/vault.yml"
    real("ansible-vault", "encrypt", vault)
    inline = real("ansible-vault", "encrypt_string", "hunter2", "--name", "inline")
    write(tmp_path, {"site/host_vars/w1": inline + "\nlimits: {b: 2}\n"})
    monkeypatch.setenv("ANSIBLE_VAULT_PASSWORD_FILE", str(tmp_path / "password"))
    site = ansible.read(Request((tmp_path / "site",), skip_vaulted=True))
    got = site.expected["w1"]["attribute"]
    assert (site.errors, set(got), got["limits"]) == ([], {"inline", "limits"}, {"a": 1, "b": 2})
    assert got["inline"]["__ansible_vault"].split() == inline.split()[3:]
    assert "hunter2" not in repr(site)
    assert site.skipped == [f"{vault}:1: it is encrypted with Vault, so no host gets its variables"]
    for said in ("following hash_behaviour", "following precedence", "group_vars: not read"):
        assert any(said in warning for warning in site.warnings)


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("production", "a\n[web]\nw1\n", True),
        ("a.yml", "---\nall:\n  vars:\n    a: 1\n\n  children:\n    web:\n", True),
        ("hosts", "# ours\nw1.test\nw2.test ansible_port=22\n", True),
        ("hosts", "10.0.0.1 w1.test\n", False),
        ("words", "w1.test\n", False),
        ("a.yml", "2031: {hosts: {0417: }}\n", True),
        ("a.json", '{\n "all": {\n  "hosts": {"w1": null}}}', True),
        ("a.json", '{"attribute": {"hosts": {}}, "node_id": "a"}', False),
        ("a.ini", "[tox]\nenvlist = py311\n", False),
        ("a.ini", "[all:vars]\nntp = n1\n", True),
        ("a.yml", "attribute:\n  hosts: [a]\n", False),
        ("a.yml", "- node_id: a\n  attribute:\n    hosts: [a]\n", False),
        ("a", '[\n{"node_id": "a"}]\n', False),
        ("a", b"\xff\0", False),
    ],
)
def test_recognition(tmp_path, name, text, expected):
    assert ansible.recognises(write(tmp_path, {name: text}) / name) is expected
    assert ansible.recognises(tmp_path) is (expected and name != "a.json")


def test_mangled_yaml_gives_a_mistake_or_keeps_its_lines():
    outcomes = set()
    sound = b"2031: &a\n  hosts: {0417: {x: [1]}, no: }\nb:\n  <<: *a\n  children:\n    on:\n"
    for data in mangled(sound, 1, 500):
        text = data.decode(errors="replace")
        try:
            assert scan_yaml(text, "group").text.count("\n") == text.count("\n")
            outcomes.add("read")
        except Mistake:
            outcomes.add("refused")
    assert outcomes == {"read", "refused"}


def test_an_ini_value_that_is_taken_for_a_number_is_named_with_its_remedy(tmp_path):
    text = '[a]\nfir1 build=7e1204 v=1.10 n=2\nfir2 w="5j"\n[a:vars]\nsha = 9e999\n'
    site = read(write(tmp_path, {"hosts.ini": text}) / "hosts.ini")
    first, second, third = (error.partition("hosts.ini:")[2] for error in site.errors[:3])
    assert first.startswith("2: Ansible reads build=7e1204 as a number")
    assert second.startswith("3: Ansible reads w=5j")
    assert ["v=1.10 as the number 1.1" in warning for warning in site.warnings] == [True]
    build, sha = (error.partition(", write ")[2] for error in (first, third))
    write(tmp_path, {"hosts.ini": f"[a]\nfir1 {build}\n[a:vars]\n{sha}\n"})
    expected = read(tmp_path / "hosts.ini").expected
    assert expected["fir1"]["attribute"] == {"build": "7e1204", "sha": "9e999"}


def test_a_config_beside_the_inventory_is_named_and_then_followed(tmp_path, monkeypatch):
    files = {
        "site/ansible.cfg": "[defaults]\nprecedence=groups_inventory,all_inventory\n",
        "site/hosts": "[web]\nw1\n[web:vars]\nwho=web\n[all:vars]\nwho=all\n",
    }
    hosts = write(tmp_path, files) / "site/hosts"
    assert "ansible.cfg:1: it sets precedence" in read(hosts).errors[0]
    monkeypatch.setenv("ANSIBLE_CONFIG", str(tmp_path / "site/ansible.cfg"))
    site = read(hosts)
    assert (site.errors, site.expected["w1"]["attribute"]) == ([], {"who": "all"})
