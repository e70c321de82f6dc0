from tests.pending.conftest import _site, site  # noqa: F401
