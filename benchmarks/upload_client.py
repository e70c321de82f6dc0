"""A process that uploads the facts of many hosts.

Stdin is `[port, hosts, models, seed]`. It prints `[seconds, bytes sent]`, or fails at a refusal.
"""

import asyncio
import contextlib
import json
import random
import sys
import time

import uvloop

from benchmarks.fact_sets import Template
from benchmarks.raw_http import GATEWAY_ADDRESS, read_head, request

CONNECTIONS = 32


async def upload() -> None:
    port, hosts, models, seed = json.load(sys.stdin)
    templates, chance, waiting = list(map(Template, models)), random.Random(seed), enumerate(hosts)

    async def send_some() -> int:
        reader, writer = await asyncio.open_connection(GATEWAY_ADDRESS, port)
        sent = 0
        with contextlib.closing(writer):
            for number, host in waiting:
                body = templates[number % len(templates)].body(host, number, chance)
                writer.write(request("PUT", f"/node/{host}/facts", {}, body))
                status, headers = await read_head(reader)
                reply = await reader.readexactly(int(headers["content-length"]))
                if status != 200:
                    raise RuntimeError(f"the facts of {host} got {status}: {reply[:300]!r}")
                sent += len(body)
        return sent

    start = time.perf_counter()
    sizes = await asyncio.gather(*(send_some() for _ in range(CONNECTIONS)))
    print(json.dumps([time.perf_counter() - start, sum(sizes)]))


if __name__ == "__main__":
    uvloop.run(upload())
