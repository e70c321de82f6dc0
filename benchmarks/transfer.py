"""The whole fleet going in and coming out, and the room that it takes in Redis."""

from collections.abc import Iterator

from benchmarks.harness import MB, Rig, Row, at_most, note, require, run, timed
from tests.support import BIN


def measure(rig: Rig) -> Iterator[Row]:
    yield at_most("Import the fleet", rig.import_seconds, 10, "s")

    env = {"KVCLASS_URL": rig.gateway.url}
    seconds, exported = timed(run, BIN / "kvclass", "export", "--resolved", env=env)
    require(exported.count(b'"asset_tag"') == len(rig.fleet.hosts), "the export left hosts out")
    yield at_most("Export it resolved", seconds, 3, "s")

    memory = rig.redis.client.info("memory")
    # Lua's heap is not part of used_memory.
    data, lua = memory["used_memory"] / MB, memory["used_memory_vm_total"] / MB
    resident = memory["used_memory_rss"] / MB
    note(f"Redis: data {data:.0f} MB, Lua {lua:.0f} MB, resident {resident:.0f} MB")
    yield at_most("Redis memory (data and Lua)", data + lua, 130, "MB")
