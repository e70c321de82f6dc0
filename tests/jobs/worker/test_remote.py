"""workers.yaml, and workers over a real SSH connection."""

import os
import signal
from pathlib import Path

import pytest
import yaml

from kvclass.errors import Invalid
from kvclass.jobs.worker.config import read_config
from kvclass.jobs.worker.remote import ssh_command
from tests.jobs.sshd import new_key, running_sshd
from tests.jobs.support import finished_jobs, push, running_worker, write_queue
from tests.jobs.worker.support import (
    FAMILY,
    children,
    close_gateway,
    family,
    new_token,
    run,
    settings,
    wait_for_death,
)
from tests.support import BIN


@pytest.fixture
def sshd():
    with running_sshd() as server:
        yield server


@pytest.fixture
def closed(start_gateway):
    gateway = start_gateway()
    close_gateway(gateway)
    return gateway


@pytest.fixture
def configure(sshd, tmp_path):
    def configure(token, **more):
        (tmp_path / "token").write_text(token + "\r\n")
        remote = {
            "host": sshd.host,
            "user": sshd.user,
            "port": sshd.port,
            "identity": str(sshd.identity),
            "known_hosts": str(sshd.known_hosts),
            "ssh_config": os.devnull,
            "command": str(BIN / "kvclass"),
            "cache_dir": str(tmp_path / "a cache; $(false)"),
            "token_file": "token",
        }
        (tmp_path / "workers.yaml").write_text(yaml.dump({"remote": [remote | more]}))
        return "--config", tmp_path / "workers.yaml"

    return configure


def family_tree(pid):
    return [pid, *(below for child in children(pid) for below in family_tree(child))]


def test_remote_workers_run_jobs_end_with_the_connection_and_come_back(
    closed, configure, sshd, tmp_path
):
    token = new_token(closed, "worker")
    hanging = FAMILY.format(pids=tmp_path / "pids")
    passing = "#!/bin/sh\nenv; echo PASSED:$SSH_CONNECTION"
    for name, script in (("hang", hanging), ("pass", passing)):
        push(closed, write_queue(tmp_path / name, {"queue.yaml": settings(), "1": script}))
    run(closed, "hang")
    with running_worker(closed, *configure(token)) as supervisor:
        pids = family(tmp_path / "pids")
        far_side = family_tree(sshd.process.pid)
        assert set(pids) <= set(far_side)
        for pid in far_side + family_tree(supervisor.pid):
            assert token.encode() not in Path(f"/proc/{pid}/cmdline").read_bytes()
        (connection,) = children(supervisor.pid)
        os.kill(connection, signal.SIGKILL)
        wait_for_death(far_side[1:])

        run(closed, "pass")
        (job,) = finished_jobs(closed, "pass", 1)
        assert job["status"] == "PASSED" and job["message"].endswith(f" {sshd.port}")
        assert token not in job["handler"][0]["output"]
        far_side = family_tree(sshd.process.pid)
        supervisor.terminate()
        assert supervisor.wait(30) == 0
        wait_for_death(far_side[1:])
    assert (tmp_path / "a cache; $(false)/file").is_dir()


def test_nothing_is_sent_to_an_unknown_host_nor_with_a_stronger_token(
    closed, configure, sshd, tmp_path, capfd
):
    def refusal(*options):
        with running_worker(closed, "--until-idle", *options) as supervisor:
            assert supervisor.wait(30) == 1
        return capfd.readouterr().err

    admin = closed.headers["Authorization"].split()[1]
    assert "must have the scope worker and no other" in refusal(*configure(admin))
    other = tmp_path / "other hosts"
    other.write_text(f"[{sshd.host}]:{sshd.port} {new_key(tmp_path / 'other')}")
    options = configure(new_token(closed, "worker"), known_hosts=str(other))
    said = refusal(*options)
    assert "Host key verification failed" in said and "HAS CHANGED" in said
    assert "Accepted" not in sshd.log.read_text()


def test_defaults_and_a_file_saved_on_windows(tmp_path):
    (tmp_path / "token").write_text("abc\r\n", encoding="utf-16")
    text = (
        "local: 2\ndefaults: {token_env: T, count: 3}\nremote:\n- a\n- {host: b, token_file: token}"
    )
    (tmp_path / "w.yaml").write_text(text, encoding="utf-8-sig", newline="\r\n")
    local, (first, second) = read_config(tmp_path / "w.yaml")
    assert (local, first.host, first.count, first.token_env) == (2, "a", 3, "T")
    assert second.token() == "abc"
    with pytest.raises(Invalid, match="give it a `url`"):
        ssh_command(first, "http://127.0.0.1:8150", (), False)


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ("{host: -oProxyCommand=x, token_env: T}", "is not a name"),
        ("{host: 'a:22', token_env: T}", "in `port`"),
        ("{host: a}", "needs one of token_env and token_file"),
        ("{host: a, token: abc}", "keep the token out of this file"),
        ("{host: a, token_env: T, cuont: 2}", "did you mean 'count'"),
        ("{host: a, token_env: T, count: yes}", "whole number"),
        ("{host: a, token_file: nowhere}", "there is no file"),
    ],
)
def test_mistakes_are_named(tmp_path, entry, cause):
    (tmp_path / "w.yaml").write_text(f"remote: [{entry}]")
    with pytest.raises(Invalid, match=f"w.yaml: .*{cause}"):
        read_config(tmp_path / "w.yaml")
