"""Sheets and lists, from the command line into a gateway."""

import csv
import random

import openpyxl
import pytest

from tests.support import exact


def kvclass(gateway, *arguments, **keywords):
    done = gateway.run("kvclass", *arguments, **keywords)
    assert done.returncode == 0, done.stderr
    return done.stdout


def declared(gateway, name):
    return gateway.get(f"/node/{name}", view="declared").ok()


def revision(gateway):
    return gateway.get("/node").headers["X-Kvclass-Revision"]


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx"])
def test_generated_hosts_get_what_their_rows_say(gateway, tmp_path, suffix):
    chance, path = random.Random(suffix), tmp_path / f"hosts.{suffix}"
    notes = ["0750", "2.10", 22, 0.5, True, 'a "b",\tc;\nd', "Zoë"]
    rows = [[f"h{n}", "base", chance.choice(["x", "no"]), chance.choice(notes)] for n in range(40)]
    table = [["Fleet"], ["Server", "Group", "class:web", "Note"], *rows]
    if suffix == "xlsx":
        book = openpyxl.Workbook()
        for row in table:
            book.active.append(row)
        book.save(path)
    else:
        with path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file, "excel-tab" if suffix == "tsv" else "excel").writerows(table)
    gateway.load({"node_id": "base", "kind": "group", "class": ["ntp"]})
    kvclass(gateway, "import", path)
    for name, _, tick, note in rows:
        entry = gateway.get(f"/node/{name}").ok()
        assert entry["class"] == (["ntp", "web"] if tick == "x" else ["ntp"])
        assert exact(entry["attribute"]) == exact({"note": note})
    before = revision(gateway)
    kvclass(gateway, "import", path, "--from", suffix)
    assert revision(gateway) == before


def test_a_sheet_changes_only_its_columns(gateway, tmp_path):
    host = {"node_id": "a", "parent": ["g"], "class": ["ntp", "old"], "environment": "live"}
    gateway.load(
        {"node_id": "g", "kind": "group", "attribute": {"rack": "any"}},
        {**host, "attribute": {"rack": "r1", "owner": "ops", "port": 1}},
    )
    before = declared(gateway, "a")
    (path := tmp_path / "hosts.csv").write_text("host;class:old;class:new;rack;port\nA;;x;;22\n")
    kvclass(gateway, "import", path)
    changed = {"class": ["new", "ntp"], "attribute": {"owner": "ops", "port": 22}}
    assert declared(gateway, "a") == before | changed
    assert gateway.get("/node/a").ok()["attribute"]["rack"] == "any"


def test_importing_a_search_changes_nothing(gateway, tmp_path):
    attribute = {"sum": "=1+1", "port": "22", "fqdn": "a.test", "list": [1], "pad": " x ", "n": -5}
    gateway.load(
        {"node_id": "g", "kind": "group"},
        {"node_id": "a", "parent": ["g"], "class": ["two words", "ntp"], "attribute": attribute},
        {"node_id": "b"},
    )
    fields = ",".join(["class", "parent", "environment", "under", *attribute])
    path = tmp_path / "hosts.csv"
    path.write_bytes(gateway.get("/search", q="name:*", fields=fields, format="csv").body)
    before = revision(gateway)
    kvclass(gateway, "import", path)
    assert revision(gateway) == before


def test_class_set_from_a_file(gateway, tmp_path):
    gateway.load({"node_id": "a1", "class": ["web"]}, {"node_id": "b1"}, {"node_id": "c1"})
    path = tmp_path / "list.csv"
    path.write_text("Web tier\nOwner;Host\nops; B1 \n\nops;c1\n", encoding="utf-16")
    kvclass(gateway, "class", "set", "web", "--from", path)
    assert gateway.get("/class/web").ok()["member"] == ["b1", "c1"]
    kvclass(gateway, "class", "set", "web", "--from", "-", input="a1\n")
    for text, cause in [("", "it is empty"), ("b1\nc 1\n", "standard input:2: ")]:
        done = gateway.run("kvclass", "class", "set", "web", "--from", "-", input=text)
        assert done.returncode == 1
        assert cause in done.stderr
    assert gateway.get("/class/web").ok()["member"] == ["a1"]
