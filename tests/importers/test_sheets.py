"""The readers of sheets and lists, without a store."""

import datetime
import io
import zipfile

import openpyxl
import pytest

from kvclass.formats import csv_text
from kvclass.formats.host_table import read_host_list
from kvclass.formats.table import BadTable, Choices
from kvclass.importers import sheets
from kvclass.importers.reading import Coverage, Request
from tests.importers.support import mangled
from tests.support import exact

ROWS = [
    ["host", "groups", "classes", "class:backup", "environment", "owner"],
    ["web1.test", "ams, web", "ntp role::web", "x", "live", "Zoë; €"],
    ["db1.test", "ams", "", "no", "", ""],
]
CLEAN = csv_text.dump(ROWS).replace("\r", "")
DOCUMENTS = [
    {
        "node_id": "web1.test",
        "kind": "host",
        "parent": ["ams", "web"],
        "class": ["backup", "ntp", "role::web"],
        "environment": "live",
        "attribute": {"owner": "Zoë; €"},
    },
    {"node_id": "db1.test", "kind": "host", "parent": ["ams"]},
]


def joined(delimiter, cell="{}", rows=ROWS):
    return "".join(delimiter.join(map(cell.format, row)) + "\n" for row in rows)


def workbook(edit=None, **named):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in named.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    if edit:
        edit(sheet)
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def repacked(data, change):
    """A workbook with its first sheet's XML changed."""
    copy = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(data)) as old,
        zipfile.ZipFile(copy, "w", zipfile.ZIP_DEFLATED) as new,
    ):
        for name in old.namelist():
            part = old.read(name)
            new.writestr(name, change(part) if name.endswith("sheet1.xml") else part)
    return copy.getvalue()


def as_bytes(data):
    return data.encode() if isinstance(data, str) else data


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def read(data, stored=(), **choices):
        (path := tmp_path / "f").write_bytes(as_bytes(data))
        paths = (path.relative_to(tmp_path),)
        return sheets.read(Request(paths, choices=Choices(**choices), stored=lambda: stored))

    return read


def documents(site):
    assert site.errors == []
    return [item.document for item in site.items]


VARIANTS = {
    "clean": CLEAN,
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": joined("\t").encode("utf-16"),
    "utf-32": CLEAN.encode("utf-32"),
    "windows-1252": CLEAN.encode("cp1252"),
    "semicolons": joined(";", '"{}"'),
    "sep": "sep=;\r\n" + joined(";", '"{}"'),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "empty rows": "\n" + CLEAN.replace("\n", "\n,,,,,\n \n"),
    "spaces": joined(",", ' "\xa0{} " '),
    "title": "Our fleet, March\nby: ops\n\n" + joined(";", '"{}"'),
    "title that is a heading": "Servers,,,,,\n" + CLEAN,
    "title like a host": "fleet-2031\n" + CLEAN,
    "upper case": joined("\t", rows=[[cell.upper() for cell in ROWS[0]], *ROWS[1:]]),
    "synonyms": CLEAN.replace("host,groups,classes", "Host Name,Parent(s),Class"),
    "totals": CLEAN + "Total,,,1,,\n",
    "joined files": CLEAN + "\ufeff" + CLEAN,
    "xlsx": workbook(
        Notes=[["Ask ops"]], Fleet=[[], [None, *ROWS[0]], *([None, *r] for r in ROWS[1:])]
    ),
    "merged title": workbook(lambda sheet: sheet.merge_cells("A1:F1"), Fleet=[["Hosts"], *ROWS]),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_ordinary_files_give_the_clean_result(read, variant):
    site = read(VARIANTS[variant])
    assert documents(site) == DOCUMENTS
    assert site.coverage == Coverage({"parent", "class", "environment"}, {"owner"}, {"backup"})
    assert read_host_list(as_bytes(VARIANTS[variant]), "f").hosts == ["web1.test", "db1.test"]


def test_a_cell_is_a_number_only_when_it_prints_back_the_same(read):
    texts = ["0750", "2.10", "52:54:00:21:43:05", "2031-04-09", "::1", "no", "1e3", "1,5", "9" * 30]
    cells = {**{text: text for text in texts}, "22": 22, "0.5": 0.5, "TRUE": True, "[1]": [1]}
    site = read(csv_text.dump([["host", "v"], *enumerate(cells)]))
    assert exact([it["attribute"]["v"] for it in documents(site)]) == exact([*cells.values()])


def test_names_stay_text(read):
    found = documents(read("host,group\n0417,2031\nno,2031\n"))
    assert [(it["node_id"], it["parent"]) for it in found] == [("0417", ["2031"]), ("no", ["2031"])]


def test_our_own_csv_reads_back(read):
    given = ["=1+1", "-5", -5, "@me", "a;=b", "a\n+b", "'tis", ["x;-y"], {"k": None}, 1e300, False]
    site = read(csv_text.dump([["name", "v"], *enumerate(given)]))
    assert exact([it["attribute"]["v"] for it in documents(site)]) == exact(given)


def test_the_store_settles_spellings_and_types(read):
    stored = {"node_id": "a", "kind": "group", "class": ["Web"], "attribute": {"sshPort": "22"}}
    site = read("HOST,CLASS:WEB,SSHPORT,Asset Tag,fact.os\na,Yes,22,,linux\n", [stored])
    assert documents(site) == [stored]
    assert site.coverage.attributes == {"sshPort", "asset_tag"}
    assert site.skipped == ["f:1: the column 'fact.os', which a node cannot declare"]


def test_created_is_an_attribute_except_in_a_search(read):
    searched = read("name,created,attribute.created\na,2031-04-09T08:30:00Z,\n")
    assert searched.skipped == ["f:1: the column 'created', which a node cannot declare"]
    assert searched.errors == [] and searched.coverage.attributes == {"created"}
    assert read("Host,created\na,2031\n").coverage.attributes == {"created"}


def test_every_mistake_is_listed_with_its_line(read):
    text = 'host,class:a,rack\nOAK-01.Test,x,"r\n1"\noak-01.test,x,r2\n,x,r3\nb,maybe,#N/A\nc,,,\n'
    assert read(text).errors == [
        "f:5: this row has no host name",
        "f:6: in the column 'class:a': 'maybe' is not yes, x or no",
        "f:6: in the column 'rack': a formula failed with #N/A",
        "f:7: this row has 4 cells under 3 headings; put quotes around a cell that holds ','",
        "f:4: 'oak-01.test' is also at f:2, with different content",
    ]


REFUSED = {
    "it is empty": " \n",
    "no hosts below": "host,rack\n",
    "no heading names the host": "web1,r1\n",
    "could each name the host": "hostname,fqdn\na,a.test\n",
    "both stand for 'rack'": "host,rack,Rack\na,1,2\n",
    "f:2: a quoted cell is not closed": 'host,rack\na,"r1\nb,"r2"\n',
    "column 3 has no heading for 'more'": "host,rack,\na,r1,more\n",
    "'Clases' would be a new attribute; did you mean 'classes'": "Host,Clases\na,ntp\n",
    "'Parrent' would be a new attribute; did you mean 'parent'": "Host,Parrent\na,web\n",
    "did you mean 'class:ntp'": "Host,classes:ntp\na,x\n",
    "f:3: 'Subtotal' does not look like a host": "host,n\na,1\nSubtotal,1\nb,2\n",
    "f:3: 'Total' does not look like a host": "host,n\na,1\nTotal,1\nb,2\n",
    "f:2: in the column 'class': 'and' in 'ntp and postgres'": "host,class\na,ntp and postgres\n",
    "'none' in 'none'": "host,class\na,none\n",
    "f:2: this row has 4 cells under 3": "host,owner,rack\nw1,Jansen, Maria,\n",
    "f:2: a quote opens here and takes in line 3": 'host,o,r\nw1,"a,1\nw2,b,2\nw3,c",3\n',
    "shortened this number to 1.23457E+11": "host,serial\na,1.23457E+11\n",
    "NUL byte": "host\na\n".encode("utf-16-le"),
    "neither Unicode nor Windows-1252": "host,site\na,\u6771\u4eac\u3001\n".encode("cp932"),
    "save it as UTF-8": "host,site\na,\u041c\u043e\u0441\u043a\u0432\u0430\n".encode("cp1251"),
    "f:2: in the column 'owner': 'Zo\xc3\xab' is garbled": "host,owner\na,Zoë\n".encode()
    + b"b,\xe9\n",
    "is not one host name": "```\nhost\na\n```\n",
    "save it as xlsx": b"\xd0\xcf\x11\xe0\xa1\xb1",
    "cannot be read as an xlsx": VARIANTS["xlsx"][:900],
    "f[S]:2: in the column 'n': a formula has no saved": workbook(S=[["host", "n"], ["a", "=1"]]),
    "'A', 'B' with --sheet": workbook(A=ROWS, B=ROWS),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_refusals_name_the_cause(read, cause):
    assert cause in read(REFUSED[cause]).errors[0]


def test_what_looks_like_a_slip_can_be_said_on_purpose(read):
    stored = [{"node_id": "sum", "class": ["none"], "attribute": {"patent": 1}}]
    text = 'host,attribute:clases,Patent,class\nSubtotal.,1,2,"[""and""]"\nsum,,,none ntp\n'
    first, second = documents(read(text, stored))
    assert (first["node_id"], first["class"]) == ("subtotal", ["and"])
    assert first["attribute"] == {"clases": 1, "patent": 2}
    assert second["class"] == ["none", "ntp"]


def test_windows_1252_is_shown_as_it_was_read(read):
    (warning,) = read("host,owner\na,Zo\xeb\n".encode("cp1252")).warnings
    assert warning == "f:2: this is not UTF-8; it was read as Windows-1252: 'a,Zo\xeb'"


def test_a_row_that_is_cut_short_removes_nothing(read):
    stored = [{"node_id": "a", "attribute": {"rack": "r1"}}]
    assert documents(read("host,owner,rack\nb,ops\n", stored))[0]["attribute"] == {"owner": "ops"}
    assert "f:2: in the column 'rack': the row ends" in read("host,o,rack\na,1", stored).errors[0]


def test_a_heading_that_is_also_an_attribute_is_not_guessed(read):
    stored = [{"node_id": "a", "attribute": {"env": "blue"}}]
    assert "head it attribute:env" in read("name,env\na,blue\n", stored).errors[0]
    assert documents(read("name,Environment\na,live\n", stored))[0]["environment"] == "live"


@pytest.mark.parametrize("chosen", ["FQDN", "fqdn", "Asset"])
def test_the_host_column_can_be_chosen(read, chosen):
    text = "Fleet\nName;FQDN;Asset\nTill 1;a.test;a.test\n"
    assert "--host-column" in read(text).errors[0]
    (found,) = documents(read(text, host_column=chosen))
    assert (found["node_id"], found["attribute"]["name"]) == ("a.test", "Till 1")
    assert read_host_list(text.encode(), "f", Choices(host_column=chosen)).hosts == ["a.test"]
    assert "no column is headed 'DNS'" in read(text, host_column="DNS").errors[0]


def filtered():
    """Ten of sixty hosts are shown."""

    def hide(sheet):
        for line in range(12, 62):
            sheet.row_dimensions[line].hidden = True

    return workbook(hide, S=[["Host"], *([f"h{n}"] for n in range(60))])


def test_hidden_rows_need_a_choice(read):
    assert "f[S]:12: 50 of 61 rows are hidden" in read(filtered()).errors[0]
    assert len(documents(read(filtered(), hidden_rows="skip"))) == 10
    assert len(documents(read(filtered(), hidden_rows="include"))) == 60


@pytest.mark.parametrize("heading", ["class:backup", "Class: Backup", "clas:backup", "Backup"])
def test_a_list_follows_the_column_of_its_class(heading):
    data = f"Host,{heading},class:web\nk1,yes,no\nk2,no,x\nk3,,x\n".encode()
    assert read_host_list(data, "f", class_id="backup").hosts == ["k1"]
    assert read_host_list(data, "f", class_id="ntp").hosts == ["k1", "k2", "k3"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Host,class:backup\nk1,maybe\n", "f:2: 'maybe' is not yes"),
        ("Host,class:backup\nk1,no\n", "no hosts in it that are marked for backup"),
        ("Host,class:backup\nk1,yes\nk1,no\n", "f:3: one row of k1 says yes"),
        ("Host,Classes\nk1,ntp backup\nk2,ntp\n", "names backup in 1 of 2 rows"),
        ("Host,Cancel\nk1,backup\n", "'Cancel' names backup"),
        ("Owner,Host\nJansen, Maria,k1\n", "f:2: this row has 3 cells"),
        ('Host,Owner\nk1,"a\nk2,b\nk3,c"\n', "f:2: a quote opens here"),
    ],
)
def test_a_list_that_is_unclear_about_its_hosts_is_refused(text, cause):
    with pytest.raises(BadTable, match=cause):
        read_host_list(text.encode(), "f", class_id="backup")


def test_a_sheet_is_chosen_by_name(read):
    data = workbook(Old=[["host"], ["gone"]], New=ROWS)
    assert documents(read(data, sheet="new")) == DOCUMENTS
    assert "there is no sheet 'Other'; it has Old, New" in read(data, sheet="Other").errors[0]


def test_xlsx_dates_numbers_formulas_and_merged_cells(read):
    def edit(sheet):
        sheet["D2"].number_format, sheet["E2"].number_format = "0000", "0.00"
        sheet.merge_cells("B2:B3")

    header = ["host", "rack", "retire", "mode", "release", "cores", "sum"]
    row = [417, "r1", datetime.date(2031, 4, 9), 750, 2.1, 4.0, "=1+1"]
    data = workbook(edit, S=[header, row, ["b"]])
    data = repacked(
        data, lambda xml: xml.replace(b"<v />", b"<v>2</v>").replace(b"<v></v>", b"<v>2</v>")
    )
    first, second = documents(read(data))
    assert first["node_id"] == "417"
    expected = dict(zip(header[1:], ["r1", "2031-04-09", "0750", "2.10", 4, 2], strict=True))
    assert exact(first["attribute"]) == exact(expected)
    assert second["attribute"] == {"rack": "r1"}


@pytest.mark.parametrize(
    ("end", "cause"),
    [
        (b"</sheetData>" + b" " * 2**21, "unpacks to over the limit of 1 MiB"),
        (b'</sheetData><mergeCells><mergeCell ref="A1:XFD1048576"/></mergeCells>', "cells"),
    ],
    ids=["padding", "merge"],
)
def test_a_small_workbook_cannot_grow_without_bound(end, cause):
    data = repacked(workbook(S=ROWS), lambda xml: xml.replace(b"</sheetData>", end))
    with pytest.raises(BadTable, match=cause):
        read_host_list(data, "f", max_bytes=2**20)


@pytest.mark.parametrize(
    "data",
    [
        "web1\nserver\nweb2",
        "# ours, all\r\n\r\n WEB1. \r\nserver # old, slow\r\nweb2,\r\nweb1\r\n".encode("utf-16"),
        "Hosts\n\nHostname\nweb1\nserver\nweb2\n",
        workbook(S=[[None, "web1"], [None, "server"], [None, "web2"]]),
    ],
    ids=["plain", "untidy", "headed", "xlsx"],
)
def test_a_list_of_hosts(data):
    assert read_host_list(as_bytes(data), "f").hosts == ["web1", "server", "web2"]


@pytest.mark.parametrize("text", ["", "# none\n", "host\n", "a1,b1\n", "a b\n", "a1\n#N/A\n"])
def test_a_doubtful_list_is_refused(text):
    with pytest.raises(BadTable, match=r"^f:\d: "):
        read_host_list(text.encode(), "f")


def test_mangled_files_give_a_result_or_a_clear_error(read):
    book = VARIANTS["merged title"]
    sheet = zipfile.ZipFile(io.BytesIO(book)).read("xl/worksheets/sheet1.xml")
    inputs = [*mangled(CLEAN.encode(), 1, 600), *mangled(book, 2, 30)]
    inputs += (repacked(book, lambda _, xml=xml: xml) for xml in mangled(sheet, 3, 40))
    outcomes = set()
    for data in inputs:
        site = read(data)
        assert site.items or site.errors
        assert all(error.startswith(("f:", "f[")) for error in site.errors)
        try:
            assert read_host_list(data, "f").hosts
        except BadTable:
            assert site.errors
        outcomes.add(bool(site.errors))
    assert outcomes == {True, False}
