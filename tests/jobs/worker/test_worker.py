"""`kvclass worker` against a real gateway."""

import contextlib
import os
import random
import signal
import time

import pytest

from tests.jobs.support import finished_jobs, push, running_worker, write_queue
from tests.jobs.worker.support import (
    FAMILY,
    children,
    close_gateway,
    family,
    is_alive,
    new_token,
    run,
    settings,
    wait_for_death,
)
from tests.support import wait_until

SHORT_LEASES = {"KVCLASS_JOB_LEASE_SECONDS": "2"}


@pytest.fixture
def queue(tmp_path):
    def queue(gateway, files, name="q", **more):
        push(gateway, write_queue(tmp_path / name, {"queue.yaml": settings(**more), **files}))

    return queue


def gated(folder):
    """A handler that notes its start, and ends when the file `go` is there."""
    wait = f"until [ -e {folder}/go ]; do sleep 0.05; done"
    return {"1": f"#!/bin/sh\necho x >> {folder}/begun\n{wait}\necho PASSED"}


def counts(gateway):
    return gateway.get("/queue/q").ok()["count"]


def test_every_job_finishes_while_workers_are_killed(start_gateway, queue, tmp_path):
    gateway, done = start_gateway(env=SHORT_LEASES), tmp_path / "done"
    handler = (
        "import time\ndef handle(entry):\n    time.sleep(0.008)\n"
        f"    with open('{done}', 'a') as file: print(entry.host, file=file)\n"
    )
    queue(gateway, {"1.py": handler}, retries=20)
    run(gateway, "q", 1000)
    done.touch()
    with running_worker(gateway, "--count", 3, "--cache-dir", tmp_path / "cache") as supervisor:
        for reached in sorted(random.sample(range(1, 800), 10)):
            wait_until(lambda n=reached: len(done.read_text().split()) >= n, "progress", 60)
            victim = random.choice(wait_until(lambda: children(supervisor.pid), "a worker"))
            with contextlib.suppress(ProcessLookupError):
                os.kill(victim, signal.SIGKILL)
        wait_until(lambda: counts(gateway)["PASSED"] == 1000, "all jobs", 90)
    assert set(done.read_text().split()) == {f"h{number}" for number in range(1000)}
    assert counts(gateway) == {"WAITING": 0, "RUNNING": 0, "PASSED": 1000, "FAILED": 0}
    assert any(job["attempt"] > 1 for job in gateway.get("/job", limit=1000).ok())


@pytest.mark.parametrize("victim", ["worker", "supervisor", "second signal"])
def test_handlers_die_with_their_worker(gateway, queue, tmp_path, victim):
    queue(gateway, {"1": FAMILY.format(pids=tmp_path / "pids")})
    run(gateway, "q")
    with running_worker(gateway, "--cache-dir", tmp_path / "cache") as supervisor:
        pids, workers = family(tmp_path / "pids"), children(supervisor.pid)
        (left,) = (tmp_path / "cache/run").iterdir()
        scratch = (left / "scratch").resolve()
        if victim == "second signal":
            supervisor.send_signal(signal.SIGINT)
            supervisor.terminate()
        else:
            os.kill(workers[0] if victim == "worker" else supervisor.pid, signal.SIGKILL)
        wait_for_death(pids + workers)
        wait_until(lambda: not left.exists() and not scratch.exists(), "its folders to go")


def test_a_killed_workers_handler_may_print_and_tidy_up(gateway, queue, tmp_path):
    tidy = f"seq 100000 && touch {tmp_path}/tidied; exit"
    script = f"#!/bin/sh\ntrap '{tidy}' TERM\ntouch {tmp_path}/begun\nsleep 100 & wait"
    queue(gateway, {"1": script})
    run(gateway, "q")
    with running_worker(gateway) as supervisor:
        wait_until((tmp_path / "begun").exists, "the handler")
        os.kill(children(supervisor.pid)[0], signal.SIGKILL)
        wait_until((tmp_path / "tidied").exists, "its last step")


def test_a_lease_is_extended_and_an_outage_beyond_it_stops_the_handler(
    start_gateway, queue, tmp_path
):
    gateway = start_gateway(env=SHORT_LEASES)
    queue(gateway, {"1": FAMILY.format(pids=tmp_path / "pids")})
    run(gateway, "q")
    with running_worker(gateway):
        pids = family(tmp_path / "pids")
        time.sleep(3)
        assert all(map(is_alive, pids)) and counts(gateway)["RUNNING"] == 1
        gateway.kill()
        wait_for_death(pids)
        gateway.start()


def test_a_lost_lease_stops_the_handler(gateway, queue, tmp_path):
    queue(gateway, {"1": FAMILY.format(pids=tmp_path / "pids")})
    run(gateway, "q")
    with running_worker(gateway):
        pids = family(tmp_path / "pids")
        gateway.delete("/queue/q").ok()
        wait_for_death(pids)


def test_a_report_outlasts_an_outage(start_gateway, queue, tmp_path, capfd):
    gateway = start_gateway()
    queue(gateway, gated(tmp_path))
    run(gateway, "q")
    with running_worker(gateway):
        wait_until((tmp_path / "begun").exists, "the handler")
        gateway.kill()
        (tmp_path / "go").touch()
        wait_until(lambda: "cannot report" in capfd.readouterr().err, "a failed report")
        gateway.start()
        (job,) = finished_jobs(gateway, "q", 1)
    assert (job["status"], job["attempt"]) == ("PASSED", 1)
    assert (tmp_path / "begun").read_text() == "x\n"


def test_sigterm_finishes_the_running_job_and_costs_the_others_nothing(
    gateway, queue, tmp_path, capfd
):
    handler = (
        "import os, time\ndef handle(entry):\n    while entry.host == 'h30' and not "
        f"os.path.exists('{tmp_path}/go'):\n        open('{tmp_path}/begun', 'w'); time.sleep(0.02)"
    )
    queue(gateway, {"1.py": handler})
    run(gateway, "q", 100)
    with running_worker(gateway) as supervisor:
        wait_until((tmp_path / "begun").exists, "the slow job")
        wait_until(lambda: counts(gateway)["RUNNING"] == 1, "the rest of its batch to go back")
        supervisor.terminate()
        wait_until(lambda: "stopping after" in capfd.readouterr().err, "the signal")
        time.sleep(0.3)
        (tmp_path / "go").touch()
        assert supervisor.wait(30) == 0
    assert counts(gateway)["RUNNING"] == 0 < counts(gateway)["WAITING"]
    with running_worker(gateway, "--until-idle") as supervisor:
        assert supervisor.wait(30) == 0
    assert {(job["status"], job["attempt"]) for job in finished_jobs(gateway, "q", 100)} == {
        ("PASSED", 1)
    }


def test_only_an_admins_worker_is_local_and_no_handler_sees_a_token(start_gateway, queue):
    gateway = start_gateway()
    admin, limited = close_gateway(gateway), new_token(gateway, "worker")
    files = {"1": "#!/bin/sh\nenv; cat /proc/$PPID/environ; echo; echo PASSED"}
    queue(gateway, files, remote="false")
    queue(gateway, files, name="anywhere")
    run(gateway, "q")
    run(gateway, "anywhere")

    def work(token, *options):
        env = {"KVCLASS_TOKEN": token, "A_COPY": f"Bearer {token}"}
        with running_worker(gateway, "--until-idle", *options, env=env) as supervisor:
            return supervisor.wait(30)

    assert work(new_token(gateway, "read")) == 1
    assert work(limited) == work(admin, "--remote") == 0
    assert counts(gateway)["WAITING"] == 1
    assert work(admin, "--queue", "q") == 0
    for name in ("q", "anywhere"):
        output = finished_jobs(gateway, name, 1)[0]["handler"][0]["output"]
        assert "PATH=" in output and admin not in output and limited not in output


def test_until_idle_tells_of_a_failed_job(gateway, queue, capfd):
    queue(gateway, {"1": "#!/bin/sh\necho FAILED"}, retries=0)
    run(gateway, "q")
    for status in (1, 0):
        with running_worker(gateway, "--until-idle") as supervisor:
            assert supervisor.wait(30) == status
    assert "starting it again" not in capfd.readouterr().err


def test_a_revoked_token_ends_the_worker(start_gateway, capfd):
    gateway = start_gateway()
    close_gateway(gateway)
    with running_worker(gateway, env={"KVCLASS_TOKEN": new_token(gateway, "worker")}) as supervisor:
        wait_until(lambda: children(supervisor.pid), "a worker")
        gateway.delete("/token/the-worker").ok()
        assert supervisor.wait(30) == 1
    assert "giving up" in capfd.readouterr().err


def test_a_misspelt_queue_draws_a_warning(start_gateway, queue, capfd):
    gateway = start_gateway()
    close_gateway(gateway)
    queue(gateway, {"1": "#!/bin/sh\necho PASSED"}, name="monitoring")
    options = ("--until-idle", "--queue", "monitring", "--queue", "monitoring")
    env = {"KVCLASS_TOKEN": new_token(gateway, "worker")}
    with running_worker(gateway, *options, env=env) as supervisor:
        assert supervisor.wait(30) == 0
    said = capfd.readouterr().err
    assert "there is no queue 'monitring'; did you mean 'monitoring'?" in said
    assert said.count("there is no queue") == 1
