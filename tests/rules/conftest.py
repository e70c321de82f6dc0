import pytest

from tests.rules.support import DEBIAN, REDHAT, assert_sound, send


@pytest.fixture
def fleet(gateway):
    gateway.load(DEBIAN, REDHAT)
    for host, system in {"d1": "Debian", "d2": "Debian", "r1": "RedHat"}.items():
        send(gateway, host, os=system)
    yield gateway
    assert_sound(gateway)
