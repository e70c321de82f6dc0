"""`kvclass queue` and `kvclass job`, against a real gateway and a real worker."""

import json
import re

import pytest
from click.testing import CliRunner

from kvclass.cli.main import main
from kvclass.client import Client
from kvclass.jobs import client as jobs_client
from tests.jobs.by_http import running_job
from tests.jobs.support import finished_jobs, running_worker, write_queue

PASSES = "def handle(entry):\n    return f'{entry.event} of {entry.host}'\n"
FAILS = "def handle(entry):\n    raise OSError('the zone is locked')\n"


@pytest.fixture
def gateway(start_gateway):
    gateway = start_gateway()
    gateway.load(*({"node_id": f"web{n}", "class": ["web"]} for n in (1, 2)), {"node_id": "db1"})
    return gateway


@pytest.fixture
def kv(gateway):
    def run(*arguments, status=0):
        env = {"KVCLASS_URL": gateway.url, "KVCLASS_TOKEN": None}
        result = CliRunner().invoke(main, [*map(str, arguments)], env=env, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    run.json = lambda *arguments, **keywords: json.loads(
        run(*arguments, "--json", **keywords).stdout
    )
    return run


@pytest.fixture
def dns(tmp_path):
    files = {"queue.yaml": "when: class:web\nretries: 0\n", "10-a.py": PASSES, "lib/zone": "a"}
    return write_queue(tmp_path / "dns", files)


def test_push_checks_first_and_sends_only_what_is_missing(kv, dns):
    assert "+ 10-a.py\n+ lib/zone\ndry run" in kv("queue", "push", dns, "--dry-run").stdout
    assert kv.json("queue", "list") == []
    assert kv.json("queue", "push", dns)["uploaded"] == 2
    assert kv("queue", "push", dns).stdout == "dns: unchanged; `when` matches 2 hosts\n"
    assert kv.json("queue", "push", dns, "--name", "copy")["uploaded"] == 0

    write_queue(dns, {"queue.yaml": "when: class:web\nretries: 1\n", "20-b": "#!/bin/sh\n"})
    (dns / "lib/zone").unlink()
    pushed = kv.json("queue", "push", dns)
    assert (pushed["uploaded"], pushed["change"]) == (
        1,
        ["~ retries: 0 -> 1", "+ 20-b", "- lib/zone"],
    )

    write_queue(dns, {"queue.yaml": "when: class:db\nlimit: many\n", "10-a.py": "def"})
    refused = kv("queue", "push", dns, status=1).stderr
    assert re.search(r"(?s)queue.yaml:2: .*10-a.py:1: .*2 mistakes", refused)
    shown = kv("queue", "show", "dns").stdout
    assert 'when\t"class:web"\n' in shown
    assert "handler\t10-a.py\nhandler\t20-b\n" in shown

    kv("queue", "delete", "copy")
    assert kv("queue", "list").stdout == "dns\tactive\t0\t0\t0\t0\tclass:web\n"
    kv("job", "list", "--queue", "copy", status=1)


def test_from_a_change_through_a_failure_to_its_retry(kv, gateway, dns):
    kv("queue", "push", write_queue(dns, {"20-b.py": FAILS}))
    with running_worker(gateway):
        kv("class", "add", "web", "db1")
        [failed] = finished_jobs(gateway, "dns", 1)
        shown = kv("job", "show", failed["job_id"]).stdout
        assert re.search(r"10-a.py: PASSED in \d.* s\n  enter of db1\n20-b.py: FAILED", shown)
        assert "  | OSError: the zone is locked" in shown

        held = kv("queue", "run", "dns", "db1", "--wait", status=1).stderr
        assert f"until the FAILED job {failed['job_id']} is retried" in held
        kv("queue", "push", write_queue(dns, {"20-b.py": PASSES}))
        assert kv("job", "retry", "--queue", "dns").stdout == "1 job retried\n"
        finished_jobs(gateway, "dns", 2)
    rows = [line.split("\t")[1:5] for line in kv("job", "list").stdout.splitlines()]
    assert rows == [["dns", "db1", "manual", "PASSED"], ["dns", "db1", "enter", "PASSED"]]


def test_run_and_wait(kv, gateway, dns, tmp_path):
    touch = f"implementation: touch {tmp_path}/touched\n"
    kv("queue", "push", write_queue(dns, {"20-b.yaml": touch}))
    noisy = r"printf '\033[31mred\033[0m \033]0;title\007\r\nFAILED:no\033[2J\n'"
    files = {"queue.yaml": "when: class:web\nretries: 0\n", "1": f"#!/bin/sh\n{noisy}\n"}
    kv("queue", "push", write_queue(tmp_path / "noisy", files))
    with running_worker(gateway):
        assert "touch" in kv("queue", "run", "dns", "web1", "--check", "--wait").stdout
        assert not (tmp_path / "touched").exists()
        ran = kv.json("queue", "run", "dns", "--event", "leave", "--wait")
        assert [job["handler"][0]["message"] for job in ran] == ["leave of web1", "leave of web2"]
        assert (tmp_path / "touched").exists()
        waited = kv("queue", "run", "noisy", "--search", "name:web2", "--wait", status=1)
    assert "0 of 1 job passed" in waited.stderr
    assert "  | red " in waited.stdout
    for result in (waited, kv("job", "show", "--queue", "noisy"), kv("job", "list")):
        assert "FAILED" in result.stdout
        assert not re.search("[\x1b\x07\r]", result.output)


def test_pause_confirm_and_deleting_jobs(kv, gateway, dns, monkeypatch):
    monkeypatch.setattr(jobs_client, "_PAGE", 1)
    kv("queue", "push", dns)
    kv("queue", "pause", "dns", "-m", "maintenance")
    assert "maintenance" in kv("queue", "show", "dns").stderr
    assert "kvclass queue confirm dns" in kv("queue", "run", "dns", "--wait", status=1).stderr
    assert kv("queue", "confirm", "dns", "--discard").stdout == "dns: resumed; 2 jobs discarded\n"
    assert kv.json("job", "list") == []

    kv("queue", "pause", "dns")
    ids = kv("queue", "run", "dns", "web1", "web2", "db1").stdout.split()
    kv("queue", "confirm", "dns")
    with Client(gateway.url) as client:
        assert [job["job_id"] for job in jobs_client.Jobs(client).jobs()] == ids[::-1]
    assert len(kv.json("job", "delete", "--queue", "dns", "--dry-run")) == 3
    assert kv("job", "delete", ids[0]).stdout == "1 job deleted\n"
    partly = kv.json("job", "delete", *ids[:2], status=1)
    assert (partly["deleted"], list(partly["refused"])) == ([ids[1]], [ids[0]])
    assert kv("job", "delete", "--status", "waiting").stdout == "1 job deleted\n"


def test_a_slip_selects_nothing(kv, dns):
    kv("queue", "push", dns)
    for words in (
        ["job", "delete"],
        ["job", "delete", "--queue", "", "--status", "FAILED"],
        ["job", "retry", "1", "--queue", "dns"],
        ["job", "retry", "--status", "PASSED"],
        ["queue", "run", "dns", "--search", " "],
        ["queue", "run", "dns", "web1", "--search", "class:web"],
    ):
        kv(*words, status=2)
    assert "clas" in kv("queue", "run", "dns", "--search", "-clas:web", status=1).stderr
    assert "web9" in kv("queue", "run", "dns", "web1", "web9", status=1).stderr
    assert kv.json("job", "list") == []


def test_only_force_deletes_a_queue_that_keeps_states(kv, gateway):
    job = running_job(gateway, gateway)
    state = f"/work/state/{job['job_id']}?lease={job['lease']}&handler=10-a.py"
    gateway.put(state, raw=b"{}").ok()
    refusal = kv("queue", "delete", "dns", "--yes", status=1).stderr
    assert "1 Terraform state, as for web1" in refusal and "--force" in refusal
    assert gateway.delete("/queue/dns", dry_run="true").status == 409
    gateway.delete("/queue/dns", dry_run="true", force="true").ok()
    assert gateway.get(state).body == b"{}"
    kv("queue", "delete", "dns", "--yes", "--force")
    assert kv.json("queue", "list") == []
