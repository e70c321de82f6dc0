"""The way back in after a lock-out. Whoever can reach Redis is an admin already."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from pathlib import Path
from urllib.parse import quote

from kvclass.access.scopes import ADMIN, Principal, checked_name
from kvclass.errors import NotFound
from kvclass.server import data_folder, private_redis, redis_url
from kvclass.store.audit import Audit
from kvclass.store.connection import Address
from kvclass.store.store import Store
from kvclass.store.tokens import Tokens


def recover_admin(place: Path | str, namespace: str, name: str) -> str:
    """The secret of a new admin token, in a data folder or at a Redis URL."""
    holder = Principal(checked_name(name), (ADMIN,))
    place = place.absolute() if isinstance(place, Path) else place

    async def create() -> str:
        async with (
            _redis_at(place) as url,
            # A token that a crash loses is only made again.
            aclosing(Store(Address(url, namespace, allow_data_loss=True))) as store,
        ):
            # A mistyped place must not give a token that works nowhere.
            if not await store.link.read("EXISTS", f"{store.prefix}:meta"):
                raise NotFound(f"this Redis has no store in the namespace {namespace!r}")
            secret = await Tokens(store).create(holder, "recover")
            await Audit(store).record("recover", "token.create", holder.name, scope=holder.scopes)
            return secret

    return asyncio.run(create())


@asynccontextmanager
async def _redis_at(place: Path | str) -> AsyncIterator[str]:
    if isinstance(place, str):
        yield redis_url.check(place)
    elif _is_served(place):
        with data_folder.short_way_to(place) as folder:
            yield f"unix://{quote(str(folder / data_folder.SOCKET_NAME))}"
    else:
        os.umask(0o077)
        async with private_redis.running(place) as url:
            yield url


def _is_served(folder: Path) -> bool:
    try:
        with (folder / data_folder.LOCK_NAME).open("rb") as lock:
            return not data_folder.try_lock(lock)
    except FileNotFoundError:
        raise NotFound(f"{folder} is not a data folder of kvclass serve") from None
