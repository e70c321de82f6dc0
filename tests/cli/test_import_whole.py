"""Imports that hold what a new write may not."""

import json

from kvclass.formats.files import Documents, Located
from kvclass.importers.plan import make_plan
from tests.checks import group


def load(gateway, documents, *options):
    lines = "\n".join(map(json.dumps, documents))
    return gateway.run("kvclass", "import", "-", *options, input=lines)


def test_groups_are_written_before_hosts_that_are_less_deep():
    documents = [{"node_id": "h"}, group("top"), group("low", parent=["top"], match="fact.a:1")]
    given = Documents()
    given.items += (Located(document, "f") for document in documents)
    assert [it.document["node_id"] for it in make_plan(given, ()).writes] == ["top", "low", "h"]


def test_force_reaches_the_gateway_with_prune_but_keeps_default(gateway):
    for host in "hk":
        gateway.put(f"/node/{host}/facts", {"tier": "prod"}).ok()
    sync, default = ("--source", "git", "--prune"), group("default", **{"class": ["base"]})
    rest = group("rest", match="-fact.tierr:prod name:h")
    assert load(gateway, [default, rest], *sync).returncode == 1
    assert load(gateway, [default, rest], *sync, "--force").returncode == 0
    done = load(gateway, [group("other")], *sync, "--force")
    assert (done.returncode, gateway.get("/node/default").status) == (1, 200)


def test_a_dotted_unset_is_copied_but_not_added(gateway):
    bare = {"kind": "host", "parent": [], "class": [], "attribute": {}}
    base = bare | group("base", attribute={"users": {"bo": 1}})
    old, plain = (bare | {"node_id": name, "parent": ["base"]} for name in ("old", "plain"))
    done = load(gateway, [base, old | {"unset": ["users.bo"]}, plain])
    assert done.returncode == 0, done.stderr
    refused = gateway.post("/batch", [plain | {"unset": ["users.bo"]}])
    assert (refused.status, "users.bo" in refused.text) == (422, True)
