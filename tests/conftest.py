import contextlib
import uuid

import pytest

from tests.support import PREFIX, Gateway, RedisServer


@pytest.fixture
def redis_server():
    """A Redis of this test's own, which it may pause, kill or empty."""
    with contextlib.closing(RedisServer()) as server:
        yield server


@pytest.fixture
def start_gateway(redis_server):
    """Starts gateways of this test's own on `redis_server`."""
    with contextlib.ExitStack() as running:

        def start(*options, **keywords):
            gateway = Gateway("--redis", redis_server.url, *options, **keywords)
            return running.enter_context(contextlib.closing(gateway))

        yield start


@pytest.fixture(scope="session")
def _shared_pair():
    with (
        contextlib.closing(RedisServer()) as server,
        contextlib.closing(Gateway("--redis", server.url)) as gateway,
    ):
        fresh = {key: server.client.dump(key) for key in server.client.scan_iter()}
        yield server, gateway, fresh


@pytest.fixture
def store(_shared_pair):
    """The Redis behind `gateway`, put back to revision 0. Do not pause or kill it."""
    server, _, fresh = _shared_pair
    with server.client.pipeline(transaction=True) as rewind:
        rewind.flushall()
        for key, dumped in fresh.items():
            rewind.restore(key, 0, dumped)
        # Without this mark, the gateway would take the empty store for an outage.
        rewind.hset(f"{PREFIX}:meta", "store", f"restored-{uuid.uuid4().hex}")
        rewind.execute()
    return server


@pytest.fixture
def gateway(_shared_pair, store):
    """A running gateway on an empty store. It is shared, which saves a start for each test."""
    return _shared_pair[1]
