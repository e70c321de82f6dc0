"""A redis-py client for redis-om that has no connections of its own."""

import os
from typing import Any

from redis.asyncio import Redis

from kvclass.store.connection import Link

_READS = {"EXISTS", "HTTL", "INFO"}


class LinkedRedis(Redis):  # type: ignore[misc]
    """Sends all through the link, so that a save follows the primary and waits for replicas."""

    def __init__(self, link: Link) -> None:
        super().__init__(unix_socket_path=os.devnull)
        self._link = link

    async def execute_command(self, *command: Any, **options: Any) -> Any:
        send = self._link.read if command[0] in _READS else self._link.write
        reply = await send(*command)
        options.pop("keys", None)
        parse: Any = self.response_callbacks.get(command[0])
        return parse(reply, **options) if parse else reply
