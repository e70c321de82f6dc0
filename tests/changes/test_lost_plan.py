"""A restore between the plan of a write and its checks takes back what the plan was made on."""

import asyncio

import pytest

from kvclass.access.scopes import LOCAL_ADMIN
from kvclass.changes.base import Actor, Options
from kvclass.changes.kinds import AddMember
from kvclass.store.connection import Address
from kvclass.web.config import GatewayConfig
from kvclass.web.gateway import Gateway


@pytest.mark.parametrize("later_writes", [0, 2])
def test_the_write_is_planned_again(gateway, store, later_writes):
    gateway.load({"node_id": "base", "kind": "group"}, {"node_id": "web1", "parent": "base"})
    backup = gateway.get("/backup").body

    def restore():
        gateway.request("POST", "/restore", raw=backup, force="true").ok()
        for number in range(later_writes):
            gateway.put(f"/class/later{number}/member/web1").ok()

    async def write():
        parts = Gateway(GatewayConfig(Address(store.url)))
        async with parts.running():
            plan = parts.store.plan

            async def plan_and_lose(*arguments):
                gateway.put("/node/lost", {"parent": "base"}).ok()
                parts.store.plan, outcome = plan, await plan(*arguments)
                restore()
                return outcome

            parts.store.plan = plan_and_lose
            change = AddMember("ntp", "base")
            return await parts.writer.submit(Actor(LOCAL_ADMIN), change, Options(max_affected=1))

    assert list(asyncio.run(write()).effect.affected) == ["web1"]
    assert "ntp" in gateway.get("/enc/web1", format="json").ok()["classes"]
