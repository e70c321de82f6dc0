"""Connections that swallow everything, as behind a firewall that has forgotten them."""

import asyncio
import contextlib
import time

import pytest

from chaos.proxy import Proxy
from kvclass.errors import OutcomeUnknown, Unavailable
from kvclass.store.connection import Address, Link, Silent
from tests.ha.topologies import DATA_SETTINGS, Node


@contextlib.asynccontextmanager
async def linked(url):
    link = Link(Address(url))
    try:
        yield link
    finally:
        await link.close()


def behind_a_proxy(use):
    async def main(server):
        proxy = Proxy(server.port)
        await proxy.start()
        async with linked(f"redis://127.0.0.1:{proxy.port}") as link:
            await asyncio.gather(*(link.read("PING") for _ in range(20)))
            assert proxy.black_hole() == 20
            await use(link)
        proxy.close()

    with contextlib.closing(Node(*DATA_SETTINGS)) as server:
        asyncio.run(main(server))


def test_one_silence_gives_up_every_pooled_connection():
    async def use(link):
        with pytest.raises(Silent):
            await link.read("PING")
        assert all(await asyncio.gather(*(link.read("PING") for _ in range(20))))

    behind_a_proxy(use)


def test_a_write_and_a_long_read_find_a_connection_that_works():
    async def use(link):
        await asyncio.sleep(0.1)
        both = asyncio.gather(link.write("INCR", "count"), link.read("ECHO", "hi", seconds=30))
        assert await both == [1, b"hi"]

    behind_a_proxy(use)


def test_a_write_that_was_swallowed_is_given_up_once_redis_answers_others(monkeypatch):
    async def use(link):
        monkeypatch.setattr("kvclass.store.connection._PROVEN_SECONDS", 60)
        write = asyncio.create_task(link.write("INCR", "count", replicated=False))
        async with asyncio.timeout(15):
            while not write.done():
                with contextlib.suppress(Silent):
                    await link.read("PING")
                await asyncio.sleep(0.2)
        assert isinstance(write.exception(), OutcomeUnknown)

    behind_a_proxy(use)


def test_nothing_waits_long_for_a_redis_that_is_known_to_be_silent(redis_server):
    async def main():
        async with linked(redis_server.url) as link:
            with redis_server.paused():
                with pytest.raises(Silent):
                    await link.read("PING")
                began = time.monotonic()
                for failure in await asyncio.gather(
                    link.write("INCR", "count"),
                    link.write("INCR", "count", replicated=False),
                    link.read("PING", seconds=30),
                    return_exceptions=True,
                ):
                    assert isinstance(failure, Unavailable)
                    assert not isinstance(failure, OutcomeUnknown)
                assert time.monotonic() - began < 15
            assert await link.write("INCR", "count") == 1

    asyncio.run(main())
