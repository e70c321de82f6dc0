"""Waits until replicas have a write."""

from redis.asyncio.connection import AbstractConnection
from redis.exceptions import ResponseError

from kvclass.errors import OutcomeUnknown, Unavailable
from kvclass.store.server import exchange

_WAIT_SECONDS = 2.0

# WAIT covers only what its connection wrote. A write that changed nothing may rest on another
# that no replica has yet, so this puts something after both in the replication stream.
_MARK = """#!lua flags=allow-oom
redis.call('SET', KEYS[1], '') return redis.call('DEL', KEYS[1])"""


async def confirm(connection: AbstractConnection, prefix: str, wanted: int, took: float) -> None:
    """For the write just made on `connection`. A replica needs about the time that it `took`."""
    milliseconds = int((_WAIT_SECONDS + 2 * took) * 1000)
    try:
        _, count = await exchange(
            connection, ("EVAL", _MARK, 1, f"{prefix}:mark"), ("WAIT", wanted, milliseconds)
        )
    except (Unavailable, ResponseError) as error:
        shortfall = f"no replica confirmed it ({error})"
    else:
        if count >= wanted:
            return
        await connection.disconnect(nowait=True)
        shortfall = f"only {count} of the {wanted} required replicas confirmed it"
    raise OutcomeUnknown(
        f"the primary took the write, but {shortfall}; its outcome is unknown, "
        "since a failover may undo it"
    )
