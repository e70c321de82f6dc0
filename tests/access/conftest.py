import contextlib

import pytest

from tests.access.office import Office
from tests.support import Gateway, RedisServer


@pytest.fixture(scope="session")
def _shared_office():
    with (
        contextlib.closing(RedisServer()) as store,
        contextlib.closing(Gateway("--redis", store.url)) as gateway,
    ):
        yield Office(store, gateway)


@pytest.fixture
def office(_shared_office):
    _shared_office.rewind()
    return _shared_office
