"""The model judges the product, so it is held to the worked examples itself."""

import pytest

from tests.model.reference import Model
from tests.support import INHERITANCE_CASES, exact


@pytest.mark.parametrize("case", INHERITANCE_CASES, ids=lambda case: case["name"])
def test_worked_example(case):
    model = Model()
    for document in case["nodes"]:
        given = document.get("parent", document.get("parent_id", []))
        parents = [p.rpartition("/")[2] for p in (given if isinstance(given, list) else [given])]
        model.put(document["node_id"], document | {"parent": parents})
    entry = model.entry(case["ask"])
    assert exact({key: entry[key] for key in case["expect"]}) == exact(case["expect"])
