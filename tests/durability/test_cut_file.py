"""A private Redis whose append-only file has lost acknowledged writes is not served."""

import contextlib
import os
import shutil
import signal

import pytest

from tests.server.support import children, classes_of, private_client, refusal, wait_for_end
from tests.support import PREFIX, Gateway, wait_until


@pytest.fixture
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("cut")


@pytest.fixture
def served(folder):
    with contextlib.closing(Gateway("--data", folder)) as gateway:
        add_hosts(gateway, range(5))
        yield gateway


def add_hosts(gateway, numbers):
    for number in numbers:
        gateway.put(f"/node/web{number}", {"class": ["nginx"]}).ok()


def log_of(folder):
    return max(folder.glob("appendonlydir/*.incr.aof"))


def crash(gateway):
    (redis,) = children(gateway)
    gateway.kill()
    os.kill(redis, signal.SIGKILL)
    wait_for_end([redis])


def test_a_lost_tail_is_named_and_can_be_accepted(served, folder):
    size = log_of(folder).stat().st_size
    add_hosts(served, range(5, 9))
    crash(served)
    os.truncate(log_of(folder), size + 20)
    said = refusal("--data", folder)
    for words in ("was at revision 9", "ends at revision 5", "kvclass restore", "To accept"):
        assert words in said
    assert log_of(folder).stat().st_size == size + 20
    (folder / "acknowledged").unlink()
    served.start()
    assert len(served.get("/node").ok()) == 5


def test_a_lost_revocation_or_a_lost_folder_is_a_loss_too(served, folder):
    for name in ("leaver", "admin"):
        secret = served.post("/token", {"name": name, "scope": ["admin"]}).ok()["token"]
        served.headers = {"Authorization": f"Bearer {secret}"}
    size = log_of(folder).stat().st_size
    served.delete("/token/leaver").ok()
    crash(served)
    os.truncate(log_of(folder), size)
    assert "acknowledged writes are lost" in refusal("--data", folder)
    shutil.rmtree(folder / "appendonlydir")
    assert "is missing" in refusal("--data", folder)


def test_a_torn_write_or_a_rewrite_is_no_loss(served, folder):
    client = private_client(folder)
    client.bgrewriteaof()
    wait_until(lambda: not client.info()["aof_rewrite_in_progress"], "the rewrite")
    crash(served)
    with log_of(folder).open("ab") as log:
        log.write(b"*1\r\n$5\r\nMULTI\r\n*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$9\r\nhal")
    served.start()
    assert len(served.get("/node").ok()) == 5


def test_a_running_gateway_keeps_its_answers_and_does_not_start_a_cut_redis(served, folder):
    (redis,) = children(served)
    os.truncate(log_of(folder), log_of(folder).stat().st_size - 200)
    os.kill(redis, signal.SIGKILL)
    wait_until(lambda: "acknowledged writes are lost" in served.log.read_text(), "the refusal")
    assert classes_of(served, "web4") == ["nginx"]
    assert served.put("/node/web9", {}).status == 503


def test_a_write_by_redis_cli_counts_once_the_gateway_has_seen_it(served, folder):
    size = log_of(folder).stat().st_size
    private_client(folder).fcall("kvclass_put", 1, PREFIX, "typed", "{}")
    served.get("/node/typed").ok()
    crash(served)
    os.truncate(log_of(folder), size)
    assert "was at revision 6" in refusal("--data", folder)
