def test_a_search_says_that_it_has_stopped_warning(gateway):
    gateway.load({"node_id": "h"})
    query = " ".join(f"-class:missing{number}" for number in range(7))
    assert "not checked" in gateway.get("/search", q=query).ok()["warning"][-1]
