"""What the plan of a write was made on changes before the write is made."""

import asyncio

import pytest

from kvclass.access.scopes import LOCAL_ADMIN
from kvclass.changes.base import Actor, Options, Step
from kvclass.changes.kinds import AddMember, PutNode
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


def test_a_reviewed_write_is_planned_again_if_the_replica_overtakes_its_plan(gateway, store):
    gateway.load(
        {"node_id": "base", "kind": "group", "attribute": {"port": 1}},
        {"node_id": "web1", "parent": "base"},
    )

    async def write():
        parts = Gateway(GatewayConfig(Address(store.url)))
        async with parts.running():
            plan = parts.store.plan

            async def plan_and_fall_behind(*arguments):
                parts.store.plan, outcome = plan, await plan(*arguments)
                gateway.put("/node/base/attribute/port", 2).ok()
                await parts.follower.current()
                return outcome

            parts.store.plan, seen = plan_and_fall_behind, []

            async def review(context, outlook):
                seen.append(outlook.before.nodes["base"].attribute["port"])

            change = PutNode("base", {"kind": "group", "attribute": {"port": 3}})
            await parts.writer.submit(Actor(LOCAL_ADMIN, step=Step("", review=review)), change)
            return seen

    assert asyncio.run(write())[-1] == 2
    assert gateway.get("/node/web1").ok()["attribute"] == {"port": 3}
