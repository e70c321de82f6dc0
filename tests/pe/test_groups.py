import json
from concurrent.futures import ThreadPoolExecutor

from kvclass.access.secrets import REDACTED
from kvclass.model import limits
from kvclass.pe.groups import ROOT_ID
from tests.pe.support import (
    ANYONE,
    API,
    DEBIAN,
    IS_DEBIAN,
    ROOT,
    classify,
    group,
    put,
    refusal,
    uid,
    url,
)
from tests.support import exact


def test_the_life_of_a_node_group_resource(gateway):
    (root,) = gateway.get(f"{API}/groups?", {}).ok()
    assert root["id"] == root["parent"] == ROOT_ID
    sent = {
        "name": "Web / Ünï servers",
        "parent": ROOT_ID,
        "description": "",
        "rule": ["and", IS_DEBIAN],
        "classes": {"ntp": {"a": 1, "b": {"x": 1.0}}, "gone": {}},
        "variables": {"v": 1, "w": None},
        "config_data": {"ssh": {"port": 22}},
    }
    created = gateway.post(f"{API}/groups", sent)
    assert created.status == 303
    place = created.headers["Location"]
    stored = gateway.get(place).ok()
    assert exact({key: stored[key] for key in sent}) == exact(sent)
    again = gateway.put(place, stored)
    assert again.status == 200
    assert again.headers["X-Kvclass-Revision"] == created.headers["X-Kvclass-Revision"]

    delta = {"classes": {"ntp": {"a": None, "c": 3}, "gone": None}, "variables": {"v": None}}
    changed = gateway.post(place, {**delta, "rule": None, "serial_number": 0}).ok()
    assert changed["classes"] == {"ntp": {"b": {"x": 1.0}, "c": 3}}
    assert (changed["variables"], changed["serial_number"]) == ({"w": None}, 1)
    assert "rule" not in changed
    assert refusal(gateway.post(place, {"serial_number": 0})) == (409, "serial-number-conflict")
    assert gateway.delete(place, {}).status == 204
    assert refusal(missing := gateway.get(place)) == (404, "not-found")
    assert missing.json()["details"] == place


def test_refusals_have_their_kinds_and_change_nothing(gateway):
    put(gateway, 1)
    put(gateway, 2, parent=uid(1))
    put(gateway, 3)
    gateway.load({"node_id": "web1", "parent": f"pe-{uid(3)}"})
    before, groups, whole = gateway.get("/export").body, f"{API}/groups", f"{API}/import-hierarchy"
    loop = [ROOT, group(7, parent=uid(8)), group(8, parent=uid(7))]
    for reply, expected in [
        (gateway.get(f"{groups}/nope"), (400, "malformed-uuid")),
        (gateway.post(groups, raw='{"name": '), (400, "malformed-request")),
        (gateway.post(groups, {"name": "x"}), (400, "schema-violation")),
        (gateway.post(url(1), {"clases": {}}), (400, "schema-violation")),
        (gateway.post(url(1), {"rule": ["~", "name", "(?!a)"]}), (400, "schema-violation")),
        (gateway.put(url(1), group(2)), (400, "conflicting-ids")),
        (gateway.post(url(1) + "/pin"), (400, "missing-parameters")),
        (gateway.post(groups, group(1, name="other")), (422, "uniqueness-violation")),
        (gateway.post(groups, group(9, name="Group 1")), (422, "uniqueness-violation")),
        (gateway.post(groups, group(9, parent=uid(8))), (422, "missing-parent")),
        (gateway.post(url(1), {"parent": uid(2)}), (422, "inheritance-cycle")),
        (gateway.delete(url(1)), (422, "children-present")),
        (gateway.delete(url(3)), (422, "children-present")),
        (gateway.post(f"{groups}/{ROOT_ID}", {"rule": IS_DEBIAN}), (422, "root-rule-edit")),
        (gateway.post(whole, []), (422, "unreachable-groups")),
        (gateway.post(whole, loop), (422, "inheritance-cycle")),
        (gateway.get(f"{API}/last-class-update"), (404, "not-found")),
    ]:
        assert refusal(reply) == expected, reply.text
    assert gateway.post(url(1), {"name": "new"}, dry_run="true").ok()["dry_run"]
    assert gateway.get("/export").body == before


def test_a_rule_is_narrowed_by_its_ancestors(gateway):
    put(gateway, 1, rule=IS_DEBIAN, classes={"apt": {"a": 1, "b": 1}})
    put(gateway, 2, parent=uid(1), classes={"between": {}})
    put(gateway, 3, parent=uid(2), rule=["~", "name", "^web"], classes={"apt": {"b": 2}})
    everything = {"apt": {"a": 1, "b": 2}, "between": {}}
    assert classify(gateway, "web1", fact=DEBIAN)["classes"] == everything
    assert gateway.get(url(3), inherited="yes").ok()["classes"] == everything
    assert classify(gateway, "db1", fact=DEBIAN)["groups"] == [ROOT_ID, uid(1)]
    assert classify(gateway, "web2", fact={"os": {"family": "Suse"}})["classes"] == {}
    gateway.post(url(1), {"rule": ["not", IS_DEBIAN]}).ok()
    assert gateway.get("/class/between").ok()["member"] == ["web2"]


def test_edits_from_both_sides_survive(gateway):
    put(gateway, 1, rule=ANYONE)
    gateway.load({"node_id": "site", "kind": "group", "class": ["ntp", "motd"]})
    edit = {"parent": [f"pe-{ROOT_ID}", "site"], "class": ["web"], "cancel": ["motd"]}
    gateway.patch(f"/node/pe-{uid(1)}", edit).ok()
    assert gateway.post(url(1), {"variables": {"v": 1}}).ok()["classes"] == {"web": {}}
    assert classify(gateway, "web1")["classes"] == {"ntp": {}, "web": {}}
    assert "pe-drift" not in gateway.get("/lint").text
    gateway.patch(f"/node/pe-{uid(1)}", {"match": "name:db*"}).ok()
    assert "pe-drift" in gateway.get("/lint").text


def test_a_first_group_leaves_other_hosts_in_default(gateway):
    gateway.load({"node_id": "default", "kind": "group", "class": ["base"]}, {"node_id": "db1"})
    put(gateway, 1, rule=["=", "name", "web1"])
    assert gateway.get("/class/base").ok()["member"] == ["db1"]


def test_pins(gateway):
    put(gateway, 1, rule=IS_DEBIAN, classes={"web": {}})
    put(gateway, 2)
    assert gateway.post(url(1) + "/pin", nodes="a,b").status == 204
    assert gateway.post(url(1) + "/pin", {"nodes": ["b", "c"]}).status == 204
    assert gateway.post(url(1) + "/unpin", nodes="a,stranger").status == 204
    assert gateway.post(url(2) + "/pin", nodes="b").status == 204
    pins = [["=", "name", "b"], ["=", "name", "c"]]
    assert gateway.get(url(1)).ok()["rule"] == ["or", IS_DEBIAN, *pins]
    assert [list(classify(gateway, name)["classes"]) for name in "ab"] == [[], ["web"]]
    (left,) = gateway.post(f"{API}/commands/unpin-from-all", {"nodes": ["b", "x"]}).ok()["nodes"]
    assert (left["name"], [it["id"] for it in left["groups"]]) == ("b", [uid(1), uid(2)])
    assert "rule" not in gateway.get(url(2)).ok()


def test_many_pins_and_pins_at_once(gateway):
    put(gateway, 1)
    put(gateway, 2, parent=uid(1), rule=ANYONE, classes={"web": {}})
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda name: gateway.post(url(1) + "/pin", nodes=name), "abcdef"))
    assert len(gateway.get(url(1)).ok()["rule"]) == 7
    names = [f"web{number:05}.example.com" for number in range(20_000)]
    assert gateway.post(url(1) + "/pin", {"nodes": names[:16_000]}).status == 204
    assert classify(gateway, names[15_999])["classes"] == {"web": {}}
    assert classify(gateway, names[16_000])["classes"] == {}
    assert "1 MiB" in gateway.post(url(1) + "/pin", {"nodes": names}).json()["msg"]


def test_import_hierarchy_replaces_only_pe_groups(gateway):
    gateway.load({"node_id": "mine", "kind": "group"})
    put(gateway, 1)
    put(gateway, 2, parent=uid(1))
    given = [group(3, parent=uid(2), name="Group 1"), group(2), ROOT]
    assert gateway.post(f"{API}/import-hierarchy", given).status == 204
    listed = gateway.get(f"{API}/groups")
    assert [it["id"] for it in listed.ok()] == [ROOT_ID, uid(2), uid(3)]
    assert gateway.get("/node/mine").status == 200
    again = gateway.post(f"{API}/import-hierarchy", listed.ok())
    assert again.headers["X-Kvclass-Revision"] == listed.headers["X-Kvclass-Revision"]


def test_import_command(gateway, tmp_path):
    file = tmp_path / "groups.json"
    child = group(2, parent=uid(1), rule=["or", ["=", "name", "web1"]])
    file.write_text(json.dumps([child, ROOT]))
    refused = gateway.run("kvclass", "import", "--from", "pe", file)
    assert refused.returncode == 1
    assert "'Group 2' does not exist" in refused.stderr
    file.write_text(json.dumps([child, group(1, classes={"base": {}}), ROOT]), "utf-8-sig")
    assert "3 created" in gateway.run("kvclass", "import", "--from", "pe", file).stdout
    assert "3 unchanged" in gateway.run("kvclass", "import", "--from", "pe", file).stdout
    assert gateway.get(url(2)).ok().items() >= child.items()
    assert classify(gateway, "web1")["classes"] == {"base": {}}


def import_groups(gateway, folder, *groups):
    (folder / "groups.json").write_text(json.dumps(groups))
    result = gateway.run("kvclass", "import", "--from", "pe", folder / "groups.json")
    assert result.returncode == 0, result.stderr


def test_an_import_leaves_other_hosts_in_default(gateway, tmp_path):
    gateway.load({"node_id": "default", "kind": "group", "class": ["base"]})
    import_groups(gateway, tmp_path, ROOT, group(1, rule=IS_DEBIAN, classes={"apt": {}}))
    assert classify(gateway, "other")["classes"] == {"base": {}}
    assert classify(gateway, "web1", fact=DEBIAN)["classes"] == {"apt": {}}


def test_an_import_gives_its_rules_to_the_groups_below_that_it_lacks(gateway, tmp_path):
    put(gateway, 1, rule=ANYONE)
    put(gateway, 2, parent=uid(1), rule=ANYONE, classes={"apt": {}})
    gateway.patch(f"/node/pe-{uid(1)}", {"meta": {"pe": {"rule": "damaged"}}}).ok()
    import_groups(gateway, tmp_path, ROOT, group(1, rule=IS_DEBIAN))
    assert gateway.get(url(2)).ok()["parent"] == uid(1)
    assert classify(gateway, "other")["classes"] == {}
    assert classify(gateway, "web1", fact=DEBIAN)["classes"] == {"apt": {}}


def test_validate_refuses_what_the_write_would(gateway):
    line = [group(n, parent=uid(n - 1)) for n in range(2, limits.INHERITANCE_DEPTH + 3)]
    put(gateway, 1)
    too_deep = next(it for it in line if gateway.post(f"{API}/groups", it).status != 303)
    for bad in (too_deep, group(999, variables={"password": REDACTED})):
        expected = refusal(gateway.post(f"{API}/groups", bad))
        assert refusal(gateway.post(f"{API}/validate/group", bad)) == expected


def test_validate_and_update_classes_store_nothing(gateway):
    put(gateway, 1)
    before, path = gateway.get(f"{API}/groups").ok(), f"{API}/validate/group"
    assert gateway.post(path, group(2, id=None)).ok()["environment"] == "production"
    assert refusal(gateway.post(path, group(2, name="Group 1"))) == (422, "uniqueness-violation")
    assert refusal(gateway.post(path, group(2, parent=uid(9)))) == (422, "missing-parent")
    assert refusal(gateway.post(path, group(2, rule=["and"]))) == (400, "schema-violation")
    assert gateway.post(f"{API}/update-classes", environment="production").status == 201
    assert gateway.get(f"{API}/groups").ok() == before


def test_lint_finds_a_secret_in_config_data_that_a_fact_rule_reaches(gateway):
    gateway.put("/attribute/pw", {"sensitive": True}).ok()
    put(gateway, 1, rule=ANYONE, config_data={"db": {"pw": "x"}})
    put(gateway, 2, parent=uid(1), rule=IS_DEBIAN)
    found = [it["node"] for it in gateway.get("/lint").ok() if it["check"] == "exposed-secret"]
    assert found == [[f"pe-{uid(2)}"]]


def test_a_null_in_a_delta_removes_a_key_at_any_depth(gateway):
    def everywhere(value):
        by_class = {"ntp": {"servers": value}}
        return {"classes": by_class, "config_data": by_class, "variables": {"servers": value}}

    put(gateway, 1, **everywhere({"a": 1, "b": 2, "c": {"d": 1, "e": 2}, "f": "text"}))
    delta = {"b": None, "c": {"d": None}, "f": {"g": None, "h": [None]}}
    changed = gateway.post(url(1), everywhere(delta)).ok()
    assert changed.items() >= everywhere({"a": 1, "c": {"e": 2}, "f": {"h": [None]}}).items()


def test_groups_come_in_pages(gateway):
    for number in (1, 2, 3):
        put(gateway, number)
    pages = [gateway.get(f"{API}/groups", limit="3", offset=at).ok() for at in ("0", "3", "6")]
    assert [[it["id"] for it in page] for page in pages] == [
        [ROOT_ID, uid(1), uid(2)],
        [uid(3)],
        [],
    ]


def test_a_group_s_rules(gateway):
    rule = ["=", ["fact", "is_virtual"], "true"]
    put(gateway, 1)
    put(gateway, 2, parent=uid(1), rule=rule)
    told = gateway.get(url(2) + "/rules").ok()
    assert (told["rule"], told["rule_with_inherited"]) == (rule, ["and", rule, ROOT["rule"]])
    query = ["or", ["=", "facts.is_virtual", "true"], ["=", "facts.is_virtual", True]]
    assert told["translated"]["inventory_query_format"] == query
    translated = gateway.post(f"{API}/rules/translate", rule, format="inventory")
    assert translated.ok() == {"query": query}
    assert gateway.get(url(1) + "/rules").ok()["rule_with_inherited"] is None
    assert refusal(gateway.get(url(3) + "/rules")) == (404, "not-found")
    assert refusal(gateway.post(f"{API}/rules/translate", ["and"])) == (400, "schema-violation")


def test_hosts_get_escaped_dollars_plain_and_clients_read_what_they_sent(gateway, tmp_path):
    def everywhere(value):
        return {"classes": {"c": {"p": value}}, "config_data": {"d": {"p": value}}}

    sent = [r"\$6\$salt\$./x", {"k": r"^a$ \$ $"}, r"\${HOME} \\$x"]
    plain = ["$6$salt$./x", {"k": "^a$ $ $"}, r"${HOME} \$x"]
    fields = {"rule": ANYONE, "variables": {"v": sent}, **everywhere(sent)}
    import_groups(gateway, tmp_path, ROOT, group(1, **fields))
    assert gateway.post(url(1) + "/pin", nodes="db1").status == 204
    assert (
        gateway.get(url(1)).ok().items() >= {"variables": {"v": sent}, **everywhere(sent)}.items()
    )
    assert classify(gateway, "web1").items() >= everywhere(plain).items()
    assert gateway.get("/enc/web1", format="json").ok()["parameters"]["v"] == plain

    gateway.patch(f"/node/pe-{uid(1)}", {"attribute": {"own": "$HOME"}}).ok()
    assert gateway.post(url(1), {"name": "new"}).ok()["variables"]["own"] == r"\$HOME"
    assert classify(gateway, "web1")["parameters"]["own"] == "$HOME"


def test_a_value_that_pe_would_fill_with_facts_is_refused(gateway, tmp_path):
    gateway.put("/attribute/db::pw", {"sensitive": True}).ok()
    cases = {
        "variables.v ($fqdn)": {"variables": {"v": "at $fqdn."}},
        "classes.c.p (${trusted['certname']})": {
            "classes": {"c": {"p": ["${trusted['certname']}"]}}
        },
        "config_data.db.pw,": {"config_data": {"db": {"pw": "$hunter2"}}},
    }
    groups = [group(number, **fields) for number, fields in enumerate(cases.values(), 1)]
    (tmp_path / "groups.json").write_text(json.dumps([ROOT, *groups]))
    imported = gateway.run("kvclass", "import", "--from", "pe", tmp_path / "groups.json")
    for named, given in zip(cases, groups, strict=True):
        reply = gateway.post(f"{API}/groups", given)
        assert refusal(reply) == (400, "schema-violation")
        for message in (reply.json()["msg"], imported.stderr):
            assert named in message
            assert "hunter" not in message
    assert len(gateway.get(f"{API}/groups").ok()) == 1


def test_an_import_takes_rules_on_what_an_array_holds(gateway, tmp_path):
    for name, roles in {"a": ["web", "db"], "b": ["db"], "c": "web"}.items():
        gateway.put(f"/node/{name}/facts", {"roles": roles}).ok()
    rule = ["<:", ["fact", "roles"], "web"]
    web = group(1, rule=rule, classes={"web": {}})
    import_groups(gateway, tmp_path, ROOT, web, group(2, rule=["not", rule], classes={"rest": {}}))
    members = [gateway.get(f"/class/{name}").ok()["member"] for name in ("web", "rest")]
    assert members == [["a"], ["b", "c"]]
