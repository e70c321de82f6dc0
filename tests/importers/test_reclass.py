import pytest

from kvclass.importers import reclass
from kvclass.importers.reading import Request
from tests.importers.support import mangled

SITE = {
    "reclass-config.yml": "class_mappings: ['/^(w)/ base', '* base']\nallow_none_override: yes\n",
    "classes/base.yml": "applications: [ntp, motd]\nparameters: {dns: [a], motd: 'in ${rack}'}\n",
    "classes/web/init.yml": "classes: [base]\napplications: [~motd]\nparameters: {dns: [b]}\n",
    "classes/web/tls.yaml": "classes: [..web, .cache]\nparameters: {=port: 443}\n",
    "classes/web/cache.yaml": "applications: [varnish]\n",
    "nodes/east/Web1.test.yml": (
        "classes: [web.tls]\napplications: [~ntp]\nenvironment: prod\nparameters:\n"
        "  rack: r1\n  key: port\n  all: &a {n: '${${key}}', text: '\\${x}'}\n  copy: {<<: *a}\n"
    ),
}


def write(folder, files):
    (folder / "classes").mkdir(exist_ok=True)
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder


def read(folder, files):
    return reclass.read(Request((write(folder, files),)))


def brief(messages, folder):
    return "\n".join(messages).replace(f"{folder}/", "")


def documents(site):
    return {document["node_id"]: document for document, _ in site.items}


def test_classes_become_groups_that_declare_what_their_files_do(tmp_path):
    site = read(tmp_path, SITE)
    assert site.errors == site.skipped == site.warnings == []
    found = documents(site)
    assert found["web"] == {
        "node_id": "web",
        "kind": "group",
        "parent": ["base"],
        "cancel": ["motd"],
        "attribute": {"dns": ["a", "b"]},
    }
    assert found["base"]["attribute"] == {"dns": ["a"]}
    assert found["web.tls"]["parent"] == ["web", "web.cache"]
    host = found["web1.test"]
    assert (host["parent"], host["cancel"]) == (["base", "web.tls"], ["ntp"])
    assert host["attribute"]["copy"] == {"n": 443, "text": "${x}"}
    assert site.expected["web1.test"]["attribute"]["motd"] == "in r1"


def test_it_is_recognised_by_its_folders_or_its_config(tmp_path):
    assert not reclass.recognises(tmp_path)
    write(tmp_path, {"nodes/a.yml": "", "classes/a.yml": "class_id: a"})
    assert not reclass.recognises(tmp_path)
    assert reclass.recognises(write(tmp_path, {"classes/a.yml": ""}))
    assert reclass.recognises(tmp_path / "reclass-config.yml")


def test_the_config_may_move_the_folders(tmp_path):
    config = "inventory_base_uri: inv\nnodes_uri: hosts\nclasses_uri: roles\n"
    files = {"inv/hosts/a.yml": "classes: [r]", "inv/roles/r.yml": "applications: [x]"}
    write(tmp_path, {"reclass-config.yml": config, **files})
    site = reclass.read(Request((tmp_path / "reclass-config.yml",)))
    assert site.expected["a"]["class"] == ["x"]


def test_values_are_typed_as_reclass_does_and_surprises_are_named(tmp_path):
    text = (
        "\ufeffparameters:\r\n  mac: 52:54:00:21:43:05\r\n  mode: 0750\r\n  release: 2.10\r\n"
        "  retire: 2031-04-09\r\n  windows: {2031-05-01: patch}\r\n  listen: '::1'\r\n"
    )
    site = read(tmp_path, {"nodes/no.yml": text, "reclass-config.yml": "automatic_parameters: no"})
    assert site.expected["no"] == {
        "class": [],
        "attribute": {
            "mac": 41135118185,
            "mode": 488,
            "release": 2.1,
            "retire": "2031-04-09",
            "windows": {"2031-05-01": "patch"},
            "listen": "::1",
        },
    }
    assert [it.split(" ")[1] for it in site.warnings] == ["52:54:00:21:43:05", "0750", "2.10"]


def test_a_class_named_like_a_host_or_default_gets_a_prefix(tmp_path):
    files = {
        "nodes/db.yml": "classes: [DB, default]",
        "classes/DB.yml": "",
        "classes/default.yml": "",
    }
    assert documents(read(tmp_path, files))["db"]["parent"] == ["class_db", "class_default"]


def doubling(template):
    lines = [f"  k{n + 1}: " + template.replace("N", f"${{k{n}}}") for n in range(28)]
    return "parameters:\n  k0: x\n" + "\n".join(lines)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (
            {"nodes/east/gw.yml": "", "nodes/west/gw.yml": ""},
            "nodes/west/gw.yml:1: 'gw' is also defined by nodes/east/gw.yml:1",
        ),
        ({"nodes/A.yml": ""}, "nodes/a.yml:1: 'a' and 'A', at nodes/A.yml:1, would both be"),
        (
            {"classes/c.yml": "classes: [d]", "classes/d.yml": "\nclasses: [c]"},
            "classes/d.yml:2: classes form a cycle: c -> d -> c",
        ),
        ({"classes/c.yml": "classes: [c]"}, "cycle: c -> c"),
        ({"classes/c.yml": "classes:\n- cc"}, "c.yml:2: the class 'cc' has no file; did you mean"),
        (
            {"classes/c.yml": "parameters:\n  x: ${y}\n  y: a${x}"},
            "c.yml:2: references form a loop: x -> y -> x (for the node a)",
        ),
        ({"classes/c.yml": "parameters:\n  x: {y: '${x}'}"}, "c.yml:2: references form a loop"),
        ({"classes/c.yml": "parameters:\n  x: ${y"}, "c.yml:2: no } ends the reference"),
        ({"classes/c.yml": "parameters:\n  x: $[ exports:a ]"}, "c.yml:2: inventory queries"),
        ({"classes/c.yml": "parameters:\n  x: .inf"}, "c.yml:2: '.inf' is no float"),
        (
            {"classes/c.yml": "parameters: {_reclass_: 1}"},
            "'_reclass_' is a scalar here and a mapping at",
        ),
        ({"classes/c.yml": "classes: base"}, "c.yml:1: classes must be a list"),
        ({"classes/c.yml": "a: 1\n---\nb: 2"}, "c.yml:2: invalid YAML"),
        ({"classes/c.yml": doubling("NN")}, "grows past the limit of 1 MiB"),
        ({"classes/c.yml": doubling("['N', 'N']")}, "grows past the limit of 1 MiB"),
        ({"reclass-config.yml": "storage_type: yaml_git"}, "config.yml:1: only 'yaml_fs'"),
        ({"reclass-config.yml": "class_mappings:\n- /(/ c"}, "config.yml:2: cannot read"),
    ],
)
def test_a_mistake_names_its_place_and_cause(tmp_path, files, message):
    site = read(tmp_path, {"nodes/a.yml": "classes: [c]", "classes/c.yml": "", **files})
    assert message in brief(site.errors, tmp_path)


def test_all_mistakes_are_listed_once_and_nothing_is_written(gateway, tmp_path):
    files = {f"nodes/{name}.yml": "classes: [c]" for name in "ab"}
    files |= {"nodes/fine.yml": "", "classes/c.yml": "parameters:\n  x:\n  - ${p:q}\n  - ${r}"}
    done = gateway.run("kvclass", "import", write(tmp_path, files))
    assert done.returncode == 1
    assert "c.yml:3: ${p:q} refers to nothing (for the node a and 1 more)" in done.stderr
    assert "c.yml:4: ${r} refers to nothing" in done.stderr
    assert "2 mistakes" in done.stderr
    assert gateway.get("/node").ok() == []


def test_what_is_left_out_is_listed(tmp_path):
    files = {
        "nodes/a.yml": "exports: {a: 1}\nparamters: {}",
        "nodes/b.YML": "",
        "classes/broken.yml": "classes: [absent]",
        "classes/idle.yml": "environment: x\napplications: [~y]\nparameters: {z: '${w}'}",
    }
    site = read(tmp_path, files)
    assert (site.errors, [*documents(site)]) == ([], ["a", "idle"])
    listed = brief(site.skipped, tmp_path)
    for part in ("a.yml:1: exports", "'parameters'?", "b.YML", "'broken'", "environ", "~y", "'z'"):
        assert part in listed


def test_a_ladder_of_diamonds_is_walked_once(tmp_path):
    files = {
        f"classes/g{n}.yml": f"classes: {[f'g{i}' for i in range(n)]}\nparameters: {{all: [{n}]}}"
        for n in range(40)
    }
    site = read(tmp_path, {**files, "nodes/a.yml": "classes: [g39]"})
    assert site.expected["a"]["attribute"]["all"] == [*range(40)]


@pytest.mark.parametrize("name", ["reclass-config.yml", "classes/base.yml", [*SITE][-1]])
def test_mangled_files_give_a_result_or_an_error_with_its_place(tmp_path, name):
    write(tmp_path, SITE)
    for data in mangled(SITE[name].encode(), 6, 200):
        site = read(tmp_path, {name: data})
        assert site.errors or "web1.test" in site.expected
        assert all(error.startswith(str(tmp_path)) for error in site.errors)


def test_more_classes_than_a_node_has_parents(gateway, tmp_path):
    many = [f"c{number}" for number in range(130)]
    files = {
        f"classes/{name}.yml": f"applications: [{name}]\nparameters: {{last: {name}}}"
        for name in many
    }
    files |= {"classes/role.yml": f"classes: {many}", "nodes/a.yml": "classes: [role]"}
    write(tmp_path, files | {"nodes/b.yml": f"classes: {many[::-1]}"})
    done = gateway.run("kvclass", "import", tmp_path)
    assert "2 hosts verified, with 0 overrides" in done.stdout + done.stderr
    for host, last in (("a", "c129"), ("b", "c0")):
        entry = gateway.get(f"/node/{host}").json()
        assert (entry["class"], entry["attribute"]["last"]) == (sorted(many), last)
