"""The pipeline of docs/guides/git.md, in a real repository."""

import json
import os
import subprocess
from pathlib import Path

from tests.access.office import holder
from tests.importers.test_drift import HOST, WEB, run
from tests.support import BIN, require_program

CI = Path(__file__).parents[2] / "examples/git/ci"


def test_plan_on_a_branch_apply_on_merge_and_check_each_night(start_gateway, tmp_path):
    require_program("git")
    gateway = start_gateway()
    gateway.load(WEB, HOST)
    admin = holder(gateway, "oncall", "admin")
    planner, applier = holder(admin, "ci-plan", "plan"), holder(admin, "ci-apply", "source:git")
    env = {"PATH": f"{BIN}:{os.environ['PATH']}", "HOME": tmp_path, "KVCLASS_URL": gateway.url}

    def shell(*command, token="", status=0, only_output=False):
        done = subprocess.run(
            command,
            cwd=tmp_path,
            env=env | {"KVCLASS_TOKEN": token},
            input="",
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode == status, done.stderr
        return done.stdout if only_output else done.stdout + done.stderr

    def git(*arguments):
        shell("git", "-c", "user.name=dev", "-c", "user.email=dev@example.com", *arguments)

    def commit(old, new):
        file = tmp_path / "nodes/groups/web.yaml"
        file.write_text(file.read_text().replace(f"port: {old}", f"port: {new}"))
        git("commit", "-am", f"Serve on {new}")

    def port():
        return admin.get("/node/h1").ok()["attribute"]["port"]

    run(planner, "export", "--split", tmp_path / "nodes")
    run(admin, "import", "--source", "git", "--adopt", tmp_path / "nodes")
    git("init", "-b", "main")
    git("add", "nodes")
    git("commit", "-m", "Start")

    git("switch", "-c", "topic")
    commit(80, 8080)
    plan = shell(CI, "plan", token=planner.secret)
    assert "web: attribute port: 80 -> 8080" in plan
    assert "1 gets another port" in plan
    assert port() == 80

    git("switch", "main")
    git("merge", "topic")
    shell(CI, "apply", token=applier.secret)
    assert port() == 8080
    last = admin.get("/history", limit=1).ok()[0]
    assert (last["actor"], last["comment"].partition(" ")[2]) == ("ci-apply", "dev: Serve on 8080")
    shell(CI, "drift", token=planner.secret)

    admin.put("/node/web/attribute/port", 9090, comment="incident").ok()
    assert "(oncall, " in shell(CI, "drift", token=planner.secret, status=1)
    assert "changed by oncall" in shell(CI, "plan", token=planner.secret, status=1)
    shell(CI, "apply", token=applier.secret, status=1)
    assert port() == 9090

    commit(8080, 9090)
    shell(CI, "apply", token=applier.secret)
    shell(CI, "drift", token=planner.secret)

    def propose():
        return json.loads(shell(CI, "propose", "--json", token=applier.secret, only_output=True))

    commit(9090, 443)
    change = propose()["change_id"]
    assert port() == 9090
    run(admin, "change", "approve", change)
    assert port() == 443
    shell(CI, "drift", token=planner.secret)

    # A hotfix that comes while the proposal waits is kept too.
    commit(443, 444)
    change = propose()["change_id"]
    admin.put("/node/web/attribute/port", 9091).ok()
    run(admin, "change", "approve", change, status=1)
    assert port() == 9091
