"""examples/queues: each as a dry run, and DNS and Supervisor against servers of the test's own."""

import base64
import contextlib
import getpass
import os
import subprocess
import tempfile
from pathlib import Path

import pytest

from chaos.ports import free_port
from tests.jobs.support import finished_jobs, push, running_worker, write_queue
from tests.support import ROOT, require_program, wait_until

EXAMPLES = ROOT / "examples/queues"
HOST = "web1.example.com"

# What a dry run says on enter, and on leave.
DRY_RUNS = {
    "dns": ("is to have the address 192.0.2.7", "is to have no address"),
    "docker": (
        "IMAGE='registry.example.com/billing:$(touch x); rm y'",
        "docker rm --force billing",
    ),
    "helm": (f"helm upgrade --install exporter-{HOST} ", f"helm uninstall exporter-{HOST} "),
    "supervisor": (f"+command=/usr/local/bin/probe --every 60 {HOST}\n", "no such group"),
}
TOOLS = ("ansible-playbook", "docker", "helm", "nsupdate", "ssh", "supervisorctl")

KNOT_CONF = """\
server:
  listen: 127.0.0.1@{port}
  rundir: {folder}
database:
  storage: {folder}
key:
  - id: kvclass
    algorithm: hmac-sha256
    secret: {secret}
acl:
  - id: kvclass
    key: kvclass
    action: [update, transfer]
zone:
  - domain: example.com
    file: {folder}/zone
    acl: kvclass
"""
ZONE = "@ 300 SOA ns.invalid. admin.invalid. 1 1h 1h 1h 1h\n@ 300 NS ns.invalid.\n"
SUPERVISORD_CONF = """\
[supervisord]
nodaemon=true
logfile=%(here)s/log
pidfile=%(here)s/pid
childlogdir=%(here)s
[unix_http_server]
file=%(here)s/socket
[supervisorctl]
serverurl=unix://%(here)s/socket
[rpcinterface:supervisor]
supervisor.rpcinterface_factory=supervisor.rpcinterface:make_main_rpcinterface
[include]
files=conf.d/*.conf
"""


@pytest.fixture
def folder():
    """Short enough to hold a socket."""
    with tempfile.TemporaryDirectory(prefix="kvexample") as name:
        yield Path(name)


@contextlib.contextmanager
def server(*command):
    with subprocess.Popen(command, stdin=subprocess.DEVNULL) as process:
        try:
            yield
        finally:
            process.terminate()


def printed(*command):
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout


def adapted(name, folder, replacements):
    """A copy of the example with a site's own settings, and no retries to wait for."""
    texts = {path.name: path.read_text() for path in (EXAMPLES / name).iterdir() if path.is_file()}
    for old, new in replacements.items():
        assert any(old in text for text in texts.values()), old
        texts = {file: text.replace(old, str(new)) for file, text in texts.items()}
    texts["queue.yaml"] += "retries: 0\n"
    return write_queue(folder / name, texts)


class Changes:
    """Each call changes a host and gives the job that this made, once it has ended."""

    def __init__(self, gateway, queue, class_name):
        self.gateway, self.queue, self.class_name = gateway, queue, class_name
        self.count = 0

    def put(self, host, **attribute):
        self.gateway.load({"node_id": host, "class": [self.class_name], "attribute": attribute})
        return self.next_job()

    def next_job(self):
        self.count += 1
        return finished_jobs(self.gateway, self.queue, self.count)[-1]

    def passes(self, job, event):
        assert (job["event"], job["status"]) == (event, "PASSED"), job["handler"]

    def is_refused(self, job):
        assert job["status"] == "FAILED"
        assert [handler["name"] for handler in job["handler"]] == ["05-check.py"]
        self.forget(job)

    def forget(self, job):
        """A failed job would hold the host's later ones."""
        self.gateway.delete(f"/job/{job['job_id']}").ok()
        self.count -= 1


def test_every_example_has_a_dry_run_that_starts_no_tool(start_gateway, folder):
    assert sorted(path.name for path in EXAMPLES.iterdir() if path.is_dir()) == sorted(DRY_RUNS)
    # Stand-ins, so that even a faulty dry run reaches no server.
    write_queue(folder, dict.fromkeys(TOOLS, f"#!/bin/sh\ntouch {folder}/started\nexit 1\n"))
    gateway = start_gateway()
    attribute = {"address": "192.0.2.7", "billing_version": "$(touch x); rm y"}
    gateway.load({"node_id": HOST, "attribute": attribute})
    with running_worker(gateway, env={"PATH": f"{folder}:{os.environ['PATH']}"}):
        for name, expected in DRY_RUNS.items():
            push(gateway, EXAMPLES / name)
            for event in ("enter", "leave"):
                run = {"host": [HOST], "event": event, "check": True}
                gateway.post(f"/queue/{name}/run", run).ok()
            said = []
            for job in finished_jobs(gateway, name, 2):
                assert job["status"] == "PASSED", job["handler"]
                said.append("".join(each["message"] + each["output"] for each in job["handler"]))
            on_enter, on_leave = expected
            assert on_enter in said[0]
            assert on_leave in said[1]
            assert on_enter not in said[1]
    assert not (folder / "started").exists()
    assert gateway.get(f"/node/{HOST}").ok()["attribute"] == attribute


def test_dns_records_follow_a_host(start_gateway, folder):
    knotd, dig, _ = map(require_program, ("knotd", "dig", "nsupdate"))
    port, secret, key = free_port(), base64.b64encode(os.urandom(32)).decode(), folder / "key"
    key.write_text(f'key "kvclass" {{ algorithm hmac-sha256; secret "{secret}"; }};\n')
    (folder / "zone").write_text(ZONE)
    (folder / "knot.conf").write_text(KNOT_CONF.format(port=port, folder=folder, secret=secret))
    ask = [dig, "-r", "@127.0.0.1", "-p", str(port), "+tcp", "+noall", "+answer", "example.com"]

    def records():
        lines = [line.split() for line in printed(*ask, "AXFR", "-k", key).splitlines()]
        assert lines[0][3] == "SOA"
        return [(name, *data) for name, _, _, *data in lines if data[0] not in ("SOA", "NS")]

    gateway = start_gateway()
    site = {"ns1.example.com 53": f"127.0.0.1 {port}", "/etc/kvclass/dns.key": key}
    push(gateway, adapted("dns", folder, site))
    changes = Changes(gateway, "dns", "dns::record")
    with server(knotd, "--config", folder / "knot.conf"), running_worker(gateway):
        wait_until(lambda: "SOA" in printed(*ask, "SOA"), "Knot")
        changes.passes(changes.put(HOST, address="192.0.2.7"), "enter")
        assert records() == [(f"{HOST}.", "A", "192.0.2.7")]
        assert gateway.get(f"/node/{HOST}").ok()["attribute"]["dns_published"] == "192.0.2.7"
        changes.passes(changes.put(HOST, address="2001:db8::7"), "change")

        line = "\nupdate add extra.example.com. 300 A 192.0.2.9"
        for address in (f"192.0.2.8{line}", f"2001:db8::8%0{line}", 7, None):
            changes.is_refused(changes.put(HOST, address=address))
        changes.is_refused(changes.put("*.example.com", address="192.0.2.9"))
        outside = changes.put("web1.example.org", address="192.0.2.9")
        assert outside["status"] == "FAILED"
        assert "NOTZONE" in outside["message"]
        changes.forget(outside)
        assert records() == [(f"{HOST}.", "AAAA", "2001:db8::7")]

        gateway.delete(f"/node/{HOST}").ok()
        changes.passes(changes.next_job(), "leave")
        assert records() == []


def test_a_supervisor_program_follows_a_host(start_gateway, folder):
    supervisord, supervisorctl = map(require_program, ("supervisord", "supervisorctl"))
    probe = '#!/bin/sh\necho "$@" >>"$0.started"\nexec sleep 120\n'
    write_queue(folder, {"supervisord.conf": SUPERVISORD_CONF, "probe": probe})
    config, started = folder / "supervisord.conf", folder / "probe.started"

    def programs():
        lines = printed(supervisorctl, "-c", config, "status").splitlines()
        return [line.split()[:2] for line in lines]

    gateway = start_gateway()
    site = {"/etc/supervisor": folder, "/usr/local/bin": folder, "nobody": getpass.getuser()}
    push(gateway, adapted("supervisor", folder, site | {"startsecs=1": "startsecs=0"}))
    changes = Changes(gateway, "supervisor", "monitored")
    with server(supervisord, "-c", config), running_worker(gateway):
        wait_until((folder / "socket").exists, "supervisord")
        changes.passes(changes.put(HOST), "enter")
        assert programs() == [[f"probe-{HOST}", "RUNNING"]]
        changes.passes(changes.put(HOST, probe_seconds=5), "change")
        assert started.read_text() == f"--every 60 {HOST}\n--every 5 {HOST}\n"

        written = {path: path.read_text() for path in (folder / "conf.d").iterdir()}
        changes.is_refused(changes.put(HOST, probe_seconds="5\nautostart=false"))
        changes.is_refused(changes.put("%(here)s"))
        assert {path: path.read_text() for path in (folder / "conf.d").iterdir()} == written

        gateway.delete(f"/class/monitored/member/{HOST}").ok()
        changes.passes(changes.next_job(), "leave")
        assert (programs(), list((folder / "conf.d").iterdir())) == ([], [])
        gateway.post("/queue/supervisor/run", {"host": [HOST], "event": "leave"}).ok()
        changes.passes(changes.next_job(), "leave")  # A job may be delivered twice.
