"""Knows which server is the primary, by asking the Sentinels or the Cluster in the background.

A primary that was paused or cut off still calls itself one, and so may a Sentinel beside it.
So all of them are asked, all the time, and the report with the highest epoch wins.
"""

import asyncio
import logging
import time
from collections.abc import Callable

from kvclass.errors import Unavailable
from kvclass.store.location import Kind, Location, Node
from kvclass.store.primary_discovery import PrimaryReport, ask_cluster_node, ask_sentinel
from kvclass.store.server import Server

log = logging.getLogger(__name__)

POLL_SECONDS = 0.2
_ANSWER_SECONDS = 2.0
# Epochs start again when Sentinels or a Cluster are set up anew.
_FORGET_SECONDS = 10.0


class Primary:
    def __init__(self, location: Location, key: str, on_move: Callable[[Node], None]) -> None:
        self._location, self._key, self._on_move = location, key, on_move
        Server(location.seed_url(location.seeds[0]))  # Refuses bad options at once.
        self._report: PrimaryReport | None = None
        self._confirmed_at = 0.0
        self._heard: dict[Node, PrimaryReport | str] = {}  # Or why the node gave none.
        self._news = asyncio.Event()
        self._watches: dict[Node, asyncio.Task[None]] = {}

    async def find(self) -> None:
        """Returns once `on_move` has been called. From then on it is called for each move."""
        self._watch(*self._location.seeds)
        while self._report is None:
            if len(self._heard) == len(self._watches):
                reasons = "; ".join(f"{node}: {why}" for node, why in self._heard.items())
                source = "Sentinel" if self._location.kind is Kind.SENTINEL else "Cluster node"
                raise Unavailable(f"no {source} names the primary ({reasons})")
            self._news.clear()
            await self._news.wait()

    async def close(self) -> None:
        watches, self._watches = list(self._watches.values()), {}
        for watch in watches:
            watch.cancel()
        await asyncio.gather(*watches, return_exceptions=True)

    def _watch(self, *nodes: Node) -> None:
        for node in nodes:
            if node not in self._watches:
                self._watches[node] = asyncio.create_task(self._keep_asking(node))

    def _is_asked(self, node: Node) -> bool:
        others = self._report.others_to_ask if self._report else ()
        return node in self._watches and (node in self._location.seeds or node in others)

    async def _keep_asking(self, node: Node) -> None:
        server = Server(self._location.seed_url(node))
        try:
            while self._is_asked(node):
                self._heard[node] = await self._ask(server, node)
                self._decide()
                self._news.set()
                await asyncio.sleep(POLL_SECONDS)
        finally:
            self._watches.pop(node, None)
            self._heard.pop(node, None)
            await server.close()

    async def _ask(self, server: Server, node: Node) -> PrimaryReport | str:
        try:
            async with asyncio.timeout(_ANSWER_SECONDS):
                if self._location.kind is Kind.SENTINEL:
                    return await ask_sentinel(server, self._location.name)
                return await ask_cluster_node(server, node, self._key)
        except Exception as error:  # Whatever one node does, the watch must go on.
            return str(error) or "no reply"

    def _decide(self) -> None:
        reports = [report for report in self._heard.values() if isinstance(report, PrimaryReport)]
        if not reports or not self._watches:
            return
        known, now = self._report, time.monotonic()
        has_majority = 2 * len(reports) > len(self._watches)
        best = max(reports, key=lambda one: (one.epoch, known and one.primary == known.primary))
        if known is None:
            believed = has_majority or len(self._heard) == len(self._watches)
        elif best.epoch > known.epoch or best[:2] == known[:2]:
            believed = True
        else:
            if not has_majority:
                self._confirmed_at = now
            believed = now - self._confirmed_at > _FORGET_SECONDS
        if not believed:
            return
        self._report, self._confirmed_at = best, now
        self._watch(*best.others_to_ask)
        if known is None or best.primary != known.primary:
            if known:
                log.warning("the primary has moved from %s to %s", known.primary, best.primary)
            self._on_move(best.primary)
