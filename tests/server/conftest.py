import contextlib
import tempfile
from pathlib import Path

import pytest
import redis

from tests.server.support import private_client
from tests.support import Gateway


@pytest.fixture
def folder():
    """A data folder that does not exist yet, with a path short enough for a socket."""
    with tempfile.TemporaryDirectory(prefix="kv") as parent:
        path = Path(parent, "data")
        yield path
        with contextlib.suppress(redis.ConnectionError):  # Left by a test that failed midway.
            private_client(path).shutdown()


@pytest.fixture
def serve(folder):
    with contextlib.ExitStack() as running:
        yield lambda *options, **keywords: running.enter_context(
            contextlib.closing(Gateway(*options, **keywords))
        )
