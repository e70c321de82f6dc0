"""Real processes for tests: a Redis on a private socket, and gateways on loopback."""

import atexit
import contextlib
import http.client
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlencode

import pytest
import redis
import yaml
from redis.backoff import NoBackoff
from redis.retry import Retry

from chaos.ports import free_port

ROOT = Path(__file__).resolve().parent.parent
BIN = Path(sys.executable).parent
PREFIX = "{kvclass}"
_LEASES = ("}:change_lease", "}:rule_lease", "}:used_by_puppet", "}:jobs:dispatcher")
_LOOKUP_NOTES = ("}:looked_up", "}:puppet_lookups", "}:token_used")
HARD_VALUES = json.loads((ROOT / "tests/cases/values.json").read_text())
INHERITANCE_CASES = yaml.safe_load((ROOT / "tests/cases/inheritance.yaml").read_text())

# An installed program has its bytecode, and compiling anew would slow every start.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


def _choose_redis():
    """KVCLASS_TEST_REDIS goes first on the PATH, so that `serve` and the scripts run it too."""
    chosen = os.environ.get("KVCLASS_TEST_REDIS")
    if not chosen:
        return shutil.which("redis-server") or shutil.which("valkey-server") or "redis-server"
    program = shutil.which(chosen)
    assert program, f"KVCLASS_TEST_REDIS is {chosen}, which is not a program"
    folder = tempfile.mkdtemp(prefix="kvclass-redis")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    Path(folder, "redis-server").symlink_to(os.path.abspath(program))
    os.environ["PATH"] = folder + os.pathsep + os.environ["PATH"]
    return os.path.abspath(program)


REDIS_PROGRAM = _choose_redis()


def exact(value):
    """Comparable with `==` without taking 1, 1.0 and True for one."""
    return json.dumps(value, sort_keys=True)


def require_program(name):
    """The program's path. Without it the test is skipped, or fails where skips are forbidden."""
    folders = f"{os.environ['PATH']}:/usr/sbin:/opt/puppetlabs/bin"
    return require_found(name, shutil.which(name, path=folders))


def require_found(name, path):
    if path:
        return path
    if os.environ.get("KVCLASS_REQUIRE_CONSUMERS"):
        pytest.fail(f"{name} is not installed")
    return pytest.skip(f"{name} is not installed")


def python_for_reclass():
    """Python 3.9, since reclass 1.7 fails on any reference under a later one."""
    folders = [ROOT / ".tools/python39/bin", *os.get_exec_path()]
    for path in filter(None, (shutil.which("python3.9", path=folder) for folder in folders)):
        # pyenv puts a python3.9 on the PATH even where it refuses to run it.
        if subprocess.run([path, "-c", ""], capture_output=True, check=False).returncode == 0:
            return path
    return None


def wait_until(condition, what, seconds=30):
    deadline = time.monotonic() + seconds
    while True:
        with contextlib.suppress(OSError, redis.ConnectionError):
            if result := condition():
                return result
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)


class RedisServer:
    def __init__(self, *options):
        # Not under pytest's folders: a socket's path must be short.
        self.folder = Path(tempfile.mkdtemp(prefix="kv"))
        self.socket = self.folder / "redis.sock"
        self.url = f"unix://{self.socket}"
        self.options = options
        self.client = redis.Redis(
            unix_socket_path=str(self.socket),
            decode_responses=True,
            encoding_errors="surrogateescape",  # Facts are not text.
            retry=Retry(NoBackoff(), 0),
            socket_timeout=60,
        )
        self.start()

    def start(self):
        command = [REDIS_PROGRAM, "--port", "0", "--unixsocket", self.socket]
        command += ["--dir", self.folder, "--save", ""]
        command += ["--appendonly", "yes", "--appendfsync", "always", *self.options]
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        wait_until(self.client.ping, "Redis")

    def kill(self):
        self.process.kill()
        self.process.wait()

    @contextlib.contextmanager
    def paused(self):
        self.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)

    def call(self, function, *arguments):
        """A public function, as redis-cli calls it."""
        return self.client.fcall(function, 1, PREFIX, *arguments)

    def contents(self):
        """Every lasting key with its value, to show that a refused write changed nothing."""
        readers = {
            "string": self.client.get,
            "set": self.client.smembers,
            "hash": self.client.hgetall,
            "stream": self.client.xrange,
            "list": lambda key: self.client.lrange(key, 0, -1),
            "zset": lambda key: self.client.zrange(key, 0, -1, withscores=True),
        }
        return {key: readers[self.client.type(key)](key) for key in self.lasting_keys()}

    def lasting_keys(self):
        """Without leases and notes of use, which gateways write in the background."""
        passing = (*_LEASES, *_LOOKUP_NOTES)
        return [key for key in self.client.scan_iter(count=1000) if not key.endswith(passing)]

    def close(self):
        self.kill()
        self.client.close()
        shutil.rmtree(self.folder)


class Reply(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def text(self):
        return self.body.decode()

    def json(self):
        return json.loads(self.body)

    def ok(self):
        """The JSON body of a reply that must have succeeded."""
        assert self.status < 300, f"{self.status}: {self.text}"
        return self.json()


NO_BODY = object()


class Gateway:
    """`kvclass serve`, as a user starts it."""

    def __init__(self, *options, env=None, ready_path="/readyz"):
        self.ready_path = ready_path
        self.options = [str(option) for option in options]
        self.env = {**os.environ, **(env or {})}
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.headers = {}
        handle, name = tempfile.mkstemp(prefix="kvclass-log")
        os.close(handle)
        self.log = Path(name)
        self.start()

    def command(self):
        return [BIN / "kvclass", "serve", "--port", str(self.port), *self.options]

    def start(self):
        command = self.command()
        self._starts = self._announcements()
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log, env=self.env)
        try:
            wait_until(self._ready, "the gateway")
        except BaseException:
            self.stop()
            raise

    def _ready(self):
        assert self.process.poll() is None, self.log.read_text()
        # One worker may answer while another still starts. The announcement waits for them all.
        return self._announcements() > self._starts and self.get(self.ready_path).status == 200

    def _announcements(self):
        return self.log.read_bytes().count(b"kvclass is listening on")

    def stop(self):
        self.process.terminate()
        self.process.wait(30)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def close(self):
        self.stop()
        self.log.unlink()

    def connect(self):
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)

    def request(self, method, path, body=NO_BODY, /, *, raw=None, headers=None, **query):
        """`body` is sent as JSON, `raw` as it is; other keywords become the query string."""
        if body is not NO_BODY:
            raw = json.dumps(body)
        if query:
            path += ("&" if "?" in path else "?") + urlencode(query)
        connection = self.connect()
        with contextlib.closing(connection):
            payload = raw.encode() if isinstance(raw, str) else raw
            connection.request(method, path, payload, {**self.headers, **(headers or {})})
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read())

    def get(self, *arguments, **keywords):
        return self.request("GET", *arguments, **keywords)

    def put(self, *arguments, **keywords):
        return self.request("PUT", *arguments, **keywords)

    def post(self, *arguments, **keywords):
        return self.request("POST", *arguments, **keywords)

    def patch(self, *arguments, **keywords):
        return self.request("PATCH", *arguments, **keywords)

    def delete(self, *arguments, **keywords):
        return self.request("DELETE", *arguments, **keywords)

    def load(self, *documents):
        return self.post("/batch", list(documents)).ok()

    def run(self, program, *arguments, env=None, input=None):
        """One of our programs, pointed at this gateway."""
        return subprocess.run(
            [BIN / program, *map(str, arguments)],
            env={**os.environ, "KVCLASS_URL": self.url, **(env or {})},
            input=input or "",
            capture_output=True,
            text=True,
            timeout=120,
            check=False,
        )
