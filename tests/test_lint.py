def test_each_check_and_the_exceptions(gateway):
    gateway.load(
        {"node_id": "base", "kind": "group", "class": ["ntp"], "attribute": {"a": "secret"}},
        {"node_id": "left", "kind": "group", "parent": ["base"], "attribute": {"a": 2}},
        {"node_id": "right", "kind": "group", "parent": ["base"]},
        {"node_id": "fine", "parent": ["right", "left"], "cancel": ["ntp"], "attribute": {"a": 3}},
    )
    assert gateway.run("kvclass", "lint").returncode == 0
    assert [list(row.values()) for row in gateway.get("/report/exceptions").ok()] == [
        ["fine", "attribute", "a", 3, 2, "left"],
        ["fine", "cancel", "ntp", False, True, "base"],
    ]
    gateway.load(
        {"node_id": "empty", "kind": "group"},
        {"class_id": "tag", "puppet": False},
        {"node_id": "h", "parent": ["left", "right"], "cancel": ["x"]},
        {"node_id": "i", "attribute": {"A": 1, "os": 1, "trusted": 1}},
        {"node_id": "j", "class": ["tag"], "class_parameter": {"tag": {"p": 1}}},
    )
    reply = gateway.get("/lint")
    assert {found["check"]: found["node"] for found in reply.ok()} == {
        "diamond": ["h"],
        "idle-cancel": ["h"],
        "empty-group": ["empty"],
        "letter-case": ["i"],
        "omitted": ["i"],
        "shadowed-fact": ["i"],
        "tag-parameters": ["j"],
    }
    assert "secret" not in reply.text
    assert gateway.run("kvclass", "lint").returncode == 1


def test_exceptions_page_by_host_as_csv(gateway):
    hosts = [{"node_id": name, "parent": ["g"], "unset": ["a"]} for name in ("h1", "h2")]
    gateway.load({"node_id": "g", "kind": "group", "attribute": {"a": 1}}, *hosts)
    reply = gateway.get("/report/exceptions", format="csv", limit=1)
    assert reply.text.splitlines()[1:] == ["h1,unset,a,,1,g"]
    assert "after=h1" in reply.headers["Link"]
