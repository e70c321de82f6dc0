import contextlib
import threading
import time

from tests.support import wait_until

WEB1 = {"node_id": "web1", "class": ["nginx"]}


def is_stale(reply):
    return reply.headers.get("X-Kvclass-Stale") == "true"


def write_when_possible(gateway, path):
    wait_until(lambda: gateway.put(path).status < 300, f"PUT {path}")


@contextlib.contextmanager
def looking_up(gateway):
    """Asks for web1 all through the block, and requires every answer to be right."""
    replies, done = [], threading.Event()

    def ask():
        while not done.is_set():
            try:
                replies.append(gateway.get("/enc/web1"))
            except OSError as error:
                replies.append(error)
            time.sleep(0.02)

    thread = threading.Thread(target=ask)
    thread.start()
    try:
        yield replies
    finally:
        done.set()
        thread.join()
    assert replies
    assert [reply for reply in replies if reply.status != 200 or "nginx" not in reply.text] == []
