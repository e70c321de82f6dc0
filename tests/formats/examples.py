import json
from pathlib import Path

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

from kvclass.model import values

HARD_VALUES = json.loads((Path(__file__).parents[1] / "cases" / "values.json").read_text())

repeatable = settings(
    max_examples=150,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)

texts = (
    st.text(st.characters(codec="utf-8"), max_size=12)
    | st.text('0123456789.eE+-_:, "\\<#ynoN\n', max_size=6)
    | st.sampled_from([value for value in HARD_VALUES if isinstance(value, str)])
)
json_values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(values.SMALLEST_INTEGER, values.LARGEST_INTEGER)
    | st.floats(allow_nan=False, allow_infinity=False)
    | texts,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(texts, inner, max_size=4),
    max_leaves=15,
)


def exact(value):
    """Unlike ==, tells 1 from 1.0 and True, and sees the order of keys."""
    return json.dumps(value)
