"""What makes a write outlive a crash: a synced file, or replicas that have it."""

from collections.abc import Mapping
from typing import NamedTuple

from redis.asyncio.connection import AbstractConnection
from redis.exceptions import ResponseError

from kvclass.errors import OutcomeUnknown, Unavailable
from kvclass.store.server import exchange

SYNC_SETTINGS = ("appendfsync", "no-appendfsync-on-rewrite")
# With these settings a write needs nothing more.
SYNCED = {
    b"appendonly": b"yes",
    b"appendfsync": b"always",
    b"no-appendfsync-on-rewrite": b"no",
    b"maxmemory-policy": b"noeviction",
}

_FIRST_WITH_WAITAOF = (7, 2)
_NEARLY_FULL = 0.9

# A wait covers only what its connection wrote. A write that changed nothing may rest on another
# that is not safe yet, so this puts something after both.
_MARK = """#!lua flags=allow-oom
redis.call('SET', KEYS[1], '') return redis.call('DEL', KEYS[1])"""


def version_of(info: Mapping[str, str]) -> tuple[int, ...]:
    return tuple(int(part) for part in info.get("redis_version", "0").split(".")[:2])


def eviction(info: Mapping[str, str]) -> str | None:
    if (policy := info.get("maxmemory_policy", "noeviction")) == "noeviction":
        return None
    return (
        f"Redis has maxmemory-policy {policy}, so it may drop nodes when memory runs short; "
        "set it to noeviction"
    )


class Safety(NamedTuple):
    """What a write needs, beyond being sent, so that no crash can lose it."""

    refusal: str | None = None  # Why nothing can make it safe.
    waits_for_disk: bool = False


def on_disk(info: Mapping[str, str], settings: Mapping[bytes, bytes]) -> Safety:
    """`settings` has the SYNC_SETTINGS, or nothing where Redis hides them."""
    fsync, skips = (settings.get(name.encode(), b"").decode() for name in SYNC_SETTINGS)
    remedy = "set appendonly yes and appendfsync always"
    if info.get("aof_enabled") != "1":
        cause = "keeps no append-only file"
    elif fsync == "always" and skips != "yes":
        return Safety()
    elif fsync != "no" and version_of(info) >= _FIRST_WITH_WAITAOF:
        return Safety(waits_for_disk=True)
    elif fsync == "always":
        cause, remedy = "has no-appendfsync-on-rewrite yes", "set that to no"
    elif fsync:
        cause = f"has appendfsync {fsync}"
    else:
        cause, remedy = "does not show its appendfsync", "allow this user CONFIG GET"
    return Safety(
        f"Redis {cause}, so a crash could lose acknowledged writes; {remedy}, "
        "or start kvclass serve with --min-replicas 1 or --allow-data-loss"
    )


def shortage(info: Mapping[str, str], replicas: int, was_full: bool) -> str | None:
    """What Redis lacks to take writes. `was_full` says that it has just refused one for memory."""
    limit = int(info.get("maxmemory", 0))
    used = int(info.get("used_memory", 0)) - int(info.get("mem_not_counted_for_evict", 0))
    # A write's own bytes count, so Redis refuses while it rests a little below its limit.
    if limit and used > limit * (_NEARLY_FULL if was_full else 1):
        return f"Redis has reached its maxmemory of {limit:,} bytes; raise it, or delete nodes"
    if info.get("aof_last_write_status") == "err":
        return "Redis cannot write its append-only file; see its log"
    if (connected := int(info.get("connected_slaves", replicas))) < replicas:
        return f"Redis has {connected} of the {replicas} replicas that --min-replicas asks for"
    return None


async def confirm(
    connection: AbstractConnection, prefix: str, replicas: int, seconds: float
) -> None:
    """Waits until `replicas` have the write just made on `connection`, or with 0, the disk."""
    milliseconds = int(seconds * 1000)
    wait = ("WAIT", replicas) if replicas else ("WAITAOF", 1, 0)
    try:
        _, reply = await exchange(
            connection, ("EVAL", _MARK, 1, f"{prefix}:mark"), (*wait, milliseconds)
        )
    except (Unavailable, ResponseError) as error:
        shortfall = f"{wait[0]} did not confirm it ({error})"
    else:
        if reply >= replicas if replicas else reply[0]:
            return
        await connection.disconnect(nowait=True)
        shortfall = "it has not reached the disk"
        if replicas:
            shortfall = f"only {reply} of the {replicas} required replicas confirmed it"
    raise OutcomeUnknown(
        f"the primary took the write, but {shortfall}; its outcome is unknown, "
        f"since a {'failover' if replicas else 'crash'} may undo it"
    )
