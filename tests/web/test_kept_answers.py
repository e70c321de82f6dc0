"""What Redis and the gateway keep between reads never outlasts a write."""


def test_a_first_lookup_sees_an_edit_of_an_ancestor_that_another_host_has_read(gateway):
    hosts = [{"node_id": f"web{number}", "parent": "site"} for number in range(3)]
    gateway.load({"node_id": "site", "kind": "group", "attribute": {"n": 0}}, *hosts)
    for number in range(3):
        assert gateway.get(f"/enc/web{number}", format="json").ok()["parameters"]["n"] == number
        gateway.put("/node/site/attribute/n", number + 1).ok()


def test_a_node_that_is_read_again_follows_its_parent_and_its_deletion(gateway):
    gateway.load({"node_id": "site", "kind": "group"}, {"node_id": "web", "parent": "site"})
    for number in range(2):
        gateway.put("/node/site/attribute/n", number).ok()
        for _ in range(2):
            assert gateway.get("/node/web").ok()["attribute"] == {"n": number}
    gateway.delete("/node/web").ok()
    assert gateway.get("/node/web").status == 404


def test_polled_targets_and_metrics_follow_edits_and_new_secrets(gateway):
    site = {"node_id": "site", "kind": "group", "class": ["ntp"], "attribute": {"key": "one"}}
    gateway.load(site, {"node_id": "web", "parent": "site"}, {"node_id": "db", "parent": "site"})

    def keys():
        targets = gateway.get("/inventory/prometheus").ok()
        return [it["labels"].get("__meta_kvclass_attribute_key") for it in targets]

    assert keys() == keys() == ["one", "one"]
    assert 'kvclass_class_members{class="ntp"} 2.0' in gateway.get("/metrics").text
    gateway.patch("/node/web", {"attribute": {"key": "two"}, "cancel": ["ntp"]}).ok()
    assert keys() == ["one", "two"]
    assert 'kvclass_class_members{class="ntp"} 1.0' in gateway.get("/metrics").text
    gateway.put("/attribute/key", {"sensitive": True}).ok()
    assert keys() == [None, None]


def test_the_history_listing_counts_the_changes_that_it_does_not_fetch(gateway):
    gateway.load(*({"node_id": f"web{number}"} for number in range(30)))
    assert "... 30 changes in all;" in gateway.run("kvclass", "history").stdout
