import contextlib
import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from kvclass.access.secrets import REDACTED
from kvclass.host.api import Api
from kvclass.server.app import ROUTES
from kvclass.web.access import policy
from tests.checks import group, problem, unchanged
from tests.support import PREFIX, Gateway, RedisServer, wait_until

SECRET = "hunter2"  # Every planted value holds it.
SCOPES = {
    "reader": ["read"],
    "editor": ["read", "node:app*"],
    "owner": ["node:app*"],
    "business": ["class:*"],
    "server": ["enc"],
    "itself": ["host:app1"],
}
APP = {
    "node_id": "app",
    "kind": "group",
    "class": ["db"],
    "attribute": {"pw": f"{SECRET}-group", "keys": {f"{SECRET}-key": "a"}, "site": "lon"},
    "class_parameter": {"db": {"pw": f"{SECRET}-p", "root": f"{SECRET}-root", "port": 5432}},
}
APP1 = {
    "node_id": "app1",
    "parent": ["app"],
    "attribute": {"pw": f"{SECRET} host", "keys": {"b": f"{SECRET}-b"}},
    "class_parameter": {"db": {"root": f"{SECRET}-own"}},
}
APP2 = {"node_id": "app2", "parent": ["app"], "unset": ["pw"]}


class Site:
    def __init__(self, gateway):
        self.admin = gateway
        self.tokens = {}
        for name, scope in {"root": ["admin"], **SCOPES}.items():
            self.tokens[name] = gateway.post("/token", {"name": name, "scope": scope}).ok()["token"]
            gateway.headers = {"Authorization": f"Bearer {self.tokens['root']}"}

    def ask(self, who, method, path, *body, headers=None, **query):
        headers = {"Authorization": f"Bearer {self.tokens[who]}", **(headers or {})}
        return self.admin.request(method, path, *body, headers=headers, **query)

    def watch(self, who, **query):
        api = Api(self.admin.url, self.tokens[who], 3)
        api.silence = 5
        feed = api.events("/watch", None, **query)
        assert next(feed).name == "ready"
        return feed

    def stored(self, name):
        return self.admin.get(f"/node/{name}", view="declared").ok()


@pytest.fixture(scope="module")
def _site():
    with (
        contextlib.closing(RedisServer()) as server,
        contextlib.closing(Gateway("--redis", server.url)) as gateway,
    ):
        gateway.load(APP, APP1, APP2)  # Revision 1, from before the marks.
        gateway.put("/report/saved/pw", {"by": ["pw", "keys"]}).ok()
        yield Site(gateway)


@pytest.fixture
def site(_site):
    _site.admin.load(
        APP,
        APP1,
        APP2,
        {"attribute_id": "pw", "sensitive": True},
        {"attribute_id": "keys", "sensitive": True, "merge": "deep"},
        {"attribute_id": "db::root", "sensitive": True},
    )
    return _site


NAMES = {"node": "app1", "class": "db", "attribute": "pw", "revision": "1", "report": "pw"}
QUERIES = {
    "view": ["declared", "resolved"],
    "at": ["1"],
    "format": ["yaml", "csv"],
    "kind": ["all"],
    "fields": ["pw,keys,keys.b"],
    "by": ["pw", "keys", "keys.b"],
    "key": ["pw", "db::root"],
    "node": ["app1"],
    "class": ["db"],
}


def test_no_read_shows_a_secret_but_to_admins_and_in_lookups(site):
    shown_to_admin = set()
    for route in ROUTES:
        if route.method != "GET" or route.path == "/watch":
            continue
        path = re.sub(r"\{(\w+)\}", lambda found: NAMES.get(found[1], "app1"), route.path)
        is_lookup = route.access is policy.lookup
        queries = [{}, *({key: it} for key in route.query for it in QUERIES.get(key, ()))]
        if "at" in route.query and "view" in route.query:
            queries.append({"at": "1", "view": "declared"})
        for query in queries:
            if SECRET.encode() in site.admin.get(path, **query).body:
                shown_to_admin.add(route.path)
            for who in SCOPES:
                reply = site.ask(who, "GET", path, **query)
                assert reply.status < 500, (who, path, query)
                if not (who in ("server", "itself") and is_lookup):
                    assert SECRET.encode() not in reply.body + bytes(reply.headers), (
                        who,
                        path,
                        query,
                    )
    assert shown_to_admin >= {
        "/node/{node}", "/node/{node}/explain", "/export", "/search", "/attribute/{attribute}",
        "/report", "/report/exceptions", "/report/saved/{report}/result", "/history",
        "/history/{revision}", "/enc/{node}",
    }  # fmt: skip
    for who in ("server", "itself"):
        for path in ("/enc/app1", "/cfengine/app1"):
            assert f"{SECRET} host" in site.ask(who, "GET", path).text


def test_a_lookup_is_judged_by_its_answer_while_hosts_wait_for_a_rule(redis_server, start_gateway):
    gateway = start_gateway("--redis", redis_server.url)
    gateway.load({"attribute_id": "pw", "sensitive": True, "by_facts": True}, group("default"))
    gateway.put("/node/app1/facts", {"role": "web"}).ok()  # Unclassified: lookups match it anew.
    rule = group("vault", match="fact.role:db", attribute={"pw": SECRET})
    gateway.load(rule)
    site, lease = Site(gateway), f"{PREFIX}:rule_lease"
    for who in ("reader", "owner"):
        with unchanged(redis_server):
            reply = site.ask(who, "POST", "/enc/app1", {"facts": {"role": "db"}}, dry_run="true")
        assert (reply.status, SECRET in reply.text) == (403, False)
    redis_server.client.set(lease, "another gateway")
    with ThreadPoolExecutor() as pool:
        writing = pool.submit(gateway.load, rule | {"match": "fact.role:web"})
        try:
            wait_until(lambda: SECRET in site.ask("server", "GET", "/enc/app1").text, "the rule")
            for who in ("reader", "owner"):
                for path in ("/enc", "/cfengine", "/salt/pillar", "/terraform"):
                    problem(site.ask(who, "GET", f"{path}/app1"), 403, "sensitive")
                problem(site.ask(who, "POST", "/enc/app1", {}), 403, "sensitive")
                problem(site.ask(who, "GET", "/node/app1", format="yml"), 403, "sensitive")
                for path in ("/node/app1", "/classifier-api/v1/classified/nodes/app1"):
                    assert SECRET not in site.ask(who, "GET", path).text
        finally:
            redis_server.client.delete(lease)
        writing.result()


def test_only_the_sensitive_values_give_way_to_the_marker(site):
    entry = site.ask("reader", "GET", "/node/app1").ok()
    assert entry["attribute"] == {"keys": REDACTED, "pw": REDACTED, "site": "lon"}
    assert entry["class_parameter"] == {"db": {"port": 5432, "pw": REDACTED, "root": REDACTED}}
    assert site.ask("reader", "GET", "/attribute/pw").ok()["value"] == {"app1": REDACTED}
    report = site.ask("reader", "GET", "/report", by="pw").ok()
    assert report["row"] == [{"pw": REDACTED, "count": 1}, {"pw": None, "count": 1}]
    assert "is sensitive" in report["warning"][0]


@pytest.mark.parametrize(
    "q",
    [
        f'pw:"{SECRET} host"',
        "pw:hun*",
        "pw:/hun.*/",
        SECRET,
        "keys.b:hun*",
        f"has:keys.{SECRET}-key",
    ],
)
def test_a_search_cannot_test_a_guess(site, q):
    assert "app1" in site.admin.get("/search", q=q, view="names").ok()
    assert site.ask("reader", "GET", "/search", q=q, view="names", kind="all").ok() == []
    assert site.ask("reader", "GET", "/search", q="has:pw", view="names").ok() == ["app1"]


@pytest.mark.parametrize("options", [{"dry_run": "true"}, {"max_affected": 0}])
@pytest.mark.parametrize(
    "write",
    [
        ("PUT", "/node/app1", {}),
        ("PUT", "/node/app1", {"parent": "app"}),
        ("DELETE", "/node/app1/attribute/pw"),
        ("DELETE", "/class/db/member/app"),
        ("PATCH", "/node/app2", {"unset": None}),
        ("POST", "/batch", [{"node_id": "app1", "parent": "app"}]),
        ("POST", "/batch/preview", [{"node_id": "app1", "parent": "app"}]),
    ],
)
def test_previews_and_refusals_are_redacted(site, write, options):
    assert SECRET in site.ask("root", *write, **options).text
    for who in ("editor", "owner"):
        shown = site.ask(who, *write, **options).text
        assert SECRET not in shown
        assert REDACTED in shown


@pytest.mark.parametrize("options", [{"dry_run": "true"}, {"max_affected": 0}])
def test_a_preview_answers_alike_to_a_right_and_a_wrong_guess(site, options):
    def answers(guess):
        document = site.ask("editor", "GET", "/node/app1", view="declared").ok()
        document["attribute"]["pw"] = guess
        writes = [
            ("PUT", "/node/app1/attribute/pw", guess),
            ("POST", "/batch", [document]),
            ("POST", "/batch/preview", [document]),
        ]
        return [site.ask("editor", *write, **options).text for write in writes]

    assert answers(f"{SECRET} host") == answers("wrong") == answers(f"{SECRET}-group")


@pytest.mark.parametrize("who", ["owner", "root"])
def test_the_marker_keeps_the_stored_value(site, who):
    before = site.stored("app1")
    document = site.ask("owner", "GET", "/node/app1", view="declared").ok()
    assert not site.ask(who, "PUT", "/node/app1", document, max_affected=0).ok()["changed"]
    assert not site.ask(who, "POST", "/batch/preview", [document]).ok()["changed"]
    site.ask(who, "POST", "/batch", [{**document, "description": "new"}]).ok()
    site.ask(who, "PATCH", "/node/app1", {"class": ["web"]}).ok()
    assert site.stored("app1") == {**before, "description": "new", "class": ["web"]}
    site.ask(who, "PUT", "/node/app1/attribute/pw", "fresh", max_affected=1).ok()
    assert site.stored("app1")["attribute"] == {**before["attribute"], "pw": "fresh"}


def test_a_rename_carries_secrets_along(site):
    before = site.stored("app")
    site.ask("owner", "POST", "/node/app/rename", {"to": "apps"}).ok()
    site.ask("owner", "POST", "/node/apps/rename", {"to": "app"}).ok()
    assert site.stored("app") == before


@pytest.mark.parametrize("path", ["/batch", "/batch/preview"])
@pytest.mark.parametrize(
    "document",
    [
        {"node_id": "app9", "attribute": {"pw": REDACTED}},
        {"node_id": "app2", "class_parameter": {"db": {"root": REDACTED}}},
        {"node_id": "app", "attribute": {"site": REDACTED}},
        {"node_id": "app1", "attribute": {"keys": {"b": REDACTED}}},
    ],
)
def test_the_marker_is_never_stored(site, path, document):
    for who in ("root", "owner"):
        reply = site.ask(who, "POST", path, [document])
        assert (reply.status, "holds the marker" in reply.text) == (422, True)


@pytest.mark.parametrize(
    ("patch", "status"),
    [
        ([{"op": "test", "path": "/attribute/pw", "value": f"{SECRET} host"}], 409),
        ([{"op": "test", "path": "/attribute", "value": {}}], 409),
        ([{"op": "copy", "from": "/attribute/pw", "path": "/description"}], 403),
        ([{"op": "move", "from": "/attribute/pw", "path": "/attribute/plain"}], 403),
        ([{"op": "move", "from": "/class_parameter/db", "path": "/class_parameter/web"}], 403),
        ([{"op": "copy", "from": "/attribute/keys/b", "path": "/attribute/plain"}], 422),
        ({"attribute": {"keys": {"c": "x"}}}, 403),
    ],
)
def test_a_patch_cannot_reach_a_secret(site, patch, status):
    before = site.stored("app1")
    reply = site.ask("owner", "PATCH", "/node/app1", patch)
    assert reply.status == status
    assert f"{SECRET}-" not in reply.text
    assert site.stored("app1") == before


def test_etags_guard_writes_and_tell_nothing_of_a_secret(site):
    def etag(who, **query):
        return site.ask(who, "GET", "/node/app1", **query).headers["ETag"]

    def patch(tag, text):
        return site.ask(
            "owner", "PATCH", "/node/app1", {"description": text}, headers={"If-Match": tag}
        )

    resolved, declared = etag("owner"), etag("owner", view="declared")
    assert patch(etag("root", view="declared"), "a").status == 412
    site.admin.put("/node/app1/attribute/pw", "other").ok()
    assert etag("owner") == resolved
    assert patch(declared, "a").status == 412
    site.admin.load(APP1)
    assert etag("owner", view="declared") != declared
    first = patch(etag("owner", view="declared"), "a")
    assert patch(first.headers["ETag"], "b").status == 200


def test_watchers_hear_of_a_new_secret_without_seeing_it(site):
    feeds = {who: site.watch(who, node="app1") for who in ("root", "reader", "server", "itself")}
    everything, mirror = site.watch("reader"), site.watch("server", q="name:*")
    guessing = {
        who: site.watch(who, q=f"pw:{SECRET}-new OR site:ams") for who in ("root", "reader")
    }
    site.admin.put("/node/app1/attribute/pw", f"{SECRET}-new").ok()
    for who, feed in feeds.items():
        entry = next(feed).data["entry"]
        assert entry["attribute"]["pw"] == (f"{SECRET}-new" if who == "root" else REDACTED)
        assert (SECRET in json.dumps(entry)) == (who == "root")
    assert SECRET not in json.dumps(next(everything).data)
    assert next(mirror).data["change"] == ["app1"]
    site.admin.put("/node/app2/attribute/site", "ams").ok()
    assert next(guessing["root"]).data["enter"] == ["app1"]
    assert next(guessing["reader"]).data["enter"] == ["app2"]
    token = {"KVCLASS_TOKEN": site.tokens["root"]}
    for flag, shift in (("--no-sensitive", "enter"), ("--sensitive", "leave")):
        assert site.admin.run("kvclass", "attribute", "set", "pw", flag, env=token).returncode == 0
        assert next(guessing["reader"]).data[shift] == ["app1"]


def test_warnings_do_not_describe_a_secret(site):
    site.admin.put("/node/app/attribute/pw", "a$(b)").ok()
    site.admin.put("/node/app1/attribute/pw", "a$(b)").ok()
    for who, is_told in (("root", True), ("editor", False)):
        warned = site.ask(who, "PATCH", "/node/app1", {"description": who}).text
        assert ("$(" in warned, "declares again" in warned) == (is_told, is_told)
        assert ("$(" in site.ask(who, "GET", "/lint").text) == is_told


def test_lint_finds_secrets_that_a_claimed_fact_would_win(gateway):
    def rule(name, match, **more):
        return {"node_id": name, "kind": "group", "match": match, **more}

    gateway.load(
        {"attribute_id": "pw", "sensitive": True},
        {"node_id": "vault", "kind": "group", "attribute": {"pw": "x"}},
        {"node_id": "base", "kind": "group", "class_parameter": {"db": {"pw": "x"}}},
        rule("inherits", "fact.role:db", parent="vault"),
        rule("wakes", "fact.role:db", **{"class": "db"}),
        rule("drops", "fact.role:db", parent="vault", unset="pw"),
        rule("signed", "trusted.certname:db*", parent="vault"),
    )
    found = [it for it in gateway.get("/lint").ok() if it["check"] == "exposed-secret"]
    assert [it["node"] for it in found] == [["inherits"], ["wakes"]]
