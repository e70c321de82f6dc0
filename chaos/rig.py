"""A primary, a replica, three Sentinels, and two gateways that reach them through proxies."""

import asyncio
import os
import secrets
import shutil
import sys
from pathlib import Path
from typing import Any

import aiohttp

from chaos.ports import LOOPBACK
from chaos.processes import Program, Server, until
from chaos.proxy import Proxy

KVCLASS = Path(sys.executable).parent / "kvclass"
ROOT = Path(__file__).resolve().parent.parent
_SERVICE = "chaos"
_REDIS_OPTIONS = (
    *("--bind", LOOPBACK, "--save", "", "--appendonly", "yes", "--appendfsync", "always"),
    *("--auto-aof-rewrite-percentage", 0, "--hz", 20),
    *("--repl-diskless-sync", "no"),
)
_SENTINEL_PACE_MS = (
    *("INFO-PERIOD", 200, "PING-PERIOD", 100, "ASK-PERIOD", 200, "PUBLISH-PERIOD", 150),
    *("TILT-PERIOD", 1000),
)
_HASTY_MS, _PATIENT_MS = 400, 600_000


class Rig:
    def __init__(self, folder: Path, http: aiohttp.ClientSession, options: list[str]) -> None:
        """`options` are for both gateways' `serve`."""
        self.http, self._options = http, options
        self.token = secrets.token_hex(16)
        self.stores = [Server(folder / f"redis{n}") for n in range(2)]
        self.sentinels = [Server(folder / f"sentinel{n}") for n in range(3)]
        self.gateways = [Program(folder / f"gateway{n}") for n in range(2)]
        self.primary, self.replica = self.stores
        self.proxies: list[Proxy] = []
        program = os.environ.get("KVCLASS_TEST_REDIS") or shutil.which("redis-server")
        self._redis = program or "valkey-server"

    async def start(self) -> None:
        await asyncio.gather(*map(self.start_store, self.stores))
        await asyncio.gather(*map(self._start_sentinel, self.sentinels))
        shown = {store.port: await self._proxy(store) for store in self.stores}
        ports = [await self._proxy(sentinel, shown) for sentinel in self.sentinels]
        self._url = f"redis+sentinel://{','.join(f'{LOOPBACK}:{p}' for p in ports)}/{_SERVICE}"
        await self.settled()
        await asyncio.gather(*map(self.start_gateway, range(len(self.gateways))))

    async def aclose(self) -> None:
        for program in (*self.gateways, *self.sentinels, *self.stores):
            program.kill()
        for proxy in self.proxies:
            proxy.close()
        for server in (*self.sentinels, *self.stores):
            await server.client.aclose()

    def url(self, gateway: int) -> str:
        return f"http://{LOOPBACK}:{self.gateways[gateway].port}"

    def request(self, gateway: int, method: str, path: str, **options: Any) -> Any:
        headers = {"Authorization": f"Bearer {self.token}", **options.pop("headers", {})}
        return self.http.request(method, self.url(gateway) + path, headers=headers, **options)

    async def start_store(self, store: Server) -> None:
        role = () if store is self.primary else ("--replicaof", LOOPBACK, self.primary.port)
        store.launch(self._redis, "--port", store.port, *_REDIS_OPTIONS, *role)
        await store.answering()

    async def start_gateway(self, number: int) -> None:
        gateway = self.gateways[number]
        gateway.launch(
            *(KVCLASS, "serve", "--host", LOOPBACK, "--port", gateway.port, "--redis", self._url),
            *self._options,
            KVCLASS_ADMIN_TOKEN=self.token,
            PYTHONPATH=str(ROOT),
        )

        async def is_ready() -> bool:
            async with self.request(number, "GET", "/readyz") as reply:
                return bool(reply.status == 200)

        await until(f"gateway {number} to be ready", is_ready)

    async def fail_over(self) -> None:
        """Lets the Sentinels notice that the primary is gone. At other times they are patient,
        so that a busy machine adds no failover that the seed did not ask for."""
        await self._set_down_after(_HASTY_MS)
        await until("the Sentinels to promote the replica", lambda: self._all_name(self.replica))
        await self._set_down_after(_PATIENT_MS)
        self.primary, self.replica = self.replica, self.primary

    async def settled(self) -> None:
        """Waits until either Redis could be lost again."""
        await until("the replica to follow", self._is_replicating)
        await until("the Sentinels to know everyone", self._is_watched)

    async def _is_replicating(self) -> bool:
        primary, replica = await self.primary.client.info(), await self.replica.client.info()
        rewriting = ("aof_rewrite_in_progress", "aof_rewrite_scheduled")
        return (
            primary.get("slave0", {}).get("state") == "online"
            and replica.get("master_link_status") == "up"
            and not any(info[key] for info in (primary, replica) for key in rewriting)
        )

    async def _is_watched(self) -> bool:
        for sentinel in self.sentinels:
            primary = await sentinel.client.sentinel_master(_SERVICE)
            replicas = await sentinel.client.sentinel_slaves(_SERVICE)
            if (
                primary["flags"] != "master"
                or primary["num-other-sentinels"] != len(self.sentinels) - 1
                or [(r["flags"], r["master-link-status"]) for r in replicas] != [("slave", "ok")]
            ):
                return False
        return await self._all_name(self.primary)

    async def _all_name(self, store: Server) -> bool:
        named = [await sentinel.client.sentinel_master(_SERVICE) for sentinel in self.sentinels]
        return all(primary["port"] == store.port for primary in named)

    async def _set_down_after(self, milliseconds: int) -> None:
        for sentinel in self.sentinels:
            await sentinel.ask("SENTINEL", "SET", _SERVICE, "down-after-milliseconds", milliseconds)

    async def _start_sentinel(self, sentinel: Server) -> None:
        settings = sentinel.folder / "sentinel.conf"
        settings.write_text(
            f"bind {LOOPBACK}\nport {sentinel.port}\n"
            f"sentinel monitor {_SERVICE} {LOOPBACK} {self.primary.port} 2\n"
            f"sentinel down-after-milliseconds {_SERVICE} {_PATIENT_MS}\n"
            f"sentinel failover-timeout {_SERVICE} 1500\n"
        )
        sentinel.launch(self._redis, settings, "--sentinel")
        await sentinel.answering()
        await sentinel.ask("SENTINEL", "DEBUG", *_SENTINEL_PACE_MS)

    async def _proxy(self, server: Server, renumbered: dict[int, int] | None = None) -> int:
        proxy = Proxy(server.port, renumbered)
        await proxy.start()
        self.proxies.append(proxy)
        return proxy.port
