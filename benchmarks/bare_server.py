"""The yardstick for lookups: aiohttp on uvloop, sending a constant body. Arguments: PORT BYTES."""

import sys

import uvloop
from aiohttp import web


def main(port: int, size: int) -> None:
    body = b"x" * size

    async def answer(request: web.Request) -> web.Response:
        return web.Response(body=body, content_type="application/yaml")

    app = web.Application()
    app.router.add_get("/enc/{name}", answer)
    loop = uvloop.new_event_loop()
    web.run_app(app, host="127.0.0.1", port=port, access_log=None, print=None, loop=loop)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
