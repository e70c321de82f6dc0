import os
from pathlib import Path

from tests.support import wait_until

# Each process notes its id: the handler, a child, one in a new session, and a daemon.
FAMILY = """#!/bin/sh
trap '' TERM
echo begun
echo $$ >> {pids}
sleep 60 & echo $! >> {pids}
setsid sh -c 'echo $$ >> {pids}; exec sleep 60' &
(setsid sh -c 'echo $$ >> {pids}; exec env -i sleep 60' >/dev/null 2>&1 &)
sleep 60
"""


def family(pids):
    wait_until(lambda: len(pids.read_text().split()) >= 4, "the handler and its children")
    return [int(word) for word in pids.read_text().split()[:4]]


def _status(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except OSError:
        return ["Z", "0"]


def is_alive(pid):
    return _status(pid)[0] != "Z"


def children(parent):
    pids = map(int, filter(str.isdigit, os.listdir("/proc")))
    return [pid for pid in pids if int(_status(pid)[1]) == parent and is_alive(pid)]


def wait_for_death(pids):
    wait_until(lambda: not any(map(is_alive, pids)), "the processes to end", 10)


def run(gateway, queue, count=1, **options):
    """One job for each of `count` hosts, by hand."""
    hosts = [f"h{number}" for number in range(count)]
    gateway.load(*({"node_id": host} for host in hosts))
    return gateway.post(f"/queue/{queue}/run", {"host": hosts, **options}).ok()["job"]


def settings(**more):
    lines = {"when": "class:app", "on": "[]", "limit": 10_000, "retries": 0, **more}
    return "".join(f"{key}: {value}\n" for key, value in lines.items())


def close_gateway(gateway):
    """Makes the first token, and uses it from then on."""
    token = new_token(gateway, "admin")
    gateway.headers["Authorization"] = f"Bearer {token}"
    return token


def new_token(gateway, scope):
    return gateway.post("/token", {"name": f"the-{scope}", "scope": [scope]}).ok()["token"]
