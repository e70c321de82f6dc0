"""A store of format 1 whose queries are spelled in ways that have since changed their meaning.

Run in a checkout of the first release, with Redis 7.0, this made the folder beside it:
`python -c "$(cat old_queries.py)" FOLDER`.
"""

import contextlib
import json
import shutil
import sys
from pathlib import Path

from tests.checks import group
from tests.jobs.by_http import define
from tests.pe import support as pe
from tests.support import PREFIX, Gateway, RedisServer, wait_until

FACTS = {
    "h1": {"release": "11.9", "kernel": "5.10.0", "ip": "10.1.2.3", "site": "ams", "a=b": "x"},
    "h2": {"release": "11.10", "kernel": "5.9.1", "ip": "10.0.0.0/8", "site": "ams,fra"},
    "h3": {"release": "12.0.1", "kernel": "v9", "ip": "fd00::1", "site": "'ams'", "n": ":b,c/d"},
}
RULES = {
    "decimal": "fact.release:>11.10",
    "whole": "fact.release:>=11",
    "text_order": "fact.kernel:>5.9.0",
    "v": "fact.kernel:<v10",
    "network": "fact.ip:10.0.0.0/8 OR fact.ip:fd00::/8",
    "comma": "fact.site:ams,fra",
    "single_quotes": "fact.site:'ams'",
    "equals": "fact.site:=ams OR fact.site:!=ams OR fact.a=b:x",
    "glob": "fact.n::*,c/*",
    "names": "name:h1,h2 OR name:h3",
    "longest": " OR ".join(["fact.release:>11"] * 204),
    "negated": "-fact.site:fra",
}
REPORTS = {
    "unequal": "site!=ams",
    "words": "this and that",
    "comma": "site:ams,fra OR site=fra",
    "colons": "profile::base OR port:>22",
    "longest": " ".join(["-a=b"] * 819),
}
WHEN = "site:ams,fra OR site!=ams"
PE_RULE = [">", ["fact", "release"], "11.10"]


def selected(gateway):
    """What each stored query finds."""
    groups = [*RULES, f"pe-{pe.uid(1)}"]
    found = {name: gateway.get("/search", q=f"parent:{name}", view="names").ok() for name in groups}
    for name in REPORTS:
        found[f"report {name}"] = gateway.get(f"/report/saved/{name}/result").ok()["row"]
    found["queue"] = gateway.post("/queue/dns/run", dry_run="true").ok()["affected"]
    return found


def build(gateway):
    gateway.load(
        {"node_id": "h1", "attribute": {"site": "ams", "note": "this and that", "port": "23.0.1"}},
        {"node_id": "h2", "attribute": {"site": "ams,fra", "note": "that, this", "port": 23}},
        {"node_id": "h3", "attribute": {"note": "site: ams", "profile": ":base"}},
        {"node_id": "silent"},
    )
    for name, facts in FACTS.items():
        gateway.put(f"/node/{name}/facts", facts).ok()
    gateway.load(group("edited", match=RULES["single_quotes"]), group("gone", match=RULES["comma"]))
    revisions = {
        "edit": gateway.put("/node/edited", group("edited", match="name:h1")).ok()["revision"],
        "deletion": gateway.delete("/node/gone", force="true").ok()["revision"],
    }
    gateway.load(*(group(name, match=match) for name, match in RULES.items()))
    pe.put(gateway, 1, rule=PE_RULE)
    for name, query in REPORTS.items():
        gateway.put(f"/report/saved/{name}", {"by": ["name"], "q": query}).ok()
    define(gateway, "dns", when=WHEN).ok()
    return revisions


def keep(folder):
    with (
        contextlib.closing(RedisServer()) as server,
        contextlib.closing(Gateway("--redis", server.url)) as gateway,
    ):
        site = build(gateway)
        wait_until(lambda: gateway.get("/search", q="parent:negated").ok(), "the rules")
        site["selected"] = selected(gateway)
        folder.mkdir()
        (folder / "backup.jsonl.gz").write_bytes(gateway.get("/backup").body)
        gateway.stop()
        server.client.delete(f"{PREFIX}:jobs:dispatcher", f"{PREFIX}:rule_lease")
        server.client.function_flush()  # Most of the file's size.
        server.client.save()
        shutil.copy(server.folder / "dump.rdb", folder / "store.rdb")
    (folder / "expected.json").write_text(json.dumps(site) + "\n")


if __name__ == "__main__":
    keep(Path(sys.argv[1]))
