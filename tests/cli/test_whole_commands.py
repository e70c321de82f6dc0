"""A command does all that it says, and says where it stops."""

import json

import pytest

from kvclass.client import Client
from kvclass.errors import PreconditionFailed


def test_history_since_lists_everything_and_a_cut_list_says_so(kv, gateway):
    for number in range(105):
        gateway.put("/node/web1", {"attribute": {"n": number}}).ok()
    for options, count, is_cut in [
        (("--since", "1h"), 105, False),
        ((), 20, True),
        (("--since", "1h", "--limit", 104), 104, True),
        (("--limit", 105), 105, False),
    ]:
        result = kv("history", *options)
        assert result.stdout.count("revision ") == count
        assert (f"the newest {count};" in result.stderr) == is_cut
    assert "--limit lists more" in kv("history", "--json").stderr


def test_a_preview_counts_the_differences_that_it_leaves_out(kv, site):
    document = json.dumps({"parent": "base", "class": [f"c{n}" for n in range(1005)]})
    dry_run = ("node", "put", "web2", "--dry-run")
    assert json.loads(kv(*dry_run, "--json", input=document).stdout)["more_differences"] == 5
    assert "and 985 more kinds" in kv(*dry_run, input=document).stdout


def test_a_cancel_of_a_direct_member_outlasts_the_next_sync(kv, site, declared):
    kv("class", "remove", "web", "web1", "--cancel")
    assert declared("web1")["cancel"] == ["web"]
    kv("class", "set", "web", "web1", "web2")
    assert kv("class", "show", "web").stdout == "web2\n"


@pytest.mark.parametrize("command", [("set", "--class", "db"), ("put",)])
def test_existing_never_creates(kv, site, declared, command):
    verb, *options = command
    refusal = kv("node", verb, "wbe1", *options, "--existing", input="class: db", status=1)
    assert "wbe1" in refusal.stderr and "wbe1" not in kv("node", "list").stdout
    kv("node", verb, "web1", *options, "--existing", input="class: db")
    assert "db" in declared("web1")["class"]


@pytest.mark.parametrize("command", [("export", "-o"), ("backup",)])
def test_a_saved_file_is_private(kv, site, tmp_path, command):
    kv(*command, tmp_path / "saved")
    assert [file.stat().st_mode & 0o777 for file in tmp_path.iterdir()] == [0o600]


def test_the_token_may_be_in_a_file(start_gateway, tmp_path, monkeypatch):
    gateway, file = start_gateway(), tmp_path / "token"
    secret = gateway.post("/token", {"name": "ops", "scope": "admin"}).ok()["token"]
    file.write_text(f"\ufeff{secret}\r\n")
    wrong = {"KVCLASS_TOKEN": "wrong"}
    assert "ops" in gateway.run("kvclass", "whoami", "--token-file", file, env=wrong).stdout
    monkeypatch.setenv("KVCLASS_TOKEN_FILE", str(file))
    assert "ops" in gateway.run("kvclass", "whoami").stdout
    worker = gateway.run("kvclass", "worker", "--until-idle", "--cache-dir", tmp_path / "cache")
    assert worker.returncode == 0, worker.stderr
    with Client(gateway.url) as client:
        assert client.whoami()["name"] == "ops"
    file.unlink()
    missing = gateway.run("kvclass", "whoami")
    assert (missing.returncode, str(file) in missing.stderr) == (2, True)


def test_the_client_writes_a_class_only_as_it_was_read(gateway, site):
    with Client(gateway.url) as client:
        document, etag = client.declared_class("web")
        client.put_class("web", [*document["member"], "web2"], if_match=etag)
        for stale in (
            lambda: client.put_class("web", ["web1"], if_match=etag),
            lambda: client.put_class("web", ["web1"], only_new=True),
            lambda: client.add_members("web", ["web1"], if_match=etag),
            lambda: client.delete_class("web", if_match=etag),
        ):
            with pytest.raises(PreconditionFailed):
                stale()
        assert client.get_class("web")["member"] == ["web1", "web2"]
