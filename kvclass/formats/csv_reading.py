"""Reads CSV and TSV as spreadsheets and people write them."""

import codecs
import csv
import io
import itertools
import re
from collections.abc import Iterator

from kvclass.formats import headings, source
from kvclass.formats.source import Mistake
from kvclass.formats.table import BadTable, Row, Table, trimmed

_DELIMITERS = ",;\t|"
_DECLARED_DELIMITER = re.compile(r'"?sep=([^"\w\n])"?[,;\t ]*(?=\n)', re.I)
_SAMPLE_LENGTH = 256 * 1024


def read_csv(data: bytes, name: str) -> Table:
    warnings: list[str] = []
    try:
        text = _decode(data, name, warnings)
    except Mistake as mistake:
        raise BadTable(f"{name}:{mistake.line}: {mistake.cause}") from None
    text = re.sub(r"\r\r?\n|\r", "\n", text)
    if declared := _DECLARED_DELIMITER.match(text):
        delimiter, text = declared[1], text[declared.end() :]
    else:
        delimiter = _likeliest_delimiter(text[:_SAMPLE_LENGTH])
    mistakes: list[str] = []
    rows = list(_rows(text, delimiter, mistakes))
    if mistakes:
        raise BadTable(*(f"{name}:{mistake}" for mistake in mistakes))
    return Table(name, rows, warnings)


def _decode(data: bytes, name: str, warnings: list[str]) -> str:
    try:
        return source.decode(data)
    except Mistake as mistake:
        # Damaged UTF-8 must not pass for Windows-1252, which would garble all its other letters.
        has_unicode = not data.decode(errors="ignore").isascii()
        if has_unicode or b"\0" in data or data.startswith(codecs.BOM_UTF16):
            raise
        try:
            text = data.decode("cp1252")
        except UnicodeDecodeError:
            raise mistake from None
        warnings.append(f"{name}:{mistake.line}: this is not UTF-8; it was read as Windows-1252")
        return text


def _likeliest_delimiter(sample: str) -> str:
    """The one that gives the widest header. Cells hold commas and semicolons, headings seldom."""

    def fit(delimiter: str) -> tuple[int, int]:
        rows = list(itertools.islice(_rows(sample, delimiter, []), headings.SEARCHED_ROWS))
        header = headings.find_header(rows)
        return 0 if header is None else headings.width(rows[header]), sample.count(delimiter)

    return max(_DELIMITERS, key=fit)


def _rows(text: str, delimiter: str, mistakes: list[str]) -> Iterator[Row]:
    # Strict, so that a stray quote cannot swallow the rows after it.
    lines = io.StringIO(_without_blanks_around_quotes(text, delimiter))
    reader = csv.reader(lines, delimiter=delimiter, strict=True)
    while True:
        line = reader.line_num + 1
        try:
            cells = list(map(trimmed, next(reader)))
        except StopIteration:
            return
        except csv.Error as error:
            mistakes.append(f"{line}: {_explained(error)}")
        else:
            if any(cells):
                yield Row(line, cells)


def _without_blanks_around_quotes(text: str, delimiter: str) -> str:
    if '"' not in text:
        return text
    edge = re.escape(delimiter) + r"\n"
    blanks = rf"[^\S{edge}]*+"
    return re.sub(rf'(?<![^{edge}]){blanks}("(?:[^"]++|"")*+"){blanks}', r"\1", text)


def _explained(error: csv.Error) -> str:
    if "field limit" in str(error):
        return f"a cell is over the limit of {csv.field_size_limit():,} characters"
    return 'a quoted cell is not closed where it ends; write a quote inside one as ""'
