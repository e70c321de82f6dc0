import pytest

# So that a failure in a shared check shows the values.
pytest.register_assert_rewrite("tests.checks")
