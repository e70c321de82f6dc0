"""What one Sentinel, or one node of a Cluster, says about the primary."""

from typing import Any, NamedTuple

from redis.crc import key_slot

from kvclass.errors import Unavailable
from kvclass.store.location import Node
from kvclass.store.server import Server, as_hash

_OTHER_PRIMARIES = 2


class PrimaryReport(NamedTuple):
    epoch: int  # Rises with each failover, and with each move of a slot.
    primary: Node
    others_to_ask: tuple[Node, ...] = ()


async def ask_sentinel(sentinel: Server, name: str) -> PrimaryReport:
    # During a failover, only the second reply has the address that goes with the new epoch.
    state, (host, port) = await sentinel.ask(
        ("SENTINEL", "MASTER", name), ("SENTINEL", "GET-MASTER-ADDR-BY-NAME", name)
    )
    return PrimaryReport(int(as_hash(state)[b"config-epoch"]), Node(host.decode(), int(port)))


async def ask_cluster_node(server: Server, asked: Node, key: str) -> PrimaryReport:
    slot = key_slot(key.encode())
    # SLOTS names nodes as the Cluster wants clients to, but only NODES has their epochs.
    table, ranges = await server.ask(("CLUSTER", "NODES"), ("CLUSTER", "SLOTS"))
    epochs = {row[0]: int(row[6]) for row in map(bytes.split, table.splitlines())}
    primaries = {_node(row[2], asked) for row in ranges}
    for first, last, *shard in ranges:
        if first <= slot <= last:
            primary, *replicas = (_node(entry, asked) for entry in shard)
            # SLOTS leaves out a new or failed replica, which may still take over. So other
            # primaries are asked too: they vote on it.
            voters = sorted(primaries - {primary})[:_OTHER_PRIMARIES]
            return PrimaryReport(epochs[shard[0][2]], primary, (primary, *replicas, *voters))
    raise Unavailable(f"no node of the Cluster serves slot {slot}")


def _node(entry: list[Any], asked: Node) -> Node:
    host, port, *_ = entry
    return Node(host.decode() if host else asked.host, port)
