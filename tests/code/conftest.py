import pytest

from tests.code.site import load


@pytest.fixture
def site(gateway):
    return load(gateway)
