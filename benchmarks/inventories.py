"""The whole fleet for Ansible and Prometheus."""

import json
from collections.abc import Iterator
from statistics import median

from benchmarks.harness import MB, Rig, Row, at_most, note, require, run, timed
from benchmarks.questions import SLOW_RUNS, lookups_during
from tests.support import BIN


def measure(rig: Rig) -> Iterator[Row]:
    hosts = rig.fleet.hosts
    rig.gateway.get("/search", view="count").ok()  # Waits for the index of the import.
    times = []
    for _ in range(SLOW_RUNS):
        seconds, listed = timed(run, BIN / "kvclass-inventory", "--list", "--url", rig.gateway.url)
        times.append(seconds)
    hostvars = json.loads(listed)["_meta"]["hostvars"]
    require(hostvars.keys() == hosts.keys(), "the inventory left hosts out")
    require(all("asset_tag" in given for given in hostvars.values()), "variables are missing")
    del hostvars
    note(f"kvclass-inventory: {len(listed) / MB:.1f} MB, slowest {max(times):.2f} s")
    yield at_most(f"The Ansible inventory of {len(hosts):,} hosts", median(times), 3, "s")
    yield lookups_during(rig, "the inventory", "/inventory/ansible")

    seconds, reply = timed(rig.gateway.get, "/inventory/prometheus")
    require(len(reply.ok()) == len(hosts), "the targets left hosts out")
    note(f"/inventory/prometheus: {len(reply.body) / MB:.1f} MB in {seconds:.2f} s")
