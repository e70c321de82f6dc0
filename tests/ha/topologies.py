"""Sentinel and Cluster, as real processes on loopback.

with closing(Sentinels()) as redis, closing(Gateway("--redis", redis.url)) as gateway:
    old = redis.primary()
    old.kill()
    redis.wait_for_failover(old)
    old.start()
    redis.wait_until_whole()
"""

import contextlib
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path
from urllib.parse import quote, urlencode

import redis
from redis.backoff import NoBackoff
from redis.crc import key_slot
from redis.retry import Retry

from chaos.ports import free_port
from tests.support import PREFIX, RedisServer, wait_until

HOST = "127.0.0.1"
NAME = "kvclass"
DATA_SETTINGS = (
    'save ""',
    "appendonly yes",
    "appendfsync always",
    "repl-diskless-sync-delay 0",
)


def tls_options(identity):
    """As redis-py and a Redis URL name them. `identity` is one of tests.tls, or None."""
    names = ("ssl_ca_certs", "ssl_certfile", "ssl_keyfile")
    return dict(zip(names, map(str, identity), strict=True)) if identity else {}


class Node(RedisServer):
    """On a TCP port, with a configuration file, so that it starts again in its last role."""

    def __init__(self, *settings, arguments=(), password=None, tls=None, port=None):
        self.folder = Path(tempfile.mkdtemp(prefix="kv"))
        self.port = port or free_port()
        self.address = f"{HOST}:{self.port}"
        self.url = f"redis://{self.address}"
        self.arguments = arguments
        self.config, self.log = self.folder / "redis.conf", self.folder / "redis.log"
        lines = [f"bind {HOST}", f"dir {self.folder}", f"logfile {self.log}", *settings]
        if password:
            lines.append(f'requirepass "{password}"')
        if tls:
            lines += ["port 0", f"tls-port {self.port}", "tls-replication yes", "tls-cluster yes"]
            lines += [f"tls-ca-cert-file {tls.ca}", f"tls-cert-file {tls.cert}"]
            lines += [f"tls-key-file {tls.key}"]
        else:
            lines.append(f"port {self.port}")
        self.config.write_text("\n".join(lines) + "\n")
        self.client = redis.Redis(
            HOST,
            self.port,
            password=password,
            ssl=bool(tls),
            decode_responses=True,
            encoding_errors="surrogateescape",
            retry=Retry(NoBackoff(), 0),
            socket_timeout=10,
            **tls_options(tls),
        )
        self.start()

    def start(self):
        program = os.environ.get("KVCLASS_TEST_REDIS") or shutil.which("redis-server")
        command = [program or "valkey-server", self.config, *self.arguments]
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        wait_until(self._answers, "Redis")

    def _answers(self):
        assert self.process.poll() is None, self.log.read_text()
        return self.client.ping()

    def pause(self):
        self.process.send_signal(signal.SIGSTOP)

    def resume(self):
        self.process.send_signal(signal.SIGCONT)

    def replication(self):
        return self.client.info("replication")

    def has_replicas(self, count):
        """That take its writes as they come, which is later than their first sync."""
        self.client.publish("probe", "")
        rows = [row for row in self.replication().values() if isinstance(row, dict)]
        return sum(row["state"] == "online" and row["offset"] > 0 for row in rows) >= count


class _Topology:
    def __init__(self, kind, password, tls):
        self._running = contextlib.ExitStack()
        self._password, self._tls = password, tls
        login = f":{quote(password, safe='')}@" if password else ""
        self._url_start = f"redis{'s' if tls else ''}+{kind}://{login}"
        self.nodes = []

    def _start(self, *settings, **keywords):
        node = Node(*settings, tls=self._tls, **keywords)
        return self._running.enter_context(contextlib.closing(node))

    def _add_node(self, *settings):
        login = [f'masterauth "{self._password}"'] if self._password else []
        self.nodes.append(self._start(*DATA_SETTINGS, *login, *settings, password=self._password))
        return self.nodes[-1]

    def _url(self, seeds, path="", **options):
        query = urlencode({**tls_options(self._tls), **options})
        addresses = ",".join(seed.address for seed in seeds)
        return f"{self._url_start}{addresses}{path}{'?' if query else ''}{query}"

    def node_at(self, port):
        return next(node for node in self.nodes if node.port == int(port))

    @contextlib.contextmanager
    def _closed_on_failure(self):
        try:
            yield
        except BaseException:
            self.close()
            raise

    def close(self):
        self._running.close()


class Sentinels(_Topology):
    """A primary, its replicas and three Sentinels. `settings` are lines for each data node."""

    def __init__(
        self,
        *settings,
        replicas=1,
        down_after_ms=1000,
        password=None,
        sentinel_password=None,
        tls=None,
    ):
        super().__init__("sentinel", password, tls)
        with self._closed_on_failure():
            first = self._add_node(*settings)
            for _ in range(replicas):
                self._add_node(f"replicaof {HOST} {first.port}", *settings)
            wait_until(lambda: first.replication()["connected_slaves"] == replicas, "replicas")
            watch = [
                f"sentinel monitor {NAME} {HOST} {first.port} 2",
                f"sentinel down-after-milliseconds {NAME} {down_after_ms}",
                f"sentinel failover-timeout {NAME} 3000",
                *([f'sentinel auth-pass {NAME} "{password}"'] if password else []),
            ]
            self.sentinels = [
                self._start(*watch, arguments=["--sentinel"], password=sentinel_password)
                for _ in range(3)
            ]
            for sentinel in self.sentinels:
                # Or a stall of a busy machine keeps it from acting for 30 s.
                sentinel.client.execute_command("SENTINEL", "DEBUG", "TILT-PERIOD", 1000)
            self.wait_until_whole()
        login = {"sentinel_password": sentinel_password} if sentinel_password else {}
        self.url = self._url(self.sentinels, f"/{NAME}", **login)

    def _views(self):
        running = [one for one in self.sentinels if one.process.poll() is None]
        return [sentinel.client.sentinel_master(NAME) for sentinel in running]

    def primary(self):
        """By the Sentinels. Ask only while none of them is paused."""
        return self.node_at(max(self._views(), key=lambda view: view["config-epoch"])["port"])

    def replicas(self):
        primary = self.primary()
        return [node for node in self.nodes if node is not primary]

    def wait_for_failover(self, old):
        wait_until(lambda: self.primary() is not old, "a failover", 60)
        return self.primary()

    def stop_failing_over(self):
        """On a busy machine, a second's stall would pass for another death."""
        for one in self.sentinels:
            one.client.sentinel_set(NAME, "down-after-milliseconds", 60_000)

    def wait_until_whole(self):
        """Until every replica follows the primary, and the Sentinels could fail over again."""

        def is_whole():
            primary, replicas = self.primary(), len(self.nodes) - 1
            return primary.has_replicas(replicas) and all(
                (view["port"], view["flags"]) == (primary.port, "master")
                and view["num-other-sentinels"] == 2
                and view["num-slaves"] == replicas
                for view in self._views()
            )

        wait_until(is_whole, "the replicas and Sentinels", 60)


class Cluster(_Topology):
    """Three primaries with a third of the slots each, and a replica for the default namespace."""

    def __init__(self, *settings, node_timeout_ms=1000, password=None, tls=None):
        super().__init__("cluster", password, tls)
        shared = ["cluster-enabled yes", f"cluster-node-timeout {node_timeout_ms}"]
        shared += ["cluster-allow-replica-migration no", "cluster-replica-validity-factor 0"]
        with self._closed_on_failure():
            buses = []
            for _ in range(4):
                buses.append(free_port())
                self._add_node(*shared, f"cluster-port {buses[-1]}", *settings)
            *primaries, replica = self.nodes
            for number, node in enumerate(self.nodes):
                self.tell(node, "SET-CONFIG-EPOCH", number + 1)
            for number, node in enumerate(primaries):
                first, beyond = (16384 * part // 3 for part in (number, number + 1))
                self.tell(node, "ADDSLOTSRANGE", first, beyond - 1)
            for number, node in enumerate(self.nodes):
                for other, bus in zip(self.nodes[:number], buses, strict=False):
                    self.tell(node, "MEET", HOST, other.port, bus)
            wait_until(lambda: all(map(self._is_up, self.nodes)), "the Cluster")
            self.tell(replica, "REPLICATE", self.tell(self.primary(), "MYID"))
            wait_until(self._all_know_the_replica, "the replica")
        self.url = self._url(primaries)

    @staticmethod
    def tell(node, *words):
        return node.client.execute_command("CLUSTER", *words)

    def _is_up(self, node):
        return "cluster_state:ok" in self.tell(node, "INFO")

    def _all_know_the_replica(self):
        return self.nodes[-1].replication().get("master_link_status") == "up" and all(
            "slave" in self.tell(node, "NODES") for node in self.nodes
        )

    def primary(self, prefix=PREFIX, asking=None):
        slot = key_slot(prefix.encode())
        ranges = self.tell(asking or self.nodes[0], "SLOTS")
        return next(self.node_at(row[2][1]) for row in ranges if row[0] <= slot <= row[1])

    @contextlib.contextmanager
    def migrating(self, target, prefix=PREFIX):
        """Moves the slot as redis-cli does. In the block, half of its keys have gone over."""
        source, slot = self.primary(prefix), key_slot(prefix.encode())
        target_id = self.tell(target, "MYID")
        self.tell(target, "SETSLOT", slot, "IMPORTING", self.tell(source, "MYID"))
        self.tell(source, "SETSLOT", slot, "MIGRATING", target_id)
        keys = sorted(self.tell(source, "GETKEYSINSLOT", slot, 100_000))

        def move(some):
            source.client.migrate(HOST, target.port, some, 0, 5000, auth=self._password)

        move(keys[: len(keys) // 2])
        yield
        move(keys[len(keys) // 2 :])
        for node in (target, source):
            self.tell(node, "SETSLOT", slot, "NODE", target_id)
