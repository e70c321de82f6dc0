import json

import pytest
from standardwebhooks import Webhook, WebhookVerificationError

from kvclass.webhooks.signing import new_secret
from tests.checks import group
from tests.support import PREFIX, wait_until


def state(gateway, name):
    return gateway.get(f"/webhook/{name}").ok()


def write(gateway, name, *classes):
    return gateway.put(f"/node/{name}", {"class": list(classes)}).ok()["revision"]


def test_a_write_that_moves_200_hosts_is_one_signed_message(gateway, hook):
    hosts = [f"web{number:03}" for number in range(200)]
    gateway.load(group("web"), *({"node_id": name, "parent": "web"} for name in hosts))
    receiver = hook(gateway, "ci")
    gateway.put("/class/nginx/member/web", dry_run="true").ok()
    revision = gateway.put("/class/nginx/member/web", comment="é", change_id="T-1").ok()["revision"]
    gateway.post("/node/web000/rename", {"to": "db1"}).ok()

    message, renamed = receiver.taken(2)
    past = gateway.get(f"/history/{revision}").ok()
    for key in ("revision", "time", "actor", "comment", "change_id"):
        assert message[key] == past[key]
    assert (message["event"], message["affected"], message["host"]) == ("revision", 200, hosts)
    assert [each["summary"] for each in message["difference"]] == ["200 gain nginx"]
    assert message["edited"]["node"] == ["web"]
    assert [each["summary"] for each in renamed["difference"]] == ["1 is renamed"]
    post = receiver.posts[0]
    assert Webhook(receiver.secret).verify(post.body, post.headers) == message
    with pytest.raises(WebhookVerificationError):
        Webhook(new_secret()).verify(post.body, post.headers)


def test_filters_follow_inheritance(gateway, hook):
    gateway.load(group("web", **{"class": ["app::web"]}), {"node_id": "db1", "parent": "web"})
    by_class = hook(gateway, "class", **{"class": "app::*"})
    by_node = hook(gateway, "node", node="DB*")
    of_changes = hook(gateway, "changes", event="change")
    write(gateway, "other", "ntp")
    created = gateway.put("/node/web2", {"parent": "web"}).ok()["revision"]
    inherited = gateway.put("/class/ntp/member/web").ok()["revision"]
    lost = gateway.delete("/class/app::web/member/web").ok()["revision"]
    assert [it["revision"] for it in by_class.taken(2)] == [created, lost]
    assert [it["revision"] for it in by_node.taken(2)] == [inherited, lost]
    gateway.post("/webhook/changes/test").ok()
    assert [it["event"] for it in of_changes.taken(1)] == ["test"]


def test_values_stay_out_and_text_stays_text_in_slack(gateway, hook):
    gateway.load({"attribute_id": "password", "sensitive": True}, {"node_id": "web1"})
    plain, slack = hook(gateway, "plain"), hook(gateway, "slack", format="slack")
    node = {"attribute": {"password": "hunter2"}, "class_parameter": {"db": {"key": "hunter2"}}}
    comment = "<!channel> & `*a*`\n> b"
    gateway.put("/node/web1", node | {"class": ["db"]}, comment=comment).ok()
    assert plain.taken(1)[0]["comment"] == comment
    [message] = slack.taken(1)
    assert list(message) == ["text"]
    assert "\n`&lt;!channel&gt; &amp; \u02cb*a*\u02cb &gt; b`\n" in message["text"]
    assert "`1 gains the attribute password`" in message["text"]
    assert b"hunter2" not in plain.posts[0].body + slack.posts[0].body


def test_bad_receivers_hold_up_nobody_and_get_everything_later_in_order(gateway, hook):
    hanging, failing = hook(gateway, "a-hangs", None), hook(gateway, "b-fails", 500)
    good = hook(gateway, "good")
    hook(gateway, "c-moved", 307, good.url)
    revisions = [write(gateway, f"web{number}") for number in range(5)]
    assert [it["revision"] for it in good.taken(5)] == revisions
    wait_until(lambda: hanging.posts and len(failing.posts) > 1, "a retry")
    assert failing.posts[1].arrived - failing.posts[0].arrived > 0.9
    assert state(gateway, "a-hangs")["failures"] == 0  # Its first attempt has not even ended.
    assert gateway.get("/enc/web1").status == 200

    listed = gateway.run("kvclass", "webhook", "list").stdout
    assert "failing\t5\t0\t\tthe receiver answered 500\n" in listed
    assert "307, and redirects are not followed" in listed and "private-path" not in listed
    assert 'kvclass_webhook_failing{webhook="b-fails"} 1' in gateway.get("/metrics").text
    tested = gateway.run("kvclass", "webhook", "test", "c-moved")
    assert tested.returncode == 1 and "307" in tested.stderr

    failing.status = 204
    assert gateway.run("kvclass", "webhook", "test", "b-fails").stdout == "delivered\n"
    assert [it.get("revision") for it in failing.taken(6)] == [*revisions, None]
    assert len({post.headers["webhook-id"] for post in failing.posts}) == 6
    assert (state(gateway, "b-fails")["state"], len(good.posts)) == ("ok", 5)
    assert "private-path" not in gateway.log.read_text()


def test_two_gateways_send_once_and_one_takes_over(hook, start_gateway):
    first = start_gateway()
    receiver = hook(first, "ci")
    revisions = [write(first, "web")]
    receiver.taken(1)
    second = start_gateway()
    revisions += [write((first, second)[number % 2], f"web{number}") for number in range(40)]
    assert [it["revision"] for it in receiver.taken(41)] == revisions
    wait_until(lambda: not state(second, "ci")["waiting"], "the last delivery")
    first.kill()
    revisions.append(write(second, "late"))
    assert [it["revision"] for it in receiver.taken(42)] == revisions


def test_a_restore_keeps_what_waited_and_tells_of_the_gap(gateway, hook):
    receiver = hook(gateway, "ci", paused=True)
    kept = write(gateway, "web1")
    wait_until(lambda: state(gateway, "ci")["waiting"], "the message")
    backup = gateway.get("/backup").body
    write(gateway, "web2")
    gateway.post("/restore", raw=backup, force="true").ok()
    assert not receiver.posts
    assert gateway.run("kvclass", "webhook", "set", "ci", "--resume").returncode == 0
    write(gateway, "web3")
    told = [(it["event"], it.get("revision"), it.get("host")) for it in receiver.taken(3)]
    assert told[:2] == [("revision", kept, ["web1"]), ("gap", None, None)]
    assert told[2:] == [("revision", kept + 1, ["web3"])]
    Webhook(receiver.secret).verify(receiver.posts[-1].body, receiver.posts[-1].headers)


def test_a_full_outbox_ends_with_a_notice(gateway, store, hook):
    hook(gateway, "ci", paused=True)
    outbox = f"{PREFIX}:webhook_outbox:ci"
    store.client.rpush(outbox, *["{}"] * 9_999)
    for number in range(3):
        write(gateway, f"web{number}")
    wait_until(lambda: state(gateway, "ci")["dropped"] == 2, "the drops")
    last = [json.loads(text)["event"] for text in store.client.lrange(outbox, 9_999, -1)]
    assert last == ["revision", "gap"]


def test_settings_are_checked_kept_and_audited_without_secrets(gateway, store, hook, tmp_path):
    receiver = hook(gateway, "ci", node="web*")
    before = store.contents()
    for wrong, told in (
        ({"url": "ftp://127.0.0.1"}, "http or https"),
        ({"url": "http://"}, "http or https"),
        ({"secret": "short"}, "24 to 64 bytes"),
        ({"event": "revison"}, "did you mean 'revision'"),
        ({"format": "xml"}, "json or slack"),
        ({"clas": "a"}, "did you mean 'class'"),
    ):
        refused = gateway.put("/webhook/ci", {"url": receiver.url} | wrong)
        assert refused.status == 422 and told in refused.json()["detail"], wrong
    assert "secret" not in gateway.put("/webhook/new", {"url": receiver.url}, dry_run="true").ok()
    assert store.contents() == before

    (tmp_path / "secret").write_text((secret := new_secret()) + "\n")
    options = ("--secret-file", tmp_path / "secret", "-m", "rotated")
    assert gateway.run("kvclass", "webhook", "set", "ci", *options).returncode == 0
    assert state(gateway, "ci")["node"] == ["web*"]
    assert gateway.run("kvclass", "webhook", "test", "ci").returncode == 0
    Webhook(secret).verify(receiver.posts[0].body, receiver.posts[0].headers)
    assert "whsec_" not in gateway.get("/webhook").text
    assert gateway.run("kvclass", "webhook", "delete", "ci").returncode == 0
    made = gateway.run("kvclass", "webhook", "set", "ci", "-", input=receiver.url)
    assert made.stdout.startswith("whsec_")

    trail = gateway.get("/audit", action="webhook")
    assert [it["action"][8:] for it in trail.ok()] == ["set", "delete", "set", "set"]
    assert trail.ok()[2]["detail"]["changed"] == ["secret"]
    assert "whsec_" not in trail.text and "private-path" not in trail.text


def test_history_that_was_trimmed_or_repaired_is_told_of(hook, start_gateway, redis_server):
    gateway = start_gateway("--history-revisions", 2)
    receiver = hook(gateway, "ci", **{"class": "ntp"})
    redis_server.client.set(f"{PREFIX}:webhook_lease:", "a gateway that is stuck")
    for number in range(6):
        write(gateway, f"web{number}", "ntp")
    redis_server.client.delete(f"{PREFIX}:webhook_lease:")
    assert [it["event"] for it in receiver.taken(1)] == ["gap"]

    redis_server.client.srem(f"{PREFIX}:members:ntp", "web1")
    gateway.post("/check").ok()
    write(gateway, "db1", "ntp")
    _, repair, later = receiver.taken(3)
    assert "a repair" in repair["cause"] and later["host"] == ["db1"]
