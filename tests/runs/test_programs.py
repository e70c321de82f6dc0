import json
import subprocess
import sys

from kvclass.client import Client
from tests.host.test_agent import HOST, Host
from tests.runs.support import converge, edit, found, load, looked_up, report, state
from tests.support import BIN


def test_wait_and_node_runs(gateway):
    load(gateway), converge(gateway)
    report(gateway, "web2", status="failed", failed_class=["ntp"], message="no\x1bclock")

    def wait(*arguments):
        return gateway.run("kvclass", "wait", "--timeout", "0s", *arguments)

    assert wait("under:base", "--applied", "50%").returncode == 0
    late = wait("under:base", "--applied", "50.1%")
    assert (late.returncode, "1 of 2 hosts applied, 1 failing" in late.stdout) == (1, True)
    assert "no host matches" in wait("under:bsae").stderr
    assert wait("under:base", "--applied", "95").returncode == 2
    shown = gateway.run("kvclass", "node", "runs", "web2").stdout
    assert shown.split("\t")[1:] == ["failed", "", "ntp", "no\\x1bclock\n"]


def test_wait_ends_when_the_hosts_report(gateway):
    revision = load(gateway)
    command = [BIN / "kvclass", "wait", "name:web1", "--json", "--url", gateway.url]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as waiting:
        assert b"0 of 1" in waiting.stderr.readline()
        with Client(gateway.url) as client:
            client.add_run("web1", "changed", revision=looked_up(gateway))
            assert client.runs("web1")[0]["revision"] == revision
            assert client.revision_runs(revision)["applied"] == 1
        assert json.load(waiting.stdout)["reached"]
    assert waiting.returncode == 0


def test_the_agent_reports_its_command_unless_that_reports_itself(gateway, tmp_path):
    load(gateway)
    gateway.load({"node_id": HOST, "parent": "base"})
    host = Host(tmp_path, gateway.url)
    host.once()
    edit(gateway, "b")
    host.once("--on-change=exit 4", status=1)
    assert "status 4" in gateway.get(f"/node/{HOST}/run").ok()[0]["message"]
    host.once("--on-change=true")
    assert state(gateway, HOST) == {"applied"}
    noop = f"from kvclass.client import *; Client().add_run('{HOST}', 'unchanged', stale=True)"
    for value, options in enumerate(
        ([f'--on-change={sys.executable} -c "{noop}"'], ["--on-change=true", "--report=no"])
    ):
        edit(gateway, value)
        host.once(*options)
        assert state(gateway, HOST) == {"behind"}


def test_the_mirrors_lookups_do_not_count(gateway, tmp_path):
    load(gateway)
    done = gateway.run("kvclass", "mirror", "--once", tmp_path / "copies")
    assert done.returncode == 0, done.stderr
    assert found(gateway, "looked_up:>=0s") == []


def test_cfengine_says_once_that_it_cannot_read_its_summary_log(gateway, tmp_path):
    load(gateway)
    log = tmp_path / "promise_summary.log"
    good = "1,2: Outcome of version update (agent-0): 100% kept, 0% repaired, 0% not kept\n"

    def said_after(text, *more):
        with log.open("a") as file:
            file.write(text)
        options = ("--cache-dir", tmp_path / "cache", "--summary-log", log, *more)
        done = gateway.run("kvclass-cfengine", *options, "web1")
        assert done.returncode == 0, done.stderr
        return done.stderr

    assert said_after("") == said_after(good * 300) == ""
    (said,) = said_after("another form\n" * 2 + good).splitlines()
    assert "cannot be read" in said and "another form" in said
    assert said_after("") == said_after("another form\n") == said_after(good) == ""
    assert "a third form" in said_after("a third form\n", "--report")
