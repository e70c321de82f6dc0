import json

import pytest

pytestmark = pytest.mark.usefixtures("site")


def test_a_term_may_start_with_a_minus(kv):
    assert kv("search", "-has:rack").stdout == "web2\n"
    assert kv("search", "-class:web", "--count", "port:22").stdout == "1\n"
    assert json.loads(kv("search", "-has:rack", "--kind", "all", "--json").stdout) == [
        "base",
        "web2",
    ]
    kv("search", "port:22", "--cuont", status=2)


def test_fields_make_a_table(kv):
    assert kv("search", "port:22", "--fields", "rack,port").stdout == "web1\tr1\t22\nweb2\t\t22\n"
    table = kv("search", "port:22", "--fields", "rack", "--csv").stdout_bytes
    assert table == b"name,rack\r\nweb1,r1\r\nweb2,\r\n"


def test_the_caret_stands_under_the_fault(kv):
    *_, query, caret = kv("search", "rack:東京", ")", status=1).stderr.splitlines()
    assert (query, caret) == ("  rack:東京 )", " " * 12 + "^")


def test_warnings_go_to_standard_error(kv):
    result = kv("search", "rakc:r1")
    assert result.stdout == ""
    assert "'rack'" in result.stderr


def test_a_report_counts_with_or_without_a_query(kv):
    assert kv("report", "--by", "port").stdout == "22\t2\n"
    assert kv("report", "-has:rack", "--by=port", "--csv").stdout == "port,count\n22,1\n"


def test_a_report_is_saved_listed_run_and_deleted(kv):
    saved = kv("report", "save", "ports", "--by", "port", "-has:rack")
    assert saved.stdout == "report ports: created\n"
    assert kv("report", "list").stdout == "ports\tport\t-has:rack\thost\t\n"
    assert kv("report", "run", "ports").stdout == "22\t1\n"
    assert kv("report", "delete", "ports").stdout == "report ports: deleted\n"
    assert "no saved report" in kv("report", "run", "ports", status=1).stderr
