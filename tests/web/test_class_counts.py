"""A gateway remembers a class's counts, and gives what one that remembers nothing gives."""


def counts(gateway, **query):
    return [row["count"] for row in gateway.get("/class/app/count", **query).ok()]


def test_counts_follow_new_revisions_and_a_trimmed_history(start_gateway):
    gateway = start_gateway("--history-revisions", 5)
    for hosts in range(1, 9):
        gateway.put(f"/node/web{hosts}", {"class": ["app"]}).ok()
        kept = len(gateway.get("/history").ok())
        assert counts(gateway) == counts(gateway) == list(range(hosts, hosts - kept, -1))
        assert counts(gateway, limit=2) == counts(gateway)[:2]
    assert kept < hosts


def test_counts_forget_what_a_restore_took_back(start_gateway):
    gateway = start_gateway()
    gateway.put("/node/web1", {"class": ["app"]}).ok()
    backup = gateway.get("/backup").body
    for name in ("web2", "web3", "web4"):
        gateway.put(f"/node/{name}", {"class": ["app"]}).ok()
    assert counts(gateway) == [4, 3, 2, 1]
    gateway.post("/restore", raw=backup, force="true").ok()
    for number in range(4):
        gateway.put(f"/node/other{number}", {}).ok()
    assert counts(gateway) == [1]
