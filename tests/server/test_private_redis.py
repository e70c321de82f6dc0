import os
import shutil
import signal
import stat
import subprocess
from pathlib import Path

import pytest

from kvclass.server import data_folder
from tests.server.support import (
    WEB,
    alive,
    children,
    classes_of,
    private_client,
    refusal,
    wait_for_end,
)
from tests.support import BIN, wait_until


def test_it_is_private_durable_and_alone_in_its_folder(serve, folder):
    gateway = serve("--data", folder, env={"LC_ALL": "xx_XX.UTF-8"})
    gateway.load(WEB)

    settings = private_client(folder).config_get("port", "appendonly", "appendfsync")
    assert settings == {"port": "0", "appendonly": "yes", "appendfsync": "always"}
    for path in [folder, *folder.rglob("*")]:
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0, path

    message = refusal("--data", folder)
    assert f"another kvclass serve (process {gateway.process.pid}) is using {folder}" in message
    assert gateway.load({"node_id": "db1"})["revision"] == 2


def test_ctrl_c_stops_redis_after_the_gateway(tmp_path):
    with subprocess.Popen(
        [BIN / "kvclass", "serve", "--port", "0"],
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            assert "listening on http://127.0.0.1:" in process.stdout.readline()
        finally:
            os.killpg(process.pid, signal.SIGINT)  # As a terminal does.
        assert (process.wait(30), process.stderr.read()) == (0, "")

    log = (tmp_path / "kvclass-data/redis.log").read_text()
    assert "Received SIGTERM" in log and "bye bye" in log
    assert "SIGINT" not in log
    assert not (tmp_path / "kvclass-data/redis.sock").exists()


def test_no_acknowledged_write_is_lost_to_kill_9(serve, folder):
    gateway = serve("--data", folder)

    def write(name):
        return gateway.put(f"/node/{name}", {"class": ["kept"]}).status < 300

    assert write("before-gateway")
    leftover = children(gateway)
    gateway.kill()
    assert alive(leftover)
    gateway.start()
    wait_for_end(leftover)

    assert write("before-both")
    (redis_pid,) = children(gateway)
    gateway.kill()
    os.kill(redis_pid, signal.SIGKILL)
    gateway.start()

    assert write("before-redis")
    (redis_pid,) = children(gateway)
    os.kill(redis_pid, signal.SIGKILL)
    wait_until(lambda: write("last"), "a new Redis")
    assert "Redis was killed by signal 9; starting it again" in gateway.log.read_text()

    members = private_client(folder).smembers("{kvclass}:members:kept")
    assert members == {"before-gateway", "before-both", "before-redis", "last"}


def test_a_long_path_with_odd_characters_and_workers(serve, folder):
    deep = folder / ("a 'long' name, 100%41 #é? " * 5)
    gateway = serve("--data", deep, "--workers", 2)
    gateway.load(WEB)
    assert classes_of(gateway) == ["nginx"]
    assert (deep / "redis.sock").is_socket()

    started = children(gateway)
    gateway.stop()
    assert gateway.process.returncode == 0
    assert len(started) == 3 and not alive(started)


def test_a_long_path_is_reached_through_a_link_without_proc(folder, monkeypatch):
    is_dir = Path.is_dir
    monkeypatch.setattr(Path, "is_dir", lambda path: "proc" not in path.parts and is_dir(path))
    deep = folder / ("x" * 120)
    with data_folder.claimed(deep) as claimed:
        assert claimed.socket.parent.readlink() == deep
        assert len(str(claimed.socket)) < 100
    assert not claimed.socket.parent.parent.exists()
    assert deep.exists()


@pytest.mark.parametrize(("files", "mode"), [([], 0o700), (["notes.txt"], 0o755)])
def test_only_a_folder_with_no_other_use_is_made_private(tmp_path, files, mode):
    tmp_path.chmod(0o755)
    for name in files:
        (tmp_path / name).touch()
    with data_folder.claimed(tmp_path):
        assert stat.S_IMODE(tmp_path.stat().st_mode) == mode


def test_a_damaged_file_is_reported_in_the_words_of_redis_and_kept(folder):
    files = folder / "appendonlydir"
    files.mkdir(parents=True)
    (files / "appendonly.aof.manifest").write_text("file appendonly.aof.1.incr.aof seq 1 type i\n")
    (files / "appendonly.aof.1.incr.aof").write_text("not a command\n")

    message = refusal("--data", folder)
    assert "Redis exited with status 1 while starting" in message
    assert "Bad file format reading the append only file" in message
    assert (files / "appendonly.aof.1.incr.aof").read_text() == "not a command\n"


def test_a_folder_that_cannot_be_made(tmp_path):
    (tmp_path / "file").touch()
    assert "cannot keep data in" in refusal("--data", tmp_path / "file/data")


def test_without_redis_it_says_how_to_get_one(folder, tmp_path):
    message = refusal("--data", folder, env={"PATH": str(tmp_path)})
    assert "apt install redis-server" in message and "--memory" in message
    assert not folder.exists()


def test_an_old_redis_is_passed_over(serve, folder, tmp_path):
    old = tmp_path / "redis-server"
    old.write_text("#!/bin/sh\necho 'Redis server v=6.2.14 sha=00000000:0'\n")
    old.chmod(0o755)
    env = {"PATH": str(tmp_path)}
    assert f"7.0 or later, but {old} is version 6.2.14" in refusal("--data", folder, env=env)

    recent = shutil.which("redis-server") or shutil.which("valkey-server")
    (tmp_path / "valkey-server").symlink_to(recent)
    assert serve("--data", folder, env=env).load(WEB)["revision"] == 1
