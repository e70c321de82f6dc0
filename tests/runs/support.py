def found(gateway, query):
    return gateway.get("/search", q=query, view="names").ok()


def state(gateway, host="web1"):
    return {s for s in ("applied", "behind", "failing") if host in found(gateway, f"is:{s}")}


def looked_up(gateway, host="web1"):
    return int(gateway.get(f"/enc/{host}").headers["X-Kvclass-Revision"])


def report(gateway, host="web1", status="changed", **more):
    return gateway.post(f"/node/{host}/run", {"status": status, **more}).ok()


def converge(gateway, host="web1", **more):
    return report(gateway, host, revision=looked_up(gateway, host), **more)


def edit(gateway, value, node="base"):
    return gateway.put(f"/node/{node}/attribute/motd", value).ok()["revision"]


def load(gateway):
    base = {"node_id": "base", "kind": "group", "class": ["ntp"], "attribute": {"motd": "a"}}
    own = {"node_id": "web2", "parent": "base", "attribute": {"motd": "own"}}
    return gateway.load(base, {"node_id": "web1", "parent": "base"}, own)["revision"]
