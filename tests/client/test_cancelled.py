from kvclass.client import Client


def test_the_classes_that_parents_cancel(gateway):
    base = {"node_id": "base", "kind": "group", "cancel": ["ntp"]}
    gateway.load(base, {"node_id": "h", "parent": "base"})
    with Client(gateway.url) as client:
        assert (client.cancelled("h"), client.cancelled("base")) == (["ntp"], [])
