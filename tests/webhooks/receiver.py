"""A receiver of webhooks, on loopback."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from tests.support import wait_until


class Post(NamedTuple):
    headers: dict
    body: bytes
    status: int | None
    arrived: float


class Receiver(ThreadingHTTPServer):
    """Answers with `status`, or hangs while that is None."""

    def __init__(self, status=204, location=""):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.status, self.location, self.posts = status, location, []
        self.url = f"http://127.0.0.1:{self.server_port}/private-path"
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def taken(self, count):
        """Every message that it has accepted, once there are at least so many."""
        wait_until(lambda: sum(post.status == 204 for post in self.posts) >= count, "messages")
        return [json.loads(post.body) for post in self.posts if post.status == 204]

    def close(self):
        self.closing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status = self.server.status
        self.server.posts.append(Post(dict(self.headers), body, status, time.perf_counter()))
        if status is None:
            self.server.closing.wait()
            return
        self.send_response(status)
        self.send_header("Location", self.server.location)
        self.end_headers()

    do_GET = do_POST

    def log_message(self, *_):
        pass
