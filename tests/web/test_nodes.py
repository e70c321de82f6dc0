import re
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote, urlsplit

import pytest
import yaml

from tests.checks import declared, group, members, problem, unchanged

FULL = {
    "node_id": "web1",
    "kind": "group",
    "parent": ["b", "a"],
    "class": ["ntp", "role::web"],
    "class_parameter": {"ntp": {"servers": ["ntp1"]}},
    "cancel": ["selinux"],
    "attribute": {"rack": "r12"},
    "unset": ["proxy"],
    "environment": "production",
    "description": "free text",
    "meta": {"row": 1},
}


@pytest.mark.parametrize("method", ["PUT", "POST"])
def test_a_write_creates_then_replaces(gateway, method):
    created = gateway.request(method, "/node/h", {"class": ["a"], "attribute": {"x": 1}})
    replaced = gateway.request(method, "/node/h", {"class": ["b"]})
    assert (created.status, created.json()["revision"], created.json()["warning"]) == (201, 1, [])
    assert (replaced.status, replaced.headers["X-Kvclass-Revision"]) == (200, "2")
    expected = {"node_id": "h", "parent": [], "class": ["b"], "attribute": {}}
    assert gateway.get("/node/h").ok() == expected


def test_parent_is_one_uri_or_a_list_of_them(gateway):
    gateway.load(group("a"), group("b"), {"node_id": "one", "parent_id": "/node/a"}, FULL)
    assert gateway.get("/node/one").ok()["parent"] == f"{gateway.url}/node/a"
    assert gateway.get("/node/web1").ok()["parent"] == [f"{gateway.url}/node/{n}" for n in "ba"]
    assert declared(gateway, "one")["parent"] == ["a"]


def test_put_takes_the_declared_view_back_unchanged(gateway, store):
    gateway.load(group("a", attribute={"inherited": 1}), group("b"), FULL)
    assert declared(gateway, "web1") == FULL
    with unchanged(store):
        reply = gateway.put("/node/web1", FULL).ok()
    assert (reply["changed"], reply["warning"]) == (False, [])


def test_declaring_again_what_is_inherited_earns_a_warning(gateway):
    gateway.load(group("g", **{"class": ["ntp"]}), {"node_id": "h", "parent": "g"})
    reply = gateway.put("/node/h", {"parent": "g", "class": ["ntp"]}).ok()
    assert "view=declared" in " ".join(reply["warning"])


def test_kind_left_out_stays_as_it_was(gateway):
    gateway.load(group("g"))
    gateway.put("/node/g", {"class": ["a"]}).ok()
    assert declared(gateway, "g")["kind"] == "group"


def test_names_have_one_spelling(gateway):
    gateway.put("/class/B", {}).ok()
    gateway.put("/node/OAK-01.Corp.Test.", {"class": ["::b", "b", "B", "a"]}).ok()
    entry = gateway.get("/node/oak-01.CORP.test").ok()
    assert (entry["node_id"], entry["class"]) == ("oak-01.corp.test", ["B", "a", "b"])
    assert gateway.get("/class/::b").ok()["member"] == ["oak-01.corp.test"]
    assert gateway.get("/enc/OAK-01.corp.test.").body == gateway.get("/enc/oak-01.corp.test").body


@pytest.mark.parametrize("name", ["Été", "2001:db8::7", "a%41", "a?b#c", "{x}", 'q"\\', "a+b"])
def test_the_uri_of_an_odd_name_leads_back_to_it(gateway, name):
    gateway.put(f"/node/{quote(name, safe='')}", {}).ok()
    (uri,) = gateway.get("/node").ok()
    assert gateway.get(urlsplit(uri).path).ok()["node_id"] == name
    gateway.put("/node/child", {"parent": uri}).ok()
    assert declared(gateway, "child")["parent"] == [name]


def test_the_list_is_sorted_and_takes_a_kind(gateway):
    gateway.load({"node_id": "z"}, group("m"), {"node_id": "a"})
    assert gateway.get("/node").ok() == [f"{gateway.url}/node/{name}" for name in "amz"]
    assert gateway.get("/node", view="names", kind="host").ok() == ["a", "z"]
    assert gateway.get("/node", view="names", kind="group").ok() == ["m"]


@pytest.mark.parametrize("route", ["/node", "/class", "/attribute"])
@pytest.mark.parametrize(("limit", "sizes"), [(4, [4, 2]), (3, [3, 3]), (6, [6])])
def test_pages_add_up_to_the_whole_list(gateway, route, limit, sizes):
    gateway.load(
        *({"node_id": n, "class": [n], "attribute": {n: 1}} for n in ["a&b", "b+", *"cdef"])
    )
    pages, target = [], f"{route}?limit={limit}"
    while target and len(pages) < 6:
        reply = gateway.get(target)
        pages.append(reply.ok())
        link = re.fullmatch(r'<(.+)>; rel="next"', reply.headers.get("Link", ""))
        target = link and link[1].removeprefix(gateway.url)
    assert [len(page) for page in pages] == sizes
    assert [item for page in pages for item in page] == gateway.get(route).ok()


def test_merge_patch_leaves_the_rest_alone(gateway):
    gateway.load(group("a"), group("b"), FULL)
    gateway.patch("/node/web1", {"attribute": {"row": 3}, "environment": None}).ok()
    expected = FULL | {"attribute": {"rack": "r12", "row": 3}}
    del expected["environment"]
    assert declared(gateway, "web1") == expected


def test_json_patch_applies_whole_or_not_at_all(gateway, store):
    gateway.put("/node/h", {"class": ["a"]}).ok()
    add = {"op": "add", "path": "/class/-", "value": "b"}
    with unchanged(store):
        for bad in (
            {"op": "test", "path": "/class/0", "value": "z"},
            {"op": "remove", "path": "/attribute/absent"},
            {"op": "replace", "path": "/node_id", "value": "other"},
            {"op": "shuffle", "path": "/class"},
            {"op": "add", "path": "class"},
            {"op": "add", "path": 7, "value": 1},
            "text",
        ):
            assert 400 <= gateway.patch("/node/h", [add, bad]).status < 500, bad
    gateway.patch("/node/h", [add]).ok()
    assert declared(gateway, "h")["class"] == ["a", "b"]


def test_concurrent_patches_lose_nothing(gateway):
    gateway.put("/node/h", {}).ok()
    keys = [f"k{n:02}" for n in range(24)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda key: gateway.patch("/node/h", {"attribute": {key: 1}}).ok(), keys))
    assert list(declared(gateway, "h")["attribute"]) == keys


def test_one_attribute(gateway):
    gateway.load(group("g", attribute={"x": "inherited"}), {"node_id": "h", "parent": "g"})
    gateway.put("/node/h/attribute/x", None).ok()
    gateway.put("/node/h/attribute/mode", raw="0644").ok()
    assert gateway.get("/node/h").ok()["attribute"] == {"mode": "0644", "x": None}
    gateway.delete("/node/h/attribute/x").ok()
    assert gateway.get("/node/h").ok()["attribute"] == {"mode": "0644", "x": "inherited"}


def test_delete_is_refused_while_there_are_children(gateway, store):
    gateway.load(group("g", **{"class": ["c"]}), {"node_id": "kid", "parent": "g"})
    with unchanged(store):
        problem(gateway.delete("/node/g"), 409, "kid")
    gateway.delete("/node/kid").ok()
    problem(gateway.get("/node/kid"), 404)
    assert members(store, "c") == set()


@pytest.mark.parametrize(
    ("method", "path"),
    [
        ("GET", "/node/ghost"),
        ("GET", "/node/ghost?view=declared"),
        ("PATCH", "/node/ghost"),
        ("DELETE", "/node/ghost"),
        ("PUT", "/node/ghost/attribute/x"),
        ("DELETE", "/node/ghost/attribute/x"),
        ("PUT", "/class/c/member/ghost"),
        ("GET", "/class/ghost"),
        ("DELETE", "/class/ghost"),
    ],
)
def test_what_is_not_there_is_a_404_that_names_it(gateway, store, method, path):
    with unchanged(store):
        problem(gateway.request(method, path, {}), 404, "ghost")


def test_the_etag_follows_inherited_changes(gateway):
    gateway.load(group("g"), {"node_id": "h", "parent": "g"})
    condition = {"If-None-Match": gateway.get("/node/h").headers["ETag"]}
    gateway.put("/node/unrelated", {}).ok()
    same = gateway.get("/node/h", headers=condition)
    assert (same.status, same.body, same.headers["X-Kvclass-Revision"]) == (304, b"", "2")
    gateway.put("/class/c/member/g").ok()
    assert gateway.get("/node/h", headers=condition).ok()["class"] == ["c"]


@pytest.mark.parametrize("format", ["json", "yaml"])
@pytest.mark.parametrize(
    ("method", "path"),
    [("PUT", ""), ("PATCH", ""), ("DELETE", ""), ("PUT", "/attribute/x")],
)
def test_if_match_takes_the_etag_of_the_declared_view(gateway, store, method, path, format):
    def condition():
        return {"If-Match": gateway.get("/node/h", view="declared", format=format).headers["ETag"]}

    gateway.load(group("g"), {"node_id": "h", "parent": "g"})
    old = condition()
    gateway.put("/class/own/member/h").ok()
    current = condition()
    gateway.put("/class/inherited/member/g").ok()
    with unchanged(store):
        problem(gateway.request(method, f"/node/h{path}", {"class": ["x"]}, headers=old), 412)
    assert gateway.request(method, f"/node/h{path}", {"class": ["x"]}, headers=current).ok()[
        "changed"
    ]


def test_one_of_many_conditional_writers_wins(gateway):
    gateway.put("/node/h", {}).ok()
    headers = {"If-Match": gateway.get("/node/h", view="declared").headers["ETag"]}
    with ThreadPoolExecutor(8) as pool:
        replies = pool.map(
            lambda c: gateway.put("/node/h", {"class": c}, headers=headers), "abcdefgh"
        )
    assert sorted(reply.status for reply in replies) == [200] + [412] * 7


@pytest.mark.parametrize("path", ["/node", "/node/h", "/class", "/class/c", "/attribute/x"])
def test_yaml_on_request(gateway, path):
    gateway.put("/node/h", {"class": ["c"], "attribute": {"x": "no"}}).ok()
    for reply in (
        gateway.get(path, format="yaml"),
        gateway.get(path, headers={"Accept": "application/yaml"}),
    ):
        assert reply.headers["Content-Type"].startswith("application/yaml")
        assert yaml.safe_load(reply.body) == gateway.get(path).ok()


@pytest.mark.parametrize("sent_as", ["application/x-www-form-urlencoded", "application/json"])
@pytest.mark.parametrize("body", ['{"class": ["a"]}', "class: [a]", "\ufeffclass:\r\n- a\r\n"])
def test_a_body_is_read_whatever_its_content_type(gateway, sent_as, body):
    gateway.put("/node/h", raw=body, headers={"Content-Type": sent_as}).ok()
    assert declared(gateway, "h")["class"] == ["a"]


@pytest.mark.parametrize(
    ("method", "target", "body", "statuses"),
    [
        ("GET", "/nowhere", None, {404}),
        ("DELETE", "/node", None, {405}),
        ("PUT", "/node/h", "", {400}),
        ("PUT", "/node/h", "class: [a", {400}),
        ("PUT", "/node/h", b"description: \xff", {400}),
        ("PUT", "/node/h?dry_rnu=true", "{}", {400, 422}),
        ("GET", "/node?limit=0", None, {400, 422}),
        ("GET", "/node?limit=many", None, {400, 422}),
        ("GET", "/node?kind=robot", None, {400, 422}),
        ("GET", "/node/h?view=sideways", None, {400, 422}),
        ("GET", "/node/h?format=xml", None, {400, 406, 422}),
        ("GET", "/enc/a%20b", None, {404, 422}),
        ("GET", "/enc/%ff", None, {400, 404, 422}),
    ],
)
def test_errors_are_problem_documents(gateway, store, method, target, body, statuses):
    gateway.put("/node/h", {"class": ["a"]}).ok()
    with unchanged(store):
        reply = gateway.request(method, target, raw=body)
    assert reply.status in statuses
    assert {"type", "title", "detail", "code"} <= set(problem(reply, reply.status))
    assert reply.headers["X-Kvclass-Revision"] == "1"
