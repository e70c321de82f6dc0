"""Looking at the processes that `kvclass serve` starts."""

import subprocess

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from chaos.ports import free_port
from tests.support import BIN, wait_until

WEB = {"node_id": "web1.example.com", "class": ["nginx"]}


def classes_of(gateway, name=WEB["node_id"]):
    return list(gateway.get(f"/enc/{name}", format="json").ok()["classes"])


def refusal(*options, port=None, status=1, **keywords):
    """What a `kvclass serve` that must not start says."""
    command = [BIN / "kvclass", "serve", "--port", port or free_port(), *options]
    result = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, timeout=60, **keywords
    )
    assert (result.returncode, result.stdout) == (status, ""), result.stderr
    assert "Traceback" not in result.stderr
    return result.stderr


def _living():
    table = subprocess.check_output(["ps", "-A", "-o", "pid=,ppid=,stat="], text=True)
    rows = map(str.split, table.splitlines())
    return {int(pid): int(parent) for pid, parent, state in rows if not state.startswith("Z")}


def children(gateway):
    return {pid for pid, parent in _living().items() if parent == gateway.process.pid}


def alive(pids):
    return set(pids) & set(_living())


def wait_for_end(pids):
    wait_until(lambda: not alive(pids), f"processes {pids} to end")


def private_client(folder):
    path = str(folder / "redis.sock")
    return redis.Redis(unix_socket_path=path, decode_responses=True, retry=Retry(NoBackoff(), 0))
