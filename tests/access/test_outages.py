"""Only an admin learns from an outage where Redis is."""

import pytest

from kvclass.access.scopes import NOBODY
from kvclass.errors import OutcomeUnknown, Unavailable
from kvclass.web.http.outages import as_told_to


def test_only_an_admin_sees_the_socket(redis_server, start_gateway):
    gateway = start_gateway()

    def holder(scope, headers=None):
        made = gateway.post("/token", {"name": scope, "scope": [scope]}, headers=headers)
        return {"Authorization": f"Bearer {made.ok()['token']}"}

    admin = holder("admin")
    reader = holder("read", admin)
    gateway.get("/node", headers=reader).ok()
    redis_server.kill()
    told = [gateway.get("/history", headers=who) for who in (admin, reader)]
    assert [reply.status for reply in told] == [503, 503]
    assert redis_server.url.removeprefix("unix://") in told[0].json()["detail"]
    assert told[1].json()["detail"] == "Redis is unreachable"


@pytest.mark.parametrize(
    ("error", "told"),
    [
        (Unavailable("Redis is away: Error 111 connecting to db.lan:6379."), "Redis is away"),
        (Unavailable("Error 2 connecting to /my files/r."), "the store is away"),
        (Unavailable("Redis refuses: OOM"), "Redis refuses: OOM"),
        (
            OutcomeUnknown("not confirmed (Error while reading from db:1 : (104,)); who knows"),
            "not confirmed; the write may or may not have been made",
        ),
    ],
)
def test_others_get_the_same_refusal_without_the_address(error, told):
    shown = as_told_to(NOBODY, error)
    assert (shown.code, shown.detail) == (error.code, told)
