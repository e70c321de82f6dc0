"""The fleet of a run. Each writer owns some nodes, and stamps them with rising serial numbers,
so an answer shows which write it came from and what all the rest of it must be."""

from typing import Any

BATCH, GROUP, PATCH, CLI = "batch", "group", "patch", "cli"
WRITERS = (BATCH, GROUP, PATCH, CLI)
IDLE_HTTP, IDLE_CLI = "idle-http", "idle-cli"
IDLE_WRITERS = (IDLE_HTTP, IDLE_CLI)  # Their writes change nothing.

TWINS = ("twin1", "twin2")  # Always written together.
STILL = "still"
NODES_OF = {BATCH: TWINS, GROUP: ("team",), PATCH: ("patched",), CLI: ("typed",)}
WRITER_OF = {
    **dict.fromkeys(TWINS, BATCH),
    **dict.fromkeys(("member1", "member2"), GROUP),
    "patched": PATCH,
    "typed": CLI,
}
HOSTS = (*WRITER_OF, STILL)

# Reads that are not lookups of a known host.
STRANGER, SERIALS, READY, BAD_TOKEN = "stranger", "serials", "ready", "bad-token"
PROBES = (STRANGER, SERIALS, READY, BAD_TOKEN)
DEFAULT_CLASS = "fallback"

EVERYTHING, WATCHED_HOST = "everything", "member1"
WATCHERS = (f"{EVERYTHING}-0", f"{EVERYTHING}-1", WATCHED_HOST, STILL)

# Stored changes come in two lanes, each with its own hosts, and bring them numbered releases.
ROLLOUT, TIMED = "rollout", "timed"
CANARIES = tuple(f"canary{n}" for n in range(1, 7))
LANES = {ROLLOUT: CANARIES, TIMED: ("excepted1", "excepted2")}
LANE_OF = {host: lane for lane, hosts in LANES.items() for host in hosts}
HOSTS_ADDED = (1, 2, 3)  # By each stage.
PROPOSER, APPROVER = "proposer", "approver"


def _step(serial: int) -> str:
    return f"step{serial % 5}"


def declared(name: str, serial: int) -> dict[str, Any]:
    return {
        "node_id": name,
        "kind": "group" if name == "team" else "host",
        "parent": ["site"],
        "class": [_step(serial)],
        "attribute": {"serial": serial},
    }


def patch(serial: int) -> list[dict[str, Any]]:
    """Shifts a list along, so unlike a PUT it makes a second revision if it is applied twice."""
    return [
        {"op": "replace", "path": "/class", "value": [_step(serial)]},
        {"op": "replace", "path": "/attribute/serial", "value": serial},
        {"op": "add", "path": "/meta/trail/-", "value": serial},
        {"op": "remove", "path": "/meta/trail/0"},
    ]


def classification(serial: int) -> dict[str, Any]:
    return {"class": ["base", _step(serial)], "attribute": {"site": "ams", "serial": serial}}


def release(lane: str, serial: int) -> list[dict[str, Any]]:
    """It edits a group and each of its hosts, so a part of it would show."""
    group = {"node_id": lane, "kind": "group", "class": [_step(serial)]}
    hosts = [{"node_id": it, "parent": [lane], "attribute": {"own": serial}} for it in LANES[lane]]
    return [group | {"attribute": {"release": serial}}, *hosts]


def released(serial: int) -> dict[str, Any]:
    return {"class": [_step(serial)], "attribute": {"release": serial, "own": serial}}


def terms(lane: str, serial: int) -> dict[str, str]:
    if lane == TIMED:
        return {"start": "1s", "until": "3s"}
    return {"stages": "1,50%", "soak": "0s"} | ({"until": "1s"} if serial % 3 == 0 else {})


def is_harmful(serial: int) -> bool:
    """Whether a host's run fails with that release of the rollouts."""
    return serial % 3 == 2


def documents() -> list[dict[str, Any]]:
    return [
        {"node_id": "default", "kind": "group", "class": [DEFAULT_CLASS]},
        {"node_id": "site", "kind": "group", "class": ["base"], "attribute": {"site": "ams"}},
        *(declared(name, 0) for name in ("team", *TWINS, "typed", STILL)),
        {**declared("patched", 0), "meta": {"trail": [0, 0, 0]}},
        *({"node_id": name, "parent": ["team"]} for name in ("member1", "member2")),
        *(document for lane in LANES for document in release(lane, 0)),
    ]
