import contextlib

import pytest

from tests.webhooks.receiver import Receiver


@pytest.fixture
def hook():
    """Gives a gateway a webhook with a receiver of its own, and removes the webhook first."""
    with contextlib.ExitStack() as made:

        def add(gateway, name, status=204, location="", **settings):
            receiver = made.enter_context(contextlib.closing(Receiver(status, location)))
            reply = gateway.put(f"/webhook/{name}", {"url": receiver.url, **settings}).ok()
            receiver.secret = reply.get("secret")
            made.callback(_remove, gateway, name)
            return receiver

        yield add


def _remove(gateway, name):
    with contextlib.suppress(OSError):  # The gateway has stopped already.
        gateway.delete(f"/webhook/{name}")
