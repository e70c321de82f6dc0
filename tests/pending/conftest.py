import pytest

from tests.pending.site import Site


@pytest.fixture(scope="module")
def _site():
    with Site.running() as site:
        yield site


@pytest.fixture
def site(_site):
    _site.rewind()
    return _site
