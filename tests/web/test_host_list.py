import io

import openpyxl
import pytest

from tests.checks import group, problem, unchanged

HOSTS = ["web1.ams.test", "server", "db1"]


@pytest.fixture
def fleet(gateway):
    gateway.load(group("web"), *({"node_id": name} for name in HOSTS))
    return gateway


@pytest.mark.parametrize(
    "text",
    [
        "web1.ams.test, server, db1",
        "web1.ams.test,server\ndb1",
        "\ufeffWEB1.ams.test. server;db1\r\n\r\ndb1  # again",
        "Host name\nweb1.ams.test, server\tdb1",
        '["web1.ams.test", "server", "db1"]',
        "- web1.ams.test\n- server\n- db1",
        "Owner\tHost\nSite Ops\tweb1.ams.test\nSite Ops\tserver\n\tdb1",
    ],
)
def test_pasted_names_are_read_however_they_are_separated(fleet, text):
    checked = fleet.post("/host-list", raw=text).ok()
    assert checked == {"host": HOSTS, "unknown": [], "invalid": [], "warning": []}


def test_each_doubtful_name_is_reported_and_nothing_is_stored(fleet, store):
    with unchanged(store):
        checked = fleet.post("/host-list", raw="db1 web1 db1.test sevrer far\na/b web").ok()
    assert checked["host"] == ["db1"]
    assert {it["name"]: it["did_you_mean"] for it in checked["unknown"]} == {
        "web1": ["web1.ams.test"],
        "db1.test": ["db1"],
        "sevrer": ["server"],
        "far": [],
    }
    bad_name, not_a_host = checked["invalid"]
    assert bad_name.startswith("list:2: ")
    assert not_a_host == "web is a group, not a host"


def test_files_are_read_by_their_host_column(fleet):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in (["Site", "Host"], ["ams", "db1"], ["osl", "no good"]):
        book.active.append(row)
    book.save(file)
    for name, data in (("a.xlsx", file.getvalue()), ("a.csv", "Site;Host\nams;db1\nosl;no good")):
        checked = fleet.post("/host-list", raw=data, name=name).ok()
        assert checked["host"] == ["db1"]
        assert [":3: " in mistake for mistake in checked["invalid"]] == [True]


def test_a_table_is_read_for_a_class_and_by_a_chosen_column(fleet):
    text = "Name,FQDN,class:web\nx,db1,yes\ny,server,no\n"
    for file in ({}, {"name": "a.csv"}):
        asked = fleet.post("/host-list", raw=text, **file).json()
        assert (asked["choose"], asked["choices"]) == ("host_column", ["Name", "FQDN"])
        query = {"host_column": "FQDN", "class": "web", **file}
        assert fleet.post("/host-list", raw=text, **query).ok()["host"] == ["db1"]


def test_what_cannot_be_read_is_refused(fleet):
    problem(fleet.post("/host-list", raw=" \n"), 422, "no hosts")
    problem(fleet.post("/host-list", raw=b"a\0b"), 422, "NUL")
    problem(fleet.post("/host-list", raw=b"PK\x03\x04", name="a.xlsx"), 422, "a.xlsx")
    problem(fleet.post("/host-list", raw="db1,ams", name="a.csv"), 422, "several columns")
