import csv
import io

import pytest

from kvclass.formats import csv_text


def read_back(*row):
    return next(csv.reader(io.StringIO(csv_text.dump([row]), newline="")))


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", "\tx", "\rx", " =1", "\uff1d1"])
def test_text_never_starts_a_formula(text):
    assert read_back(text) == ["'" + text]


def test_nor_does_it_where_semicolons_separate_cells():
    assert read_back("a;=1+1", "a\n@b") == ["a;'=1+1", "a\n'@b"]


def test_other_values_keep_their_meaning():
    row = read_back(-5, -0.5, True, None, ["é", 1], 'a,"b"\nc', "a-b")
    assert row == ["-5", "-0.5", "true", "", '["é", 1]', 'a,"b"\nc', "a-b"]
