import contextlib

import pytest


@pytest.fixture
def running():
    """Keeps servers and gateways until the test ends."""
    with contextlib.ExitStack() as stack:
        yield lambda thing: stack.enter_context(contextlib.closing(thing))
