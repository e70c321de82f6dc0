def test_a_search_says_that_it_has_stopped_warning(gateway):
    gateway.load({"node_id": "h"})
    query = " ".join(f"-class:missing{number}" for number in range(7))
    warnings = gateway.get("/search", q=query).headers.get_all("X-Kvclass-Warning")
    assert len(warnings) == 6
    assert "not checked" in warnings[-1]
