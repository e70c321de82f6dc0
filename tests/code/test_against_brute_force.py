"""The check looks only at what a write changed. It must refuse just what a full look would."""

import random

from tests.checks import group
from tests.code.site import PRODUCTION, STAGING

GROUPS, HOSTS = ["default", "g1", "g2", "g3"], ["h1", "h2", "h3", "h4"]
CLASSES = ["ntp", "profile::audit", "nope"]
WRITES = 400


def faults(gateway):
    """Worked out here from each resolved host."""
    found = set()
    for name in HOSTS:
        entry = gateway.get(f"/node/{name}").ok()
        environment = entry.get("environment", "production")
        known = {"production": PRODUCTION, "staging": STAGING}[environment]["class"]
        found |= {(name, one) for one in entry["class"] if one not in known}
        port = entry.get("class_parameter", {}).get("ntp", {}).get("port")
        if port is not None and isinstance(port, str) != (environment == "staging"):
            found.add((name, "port", port))
        if not entry["attribute"].get("db", {"host": 1}).keys() >= {"host"}:
            found.add((name, "db", str(sorted(entry["attribute"]["db"]))))
    return found


def test_random_writes(gateway):
    gateway.load(*map(group, GROUPS), *({"node_id": name} for name in HOSTS))
    gateway.put("/environment/production", PRODUCTION).ok()
    gateway.put("/environment/staging", STAGING).ok()
    gateway.put("/attribute/db", {"merge": "deep", "schema": {"required": ["host"]}}).ok()
    dice, refusals, had = random.Random(14), 0, set()
    for _ in range(WRITES):
        name = dice.choice(GROUPS + HOSTS)
        above = GROUPS[: GROUPS.index(name)] if name in GROUPS else GROUPS
        one, other, _ = dice.sample(CLASSES, 3)
        patch = dice.choice([
            {"class": dice.choice([[], [one]]), "cancel": dice.choice([[], [other]])},
            {"class": ["ntp"], "cancel": []},
            {"parent": dice.sample(above, min(len(above), dice.randrange(3)))},
            {"environment": dice.choice([None, None, "staging", "production"])},
            {"class_parameter": {"ntp": {"port": dice.choice([None, 80, "80"])}}},
            {"attribute": {"db": dice.choice([None, None, {"host": 1}, {"port": 1}])}},
        ])  # fmt: skip
        reply = gateway.patch(f"/node/{name}", patch)
        is_refused = reply.status == 422
        if is_refused:
            assert reply.json()["code"] == "breaks-code", reply.text
            gateway.patch(f"/node/{name}", patch, unchecked="true").ok()
        has = faults(gateway)
        broken = {host for host, *_ in has - had}
        assert (reply.json()["hosts"] if is_refused else 0) == len(broken), (
            name,
            patch,
            reply.text,
        )
        refusals, had = refusals + is_refused, has
    assert WRITES / 10 < refusals < WRITES / 2
