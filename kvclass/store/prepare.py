"""Checks a Redis and makes it ready, once for each start of `kvclass serve`."""

import asyncio
import secrets

from redis.exceptions import ResponseError

from kvclass.errors import KvclassError, Unavailable
from kvclass.store.connection import MEMORY, Address, Link
from kvclass.store.functions import Functions
from kvclass.store.library import STORE_FORMAT

_OLDEST_REDIS = (7, 0)


async def prepare(address: Address) -> list[str]:
    """Gives warnings. A running gateway never does this: an emptied store must stay an outage."""
    link = Link(address)
    try:
        warnings = [] if address.url == MEMORY else await _check_server(link)
        await _check_format(link, address)
        functions = Functions(link, address.prefix)
        await functions.load()
        # A gateway must start, and answer lookups, while replicas are missing.
        await functions.write("kvclass_initialise", secrets.token_hex(8), replicated=False)
    except ResponseError as error:
        raise KvclassError(f"Redis refused to set up the store: {error}") from None
    finally:
        await link.close()
    return warnings


async def _info(link: Link) -> dict[str, str]:
    lines = (await link.read("INFO")).decode().splitlines()
    return dict(line.split(":", 1) for line in lines if ":" in line)


async def _check_server(link: Link) -> list[str]:
    while (info := await _info(link)).get("loading") == "1":  # noqa: ASYNC110
        await asyncio.sleep(0.05)
    version = info.get("redis_version", "0")
    if tuple(int(part) for part in version.split(".")[:2]) < _OLDEST_REDIS:
        raise KvclassError(f"Redis {version} is too old: kvclass needs 7.0 or later")
    policy = info.get("maxmemory_policy", "noeviction")
    if policy != "noeviction":
        raise KvclassError(
            f"Redis has maxmemory-policy {policy}, so it may drop nodes when memory runs short; "
            "set it to noeviction"
        )
    advice = "a crash can lose acknowledged writes; set appendonly yes and appendfsync always"
    if info.get("aof_enabled") != "1":
        return [f"Redis keeps no append-only file, so {advice}"]
    try:
        reply = await link.read("CONFIG", "GET", "appendfsync")
    except ResponseError:
        return ["Redis does not show its settings; make sure that it has appendfsync always"]
    fsync = (reply[b"appendfsync"] if isinstance(reply, dict) else reply[1]).decode()
    return [] if fsync == "always" else [f"Redis has appendfsync {fsync}, so {advice}"]


async def _check_format(link: Link, address: Address) -> None:
    found = await link.read("HGET", f"{address.prefix}:meta", "format")
    if found and int(found) > STORE_FORMAT:
        raise Unavailable(
            f"the store has format {int(found)}, which is newer than the format {STORE_FORMAT} "
            "of this kvclass; upgrade kvclass"
        )
