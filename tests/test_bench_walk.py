"""Whatever is added to the product, `scripts/bench --walk` times it or says why not."""

from benchmarks.walk import calls


def test_every_command_route_and_client_call_has_a_sample_or_a_reason():
    offered, sampled = set(calls.offered()), calls.sampled()
    assert {"kvclass node show", "GET /node/{node}", "client.node"} <= offered
    assert sampled | calls.REASONS.keys() == offered, "see benchmarks/walk/calls.txt"
    assert not sampled & calls.REASONS.keys()
