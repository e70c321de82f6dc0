"""Random lasting and temporary writes, against a plain model of what each declaration ends as."""

import json
import random

import pytest

from tests.checks import declared

HOSTS = ("h1", "h2")
VALUES = (None, 1, 1.0, "1", [], {"a": {}}, 2**63, 'é"/')


def write(gateway, host, name, value, **terms):
    if name == "parameter":
        patch = {"class_parameter": {"c": {"p": None}}}
        if value is not None:
            patch = {"class_parameter": {"c": {"p": [value]}}}
        return gateway.patch(f"/node/{host}", patch, **terms).ok()
    path = f"/node/{host}/attribute/{name}"
    return (
        gateway.delete(path, **terms) if value is None else gateway.put(path, value, **terms)
    ).ok()


def read(document, name):
    if name == "parameter":
        return document.get("class_parameter", {}).get("c", {}).get("p", [None])[0]
    return document["attribute"].get(name)


@pytest.mark.parametrize("seed", range(3))
def test_what_stands_and_what_is_exported(gateway, store, seed):
    chance = random.Random(seed)
    gateway.load(*({"node_id": host} for host in HOSTS))
    lasting = {(host, name): None for host in HOSTS for name in ("a", "b", "parameter")}
    temporary = {}  # The change and its value, by host and name.
    for _ in range(60):
        slot, value, roll = chance.choice([*lasting]), chance.choice(VALUES), chance.random()
        if roll < 0.5:
            sent = write(gateway, *slot, value, until="1h")
            if sent["state"] == "temporary":
                temporary[slot] = sent["change_id"], value
        elif roll < 0.75:
            write(gateway, *slot, value)
            lasting[slot] = value
            temporary.pop(slot, None)
        elif slot in temporary:
            gateway.post(f"/change/{temporary.pop(slot)[0]}/abort").ok()
        lines = map(json.loads, gateway.get("/export", kind="host").text.splitlines())
        exported = {it["node_id"]: it for it in lines}
        present = {host: declared(gateway, host) for host in HOSTS}
        for (host, name), kept in lasting.items():
            assert repr(read(exported[host], name)) == repr(kept)
            assert repr(read(present[host], name)) == repr(
                temporary.get((host, name), (0, kept))[1]
            )
        listed = {it["change_id"] for it in gateway.get("/change", state="temporary").ok()}
        assert listed == {change for change, _ in temporary.values()}
