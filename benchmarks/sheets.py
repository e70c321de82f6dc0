"""A CSV of new hosts going into an empty store, at two sizes."""

import itertools
from collections.abc import Iterator

from benchmarks.harness import Rig, Row, at_most, durable_gateway, note, require, run, timed
from kvclass.formats import csv_text
from tests.support import BIN


def measure(rig: Rig) -> Iterator[Row]:
    rows = len(rig.fleet.hosts)
    tenth = max(rows // 10, 1)
    small, large = _import_seconds(rig, tenth), _import_seconds(rig, rows)
    note(f"{tenth:,} rows took {small:.2f} s, and {rows:,} rows {large:.2f} s")
    yield at_most(f"Import a CSV of {rows:,} rows", large, 15, "s")
    yield at_most("Its time, over that of a tenth of the rows", large / small, 12, "times")


def _import_seconds(rig: Rig, count: int) -> float:
    hosts = list(itertools.islice(rig.fleet.hosts.values(), count))
    attributes = sorted({key for host in hosts for key in host["attribute"]})
    header = ["Host", "Groups", "Classes", "class:backup", *attributes]
    rows = (
        [
            host["node_id"],
            ", ".join(host["parent"]),
            " ".join(host.get("class", ())),
            "x" * (number % 2),
            *map(host["attribute"].get, attributes),
        ]
        for number, host in enumerate(hosts)
    )
    file = rig.fleet.folder / "hosts.csv"
    file.write_bytes(csv_text.dump([header, *rows]).encode())
    with durable_gateway() as (_, gateway):
        gateway.load(*rig.fleet.groups.values())
        seconds, _ = timed(run, BIN / "kvclass", "import", file, env={"KVCLASS_URL": gateway.url})
        stored = gateway.get("/search", q="has:asset_tag", view="count").ok()["count"]
        require(stored == count, "the import left rows out")
    return seconds
