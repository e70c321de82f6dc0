"""Python and executable handlers, as real processes."""

import contextlib
import json
import os
import signal

import pytest

from kvclass.jobs.worker.python_handlers import PythonHandlers
from kvclass.jobs.worker.tasks import run_job
from kvclass.jobs.worker.text import MOST_MESSAGE, MOST_OUTPUT
from tests.jobs.support import write_queue
from tests.jobs.worker.support import FAMILY, family, is_alive

JOB = {
    "job_id": "7",
    "lease": "secret-lease",
    "lease_seconds": 30,
    "queue": "dns",
    "manifest": "",
    "host": "web1",
    "event": "enter",
    "revision": 3,
    "before": None,
    "after": {"attribute": {"note": "$(touch x); rm y", "big": 2**64 - 1}},
    "attempt": 1,
    "dry_run": False,
    "timeout": 30,
}


@pytest.fixture
def perform(tmp_path):
    with contextlib.closing(PythonHandlers()) as python:

        def perform(files, veto=lambda: None, **job):
            folder = write_queue(tmp_path / "queue", files)
            handlers = sorted(name for name in files if name[0].isdigit())
            return run_job(JOB | job, folder, handlers, None, python, veto)

        yield perform


def verdict(report):
    return report["status"], report["handler"][-1]["message"]


def python(*lines):
    return "import os, sys, time\ndef handle(entry):\n" + "".join(f"    {x}\n" for x in lines)


def test_what_a_python_handler_returns_or_raises(perform):
    cases = {
        "pass": ("PASSED", ""),
        "return True": ("PASSED", ""),
        "return entry.host + entry['event']": ("PASSED", "web1enter"),
        "return entry.after['attribute']['note']": ("PASSED", "$(touch x); rm y"),
        "return '\\ud800é'": ("PASSED", "?é"),
        "sys.exit(0)": ("PASSED", ""),
        "sys.exit('no zone')": ("FAILED", "SystemExit: no zone"),
        "return False": ("FAILED", "handle() returned False"),
        "return 0": ("FAILED", "handle() returned int, not text or a dict"),
        "raise KeyError('ip')": ("FAILED", "KeyError: 'ip'"),
        "input()": ("FAILED", "EOFError: EOF when reading a line"),
        "return {'a': {1}}": ("FAILED", "the outputs are not JSON"),
        "return {'a': 2**70}": ("FAILED", "outputs: an integer is over the limit"),
        "entry.hots": ("FAILED", "AttributeError: entry has no 'hots'"),
        "os._exit(0)": ("FAILED", "its process exited with status 0"),
        "os.kill(os.getpid(), 9)": ("FAILED", "its process was ended by signal 9"),
        "os.fork()": ("PASSED", ""),
        "return 'after all that'": ("PASSED", "after all that"),
    }
    for number, (line, (status, message)) in enumerate(cases.items()):
        got = verdict(perform({f"{number}.py": python(line)}))
        assert got[0] == status and got[1].startswith(message), (line, got)
    assert verdict(perform({"90.py": "async def handle(entry): return 'x'"})) == ("PASSED", "x")
    assert "no function handle" in verdict(perform({"91.py": "x = 1"}))[1]


def test_outputs_and_prints_imports_and_the_first_failure(perform, tmp_path):
    files = {
        "zones.py": "ZONE = 'example.com'",
        "1.py": "import zones\n"
        + python(
            "print('one', end=''); print('two', file=sys.stderr); os.system('echo three')",
            "return {'zone': zones.ZONE, 'big': entry.after['attribute']['big']}",
        ),
        "2.py": python("return {'name': entry.host + '.' + entry.outputs['zone']}"),
    }
    report = perform(files)
    assert report["outputs"] == {
        "zone": "example.com",
        "big": 2**64 - 1,
        "name": "web1.example.com",
    }
    assert [each["output"] for each in report["handler"]] == ["onetwo\nthree\n", ""]
    assert sorted(os.listdir(tmp_path / "queue")) == sorted(files)

    report = perform(files | {"3.py": python("1 / 0"), "4.py": python("pass")})
    assert [each["status"] for each in report["handler"]] == ["PASSED", "PASSED", "FAILED"]
    assert "outputs" not in report
    assert '3.py", line 3' in report["handler"][-1]["output"]


def test_one_process_serves_many_jobs_until_a_timeout(perform):
    files = {"1.py": python("print(os.getpid())", "time.sleep(60 * (entry.host == 'slow'))")}
    reports = [perform(files), perform(files), perform(files, host="slow", timeout=0.3)]
    reports.append(perform(files))
    first, second, hung, last = (report["handler"][0]["output"] for report in reports)
    assert first == second == hung != last
    assert [report["status"] for report in reports] == ["PASSED", "PASSED", "FAILED", "PASSED"]


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("echo noise; echo 'PASSED: a: b'", ("PASSED", "a: b")),
        ("printf 'PASSED\\r\\n'", ("PASSED", "")),
        ("echo FAILED:no zone; echo PASSED:x", ("FAILED", "no zone")),
        ("echo PASSED:x; exit 3", ("FAILED", "exited with status 3")),
        ("echo PASSED:x >&2", ("FAILED", "printed neither PASSED:message nor FAILED:message")),
    ],
)
def test_an_executables_verdict(perform, script, expected):
    unread = {"attribute": {"long": "x" * 300_000}}
    assert verdict(perform({"1-run": f"#!/bin/sh\n{script}"}, after=unread)) == expected


def test_an_executable_gets_the_job_and_no_credential(perform, monkeypatch):
    for name in ("KVCLASS_TOKEN", "KVCLASS_OIDC_CLIENT_SECRET"):
        monkeypatch.setenv(name, "secret-token")
    report = perform({"1": "#!/bin/sh\ncat; env; echo PASSED", "2.py": python("print(os.environ)")})
    entry = json.loads(report["handler"][0]["output"].splitlines()[0])
    assert (entry["host"], entry["after"]) == ("web1", JOB["after"])
    assert all("PATH" in each["output"] for each in report["handler"])
    assert "secret-token" not in str(report["handler"])
    assert "secret-lease" not in str(report["handler"])


def test_a_missing_interpreter_is_named(perform):
    assert "'#!/no/such/perl'" in verdict(perform({"1": "#!/no/such/perl\n"}))[1]


def test_a_dry_run_runs_only_those_that_opt_in(perform, tmp_path):
    mark = tmp_path / "mark"
    files = {
        "1.py": f"open('{mark}', 'w')\n" + python("pass"),
        "2": f"#!/bin/sh\ntouch {mark}; echo PASSED",
        "3.py": "\ufeff# kvclass: dry-run\r\n" + python("return str(entry.dry_run)"),
        "4": "#!/bin/sh\n# kvclass: dry-run\necho PASSED:looked",
    }
    messages = [each["message"] for each in perform(files, dry_run=True)["handler"]]
    assert [message[:7] for message in messages] == ["not run", "not run", "True", "looked"]
    assert not mark.exists()


def test_output_is_bounded_and_keeps_both_ends(perform):
    files = {
        "1.py": python("print('first', 'é' * 2_000_000, 'last')", "return 'm' * 99_999"),
        "2": "#!/bin/sh\necho first; yes | head -c 30000000; echo PASSED:last",
    }
    report = perform(files)
    assert report["status"] == "PASSED"
    for each in report["handler"]:
        assert each["output"].startswith("first") and each["output"].endswith("last\n")
        assert len(each["output"].encode()) < MOST_OUTPUT + 100
        assert len(each["message"]) < MOST_MESSAGE + 100


@pytest.mark.parametrize("kind", ["executable", "python"])
def test_a_hanging_handler_is_stopped_with_all_its_children(perform, tmp_path, kind):
    script = FAMILY.format(pids=tmp_path / "pids")
    files = {"1": script}
    if kind == "python":
        files = {"family": script, "1.py": python("os.system('./family')")}
    report = perform(files, timeout=1.5)
    assert verdict(report) == ("FAILED", "timed out after 1.5 s")
    assert report["handler"][0]["output"] == "begun\n"
    assert not any(map(is_alive, family(tmp_path / "pids")))


def test_a_handler_is_warned_before_it_is_killed(perform):
    report = perform({"1": "#!/bin/sh\ntrap 'echo tidied; exit' TERM\nsleep 60 & wait"}, timeout=1)
    assert report["handler"][0]["output"] == "tidied\n"


def test_a_daemon_does_not_hold_up_the_handler_that_started_it(perform):
    status, pid = verdict(perform({"1": "#!/bin/sh\nsleep 60 & echo PASSED:$!"}))
    assert status == "PASSED" and is_alive(int(pid))
    os.kill(int(pid), signal.SIGKILL)
