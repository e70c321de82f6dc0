"""Checks a Redis and makes it ready, once for each start of `kvclass serve`."""

import asyncio
import logging
import secrets

from redis.exceptions import NoPermissionError, ResponseError

from kvclass.errors import KvclassError, Unavailable
from kvclass.store import durability, rights
from kvclass.store.connection import MEMORY, Address, Link
from kvclass.store.functions import Functions
from kvclass.store.library import STORE_FORMAT
from kvclass.store.server import as_info
from kvclass.store.upgrade import upgrade

log = logging.getLogger(__name__)

_OLDEST_REDIS = (7, 0)


async def prepare(address: Address) -> None:
    """A running gateway never does this: an emptied store must stay an outage."""
    link = Link(address)
    try:
        if address.url != MEMORY:
            await _check_server(link, address)
        await _check_format(link, address)
        functions = Functions(link, address.prefix)
        await functions.load()
        for notice in await upgrade(link, address.prefix):
            log.warning("%s", notice)
        # A gateway must start, and answer lookups, while replicas are missing.
        await functions.write("kvclass_initialise", secrets.token_hex(8), replicated=False)
    except NoPermissionError as error:
        raise KvclassError(
            f"Redis refused to set up the store: {error}. kvclass needs the keys "
            f"~{address.prefix}* and the commands of the ACL in docs/operations.md"
        ) from None
    except ResponseError as error:
        raise KvclassError(f"Redis refused to set up the store: {error}") from None
    finally:
        await link.close()


async def _check_server(link: Link, address: Address) -> None:
    while (info := as_info(await link.read("INFO"))).get("loading") == "1":  # noqa: ASYNC110
        await asyncio.sleep(0.05)
    if durability.version_of(info) < _OLDEST_REDIS:
        version = info.get("redis_version", "0")
        raise KvclassError(f"Redis {version} is too old: kvclass needs 7.0 or later")
    if refusal := durability.eviction(info):
        raise KvclassError(refusal)
    if address.min_replicas and info.get("aof_enabled") != "1":
        log.warning(
            "Redis keeps no append-only file, so only replicas keep its writes. If it restarts "
            "before a failover, they copy its loss; set appendonly yes and appendfsync always"
        )
    await _check_functions(link)
    await rights.require(link, address.prefix, *(["WAIT 1 0"] if address.min_replicas else []))


async def _check_functions(link: Link) -> None:
    try:
        await link.read("FCALL_RO", "kvclass_version", 0)
    except ResponseError as error:
        if "unknown command" in str(error).lower():
            raise KvclassError(
                "this server has no Redis Functions (FCALL), in which kvclass makes every write; "
                "some hosted services and proxies leave them out. Use Redis 7.0 or later, or Valkey"
            ) from None


async def _check_format(link: Link, address: Address) -> None:
    found = await link.read("HGET", f"{address.prefix}:meta", "format")
    if found and int(found) > STORE_FORMAT:
        raise Unavailable(
            f"the store has format {int(found)}, which is newer than the format {STORE_FORMAT} "
            "of this kvclass; upgrade kvclass"
        )
