"""Hosts that look up and report, on the site of tests/pending: web1 to web10, and db1."""

import time

from tests.support import wait_until

PORT = "/node/base/attribute/port"
HOSTS = [*(f"web{n}" for n in range(1, 11)), "db1"]


def run(site, hosts, status="changed", **more):
    for host in hosts:
        revision = int(site.admin.get(f"/enc/{host}").headers["X-Kvclass-Revision"])
        site.admin.post(f"/node/{host}/run", {"status": status, "revision": revision, **more}).ok()


def roll(site, caller=None, **options):
    reply = (caller or site.admin).put(PORT, 2222, **{"stages": "2,50%", "soak": "0s", **options})
    assert reply.status == 202, reply.text
    return reply.ok()


def having(site, query="port:2222"):
    return set(site.admin.get("/search", q=query, view="names").ok())


def comes_to_stage(site, sent, stage):
    wait_until(lambda: site.change(sent)["rollout"]["stage"] == stage, f"stage {stage}")


def looked_at(site, sent):
    """The record, once the gate has seen all that was done before."""
    asked, key = time.time(), "{kvclass}:change_due"
    for _ in range(2):
        wait_until(
            lambda: (site.store.client.zscore(key, sent["change_id"]) or 2 * asked) > asked,  # noqa: B023
            "the gate",
        )
        asked = site.store.client.zscore(key, sent["change_id"]) or asked
    return site.change(sent)


def finish(site, sent, query="port:2222"):
    def step():
        run(site, having(site, query))
        return site.change(sent)["state"] != "rolling"

    wait_until(step, "the end of the rollout")
    return site.change(sent)


def leftovers(site):
    keys = site.store.lasting_keys()
    held = [key for key in keys if ":change:" in key and site.store.client.hexists(key, "hosts")]
    return held + site.leftovers() + [key for key in keys if ":staged" in key or ":reached" in key]
