"""What sources, provisioning tools and people who have left cannot do or learn."""

import json
import time

import pytest

from kvclass.store.tokens import digest_of
from tests.access.office import holder, using
from tests.checks import group
from tests.support import PREFIX, wait_until

MARKER = "<kvclass:redacted>"


@pytest.fixture
def admin(start_gateway):
    admin = holder(start_gateway(), "admin", "admin")
    fleet = [
        {"attribute_id": "password", "sensitive": True},
        group("web", attribute={"password": "hunter2", "port": 80}),
    ]
    admin.post("/batch", fleet).ok()
    return admin


def imported(caller, tmp_path, documents, *options):
    file = tmp_path / "fleet.json"
    file.write_text(json.dumps(documents))
    command = ("kvclass", "import", "--source", "git", "--json", file, *options)
    return caller.run(*command, env={"KVCLASS_TOKEN": caller.secret})


def state(admin, change_id):
    return admin.get(f"/change/{change_id}").ok()["state"]


def test_a_schema_is_no_way_to_guess_a_secret(admin):
    source, planner = holder(admin, "ci", "source:git"), holder(admin, "pr", "plan")
    record = {"kvclass_source": {"git": {"node": True, "parent": ["web"]}}}
    host = {"node_id": "web1", "parent": "web", "meta": record}
    for pattern in ("^h", "^x"):
        schema = {"schema": {"type": "string", "pattern": pattern}}
        documents = [{"attribute_id": "password", **schema}, host]
        replies = [
            source.post("/batch", documents, source="git"),
            source.post("/batch/preview", documents, source="git"),
            planner.post("/batch", documents, dry_run="true"),
            planner.put("/attribute/password", schema, dry_run="true"),
        ]
        assert [(it.status, "is sensitive" in it.text) for it in replies] == [(403, True)] * 4
    admin.post("/batch", documents[:1], unchecked="true").ok()
    source.post("/batch", documents[:1], source="git").ok()  # An export repeats it.


def test_a_source_proposes_more_than_one_batch(admin, tmp_path):
    source = holder(admin, "ci", "source:git")
    web = group("web", attribute={"password": MARKER, "port": 81})
    hosts = [{"node_id": f"h{number}"} for number in range(10_001)]
    with_secret = group("web", attribute={"password": "guess"})
    refused = imported(source, tmp_path, [with_secret, *hosts], "--propose")
    assert "web gives a sensitive value" in refused.stderr
    change_id = json.loads(imported(source, tmp_path, [web, *hosts], "--propose").stdout)[
        "change_id"
    ]
    admin.post(f"/change/{change_id}/approve").ok()
    wait_until(lambda: state(admin, change_id) == "done", "the import")
    assert admin.get("/node/web").ok()["attribute"] == {"password": "hunter2", "port": 81}
    assert admin.get("/node/h10000").status == 200
    assert source.post("/import", [{"node_id": "a"}], source="other").status == 403
    assert source.post("/import", [{"node_id": "web", "delete": True}], source="git").status == 403
    admin.put("/freeze").ok()
    made = {"node_id": "a", "meta": {"kvclass_source": {"git": {"node": True}}}}
    assert source.post("/import", [made], source="git", force="true").json()["code"] == "frozen"


def test_a_waiting_import_needs_its_proposers_present_rights(admin):
    proposer = holder(admin, "lead", "admin")
    change_id = proposer.post("/import", [{"node_id": "a"}], propose="true").ok()["change_id"]
    admin.delete("/token/lead").ok()
    holder(admin, "lead", "read")
    admin.post(f"/change/{change_id}/approve")
    wait_until(lambda: state(admin, change_id) in ("conflict", "done"), "the attempt")
    assert admin.get("/node/a").status == 404


def test_an_import_does_not_undo_a_setting_that_someone_changed(admin, tmp_path):
    fleet = [{"class_id": "app", "puppet": True}, {"node_id": "a", "class": "app"}]
    assert imported(admin, tmp_path, fleet).returncode == 0
    holder(admin, "oncall", "admin").post("/batch", [{"class_id": "app", "puppet": False}]).ok()
    assert "class app: puppet, changed by oncall" in imported(admin, tmp_path, fleet).stderr
    assert admin.get("/class/app").ok()["puppet"] is False
    assert imported(admin, tmp_path, fleet, "--force").returncode == 0
    fleet[0]["puppet"] = False
    assert imported(admin, tmp_path, fleet).returncode == 0


def test_a_persons_rights_lapse_and_check_reads_their_record(admin, redis_server):
    def sign_in(days_ago):
        person = {"subject": "s", "scope": ["read"], "signed_in": time.time() - days_ago * 86_400}
        redis_server.client.hset(f"{PREFIX}:people", "person:lead", json.dumps(person))
        admin.post("/session", {"token": admin.secret}).ok()  # The gateway reads people again.

    session = json.dumps({"name": "person:lead", "expires": time.time() + 600})
    redis_server.client.hset(f"{PREFIX}:sessions", digest_of("secret"), session)
    sign_in(29)
    assert using(admin, "secret").get("/whoami").status == 200
    sign_in(31)
    assert using(admin, "secret").get("/whoami").status == 401
    assert admin.get("/check").ok()["problem"] == []
    redis_server.client.hset(f"{PREFIX}:people", "person:lead", "{")
    assert admin.get("/check").ok()["problem"] == ["the record of person:lead in people is damaged"]


def test_provisioning_learns_no_value_of_a_group(admin):
    installer = holder(admin, "installer", "provision:web")
    host = {"parent": "web", "attribute": {"port": 80}}
    assert installer.put("/node/web1", host, dry_run="true").ok()["warning"] == []
    assert "declares again" in admin.put("/node/web1", host, dry_run="true").text
