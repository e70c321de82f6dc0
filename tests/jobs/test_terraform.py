"""The Terraform configurator, with real OpenTofu and the state in a real gateway."""

import json
import os
import signal

import pytest

from kvclass.client import Client
from kvclass.errors import Unavailable
from kvclass.jobs.client import Jobs
from kvclass.jobs.configurators import terraform_state
from kvclass.jobs.task import HandlerError
from kvclass.jobs.worker.processes import Kept, Limit, Stopped
from kvclass.jobs.worker.tasks import run_job
from tests.jobs.infra import TRICKY, mistakes
from tests.jobs.support import finished_jobs, push, running_worker, write_queue
from tests.jobs.worker.support import children
from tests.support import require_program, wait_until

MAIN = """
variable "log" {}
variable "given" {}
resource "terraform_data" "record" {
  input = { log = var.log, given = var.given }
  provisioner "local-exec" {
    command = "echo made >> ${self.input.log}"
  }
  provisioner "local-exec" {
    when    = destroy
    command = "echo destroyed >> ${self.input.log}"
  }
}
output "given" { value = terraform_data.record.output.given }
output "password" {
  value     = "hunter2"
  sensitive = true
}
"""
THEN = """
resource "terraform_data" "second" {
  depends_on = [terraform_data.record]
  provisioner "local-exec" { command = "%s" }
}
"""


@pytest.fixture(autouse=True)
def _tofu(tmp_path, monkeypatch):
    require_program("tofu")
    (tmp_path / "tofurc").touch()
    monkeypatch.setenv("TF_CLI_CONFIG_FILE", str(tmp_path / "tofurc"))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))


def handler(log, main="infra", **more):
    inputs = {"main": main, "log": str(log), "given": "{{ attribute.given }}", **more}
    outputs = {"record": "{{ result.outputs.given }}"}
    return json.dumps({"implementation": "Terraform", "inputs": inputs, "outputs": outputs})


def test_a_host_enters_changes_and_leaves(gateway, tmp_path):
    log = tmp_path / "log"
    files = {
        "queue.yaml": "when: class:app::web\non: [enter, change, leave]\nretries: 0",
        "10-record.yaml": handler(log),
        "infra/main.tf": MAIN,
    }
    push(gateway, write_queue(tmp_path / "dns", files))

    def after(count, **document):
        if document:
            gateway.load(document)
        job = finished_jobs(gateway, "dns", count)[-1]
        assert job["status"] == "PASSED", job["handler"]
        assert "hunter2" not in json.dumps(job)
        return job["handler"][0]["message"]

    def record():
        return gateway.get("/node/web1").ok()["attribute"].get("record")

    group = {"node_id": "web", "kind": "group", "class": ["app::web"]}
    gateway.load({**group, "attribute": {"given": TRICKY}})
    with running_worker(gateway):
        assert "1 added" in after(1, node_id="web1", parent=["web"])
        assert record() == TRICKY
    with running_worker(gateway, env={"XDG_STATE_HOME": str(tmp_path / "elsewhere")}):
        assert "0 added, 1 changed" in after(2, **group, attribute={"given": [2**53 + 1]})
        assert record() == [2**53 + 1]
        gateway.post("/queue/dns/run", {"host": ["web1"], "check": True, "event": "leave"}).ok()
        assert after(3) == "Plan: 0 to add, 0 to change, 1 to destroy."
        assert (log.read_text(), record()) == ("made\n", [2**53 + 1])
        gateway.patch("/node/web1", {"parent": []}).ok()  # And with it goes the attribute.
        assert "1 destroyed" in after(4)
        assert (log.read_text(), record()) == ("made\ndestroyed\n", None)
        gateway.post("/queue/dns/run", {"host": ["web1"], "event": "leave"}).ok()
        assert "no state" in after(5)
    assert not [*tmp_path.rglob("*.tfstate"), *tmp_path.rglob("x")]


@pytest.mark.parametrize("loss", ["worker", "lease"])
def test_an_apply_that_is_cut_off_keeps_what_it_made(start_gateway, tmp_path, loss):
    gateway = start_gateway(env={"KVCLASS_JOB_LEASE_SECONDS": "2"})
    log, started = tmp_path / "log", tmp_path / "started"
    main = MAIN + THEN % f"test -e {started} || (touch {started}; sleep 100)"
    files = {"queue.yaml": "when: class:web", "10.yaml": handler(log, main)}
    push(gateway, write_queue(tmp_path / "dns", files))
    gateway.load({"node_id": "web1", "class": ["web"], "attribute": {"given": 1}})
    with running_worker(gateway) as supervisor:
        wait_until(started.exists, "the second resource", 60)
        if loss == "worker":
            os.kill(children(supervisor.pid)[0], signal.SIGKILL)
        else:
            gateway.kill()
            states = (tmp_path / "state").rglob
            wait_until(lambda: any(f.stat().st_size for f in states("*.tfstate")), "a state", 15)
            gateway.start()
        (job,) = finished_jobs(gateway, "dns", 1)
    assert (job["status"], job["attempt"], log.read_text()) == ("PASSED", 2, "made\n")


class Bench:
    """Claims jobs from the gateway and runs them in this process, where faults can be put in."""

    def __init__(self, gateway, folder):
        self.jobs, self.folder, self.log = Jobs(Client(gateway.url)), folder, folder / "log"
        files = {"queue.yaml": "when: class:none", "10.yaml": handler(self.log, MAIN)}
        gateway.load(*({"node_id": name, "attribute": {"given": 1}} for name in ("web1", "web2")))
        push(gateway, write_queue(folder / "q", files))

    def run(self, main=MAIN, host="web1", check=False, files=None, *, again=False, end=True):
        files = files or {"10.yaml": handler(self.log, main)}
        if not again:
            self.jobs.run("q", [host], check=check)
        (job,) = self.jobs.claim("w", 1, 20, local=True)
        job["timeout"] = 120
        names = [name for name in files if name[0].isdigit()]
        report = run_job(job, write_queue(self.folder / "q", files), names, self.jobs.client)
        state = self.jobs.state(job, "10.yaml")
        self.stored = state and [item["name"] for item in json.loads(state)["resources"]]
        status = "PASSED" if end else "FAILED"
        self.jobs.report("w", [{**report, "status": status, "outputs": {}}])
        return report["handler"][-1]


@pytest.fixture
def bench(gateway, tmp_path):
    made = Bench(gateway, tmp_path)
    with made.jobs.client:
        yield made


def test_a_plan_makes_nothing_and_each_host_has_its_own_state(bench):
    assert bench.run(check=True)["message"] == "Plan: 1 to add, 0 to change, 0 to destroy."
    assert bench.stored is None
    assert not bench.log.exists()
    assert "1 added" in bench.run()["message"]
    assert "1 added" in bench.run(host="web2")["message"]
    assert bench.run(check=True)["message"].startswith("No changes.")


def test_a_failed_apply_keeps_what_it_made(bench):
    report = bench.run(MAIN + THEN % "exit 1")
    assert report["message"] == "tofu apply failed: local-exec provisioner error"
    assert "record" in bench.stored


def test_a_timed_out_apply_keeps_what_it_made(bench, monkeypatch):
    started = bench.folder / "started"

    def times_out_once_started(_):
        if started.exists():
            raise Stopped("timed out")

    monkeypatch.setattr(Limit, "check", times_out_once_started)
    report = bench.run(MAIN + THEN % f"touch {started}; sleep 100")
    assert (report["status"], report["message"]) == ("FAILED", "timed out")
    assert "record" in bench.stored


def run_without_upload(bench, **options):
    put_state = Jobs.put_state

    def away(jobs, job, name, data):
        if name == "10.yaml":
            raise Unavailable("the store is away")
        put_state(jobs, job, name, data)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Jobs, "put_state", away)
        patch.setattr(terraform_state, "_PAUSES_SECONDS", (0,))
        report = bench.run(**options)
    (kept,) = bench.folder.rglob("*.tfstate")
    assert report["status"] == "FAILED"
    assert str(kept) in report["message"]
    assert bench.stored is None


def test_a_state_that_could_not_be_saved_is_sent_by_the_next_run(bench):
    run_without_upload(bench)
    assert bench.run(check=True)["message"].startswith("No changes.")
    assert "0 added" in bench.run()["message"]
    assert (bench.stored, bench.log.read_text()) == (["record"], "made\n")
    assert not list(bench.folder.rglob("*.tfstate"))


def test_a_job_whose_state_was_left_behind_makes_nothing_twice_on_another_machine(bench):
    run_without_upload(bench, end=False)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(bench.folder / "elsewhere"))
        refusal = bench.run(again=True, end=False)["message"]
    assert "Retry the job there" in refusal and str(bench.folder / "state") in refusal
    assert "0 added" in bench.run(again=True)["message"]
    assert bench.log.read_text() == "made\n"


def test_a_left_state_never_replaces_a_newer_one(bench):
    run_without_upload(bench)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(bench.folder / "elsewhere"))
        bench.run(MAIN + THEN % "true")
    report = bench.run(MAIN + THEN % "true")
    (aside,) = bench.folder.rglob("*.tfstate")
    assert "0 added" in report["message"]
    assert str(aside) in report["output"]


def test_two_uses_in_one_job_need_a_state_each(bench):
    def files(**more):
        call = "{implementation: Delegate, inputs: {handler: record.yaml, inputs: {name: %s}}}"
        main = {"variable": {"log": {}, "given": {}}, "output": {"given": {"value": "${var.log}"}}}
        record = handler(bench.log, main, **more)
        return {"10.yaml": call % "a", "20.yaml": call % "b", "record.yaml": record}

    assert "give each its own inputs.state" in bench.run(files=files())["message"]
    report = bench.run(files=files(state="{{ inputs.name }}"))
    assert report["status"] == "PASSED", report


@pytest.mark.parametrize(
    ("main", "message"),
    [
        ("nowhere", "the queue has no 'nowhere'"),
        (".", "no .tf file, nor a folder that has one"),
        ('terraform {\n  backend "local" {}\n}', "remove the backend"),
        ("resource {\n", "tofu init failed: "),
    ],
)
def test_a_bad_configuration_is_not_applied(bench, main, message):
    assert message in bench.run(main)["message"]
    assert bench.stored is None


def test_a_state_stays_locked_until_a_killed_workers_tool_has_stopped(tmp_path, monkeypatch):
    monkeypatch.setattr(terraform_state, "_LOCK_SECONDS", 0.3)
    with terraform_state._locked(tmp_path / "one") as lock:
        tool = Kept(["cat"], {}, tmp_path, print, print, grace=1, leave_children=False, hold=[lock])
    with (
        pytest.raises(HandlerError, match="still at work"),
        terraform_state._locked(tmp_path / "one"),
    ):
        pass
    tool.close()
    with terraform_state._locked(tmp_path / "one"):
        pass


def test_mistakes_are_found_before_a_push():
    assert "needs inputs.main" in mistakes("implementation: Terraform")
    assert "'hots'" in mistakes("implementation: tofu\ninputs: {main: a, name: '{{ hots }}'}")
    assert not mistakes("implementation: tofu\ninputs: {main: 'locals { a = \"{{ b }}\" }'}")
