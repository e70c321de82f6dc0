"""Rule groups and facts, as the tests write and read them."""

from tests.checks import group
from tests.support import PREFIX

WARNING = "X-Kvclass-Warning"
LEASE = f"{PREFIX}:rule_lease"


def rule(name, match, **keys):
    """A rule group that gives the class of its own name."""
    return group(name, match=match, **{"class": [name], **keys})


DEBIAN, REDHAT = rule("debian", "fact.os:Debian"), rule("redhat", "fact.os:RedHat")


def send(gateway, host, trusted=None, **facts):
    body = facts if trusted is None else {"fact": facts, "trusted": trusted}
    return gateway.put(f"/node/{host}/facts", body).ok()


def parents(gateway, host):
    given = gateway.get(f"/node/{host}").ok()["parent"]
    return [uri.rsplit("/", 1)[1] for uri in ([given] if isinstance(given, str) else given)]


def classes(reply):
    return sorted(reply.ok()["classes"])


def look_up(gateway, host):
    return gateway.get(f"/enc/{host}", format="json")


def post_lookup(gateway, host, *body, **options):
    return gateway.post(f"/enc/{host}", *body, format="json", **options)


def revert(gateway, written, **options):
    return gateway.post(f"/history/{written['revision']}/revert", **options).ok()


def rename(gateway, old, new, **options):
    return gateway.post(f"/node/{old}/rename", {"to": new}, **options).ok()


def assert_sound(gateway):
    assert gateway.get("/check").ok()["problem"] == []
