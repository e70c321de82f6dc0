"""Sheets and lists, from the command line into a gateway."""

import csv
import random

import openpyxl
import pytest

from tests.importers.test_sheets import filtered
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


def test_a_search_reads_back_without_loss_and_pins_nothing(gateway, tmp_path):
    own = {"empty": "", "null": None, "blank": " ", "lines": "a\r\nb1," + "x," * 11}
    gateway.load(
        {"node_id": "default", "kind": "group", "class": ["base"]},
        {"node_id": "g", "kind": "group", "class": ["ntp"], "attribute": {"rack": "r1"}},
        {"node_id": "r", "kind": "group", "match": "name:a", "class": ["by_rule"]},
        {"node_id": "a", "parent": ["g"], "attribute": own, "description": "kept"},
        {"node_id": "b", "attribute": {"deep": {"x": 1}}, "environment": "live"},
    )
    gateway.put("/node/ghost/facts", {"kernel": "Linux"}).ok()
    fields = "class,parent,environment,description,is,rack,attribute.deep.x," + ",".join(own)
    text = gateway.get("/search", fields=fields, kind="all", format="csv").body.decode()
    (path := tmp_path / "hosts.csv").write_bytes(text.encode())
    before, host = revision(gateway), declared(gateway, "a")
    kvclass(gateway, "import", path)
    assert revision(gateway) == before

    path.write_bytes(text.replace('[""by_rule"", ', '[""new"", ""by_rule"", ').encode())
    kvclass(gateway, "import", path)
    assert declared(gateway, "a") == host | {"class": ["new"]}

    path.write_text("name,rack\ng,r2\na,r1\n")
    kvclass(gateway, "import", path)
    assert gateway.get("/node/a").ok()["attribute"]["rack"] == "r1"


def test_zeros_that_a_spreadsheet_dropped_from_a_search_are_not_lost(gateway, tmp_path):
    gateway.load({"node_id": "a", "attribute": {"mode": "0750", "release": "2.10"}})
    (path := tmp_path / "hosts.csv").write_text("name,mode,release\na,750,2.1\n")
    said = gateway.run("kvclass", "import", path).stderr
    assert "'0750' into 750" in said
    assert "'2.10' into 2.1" in said
    assert declared(gateway, "a")["attribute"] == {"mode": "0750", "release": "2.10"}


def test_both_commands_take_the_choices(gateway, tmp_path):
    (book := tmp_path / "f.xlsx").write_bytes(filtered())
    (path := tmp_path / "f.csv").write_text("Name,FQDN,class:backup\nx,h1,yes\ny,h2,no\n")
    assert "--hidden-rows skip" in gateway.run("kvclass", "import", book).stderr
    assert "10 created" in kvclass(gateway, "import", book, "--hidden-rows", "skip")
    assert "10 added" in kvclass(gateway, "class", "set", "a", "--from", book, "--hidden-rows=skip")
    kvclass(gateway, "class", "set", "backup", "--from", path, "--host-column", "FQDN")
    assert gateway.get("/class/backup").ok()["member"] == ["h1"]
    assert "2 updated" in kvclass(gateway, "import", path, "--host-column", "FQDN")


def test_a_prune_with_the_wrong_file_is_refused(gateway, tmp_path):
    def sync(hosts, *options):
        (path := tmp_path / "hosts.csv").write_text("\n".join(["host", *hosts]))
        return gateway.run("kvclass", "import", "--source=cmdb", "--prune", path, *options)

    hosts = [f"h{n}" for n in range(44)]
    assert "44 created" in sync(hosts).stdout
    assert "would remove 23 of the 44 nodes of cmdb" in sync(hosts[:21]).stderr
    assert "22 deleted" in sync(hosts[:22]).stdout
    assert "12 deleted" in sync(hosts[:10], "--max-affected=12").stdout
    assert "would remove 10 of the 10" in sync(["other"]).stderr
    assert gateway.get("/node/other", view="declared").status == 404
    assert "10 deleted" in sync(["other"], "--force").stdout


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
