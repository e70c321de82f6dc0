"""Every route that writes: its dry run, `if_effect`, and the scope plan."""

import json
import re

import pytest

from kvclass.server.app import ROUTES
from tests.access.office import holder
from tests.access.test_scopes import NAMES, TABLE, status_of

WRITES = [f"{route.method} {route.path}" for route in ROUTES if route.writes]
OF_THE_FLEET = re.compile(
    r"\w+ /(node|retired|class|attribute|batch|import|history|classifier-api|api/hosts)\b"
)
SHAPE = {"revision", "changed", "warning", "dry_run", "affected", "unaffected", "difference"}


def send(office, caller, route, query):
    (method, pattern), row = route.split(), TABLE[route]
    names = NAMES | (row.names or {}) | office.names

    def filled(text):
        return re.sub(r"\{(\w+)\}", lambda it: names[it[1]], text)

    body = None if row.body is None else filled(json.dumps(row.body))
    if route == "POST /restore":
        body, query = office["admin"].get("/backup").body, f"{query}&force"
    return caller.request(method, filled(f"{pattern}?{query}&{row.query}"), raw=body)


@pytest.mark.parametrize("route", WRITES)
def test_every_dry_run_has_one_shape_and_stores_nothing(office, route):
    plan = holder(office["admin"], "ci", "plan")
    is_refused = (TABLE[route].admitted_as or 200) >= 400 and route != "POST /restore"
    before = office.store.contents()
    by_admin = send(office, office["admin"], route, "dry_run")
    by_plan = send(office, plan, route, "dry_run")
    assert by_plan.status == (by_admin.status if OF_THE_FLEET.match(route) else 403)
    if route != "POST /batch/preview":
        assert send(office, plan, route, "comment=for+real").status == 403
    if not is_refused:
        assert (by_admin.status, by_admin.json()["dry_run"]) == (200, True)
        assert by_admin.json().keys() >= SHAPE | {"effect"}
        refusal = send(office, office["admin"], route, "if_effect=other")
        assert refusal.status == (409 if OF_THE_FLEET.match(route) else 400)
    assert office.store.contents() == before


@pytest.mark.parametrize("route", [route for route in TABLE if route not in WRITES])
def test_plan_reads_what_read_does(office, route):
    plan = holder(office["admin"], "ci", "plan")
    is_allowed = "read" in TABLE[route].allowed.split() or route.endswith("/validate/group")
    assert (status_of(plan, route, TABLE[route], **office.names) != 403) == is_allowed
